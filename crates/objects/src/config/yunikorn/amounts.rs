//! Resources in YuniKorn's own names and quantities.

use std::collections::BTreeMap;

use berth_engine::model::{Amount, CPU, GPU, MEMORY, Name, PODS, Resources};

use crate::Diagnostic;
use crate::config::Findings;
use crate::config::yaml::Entry;
use crate::typo::did_you_mean;

const VCORE: &str = "vcore";

#[derive(Clone, Debug, Default)]
pub struct Amounts<'a> {
    line: usize,
    amounts: BTreeMap<&'a str, i64>,
}

impl PartialEq for Amounts<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.amounts == other.amounts
    }
}

impl<'a> Amounts<'a> {
    pub fn read(entries: &'a [Entry]) -> Result<Self, Diagnostic> {
        let mut amounts = BTreeMap::new();
        for Entry { key, line, value } in entries {
            let amount = quantity(key, value.text()?).ok_or_else(|| {
                let examples = if key == VCORE { "2 or 1500m" } else { "4, 1536Mi or 2G" };
                Diagnostic::on_line(
                    *line,
                    format!("{key}: expected a whole quantity such as {examples}, found {value}"),
                )
            })?;
            amounts.insert(key.as_str(), amount);
        }
        Ok(Self { line: entries.first().map_or(0, |entry| entry.line), amounts })
    }

    pub fn is_empty(&self) -> bool {
        self.amounts.is_empty()
    }

    pub fn is_zero(&self) -> bool {
        self.amounts.values().all(|&amount| amount == 0)
    }

    /// The first resource that `limit` names and this has more of, as `vcore 4 > 2`.
    pub fn excess_over(&self, limit: &Self) -> Option<String> {
        self.amounts.iter().find_map(|(&name, &amount)| {
            let limit = *limit.amounts.get(name).filter(|&&limit| amount > limit)?;
            // `Amount` would read a `cpu` of this file as millicores.
            let unit = match name {
                VCORE => CPU,
                CPU => "",
                name => name,
            };
            Some(format!("{name} {} > {}", Amount(unit, amount), Amount(unit, limit)))
        })
    }

    /// The smaller of each resource that either names.
    pub fn tightened(self, other: &Self) -> Self {
        self.merged(other, i64::min)
    }

    pub fn plus(self, other: &Self) -> Self {
        self.merged(other, i64::saturating_add)
    }

    fn merged(mut self, other: &Self, merge: fn(i64, i64) -> i64) -> Self {
        for (&name, &amount) in &other.amounts {
            self.amounts.entry(name).and_modify(|own| *own = merge(*own, amount)).or_insert(amount);
        }
        self
    }

    /// The same under Kubernetes' names.
    pub fn resources(&self, owner: &str, findings: &mut Findings) -> Resources {
        if self.is_zero() {
            if !self.is_empty() {
                let hint = "a zero counts only beside a resource that is not zero";
                findings.warn(self.line, format!("{owner} is all zeros, so it is ignored: {hint}"));
            }
            return Resources::default();
        }
        if let Some(bytes) = self.amounts.get(MEMORY).filter(|bytes| (1..1_000_000).contains(*bytes)) {
            findings.warn(self.line, format!("{owner}: memory is {bytes} bytes; for megabytes, write {bytes}M"));
        }
        let rename =
            |(name, &amount): (&&str, &i64)| Some((kubernetes_name(name, self.line, owner, findings)?, amount));
        self.amounts.iter().filter_map(rename).collect()
    }
}

/// `None` for `cpu`, which no pod uses under YuniKorn.
pub fn kubernetes_name(name: &str, line: usize, owner: &str, findings: &mut Findings) -> Option<Name> {
    let usual = [VCORE, MEMORY, PODS, "ephemeral-storage"];
    if name == CPU {
        findings.warn(line, format!("{owner}: `cpu` is ignored, as in YuniKorn; write `vcore`"));
        return None;
    }
    if !usual.contains(&name) && !name.contains('/') && !name.starts_with("hugepages-") {
        let hint = if name == "gpu" { format!("; did you mean `{GPU}`?") } else { did_you_mean(name, usual) };
        findings.warn(line, format!("{owner}: no pod can request `{name}`{hint}"));
    }
    Some(if name == VCORE { CPU } else { name }.into())
}

/// Digits, then perhaps a suffix. `vcore` is held in thousandths.
fn quantity(resource: &str, text: &str) -> Option<i64> {
    let text = text.trim();
    let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let number: i64 = digits.parse().ok()?;
    let power = |suffixes: [&str; 6], base: i64| {
        let (exponent, _) = (1..).zip(suffixes).find(|&(_, known)| known == suffix.trim_start())?;
        Some(base.pow(exponent))
    };
    let scale = match suffix.trim_start() {
        "m" if resource == VCORE => return Some(number),
        "" => 1,
        _ => {
            power(["k", "M", "G", "T", "P", "E"], 1000).or_else(|| power(["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"], 1024))?
        }
    };
    number.checked_mul(scale)?.checked_mul(if resource == VCORE { 1000 } else { 1 })
}
