//! Users, and the two ways to select them: a queue's ACL and a placement rule's filter.

use std::fmt;

use berth_engine::model::Name;
use regex::{Regex, RegexBuilder};

use super::grammar::RuleSpec;
use crate::Diagnostic;
use crate::config::Findings;
use crate::config::yaml::Yaml;

/// The most memory that one compiled pattern may take.
const PATTERN_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct User {
    pub name: Name,
    pub groups: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NameKind {
    User,
    Group,
}

impl NameKind {
    /// In a limit or a filter.
    pub fn accepts(self, name: &str) -> bool {
        match self {
            Self::User => is_name(name.strip_suffix('$').unwrap_or(name), ":#/.@-"),
            Self::Group => is_name(name, ":.-"),
        }
    }

    fn accepts_in_acl(self, name: &str) -> bool {
        match self {
            Self::User => is_name(name.strip_suffix('$').unwrap_or(name), ".@-"),
            Self::Group => is_name(name, "-"),
        }
    }
}

impl fmt::Display for NameKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::User { "user" } else { "group" })
    }
}

/// A letter or `_`, then letters, digits, `_` and the given marks.
pub fn is_name(name: &str, marks: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || marks.contains(c))
}

/// The only entry of a filter's list is a regular expression if it has one of these characters.
pub fn pattern(text: &str) -> Option<Regex> {
    let special = text.contains(['^', '$', '*', '+', '?', '(', ')', '[', '{', '}', '|']);
    if !special {
        return None;
    }
    RegexBuilder::new(text).size_limit(PATTERN_BYTES).build().ok()
}

#[derive(Debug, Default)]
pub struct Acl {
    everyone: bool,
    users: Vec<Name>,
    groups: Vec<Name>,
}

impl Acl {
    pub fn read(yaml: &Yaml, owner: &str, findings: &mut Findings) -> Self {
        let text = yaml.text().unwrap_or_default();
        if text.matches(' ').count() > 1 {
            findings.refuse(Diagnostic::on_line(yaml.line, format!("{owner}: the ACL {yaml} has more than one space")));
        }
        let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
        if [text.trim(), users, groups].contains(&"*") {
            return Self { everyone: true, ..Self::default() };
        }
        let mut names = |kind: NameKind, list: &str| {
            let names = list.split(',').filter(|name| !name.is_empty());
            let (kept, dropped): (Vec<&str>, _) = names.partition(|name| kind.accepts_in_acl(name));
            for name in dropped {
                let message = format!("{owner}: `{name}` is ignored, as in YuniKorn: an ACL takes no such {kind} name");
                findings.warn(yaml.line, message);
            }
            kept.into_iter().map(Name::from).collect()
        };
        let acl = Self { everyone: false, users: names(NameKind::User, users), groups: names(NameKind::Group, groups) };
        if users.ends_with(',') && !groups.is_empty() {
            findings.warn(yaml.line, format!("{owner}: what follows the space in the ACL {yaml} is groups, not users"));
        }
        acl
    }

    pub fn is_empty(&self) -> bool {
        !self.everyone && self.users.is_empty() && self.groups.is_empty()
    }

    pub fn allows(&self, user: &User) -> bool {
        self.everyone || self.users.contains(&user.name) || user.groups.iter().any(|group| self.groups.contains(group))
    }
}

#[derive(Debug, Default)]
pub struct Filter {
    deny: bool,
    /// For users, then for groups. `None` matches everyone.
    lists: Option<[Names; 2]>,
}

#[derive(Debug)]
enum Names {
    Listed(Vec<Name>),
    Matching(Regex),
}

impl Filter {
    pub fn compile(rule: &RuleSpec, findings: &mut Findings) -> Self {
        let (name, kind) = (rule.name, rule.filter_type);
        if kind != "deny" && kind.eq_ignore_ascii_case("deny") {
            let message =
                format!("placement rule {name}: filter type `{kind}` acts as allow, as in YuniKorn; write `deny`");
            findings.warn(rule.line, message);
        }
        let mut names = |kind: NameKind, list: &[&str]| {
            if let [only] = list
                && let Some(pattern) = pattern(only)
            {
                return Names::Matching(pattern);
            }
            let (kept, dropped): (Vec<&str>, _) = list.iter().partition(|name| kind.accepts(name));
            for entry in dropped {
                let why = "only a list of one entry can be a regular expression";
                findings.warn(rule.line, format!("placement rule {name}: {kind} `{entry}` is ignored: {why}"));
            }
            Names::Listed(kept.into_iter().map(Name::from).collect())
        };
        let lists = [names(NameKind::User, &rule.users), names(NameKind::Group, &rule.groups)];
        Self { deny: kind == "deny", lists: (!rule.users.is_empty() || !rule.groups.is_empty()).then_some(lists) }
    }

    pub fn passes(&self, user: &User) -> bool {
        let matches = |[users, groups]: &[Names; 2]| users.has(&user.name) || user.groups.iter().any(|g| groups.has(g));
        self.lists.as_ref().is_none_or(matches) != self.deny
    }
}

impl Names {
    fn has(&self, name: &Name) -> bool {
        match self {
            Self::Listed(names) => names.contains(name),
            Self::Matching(pattern) => pattern.is_match(name),
        }
    }
}
