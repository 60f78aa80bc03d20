use std::fmt::{Display, Write as _};
use std::io;

use anstyle::Style;

use super::page::{FAINT, PLAIN, Page, WIDTH, printable, width, wrap};

const INDENT: usize = 2;
const GAP: usize = 2;
/// No column is cut to less than this.
const NARROWEST: usize = 28;

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Left(&'a str),
    Right(&'a str),
}

pub struct Cell(String, Style);

impl Cell {
    pub fn styled(style: Style, text: impl Display) -> Self {
        Self(printable(&text.to_string()).replace('\n', " "), style)
    }

    pub fn plain(text: impl Display) -> Self {
        Self::styled(PLAIN, text)
    }
}

/// Aligned columns with no borders, as kubectl has them. The last wraps, and a row can have a sentence below it.
pub struct Grid<'a> {
    columns: Vec<Column<'a>>,
    rows: Vec<(Vec<Cell>, Option<String>)>,
}

impl<'a> Grid<'a> {
    pub fn new(columns: impl IntoIterator<Item = Column<'a>>) -> Self {
        let columns = Vec::from_iter(columns);
        let titles = columns.iter().map(|&(Column::Left(title) | Column::Right(title))| Cell::styled(FAINT, title));
        Self { rows: vec![(titles.collect(), None)], columns }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>, note: Option<String>) {
        self.rows.push((cells.into_iter().collect(), note));
    }

    pub fn print(&self, page: &mut Page<'_>) -> io::Result<()> {
        let widths = self.widths(page.wide);
        for (cells, note) in &self.rows {
            let (mut line, mut start) = (String::new(), INDENT);
            let mut blanks = INDENT;
            for (at, ((Cell(text, style), column), &room)) in cells.iter().zip(&self.columns).zip(&widths).enumerate() {
                let is_left = matches!(column, Column::Left(_));
                let parts = match is_left && at + 1 == widths.len() {
                    true => {
                        let room = WIDTH.saturating_sub(start).max(room);
                        wrap(text, room).iter().map(|line| shorten(line, room)).collect()
                    }
                    false => vec![shorten(text, room)],
                };
                let spare = room.saturating_sub(parts.first().map_or(0, |part| width(part)));
                blanks += if is_left { 0 } else { spare };
                for (number, part) in parts.iter().filter(|part| !part.is_empty()).enumerate() {
                    let (newline, before) = if number == 0 { ("", std::mem::take(&mut blanks)) } else { ("\n", start) };
                    let _ = write!(line, "{newline}{:before$}{style}{part}{style:#}", "");
                }
                blanks += GAP + if is_left { spare } else { 0 };
                start += room + GAP;
            }
            writeln!(page.out, "{line}")?;
            note.iter().try_for_each(|note| page.paragraph(INDENT + 2, FAINT, note))?;
        }
        Ok(())
    }

    fn widths(&self, wide: bool) -> Vec<usize> {
        // A formatting width must fit 16 bits.
        const WIDEST: usize = 1000;
        let widest =
            |at| self.rows.iter().filter_map(|(cells, _)| cells.get(at)).map(|Cell(text, _)| width(text)).max();
        let mut widths: Vec<_> = (0..self.columns.len()).map(|at| widest(at).unwrap_or(0).min(WIDEST)).collect();
        if let (Some(Column::Left(_)), Some(last)) = (self.columns.last(), widths.last_mut()) {
            let cells = self.rows.iter().filter_map(|(cells, _)| cells.get(self.columns.len() - 1));
            let longest_word = cells.flat_map(|Cell(text, _)| text.split(' ')).map(width).max();
            *last = longest_word.unwrap_or(0).max(NARROWEST).min(*last);
        }
        let total = INDENT + widths.iter().map(|room| room + GAP).sum::<usize>() - GAP;
        if wide {
            return widths;
        }
        // Each character too many comes off the widest column.
        for _ in WIDTH..total {
            if let Some(room) = widths.iter_mut().max().filter(|room| **room > NARROWEST) {
                *room -= 1;
            }
        }
        widths
    }
}

/// Keeps both ends, since generated names differ at theirs.
fn shorten(text: &str, room: usize) -> String {
    let length = width(text);
    if length <= room {
        return text.into();
    }
    let head = room / 2;
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - (room - head - 1))).collect()
}

#[cfg(test)]
mod tests {
    use super::Column::{Left, Right};
    use super::*;

    fn printed(cells: [&str; 3], wide: bool) -> String {
        let mut grid = Grid::new([Left("JOB"), Right("PODS"), Left("NODES")]);
        grid.row(cells.map(Cell::plain), None);
        let mut out = anstream::StripStream::new(Vec::new());
        grid.print(&mut Page::new(&mut out, wide)).unwrap();
        String::from_utf8(out.into_inner()).unwrap()
    }

    #[test]
    fn columns_line_up_with_no_trailing_blanks() {
        assert_eq!(printed(["train", "3", ""], false), "  JOB    PODS  NODES\n  train     3\n");
    }

    #[test]
    fn long_names_are_shortened_and_long_lists_wrap_to_fit_the_page() {
        let (name, nodes) = (format!("start-{}-end", "é".repeat(200)), "node-1, ".repeat(30));
        let text = printed([&name, "3", &nodes], false);
        assert!(text.lines().all(|line| width(line) <= WIDTH), "{text}");
        assert!(text.contains("start-") && text.contains("-end") && text.matches("node-1").count() == 30, "{text}");
        assert!(printed([&name, "3", &nodes], true).contains(&name));
    }

    #[test]
    fn control_characters_in_a_name_do_not_reach_the_terminal() {
        assert_eq!(Cell::plain("a\x1b[2J\nb").0, "a [2J b");
    }
}
