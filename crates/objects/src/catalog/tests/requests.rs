//! How groups and pods ask for a topology, and the sub-groups that pods are in.

use berth_engine::model::{Blocked, GroupFault, SubGroup, TopologyRequest};

use super::*;

const IN_GROUP: &str = "scheduling.k8s.io/group-name: g";
const OF_JOB: &str = "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: u, controller: true}]";
const IN_ONE_RACK: &str = "kueue.x-k8s.io/podset-required-topology: rack";
const INDEX: &str = "batch.kubernetes.io/job-completion-index";

fn pod_group(spec: &str) -> Object {
    object(Kind::PodGroup, "g", "", &format!("spec: {{{spec}}}"))
}

fn marked(name: &str, labels: &str, annotations: &str) -> Object {
    pod(name, 0, &format!("{OF_JOB}, labels: {{{labels}}}, annotations: {{{annotations}}}"), "")
}

fn shown(request: Option<&TopologyRequest>) -> String {
    request.map_or("none".into(), |request| format!("{:?}, {request}", request.source))
}

fn implied_request(world: &World, pod: &str) -> String {
    let Membership::Implied { terms, .. } = &world.member(pod).group else { panic!("{pod} is declared") };
    shown(terms.topology.as_ref())
}

fn path(world: &World, pod: &str) -> Vec<String> {
    assert_eq!(world.member(pod).blocked, None);
    let step = |part: &SubGroup| format!("{} ({}): {}", part.name, part.size, shown(part.topology.as_ref()));
    world.member(pod).sub_groups.iter().map(step).collect()
}

#[test]
fn a_pod_group_asks_by_its_field() {
    for (field, expected) in [
        ("{highestTierAllowed: 2}", "Volcano, one domain of tier 2"),
        ("{mode: hard, highestTierName: rack}", "Volcano, one domain of tier rack"),
        ("{mode: soft, highestTierAllowed: 1}", "Volcano, the lowest tier possible"),
        ("{mode: hard}", "Volcano, the lowest tier possible"),
        ("null", "none"),
    ] {
        let world = World::with([pod_group(&format!("networkTopology: {field}")), marked("a", "", IN_GROUP)]);
        assert_eq!(
            (shown(world.group_of("a").topology.as_ref()).as_str(), &world.group_of("a").fault),
            (expected, &None)
        );
    }
}

#[test]
fn a_native_pod_group_asks_for_one_value_of_a_label() {
    let spec = "spec: {schedulingPolicy: {basic: {}}, schedulingConstraints: {topology: [key: clique]}}";
    let world = World::with([
        object(Kind::NativePodGroup, "g", "", spec),
        pod("a", 0, "", "schedulingGroup: {podGroupName: g}"),
    ]);
    assert_eq!(shown(world.group_of("a").topology.as_ref()), "Kubernetes, one domain of label clique");
    assert_eq!(world.group_of("a").fault, None);
}

#[test]
fn a_pod_group_asks_by_kais_annotations_but_not_in_two_ways() {
    let annotated =
        |spec| object(Kind::PodGroup, "g", "annotations: {kai.scheduler/topology-required-placement: rack}", spec);
    let mut world = World::with([annotated(""), marked("a", "", IN_GROUP)]);
    assert_eq!(shown(world.group_of("a").topology.as_ref()), "Kai, one domain of tier rack");
    world.apply(annotated("spec: {networkTopology: {highestTierAllowed: 1}}"));
    assert!(matches!(&world.group_of("a").fault, Some(GroupFault::Unsupported(why)) if why.contains("two ways")));
}

#[test]
fn a_pod_with_no_pod_group_asks_by_volcanos_annotations() {
    let (mode, tier) = ("volcano.sh/network-topology-mode", "volcano.sh/network-topology-highest-tier");
    let world = World::with([
        marked("hard", "", &format!("{tier}: '1'")),
        marked("soft", "", &format!("{mode}: Soft, {tier}: '1'")),
        marked("plain", "", ""),
        pod_group(""),
        marked("grouped", "", &format!("{IN_GROUP}, {tier}: '1'")),
    ]);
    let expected = ["Volcano, one domain of tier 1", "Volcano, the lowest tier possible", "none"];
    assert_eq!(["hard", "soft", "plain"].map(|pod| implied_request(&world, pod)), expected);
    assert_ne!(world.implied("hard").0, world.implied("soft").0, "the engine keeps the terms that a group came with");
    assert!(path(&world, "hard").is_empty() && path(&world, "grouped").is_empty());
}

#[test]
fn kais_annotations_on_a_workload_reach_its_pods_in_any_group() {
    let annotations = "annotations: {kai.scheduler/topology: fabric, kai.scheduler/topology-required-placement: block, \
                       kai.scheduler/topology-preferred-placement: rack}";
    let segments = "kai.scheduler/segment-size: '2', kai.scheduler/segment-topology-required-placement: rack";
    let mut world =
        World::with([marked("a", "", ""), pod_group(""), marked("j-5", "", &format!("{IN_GROUP}, {segments}"))]);
    world.apply(object(Kind::BatchJob, "j", annotations, ""));
    let request = "Kai, one domain of tier block, few domains of tier rack, in the topology fabric";
    assert_eq!(implied_request(&world, "a"), request);
    let segment = "slice 2 of main (2): Kai, one domain of tier rack, in the topology fabric";
    assert_eq!(path(&world, "j-5"), [&format!("the annotated pods (1): {request}"), segment]);
}

#[test]
fn the_first_policy_that_covers_a_pod_gives_its_sub_group_and_an_edit_moves_it() {
    let policies = |size: u32| {
        pod_group(&format!(
            "subGroupPolicy: [{{name: keyless}}, {{name: w, subGroupSize: {size}, minSubGroups: 3, matchLabelKeys: [x, z], \
             labelSelector: {{matchLabels: {{role: w}}}}, networkTopology: {{highestTierName: rack}}}}, \
             {{name: rest, matchLabelKeys: [x]}}]"
        ))
    };
    let mut world = World::with([
        policies(2),
        marked("both", "role: w, x: a, z: b", IN_GROUP),
        marked("one", "role: w, x: a", IN_GROUP),
        marked("neither", "role: w", IN_GROUP),
    ]);
    assert_eq!(path(&world, "both"), ["sub-group w/a/b (2): Volcano, one domain of tier rack"]);
    assert_eq!(path(&world, "one"), ["sub-group rest/a (1): none"]);
    assert!(path(&world, "neither").is_empty());
    let policy = &world.group_of("both").sub_group_policies[1];
    assert_eq!((Some(&policy.name), policy.min_count), (world.member("both").sub_groups[0].policy.as_ref(), 3));

    let emitted = world.pods_emitted;
    world.apply(policies(2));
    assert_eq!(world.pods_emitted, emitted);
    world.apply(policies(4));
    assert_eq!(world.member("both").sub_groups[0].size, 4);
}

#[test]
fn the_partitions_of_a_volcano_job_are_sub_groups() {
    let job = crate::job::Job::from_value(yaml(
        "{metadata: {name: j}, spec: {networkTopology: {highestTierName: spine}, tasks: [{name: w, replicas: 4, \
         partitionPolicy: {totalPartitions: 2, partitionSize: 2, networkTopology: {highestTierName: rack}}, \
         template: {spec: {containers: [{name: c}]}}}]}}",
    ))
    .unwrap();
    let expansion = job.expand(&[]);
    let pods = expansion.pods.into_iter().map(|pod| decode(Kind::Pod, &pod));
    let world = World::with(pods.chain([decode(Kind::PodGroup, &expansion.pod_group.unwrap())]));
    assert_eq!(shown(world.group_of("j-w-0").topology.as_ref()), "Volcano, one domain of tier spine");
    assert_eq!(world.group_of("j-w-0").min_pods, 4);
    assert_eq!(path(&world, "j-w-1"), ["sub-group w/0 (2): Volcano, one domain of tier rack"]);
    assert_eq!(path(&world, "j-w-2"), ["sub-group w/1 (2): Volcano, one domain of tier rack"]);
}

#[test]
fn kueues_annotations_cover_one_template_unless_several_share_a_name() {
    let role = |role: &str| format!("training.kubeflow.org/replica-type: {role}");
    let shared = format!("{IN_ONE_RACK}, kueue.x-k8s.io/podset-group-name: all");
    let world = World::with([
        marked("master", &role("master"), IN_ONE_RACK),
        marked("worker", &role("worker"), "kueue.x-k8s.io/podset-preferred-topology: rack"),
        marked("leader", &role("master"), &shared),
        marked("follower", &role("worker"), &shared),
        marked("anywhere", "", "kueue.x-k8s.io/podset-unconstrained-topology: 'true'"),
        marked("placed", "", &format!("{IN_ONE_RACK}, kueue.x-k8s.io/workload: w")),
    ]);
    assert_eq!(path(&world, "master"), ["pod set master (1): Kueue, one domain of tier rack"]);
    assert_eq!(path(&world, "worker"), ["pod set worker (1): Kueue, few domains of tier rack"]);
    assert_eq!(path(&world, "leader"), ["pod set group all (1): Kueue, one domain of tier rack"]);
    assert_eq!(path(&world, "leader"), path(&world, "follower"));
    assert!(path(&world, "anywhere").is_empty() && path(&world, "placed").is_empty());
}

#[test]
fn the_workloads_of_one_application_are_different_pod_sets() {
    let world = World::with([yunikorn("{name: default}", ""), marked("a", "", IN_ONE_RACK)]);
    assert_eq!(path(&world, "a"), ["pod set main of j (1): Kueue, one domain of tier rack"]);
}

#[test]
fn slices_are_runs_of_ranks_and_nest() {
    let layers = r#"kueue.x-k8s.io/podset-slice-required-topology-constraints:
        '[{"topology": "block", "size": 8}, {"topology": "rack", "size": 2}]'"#
        .replace('\n', "");
    let simple = "kueue.x-k8s.io/podset-slice-required-topology: rack, kueue.x-k8s.io/podset-slice-size: '4'";
    let world = World::with([
        marked(
            "nested",
            &format!("{INDEX}: '11'"),
            &format!("kueue.x-k8s.io/podset-required-topology: zone, {layers}"),
        ),
        marked("offset", &format!("{INDEX}: '4'"), &format!("{simple}, kueue.x-k8s.io/pod-index-offset: '1'")),
        marked("own", "nth: '9'", &format!("{simple}, kueue.x-k8s.io/pod-group-pod-index-label: nth")),
    ]);
    let steps = [
        "pod set main (1): Kueue, one domain of tier zone",
        "slice 1 of main (8): Kueue, one domain of tier block",
        "slice 5 of main (2): Kueue, one domain of tier rack",
    ];
    assert_eq!(path(&world, "nested"), steps);
    assert_eq!(path(&world, "offset"), ["slice 0 of main (4): Kueue, one domain of tier rack"]);
    assert_eq!(path(&world, "own"), ["slice 2 of main (4): Kueue, one domain of tier rack"]);
}

#[test]
fn the_ranks_of_a_job_set_run_on_from_job_to_job_and_each_job_is_a_slice() {
    let of_job = "jobset.sigs.k8s.io/job-index: '2', jobset.sigs.k8s.io/replicatedjob-name: w";
    let sliced = marked("a", &format!("{of_job}, {INDEX}: '1'"), "kueue.x-k8s.io/podset-slice-required-topology: rack");
    let mut world = World::with([sliced]);
    assert!(world.member("a").blocked.is_some(), "its Job has yet to be seen");
    world.apply(object(Kind::BatchJob, "j", &format!("labels: {{{of_job}}}"), "spec: {parallelism: 4}"));
    assert_eq!(world.member("a").rank, 9);
    assert_eq!(path(&world, "a"), ["slice 2 of w (4): Kueue, one domain of tier rack"]);
}

#[test]
fn a_pod_whose_limit_could_not_be_kept_waits_and_says_why() {
    let slices = "kueue.x-k8s.io/podset-slice-required-topology: rack";
    let uneven = r#"'[{"topology": "a", "size": 4}, {"topology": "b", "size": 3}]'"#;
    let of_job_set = "jobset.sigs.k8s.io/replicatedjob-name: w, jobset.sigs.k8s.io/replicatedjob-replicas: '2'";
    for (labels, annotations, why) in [
        ("", "volcano.sh/network-topology-highest-tier: rack".to_owned(), "not a tier's number"),
        ("", format!("{slices}, kueue.x-k8s.io/podset-slice-size: '0'"), "podset-slice-size"),
        ("", format!("{slices}, kueue.x-k8s.io/podset-slice-size: '2'"), "no rank"),
        ("", format!("kueue.x-k8s.io/podset-slice-required-topology-constraints: {uneven}"), "divides"),
        ("", "kai.scheduler/segment-topology-required-placement: rack".into(), "segment-size"),
        ("", format!("{IN_ONE_RACK}, yunikorn.apache.org/task-group-name: w"), "task group"),
        ("x: a", format!("{IN_ONE_RACK}, {IN_GROUP}"), "subGroupPolicy"),
        (of_job_set, IN_ONE_RACK.into(), "no one controller"),
    ] {
        let world = World::with([
            pod_group("subGroupPolicy: [{name: s, matchLabelKeys: [x]}]"),
            marked("a", labels, &annotations),
        ]);
        let blocked = &world.member("a").blocked;
        assert!(
            matches!(blocked, Some(Blocked::Unsupported(said)) if said.contains(why)),
            "{annotations}: {blocked:?}"
        );
    }
}
