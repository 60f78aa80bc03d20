//! `berth snapshot`.

use std::collections::BTreeMap;

use berth_engine::model::Name;

use super::catalog_flags::ConfigMapFlags;
use super::flags::ClusterFlags;
use crate::simulation::cluster;
use crate::snapshot::Snapshot;
use crate::table::count;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  berth snapshot --scheduler-name volcano > monday.json
  berth plan -f monday.json --drain pool=old

A snapshot has names, labels, images and amounts, but no environment values, commands, Secrets or
unrelated annotations.";

/// Print the cluster's scheduling state as one JSON List that is safe to share
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The scheduler whose pods a plan on the snapshot places, as for `berth run`; repeats
    #[arg(long, value_name = "NAME", default_value = "berth")]
    scheduler_name: Vec<Name>,

    #[command(flatten)]
    cluster: ClusterFlags,

    #[command(flatten)]
    config_maps: ConfigMapFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let config_maps = args.config_maps.names();
    let mut snapshot = Snapshot::new(&config_maps);
    let mut pods: BTreeMap<Name, usize> = BTreeMap::new();
    let warnings = cluster::list(&args.cluster.target(), &config_maps, |kind, json| {
        if let Some(scheduler) = snapshot.add(kind, json)? {
            *pods.entry(scheduler).or_default() += 1;
        }
        Ok(())
    })?;
    warnings.iter().for_each(terminal::warning);
    for (peer, &pods) in pods.iter().filter(|(name, _)| *name == "volcano" || *name == "yunikorn") {
        if !args.scheduler_name.contains(peer) {
            let pods = count(pods, "pod");
            terminal::warning(format_args!("a plan will leave {pods} to {peer}, unless given --scheduler-name {peer}"));
        }
    }
    terminal::print(|out| snapshot.write(&args.scheduler_name, out))
}
