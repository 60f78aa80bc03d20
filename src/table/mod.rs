//! Reports as text for people. Unlike their JSON, this may change from one release to the next.
//!
//! `page` and `grid` lay text out, `words` spells numbers, and `jobs` sums pods up. Each other file is one table.

mod audit;
mod backlog;
mod check;
mod difference;
mod explanation;
mod grid;
mod jobs;
mod page;
mod plan;
mod queues;
mod replay;
mod status;
mod words;

pub use page::{BAD, DOUBTFUL, Page, printable};
pub use words::count;
