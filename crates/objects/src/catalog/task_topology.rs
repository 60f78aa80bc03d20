//! The annotations by which a PodGroup tells Volcano's `task-topology` which of its roles belong together.

use berth_engine::model::{GroupKey, Labels, Name, RolePreferences};

/// A pod's index keeps so many bits, below the position of its role.
const INDEX_BITS: u32 = 24;

#[derive(Default, PartialEq, Eq)]
pub struct TaskTopology {
    together: Vec<Vec<Name>>,
    apart: Vec<Vec<Name>>,
    order: Vec<Name>,
}

impl TaskTopology {
    pub fn of(annotations: &Labels) -> Option<Self> {
        let roles = |set: &str| set.split(',').map(str::trim).filter(|role| !role.is_empty()).map(Name::from).collect();
        let sets = |key: &str| -> Vec<Vec<Name>> {
            annotations.get(key).map(|text| text.split(';').map(roles).collect()).unwrap_or_default()
        };
        let topology = Self {
            together: sets("volcano.sh/task-topology-affinity"),
            apart: sets("volcano.sh/task-topology-anti-affinity"),
            order: sets("volcano.sh/task-topology-task-order").concat(),
        };
        (topology != Self::default()).then_some(topology)
    }

    /// The role's position in the order, and its preferences if it has any.
    pub fn for_role(&self, group: &GroupKey, role: &Name) -> (usize, Option<Box<RolePreferences>>) {
        let mut apart: Vec<Name> = Vec::new();
        for set in self.apart.iter().filter(|set| set.contains(role)) {
            // A role that stands alone is kept apart from itself.
            apart.extend(set.iter().filter(|other| set.len() == 1 || *other != role).cloned());
        }
        let near = self.together.iter().filter(|set| set.contains(role)).flatten();
        let near: Vec<Name> = near.filter(|other| !apart.contains(other)).cloned().collect();
        let position = self.order.iter().position(|each| each == role).unwrap_or(self.order.len());
        let has_preferences = !near.is_empty() || !apart.is_empty();
        (position, has_preferences.then(|| Box::new(RolePreferences { group: group.clone(), near, apart })))
    }
}

/// An index that orders pods by the position of their role first.
pub fn index_at(position: usize, index: u32) -> u32 {
    (position.min(u8::MAX.into()) as u32) << INDEX_BITS | index.min((1 << INDEX_BITS) - 1)
}
