//! Backlogs, and the queues that they wait in.

use berth_testkit::{With, queue};
use serde_json::json;

use super::site::*;

/// Jobs of ten that can evict nothing.
pub fn backlog(site: &mut Site) {
    site.volcano();
    site.full(|_, _| cores(1));
    site.jobs(site.size / 10, 10, |rng, job| small_pod(rng).owned_by("ReplicaSet", job));
}

/// No two of the pods ask for the same memory.
pub fn unlike_backlog(site: &mut Site) {
    site.full(|_, _| cores(1));
    site.waiting("wait", site.size / 2, |_, at| pod(1000, 1024 + at));
}

/// Organisations of ten teams. A fifth of the teams run nothing, and may reclaim.
pub fn queue_tree(site: &mut Site) {
    let teams = site.size / 50;
    site.volcano_with(", preempt, reclaim", &[json!({"name": "capacity", "enableHierarchy": true})]);
    for at in 0..teams / 10 {
        site.add(queue(
            &format!("org-{at}"),
            json!({"parent": "root", "deserved": {"cpu": "500", "memory": "4000Gi"}}),
        ));
    }
    for at in 0..teams {
        let spec = json!({"parent": format!("org-{}", at / 10), "deserved": {"cpu": "50", "memory": "400Gi"}});
        site.add(queue(&format!("team-{at}"), spec));
    }
    site.full(|rng, _| cores(1).in_queue(&some_team(rng, teams * 4 / 5)).priority(rng.usize(..3)));
    site.jobs(site.size / 10, 10, |rng, job| {
        let priority = usize::from(rng.usize(..10) == 0);
        small_pod(rng).in_queue(&some_team(rng, teams)).priority(priority).owned_by("ReplicaSet", job)
    });
}

/// An empty cluster, and twice the pods that it can hold.
pub fn flat_queues(site: &mut Site) {
    let teams = site.size / 50;
    site.volcano();
    site.nodes_of(site.size / 10, 5);
    for at in 0..teams {
        let weight = site.rng.u8(1..=4);
        site.add(queue(&format!("team-{at}"), json!({"weight": weight})));
    }
    site.jobs(site.size / 10, 10, |rng, job| cores(1).in_queue(&some_team(rng, teams)).owned_by("ReplicaSet", job));
}

/// Flat queues, of which a fifth run nothing.
pub fn weighted_reclaim(site: &mut Site) {
    let teams = site.size / 50;
    site.volcano();
    for at in 0..teams {
        site.add(queue(&format!("team-{at}"), json!({})));
    }
    site.full(|rng, _| cores(1).in_queue(&some_team(rng, teams * 4 / 5)));
    site.jobs(teams, 10, |rng, job| small_pod(rng).in_queue(&some_team(rng, teams)).owned_by("ReplicaSet", job));
}

/// Each node has one core free, each queue has an overdue gang, and small new pods wait behind those.
pub fn sla_holds(site: &mut Site) {
    let teams = site.size / 50;
    let sla = json!({"name": "sla", "arguments": {"sla-waiting-time": "10m"}});
    site.volcano_with("", &[json!({"name": "proportion"}), sla]);
    site.nodes();
    site.running(site.size * 9 / 10, 9, |_, _| cores(1));
    for at in 0..teams {
        site.add(queue(&format!("team-{at}"), json!({})));
        site.gang(&format!("job-{at}"), 4, &format!("team-{at}"), cores(8));
    }
    site.waiting("small", site.size / 5, |rng, _| small_pod(rng).in_queue(&some_team(rng, teams)).created_at("12:00"));
}

/// A YuniKorn queue whose max is cut to half of what it uses.
pub fn quota_cut(site: &mut Site) {
    let max = json!({"vcore": (site.size / 4).to_string()});
    let cut = json!({"name": "cut", "resources": {"max": max}, "properties": {"quota.preemption.delay": "1s"}});
    site.yunikorn([cut], json!({"preemption": {"quotapreemptionenabled": true}}));
    site.full(|rng, at| small_pod(rng).in_application(&format!("app-{}", at / 10), "cut", "alice"));
}

/// YuniKorn applications in twenty queues, where the limits of users stop about half.
pub fn user_limits(site: &mut Site) {
    let users = site.size / 100;
    let limit = json!({"limit": "each", "users": ["*"], "maxresources": {"vcore": "25"}, "maxapplications": 15});
    let fair = json!({"application.sort.policy": "fair"});
    let leaves = (0..20).map(|at| json!({"name": format!("team-{at}"), "limits": [limit], "properties": fair}));
    site.yunikorn(leaves, json!({}));
    site.nodes();
    site.jobs(site.size / 5, 5, |rng, job| {
        let user = rng.usize(..users);
        small_pod(rng).in_application(job, &format!("team-{}", user % 20), &format!("user-{user}"))
    });
}

/// Overdue applications in guaranteed queues, of which a fifth run nothing and may reclaim.
pub fn yunikorn_backlog(site: &mut Site) {
    let teams = (site.size / 250).max(5);
    let leaves =
        (0..teams).map(|at| json!({"name": format!("team-{at}"), "resources": {"guaranteed": {"vcore": "50"}}}));
    site.yunikorn(leaves, json!({}));
    site.full(|_, at| {
        let node = at / 10;
        cores(1).in_application(&format!("run-{node}"), &format!("team-{}", node % (teams * 4 / 5)), "alice")
    });
    site.jobs(site.size / 25, 5, |rng, job| small_pod(rng).in_application(job, &some_team(rng, teams), "alice"));
}
