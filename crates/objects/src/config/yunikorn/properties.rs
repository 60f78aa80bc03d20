//! A queue's `properties`. A bad value never rejects a file: the default stands, with a warning.

use std::time::Duration;

use berth_engine::model::{GroupOrder, Queue};

use crate::config::yaml::Entry;
use crate::config::{Findings, duration};
use crate::typo::did_you_mean;

const KNOWN: [&str; 7] = [
    "application.sort.policy",
    "application.sort.priority",
    "preemption.delay",
    "preemption.policy",
    "priority.offset",
    "priority.policy",
    "quota.preemption.delay",
];

const RECLAIM_DELAY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default)]
pub struct Properties {
    fair: bool,
    priority_last: bool,
    priority_fence: bool,
    offset: i32,
    preemption: Preemption,
    reclaim_delay: Option<Duration>,
    quota_delay: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Preemption {
    #[default]
    Default,
    Fence,
    Disabled,
}

impl Properties {
    /// What a child with these entries of its own has.
    pub fn child(&self, entries: &[Entry], owner: &str, findings: &mut Findings) -> Self {
        let preemption = Some(self.preemption).filter(|&policy| policy == Preemption::Disabled).unwrap_or_default();
        let mut child = Self { priority_fence: false, offset: 0, preemption, ..*self };
        for Entry { key, line, value } in entries {
            if let Err(message) = child.set(key, value.text().unwrap_or_default()) {
                findings.warn(*line, format!("{owner}: {message}"));
            }
        }
        child
    }

    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let lower = text.to_lowercase();
        let (valid, wanted, default) = match key {
            "application.sort.policy" => {
                self.fair = text == "fair";
                (matches!(text, "fifo" | "fair"), "fifo or fair", "fifo")
            }
            "application.sort.priority" => {
                self.priority_last = lower == "disabled";
                (self.priority_last || lower == "enabled", "enabled or disabled", "enabled")
            }
            "priority.policy" => {
                self.priority_fence = lower == "fence";
                (self.priority_fence || lower == "default", "default or fence", "default")
            }
            "priority.offset" => {
                self.offset = text.parse().unwrap_or(0);
                (text.parse::<i32>().is_ok(), "a whole number of 32 bits", "0")
            }
            "preemption.policy" => {
                self.preemption = match lower.as_str() {
                    "fence" => Preemption::Fence,
                    "disabled" => Preemption::Disabled,
                    _ => Preemption::Default,
                };
                (self.preemption != Preemption::Default || lower == "default", "default, fence or disabled", "default")
            }
            "preemption.delay" => {
                self.reclaim_delay = duration(text);
                (self.reclaim_delay.is_some(), "a duration above zero, such as 10s", "30s")
            }
            "quota.preemption.delay" => {
                self.quota_delay = duration(text);
                (self.quota_delay.is_some() || matches!(text, "0" | "0s"), "a duration such as 15m", "off")
            }
            "application.unschedasks.backoff" | "application.unschedasks.backoff.delay" => {
                return Err(format!("`{key}` is ignored: Berth tries a pod again only when something has changed"));
            }
            _ => return Err(format!("unknown property `{key}` is ignored{}", did_you_mean(key, KNOWN))),
        };
        if valid { Ok(()) } else { Err(format!("`{key}` must be {wanted}, not `{text}`, so it counts as {default}")) }
    }

    pub fn queue(&self, path: &str) -> Queue {
        let mut group_order =
            vec![GroupOrder::Priority, if self.fair { GroupOrder::GuaranteeShare } else { GroupOrder::Age }];
        if self.priority_last {
            group_order.reverse();
        }
        Queue {
            priority: self.offset,
            priority_fence: self.priority_fence,
            priority_first: !self.priority_last,
            group_order,
            reclaimable: self.preemption != Preemption::Disabled,
            reclaim_fence: self.preemption == Preemption::Fence,
            reclaim_delay: self.reclaim_delay.unwrap_or(RECLAIM_DELAY),
            quota_delay: self.quota_delay,
            ..Queue::new(path)
        }
    }
}
