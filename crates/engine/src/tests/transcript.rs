//! Prints what the engine is told and what it decides, while a failing case is run once more.

use std::cell::Cell;
use std::fmt::Debug;

use super::world::gang;
use crate::model::*;
use crate::report::Decisions;

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
}

pub fn start() {
    IS_ON.set(true);
    println!("The case, without the fields that have their default:");
}

pub fn note(line: impl FnOnce() -> String) {
    if IS_ON.get() {
        println!("{}", line());
    }
}

pub fn note_change(change: &Change) {
    note(|| match change {
        Change::Policy(policy) => format!("policy{}", unusual_fields(&**policy, &Policy::default())),
        Change::Node(node) => format!("node{}", unusual_fields(&**node, &Node::default())),
        Change::Queue(queue) => format!("queue{}", unusual_fields(&**queue, &Queue::new(""))),
        Change::Group(group) => format!("group{}", unusual_fields(&**group, &gang("", 1))),
        Change::Pod(pod) => describe_pod(pod),
        other => format!("{other:?}"),
    });
}

pub fn note_decisions(now: Time, decisions: &Decisions) {
    for plan in &decisions.plans {
        note(|| format!("=> at {} ms, a plan:", now.0));
        for bind in &plan.binds {
            note(|| format!("     bind {} to {}, with volumes {:?}", bind.pod, bind.node, bind.volumes));
        }
        for nomination in &plan.nominations {
            note(|| format!("     nominate {} to {:?}", nomination.pod, nomination.node));
        }
        for eviction in &plan.evictions {
            note(|| format!("     evict {}: {}", eviction.pod, eviction.message));
        }
    }
}

fn describe_pod(pod: &Pod) -> String {
    let key = Key::default();
    let rest = Pod { key, request: Shared::default(), constraints: Shared::default(), member: None, ..pod.clone() };
    let usual_member = Member { grace_seconds: 30, ..Member::default() };
    format!(
        "pod {} ({}){}{}{}",
        pod.key,
        pod.request.amounts,
        unusual_fields(&rest, &Pod::default()),
        unusual_fields(&*pod.constraints, &Constraints::default()),
        pod.member.as_ref().map_or(" foreign".into(), |member| unusual_fields(member, &usual_member)),
    )
}

fn unusual_fields<T: Debug>(value: &T, usual: &T) -> String {
    let pairs = fields(value).into_iter().zip(fields(usual));
    pairs.filter(|(field, usual)| field != usual).map(|(field, _)| field).collect()
}

/// Each field of a struct on one line. They are read from its `Debug` form, so a new field needs no code here.
fn fields(value: &impl Debug) -> Vec<String> {
    let mut fields: Vec<String> = Vec::new();
    for line in format!("{value:#?}").lines().filter_map(|line| line.strip_prefix("    ")) {
        match fields.last_mut() {
            Some(field) if !line.starts_with(char::is_alphabetic) => field.push_str(line.trim()),
            _ => fields.push(format!(" {line}")),
        }
    }
    fields.iter().map(|field| field.replace(",)", ")").replace(",]", "]").replace(",}", "}").replace('"', "")).collect()
}
