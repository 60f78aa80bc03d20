use assert_cmd::Command;
use berth_testkit::{Dashboard, binary};

use crate::fixture::cluster;

const ROUTES: [&str; 5] = ["/", "/assets/main.js", "/api/v1/pods", "/ws/v1/partitions", "/missing"];

#[test]
fn on_loopback_a_foreign_host_is_refused() {
    let server = Dashboard::plan(&cluster());
    for route in ROUTES {
        let status = |host| server.send(&format!("GET {route}"), host, b"").status;
        for host in ["example.com", "localhost.example.com:9080", "127.0.0.1.example.com", "192.0.2.1", ""] {
            assert_eq!(status(host), 403, "{host}{route}");
        }
        for host in ["localhost", "LOCALHOST:1234", "127.0.0.1:9080", "[::1]:9080"] {
            assert_eq!(status(host), if route == "/missing" { 404 } else { 200 }, "{host}{route}");
        }
    }
}

#[test]
fn every_response_has_a_strict_policy_and_none_is_open_to_other_origins() {
    let server = Dashboard::plan(&cluster());
    let refused = server.send("GET /", "example.com", b"");
    for head in ROUTES.map(|route| server.get(route).head).into_iter().chain([refused.head]) {
        assert!(head.contains("content-security-policy: default-src 'none'; script-src 'self';"), "{head}");
        assert!(head.contains("x-content-type-options: nosniff"), "{head}");
        assert!(!head.contains("unsafe-") && !head.contains("access-control-"), "{head}");
    }
}

#[test]
fn no_route_takes_a_write() {
    let server = Dashboard::plan(&cluster());
    for method in ["POST", "PUT", "PATCH", "DELETE"] {
        for route in ["/api/v1/pods/default/big", "/api/v1/queues", "/ws/v1/partition/default/queues"] {
            assert_eq!(server.send(&format!("{method} {route}"), "localhost", b"").status, 405, "{method} {route}");
        }
    }
}

#[test]
fn requests_are_bounded_in_size() {
    let server = Dashboard::plan(&cluster());
    let validate = |bytes| server.send("POST /ws/v1/validate-conf", "localhost", &vec![b'#'; bytes]).status;
    assert_eq!([validate(1 << 20), validate((1 << 20) + 1)], [200, 413]);
    let search = |bytes| server.get(&format!("/api/v1/pods?q={}", "a".repeat(bytes))).status;
    assert_eq!([search(8000), search(9000)], [200, 414]);
}

#[test]
fn an_address_that_was_asked_for_and_is_taken_is_an_error() {
    let server = Dashboard::plan(&cluster());
    let mut second = Command::from_std(binary());
    let output = second.args(["plan", "-f", "-", "--serve", &server.address]).write_stdin(cluster()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("cannot listen on {}", server.address)));
}
