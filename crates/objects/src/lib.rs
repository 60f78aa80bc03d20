//! Kubernetes objects and scheduler configurations, read into Berth's model. This crate is internal.
//!
//! ```text
//! files ─ read ─ yaml ─┐                        ┌─ expand ◀─ job, operators
//!                      ├─ json ─ wire ─ decode ─┴─▶ object ─ catalog ─▶ the engine's changes
//! a cluster's watches ─┘                                        ▲
//!                                                             config
//!
//! job, placeholders   what a controller does next for a Volcano Job, and for YuniKorn's task groups
//! crd                 the definitions of Volcano's resources, from the types in object and job
//! names               the labels, annotations and ConfigMaps that writers and readers agree on
//! diagnostic, typo    what is wrong with an input, and what may have been meant
//! ```

pub mod catalog;
pub mod config;
pub mod crd;
pub mod job;
pub mod names;
pub mod placeholders;

mod decode;
mod diagnostic;
mod expand;
mod json;
mod levels;
mod limits;
mod node_choice;
mod object;
mod operators;
mod quantity;
mod read;
mod time;
mod typo;
mod wire;
mod yaml;

pub use decode::{Decoded, Decoder, SNAPSHOT_VERSION, decode, snapshot_item};
pub use diagnostic::Diagnostic;
pub use expand::OperatorJob;
pub use limits::EXPANDED_OBJECTS;
pub use object::*;
pub use operators::{JOB_NAME_LABELS, OperatorKind};
pub use quantity::{NotAQuantity, Quantity, ResourceList};
pub use read::{Input, Progress, Reading, Skipped, Source, load_texts, read, read_text, read_texts};
pub use time::{format_time, parse_duration, parse_time};
pub use typo::meant_by;
