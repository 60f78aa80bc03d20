//! Finds the known name that a misspelt one was meant to be.

/// Whether the known names are all that there are.
#[derive(Clone, Copy)]
pub(crate) enum Vocabulary {
    /// Any other name is a mistake, so a loose match is still a help.
    Complete,
    /// Berth knows only some of Kubernetes' fields and kinds, so only a close match shows that there is a mistake.
    Partial,
}

impl Vocabulary {
    /// How many keystrokes may lie between the two. Case does not count.
    fn tolerance(self, written: &str, known: &str) -> usize {
        let initial = |name: &str| name.bytes().next().map(|byte| byte.to_ascii_lowercase());
        match (self, known.len()) {
            (Self::Complete, _) => (written.len() / 4).clamp(1, 3),
            _ if initial(written) != initial(known) => 0,
            (Self::Partial, ..4) => 0,
            (Self::Partial, 4..10) => 1,
            (Self::Partial, 10..30) => 2,
            (Self::Partial, _) => 8,
        }
    }
}

/// The nearest of the known names, if a typo would explain the difference.
pub(crate) fn closest<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
    vocabulary: Vocabulary,
) -> Option<&'a str> {
    let with_distance = |name: &'a str| {
        let tolerance = vocabulary.tolerance(written, name);
        if written.len().abs_diff(name.len()) > tolerance {
            return None;
        }
        // Every ignored field of every pod comes here, and most differ in their first letter.
        if tolerance == 0 {
            return written.eq_ignore_ascii_case(name).then_some((0, name));
        }
        let distance = strsim::osa_distance(&written.to_ascii_lowercase(), &name.to_ascii_lowercase());
        (distance <= tolerance).then_some((distance, name))
    };
    known.into_iter().filter_map(with_distance).min().map(|(_, name)| name)
}

/// The nearest of `all` the names that there are.
pub fn meant_by<'a>(written: &str, all: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest(written, all, Vocabulary::Complete)
}

/// The end of a message about a name that is none of `all`: `; did you mean X?`, or nothing.
pub(crate) fn did_you_mean<'a>(written: &str, all: impl IntoIterator<Item = &'a str>) -> String {
    match meant_by(written, all) {
        Some(meant) => format!("; did you mean `{meant}`?"),
        None => String::new(),
    }
}
