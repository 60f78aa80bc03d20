//! What YuniKorn's validator rejects in a file of the right shape.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;

use super::access::{self, NameKind};
use super::amounts::Amounts;
use super::grammar::{LimitSpec, Partition, QueueSpec, RuleSpec, WeightSpec};
use super::placement::is_queue_name;
use crate::Diagnostic;

pub fn partitions(partitions: &[Partition]) -> Result<(), Diagnostic> {
    let mut names = HashSet::default();
    for partition in partitions {
        if !names.insert(&partition.name) {
            return Err(Diagnostic::on_line(partition.line, format!("two partitions are named {}", partition.name)));
        }
        queue(&partition.root, &Inherited::default())?;
        node_policy(partition)?;
        for rule in &partition.rules {
            let within = |note: Diagnostic| note.context(format_args!("placement rule {}", rule.name));
            rule.chain().into_iter().try_for_each(rule_syntax).map_err(within)?;
            fixed_path(rule, &partition.root).map_err(|message| within(Diagnostic::on_line(rule.line, message)))?;
        }
    }
    Ok(())
}

/// What a queue's ancestors allow.
#[derive(Clone, Default)]
struct Inherited<'a> {
    max: Amounts<'a>,
    max_applications: u64,
    limits: Rc<Limits<'a>>,
}

/// The resources and applications of each user and group.
type Limits<'a> = BTreeMap<(NameKind, &'a str), (Amounts<'a>, u64)>;

/// Returns what the queue counts for toward its parent's guarantee.
fn queue<'a>(spec: &QueueSpec<'a>, above: &Inherited<'a>) -> Result<Amounts<'a>, Diagnostic> {
    let fault = |line, message: String| Diagnostic::on_line(line, format!("queue {}: {message}", spec.path));
    let fits = |amounts: &Amounts, limit: &Amounts, what: &str| match amounts.excess_over(limit) {
        Some(excess) => Err(fault(spec.line, format!("{what}: {excess}"))),
        None => Ok(()),
    };
    let terms = &spec.terms;
    if !is_queue_name(spec.name) {
        return Err(fault(spec.line, format!("`{}` must be 1 to 64 letters, digits or any of _:#/@-", spec.name)));
    }
    if let Some(acl) = spec.acls.iter().find(|acl| acl.text().is_ok_and(|text| text.split_whitespace().count() > 2)) {
        return Err(fault(acl.line, format!("the ACL {acl} must be users, one space, then groups, as in `a,b g,h`")));
    }
    fits(&terms.guaranteed, &terms.max, "`guaranteed` is over its `max`")?;
    fits(&terms.max, &above.max, "`max` is over that of an ancestor")?;
    if exceeds(terms.max_applications, above.max_applications) {
        let most = above.max_applications;
        return Err(fault(spec.line, format!("`maxapplications` must be set, and at most its parent's {most}")));
    }

    let mut here = Inherited {
        max: terms.max.clone().tightened(&above.max),
        max_applications: terms.max_applications,
        limits: above.limits.clone(),
    };
    let mut named = HashSet::default();
    for limit in &spec.limits {
        let in_limit = |message| fault(limit.line, format!("limits: {message}"));
        own_limit(limit, spec, &mut named).map_err(in_limit)?;
        nested_limit(limit, above, &mut here).map_err(in_limit)?;
    }

    let (mut promised, mut paths) = (Amounts::default(), HashSet::default());
    for child in &spec.children {
        if !paths.insert(&child.path) {
            return Err(Diagnostic::on_line(child.line, format!("queue {} is defined twice", child.path)));
        }
        promised = promised.plus(&queue(child, &here)?);
    }
    fits(&promised, &terms.guaranteed, "its children's guarantees add up to more than its own")?;
    fits(&promised, &here.max, "its children's guarantees add up to more than the `max` that applies to it")?;
    Ok(if terms.guaranteed.is_zero() { promised } else { terms.guaranteed.clone() })
}

/// For counts of applications, where 0 is no limit.
fn exceeds(count: u64, limit: u64) -> bool {
    limit != 0 && (count == 0 || count > limit)
}

impl<'a> LimitSpec<'a> {
    fn holders(&self) -> impl Iterator<Item = (NameKind, &'a str)> {
        let users = self.users.iter().map(|&name| (NameKind::User, name));
        users.chain(self.groups.iter().map(|&name| (NameKind::Group, name)))
    }
}

fn own_limit<'a>(
    limit: &LimitSpec<'a>,
    queue: &QueueSpec,
    named: &mut HashSet<(NameKind, &'a str)>,
) -> Result<(), String> {
    if limit.holders().next().is_none() {
        return Err("a limit needs `users` or `groups`".into());
    }
    for (kind, name) in limit.holders() {
        if name != "*" && !kind.accepts(name) {
            return Err(format!("`{name}` is not a {kind} name"));
        }
        if name == "*" && kind == NameKind::Group && named.iter().all(|(kind, _)| *kind == NameKind::User) {
            return Err("group `*` needs a named group before it".into());
        }
        if !named.insert((kind, name)) {
            return Err(format!("{kind} {name} is listed twice"));
        }
        if name != "*" && named.contains(&(kind, "*")) {
            return Err(format!("{kind} {name} comes after `*`, which must be last"));
        }
    }
    if limit.max.is_empty() && limit.max_applications == 0 {
        return Err("a limit needs `maxresources` or `maxapplications`".into());
    }
    if !limit.max.is_empty() && limit.max.is_zero() {
        return Err("`maxresources` must not be all zeros".into());
    }
    let (count, most) = (limit.max_applications, queue.terms.max_applications);
    if count != 0 && exceeds(count, most) {
        return Err(format!("`maxapplications` is over the queue's own: {count} > {most}"));
    }
    match limit.max.excess_over(&queue.terms.max) {
        Some(excess) => Err(format!("`maxresources` is over the queue's `max`: {excess}")),
        None => Ok(()),
    }
}

fn nested_limit<'a>(limit: &LimitSpec<'a>, above: &Inherited<'a>, here: &mut Inherited<'a>) -> Result<(), String> {
    for (kind, name) in limit.holders() {
        let same = above.limits.get(&(kind, name));
        if let Some((max, most)) = same.or_else(|| above.limits.get(&(kind, "*"))) {
            if let Some(excess) = limit.max.excess_over(max) {
                return Err(format!("{kind} {name} has more than an ancestor allows: {excess}"));
            }
            if exceeds(limit.max_applications, *most) {
                return Err(format!(
                    "{kind} {name} needs `maxapplications`, of at most the {most} that an ancestor allows"
                ));
            }
        }
        let max = same.map_or_else(|| limit.max.clone(), |(max, _)| limit.max.clone().tightened(max));
        Rc::make_mut(&mut here.limits).insert((kind, name), (max, limit.max_applications));
    }
    Ok(())
}

fn node_policy(partition: &Partition) -> Result<(), Diagnostic> {
    let policy = partition.node_policy;
    if !matches!(policy.text()?, "" | "fair" | "binpacking") {
        return Err(policy.expected("`fair` or `binpacking`").context("nodesortpolicy"));
    }
    match partition.weights.iter().find(|spec| spec.weight < 0.0) {
        Some(WeightSpec { line, resource, .. }) => {
            Err(Diagnostic::on_line(*line, format!("nodesortpolicy: the weight of {resource} is negative")))
        }
        None => Ok(()),
    }
}

impl<'a> RuleSpec<'a> {
    /// The rule and its parents, from the top.
    fn chain(&self) -> Vec<&Self> {
        let mut chain: Vec<_> = std::iter::successors(Some(self), |rule| rule.parent.as_deref()).collect();
        chain.reverse();
        chain
    }
}

fn rule_syntax(rule: &RuleSpec) -> Result<(), Diagnostic> {
    let fault = |message| Err(Diagnostic::on_line(rule.line, message));
    if !access::is_name(rule.name, "") {
        return fault(format!("`{}` is not a rule name; expected provided, user, fixed or tag", rule.name));
    }
    if !["", "allow", "deny"].contains(&rule.filter_type.to_lowercase().as_str()) {
        return fault(format!("the filter's type must be `allow` or `deny`, not `{}`", rule.filter_type));
    }
    for (kind, list) in [(NameKind::User, &rule.users), (NameKind::Group, &rule.groups)] {
        if let [only] = list[..]
            && !kind.accepts(only)
            && access::pattern(only).is_none()
        {
            return fault(format!("`{only}` in the filter is neither a {kind} name nor a regular expression"));
        }
    }
    Ok(())
}

/// Follows the `fixed` rules at the top of a chain through the tree. Like the validator, it compares names as written.
fn fixed_path(rule: &RuleSpec, root: &QueueSpec) -> Result<(), String> {
    let chain = rule.chain();
    let fixed: Vec<&str> = chain.iter().take_while(|rule| rule.name == "fixed").map(|rule| rule.value).collect();
    let Some(first) = fixed.first() else { return Ok(()) };
    if let Some(full) = fixed.iter().skip(1).find(|value| value.starts_with("root")) {
        return Err(format!("`{full}` is a full path, so its rule cannot have a parent"));
    }
    let path = format!("{}{}", if first.starts_with("root") { "" } else { "root." }, fixed.join(".")).to_lowercase();

    let (mut level, mut reached) = (std::slice::from_ref(root), root);
    for part in path.split('.') {
        match level.iter().find(|queue| queue.name == part) {
            Some(queue) => (level, reached) = (&queue.children, queue),
            None if level.is_empty() && !reached.parent => {
                return Err(format!("queue {path} cannot be created below {}, which is a leaf", reached.path));
            }
            None if rule.create => return Ok(()),
            None => return Err(format!("queue {path} does not exist, and the rule lacks `create: true`")),
        }
    }
    match (fixed.len() < chain.len(), reached.parent) {
        (true, false) => Err(format!("queue {path} needs `parent: true`, since the rule puts queues below it")),
        (false, true) => Err(format!("queue {path} is a parent, and applications run only in leaves")),
        _ => Ok(()),
    }
}
