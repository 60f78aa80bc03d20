//! `berth run`.

mod listen;
mod outlook;
mod probes;

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use berth_engine::model::Name;
use berth_live::{Mode, Service, Settings};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use self::listen::Listener;
use super::catalog_flags::{CatalogFlags, object_name};
use super::flags::{ClusterFlags, TimeoutFlags, duration};
use crate::failure::BadInput;
use crate::web;

const METRICS: Listener = Listener { what: "probes and metrics", flag: "--metrics-address", default_port: 8080 };
const DASHBOARD: Listener =
    Listener { what: "the dashboard", flag: "--dashboard-address", default_port: web::DEFAULT_PORT };

/// Schedule pods on a live cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:
  berth run                                       Schedule the pods whose schedulerName is berth
  berth run --scheduler-name volcano              Take Volcano's place
  berth run --scheduler-name yunikorn --shadow    Write nothing, and report where YuniKorn chooses differently
  berth run --config queues.yaml                  Take the queues from a file, and follow its edits")]
pub struct Args {
    /// Schedule the pods with this schedulerName (repeats)
    #[arg(long, value_name = "NAME", default_value = "berth", value_parser = object_name)]
    scheduler_name: Vec<Name>,
    /// A configuration to use in place of the cluster's of that dialect, read again when it changes (repeats)
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Berth's own settings, in place of the ConfigMap berth-system/berth-settings, read again when they change
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// Write nothing, and report where the scheduler in charge of these pods chooses differently
    #[arg(long)]
    shadow: bool,

    #[command(flatten)]
    catalog: CatalogFlags,

    #[command(flatten)]
    timeouts: TimeoutFlags,
    /// How long a pod's claims may take to be bound or provisioned before its room is given back
    #[arg(long, help_heading = "Scheduling", value_name = "TIME", default_value = "10m", value_parser = duration)]
    volume_timeout: Duration,
    /// The most bind requests in flight at once
    #[arg(long, help_heading = "Scheduling", value_name = "COUNT", default_value = "64")]
    binds_in_flight: NonZeroU16,

    /// Leave Volcano's Jobs, CronJobs, JobFlows and Commands to Volcano's own controller
    #[arg(long, help_heading = "Controllers")]
    no_job_controller: bool,
    /// The image of the pods that reserve room for task groups [default: YuniKorn's service.placeholderImage, or
    /// registry.k8s.io/pause:3.10]
    #[arg(long, help_heading = "Controllers", value_name = "IMAGE")]
    placeholder_image: Option<String>,

    /// Where the Lease is kept. Every instance must name the same
    #[arg(long, help_heading = "Lease", value_name = "NAME", default_value = "kube-system", value_parser = object_name)]
    lease_namespace: Name,
    /// How long a standby waits for a silent leader, in whole seconds
    #[arg(long, help_heading = "Lease", value_name = "TIME", default_value = "15s", value_parser = whole_seconds)]
    lease_duration: Duration,
    /// Schedule without a Lease. Safe only if no other instance can be running
    #[arg(long, help_heading = "Lease", conflicts_with = "shadow")]
    no_lease: bool,

    /// Where to serve /healthz, /readyz and /metrics [default: 127.0.0.1:8080, if that is free]
    #[arg(long, help_heading = "Monitoring", value_name = "IP:PORT")]
    metrics_address: Option<SocketAddr>,
    /// Where to serve the dashboard and the API, which ask for no password [default: 127.0.0.1:9080, if that is free]
    #[arg(long, help_heading = "Monitoring", value_name = "IP:PORT")]
    dashboard_address: Option<SocketAddr>,
    /// How to write the log, which goes to standard error
    #[arg(long, help_heading = "Monitoring", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// The least severe lines to log. Each bind is logged at debug
    #[arg(long, help_heading = "Monitoring", value_name = "LEVEL", default_value = "info", value_parser = ["error", "warn", "info", "debug"])]
    log_level: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

fn whole_seconds(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|span| span.subsec_nanos() == 0).ok_or("expected whole seconds")
}

impl Args {
    fn settings(&self) -> Settings {
        let catalog = self.catalog.options();
        Settings {
            target: self.cluster.target(),
            scheduler_names: self.scheduler_name.clone(),
            config_files: self.config.clone(),
            settings_file: self.settings.clone(),
            config_maps: catalog.config_maps.keys().leak(),
            catalog,
            options: self.timeouts.options(),
            mode: match (self.shadow, self.no_lease) {
                (true, _) => Mode::Shadow,
                (_, true) => Mode::Alone,
                _ => Mode::Elected,
            },
            lease_namespace: self.lease_namespace.to_string(),
            lease_duration: self.lease_duration,
            binds_in_flight: self.binds_in_flight.get().into(),
            volume_timeout: self.volume_timeout,
            job_controller: !self.no_job_controller,
            placeholder_image: self.placeholder_image.clone(),
        }
    }

    fn start_log(&self) {
        // The level is Berth's own: at debug the HTTP libraries would log every frame.
        let filter = EnvFilter::new(format!("error,berth={}", self.log_level));
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).with_target(false);
        let log = log.log_internal_errors(false);
        match self.log_format {
            LogFormat::Text if io::stderr().is_terminal() => log.init(),
            LogFormat::Text => log.with_ansi(false).init(),
            LogFormat::Json => log.json().flatten_event(true).init(),
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let runtime = berth_live::runtime()?;
    args.start_log();
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let service = Service::new(args.settings()).await.map_err(BadInput::error)?;
        METRICS.serve(args.metrics_address, probes::router(service.monitor())).await?;
        DASHBOARD.serve(args.dashboard_address, web::router(&service, args.dashboard_address)).await?;
        tokio::spawn(outlook::run(service.handle()));
        let stop = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        };
        service.run(stop).await;
        Ok(())
    });
    runtime.shutdown_background();
    outcome
}

#[cfg(test)]
mod tests {
    use berth_engine::model::Options;
    use clap::{Args as _, Command, FromArgMatches};

    use super::*;

    #[test]
    fn the_default_times_are_those_that_a_plan_has() {
        let matches = Args::augment_args(Command::new("run")).get_matches_from(["run"]);
        let (given, planned) = (Args::from_arg_matches(&matches).unwrap().settings().options, Options::default());
        assert_eq!((given.gang_timeout, given.hold_time), (planned.gang_timeout, planned.hold_time));
    }
}
