//! A plugin's arguments, which are Go flags: `--port=22`, `-port=22`, or `--port` and then `22`.

use std::str::FromStr;

use crate::config::boolean;

pub(super) struct Arguments<'a> {
    plugin: &'a str,
    words: &'a [String],
    used: Vec<bool>,
}

impl<'a> Arguments<'a> {
    pub fn new(plugin: &'a str, words: &'a [String]) -> Self {
        Self { plugin, words, used: vec![false; words.len()] }
    }

    pub fn text(&mut self, name: &str, default: &str) -> String {
        self.take(name, None, |text| Some(text.to_owned())).unwrap_or_else(|| default.into())
    }

    pub fn number<N: FromStr>(&mut self, name: &str, default: N) -> N {
        self.take(name, None, |text| text.parse().ok()).unwrap_or(default)
    }

    pub fn switch(&mut self, name: &str, default: bool) -> bool {
        self.take(name, Some("true"), boolean).unwrap_or(default)
    }

    /// Names each by its position alone, since one may be a private key.
    pub fn unused(self) -> impl Iterator<Item = String> {
        let plugin = self.plugin;
        let unused = self.used.into_iter().enumerate().filter(|(_, used)| !used);
        unused.map(move |(at, _)| {
            format!("spec.plugins.{plugin}[{at}] is ignored: the plugin has no such flag, or its value is not valid")
        })
    }

    /// The last valid value. A flag with no `=` has the value `bare`, or else takes the next word.
    fn take<T>(&mut self, name: &str, bare: Option<&str>, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut found = None;
        for (at, word) in self.words.iter().enumerate() {
            let flag = word.strip_prefix("--").or(word.strip_prefix('-'));
            let (text, words) = match flag.and_then(|flag| flag.strip_prefix(name)) {
                Some("") if bare.is_some() => (bare, 1),
                Some("") => (self.words.get(at + 1).map(String::as_str), 2),
                Some(rest) => (rest.strip_prefix('='), 1),
                None => continue,
            };
            if let Some(value) = text.and_then(&read) {
                self.used.iter_mut().skip(at).take(words).for_each(|used| *used = true);
                found = Some(value);
            }
        }
        found
    }
}
