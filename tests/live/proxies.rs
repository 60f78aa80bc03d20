//! Reaching the API server through a proxy. Each one here leads to the test's own server, whatever it is asked for.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use berth_testkit::{Cluster, Relay, merged, node, pod};
use serde_json::{Value, json};

use crate::harness::*;

const USER: &str = "ann:p%40ss";

fn http_connect(client: &mut TcpStream) -> io::Result<()> {
    let head: Vec<_> = BufReader::new(&*client).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    if head.contains(&"Proxy-Authorization: Basic YW5uOnBAc3M=".to_owned()) && head[0].starts_with("CONNECT ") {
        return client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
    }
    client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")?;
    Err(io::ErrorKind::PermissionDenied.into())
}

/// With a password, to an IPv4 address.
fn socks5(client: &mut TcpStream) -> io::Result<()> {
    let steps: [(&[u8], usize, &[u8]); 3] = [
        (&[5, 1, 2], 0, &[5, 2]),
        (b"\x01\x03ann\x04p@ss", 0, &[1, 0]),
        (&[5, 1, 0, 1], 6, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]),
    ];
    for (expected, address_length, reply) in steps {
        let mut message = vec![0; expected.len() + address_length];
        client.read_exact(&mut message)?;
        assert!(message.starts_with(expected), "{message:?}");
        client.write_all(reply)?;
    }
    Ok(())
}

#[test]
fn the_proxy_is_the_one_that_kubectl_would_use() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_all(&[node("n1", "4"), pod("a", "1")]);
    let http = Relay::with_handshake(cluster.port(), http_connect);
    let socks = Relay::with_handshake(cluster.port(), socks5);
    let http_url = format!("http://{USER}@127.0.0.1:{}", http.port);
    let socks_url = format!("socks5://{USER}@127.0.0.1:{}", socks.port);

    let kubeconfig = cluster.dir().join("with-proxy");
    let configure = |fields: &Value| {
        let mut config: Value = serde_json::from_slice(&fs::read(cluster.kubeconfig()).unwrap()).unwrap();
        config["clusters"][0]["cluster"] = merged(config["clusters"][0]["cluster"].take(), fields.clone());
        fs::write(&kubeconfig, config.to_string()).unwrap();
    };
    let route = |fields: &Value, variables: &[(&str, &str)]| {
        configure(fields);
        let before = [http.connections(), socks.connections()];
        let mut command = berth_testkit::binary();
        command.arg("snapshot").env_clear().env("KUBECONFIG", &kubeconfig).envs(variables.iter().copied());
        let output = command.output().unwrap();
        match [http.connections() > before[0], socks.connections() > before[1]] {
            _ if !output.status.success() => String::from_utf8_lossy(&output.stderr).into_owned(),
            [true, _] => "http".into(),
            [_, true] => "socks".into(),
            _ => "direct".into(),
        }
    };

    // This address leads to loopback without being spelt so, which stands in for a server elsewhere.
    let elsewhere =
        json!({"server": format!("https://0.0.0.0:{}", cluster.port()), "tls-server-name": "kubernetes.default"});
    assert_eq!(route(&elsewhere, &[("HTTPS_PROXY", &http_url)]), "http");
    assert_eq!(route(&elsewhere, &[("https_proxy", &socks_url), ("NO_PROXY", ".svc,10.0.0.0/8")]), "socks");
    assert_eq!(route(&elsewhere, &[("HTTPS_PROXY", &http_url), ("no_proxy", ".svc, 0.0.0.0/8,")]), "direct");
    assert_eq!(route(&json!({}), &[("HTTPS_PROXY", &http_url)]), "direct");
    assert_eq!(route(&json!({"proxy-url": socks_url}), &[("HTTPS_PROXY", &http_url), ("NO_PROXY", "*")]), "socks");

    let refusal = route(&json!({"proxy-url": http_url.replace("p%40ss", "wrong")}), &[]);
    assert!(refusal.contains(&format!("proxy http://127.0.0.1:{}", http.port)), "{refusal}");
    assert!(refusal.contains("authorization required") && !refusal.contains("wrong"), "{refusal}");
    let refusal = route(&json!({"proxy-url": http_url.replace("http", "ftp")}), &[]);
    assert!(refusal.contains("proxy-url must be an http, https or socks5 URL"), "{refusal}");

    configure(&json!({"proxy-url": http_url}));
    let _berth = Berth::start_with(&cluster, &kubeconfig, &[]);
    wait_for_bind(&cluster, "a");
}
