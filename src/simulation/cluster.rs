//! One listing of a live cluster.

use berth_live::{ReadError, Target};
use berth_objects::{Decoder, Diagnostic, Kind, Object};

use crate::failure::BadInput;
use crate::terminal::Progress;

/// Hands over each object that bears on scheduling, as JSON, and writes nothing. An object that `take` refuses
/// becomes a warning, as it would for `berth run`.
pub fn list(
    target: &Target,
    mut take: impl FnMut(Kind, &[u8]) -> Result<(), berth_objects::Diagnostic>,
) -> anyhow::Result<Vec<Diagnostic>> {
    let (progress, mut seen, mut warnings) = (Progress::start(), 0, Vec::new());
    let listed = berth_live::read_cluster(target, Kind::ALL, |kind, items| {
        for item in &items {
            if let Err(problem) = take(kind, &item.json) {
                warnings.push(Diagnostic::new(format!("{kind} {} is left out: {problem}", item.key)));
            }
        }
        seen += items.len();
        progress.show(format_args!("listing {}: {seen} objects so far", kind.plural()));
    });
    match listed {
        Ok(()) => Ok(warnings),
        Err(error @ ReadError::Connect(_)) => Err(BadInput::error(error)),
        Err(error) => Err(error.into()),
    }
}

pub fn objects(target: &Target) -> anyhow::Result<(Vec<Object>, Vec<Diagnostic>)> {
    let (mut decoder, mut objects, mut warnings) = (Decoder::default(), Vec::new(), Vec::new());
    let left_out = list(target, |kind, json| {
        let decoded = decoder.decode(kind, json)?;
        warnings.extend(decoded.warning);
        objects.push(decoded.object);
        Ok(())
    })?;
    warnings.extend(left_out);
    Ok((objects, warnings))
}
