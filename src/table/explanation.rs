use std::io;

use berth_engine::model::Name;

use super::grid::Column::{Left, Right};
use super::grid::{Cell, Grid};
use super::page::{BAD, DOUBTFUL, FAINT, GOOD, PLAIN, Page};
use super::words::{amounts, count, number};
use crate::report::{Estimate, Explanation, Fit, Number, Outcome, Pending, Verdict};

const MOST_NODES: usize = 5;
const MOST_JOBS_AHEAD: usize = 5;
const MOST_ROWS: usize = 10;
/// As many plugins' names as fit beside a node's.
const PLUGINS_ACROSS: usize = 4;

struct Scored<'a> {
    name: &'a Name,
    total: f64,
    scores: &'a [(&'static str, Number)],
}

impl Scored<'_> {
    fn score(&self, plugin: &str) -> f64 {
        self.scores.iter().find(|(name, _)| *name == plugin).map_or(0.0, |(_, score)| score.0)
    }
}

impl Page<'_> {
    pub fn explanation(&mut self, found: &Explanation) -> io::Result<()> {
        self.verdict(found)?;
        if !found.smallest_change.is_empty() {
            let steps = if found.smallest_change.len() > 1 { " (all of these)" } else { "" };
            self.heading(PLAIN, &format!("Smallest change that would help{steps}"))?;
            found.smallest_change.iter().try_for_each(|step| self.bullet(step))?;
        }
        // The estimate of what would fit now follows from the plan, in which others go first.
        let must_wait = found.verdict == Verdict::MustWait;
        if must_wait && let Some(estimate) = &found.estimate {
            self.estimate(estimate)?;
        }
        self.nearest_domain(found)?;
        self.victims(found)?;
        self.line(found)?;
        self.best_nodes(found)?;
        self.refusals(found)?;
        if let Some(outcome) = &found.plan {
            self.part_of_plan(found, outcome)?;
        }
        if !must_wait && let Some(estimate) = &found.estimate {
            self.estimate(estimate)?;
        }
        Ok(())
    }

    fn estimate(&mut self, estimate: &Estimate) -> io::Result<()> {
        self.heading(PLAIN, "When it starts")?;
        let condition = if estimate.assumes.is_empty() { "" } else { ", if" };
        self.paragraph(2, PLAIN, &format!("{}{condition}", estimate.message))?;
        estimate.assumes.iter().try_for_each(|assumption| self.bullet(assumption))
    }

    fn verdict(&mut self, found: &Explanation) -> io::Result<()> {
        let job = found.job.as_ref().map(|job| job.0.to_string());
        let subject = found.pod.as_ref().map(ToString::to_string).or(job.clone()).unwrap_or_default();
        let (style, verdict) = match (found.verdict, &found.preemption) {
            (_, Some(way)) => {
                (DOUBTFUL, format!("fits on {} by evicting {}", way.node, count(way.evictions.len(), "pod")))
            }
            (Verdict::Fits | Verdict::Preempts, _) => {
                (GOOD, format!("fits on {}", found.best.as_deref().unwrap_or_default()))
            }
            (Verdict::Reserves, _) => (GOOD, "starts after its placeholders, for which there is room".into()),
            (Verdict::Admitted, _) => (GOOD, "is admitted".into()),
            (Verdict::MustWait, _) => (DOUBTFUL, "must wait for other pods to end".into()),
            (Verdict::Blocked, _) => (BAD, "is blocked, and not by a lack of room".into()),
            (Verdict::NeverFits, _) => (BAD, "never fits, even if every other pod ends".into()),
        };
        let left_waiting =
            found.plan.as_ref().filter(|plan| !plan.placements.is_empty()).map_or(0, |it| it.pending.len());
        match found.verdict {
            Verdict::Fits | Verdict::Preempts | Verdict::Reserves if left_waiting > 0 => {
                let pods = count(left_waiting, "pod");
                self.heading(DOUBTFUL, &format!("{subject} {verdict}, but {pods} of its job would wait"))?
            }
            _ => self.heading(style, &format!("{subject} {verdict}"))?,
        }
        let mut lines = vec![found.message.clone()];
        if let Some(wait) = found.wait.as_ref().map(|cause| cause.message.0.to_string()) {
            // A gang's sentence ends with that of its pod.
            lines.retain(|message| !wait.ends_with(message));
            lines.push(wait);
        }
        lines.iter().try_for_each(|line| self.paragraph(2, PLAIN, line))?;

        let request = &found.request.0;
        let is_held_up = !matches!(found.verdict, Verdict::Preempts | Verdict::Reserves);
        let state = match &found.bound_to {
            _ if found.ended => Some("it has ended".into()),
            node => node.as_ref().map(|node| format!("it is bound to {node}")),
        };
        let facts = [
            ("Reason", found.wait.as_ref().filter(|_| is_held_up).map(|cause| cause.reason.as_str().into())),
            ("State", state.map(|state| format!("{state}, and is explained as if it waited again"))),
            (
                "Job",
                if job.is_none() {
                    Some("none: another scheduler places it".into())
                } else {
                    job.filter(|job| *job != subject)
                },
            ),
            ("Pods", found.pod.is_none().then(|| "none yet, so its minResources stand for them".into())),
            ("Queue", found.queue.as_ref().map(ToString::to_string).filter(|queue| !queue.is_empty())),
            ("Request", Some(if request.is_empty() { "nothing".into() } else { amounts(request) })),
        ];
        writeln!(self.out)?;
        for (title, fact) in facts {
            if let Some(fact) = fact {
                writeln!(self.out, "  {FAINT}{title:9}{FAINT:#}{}", super::printable(&fact))?;
            }
        }
        Ok(())
    }

    fn nearest_domain(&mut self, found: &Explanation) -> io::Result<()> {
        let Some(domain) = found.nearest_domain.as_ref().filter(|domain| !domain.in_the_way.is_empty()) else {
            return Ok(());
        };
        self.heading(PLAIN, &format!("In the way in {}, the largest first", domain.name))?;
        domain.in_the_way.iter().try_for_each(|job| self.bullet(job))?;
        match domain.others_in_the_way {
            0 => Ok(()),
            others => self.paragraph(2, FAINT, &format!("and {} more", number(others))),
        }
    }

    fn victims(&mut self, found: &Explanation) -> io::Result<()> {
        if let Some(way) = found.preemption.as_ref().filter(|way| !way.evictions.is_empty()) {
            let (shown, rest) = self.split(&way.evictions, MOST_ROWS);
            let mut grid = Grid::new([Left("POD"), Left("NODE"), Left("REASON")]);
            for (at, victim) in shown.iter().enumerate() {
                let cells =
                    [Cell::plain(&victim.pod), Cell::plain(&victim.node), Cell::styled(BAD, victim.reason.as_str())];
                let is_last_of_its_kind = shown.get(at + 1).is_none_or(|next| next.message != victim.message);
                grid.row(cells, is_last_of_its_kind.then(|| victim.message.clone()));
            }
            self.heading(PLAIN, "It would evict")?;
            grid.print(self)?;
            self.left_out(rest.len(), "pods")?;
        }
        if !found.shields.is_empty() {
            let mut grid = Grid::new([Right("PODS"), Left("BECAUSE")]);
            for protected in &found.shields {
                grid.row([Cell::plain(number(protected.pods)), Cell::plain(protected.message.0)], None);
            }
            self.heading(PLAIN, "Running pods that it cannot evict")?;
            grid.print(self)?;
        }
        Ok(())
    }

    fn line(&mut self, found: &Explanation) -> io::Result<()> {
        if found.ahead.is_empty() {
            return Ok(());
        }
        let (shown, rest) = self.split(&found.ahead, MOST_JOBS_AHEAD);
        let mut grid = Grid::new([Left("JOB"), Right("WAITING PODS")]);
        shown.iter().for_each(|each| grid.row([Cell::plain(&each.job.0), Cell::plain(each.waiting)], None));
        self.heading(PLAIN, &format!("Ahead of it in its queue ({})", count(found.ahead.len(), "job")))?;
        grid.print(self)?;
        self.left_out(rest.len(), "jobs")
    }

    fn best_nodes(&mut self, found: &Explanation) -> io::Result<()> {
        let scored = found.nodes.iter().filter_map(|node| match &node.fit {
            Fit::Scored { total, scores } => Some(Scored { name: &node.name, total: total.0, scores }),
            Fit::Refused { .. } => None,
        });
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by(|a, b| b.total.total_cmp(&a.total));
        let (shown, rest) = self.split(&scored, MOST_NODES);
        let Some(first) = shown.first() else { return Ok(()) };

        let mut plugins: Vec<&str> = Vec::new();
        for (plugin, _) in shown.iter().flat_map(|node| node.scores) {
            if !plugins.contains(plugin) {
                plugins.push(plugin);
            }
        }
        let is_level =
            |plugin: &&str| shown.len() > 1 && shown.iter().all(|it| it.score(plugin) == first.score(plugin));
        let (level, deciding): (Vec<_>, Vec<_>) = plugins.into_iter().partition(is_level);

        let (fit, all) = (number(scored.len()), number(found.nodes.len()));
        self.heading(PLAIN, &format!("Nodes that fit ({fit} of {all}), best first"))?;
        let mut bands = deciding.chunks(if self.wide { usize::MAX } else { PLUGINS_ACROSS });
        for band in [bands.next().unwrap_or_default()].into_iter().chain(bands) {
            let mut grid = Grid::new([Left("NODE"), Right("TOTAL")].into_iter().chain(band.iter().map(|it| Right(it))));
            for node in shown {
                let style = if found.best.as_ref() == Some(node.name) { GOOD } else { PLAIN };
                let scores = band.iter().map(|plugin| Cell::plain(points(node.score(plugin))));
                grid.row(
                    [Cell::styled(style, node.name), Cell::styled(style, points(node.total))].into_iter().chain(scores),
                    None,
                );
            }
            grid.print(self)?;
        }
        if !level.is_empty() {
            let level: Vec<_> = level.iter().map(|it| format!("{it} {}", points(first.score(it)))).collect();
            self.paragraph(2, FAINT, &format!("the same on each: {}", level.join(", ")))?;
        }
        self.left_out(rest.len(), "nodes")
    }

    fn refusals(&mut self, found: &Explanation) -> io::Result<()> {
        if found.refusals.is_empty() {
            return Ok(());
        }
        let (shown, rest) = self.split(&found.refusals, MOST_ROWS);
        let mut grid = Grid::new([Right("NODES"), Left("NEAREST"), Left("CAUSE THERE")]);
        for each in shown {
            grid.row(
                [Cell::plain(number(each.nodes)), Cell::plain(&each.nearest), Cell::plain(each.details.join("; "))],
                None,
            );
        }
        let (refusing, all) = (number(found.refusals.iter().map(|each| each.nodes).sum()), number(found.nodes.len()));
        self.heading(PLAIN, &format!("Nodes that refuse it ({refusing} of {all}), nearest miss first"))?;
        grid.print(self)?;
        self.left_out(rest.len(), "causes")
    }

    fn part_of_plan(&mut self, found: &Explanation, outcome: &Outcome) -> io::Result<()> {
        let Outcome { placements, evictions, pending } = outcome;
        let is_told = |each: &Pending| found.wait.as_ref().is_some_and(|cause| cause.message == each.cause.message);
        let says_the_same = match (placements.as_slice(), pending.as_slice()) {
            ([], _) => evictions.is_empty() && found.preemption.is_none() && pending.iter().all(is_told),
            ([only], []) => Some(&only.node) == found.best.as_ref().or(found.preemption.as_ref().map(|way| &way.node)),
            _ => false,
        };
        if says_the_same {
            return Ok(());
        }
        self.heading(PLAIN, "Its job, once every waiting pod has had its turn")?;
        self.paragraph(
            2,
            FAINT,
            "All above is before the plan. This is after it, as in `berth plan` and its dashboard.",
        )?;
        if !placements.is_empty() {
            let nodes = self.node_list(placements.iter().map(|each| &each.node));
            self.bullet(&format!("{} placed, on {nodes}", count(placements.len(), "pod")))?;
        }
        if let Some(first) = evictions.first() {
            let among = if evictions.len() > 1 { "among them " } else { "" };
            self.bullet(&format!("{} evicted, {among}{}", count(evictions.len(), "pod"), first.pod))?;
        }
        let Some(first) = pending.first() else { return Ok(()) };
        let cause = if is_told(first) { ", as above".into() } else { format!(": {}", first.cause.message.0) };
        self.bullet(&format!("{} pending{cause}", count(pending.len(), "pod")))
    }
}

/// To two decimal places at most.
fn points(score: f64) -> f64 {
    (score * 100.0).round() / 100.0
}
