//! A replay's input, from files to its outcome.

use berth_engine::Engine;
use berth_engine::model::{Name, Options};
use berth_objects::catalog::Catalog;
use berth_objects::{Reading, format_time};
use berth_replay::recording::Recording;
use berth_replay::{History, Replay, Timeline};
use foldhash::HashSet;

use super::PlanInput;
use super::input::{Fetched, Texts, show_reading};
use crate::failure::BadInput;
use crate::terminal::Progress;

/// How many seconds with an event pass between two looks at the wall clock.
const EVENTS_PER_UPDATE: u32 = 256;

/// All that a replay depends on.
#[derive(Clone)]
pub struct ReplayInput {
    pub objects: PlanInput,
    /// The nodes that it does without.
    pub drained: HashSet<Name>,
    recording: Option<Recording>,
    is_now_given: bool,
}

impl Fetched {
    /// The files on top of the cluster, and `changes` on top of both.
    pub fn read_history(self, changes: Texts) -> anyhow::Result<ReplayInput> {
        let line = Progress::start();
        let reading = Reading {
            now: self.now,
            namespace: self.namespace,
            base: self.base,
            progress: &|read| show_reading(&line, read),
        };
        let history = History::read(self.texts, changes, reading);
        let History { mut input, recording } = history.map_err(BadInput::error)?;
        input.warnings.extend(self.warnings);
        let objects = PlanInput::new(input, &self.scheduler_names, self.options, self.now);
        Ok(ReplayInput { objects, drained: HashSet::default(), recording, is_now_given: self.is_now_given })
    }
}

impl ReplayInput {
    /// `doing` is what the line of progress says.
    pub fn play(self, options: Options, doing: &str) -> anyhow::Result<Replay> {
        let PlanInput { input, replacements, schedulers, options: catalog_options, now } = self.objects;
        let now = (now, self.is_now_given);
        let timeline = Timeline::new(input.objects, self.recording, &schedulers, &self.drained, now);
        let timeline = timeline.map_err(BadInput::error)?;

        let mut engine = Engine::new(Options { keeps_reasons_fresh: false, ..options });
        let mut catalog = Catalog::new(schedulers).with_options(catalog_options);
        let sink = &mut |change| engine.apply(change);
        replacements.pin(&mut catalog, sink)?;
        input.configurations.iter().try_for_each(|bare| catalog.add_bare(bare, sink)).map_err(BadInput::error)?;

        let (line, mut events) = (Progress::start(), 0_u32);
        let replay = timeline.play(engine, catalog, &mut |berth_replay::Progress { now, jobs_ended, jobs }| {
            events = events.wrapping_add(1);
            if events.is_multiple_of(EVENTS_PER_UPDATE) {
                line.show(format_args!("{doing}: {}, {jobs_ended} of {jobs} jobs have ended", format_time(now)));
            }
        });
        let mut replay = replay.map_err(BadInput::error)?;
        replay.warnings.splice(..0, input.warnings.iter().map(ToString::to_string));
        Ok(replay)
    }
}
