use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use berth_engine::Engine;
use berth_engine::model::{CPU, GroupKind, MEMORY, Name, Resources, Sharing};
use berth_engine::report::{GroupView, QueueView};
use berth_objects::catalog::Catalog;
use berth_objects::config::Dialect;
use foldhash::HashMap;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::{Role, State};

const AS_IN_VOLCANO: &str = "As in Volcano";

type Series = Family<Vec<(&'static str, String)>, Gauge<f64, AtomicU64>>;

/// Gauges by name, each with its help text.
#[derive(Default)]
struct Sheet(BTreeMap<String, (&'static str, Series)>);

impl Sheet {
    fn add(&mut self, name: &str, help: &'static str, labels: &[(&'static str, &str)], value: f64) {
        let (_, series) = self.0.entry(name.to_owned()).or_insert_with(|| (help, Series::default()));
        series.get_or_create(&labels.iter().map(|&(label, value)| (label, value.to_owned())).collect()).inc_by(value);
    }
}

/// Only the instance that decides reports on the cluster, so that sums over replicas come out right.
pub(crate) fn gauges(state: &mut State, unsent_events: usize) -> Registry {
    let (mut sheet, engine) = (Sheet::default(), &state.engine);
    sheet.add("berth_leader", "1 on the instance that schedules", &[], u8::from(state.role == Role::Leader).into());
    sheet.add("berth_unsent_events", "Events that wait to be written", &[], unsent_events as f64);
    if matches!(state.role, Role::Leader | Role::Shadow) {
        for (reason, pods) in engine.waiting_counts() {
            sheet.add("berth_waiting_pods", "Pods that wait", &[("reason", reason.as_str())], pods as f64);
        }
        sheet.add("berth_nodes", "Nodes in the cluster", &[], engine.nodes().count() as f64);
        let queues = engine.queues();
        queues.iter().for_each(|view| own_queue(&mut sheet, view));
        match state.catalog.dialect() {
            Dialect::Volcano => {
                volcano(&mut sheet, engine, &queues);
                volcano_phases(&mut sheet, &state.catalog, &queues);
                volcano_unschedulable(&mut sheet, engine);
            }
            Dialect::YuniKorn => yunikorn(&mut sheet, engine, &queues),
        }
    }
    let mut registry = Registry::default();
    let evaluated = ConstCounter::new(engine.stats().nodes_evaluated);
    registry.register("berth_nodes_evaluated", "Nodes looked at, summed over the pods tried", evaluated);
    for (name, (help, series)) in sheet.0 {
        registry.register(name, help, series);
    }
    super::resource_seconds::register(state, &mut registry);
    registry
}

fn own_queue(sheet: &mut Sheet, QueueView { queue, share, used, waiting, .. }: &QueueView) {
    let amounts = [
        ("guarantee", &queue.guarantee),
        ("share", share),
        ("limit", &queue.limit),
        ("used", used),
        ("waiting", waiting),
    ];
    for (kind, amounts) in amounts {
        for (resource, amount) in amounts.iter() {
            let labels = [("queue", queue.name.as_str()), ("resource", resource), ("kind", kind)];
            let value = super::in_base_units(resource, amount);
            sheet.add("berth_queue_resource", "A queue's amounts, in cores, bytes or units", &labels, value);
        }
    }
}

fn volcano(sheet: &mut Sheet, engine: &Engine, queues: &[QueueView]) {
    for QueueView { queue, share, ceiling, used, waiting, .. } in queues {
        let name = ("queue_name", queue.name.as_str());
        let mut request = used.clone();
        request.add(waiting, 1);
        let amounts = [
            ("allocated", used),
            ("request", &request),
            ("deserved", share),
            ("capacity", &queue.limit),
            ("real_capacity", ceiling),
        ];
        for (kind, amounts) in amounts {
            let of = |resource| amounts.get(resource).unwrap_or(0) as f64;
            sheet.add(&format!("volcano_queue_{kind}_milli_cpu"), AS_IN_VOLCANO, &[name], of(CPU));
            sheet.add(&format!("volcano_queue_{kind}_memory_bytes"), AS_IN_VOLCANO, &[name], of(MEMORY));
            for (resource, amount) in amounts.iter().filter(|&(resource, _)| resource != CPU && resource != MEMORY) {
                // Volcano counts these in thousandths, except for pods.
                let value = amount as f64 * if resource == "pods" { 1.0 } else { 1000.0 };
                sheet.add(
                    &format!("volcano_queue_{kind}_scalar_resources"),
                    AS_IN_VOLCANO,
                    &[name, ("resource", resource)],
                    value,
                );
            }
        }
        sheet.add("volcano_queue_share", AS_IN_VOLCANO, &[name], dominant_ratio(used, share));
        // Volcano's `proportion` counts a queue that has just its share, and its `capacity` does not.
        let is_overused = match engine.policy().sharing {
            Sharing::Weighted => share.iter().all(|(resource, share)| used.get(resource).unwrap_or(0) >= share),
            _ => dominant_ratio(used, share) > 1.0,
        };
        sheet.add("volcano_queue_overused", AS_IN_VOLCANO, &[name], u8::from(is_overused).into());
        sheet.add("volcano_queue_weight", AS_IN_VOLCANO, &[name], queue.weight.into());
    }
    sheet.add("volcano_total_preemption_attempts", AS_IN_VOLCANO, &[], engine.stats().victim_searches as f64);
    for view in engine.groups().filter(|view| view.key.kind == GroupKind::PodGroup) {
        let last_bind = engine.members(view.key).filter_map(|member| member.pod.bound_at).max();
        if let (Some(group), Some(last_bind)) = (view.declared, last_bind) {
            let key = &view.key.key;
            let labels = [("job_name", key.name()), ("queue", &group.queue), ("job_namespace", key.namespace())];
            let waited = group.created.until(last_bind).as_millis() as f64;
            sheet.add("volcano_e2e_job_scheduling_duration", AS_IN_VOLCANO, &labels, waited);
        }
    }
}

fn volcano_phases(sheet: &mut Sheet, catalog: &Catalog, queues: &[QueueView]) {
    let mut counts: HashMap<(&str, &str), u32> = HashMap::default();
    for group in catalog.pod_groups() {
        *counts.entry((&group.spec.queue, &group.status.phase)).or_default() += 1;
    }
    for phase in ["Pending", "Inqueue", "Running", "Unknown", "Completed"] {
        let name = format!("volcano_queue_pod_group_{}_count", phase.to_lowercase());
        for QueueView { queue, .. } in queues {
            let count = counts.get(&(queue.name.as_str(), phase)).copied().unwrap_or(0);
            sheet.add(&name, AS_IN_VOLCANO, &[("queue_name", &queue.name)], count.into());
        }
    }
}

/// The groups that have pods but not their minimum, and how many pods each lacks.
fn volcano_unschedulable(sheet: &mut Sheet, engine: &Engine) {
    let mut short_groups = 0;
    for view in engine.groups() {
        let started = view.counts.placed + view.counts.succeeded;
        let is_short = !view.ready && view.counts.waiting > 0;
        short_groups += u32::from(is_short);
        // Only a PodGroup gets a series, since one for each bare pod would be too many.
        if let Some(group) = view.declared {
            let lacking = if is_short { group.min_pods.saturating_sub(started).max(1) } else { 0 };
            sheet.add(
                "volcano_unschedule_task_count",
                AS_IN_VOLCANO,
                &[("job_id", view.key.key.name())],
                lacking.into(),
            );
        }
    }
    sheet.add("volcano_unschedule_job_count", AS_IN_VOLCANO, &[], short_groups.into());
}

fn dominant_ratio(used: &Resources, share: &Resources) -> f64 {
    let ratios = share.iter().map(|(resource, share)| match (used.get(resource).unwrap_or(0), share) {
        (0, _) => 0.0,
        (_, 0) => 1.0,
        (used, share) => used as f64 / share as f64,
    });
    ratios.fold(0.0, f64::max)
}

fn yunikorn(sheet: &mut Sheet, engine: &Engine, queues: &[QueueView]) {
    const HELP: &str = "As in YuniKorn";
    let spelled = |resource: &Name| if resource == CPU { "vcore".into() } else { resource.clone() };
    for QueueView { queue, used, waiting, .. } in queues {
        for (state, amounts) in
            [("guaranteed", &queue.guarantee), ("max", &queue.limit), ("allocated", used), ("pending", waiting)]
        {
            for (resource, amount) in amounts.iter() {
                let labels = [("queue", queue.name.as_str()), ("resource", &spelled(resource)), ("state", state)];
                sheet.add("yunikorn_queue_resource", HELP, &labels, amount as f64);
            }
        }
    }
    for view in engine.groups().filter(|view| view.key.kind == GroupKind::Application) {
        let state = ("state", application_state(&view));
        sheet.add("yunikorn_scheduler_application_total", HELP, &[state], 1.0);
        if let Some(queue) = view.queue {
            sheet.add("yunikorn_queue_app", HELP, &[("queue", queue), state], 1.0);
        }
    }
    let mut nodes_by_tenth: BTreeMap<Name, [u32; 10]> = BTreeMap::new();
    for view in engine.nodes() {
        for (resource, total) in view.allocatable.iter().filter(|&(_, total)| total > 0) {
            let tenths = (10.0 * view.used.get(resource).unwrap_or(0) as f64 / total as f64).ceil() as usize;
            nodes_by_tenth.entry(resource.clone()).or_default()[tenths.clamp(1, 10) - 1] += 1;
        }
    }
    for (resource, counts) in nodes_by_tenth {
        let resource = spelled(&resource).replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        for (tenth, nodes) in counts.into_iter().enumerate() {
            let range = if tenth == 0 { "[0,10%]".to_owned() } else { format!("({tenth}0%,{}0%]", tenth + 1) };
            sheet.add(
                &format!("yunikorn_scheduler_{resource}_node_usage_total"),
                HELP,
                &[("range", &range)],
                nodes.into(),
            );
        }
    }
}

fn application_state(view: &GroupView) -> &'static str {
    match view.counts {
        counts if counts.placed + counts.leaving > 0 => "running",
        _ if view.declared.is_some_and(|group| group.fault.is_some()) => "rejected",
        counts if counts.waiting > 0 => "accepted",
        _ => "completed",
    }
}
