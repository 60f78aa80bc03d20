//! Exit statuses, pipes, colour and help.

use std::process::Stdio;

use crate::berth::{Run, berth};

#[test]
fn bad_usage_and_bad_input_exit_with_2() {
    let quickstart = |flags| format!("plan -f examples/quickstart {flags}");
    let mistakes =
        ["plan".into(), "explain".into(), "plan -f no-such-file".into(), "plan --live".into(), "snapshot".into()];
    for words in mistakes.into_iter().chain(["-o xml", "--now noon", "--context other"].map(quickstart)) {
        assert!(berth(&words).fails(2).contains("error"), "{words}");
    }
}

#[test]
fn malformed_input_is_shown_with_its_line_and_field() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  priority: high\n  containers: [{name: a, image: a}]\n";
    let message = berth("plan -f -").write_stdin(pod).fails(2);
    assert!(message.contains(":5: ") && message.contains("spec.priority"), "{message}");
}

#[test]
fn the_name_to_explain_may_follow_the_files() {
    assert_eq!(berth("explain -f examples/quickstart train-worker-0").json()["best"], "node-c");
}

#[test]
fn a_shell_pattern_may_follow_one_f() {
    let plan = berth("plan -f examples/quickstart/cluster.yaml examples/quickstart/job.yaml").json();
    assert_eq!(plan["placements"].as_array().unwrap().len(), 3);
}

#[test]
fn a_closed_pipe_is_no_error() {
    for words in ["plan -f examples/quickstart", "plan -f examples/quickstart -o json", "crds", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = berth_testkit::binary();
        let output = command.args(words.split(' ')).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{words}: {output:?}");
    }
}

#[test]
fn colour_needs_a_terminal_or_force_and_yields_to_no_color() {
    let is_coloured = |variables: &[&str], flags: &str| {
        let mut command = berth(&format!("plan -f examples/quickstart {flags}"));
        command.envs(variables.iter().map(|name| (name, "1"))).text().contains('\x1b')
    };
    assert!(is_coloured(&["CLICOLOR_FORCE"], ""));
    assert!(!is_coloured(&[], ""));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"], ""));
    assert!(!is_coloured(&["CLICOLOR_FORCE"], "-o json"));
}

#[test]
fn every_command_has_examples_in_its_help() {
    for command in ["", "plan", "explain", "replay", "record", "check", "snapshot", "run", "crds", "completions"] {
        assert!(berth(&format!("{command} --help")).text().contains("Example"), "{command}");
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(berth(&format!("completions {shell}")).text().contains("add-nodes"), "{shell}");
    }
}
