//! A table of jobs, one a row, as the PodGroups and pods that they stand for.
//!
//! ```text
//! columns   which separator and which columns a file has
//! row       a row's cells, as one job
//! dates     the spellings of a time
//! ```

mod columns;
mod dates;
mod row;

use std::collections::BTreeSet;
use std::fmt::Write;

use berth_engine::model::{GPU, Time};
use berth_objects::names::{APPLICATION, DURATION, POD_GROUP, QUEUE, USER};
use berth_objects::{Diagnostic, EXPANDED_OBJECTS, Kind, Object, format_time};
use foldhash::HashMap;
use serde_json::{Value, json};

use self::columns::{Column, Header};
use self::row::{Context, Row};

pub fn is_table(name: &str, text: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let has_extension = |all: &[&str]| all.iter().any(|extension| name.ends_with(extension));
    let is_complete = |header: Header| header.check().is_ok();
    has_extension(&[".csv", ".tsv"])
        || (!has_extension(&[".yaml", ".yml", ".json"]) && Header::find(text).is_ok_and(is_complete))
}

/// For each table, a text of JSON objects. `cluster` is the rest of the input.
pub fn to_manifests(
    tables: &[(String, String)],
    cluster: &[Object],
    now: Time,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<(String, String)>, Diagnostic> {
    let gpus_of = |object: &Object| if let Object::Node(it) = object { it.value.allocatable.get(GPU) } else { None };
    let context = Context { now, node_gpus: cluster.iter().filter_map(gpus_of).max().unwrap_or(0) };
    let has_queues = cluster.iter().any(|object| object.kind() == Kind::Queue);
    let (mut writer, mut manifests) = (Writer::default(), Vec::new());
    for (name, text) in tables {
        let mut notes = Vec::new();
        writer.table(text, &context, has_queues, &mut notes).map_err(|problem| problem.in_source(name))?;
        warnings.extend(notes.into_iter().map(|note| note.in_source(name)));
        manifests.push((name.clone(), std::mem::take(&mut writer.json)));
    }
    Ok(manifests)
}

#[derive(Default)]
struct Writer {
    json: String,
    /// How often each namespace and name has been used.
    names: HashMap<(String, String), u32>,
    queues: BTreeSet<String>,
    priorities: BTreeSet<i32>,
    pods: u64,
}

impl Writer {
    fn table(
        &mut self,
        text: &str,
        context: &Context,
        has_queues: bool,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let header = Header::find(text)?;
        header.check()?;
        notes.extend(header.note_on_ignored());
        // All are read before any is written, so that a refusal costs little.
        let (mut rows, mut unfinished) = (Vec::new(), Vec::new());
        let mut has_only_serial_dates = true;
        for record in header.records(text) {
            let (line, cells) = record?;
            let submitted = header.position(Column::Submitted).and_then(|at| cells.get(at));
            has_only_serial_dates = has_only_serial_dates && submitted.is_some_and(dates::may_be_a_serial_date);
            let on_line = |problem| Diagnostic { line: Some(line), ..problem };
            let Some(row) = Row::read(&header, &cells, line, context).map_err(on_line)? else {
                unfinished.push(line);
                continue;
            };
            self.pods += u64::from(row.pods);
            if self.pods > EXPANDED_OBJECTS {
                return Err(on_line(Diagnostic::new(format!("the jobs pass the limit of {EXPANDED_OBJECTS} pods"))));
            }
            rows.push(row);
        }
        if let Some(first) = rows.first().filter(|_| has_only_serial_dates) {
            let message = "these numbers may be dates, or a spreadsheet's days; write them as in 2026-01-31, or as seconds after the first job";
            return Err(Diagnostic {
                line: Some(first.line),
                ..Diagnostic::in_field(header.title(Column::Submitted), message)
            });
        }
        notes.extend(doubtful_spellings(&rows));
        if let Some(&first) = unfinished.first() {
            let others = crate::like_the_others(unfinished.len());
            notes.push(Diagnostic::on_line(first, format!("this job has no duration, and is left out{others}")));
        }
        for row in rows {
            if let Some(queue) = &row.queue
                && !has_queues
                && self.queues.insert(queue.clone())
            {
                self.write(Kind::Queue, json!({"metadata": {"name": queue}}));
            }
            if let Some(value) = row.priority
                && self.priorities.insert(value)
            {
                self.write(Kind::PriorityClass, json!({"metadata": {"name": class_of(value)}, "value": value}));
            }
            self.job(&row);
        }
        Ok(())
    }

    /// It speaks to both dialects, and has a controller, so its pods come back if they are evicted.
    fn job(&mut self, row: &Row) {
        let name = self.unique_name(row);
        let class = row.priority.map(class_of).or(row.priority_class.clone());
        let created = format_time(row.submitted);
        let metadata = json!({"name": name, "namespace": row.namespace, "creationTimestamp": created});
        let spec = json!({"minMember": row.pods, "queue": row.queue, "priorityClassName": class});
        self.write(Kind::PodGroup, json!({"metadata": metadata, "spec": spec}));

        let mut pod = json!({"metadata": metadata, "spec": {
            "schedulerName": "berth",
            "priorityClassName": class,
            "activeDeadlineSeconds": row.limit.map(|limit| limit.as_secs().max(1)),
            "containers": [{"name": "main", "resources": {"requests": row.requests}}],
        }});
        let metadata = &mut pod["metadata"];
        metadata["ownerReferences"] = json!([{"kind": "Row", "name": name, "controller": true}]);
        metadata["labels"] = json!({APPLICATION: format!("{}.{name}", row.namespace)});
        metadata["annotations"] = json!({POD_GROUP: name, DURATION: format!("{}s", row.duration.as_secs_f64())});
        if let Some(queue) = &row.queue {
            metadata["annotations"][QUEUE] = queue.as_str().into();
        }
        if let Some(user) = &row.user {
            metadata["annotations"][USER] = json!({"user": user}).to_string().into();
        }
        for index in 0..row.pods {
            pod["metadata"]["name"] = format!("{name}-{index}").into();
            self.write(Kind::Pod, pod.clone());
        }
    }

    /// People submit many jobs under one name.
    fn unique_name(&mut self, row: &Row) -> String {
        let mut name = row.name.clone();
        loop {
            let uses = self.names.entry((row.namespace.clone(), name.clone())).or_default();
            *uses += 1;
            if *uses == 1 {
                return name;
            }
            name = format!("{name}.{uses}");
        }
    }

    fn write(&mut self, kind: Kind, mut object: Value) {
        (object["apiVersion"], object["kind"]) = (kind.api_version().into(), kind.name().into());
        let _ = writeln!(self.json, "{object}");
    }
}

/// The first queue or namespace that no cluster could have, and the first user who may be another spelt differently.
/// Either would split a row of the report in two.
fn doubtful_spellings(rows: &[Row]) -> impl Iterator<Item = Diagnostic> {
    let impossible = rows.iter().find_map(|row| {
        let name = row.queue.iter().chain([&row.namespace]).find(|name| !name.is_ascii())?;
        Some(Diagnostic::on_line(row.line, format!("\"{name:.40}\" has letters that a cluster's names cannot have")))
    });
    let mut users = HashMap::default();
    let twin = rows.iter().find_map(|row| {
        let user = row.user.as_ref()?;
        let first = *users.entry(user.trim_end_matches('.').to_lowercase()).or_insert(user);
        let message = || format!("\"{user:.40}\" and \"{first:.40}\" are counted as two users");
        (first != user).then(|| Diagnostic::on_line(row.line, message()))
    });
    impossible.into_iter().chain(twin)
}

fn class_of(priority: i32) -> String {
    format!("priority-{priority}")
}
