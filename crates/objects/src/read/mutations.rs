//! Sound manifests with a few values swapped for awkward ones. A fuzzer takes long to reach these byte by byte.

use berth_engine::Engine;
use berth_engine::model::Options;
use fastrand::Rng;
use serde_json::{Value, json};

use super::tests::NOW;
use crate::catalog::{Catalog, Schedulers};
use crate::{Reading, Source, read};

fn pointers(value: &Value, path: &str, all: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, it)| (key.replace('/', "~1"), it)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, it)| (index.to_string(), it)).collect(),
        _ => Vec::new(),
    };
    for (step, child) in children {
        let path = format!("{path}/{step}");
        pointers(child, &path, all);
        all.push(path);
    }
}

#[test]
fn no_value_in_any_field_keeps_a_plan_or_a_refusal_from_coming() {
    mutate(include_str!("workloads.yaml"));
}

#[test]
fn no_value_in_an_operators_job_keeps_a_plan_or_a_refusal_from_coming() {
    mutate(include_str!("operator_jobs.yaml"));
}

fn mutate(list: &str) {
    let json = crate::yaml::to_json(list, &|_| {}).unwrap();
    let sound: Value = serde_json::from_str(&json).unwrap();
    let awkward =
        json!([null, "", "é", "8Ei", "1e18", "1n", "100%", 0, -1, i32::MAX, i64::MAX, 0.5, true, [], [null], {}]);
    let mut fields = Vec::new();
    pointers(&sound["items"], "/items", &mut fields);

    let mut planned = 0;
    for seed in 0..300 {
        let (mut random, mut list) = (Rng::with_seed(seed), sound.clone());
        // Stored objects are read on past their faults.
        if random.bool() {
            list["items"].as_array_mut().unwrap().iter_mut().for_each(|item| item["metadata"]["uid"] = "u".into());
        }
        for _ in 0..random.usize(1..4) {
            if let Some(field) = list.pointer_mut(random.choice(&fields).unwrap()) {
                *field = random.choice(awkward.as_array().unwrap()).unwrap().clone();
            }
        }
        match read(&[Source::Bytes { name: "list".into(), bytes: list.to_string().into() }], Reading::at(NOW)) {
            Err(error) => assert!(error.line.is_some() && error.snippet.is_some(), "seed {seed}: {error}"),
            Ok(input) => {
                let (mut engine, mut catalog) = (Engine::new(Options::default()), Catalog::new(Schedulers::Unnamed));
                let sink = &mut |change| engine.apply(change);
                input.objects.into_iter().for_each(|object| catalog.apply(object, sink).unwrap());
                catalog.start(sink).unwrap();
                planned += usize::from(!engine.settle(NOW).placements.is_empty());
            }
        }
    }
    assert!(planned > 60, "{planned}");
}
