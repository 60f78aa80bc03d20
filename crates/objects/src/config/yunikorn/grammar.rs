//! The shape of `queues.yaml`. As in YuniKorn, an unknown or repeated field is an error.

use foldhash::HashSet;

use super::amounts::Amounts;
use crate::Diagnostic;
use crate::config::yaml::{Entry, NULL, Yaml};
use crate::typo::did_you_mean;

pub struct Partition<'a> {
    /// In lower case.
    pub name: String,
    pub line: usize,
    /// With the partition's limits, if it has none of its own.
    pub root: QueueSpec<'a>,
    pub rules: Vec<RuleSpec<'a>>,
    pub node_policy: &'a Yaml,
    pub weights: Vec<WeightSpec<'a>>,
    pub preemption: bool,
    pub quota_preemption: bool,
    pub resolver: Option<&'a Yaml>,
}

/// An entry of `resourceweights`.
pub struct WeightSpec<'a> {
    pub line: usize,
    pub resource: &'a str,
    pub weight: f64,
}

pub struct QueueSpec<'a> {
    /// As it was written.
    pub name: &'a str,
    /// From the root, in lower case.
    pub path: String,
    pub line: usize,
    /// It says `parent: true`, or is the root.
    pub parent: bool,
    pub terms: Terms<'a>,
    pub acls: [&'a Yaml; 2],
    /// A bad quantity here gets past the validator.
    pub template: Result<Terms<'a>, Diagnostic>,
    pub limits: Vec<LimitSpec<'a>>,
    pub children: Vec<QueueSpec<'a>>,
}

/// What a queue and a child template have in common.
#[derive(Default)]
pub struct Terms<'a> {
    pub guaranteed: Amounts<'a>,
    pub max: Amounts<'a>,
    /// 0 is no limit.
    pub max_applications: u64,
    pub properties: &'a [Entry],
}

pub struct LimitSpec<'a> {
    pub line: usize,
    pub label: &'a str,
    pub users: Vec<&'a str>,
    pub groups: Vec<&'a str>,
    pub max: Amounts<'a>,
    pub max_applications: u64,
}

pub struct RuleSpec<'a> {
    pub line: usize,
    pub name: &'a str,
    pub value: &'a str,
    pub create: bool,
    pub filter_type: &'a str,
    pub users: Vec<&'a str>,
    pub groups: Vec<&'a str>,
    pub parent: Option<Box<RuleSpec<'a>>>,
}

pub fn read(document: &Yaml) -> Result<Vec<Partition<'_>>, Diagnostic> {
    fields(document, &["partitions", "checksum"])?;
    field(document, "checksum", Yaml::text)?;
    field(document, "partitions", Yaml::items)?.map(partition).collect()
}

fn partition(yaml: &Yaml) -> Result<Partition<'_>, Diagnostic> {
    let known = ["name", "queues", "placementrules", "limits", "nodesortpolicy", "preemption", "usergroupresolver"];
    fields(yaml, &known).map_err(|note| note.context("partition"))?;
    let name = Some(field(yaml, "name", Yaml::text)?).filter(|name| !name.is_empty()).unwrap_or("default");
    if yaml.get("queues").is_null() {
        return Err(Diagnostic::on_line(yaml.line, format!("partition {name} has no `queues`")));
    }
    let mut root = root(yaml)?;
    let limits = list(yaml, "limits", limit).map_err(|note| note.context(format_args!("partition {name}")))?;
    if root.limits.is_empty() {
        root.limits = limits;
    } else if let Some(first) = limits.first().filter(|_| limits != root.limits) {
        return Err(Diagnostic::on_line(
            first.line,
            format!("partition {name} and queue root both have `limits`, and they differ"),
        ));
    }

    let sorting = section(yaml, "nodesortpolicy", &["type", "resourceweights"])?;
    field(sorting, "type", Yaml::text)?;
    let preemption = section(yaml, "preemption", &["enabled", "quotapreemptionenabled"])?;
    let resolver = section(yaml, "usergroupresolver", &["type"])?;
    field(resolver, "type", Yaml::text)?;
    Ok(Partition {
        name: name.to_lowercase(),
        line: yaml.line,
        root,
        rules: list(yaml, "placementrules", rule)?,
        node_policy: sorting.get("type"),
        weights: field(sorting, "resourceweights", |map| texts(map)?.iter().map(weight).collect())?,
        preemption: field(preemption, "enabled", Yaml::flag)?.unwrap_or(true),
        quota_preemption: field(preemption, "quotapreemptionenabled", Yaml::flag)?.unwrap_or(false),
        resolver: Some(resolver.get("type")).filter(|kind| !kind.is_null()),
    })
}

fn weight(entry: &Entry) -> Result<WeightSpec<'_>, Diagnostic> {
    let number = if entry.value.is_null() { Some(0.0) } else { entry.value.number() };
    let weight = number.ok_or_else(|| entry.value.expected("a number").context(&entry.key))?;
    Ok(WeightSpec { line: entry.line, resource: &entry.key, weight })
}

/// The one top queue if it is named `root`, or else a root above the top queues.
fn root(partition: &Yaml) -> Result<QueueSpec<'_>, Diagnostic> {
    let top: Vec<&Yaml> = field(partition, "queues", Yaml::items)?.collect();
    let mut root = match top[..] {
        [only] if only.get("name").text().is_ok_and(|name| name.eq_ignore_ascii_case("root")) => {
            if let Some(set) = ["guaranteed", "max"].iter().find(|key| !only.get("resources").get(key).is_null()) {
                let message = format!("queue root must not have `{set}` resources: it is as large as the cluster");
                return Err(Diagnostic::on_line(only.get("resources").line, message));
            }
            queue(only, None)?
        }
        _ => {
            let children = top.iter().map(|child| queue(child, Some("root"))).collect::<Result<_, _>>()?;
            QueueSpec { name: "root", path: "root".into(), line: partition.line, children, ..queue(&NULL, None)? }
        }
    };
    root.parent = true;
    Ok(root)
}

fn queue<'a>(yaml: &'a Yaml, parent: Option<&str>) -> Result<QueueSpec<'a>, Diagnostic> {
    let name = field(yaml, "name", Yaml::text)?;
    let path = parent.map_or(name.to_lowercase(), |parent| format!("{parent}.{}", name.to_lowercase()));
    let own = || {
        let known = [
            "name",
            "parent",
            "resources",
            "maxapplications",
            "properties",
            "adminacl",
            "submitacl",
            "childtemplate",
            "queues",
            "limits",
        ];
        fields(yaml, &known)?;
        field(yaml, "submitacl", Yaml::text)?;
        field(yaml, "adminacl", Yaml::text)?;
        let template = section(yaml, "childtemplate", &["maxapplications", "properties", "resources"])?;
        let in_template = |note: Diagnostic| note.context("childtemplate");
        let spec = QueueSpec {
            name,
            path: path.clone(),
            line: yaml.line,
            parent: field(yaml, "parent", Yaml::flag)?.unwrap_or(false),
            terms: terms(yaml)??,
            acls: [yaml.get("submitacl"), yaml.get("adminacl")],
            template: terms(template).map_err(in_template)?.map_err(in_template),
            limits: list(yaml, "limits", limit)?,
            children: Vec::new(),
        };
        Ok((spec, field(yaml, "queues", Yaml::items)?))
    };
    let (spec, children) = own().map_err(|note: Diagnostic| note.context(format_args!("queue {path}")))?;
    Ok(QueueSpec { children: children.map(|child| queue(child, Some(&path))).collect::<Result<_, _>>()?, ..spec })
}

/// The outer error is in the shape, and the inner one in a quantity.
fn terms(yaml: &Yaml) -> Result<Result<Terms<'_>, Diagnostic>, Diagnostic> {
    let resources = section(yaml, "resources", &["guaranteed", "max"])?;
    let guaranteed = Amounts::read(field(resources, "guaranteed", texts)?).map_err(|note| note.context("guaranteed"));
    let max = Amounts::read(field(resources, "max", texts)?).map_err(|note| note.context("max"));
    let (max_applications, properties) = (field(yaml, "maxapplications", count)?, field(yaml, "properties", texts)?);
    Ok(guaranteed.and_then(|guaranteed| Ok(Terms { guaranteed, max: max?, max_applications, properties })))
}

impl Terms<'_> {
    pub fn is_empty(&self) -> bool {
        self.guaranteed.is_empty() && self.max.is_empty() && self.max_applications == 0 && self.properties.is_empty()
    }
}

fn limit(yaml: &Yaml) -> Result<LimitSpec<'_>, Diagnostic> {
    fields(yaml, &["limit", "users", "groups", "maxresources", "maxapplications"])?;
    Ok(LimitSpec {
        line: yaml.line,
        label: field(yaml, "limit", Yaml::text)?,
        users: list(yaml, "users", Yaml::text)?,
        groups: list(yaml, "groups", Yaml::text)?,
        max: field(yaml, "maxresources", |map| Amounts::read(texts(map)?))?,
        max_applications: field(yaml, "maxapplications", count)?,
    })
}

impl PartialEq for LimitSpec<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.label, &self.users, &self.groups) == (other.label, &other.users, &other.groups)
            && (&self.max, self.max_applications) == (&other.max, other.max_applications)
    }
}

fn rule(yaml: &Yaml) -> Result<RuleSpec<'_>, Diagnostic> {
    fields(yaml, &["name", "create", "value", "parent", "filter"])?;
    let filter = section(yaml, "filter", &["type", "users", "groups"])?;
    Ok(RuleSpec {
        line: yaml.line,
        name: field(yaml, "name", Yaml::text)?,
        value: field(yaml, "value", Yaml::text)?,
        create: field(yaml, "create", Yaml::flag)?.unwrap_or(false),
        filter_type: field(filter, "type", Yaml::text)?,
        users: list(filter, "users", Yaml::text)?,
        groups: list(filter, "groups", Yaml::text)?,
        parent: field(yaml, "parent", |parent| (!parent.is_null()).then(|| rule(parent).map(Box::new)).transpose())?,
    })
}

fn count(yaml: &Yaml) -> Result<u64, Diagnostic> {
    let number = if yaml.is_null() { Some(0.0) } else { yaml.number() };
    number.filter(|number| *number >= 0.0).map(|number| number as u64).ok_or_else(|| yaml.expected("a count"))
}

fn field<'a, T>(
    map: &'a Yaml,
    key: &str,
    read: impl FnOnce(&'a Yaml) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    read(map.get(key)).map_err(|note| note.context(key))
}

fn list<'a, T>(
    map: &'a Yaml,
    key: &str,
    read: impl Fn(&'a Yaml) -> Result<T, Diagnostic>,
) -> Result<Vec<T>, Diagnostic> {
    field(map, key, |list| list.items()?.map(read).collect())
}

fn section<'a>(map: &'a Yaml, key: &str, known: &[&str]) -> Result<&'a Yaml, Diagnostic> {
    field(map, key, |section| fields(section, known).map(|()| section))
}

fn fields(map: &Yaml, known: &[&str]) -> Result<(), Diagnostic> {
    match unique(map)?.iter().find(|entry| !known.contains(&entry.key.as_str())) {
        Some(Entry { key, line, .. }) => {
            let hint = Some(did_you_mean(key, known.iter().copied())).filter(|hint| !hint.is_empty());
            let hint = hint.unwrap_or_else(|| format!("; expected one of {}", known.join(", ")));
            Err(Diagnostic::on_line(*line, format!("unknown field `{key}`{hint}")))
        }
        None => Ok(()),
    }
}

/// A map whose values are all scalars.
fn texts(map: &Yaml) -> Result<&[Entry], Diagnostic> {
    let entries = unique(map)?;
    entries.iter().try_for_each(|entry| entry.value.text().map(drop).map_err(|note| note.context(&entry.key)))?;
    Ok(entries)
}

fn unique(map: &Yaml) -> Result<&[Entry], Diagnostic> {
    let (entries, mut seen) = (map.entries()?, HashSet::default());
    match entries.iter().find(|entry| !seen.insert(&entry.key)) {
        Some(repeated) => Err(Diagnostic::on_line(repeated.line, format!("`{}` is given twice", repeated.key))),
        None => Ok(entries),
    }
}
