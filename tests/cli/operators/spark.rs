use berth_testkit::yunikorn_config;
use serde_json::{Value, json};

use super::{nodes, objects, pending, placed, plan, refusal};
use crate::berth::{Run, berth_on, summary};
use crate::objects::{queue, volcano_config, volcano_text};

fn spark(spec: &str) -> String {
    format!(
        "{{apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: {{name: s}}, spec: {{{spec}}}}}"
    )
}

fn request(pod: &str, spec: &str) -> Value {
    berth_on(&format!("explain {pod}"), &[nodes(1, "8"), objects(&spark(spec))].concat()).json()["request"].clone()
}

#[test]
fn a_pod_asks_for_its_heap_and_sparks_overhead() {
    let off_heap = "sparkConf: {spark.memory.offHeap.enabled: 'true', spark.memory.offHeap.size: 1g}";
    let cases = [
        ("s-driver", "", 1024 + 384),
        ("s-driver", "driver: {memory: 8g}", 8192 + 819),
        ("s-driver", "type: Python, driver: {memory: 8g}", 8192 + 3276),
        ("s-driver", "memoryOverheadFactor: '0.5', driver: {memory: 8G}", 8192 + 4096),
        ("s-driver", "driver: {memory: 512m, memoryOverhead: '100'}", 612),
        ("s-driver", off_heap, 1024 + 384),
        ("s-exec-1", off_heap, 1024 + 384 + 1024),
        ("s-exec-1", "sparkConf: {spark.executor.memory: 4g, spark.executor.memoryOverheadFactor: '0.25'}", 5120),
        ("s-exec-1", "type: Python, sparkConf: {spark.executor.pyspark.memory: '500'}", 1024 + 409 + 500),
    ];
    for (pod, spec, mebibytes) in cases {
        assert_eq!(request(pod, spec)["memory"], mebibytes * (1_i64 << 20), "{pod} of {spec}");
    }
}

#[test]
fn a_core_request_stands_over_cores_and_sidecars_and_gpus_count() {
    let executor = "executor: {cores: 4, coreRequest: 500m, gpu: {name: nvidia.com/gpu, quantity: 2},
        sidecars: [{name: log, resources: {requests: {cpu: 1}}}]}";
    let request = request("s-exec-1", executor);
    assert_eq!((&request["cpu"], &request["nvidia.com/gpu"]), (&json!(1.5), &json!(2)));
}

#[test]
fn a_size_that_spark_would_refuse_is_refused() {
    assert!(refusal(&spark("driver: {memory: 4Gi}")).contains("spec.driver.memory: expected a size as Java writes it"));
}

#[test]
fn with_no_batch_scheduler_it_is_no_gang_and_starts_with_its_initial_executors() {
    let application = spark("dynamicAllocation: {enabled: true, minExecutors: 3}, executor: {instances: 2}");
    let plan = plan(&nodes(1, "3"), &application);
    assert_eq!(placed(&plan), ["s-driver", "s-exec-1", "s-exec-2"]);
    assert_eq!(pending(&plan), ["s-exec-3 NoNodeFits"]);
}

#[test]
fn under_volcano_its_queue_must_have_room_for_the_executors() {
    let application = spark("batchScheduler: volcano, batchSchedulerOptions: {queue: q}, executor: {instances: 3}");
    let config = volcano_config(&volcano_text("", &["proportion"]));
    let under = |cpu| [nodes(1, "8"), vec![config.clone(), queue("q", json!({"capability": {"cpu": cpu}}))]].concat();
    assert_eq!(pending(&plan(&under("3"), &application))[0], "s-driver QueueLimit");
    assert_eq!(placed(&plan(&under("4"), &application)).len(), 4);
}

#[test]
fn under_yunikorn_it_starts_whole_through_its_task_groups() {
    let application =
        spark("batchScheduler: yunikorn, batchSchedulerOptions: {queue: root.q}, executor: {instances: 2}");
    let queues = "partitions: [{name: default, placementrules: [{name: provided}], queues: [{name: root, submitacl: '*', queues: [{name: q}]}]}]";
    let on = |cpu| plan(&[nodes(1, cpu), vec![yunikorn_config(queues)]].concat(), &application);
    assert_eq!(placed(&on("2")), [""; 0]);
    assert_eq!(placed(&on("3")), ["s-driver", "s-exec-1", "s-exec-2"]);
    assert_eq!(summary(&on("3")["reservations"], &["state"]), ["TakenOver"; 3]);
}
