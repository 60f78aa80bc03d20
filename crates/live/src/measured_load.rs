//! Reads the load of all nodes from Prometheus for the plugin `usage`, in two queries.

use std::time::Duration;

use berth_engine::model::{Change, MeasuredLoad, Name};
use berth_objects::config::MetricsSource;
use bytes::Bytes;
use foldhash::HashMap;
use http::Request;
use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout};
use tower::BoxError;

use crate::api::with_causes;
use crate::clock;
use crate::handle::Handle;

/// These average over [`MeasuredLoad::WINDOW`]. Each is a ratio of two series, so that it is right for a new node too.
const IDLE_CPU: &str = "sum by (instance) (rate(node_cpu_seconds_total{mode='idle'}[10m])) \
    / sum by (instance) (rate(node_cpu_seconds_total[10m]))";
const IDLE_MEMORY: &str = "avg by (instance) (avg_over_time(node_memory_MemAvailable_bytes[10m]) \
    / avg_over_time(node_memory_MemTotal_bytes[10m]))";

/// While queries fail, the last figures stand for this long. After that no node's load is known.
const LONGEST_AGE: Duration = Duration::from_mins(5);
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 64 << 20;
/// How often to look whether the plugin is on.
const IDLE_PAUSE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Answer {
    data: Vector,
}

#[derive(Deserialize)]
struct Vector {
    result: Vec<Sample>,
}

#[derive(Deserialize)]
struct Sample {
    metric: HashMap<String, String>,
    value: (f64, String),
}

/// In any role, so that a standby which takes over knows the load at once.
pub(crate) async fn run(scheduler: Handle) {
    let (mut measured_at, mut last_fault) = (None::<Instant>, String::new());
    while let Some(source) = scheduler.ask(|state| state.catalog.metrics_source().cloned()).await {
        let outcome = match &source {
            Some(source) => Some(measure_nodes(source, &scheduler).await),
            None => None,
        };
        let fault = outcome.as_ref().and_then(|it| it.as_ref().err()).map(|error| with_causes(&**error));
        if let Some(fault) = fault.as_ref().filter(|fault| **fault != last_fault) {
            tracing::warn!("plugin usage: cannot read the load of the nodes: {fault}");
        }
        last_fault = fault.unwrap_or_default();
        let loads = match outcome {
            Some(Ok(loads)) => {
                measured_at = Some(Instant::now());
                Some(loads)
            }
            _ => measured_at.take_if(|time| source.is_none() || time.elapsed() > LONGEST_AGE).map(|_| Vec::new()),
        };
        if let Some(loads) = loads {
            scheduler.ask(move |state| state.engine.apply(Change::MeasuredLoads(loads, clock::now()))).await;
        }
        sleep(source.map_or(IDLE_PAUSE, |source| source.interval)).await;
    }
}

/// Of the nodes for which both figures are known.
async fn measure_nodes(source: &MetricsSource, scheduler: &Handle) -> Result<Vec<(Name, MeasuredLoad)>, BoxError> {
    let both = futures::future::try_join(query(source, IDLE_CPU), query(source, IDLE_MEMORY));
    let (cpu, memory) = timeout(QUERY_TIMEOUT, both).await??;
    let load = |(node, cpu): (Name, f64)| Some((node.clone(), MeasuredLoad { cpu, memory: *memory.get(&node)? }));
    let loads: Vec<_> = cpu.into_iter().filter_map(load).collect();
    let of_nodes =
        scheduler.ask(|state| loads.into_iter().filter(|(node, _)| state.engine.node(node).is_some()).collect());
    let of_nodes = of_nodes.await.filter(|loads: &Vec<_>| !loads.is_empty());
    Ok(of_nodes.ok_or_else(|| {
        format!("{} has no series of node_exporter's whose instance is a node's name", source.address)
    })?)
}

/// By node, the part that is not idle.
async fn query(source: &MetricsSource, idle_part: &str) -> Result<HashMap<Name, f64>, BoxError> {
    let mut config = kube::Config::new(source.address.parse()?);
    config.accept_invalid_certs = source.skips_verification;
    // An image may have no authorities to load.
    config.root_cert = (source.skips_verification || source.address.starts_with("http://")).then(Vec::new);
    let mut tls = config.rustls_client_config()?;
    tls.alpn_protocols.clear();
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();

    let request = Request::post(format!("{}/api/v1/query", source.address))
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(Full::new(Bytes::from(format!("query={idle_part}"))))?;
    let response = Client::builder(TokioExecutor::new()).build(connector).request(request).await?;
    if !response.status().is_success() {
        return Err(format!("{} answers {}", source.address, response.status()).into());
    }
    let body = Limited::new(response.into_body(), MOST_BYTES).collect().await?.to_bytes();
    let samples = serde_json::from_slice::<Answer>(&body)?.data.result;
    let of_node = |Sample { metric, value: (_, idle) }: &Sample| {
        let instance = metric.get("instance")?;
        let node = instance.split_once(':').map_or(instance.as_str(), |(node, _port)| node);
        let idle = idle.parse::<f64>().ok().filter(|idle| idle.is_finite())?;
        Some((node.into(), 1.0 - idle.clamp(0.0, 1.0)))
    };
    Ok(samples.iter().filter_map(of_node).collect())
}
