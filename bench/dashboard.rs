//! How long the dashboard's views take to open, and what its clients cost a scheduler that is binding.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use berth_testkit::{Browser, Cluster, Dashboard, free_port, http_get, merged, wait_until};
use serde_json::{Value, json};

const NODES: usize = 5_000;
const PODS: usize = 50_000;
const CLIENTS: usize = 10;
/// The page itself asks every 5 seconds.
const PAUSE: Duration = Duration::from_secs(1);
/// Whether each round has clients. In this order, a steady drift favours neither kind.
const ROUNDS: [bool; 8] = [false, true, true, false, true, false, false, true];

pub fn run() {
    println!("\nThe dashboard, with {NODES} nodes and {PODS} pods\n");
    plan();
    live();
}

fn node(at: usize) -> Value {
    let labels =
        json!({"pool": format!("pool-{}", at % 10), "topology.kubernetes.io/zone": format!("zone-{}", at % 3)});
    merged(berth_testkit::node(&format!("node-{at}"), "32"), json!({"metadata": {"labels": labels}}))
}

/// Each pod is a job of its own, which is the dashboard's worst case. One in fifty fits no node.
fn pod(at: usize) -> Value {
    let millicores = if fits(at) { 500 * (1 + at % 7) } else { 33_000 + at % 1000 };
    let labels = json!({"app": format!("app-{}", at / 100)});
    merged(berth_testkit::pod(&format!("pod-{at}"), &format!("{millicores}m")), json!({"metadata": {"labels": labels}}))
}

fn fits(pod: usize) -> bool {
    !pod.is_multiple_of(50)
}

fn plan() {
    println!("berth plan --serve");
    let objects: Vec<_> = (0..NODES).map(node).chain((0..PODS).map(pod)).collect();
    let server = Dashboard::plan(&json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    let start = Instant::now();
    server.json("/api/v1/summary");
    println!("{:>6} ms  to copy and arrange the state", start.elapsed().as_millis());
    open_views(&server);
}

fn open_views(server: &Dashboard) {
    let Some(mut browser) = Browser::start() else { return };
    // So that the browser's own start is not charged to the first view.
    browser.open(&format!("http://{}/#/search", server.address));
    let names = ["pods/default/pod-0", "pods/default/pod-1", "nodes/node-0", "search?q=49"];
    for view in ["", "queues", "waiting", "nodes", "pods", "evictions"].into_iter().chain(names) {
        browser.open(&format!("http://{}/#/{view}", server.address));
        assert!(!browser.text("h1").is_empty(), "{view}: {}", browser.text("main"));
        let painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))";
        println!(
            "{:>6.0} ms  from loading the page to the paint of #/{view}",
            browser.evaluate(painted).as_f64().unwrap()
        );
    }
}

fn live() {
    println!("berth run");
    let Some(cluster) = Cluster::start() else { return };
    let batch = PODS / 25;
    let resident = PODS - batch * ROUNDS.len();
    cluster.create_many(&Vec::from_iter((0..NODES).map(node)));
    let seat = |at| if fits(at) { json!({"spec": {"nodeName": format!("node-{}", at % NODES)}}) } else { json!({}) };
    cluster.create_many(&Vec::from_iter((0..resident).map(|at| merged(pod(at), seat(at)))));

    let metrics = format!("127.0.0.1:{}", free_port());
    let server = Dashboard::run(&cluster, &["--metrics-address", &metrics]);
    wait_until("Berth to be ready", || server.get("/api/v1/summary").status == 200);
    let metric = |series: &str| -> usize {
        let (_, text) = http_get(&format!("http://{metrics}/metrics"));
        text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap_or(0)
    };

    // Binds and seconds, without clients and with them.
    let (mut totals, mut bound) = ([(0, 0.0); 2], 0);
    for (round, is_polled) in ROUNDS.into_iter().enumerate() {
        wait_until("the last round's events to be sent", || metric("berth_unsent_events") == 0);
        // Berth is stopped while the pods are made, so that their making is not what is timed.
        server.process.signal("STOP");
        let fresh = resident + round * batch..resident + (round + 1) * batch;
        let binds = fresh.clone().filter(|&at| fits(at)).count();
        cluster.create_many(&Vec::from_iter(fresh.map(pod)));
        bound += binds;
        let (start, done) = (Instant::now(), AtomicBool::new(false));
        server.process.signal("CONT");
        let (seconds, answers) = thread::scope(|scope| {
            let (server, done) = (&server, &done);
            let clients = (0..CLIENTS).filter(|_| is_polled).map(|at| scope.spawn(move || poll(server, at, done)));
            let clients: Vec<_> = clients.collect();
            wait_until("the round's binds", || metric(r#"berth_binds_total{result="bound"}"#) >= bound);
            let seconds = start.elapsed().as_secs_f64();
            done.store(true, Ordering::Relaxed);
            (seconds, clients.into_iter().map(|client| client.join().unwrap()).sum::<usize>())
        });
        println!("{:>6.0} binds/s with {answers} views served", binds as f64 / seconds);
        let total = &mut totals[usize::from(is_polled)];
        *total = (total.0 + binds, total.1 + seconds);
    }
    let [alone, polled] = totals.map(|(binds, seconds)| binds as f64 / seconds);
    println!("{alone:.0} binds/s alone, {polled:.0} with {CLIENTS} clients: a ratio of {:.2}", polled / alone);
    wait_until("the last events to be sent", || metric("berth_unsent_events") == 0);
    open_views(&server);
}

/// Goes round the views with the page's own requests, and counts them.
fn poll(server: &Dashboard, client: usize, done: &AtomicBool) -> usize {
    let explanation = format!("pods/default/pod-{}/explanation?limit=15", client * 25);
    let views: [&[&str]; 7] = [
        &["queues?limit=5000", "waiting?limit=5"],
        &["waiting?limit=50"],
        &["nodes?limit=5000&label=pool"],
        &["pods?limit=50"],
        &[&explanation],
        &["queues?q=49&limit=10", "nodes?q=49&limit=10", "pods?q=49&limit=10"],
        &["evictions?limit=50"],
    ];
    let mut visits = 0;
    for routes in views.iter().cycle().skip(client) {
        if done.load(Ordering::Relaxed) {
            break;
        }
        for route in ["summary"].iter().chain(*routes) {
            assert_eq!(server.get(&format!("/api/v1/{route}")).status, 200, "{route}");
        }
        thread::sleep(PAUSE);
        visits += 1;
    }
    visits
}
