//! The page, in a real browser.

use berth_testkit::{Browser, Cluster, Dashboard, With, node, pod, wait_until};
use serde_json::{Value, json};

use crate::fixture::{MARKUP, cluster, example, example_file, list};

fn shows_markup_as_text(browser: &mut Browser) -> bool {
    browser.text("main").contains(MARKUP) && browser.evaluate("document.querySelectorAll('main img').length") == 0
}

#[test]
fn a_user_goes_from_a_waiting_pod_to_its_reason_and_its_queue_and_markup_stays_text() {
    let Some(mut browser) = Browser::start() else { return };
    let server = Dashboard::plan(&cluster());
    browser.open(&format!("http://{}/", server.address));

    browser.click("Waiting");
    browser.wait_to_see("h1", "Waiting");
    browser.click("bigger");
    browser.wait_to_see(".verdict", "0/3 nodes are available: 3 Insufficient cpu.");
    browser.click("default/bigger");
    browser.wait_to_see("main", "It fits 0 of 3 nodes");
    assert!(browser.text("main").contains("cpu: 9 wanted"));
    assert!(shows_markup_as_text(&mut browser));

    browser.click("Queues");
    browser.wait_to_see("h1", "Queues");
    let team = browser.text("tr:has([title='root.org.team'])");
    assert_eq!(Vec::from_iter(team.split_whitespace()), ["team", "2.5", "17", "2", "–", "50"]);
    browser.evaluate("document.querySelector('[aria-label=\"The queues below root.org\"]').click()");
    wait_until("the branch to fold", || !browser.text("tbody").contains("team"));

    browser.click("Nodes");
    browser.wait_to_see("h1", "Nodes");
    assert!(shows_markup_as_text(&mut browser));
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

#[test]
fn the_keyboard_reaches_views_nodes_search_and_the_theme() {
    let Some(mut browser) = Browser::start() else { return };
    let server = Dashboard::plan(&cluster());
    browser.open(&server.url("nodes?by=-"));
    browser.evaluate("document.querySelector('.cells a').focus()");
    browser.press("ArrowRight Enter");
    browser.wait_to_see("h1", "n2");

    let background = "getComputedStyle(document.documentElement).backgroundColor";
    let before = browser.evaluate(background);
    browser.press("t 7");
    browser.wait_to_see("main", "No evictions");
    assert_ne!(browser.evaluate(background), before);

    browser.press("6");
    browser.wait_to_see("h1", "Pods");
    browser.press("f b i g");
    browser.wait_to_see(".heading", "2 pods");
    // The list was redrawn, and the field has kept the focus.
    browser.press("g");
    browser.wait_to_see(".heading", "1 pod.");
    assert_eq!(browser.evaluate("location.hash"), "#/pods?q=bigg");

    browser.press("Escape / s m a l l");
    browser.wait_to_see("main", "default/small");
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

#[test]
fn a_link_opens_any_view_and_empty_and_failed_views_say_so() {
    let Some(mut browser) = Browser::start() else { return };
    let (busy, bare) = (Dashboard::plan(&example("volcano-reclaim")), Dashboard::plan(&list(&[])));
    for (server, view, text) in [
        (&busy, "", "Next in line"),
        (&busy, "queues?resource=memory", "128\u{a0}GiB"),
        (&busy, "evictions", "production/finetune-worker-0"),
        (&busy, "pods/production/finetune-worker-0", "It is on"),
        (&busy, "search?q=research", "Queues"),
        (&busy, "pods?q=absent", "Nothing matches"),
        (&busy, "pods/production/gone", "There is no pod production/gone"),
        (&busy, "elsewhere", "There is no such page"),
        (&bare, "", "No nodes"),
        (&bare, "queues", "root"),
        (&bare, "waiting", "Nothing is waiting"),
        (&bare, "nodes", "No nodes"),
    ] {
        browser.open(&server.url(view));
        let shown = browser.text("main");
        assert!(shown.contains(text), "{view}: {shown}");
    }
    bare.process.signal("KILL");
    wait_until("the server to go", || std::net::TcpStream::connect(&bare.address).is_err());
    browser.click("Pods");
    browser.wait_to_see("main", "Berth does not answer");
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

/// A scheduler gives this verdict only until its next cycle, so the test writes it into the answer.
#[test]
fn a_driver_whose_placeholders_have_room_has_a_page() {
    let Some(mut browser) = Browser::start() else { return };
    let server = Dashboard::plan(&example("yunikorn-spark"));
    browser.open(&format!("http://{}/", server.address));
    browser.evaluate(
        "const real = fetch;
        window.fetch = async (...asked) =>
            new Response((await (await real(...asked)).text()).replace('MustWait', 'Reserves'));
        location.hash = '#/pods/spark/weekly-driver'",
    );
    browser.wait_to_see("main", "It starts after its placeholders");
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

#[test]
fn a_live_view_refreshes_itself_and_outlasts_the_scheduler() {
    let Some(mut browser) = Browser::start() else { return };
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[node("n1", "4"), pod("big", "8")]);
    let server = Dashboard::run(&cluster, &[]);
    browser.open(&server.url("waiting"));
    browser.wait_to_see("main", "1 Insufficient cpu");

    cluster.create(&node("n2", "8"));
    browser.wait_to_see("main", "Nothing is waiting");

    server.process.signal("TERM");
    browser.wait_to_see("#notices", "This is the last answer that came");
    assert!(browser.text("main").contains("Nothing is waiting"));
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

#[test]
fn nodes_are_grouped_by_domain_beside_the_largest_gang_of_each_tier() {
    let Some(mut browser) = Browser::start() else { return };
    let files = ["cluster.yaml", "settings.yaml"].map(|name| example_file("topology", name));
    let tenant = pod("tenant", "1").with_spec(json!({"nodeName": "c-1"}));
    let server = Dashboard::plan(&format!("{}---\n{tenant}", files.join("---\n")));
    let rack = &server.json("/api/v1/domains?q=rack-c")["items"][0];
    assert_eq!((&rack["parent"], &rack["nodes"]), (&json!("block-2"), &json!(["c-1", "c-2", "c-3"])));
    assert_eq!(rack["idleNodes"], json!({"cpu": 2, "memory": 3, "nvidia.com/gpu": 3, "pods": 2}));

    browser.open(&server.url("nodes?resource=cpu"));
    browser.wait_to_see(".card:has(.cells)", "block-1/rack-a 1 node");
    let tiers = browser.text("tbody").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(
        tiers,
        "Tier 1: example.com/rack 3 2 pods in block-1/rack-b 191 in block-2/rack-c \
         Tier 2: example.com/block 2 3 pods in block-1 192 in block-1"
    );
    browser.click("Tier 2: example.com/block");
    browser.wait_to_see(".card:has(.cells)", "block-1 3 nodes");
    assert_eq!(browser.complaints, Vec::<Value>::new());
}

#[test]
fn a_node_lists_its_devices_and_cards_with_the_pods_that_hold_them() {
    let Some(mut browser) = Browser::start() else { return };
    let (claims, cards) = (Dashboard::plan(&example("devices")), Dashboard::plan(&example("shared-gpus")));
    browser.open(&claims.url("nodes/small"));
    browser.wait_to_see("main", "2 devices");
    assert!(browser.text("main").contains("In use") && browser.text("main").contains("Idle"));
    browser.click("default/notebook");
    browser.wait_to_see("main", "gpu-0 of gpu.example.com, by claim default/notebook-");

    browser.open(&cards.url("nodes/t4"));
    browser.wait_to_see("main", "12,000 of 16,384");
    assert_eq!(browser.complaints, Vec::<Value>::new());
}
