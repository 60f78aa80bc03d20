//! `berth record`.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use berth_engine::model::{Key, Name, Time};
use berth_live::{Followed, Follower, Item, now};
use berth_objects::Kind;
use berth_objects::config::{ConfigMapNames, Dialect};
use berth_replay::recording::{OpenError, Recorder};
use clap::ValueHint;
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tracing_subscriber::EnvFilter;

use super::catalog_flags::{ConfigMapFlags, object_name};
use super::flags::ClusterFlags;
use crate::failure::BadInput;
use crate::simulation::cluster;
use crate::snapshot::{keep_only_configuration, shareable};
use crate::table::count;

/// A recorder that is killed leaves a file that is known to be complete up to at most this long before.
const CHECKPOINT_INTERVAL: Duration = Duration::from_mins(1);

const EXAMPLES: &str = "\
Examples:
  berth record march.jsonl --scheduler-name volcano   Follow the cluster, until Ctrl-C
  berth replay -f march.jsonl                         What happened, beside what Berth would have done

It writes nothing to the cluster. Run again on the same file, it carries on. Like a snapshot, a
recording has names, labels, images and amounts, but no environment values, commands, Secrets or
unrelated annotations.";

/// Follow a cluster under any scheduler, and append what a replay needs to a file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The recording, which is created if it does not exist
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,

    /// The scheduler whose pods a replay places; repeats [default: berth, volcano and yunikorn, or if
    /// no pod names those, any]
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    scheduler_name: Vec<Name>,

    #[command(flatten)]
    cluster: ClusterFlags,

    #[command(flatten)]
    config_maps: ConfigMapFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if args.file == *"-" {
        return Err(BadInput::error("a recording needs a file, which it can carry on after a restart"));
    }
    let runtime = berth_live::runtime()?;
    let log = tracing_subscriber::fmt().with_env_filter(EnvFilter::new("error,berth=info")).with_writer(io::stderr);
    log.with_target(false).with_ansi(false).log_internal_errors(false).init();
    let outcome = runtime.block_on(record(&args));
    runtime.shutdown_background();
    outcome
}

async fn record(args: &Args) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (names, target) = (args.config_maps.names(), args.cluster.target());
    let mut follower = tokio::select! {
        follower = Follower::start(&target, names.keys().leak()) => follower.map_err(cluster::failure)?,
        _ = terminate.recv() => return Ok(()),
        _ = interrupt.recv() => return Ok(()),
    };
    let cannot_write = || format!("cannot write to {}", args.file.display());
    let recorder = Recorder::open(&args.file).map_err(|error| match error {
        OpenError::Refused(problem) => BadInput::error(problem),
        OpenError::Io(error) => anyhow::Error::new(error).context(cannot_write()),
    })?;
    let mut session = Session::new(recorder, &names);
    let mut checkpoints = interval_at(Instant::now() + CHECKPOINT_INTERVAL, CHECKPOINT_INTERVAL);
    checkpoints.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let written = async {
        session.recorder.start(&args.scheduler_name, now())?;
        loop {
            tokio::select! {
                Some(event) = follower.next() => session.take(event)?,
                _ = checkpoints.tick() => session.checkpoint()?,
                _ = terminate.recv() => return session.checkpoint(),
                _ = interrupt.recv() => return session.checkpoint(),
            }
            if follower.is_idle() {
                session.recorder.flush()?;
            }
        }
    };
    written.await.with_context(cannot_write)
}

struct Session {
    recorder: Recorder,
    volcano_config_map: Key,
    /// Either of YuniKorn's two may name the key that holds the other's queues, so they are cut down together.
    config_maps: BTreeMap<Key, Value>,
    watch_state: WatchState,
}

#[derive(Clone, Copy, PartialEq)]
enum WatchState {
    Listing,
    Following,
    LostAt(Time),
}

impl Session {
    fn new(recorder: Recorder, names: &ConfigMapNames) -> Self {
        let volcano_config_map = names.main(Dialect::Volcano);
        Self { recorder, volcano_config_map, config_maps: BTreeMap::new(), watch_state: WatchState::Listing }
    }

    fn take(&mut self, event: Followed) -> io::Result<()> {
        match event {
            Followed::Put(kind, item) => self.put(kind, item),
            Followed::Gone(kind, key) => {
                self.config_maps.retain(|known, _| kind != Kind::ConfigMap || *known != key);
                self.recorder.remove(kind, &key, now())
            }
            Followed::Stale => {
                self.watch_state = WatchState::LostAt(now());
                Ok(())
            }
            Followed::Current => {
                self.write_config_maps()?;
                self.recorder.remove_unconfirmed(now())?;
                if let WatchState::LostAt(since) = self.watch_state {
                    self.recorder.note_gap(since, now())?;
                }
                self.watch_state = WatchState::Following;
                self.checkpoint()?;
                tracing::info!("recording {}; Ctrl-C stops it", count(self.recorder.objects(), "object"));
                Ok(())
            }
        }
    }

    fn put(&mut self, kind: Kind, Item { key, json, .. }: Item) -> io::Result<()> {
        match shareable(kind, &json, &self.volcano_config_map) {
            Err(problem) => tracing::warn!("{kind} {key} is left out: {problem}"),
            Ok(item) if kind != Kind::ConfigMap => self.recorder.put(kind, &key, item, now())?,
            Ok(item) => {
                self.config_maps.insert(key, item);
                if self.watch_state != WatchState::Listing {
                    self.write_config_maps()?;
                }
            }
        }
        Ok(())
    }

    fn write_config_maps(&mut self) -> io::Result<()> {
        let mut items = Vec::from_iter(self.config_maps.values().cloned());
        keep_only_configuration(&mut items);
        self.config_maps
            .keys()
            .zip(items)
            .try_for_each(|(key, item)| self.recorder.put(Kind::ConfigMap, key, item, now()))
    }

    /// While the cluster is out of reach, the file must not claim to be up to date.
    fn checkpoint(&mut self) -> io::Result<()> {
        if self.watch_state == WatchState::Following { self.recorder.checkpoint(now()) } else { self.recorder.flush() }
    }
}
