//! Placement rules: which queue an application goes to.

use berth_engine::model::{Name, ROOT_QUEUE};

use super::access::Filter;
use super::grammar::RuleSpec;
use super::{User, YuniKorn, ancestry};
use crate::Diagnostic;
use crate::config::Findings;
use crate::typo::did_you_mean;

/// Where an application that already runs goes when a new one like it would be rejected.
pub const RECOVERY: &str = "root.@recovery@";
const FALLBACK: &str = "root.default";
/// A pod names its own queue, and must not make the tree as deep as it likes.
const MAX_LEVELS: usize = 48;

/// What the rules know of an application.
#[derive(Clone, Copy, Debug)]
pub struct Applicant<'a> {
    pub user: &'a User,
    /// The queue that its first pod names.
    pub queue: Option<&'a str>,
    pub namespace: &'a str,
    /// The `parentqueue` annotation of that namespace.
    pub parent_queue: Option<&'a str>,
    /// Its first pod has a node already.
    pub bound: bool,
}

/// What a queue that exists is like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueType {
    Leaf,
    Parent,
    /// It has left the configuration, and stays only for the applications in it.
    Draining,
}

#[derive(Debug)]
pub struct Rule {
    source: Source,
    create: bool,
    filter: Filter,
    parent: Option<Box<Rule>>,
}

#[derive(Debug)]
enum Source {
    Provided,
    User,
    Fixed(String),
    Namespace,
    ParentQueue,
    /// A tag that no application has.
    Nothing,
}

pub fn is_queue_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:#/@-".contains(c))
}

pub(super) fn compile(rules: &[RuleSpec], findings: &mut Findings) -> Vec<Rule> {
    if rules.is_empty() {
        return vec![Rule { source: Source::Provided, create: false, filter: Filter::default(), parent: None }];
    }
    rules.iter().map(|rule| Rule::compile(rule, findings)).collect()
}

impl Rule {
    fn compile(spec: &RuleSpec, findings: &mut Findings) -> Self {
        let (name, value) = (spec.name.to_lowercase(), spec.value.to_lowercase());
        let source = match (name.as_str(), value.as_str()) {
            ("provided", _) => Ok(Source::Provided),
            ("user", _) => Ok(Source::User),
            ("fixed" | "tag", "") => Err("it needs a `value`".into()),
            ("fixed", _) if !value.split('.').all(is_queue_name) => Err(format!("`{value}` is not a queue name")),
            ("fixed", _) if value.starts_with(ROOT_QUEUE) && spec.parent.is_some() => {
                Err(format!("`{value}` is a full path, so the rule cannot have a parent"))
            }
            ("fixed", _) => Ok(Source::Fixed(value)),
            ("tag", "namespace") => Ok(Source::Namespace),
            ("tag", "namespace.parentqueue") => Ok(Source::ParentQueue),
            ("tag", _) => {
                let why = "the only tags are `namespace` and `namespace.parentqueue`";
                findings.warn(spec.line, format!("placement rule tag: `{value}` never matches: {why}"));
                Ok(Source::Nothing)
            }
            _ => Err(format!("there is no such rule{}", did_you_mean(&name, ["provided", "user", "fixed", "tag"]))),
        };
        let source = source.unwrap_or_else(|fault: String| {
            findings.refuse(Diagnostic::on_line(spec.line, format!("placement rule {name}: {fault}")));
            Source::Nothing
        });
        let parent = spec.parent.as_ref().map(|parent| Box::new(Self::compile(parent, findings)));
        Self { source, create: spec.create, filter: Filter::compile(spec, findings), parent }
    }

    /// The path that the rule names, if any. An error rejects the application at once.
    fn path(&self, applicant: Applicant, tree: &Tree, misses: &mut Vec<String>) -> Result<Option<String>, String> {
        let name = match &self.source {
            Source::Provided => applicant.queue,
            Source::User => Some(applicant.user.name.as_str()),
            Source::Fixed(value) => Some(value.as_str()),
            Source::Namespace => Some(applicant.namespace),
            Source::ParentQueue => applicant.parent_queue,
            Source::Nothing => None,
        };
        let Some(name) = name.filter(|_| self.filter.passes(applicant.user)) else { return Ok(None) };
        let (is_full, name) = match self.source {
            Source::Fixed(_) => (name.starts_with(ROOT_QUEUE), name.to_owned()),
            Source::User => (false, name.replace('.', "_dot_")),
            _ if name.to_lowercase().starts_with("root.") => (true, name.to_owned()),
            _ => (false, name.replace('.', "_dot_")),
        };
        if !name.split('.').all(is_queue_name) || name.split('.').count() > MAX_LEVELS {
            return Err(format!("`{name:.200}` is not a valid queue name"));
        }
        let path = match &self.parent {
            _ if is_full => name,
            None => format!("{ROOT_QUEUE}.{name}"),
            Some(rule) => match rule.path(applicant, tree, misses)? {
                None => return Ok(None),
                Some(parent) if tree(&parent) == Some(QueueType::Leaf) => {
                    return Err(format!("queue {parent} is a leaf, so {name} cannot go below it"));
                }
                Some(parent) => format!("{parent}.{name}"),
            },
        };
        let path = path.to_lowercase();
        if !self.create && tree(&path).is_none() {
            misses.push(format!("queue {path} does not exist"));
            return Ok(None);
        }
        Ok(Some(path))
    }
}

type Tree<'a> = dyn Fn(&str) -> Option<QueueType> + 'a;

impl YuniKorn {
    /// The leaf that the first usable rule names, which may have yet to be made, or else why there is none.
    pub fn place(&self, applicant: Applicant, tree: &Tree) -> Result<Name, Name> {
        if let Some(fault) = &self.broken {
            return Err(fault.clone());
        }
        // YuniKorn skips the fallback for running work, so a restart takes that work off the fallback queue's account.
        match self.place_as_new(applicant, tree) {
            Err(_) if applicant.bound => Ok(RECOVERY.into()),
            outcome => outcome,
        }
    }

    fn place_as_new(&self, applicant: Applicant, tree: &Tree) -> Result<Name, Name> {
        let mut misses = Vec::new();
        for rule in &self.rules {
            let Some(path) = rule.path(applicant, tree, &mut misses)? else { continue };
            match self.obstacle(&path, applicant.user, tree) {
                None => return Ok(path.into()),
                Some(obstacle) => misses.push(obstacle),
            }
        }
        if tree(FALLBACK).is_some() {
            match self.obstacle(FALLBACK, applicant.user, tree) {
                None => return Ok(FALLBACK.into()),
                Some(obstacle) => misses.push(obstacle),
            }
        }
        misses.dedup();
        if misses.is_empty() {
            let unnamed = if applicant.queue.is_none() { "its first pod names no queue, " } else { "" };
            misses.push(format!("{unnamed}no placement rule applies, and queue {FALLBACK} does not exist"));
        }
        Err(misses.join("; ").into())
    }

    fn obstacle(&self, path: &str, user: &User, tree: &Tree) -> Option<String> {
        let nearest = ancestry(path).find_map(|at| Some((at, tree(at)?)));
        match nearest {
            _ if ancestry(path).any(|at| at == RECOVERY) => Some(format!("queue {RECOVERY} is reserved")),
            None => Some(format!("queue {path} is not below the root")),
            Some((at, QueueType::Draining)) => Some(format!("queue {at} has left the configuration, and is draining")),
            Some((at, QueueType::Parent)) if at == path => Some(format!("queue {path} is a parent, not a leaf")),
            Some((at, QueueType::Leaf)) if at != path => {
                Some(format!("queue {path} cannot be made below the leaf {at}"))
            }
            _ if self.lineage(path).flat_map(|queue| &queue.acls).any(|acl| acl.allows(user)) => None,
            _ => Some(format!("user {} may not submit to queue {path}", user.name)),
        }
    }
}
