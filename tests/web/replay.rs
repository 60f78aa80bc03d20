//! The charts of `berth replay --serve`, in a real browser.

use berth_testkit::{Browser, Dashboard, With, node, pod};
use serde_json::{Value, json};

use crate::fixture::MARKUP;

#[test]
fn the_page_draws_each_outcome_and_markup_stays_text() {
    let timed = |name, user| pod(name, "4").annotated("berth/duration", "1h").annotated("berth/user", user);
    let cluster = json!([node("n1", "4"), timed("a", MARKUP), timed("b", "u2"), pod("huge", "64")]);
    let server = Dashboard::replay(&cluster.to_string(), &["--add-nodes", "1:n1"]);
    assert_eq!(server.json("/api/v1/replay")["baseline"]["waits"]["maxSeconds"], 3600);
    assert_eq!(server.send("GET /api/v1/replay", "example.com", b"").status, 403);

    let Some(mut browser) = Browser::start() else { return };
    browser.open(&format!("http://{}/", server.address));
    browser.wait_to_see("h1", "Replay");
    let totals = browser.text("tbody").replace('\u{a0}', "");
    let rows: Vec<_> = totals.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect();
    assert_eq!(rows, ["Berth 2 1 30min 30min 60min 8 100% 0 0", "With the change 2 1 0s 0s 0s 8 100% 0 0"]);
    // Twice the cores for half the time.
    let extent =
        |line: &str| format!("(({{x, y, width}}) => [x, y, width])(document.querySelector('{line}').getBBox())");
    assert_eq!(browser.evaluate(&extent("path[class=baseline]")), json!([0, 0.5, 240]));
    assert_eq!(browser.evaluate(&extent("path[class=main]")), json!([0, 0, 120]));

    let text = browser.text("main");
    assert!(text.contains(MARKUP) && text.contains("Insufficient cpu"), "{text}");
    assert_eq!(browser.evaluate("document.querySelectorAll('main img').length"), 0);
    assert_eq!(browser.complaints, Vec::<Value>::new());
}
