//! Jobs, in the API and on the page, and what the page says of pods and nodes that are not well.

use berth_testkit::{Browser, Dashboard, With, node, pod, pod_group, queue, volcano_config, wait_until};
use serde_json::{Value, json};

use crate::fixture::{column, example, list};

/// `full` holds all of its queue's limit. Behind it wait a pod, and then a Volcano Job that has no pods yet.
fn full_queue() -> String {
    let owner =
        json!([{"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": "sweep", "controller": true}]);
    let group = |name| pod_group(name, json!({"queue": "q", "minMember": 1, "minResources": {"cpu": "4"}}));
    list(&[
        volcano_config(
            "{actions: 'enqueue, allocate, backfill', tiers: [{plugins: [{name: gang}, {name: proportion}]}]}",
        ),
        node("n1", "16"),
        queue("q", json!({"capability": {"cpu": "4"}})),
        group("full").with(json!({"status": {"phase": "Running"}})),
        pod("full-0", "4").in_group("full").on("n1").with_spec(json!({"activeDeadlineSeconds": 600})),
        pod("next", "1").in_queue("q"),
        group("sweep-5f0c").with(json!({"metadata": {"ownerReferences": owner}})),
    ])
}

fn open(browser: &mut Browser, server: &Dashboard, view: &str) -> String {
    browser.open(&server.url(view));
    browser.text("main").replace('\u{a0}', " ")
}

#[test]
fn a_job_is_listed_and_explained_with_or_without_pods() {
    let server = Dashboard::plan(&full_queue());
    let rows = server.json("/api/v1/jobs")["items"].take();
    assert_eq!(column(&rows, "job"), json!(["default/full", "default/next", "default/sweep"]));
    assert_eq!(
        (column(&rows, "state"), column(&rows, "place")),
        (json!(["Placed", "Waiting", "Waiting"]), json!([null, 1, 2]))
    );
    assert_eq!(server.json("/api/v1/queues?queue=q")["items"][0]["waiting"]["cpu"], 5);
    for name in ["sweep", "sweep-5f0c"] {
        let found = server.json(&format!("/api/v1/jobs/default/{name}"))["explanation"].take();
        assert_eq!((&found["verdict"], column(&found["ahead"], "job")), (&json!("MustWait"), json!(["default/next"])));
    }

    let estimate = server.json("/api/v1/jobs/default/next")["explanation"]["estimate"].take();
    assert_eq!(estimate["podsWithNoLimit"], json!(["default/sweep-5f0c"]));

    let Some(mut browser) = Browser::start() else { return };
    open(&mut browser, &server, "search?q=sweep");
    browser.click("default/sweep");
    browser.wait_to_see(".verdict", "raise the cpu limit of queue q from 4 to 8");
    browser.wait_to_see(".verdict", "It should start by");
    assert!(browser.text("main").contains("#2 in its queue") && browser.text(".verdict").contains("after the plan"));
    let page = open(&mut browser, &server, "queues?queue=q");
    assert!(
        page.contains("At limit: CPU") && page.contains("default/full") && !page.contains("default/next"),
        "{page}"
    );
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

#[test]
fn an_application_that_waits_for_its_placeholders_is_one_job() {
    let server = Dashboard::plan(&example("yunikorn-spark"));
    let waiting = server.json("/api/v1/waiting")["items"].take();
    assert_eq!((column(&waiting, "pod"), column(&waiting, "place")), (json!(["spark/weekly-driver"]), json!([1])));
    let job = server.json(&format!("/api/v1/jobs/{}", waiting[0]["job"].as_str().unwrap()));
    assert_eq!(job["explanation"]["ahead"], json!([]));
    let root = server.json("/api/v1/queues")["items"][0].take();
    assert_eq!((&job["waiting"]["cpu"], &waiting[0]["pods"]), (&root["waiting"]["cpu"], &root["waiting"]["pods"]));
    let placeholders = server.json("/api/v1/pods?state=Waiting")["items"].take();
    assert_eq!(
        waiting[0]["pods"],
        placeholders.as_array().unwrap().iter().filter(|pod| pod["placeholder"] == true).count()
    );
}

#[test]
fn search_and_the_pages_of_both_sides_lead_to_an_eviction() {
    let Some(mut browser) = Browser::start() else { return };
    let server = Dashboard::plan(&example("volcano-reclaim"));
    let eviction = server.json("/api/v1/evictions")["items"][0].take();
    let [pod, job] = ["pod", "job"].map(|field| eviction[field].as_str().unwrap());
    for view in
        [format!("pods/{pod}"), format!("jobs/{job}"), format!("search?q={pod}"), "jobs/production/finetune".into()]
    {
        let page = open(&mut browser, &server, &view);
        assert!(page.contains(eviction["message"].as_str().unwrap()) && !page.contains("It is on"), "{view}: {page}");
    }
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

#[test]
fn the_page_says_what_is_true_of_nodes_pods_and_amounts() {
    let Some(mut browser) = Browser::start() else { return };
    let room = |room: Value| json!({"status": {"allocatable": room}});
    let cloud = |at: u32| node(&format!("ip-10-120-{at}-17.eu-central-1.compute.internal"), "4").labelled("pool", "a");
    let taint = json!({"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]});
    let large = json!({"containers": [{"name": "a", "resources": {"requests": {"memory": "2000Gi"}}}]});
    let server = Dashboard::plan(&list(&[
        cloud(1),
        cloud(2),
        node("gpu", "4").labelled("pool", "z").with(room(json!({"memory": "2048Gi", "nvidia.com/gpu": 8}))),
        node("lost", "4").labelled("pool", "z").with_spec(taint),
        pod("large", "1").with_spec(large).on("gpu"),
        pod("done", "1").on("gpu").with(json!({"status": {"phase": "Succeeded"}})),
        pod("picky", "9").with_spec(json!({"nodeSelector": {"disk": "ssd"}})),
    ]));
    for (view, expected) in [
        ("nodes/lost", "Unreachable"),
        ("nodes/gpu", "2,000 GiB of 2,048 GiB"),
        ("nodes", "Not ready"),
        ("nodes", "ip-10-120-2…"),
        ("pods/default/done", "It has ended"),
        ("pods/default/picky", "all of these together"),
        ("pods?state=Tired", "Part of this link is not valid"),
        ("nodes/%E0", "Part of this link is not valid"),
    ] {
        let page = open(&mut browser, &server, view);
        assert!(page.contains(expected), "{view}: {page}");
    }
    open(&mut browser, &server, "nodes?resource=nvidia.com/gpu");
    assert!(browser.text(".card:has(.cells) h2").starts_with('z'));

    browser.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
    );
    open(&mut browser, &server, "waiting");
    assert_eq!(browser.evaluate("document.querySelector('td.message').getBoundingClientRect().right <= 390"), true);
    open(&mut browser, &server, "");
    assert_eq!(browser.evaluate("document.querySelector('.gauge .bar').getBoundingClientRect().width > 200"), true);
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

#[test]
fn back_and_paging_keep_the_scroll_the_focus_and_the_filter() {
    let Some(mut browser) = Browser::start() else { return };
    let pods = (0..90).map(|at| pod(&format!("p{at:02}"), "1"));
    let server = Dashboard::plan(&list(&Vec::from_iter(pods.chain([node("n1", "4")]))));
    let focus = |browser: &mut Browser, text: &str| {
        browser.evaluate(&format!("[...document.links].find((link) => link.textContent === '{text}').focus()"))
    };
    let focused = "document.activeElement.textContent";
    open(&mut browser, &server, "jobs");
    focus(&mut browser, "default/p40");
    let top = browser.evaluate("scrollY");
    assert_ne!(top, 0);
    browser.press("Enter");
    browser.wait_to_see("h1", "default/p40");
    browser.evaluate("history.back()");
    wait_until("the focus to come back", || browser.evaluate(focused) == "default/p40");
    assert_eq!(browser.evaluate("scrollY"), top);

    focus(&mut browser, "Next");
    browser.press("Enter");
    browser.wait_to_see(".pager", "51–90 of 90");
    assert_eq!(browser.evaluate(focused), "Previous");

    browser.press("f p 8");
    browser.wait_to_see(".heading", "10 jobs");
    browser.evaluate("history.back()");
    browser.wait_to_see(".heading", "90 jobs");
    assert_eq!(browser.evaluate("document.querySelector('main input').value"), "");
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

#[test]
fn an_operators_job_leads_to_its_gang_that_waits() {
    let gang = |name: &str| {
        let member = pod(&format!("{name}-0"), "4").in_group(name).labelled("leaderworkerset.sigs.k8s.io/name", "llm");
        [pod_group(name, json!({"minMember": 1})), member]
    };
    let server = Dashboard::plan(&list(&[&[node("n1", "4")][..], &gang("llm-0"), &gang("llm-1")].concat()));
    let found = server.json("/api/v1/jobs/default/llm");
    assert_eq!((&found["job"], &found["state"]), (&json!("default/llm-1"), &json!("Waiting")));
}
