//! Prometheus series. Counters and histograms are kept here as things happen; gauges are read off the engine at each
//! scrape. Those named `volcano_` and `yunikorn_` are the ones that the dashboards of those projects read.

mod gauges;
mod resource_seconds;

use std::fmt;
use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::{CPU, Change, GroupFault, GroupKind};
use berth_engine::report::EvictionReason;
use prometheus_client::encoding::{prometheus_text, text as open_metrics};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub(crate) use self::gauges::gauges;
pub(crate) use self::resource_seconds::UsageMeter;
use crate::scheduler::is_on_a_node_for_a_queue;

#[derive(Clone, Copy)]
pub(crate) enum BindResult {
    Bound,
    Refused,
    Recalled,
    Superseded,
}

#[derive(Clone, Copy)]
pub enum MetricsFormat {
    Prometheus,
    OpenMetrics,
}

impl MetricsFormat {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Prometheus => prometheus_text::CONTENT_TYPE,
            Self::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
        }
    }
}

/// A counter with one label.
struct LabeledCounter {
    label: &'static str,
    family: Family<[(&'static str, &'static str); 1], Counter>,
}

impl LabeledCounter {
    /// Every value starts at zero, so that the first increase shows in a rate.
    fn new(registry: &mut Registry, name: &str, help: &str, label: &'static str, values: &[&'static str]) -> Self {
        let counter = Self { label, family: add(registry, name, help, Family::default()) };
        for &value in values {
            drop(counter.family.get_or_create(&[(label, value)]));
        }
        counter
    }

    fn count(&self, value: &'static str) {
        self.family.get_or_create(&[(self.label, value)]).inc();
    }
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// In cores, bytes or units. The engine counts CPU in thousandths of a core.
fn in_base_units(resource: &str, amount: i64) -> f64 {
    if resource == CPU { amount as f64 / 1000.0 } else { amount as f64 }
}

pub(crate) struct Metrics {
    registry: Registry,
    binds: LabeledCounter,
    bind_seconds: Histogram,
    pod_seconds: Histogram,
    cycle_seconds: Histogram,
    evictions: LabeledCounter,
    reloads: LabeledCounter,
    config_valid: Gauge,
    faulty_objects: Counter,
    shadow: LabeledCounter,
    volcano_cycle_ms: Histogram,
    volcano_job_ms: Histogram,
    volcano_victims: Gauge,
    volcano_attempts: LabeledCounter,
    yunikorn_allocations: LabeledCounter,
    yunikorn_submissions: LabeledCounter,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::default();
        let r = &mut registry;
        let from = |start| Histogram::new(exponential_buckets(start, 2.0, 20));
        let (cycle_seconds, cycle_help) = (from(0.000_025), "Time taken to decide a cycle");
        add(
            r,
            "yunikorn_scheduler_scheduling_latency_milliseconds",
            "As in YuniKorn, this is in seconds",
            cycle_seconds.clone(),
        );
        let metrics = Self {
            binds: LabeledCounter::new(
                r,
                "berth_binds",
                "Decisions to bind a pod",
                "result",
                &["bound", "refused", "recalled", "superseded"],
            ),
            bind_seconds: add(r, "berth_bind_duration_seconds", "From sending a bind to its success", from(0.001)),
            pod_seconds: add(r, "berth_pod_wait_duration_seconds", "From a pod's creation to its bind", from(0.25)),
            cycle_seconds: add(r, "berth_cycle_duration_seconds", cycle_help, cycle_seconds),
            evictions: LabeledCounter::new(
                r,
                "berth_evictions",
                "Pods evicted",
                "reason",
                &["Priority", "Reclaim", "RequiredNode", "Quota", "GangTimeout"],
            ),
            reloads: LabeledCounter::new(
                r,
                "berth_config_reloads",
                "Edits of a configuration",
                "result",
                &["applied", "invalid"],
            ),
            config_valid: add(r, "berth_config_valid", "0 while the latest edit is refused", Gauge::default()),
            faulty_objects: add(
                r,
                "berth_object_warnings",
                "Objects that could not be read in full",
                Counter::default(),
            ),
            shadow: LabeledCounter::new(
                r,
                "berth_shadow_comparisons",
                "Comparisons with the scheduler in charge",
                "result",
                &[],
            ),
            volcano_cycle_ms: add(r, "volcano_e2e_scheduling_latency_milliseconds", cycle_help, from(0.025)),
            volcano_job_ms: add(
                r,
                "volcano_e2e_job_scheduling_latency_milliseconds",
                "From a PodGroup's creation to its start",
                from(32.0),
            ),
            volcano_victims: add(r, "volcano_pod_preemption_victims", "Pods evicted", Gauge::default()),
            volcano_attempts: LabeledCounter::new(
                r,
                "volcano_schedule_attempts",
                "Binds, and new reasons for a pod to wait",
                "result",
                &["scheduled", "unschedulable", "error"],
            ),
            yunikorn_allocations: LabeledCounter::new(
                r,
                "yunikorn_scheduler_container_allocation_attempt",
                "Pods",
                "state",
                &["allocated", "error", "released"],
            ),
            yunikorn_submissions: LabeledCounter::new(
                r,
                "yunikorn_scheduler_application_submission",
                "Applications",
                "result",
                &["new", "accepted", "rejected"],
            ),
            registry,
        };
        metrics.set_config_valid(true);
        metrics
    }

    pub fn encode(&self, gauges: &Registry, format: MetricsFormat) -> Result<String, fmt::Error> {
        let mut text = String::new();
        match format {
            MetricsFormat::Prometheus => {
                prometheus_text::encode(&mut text, &self.registry)?;
                prometheus_text::encode(&mut text, gauges)?;
            }
            MetricsFormat::OpenMetrics => {
                open_metrics::encode_registry(&mut text, &self.registry)?;
                open_metrics::encode(&mut text, gauges)?;
            }
        }
        Ok(text)
    }

    /// Sees a change just before the engine does.
    pub fn observe(&self, change: &Change, engine: &Engine) {
        let holds_room = |key| engine.pod(key).is_some_and(|view| is_on_a_node_for_a_queue(&view));
        match change {
            Change::Group(group)
                if group.key.kind == GroupKind::Application
                    && engine.group(&group.key).is_none_or(|old| old.declared.is_none()) =>
            {
                let is_rejected = matches!(group.fault, Some(GroupFault::Rejected(_)));
                self.yunikorn_submissions.count("new");
                self.yunikorn_submissions.count(if is_rejected { "rejected" } else { "accepted" });
            }
            Change::Pod(pod) if pod.phase.is_finished() && holds_room(&pod.key) => {
                self.yunikorn_allocations.count("released")
            }
            Change::RemovePod(key) if holds_room(key) => self.yunikorn_allocations.count("released"),
            _ => {}
        }
    }

    pub fn cycle(&self, took: Duration) {
        self.cycle_seconds.observe(took.as_secs_f64());
        self.volcano_cycle_ms.observe(took.as_secs_f64() * 1000.0);
    }

    pub fn bind(&self, result: BindResult) {
        match result {
            BindResult::Bound => {
                self.binds.count("bound");
                self.volcano_attempts.count("scheduled");
                self.yunikorn_allocations.count("allocated");
            }
            BindResult::Refused => {
                self.binds.count("refused");
                self.volcano_attempts.count("error");
                self.yunikorn_allocations.count("error");
            }
            BindResult::Recalled => self.binds.count("recalled"),
            BindResult::Superseded => self.binds.count("superseded"),
        }
    }

    /// A pod was marked with a new reason to wait.
    pub fn unschedulable(&self) {
        self.volcano_attempts.count("unschedulable");
    }

    pub fn bound(&self, took: Duration, age: Option<Duration>) {
        self.bind(BindResult::Bound);
        self.bind_seconds.observe(took.as_secs_f64());
        if let Some(age) = age {
            self.pod_seconds.observe(age.as_secs_f64());
        }
    }

    pub fn group_started(&self, age: Duration) {
        self.volcano_job_ms.observe(age.as_secs_f64() * 1000.0);
    }

    pub fn evicted(&self, reason: EvictionReason) {
        self.evictions.count(reason.as_str());
        self.volcano_victims.inc();
    }

    pub fn reload(&self, is_applied: bool) {
        self.reloads.count(if is_applied { "applied" } else { "invalid" });
    }

    pub fn set_config_valid(&self, is_valid: bool) {
        self.config_valid.set(is_valid.into());
    }

    pub fn faulty_object(&self) {
        self.faulty_objects.inc();
    }

    pub fn shadow(&self, result: &'static str) {
        self.shadow.count(result);
    }
}
