use std::fmt;

/// An error or a warning about a configuration or an object, with its place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Note {
    /// The file or the object.
    pub origin: String,
    pub line: Option<usize>,
    pub message: String,
    /// A cluster has stored what it is about, so the fault is not in the user's input.
    pub stored: bool,
}

impl Note {
    pub(crate) fn about(origin: impl fmt::Display, message: impl Into<String>) -> Self {
        Self { origin: origin.to_string(), message: message.into(), ..Self::default() }
    }

    /// A note whose origin the caller fills in.
    pub(super) fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into(), ..Self::default() }
    }

    /// Says which part of the configuration it is about.
    pub(super) fn within(mut self, part: impl fmt::Display) -> Self {
        self.message = format!("{part}: {}", self.message);
        self
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.origin, self.message),
            None => write!(f, "{}: {}", self.origin, self.message),
        }
    }
}

impl std::error::Error for Note {}

/// `; did you mean X?` for the known word that a typo of the hand would explain, or nothing.
pub(super) fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let word = word.to_lowercase();
    let slack = (word.len() / 4).clamp(1, 3);
    let near = known.into_iter().filter(|known| known.len().abs_diff(word.len()) <= slack);
    let best = near.map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known)).min();
    best.filter(|&(distance, _)| distance <= slack)
        .map(|(_, known)| format!("; did you mean `{known}`?"))
        .unwrap_or_default()
}
