//! What the engine tells: decisions, the reasons for them, and views of its state.

mod decision;
mod devices;
mod domains;
mod explanation;
mod forecast;
mod refusal;
mod view;
mod wait;

pub use decision::*;
pub use devices::*;
pub use domains::*;
pub use explanation::*;
pub use forecast::*;
pub use refusal::*;
pub use view::*;
pub use wait::*;
