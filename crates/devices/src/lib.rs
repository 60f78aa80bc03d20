//! Which devices a pod can have on one node. This crate is internal, and has no I/O and no notion of a pod or a queue.
//!
//! ```text
//! device, claim   what drivers publish, what claims ask for, and what they are given
//! selector        CEL expressions, with a bound on their cost
//! inventory       the pools, what is in use, and which devices each selector picks
//! allocate        devices for claims: it counts first, and then searches
//! cards           shares of cards, as Volcano's vGPU agent hands them out
//! packing         how much GPU a node would strand, under a mix of pods
//! ```

pub mod cards;
pub mod packing;

mod allocate;
mod claim;
mod device;
mod inventory;
mod selector;
#[cfg(test)]
mod tests;

pub use allocate::{Afford, Choice, ClaimFault, NoAllocation, PreparedClaim};
pub use claim::*;
pub use device::*;
pub use inventory::{Affected, Inventory, Listing, Site};
pub use selector::{Selector, SelectorFault};

/// A string that is cheap to clone.
pub type Name = smol_str::SmolStr;

/// A quantity in thousandths.
pub type Millis = i128;
