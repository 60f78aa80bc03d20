//! The offline end of the data flow: files or a cluster's listing go in, and an engine that can be asked comes out.
//!
//! ```text
//! cluster ─┐
//! files ───┴─ input ─ PlanInput ─ drain, new_nodes ─ Catalog (task_groups) ─ Engine ─ subject
//!                                      └─ replay ─ berth-replay
//! ```

pub mod cluster;
mod devices;
mod drain;
pub mod input;
pub mod new_nodes;
pub mod replay;
pub mod selector;
pub mod subject;
mod task_groups;

use std::mem::ManuallyDrop;

use berth_engine::Engine;
use berth_engine::model::{Options, Time};
use berth_objects::catalog::{Catalog, CatalogOptions, Schedulers};
use berth_objects::{Diagnostic, Input};

use self::input::Replacements;
use crate::failure::BadInput;

/// All that a plan depends on.
#[derive(Clone)]
pub struct PlanInput {
    pub input: Input,
    pub replacements: Replacements,
    pub schedulers: Schedulers,
    pub options: CatalogOptions,
    pub now: Time,
}

impl PlanInput {
    /// An engine that knows the input and has decided nothing yet, its catalog, and the warnings that came up.
    pub fn stage(self) -> anyhow::Result<(Engine, ManuallyDrop<Catalog>, Vec<String>)> {
        let mut engine = Engine::new(Options { skip_delays: true, ..Options::default() });
        let mut catalog = Catalog::new(self.schedulers).with_options(self.options);
        let sink = &mut |change| engine.apply(change);
        let mut warnings: Vec<_> = self.input.warnings.iter().map(ToString::to_string).collect();
        let mut judge = |outcome: Result<(), Diagnostic>| match outcome {
            Err(note) if !note.stored => Err(BadInput::error(note)),
            outcome => {
                warnings.extend(outcome.err().map(|note| note.to_string()));
                Ok(())
            }
        };
        self.replacements.pin(&mut catalog, sink)?;
        for bare in &self.input.configurations {
            judge(catalog.add_bare(bare, sink))?;
        }
        let members = task_groups::members(&self.input.objects);
        judge(catalog.apply_all(self.input.objects, sink))?;
        judge(catalog.start(sink))?;
        warnings.extend(task_groups::make_placeholders(&members, &mut catalog, &mut engine, self.now)?);
        warnings.extend(catalog.take_warnings().iter().map(ToString::to_string));
        // The process is about to end, and freeing a million pods one by one would only keep the user waiting.
        Ok((engine, ManuallyDrop::new(catalog), warnings))
    }
}
