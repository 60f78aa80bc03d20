//! Jobs from a table.

use serde_json::{Value, json};

use super::spans;
use crate::berth::{NOW, Run, berth, stderr, summary};
use crate::objects::{With, file, node, volcano_config, volcano_text};

const CLEAN: &str = "\
name,submitted,duration,pods,gpus,cpu,memory,queue,namespace,user
train,2026-03-01T12:00:00Z,1h,2,8,0.5,16Gi,red,ml,u1
eval,2026-03-01T12:10:00Z,90m,1,2,1,1Gi,blue,ml,u2
";

fn nodes() -> Vec<Value> {
    ["n1", "n2"].map(|name| node(name, "8").with(json!({"status": {"allocatable": {"nvidia.com/gpu": 8}}}))).into()
}

fn replay_on(cluster: &[Value], table: &str) -> (assert_cmd::Command, [tempfile::TempPath; 2]) {
    let (cluster, jobs) =
        (file(&json!(cluster).to_string()), tempfile::Builder::new().suffix(".csv").tempfile().unwrap());
    std::fs::write(&jobs, table).unwrap();
    let command = berth(&format!("replay --now {NOW} -f {} -f {}", cluster.display(), jobs.path().display()));
    (command, [cluster, jobs.into_temp_path()])
}

fn replay(table: &str) -> Value {
    let (mut command, _files) = replay_on(&nodes(), table);
    command.json()
}

#[test]
fn a_row_is_a_gang_in_its_queue_and_namespace() {
    let report = replay(CLEAN);
    assert_eq!(spans(&report["runs"]), ["ml/train-0 0..3600", "ml/train-1 0..3600", "ml/eval-0 3600..9000"]);
    assert_eq!(summary(&report["usage"]["byQueue"], &["name", "gpuHours", "cpuHours"]), ["red 16 1", "blue 3 1.5"]);
    assert_eq!(summary(&report["usage"]["byUser"], &["name"]), ["u1", "u2"]);
}

#[test]
fn other_separators_titles_and_spellings_give_the_same_replay() {
    let spreadsheet = "\u{feff}sep=;\r\nJobs in March;;\r\n\r\n\
        Job Name;Submit Time;RUNTIME;Replicas;GPU;CPUs;Mem;Queue;Namespace;User;\r\n\
        train;01.03.2026 12:00;01:00:00;2;8,0;0,5;16 GiB;red;ml;u1;\r\n;;;;;;;;;;\r\n\
        \"eval\"; 2026/03/01 12:10:00 ;5400;;2;1;1Gi;blue;ml;u2;\r\n";
    let slurm = "JobID|Submit|Start|End|NNodes|total_gpus|cpus|mem|Partition|Namespace|User\n\
        train|0|2026-03-02T00:00:00|2026-03-02T01:00:00||16|500m|16Gi|red|ml|u1\n\
        eval|1772367000|2026-03-02T00:00:00|2026-03-02T01:30:00|1|2|1|1Gi|blue|ml|u2\n\
        waits|600|Unknown|Unknown|1|2|1|1Gi|blue|ml|u2\n";
    let expected = replay(CLEAN);
    for table in [spreadsheet, slurm, &CLEAN.replace(',', "\t"), &CLEAN.replace("blue,ml", "Blue*,ML")] {
        assert_eq!(replay(table), expected, "{table}");
    }
    let cluster = file(&json!(nodes()).to_string());
    assert_eq!(berth(&format!("replay --now {NOW} -f {} -f -", cluster.display())).write_stdin(CLEAN).json(), expected);
}

#[test]
fn what_is_left_out_is_said() {
    let (mut command, _files) = replay_on(&nodes(), "submitted,duration,gpus,cost\n0,60,1,9\n5,,1,9\n");
    let warnings = stderr(&command.assert().success());
    assert!(warnings.contains(".csv:1: these columns are not read: cost"), "{warnings}");
    assert!(warnings.contains(".csv:3: this job has no duration, and is left out"), "{warnings}");
}

#[test]
fn names_that_may_be_misspelt_are_pointed_out() {
    let (mut command, _files) = replay_on(&nodes(), &CLEAN.replace("u2", "U1").replace("red", "ｒed"));
    let warnings = stderr(&command.assert().success());
    assert!(warnings.contains(".csv:2: \"ｒed\" has letters that a cluster's names cannot have"), "{warnings}");
    assert!(warnings.contains(".csv:3: \"U1\" and \"u1\" are counted as two users"), "{warnings}");
}

#[test]
fn a_table_that_could_be_misread_is_refused_with_the_line_the_column_and_the_cause() {
    let cases = [
        (
            CLEAN.replace("2026-03-01T12:10:00Z", "03/01/2026 12:10"),
            ":3: submitted: \"03/01/2026 12:10\" may have the day",
        ),
        ("submitted,duration,gpus\n46083.38,1h,1\n46083.5,1h,1".into(), ":2: submitted: these numbers may be dates"),
        ("submitted,duration,gpus\n20260302,1h,1\n20260303,1h,1".into(), ":2: submitted: these numbers may be dates"),
        (CLEAN.replace("90m", "90:00"), ":3: duration: expected a length of time"),
        (CLEAN.replace("90m", "\"5,400\""), ":3: duration: the comma in \"5,400\" may separate thousands"),
        (CLEAN.replace("16Gi", "16"), ":2: memory: \"16\" is less than a mebibyte"),
        (CLEAN.replace("0.5", "0,5"), ":2: this row has 11 cells, and the header has 10"),
        (CLEAN.replace("\neval", "\n\n\neval").replace(",2,1,", ",0.5,1,"), ":5: gpus: expected a whole number"),
        (CLEAN.replace("1h,2", "1h,0"), ":2: pods: expected 1 or more"),
        (CLEAN.replace("1h,2", "1h,2000000"), ":2: the jobs pass the limit of 1500000 pods"),
        (CLEAN.replace("submitted", "when"), ":1: the header has no column `submitted`; it has name, when"),
        (CLEAN.replace(',', " "), ":1: expected a header such as"),
        ("submitted,duration,pods,total_gpus\n0,1,3,8".into(), ":2: total_gpus: 8 GPUs do not make 3 equal pods"),
    ];
    for (table, expected) in cases {
        let error = replay_on(&nodes(), &table).0.fails(2);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn jobs_of_one_name_stay_apart_and_an_evicted_one_comes_back() {
    let cluster = [nodes(), vec![volcano_config(&volcano_text(", preempt", &[]))]].concat();
    let table = "name,submitted,duration,pods,gpus,priority\nmy job,0,500,2,8,\nmy job,100,20,1,8,5\n";
    let runs = spans(&replay_on(&cluster, table).0.json()["runs"]);
    assert_eq!(
        runs,
        ["my-job-0 0..130", "my-job-1 0..130", "my-job.2-0 130..150", "my-job-0 150..650", "my-job-1 150..650"]
    );
}

#[test]
fn the_same_table_serves_under_yunikorns_queues() {
    let queues = "partitions: [{name: default, placementrules: [{name: provided}], queues: [{name: root, submitacl: '*', \
                  queues: [{name: red}, {name: blue}]}]}]";
    let report = replay_on(&[nodes(), vec![berth_testkit::yunikorn_config(queues)]].concat(), CLEAN).0.json();
    assert_eq!(summary(&report["usage"]["byQueue"], &["name", "gpuHours"]), ["root.red 16", "root.blue 3"]);
}
