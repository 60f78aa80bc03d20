//! The plugin `usage`, and the section `metrics` that says where its figures come from.

use std::time::Duration;

use berth_engine::model::{MeasuredLoad, Policy, UsageScore};

use super::MAX_WEIGHT;
use super::arguments::Arguments;
use super::plugin::Plugin;
use crate::Diagnostic;
use crate::config::yaml::Yaml;
use crate::config::{Findings, duration};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(30);

/// A Prometheus that has node_exporter's series.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetricsSource {
    pub address: String,
    pub interval: Duration,
    pub skips_verification: bool,
}

pub fn read(plugin: &mut Plugin, policy: &mut Policy) {
    let arguments = &mut plugin.arguments;
    let score = UsageScore {
        weight: arguments.integer("usage.weight", 5, 0, MAX_WEIGHT),
        cpu_weight: arguments.integer("cpu.weight", 1, 0, MAX_WEIGHT).unsigned_abs(),
        memory_weight: arguments.integer("memory.weight", 1, 0, MAX_WEIGHT).unsigned_abs(),
        request_ratio: arguments.section("estimator", |estimator| {
            for key in ["burst_ratio", "risk_threshold", "risk_factor", "be_cpu", "be_mem"] {
                estimator.reject(key, "a new pod counts by `request_ratio` alone");
            }
            estimator.number("request_ratio", 0.7, 0.0)
        }),
    };
    let limit = arguments.section("thresholds", |percentages| MeasuredLoad {
        cpu: percentages.number("cpu", 80.0, 0.0) / 100.0,
        memory: percentages.number("mem", 80.0, 0.0) / 100.0,
    });
    policy.filters.load_limit = plugin.switch("enablePredicate").then_some(limit);
    policy.scores.usage = plugin.switch("enableNodeOrder").then_some(score);
}

pub fn source(
    metrics: &Yaml,
    usage: Option<&Plugin>,
    findings: &mut Findings,
) -> Result<Option<MetricsSource>, Diagnostic> {
    let entries = metrics.entries().map_err(|note| note.context("metrics"))?;
    let Some(usage) = usage else {
        if let Some(first) = entries.first() {
            findings.warn(first.line, "`metrics` is ignored: only the plugin `usage` reads it");
        }
        return Ok(None);
    };
    let mut section = Arguments::new("metrics".into(), entries);
    let is_url = |text: &&str| text.starts_with("http://") || text.starts_with("https://");
    let kind = section.parsed("type", "a word", Some);
    let address = section.parsed("address", "a URL such as http://prometheus:9090", |text| Some(text).filter(is_url));
    let interval = section.parsed("interval", "a duration such as 30s", duration).unwrap_or(DEFAULT_INTERVAL);
    // Both spellings are read, or the second would be reported as unknown.
    let dotted = section.flag("tls.insecureSkipVerify", false);
    let nested = section.section("tls", |tls| tls.flag("insecureSkipVerify", false));
    let skips_verification = dotted || nested;
    section.finish(findings);

    let (Some("prometheus"), Some(address)) = (kind, address) else {
        let message = "plugin usage: no load is measured, since `metrics` needs `type: prometheus` and an `address`";
        findings.warn(usage.line, message);
        return Ok(None);
    };
    findings.warn(
        usage.line,
        "plugin usage: the load is measured in `berth run`, and is unknown to `plan`, `explain` and `replay`",
    );
    let (address, interval) = (address.trim_end_matches('/').to_owned(), interval.max(Duration::from_secs(1)));
    Ok(Some(MetricsSource { address, interval, skips_verification }))
}
