//! `berth plan`, as a whole process.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use berth_testkit::{volcano_config, yunikorn_config};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::workload::{Shape, generate, openb, owned_by};
use crate::{against, process};

const BINPACK: &str = "
actions: enqueue, allocate, backfill
tiers:
- plugins: [{name: priority}, {name: gang}]
- plugins: [{name: drf}, {name: predicates}, {name: proportion}, {name: nodeorder},
    {name: binpack, arguments: {binpack.weight: 10, binpack.resources: nvidia.com/gpu}}]";
const ONE_QUEUE: &str =
    "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: default}]}]}]";

/// Hands over each object of a cluster.
pub type Objects<'a> = &'a dyn Fn(&mut dyn FnMut(Value));

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Yaml,
}

/// An explanation has none of these.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub placements: Vec<IgnoredAny>,
    pub evictions: Vec<IgnoredAny>,
    pub pending: Vec<IgnoredAny>,
    stats: Value,
}

struct Table {
    /// The median of this many runs stands.
    runs: usize,
    yardstick: Option<f64>,
}

pub fn run(yardstick: Option<f64>) {
    let table = Table { runs: 5, yardstick };
    table.shapes(5_000, &Shape::ALL);
    if let Some(folder) = std::env::var_os("OPENB").map(PathBuf::from) {
        table.row("openb", Format::Json, &|emit| openb(&folder, emit));
    }
    let pools: Objects = &|emit| generate(Shape::Pools, 5_000, 50_000, emit);
    for (name, configuration) in [("binpack", volcano_config(BINPACK)), ("YuniKorn", yunikorn_config(ONE_QUEUE))] {
        table.row(&format!("pools, under {name}"), Format::Json, &|emit| {
            emit(configuration.clone());
            pools(emit);
        });
    }
    for (name, kind) in [("Jobs", "Job"), ("ReplicaSets", "ReplicaSet")] {
        table.row(&format!("pools, as {name}"), Format::Json, &|emit| pools(&mut owned_by(kind, emit)));
    }
    table.row("pools, in YAML", Format::Yaml, pools);
}

pub fn run_large(yardstick: Option<f64>) {
    let table = Table { runs: 3, yardstick };
    table.shapes(50_000, &Shape::ALL);
    table.shapes(100_000, &[Shape::Pools]);
}

impl Table {
    fn shapes(&self, nodes: usize, shapes: &[Shape]) {
        println!("\nberth plan, {nodes} nodes and {} pods\n", 10 * nodes);
        println!("| shape | placed | deciding, a pod | all CPU, a pod | peak MiB | nodes evaluated, a pod |");
        println!("|---|---|---|---|---|---|");
        for &shape in shapes {
            self.row(shape.name(), Format::Json, &|emit| generate(shape, nodes, 10 * nodes, emit));
        }
    }

    fn row(&self, name: &str, format: Format, objects: Objects) {
        let input = input_file(format, objects);
        let runs: Vec<Run> = (0..self.runs).map(|_| Run::of(&["plan"], input.path())).collect();
        let Plan { placements, pending, stats, .. } = &runs[0].plan;
        let pods = (placements.len() + pending.len()) as f64;
        let median = |figure: fn(&Run) -> f64| {
            let mut all: Vec<f64> = runs.iter().map(figure).collect();
            all.sort_by(f64::total_cmp);
            all[all.len() / 2]
        };
        let deciding = median(|run| run.plan.stats["scheduleSeconds"].as_f64().expect("a time"));
        println!(
            "| {name} | {} | {} | {} | {} | {:.0} |",
            placements.len(),
            against(deciding / pods, self.yardstick),
            against(median(|run| run.cpu_seconds) / pods, self.yardstick),
            median(|run| run.peak_mebibytes as f64),
            stats["nodesEvaluated"].as_f64().expect("a count") / pods,
        );
    }
}

pub fn input_file(format: Format, objects: Objects) -> NamedTempFile {
    let input = NamedTempFile::new().expect("a temporary file");
    write(input.as_file(), format, objects).expect("room on disk");
    input
}

/// As one List, which is how kubectl exports a cluster.
fn write(file: &File, format: Format, objects: Objects) -> io::Result<()> {
    let (head, between, tail) = match format {
        Format::Json => (r#"{"apiVersion": "v1", "kind": "List", "items": ["#, ",", "]}"),
        Format::Yaml => ("apiVersion: v1\nkind: List\nitems:\n", "", ""),
    };
    let (mut file, mut before) = (BufWriter::new(file), head);
    objects(&mut |object| {
        let item = match format {
            Format::Json => object.to_string(),
            Format::Yaml => serde_saphyr::to_string(&[object]).expect("JSON is YAML"),
        };
        write!(file, "{}{item}", std::mem::replace(&mut before, between)).expect("room on disk");
    });
    write!(file, "{tail}")?;
    file.flush()
}

pub struct Run {
    pub plan: Plan,
    pub cpu_seconds: f64,
    pub peak_mebibytes: u64,
}

impl Run {
    pub fn of(words: &[&str], input: &Path) -> Self {
        let before = process::children_cpu_seconds();
        let mut command = berth_testkit::binary();
        let mut berth =
            command.args(words).args(["-o", "json", "-f"]).arg(input).stdout(Stdio::piped()).spawn().expect("berth");
        let (mut pipe, mut output, mut peak_mebibytes) = (berth.stdout.take().expect("a pipe"), Vec::new(), 0);
        // It cannot end while its output is unread, so its peak can be read until the last of that.
        while pipe.by_ref().take(1 << 16).read_to_end(&mut output).expect("its output") > 0 {
            peak_mebibytes = peak_mebibytes.max(process::mebibytes(berth.id(), "VmHWM").unwrap_or(0));
        }
        assert!(berth.wait().expect("berth").success());
        let cpu_seconds = process::children_cpu_seconds() - before;
        Self { plan: serde_json::from_slice(&output).expect("a plan"), cpu_seconds, peak_mebibytes }
    }
}
