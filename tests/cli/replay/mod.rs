//! `berth replay`. Times are seconds after [`NOW`].

mod csv;
mod estimates;
mod manifests;
mod model;
mod past;
mod report;
mod time;

use berth_engine::model::Time;
use berth_objects::{format_time, parse_time};
use serde_json::{Value, json};

use crate::berth::{NOW, Run, berth_on, items};
use crate::objects::{With, pod};

fn stamp(second: i64) -> String {
    format_time(Time(parse_time(NOW).unwrap().0 + second * 1000))
}

fn second(stamp: &Value) -> Option<i64> {
    Some((parse_time(stamp.as_str()?).unwrap().0 - parse_time(NOW).unwrap().0) / 1000)
}

trait Timed: With {
    fn at(self, second: i64) -> Self {
        self.with(json!({"metadata": {"creationTimestamp": stamp(second)}}))
    }

    fn lasting(self, seconds: i64) -> Self {
        self.annotated("berth/duration", &format!("{seconds}s"))
    }
}

impl Timed for Value {}

const HOUR: i64 = 3600;

/// It runs for all of its limit.
fn limited(name: &str, cores: &str, seconds: i64) -> Value {
    pod(name, cores).lasting(seconds).with_spec(json!({"activeDeadlineSeconds": seconds}))
}

fn replay(flags: &str, objects: &[Value]) -> Value {
    berth_on(&format!("replay {flags}"), objects).json()
}

/// Each as `a 0..60`, or `a 0..` if it never ends.
fn spans(runs: &Value) -> Vec<String> {
    let span = |run: &Value| {
        let end = second(&run["end"]).map(|end| end.to_string()).unwrap_or_default();
        format!("{} {}..{end}", run["pod"].as_str().unwrap().replace("default/", ""), second(&run["start"]).unwrap())
    };
    items(runs).iter().map(span).collect()
}
