//! YAML, turned into JSON as kubectl does it, so that everything after this reads one format.
//!
//! The JSON keeps each key on the line that it had in the YAML. A place in one is therefore a line in the other.
//!
//! ```text
//! transcode   parser events to JSON text, with anchors and merge keys resolved
//! scalar      what an unquoted word means in YAML 1.1
//! split       cuts a large file into pieces that all cores can work on
//! ```

mod scalar;
mod split;
#[cfg(test)]
mod tests;
mod transcode;

use serde_saphyr::granit_parser::{Parser, StrInput, options};

use crate::Diagnostic;
use crate::limits::ALIAS_ALLOWANCE;

/// A parser that accepts what Go's does, for manifests and configurations alike.
///
/// Go's lets quoted text and flow collections go on at any indentation, which the specification forbids.
pub(crate) fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let options =
        options! { emit_comments: false, strict_indentation: false, block_scalar_eof_without_line_feed: true };
    Parser::new_from_str_with_options(text, options)
}

/// The documents of `text`, one after another. `advance` is told of the bytes that have been dealt with.
pub(crate) fn to_json(text: &str, advance: &(dyn Fn(usize) + Sync)) -> Result<String, Diagnostic> {
    // A cut in the wrong place, such as between an anchor and its alias, makes a piece fail. So does a real fault.
    split::to_json(text, split::PIECE_BYTES, advance).map_or_else(|| transcode::to_json(text, ALIAS_ALLOWANCE), Ok)
}
