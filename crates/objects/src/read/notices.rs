//! Warnings, gathered so that a thousand pods with one typo make one line.

use std::collections::BTreeMap;

use super::Origin;
use crate::Diagnostic;
use crate::limits::WARNINGS;

#[derive(Default)]
pub(crate) struct Notices<'a> {
    /// By field and message.
    all: BTreeMap<(String, String), Subjects<'a>>,
}

struct Subjects<'a> {
    /// The first by name, which does not depend on the order of the input.
    first: String,
    origin: Option<Origin<'a>>,
    count: usize,
}

impl<'a> Notices<'a> {
    /// `subject` is an object's kind and name.
    pub fn add(&mut self, subject: String, origin: Option<Origin<'a>>, problem: Diagnostic) {
        self.count((problem.field, problem.message), Subjects { first: subject, origin, count: 1 });
    }

    pub fn append(&mut self, other: Self) {
        other.all.into_iter().for_each(|(problem, subjects)| self.count(problem, subjects));
    }

    fn count(&mut self, problem: (String, String), new: Subjects<'a>) {
        let known = self.all.entry(problem).or_insert_with(|| Subjects { first: new.first.clone(), count: 0, ..new });
        known.count += new.count;
        if new.first < known.first {
            (known.first, known.origin) = (new.first, new.origin);
        }
    }

    pub fn into_warnings(self) -> Vec<Diagnostic> {
        let hidden = self.all.len().saturating_sub(WARNINGS);
        // Warnings of one sort share a field. Taking one of each in turn keeps any sort from crowding out the rest.
        let mut turns = BTreeMap::<&str, usize>::new();
        let mut all = Vec::new();
        for ((field, message), subjects) in &self.all {
            let turn = turns.entry(field.as_str()).or_default();
            all.push((*turn, field, message, subjects));
            *turn += 1;
        }
        all.sort_by_key(|&(turn, ..)| turn);
        let shown = all.into_iter().take(WARNINGS).map(|(_, field, message, subjects)| {
            let Subjects { first, origin, count } = subjects;
            let others = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            let message = format!("{first}{others}: {}", Diagnostic::in_field(field, message));
            match origin {
                Some(origin) => Diagnostic::on_line(origin.line(field), message).in_source(origin.source()),
                None => Diagnostic::new(message),
            }
        });
        let mut warnings: Vec<Diagnostic> = shown.collect();
        warnings.sort();
        warnings.extend((hidden > 0).then(|| Diagnostic::new(format!("{hidden} more warnings are not shown"))));
        warnings
    }
}
