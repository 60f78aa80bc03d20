use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use super::grid::Column::{Left, Right};
use super::grid::{Cell, Grid};
use super::page::{BAD, DOUBTFUL, FAINT, GOOD, PLAIN, Page};
use super::words::{count, number};
use crate::report::{EmptyGroups, JobDomains, Outcome, Placeholder, PlaceholderState, Placement, Plan, Roster};

const MOST_ROWS: usize = 10;
const MOST_TASK_GROUPS: usize = 20;
const MOST_DEVICES_IN_A_ROW: usize = 4;
const MOST_DOMAINS_IN_A_ROW: usize = 3;

impl Page<'_> {
    pub fn plan(&mut self, plan: &Plan, roster: &Roster) -> io::Result<()> {
        let Outcome { placements, evictions, pending } = &plan.outcome;
        if self.section(GOOD, "Placed", placements.len())? {
            self.placements(placements, &[roster])?;
        }
        if self.section(BAD, "Evicted", evictions.len())? {
            self.evictions(evictions, &[roster])?;
        }
        if self.section(DOUBTFUL, "Pending", pending.len())? {
            self.pending(pending, &[roster])?;
        }
        let EmptyGroups { admitted_groups, pending_groups } = &plan.groups;
        self.empty_groups(GOOD, "Admitted", admitted_groups)?;
        self.empty_groups(DOUBTFUL, "Pending", pending_groups)?;
        self.devices(placements)?;
        self.job_domains(&plan.domains)?;
        self.placeholders(&plan.reservations)?;
        self.queues(&plan.queues)?;
        self.skipped(&plan.skipped)?;

        let nodes = count(plan.stats.nodes, "node");
        if plan.no_work {
            return self.heading(PLAIN, &format!("Nothing to do: the input has no pod or group for Berth ({nodes})."));
        }
        let lists = [placements.len(), evictions.len(), pending.len(), admitted_groups.len(), pending_groups.len()];
        if lists == [0; 5] {
            return self.heading(PLAIN, &format!("Nothing to do: no pod waits for Berth ({nodes})."));
        }
        self.heading(PLAIN, &format!("Plan for {nodes}: {}.", tally(plan)))?;
        let pod = pending.iter().min_by_key(|each| Reverse(each.cause.reason)).map(|each| each.pod.to_string());
        let group = pending_groups.first().map(|each| format!("podgroup/{}", each.group.0));
        let Some(first) = pod.or(group) else { return Ok(()) };
        self.paragraph(0, FAINT, &format!("For what would help, run `berth explain {first}` on the same input."))
    }

    /// `a, b and 3 more`
    fn short_list<T: ToString>(&self, items: &[T], room: usize) -> String {
        let (named, others) = self.split(items, room);
        let list = named.iter().map(T::to_string).collect::<Vec<_>>().join(", ");
        if others.is_empty() { list } else { format!("{list} and {} more", number(others.len())) }
    }

    fn devices(&mut self, placements: &[Placement]) -> io::Result<()> {
        let with_devices: Vec<&Placement> = placements.iter().filter(|each| !each.devices.is_empty()).collect();
        if with_devices.is_empty() {
            return Ok(());
        }
        let (shown, rest) = self.split(&with_devices, MOST_ROWS);
        let mut grid = Grid::new([Left("POD"), Left("NODE"), Left("DEVICES")]);
        for Placement { pod, node, devices } in shown {
            let devices = self.short_list(devices, MOST_DEVICES_IN_A_ROW);
            grid.row([pod.to_string(), node.to_string(), devices].map(Cell::plain), None);
        }
        self.heading(PLAIN, "Devices")?;
        grid.print(self)?;
        self.left_out(rest.len(), "pods")
    }

    fn job_domains(&mut self, job_domains: &[JobDomains]) -> io::Result<()> {
        if job_domains.is_empty() {
            return Ok(());
        }
        let (shown, rest) = self.split(job_domains, MOST_ROWS);
        let mut grid = Grid::new([Left("JOB"), Left("TIER"), Right("SPANS"), Left("DOMAINS")]);
        for JobDomains { job, tiers } in shown {
            for (position, tier) in tiers.iter().enumerate() {
                let job = if position == 0 { job.0.to_string() } else { String::new() };
                let name = tier.name.as_ref().map_or_else(|| tier.tier.to_string(), ToString::to_string);
                let mut domains = self.short_list(&tier.domains, MOST_DOMAINS_IN_A_ROW);
                if tier.pods_outside > 0 {
                    domains += &format!("; {} in none", count(tier.pods_outside, "pod"));
                }
                grid.row([job, name, number(tier.domains.len()), domains].map(Cell::plain), None);
            }
        }
        self.heading(PLAIN, "Network domains")?;
        grid.print(self)?;
        self.left_out(rest.len(), "jobs")
    }

    fn placeholders(&mut self, placeholders: &[Placeholder]) -> io::Result<()> {
        if placeholders.is_empty() {
            return Ok(());
        }
        let mut groups: BTreeMap<_, Vec<&Placeholder>> = BTreeMap::new();
        for each in placeholders {
            groups.entry((&each.application.0, &each.task_group)).or_default().push(each);
        }
        let groups = Vec::from_iter(groups);
        let (shown, rest) = self.split(&groups, MOST_TASK_GROUPS);

        self.heading(PLAIN, &format!("Reservations ({})", count(placeholders.len(), "placeholder")))?;
        let counts = [Right("TAKEN OVER"), Right("HELD"), Right("WAITING")];
        let mut grid =
            Grid::new([Left("APPLICATION"), Left("TASK GROUP")].into_iter().chain(counts).chain([Left("HELD ON")]));
        for (at, ((application, task_group), members)) in shown.iter().enumerate() {
            let those = |state| members.iter().filter(move |each| each.state == state);
            let states = [PlaceholderState::TakenOver, PlaceholderState::Held, PlaceholderState::Waiting];
            let counts = states.map(|state| Cell::plain(number(those(state).count())));
            let nodes = self.node_list(those(PlaceholderState::Held).filter_map(|each| each.node.as_ref()));
            let cells = [Cell::plain(application), Cell::plain(task_group)].into_iter().chain(counts);
            // An application's placeholders wait as one gang, so its last row speaks for all.
            let is_last = shown.get(at + 1).is_none_or(|((next, _), _)| next != application);
            let cause = members.iter().find_map(|each| each.cause.as_ref()).filter(|_| is_last);
            grid.row(cells.chain([Cell::plain(nodes)]), cause.map(|cause| cause.message.0.to_string()));
        }
        grid.print(self)?;
        self.left_out(rest.len(), "task groups")
    }
}

/// `3 pods placed, 1 evicted, 0 pending`
pub(super) fn tally(Plan { outcome, groups, .. }: &Plan) -> String {
    let (admitted, waiting) = (groups.admitted_groups.len(), groups.pending_groups.len());
    let of_groups = match admitted + waiting {
        0 => String::new(),
        _ => format!("; of the jobs with no pods yet, {} admitted, {} pending", number(admitted), number(waiting)),
    };
    let (evicted, pending) = (number(outcome.evictions.len()), number(outcome.pending.len()));
    format!("{} placed, {evicted} evicted, {pending} pending{of_groups}", count(outcome.placements.len(), "pod"))
}
