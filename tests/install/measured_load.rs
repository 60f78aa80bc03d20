//! The plugin `usage`, on a real Prometheus.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::Instant;
use std::{fs, thread};

use berth_testkit::{Cluster, With, binary, free_port, namespace, node, pod, volcano_config, wait_for, wait_until};
use serde_json::json;

use crate::helm::tool;

/// Serves node_exporter's series for nodes whose CPUs are this busy. Returns its address.
fn exporter(loads: &'static [(&str, f64)]) -> String {
    let (listener, start) = (TcpListener::bind("127.0.0.1:0").unwrap(), Instant::now());
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let (seconds, mut text) = (start.elapsed().as_secs_f64(), String::new());
            for (node, busy) in loads {
                for (mode, part) in [("idle", 1.0 - busy), ("user", *busy)] {
                    text += &format!(
                        "node_cpu_seconds_total{{instance={node:?},mode={mode:?}}} {}\n",
                        1e6 + part * seconds
                    );
                }
                text += &format!("node_memory_MemAvailable_bytes{{instance={node:?}}} 9\n");
                text += &format!("node_memory_MemTotal_bytes{{instance={node:?}}} 10\n");
            }
            let _ = write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n{text}");
        }
    });
    address
}

#[test]
fn a_busy_node_takes_no_pod_a_burst_is_spread_and_a_failed_query_changes_nothing() {
    let Some((mut prometheus, cluster)) = tool("prometheus").zip(Cluster::start()) else { return };
    let target = exporter(&[("busy", 0.9), ("idle", 0.0), ("warm:9100", 0.2)]);
    let scrape = json!({"job_name": "nodes", "honor_labels": true, "static_configs": [{"targets": [target]}]});
    let settings = json!({"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]});
    fs::write(cluster.dir().join("prometheus.yml"), settings.to_string()).unwrap();
    let address = format!("127.0.0.1:{}", free_port());
    prometheus.current_dir(cluster.dir()).arg(format!("--web.listen-address={address}"));
    let prometheus = cluster.spawn("prometheus", &mut prometheus);

    let configuration = json!({
        "actions": "allocate", "tiers": [{"plugins": [{"name": "usage"}]}],
        "metrics": {"type": "prometheus", "address": format!("http://{address}"), "interval": "1s"},
    });
    cluster.create_all(&[namespace("volcano-system"), volcano_config(&configuration.to_string())]);
    cluster.create_all(&["busy", "a-unknown", "idle", "warm"].map(|name| node(name, "10").labelled("name", name)));
    let berth = cluster.spawn("berth", binary().args(["run", "--no-lease", "--metrics-address", "127.0.0.1:0"]));

    // Until the load is known, such a pod is bound.
    let mut probes = 0;
    let mut is_kept_off_busy = || {
        probes += 1;
        let name = format!("probe-{probes}");
        cluster.create(&pod(&name, "1m").with_spec(json!({"nodeSelector": {"name": "busy"}})));
        let verdict = wait_for("a verdict", || cluster.pod(&name)?["status"]["conditions"].get(0).cloned());
        verdict["message"].as_str().is_some_and(|message| message.contains("measured load above the threshold"))
    };
    wait_until("the load to be known", || {
        thread::sleep(std::time::Duration::from_millis(500));
        is_kept_off_busy()
    });

    let complaints = || berth.log().matches("cannot read the load").count();
    let before = complaints();
    drop(prometheus);
    wait_until("a query to fail", || complaints() > before);
    assert!(is_kept_off_busy());

    let burst: Vec<String> = (0..9).map(|number| format!("burst-{number}")).collect();
    cluster.create_all(&Vec::from_iter(burst.iter().map(|name| pod(name, "1"))));
    let mut counts = BTreeMap::<String, u32>::new();
    for name in &burst {
        *counts.entry(wait_for("a bind", || cluster.node_of(name))).or_default() += 1;
    }
    assert_eq!(json!(counts), json!({"idle": 6, "warm": 3}));
}
