//! Holds the engine's work on each shape near what `work.json` records. Unlike time, it is the same on every machine.
//!
//! `BERTH_RECORD_WORK=1 cargo test --example bench` records it afresh.

use std::collections::BTreeMap;

use berth_engine::Engine;
use berth_engine::model::{Options, Time};
use berth_objects::catalog::{Catalog, Schedulers};
use berth_objects::{Reading, Source};

use super::site::NOW;
use super::{PLAN, SHAPES, Shape};
use crate::offline::{Format, input_file};

const SIZE: usize = 1_000;
const RECORD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/bench/untidy/work.json");

type Counters = BTreeMap<String, u64>;

fn work_on(shape: &Shape) -> Counters {
    let now = Time(NOW.parse::<jiff::Timestamp>().unwrap().as_millisecond());
    let file = input_file(Format::Json, &|emit| shape.generate(SIZE, emit));
    let reading = Reading::at(now);
    let input = berth_objects::read(&[Source::Path(file.path().into())], reading).unwrap();
    let mut engine = Engine::new(Options { skip_delays: true, ..Options::default() });
    let mut catalog = Catalog::new(Schedulers::Unnamed);
    catalog.apply_all(input.objects, &mut |change| engine.apply(change)).unwrap();
    catalog.start(&mut |change| engine.apply(change)).unwrap();
    let outcome = engine.settle(now);
    let decided = outcome.placements.len() + outcome.evictions.len() + outcome.pending.len();
    assert!(decided > 0, "{} gives the engine nothing to do", shape.name);

    let stats = engine.stats();
    let counters = [
        ("turns", stats.turns),
        ("nodesEvaluated", stats.nodes_evaluated),
        ("nodesScored", stats.nodes_scored),
        ("victimSearches", stats.victim_searches),
        ("victimTrials", stats.victim_trials),
    ];
    counters.into_iter().map(|(name, count)| (name.to_owned(), count)).collect()
}

#[test]
fn no_untidy_shape_takes_much_more_work_than_is_recorded() {
    let shapes = SHAPES.iter().filter(|shape| shape.command == PLAN);
    let found: BTreeMap<&str, Counters> = shapes.map(|shape| (shape.name, work_on(shape))).collect();
    if std::env::var_os("BERTH_RECORD_WORK").is_some() {
        let lines = found.iter().map(|(shape, work)| format!("{shape:?}: {}", serde_json::json!(work)));
        std::fs::write(RECORD, format!("{{\n{}\n}}\n", lines.collect::<Vec<_>>().join(",\n"))).unwrap();
    }
    let recorded: BTreeMap<String, Counters> = serde_json::from_slice(&std::fs::read(RECORD).unwrap()).unwrap();
    let mut excesses = Vec::new();
    for (shape, counters) in found {
        for (counter, count) in counters {
            let before = recorded[shape][&counter];
            if count > before + before / 4 + 10 {
                excesses.push(format!("{shape}: {counter} is {count}, and was {before}"));
            }
        }
    }
    assert!(excesses.is_empty(), "{}", excesses.join("\n"));
}
