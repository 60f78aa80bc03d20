//! Which images the nodes have. Kubelets report new ones all the time, so these are kept apart from the node table.

use std::hash::BuildHasher;

use foldhash::HashMap;

use crate::model::{Name, Node};

/// The nodes that have one image.
#[derive(Clone, Copy, Default, Hash)]
pub struct Holders {
    pub count: usize,
    /// Equal whenever the same nodes report the same sizes.
    fingerprint: u64,
}

#[derive(Clone, Default)]
pub struct Images {
    holders: HashMap<Name, Holders>,
    hasher: foldhash::quality::RandomState,
    /// Rises when any node's images change.
    pub version: u64,
}

impl Images {
    /// `None` if no node has it.
    pub fn holders(&self, image: &Name) -> Option<Holders> {
        self.holders.get(image).copied()
    }

    /// For a node that was `old` and is now `new`.
    pub(super) fn replace(&mut self, old: &Node, new: &Node) {
        if old.images == new.images {
            return;
        }
        self.version += 1;
        for (image, bytes) in &new.images {
            let holders = self.holders.entry(image.clone()).or_default();
            holders.count += 1;
            holders.fingerprint = holders.fingerprint.wrapping_add(self.hasher.hash_one((&new.name, bytes)));
        }
        for (image, bytes) in &old.images {
            let Some(holders) = self.holders.get_mut(image) else { continue };
            holders.count -= 1;
            holders.fingerprint = holders.fingerprint.wrapping_sub(self.hasher.hash_one((&old.name, bytes)));
            if holders.count == 0 {
                self.holders.remove(image);
            }
        }
    }
}
