//! A Berth that serves the dashboard, and a client that sends exactly the request that it is given.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Cluster, Process, binary, wait_for};

pub struct Dashboard {
    pub process: Process,
    pub address: String,
    _folder: TempDir,
}

pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Dashboard {
    /// The name of the pod that a scheduler takes itself to be.
    pub const HOST: &str = "berth-0";

    pub fn plan(objects: &str) -> Self {
        Self::offline("plan", objects, &[])
    }

    pub fn replay(objects: &str, flags: &[&str]) -> Self {
        Self::offline("replay", objects, flags)
    }

    fn offline(command: &str, objects: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("objects");
        std::fs::write(&file, objects).unwrap();
        Self::start(binary().args([command, "--serve", "127.0.0.1:0", "-f"]).arg(file).args(flags), folder)
    }

    pub fn run(cluster: &Cluster, flags: &[&str]) -> Self {
        Self::run_with(cluster, &[&["--no-lease"], flags].concat())
    }

    /// With no other flag than these and its address.
    pub fn run_with(cluster: &Cluster, flags: &[&str]) -> Self {
        let mut command = binary();
        command.args(["run", "--dashboard-address", "127.0.0.1:0"]).args(flags).env("HOSTNAME", Self::HOST);
        Self::start(command.env("KUBECONFIG", cluster.kubeconfig()), TempDir::new().unwrap())
    }

    fn start(command: &mut Command, folder: TempDir) -> Self {
        let mut process = Process::start(command, folder.path().join("log"));
        let address = wait_for("the dashboard to listen", || {
            assert_eq!(process.exit_status(), None);
            Some(process.log().split_once("the dashboard on http://")?.1.split_once([' ', '\n'])?.0.to_owned())
        });
        Self { process, address, _folder: folder }
    }

    /// The address of a view of the page, such as `nodes?resource=cpu`.
    pub fn url(&self, view: &str) -> String {
        format!("http://{}/#/{view}", self.address)
    }

    /// `line` is the method and the path.
    pub fn send(&self, line: &str, host: &str, body: &[u8]) -> Response {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let length = body.len();
        let head = format!("{line} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body: body.to_owned() }
    }

    pub fn get(&self, path: &str) -> Response {
        self.send(&format!("GET {path}"), &self.address, b"")
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        let response = self.get(path);
        assert_eq!(response.status, 200, "{path}: {}", response.body);
        assert!(response.head.contains("content-type: application/json"), "{}", response.head);
        serde_json::from_str(&response.body).unwrap()
    }
}
