use std::process::Command;

use berth_testkit::{Cluster, program, skip, yaml};
use serde_json::Value;

pub const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");

/// `None`, having said that the test is skipped, where the program is missing.
pub fn tool(name: &str) -> Option<Command> {
    let found = program(name);
    if found.is_none() {
        skip(&format!("{name} is not on the PATH: see scripts/tools"));
    }
    found.map(Command::new)
}

/// What it printed, or else its complaint.
pub fn output_of(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stdout) + &text(&output.stderr)) }
}

pub fn find<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap_or_else(|| panic!("there is no {kind}"))
}

pub struct Helm {
    home: tempfile::TempDir,
}

impl Helm {
    pub fn find() -> Option<Self> {
        tool("helm").map(|_| Self { home: tempfile::tempdir().unwrap() })
    }

    /// With no cluster, unless the caller gives it one.
    pub fn command(&self) -> Command {
        let mut helm = tool("helm").unwrap();
        helm.env("HOME", self.home.path()).env("KUBECONFIG", "/nonexistent");
        helm
    }

    fn with_values(&self, values: &Value) -> Command {
        let file = self.home.path().join("values.json");
        std::fs::write(&file, values.to_string()).unwrap();
        let mut helm = self.command();
        helm.arg("--values").arg(file);
        helm
    }

    pub fn render(&self, namespace: &str, values: &Value) -> Result<Vec<Value>, String> {
        let arguments = ["template", "berth", DEPLOY, "--namespace", namespace];
        let text = output_of(self.with_values(values).args(arguments))?;
        Ok(yaml(&text))
    }

    /// Installs or upgrades.
    #[track_caller]
    pub fn install(&self, cluster: &Cluster, namespace: &str, values: &Value) {
        let arguments = ["upgrade", "--install", "berth", DEPLOY, "--namespace", namespace, "--create-namespace"];
        output_of(self.with_values(values).args(arguments).env("KUBECONFIG", cluster.kubeconfig())).unwrap();
    }
}
