//! Runs a kubeconfig's exec plugin. kube can too, but keeps to itself when it does so and when the result expires.

use std::io::IsTerminal;
use std::process::Stdio;

use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

/// The status of an `ExecCredential`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Issued {
    pub token: String,
    pub client_certificate_data: String,
    pub client_key_data: String,
    pub expiration_timestamp: Option<Timestamp>,
}

/// The plugin is killed if the future is dropped. Errors quote neither its arguments nor its output, which are secret.
pub(super) async fn run(plugin: &ExecConfig) -> Result<Issued, String> {
    #[derive(Deserialize)]
    struct ExecCredential {
        status: Issued,
    }
    let program = plugin.command.as_deref().ok_or("exec.command is missing")?;
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    let mut request = json!({
        "apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive},
    });
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }

    let mut command = Command::new(program);
    command.args(plugin.args.iter().flatten());
    for variable in plugin.env.iter().flatten() {
        if let (Some(name), Some(value)) = (variable.get("name"), variable.get("value")) {
            command.env(name, value);
        }
    }
    command.env("KUBERNETES_EXEC_INFO", request.to_string());
    command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() });
    // Its standard error is Berth's, where a prompt or a complaint can be seen.
    command.stdout(Stdio::piped()).kill_on_drop(true);

    let output = async { command.spawn()?.wait_with_output().await }.await.map_err(|error| {
        let hint = plugin.install_hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
        format!("cannot run the exec plugin {program}: {error}{hint}")
    })?;
    if !output.status.success() {
        return Err(format!("the exec plugin {program} failed ({})", output.status));
    }
    // kubectl takes YAML as well as JSON.
    match serde_saphyr::from_slice(&output.stdout) {
        Ok(ExecCredential { status }) if !status.token.is_empty() || !status.client_key_data.is_empty() => Ok(status),
        _ => Err(format!("the exec plugin {program} printed no ExecCredential with a token or a client certificate")),
    }
}
