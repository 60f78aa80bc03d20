//! JobSets and LeaderWorkerSets.

use super::{nodes, pending, placed, plan, refusal, warnings};
use crate::berth::summary;

const JOB_SET: &str = "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: s},
    spec: {replicatedJobs: [{name: w, replicas: 2, template: {spec: {parallelism: 2, completions: 2, template: <2>}}}]}}";
const LEADERS: &str = "{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: s},
    spec: {replicas: 2, leaderWorkerTemplate: {size: 2, leaderTemplate: <1>, workerTemplate: <2>}}}";

/// The racks of the pods whose names begin so.
fn racks(plan: &serde_json::Value, prefix: &str) -> Vec<u8> {
    let placements = summary(&plan["placements"], &["pod", "node"]);
    let nodes = placements.iter().filter(|it| it.starts_with(prefix)).filter_map(|it| it.bytes().last());
    nodes.map(|digit| (digit - b'0') / 2).collect()
}

#[test]
fn a_job_set_is_its_jobs_which_are_gangs_only_if_they_ask_to_be() {
    assert_eq!(placed(&plan(&nodes(1, "8"), JOB_SET)), ["s-w-0-0", "s-w-0-1", "s-w-1-0", "s-w-1-1"]);
    assert_eq!(pending(&plan(&nodes(1, "6"), JOB_SET)), ["s-w-1-1 NoNodeFits"]);
    let marks = "template: {metadata: {annotations: {scheduling.volcano.sh/group-min-member: '2'}}, spec: {par";
    assert_eq!(placed(&plan(&nodes(1, "6"), &JOB_SET.replace("template: {spec: {par", marks))), ["s-w-0-0", "s-w-0-1"]);
}

#[test]
fn exclusive_topology_gives_each_job_or_replica_a_domain_of_its_own() {
    let cases = [(JOB_SET, "alpha.jobset.sigs.k8s.io", "s-w-"), (LEADERS, "leaderworkerset.sigs.k8s.io", "s-")];
    for (text, domain, stem) in cases {
        let text =
            text.replace("{name: s}", &format!("{{name: s, annotations: {{{domain}/exclusive-topology: rack}}}}"));
        let spread = plan(&nodes(4, "8"), &text);
        assert_eq!([0, 1].map(|index| racks(&spread, &format!("{stem}{index}"))), [[0, 0], [1, 1]], "{domain}");
        assert_eq!(pending(&plan(&nodes(2, "8"), &text)).len(), 2, "{domain}");
    }
}

#[test]
fn a_job_that_starts_after_another_has_completed_is_pointed_out() {
    let later = "{name: v, dependsOn: [{name: w, status: Complete}], template: {spec: {template: <1>}}}]}}";
    assert!(
        warnings(&nodes(2, "8"), &JOB_SET.replace("]}}", &format!(", {later}")))
            .contains("v starts after w has completed")
    );
}

#[test]
fn each_replica_is_a_gang_of_a_leader_and_its_workers() {
    assert_eq!(placed(&plan(&nodes(1, "6"), LEADERS)), ["s-0", "s-0-1", "s-1", "s-1-1"]);
    assert_eq!(placed(&plan(&nodes(1, "5"), LEADERS)), ["s-0", "s-0-1"]);
}

#[test]
fn sub_groups_have_domains_of_their_own_and_a_spare_leader_joins_the_first() {
    let text = LEADERS
        .replace("{name: s}", "{name: s, annotations: {leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology: rack}}")
        .replace("replicas: 2", "replicas: 1")
        .replace("size: 2", "size: 5, subGroupPolicy: {subGroupSize: 2}");
    let plan = plan(&nodes(4, "8"), &text);
    assert_eq!(["s-0 ", "s-0-1", "s-0-2", "s-0-3", "s-0-4"].map(|pod| racks(&plan, pod)[0]), [0, 0, 0, 1, 1]);
}

#[test]
fn sizes_past_the_limit_are_refused_before_anything_is_made() {
    for text in [JOB_SET, LEADERS] {
        assert!(refusal(&text.replace("replicas: 2", "replicas: 4000000000")).contains("would pass the limit"));
    }
    assert!(refusal(&LEADERS.replace("size: 2", "size: 0")).contains("spec.leaderWorkerTemplate.size: expected 1"));
}
