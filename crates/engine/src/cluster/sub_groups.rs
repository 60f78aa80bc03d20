//! The parts of a group that start whole, or share a domain. Most groups have none, and then no [`Structure`].

use foldhash::HashMap;

use super::{Cluster, Counts, GroupEntry, PodEntry};
use crate::arena::{Arena, GroupId, PodId, SubGroupId, bump};
use crate::model::{Name, Shared, SubGroup, SubGroupPolicy, TopologyRequest};

/// A group, or one of its sub-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Collective {
    pub group: GroupId,
    pub sub_group: Option<SubGroupId>,
}

impl Collective {
    pub fn whole(group: GroupId) -> Self {
        Self { group, sub_group: None }
    }
}

#[derive(Clone)]
pub struct SubGroupEntry {
    pub spec: SubGroup,
    pub parent: Option<SubGroupId>,
    /// These two include the sub-groups within it.
    pub counts: Counts,
    pub pods: Vec<PodId>,
}

impl SubGroupEntry {
    pub fn size(&self) -> i32 {
        let size = super::groups::count(self.spec.size);
        if self.spec.may_be_short { size.min(self.pods.len() as i32) } else { size }
    }

    /// One pod alone is not enough to start it.
    pub fn is_gang(&self) -> bool {
        self.spec.size > 1
    }

    /// Its next pods must be placed together.
    pub fn is_forming(&self) -> bool {
        self.is_gang() && self.pods_lacking() > 0
    }

    pub fn pods_lacking(&self) -> usize {
        (self.size() - self.counts.secured()).max(0) as usize
    }

    pub fn is_ready(&self) -> bool {
        !self.is_gang() || self.counts.ready() >= self.size()
    }

    /// It has the pods to start.
    pub fn is_complete(&self) -> bool {
        !self.is_gang() || self.counts.available() >= self.size()
    }
}

/// How many whole sub-groups of a policy the group needs to start.
#[derive(Clone)]
pub struct SubGroupMinimum {
    pub policy: Name,
    pub count: i32,
}

#[derive(Clone, Default)]
pub(super) struct Structure {
    topology: Option<Shared<TopologyRequest>>,
    minimums: Vec<SubGroupMinimum>,
    entries: Arena<SubGroupId, SubGroupEntry>,
    ids: HashMap<(Option<SubGroupId>, SubGroup), SubGroupId>,
    /// How many sub-groups make each request.
    requests: HashMap<TopologyRequest, i32>,
}

impl GroupEntry {
    /// It has a topology of its own, or sub-groups.
    #[inline]
    pub fn has_structure(&self) -> bool {
        self.structure.is_some()
    }

    pub fn has_sub_groups(&self) -> bool {
        self.structure.as_ref().is_some_and(|structure| !structure.entries.is_empty())
    }

    pub fn topology(&self) -> Option<&Shared<TopologyRequest>> {
        self.structure.as_ref()?.topology.as_ref()
    }

    /// Its own and its sub-groups', in no particular order.
    pub fn requests(&self) -> impl Iterator<Item = &TopologyRequest> {
        let of_sub_groups = self.structure.iter().flat_map(|structure| structure.requests.keys());
        self.topology().map(|request| &**request).into_iter().chain(of_sub_groups)
    }

    #[inline]
    pub fn has_hard_limit(&self) -> bool {
        self.has_structure() && self.requests().any(|request| request.required.is_some())
    }

    pub fn sub_group(&self, id: SubGroupId) -> &SubGroupEntry {
        &self.structure.as_ref().expect("a group keeps its sub-groups while they have pods").entries[id]
    }

    /// In no particular order.
    pub fn sub_groups(&self) -> impl Iterator<Item = (SubGroupId, &SubGroupEntry)> {
        self.structure.iter().flat_map(|structure| structure.entries.iter())
    }

    /// Those that one of its pods is in, the innermost first.
    pub fn sub_groups_of(&self, pod: &PodEntry) -> impl Iterator<Item = (SubGroupId, &SubGroupEntry)> + use<'_> {
        let ids = std::iter::successors(pod.sub_group, |&id| self.sub_group(id).parent);
        ids.map(|id| (id, self.sub_group(id)))
    }

    #[inline]
    pub fn sub_group_minimums(&self) -> &[SubGroupMinimum] {
        self.structure.as_ref().map_or(&[], |structure| &structure.minimums)
    }

    pub fn sub_groups_under(&self, policy: &Name) -> impl Iterator<Item = (SubGroupId, &SubGroupEntry)> {
        self.sub_groups().filter(move |(_, sub_group)| sub_group.spec.policy.as_ref() == Some(policy))
    }

    /// How many of a policy's sub-groups are whole, with the pods that `count` picks.
    pub fn count_whole(&self, policy: &Name, count: impl Fn(&Counts) -> i32) -> i32 {
        self.sub_groups_under(policy).filter(|(_, each)| count(&each.counts) >= each.size()).count() as i32
    }

    pub(super) fn set_structure(&mut self, topology: Option<&TopologyRequest>, policies: &[SubGroupPolicy]) {
        let minimum = |policy: &SubGroupPolicy| SubGroupMinimum {
            policy: policy.name.clone(),
            count: super::groups::count(policy.min_count),
        };
        let minimums: Vec<_> = policies.iter().filter(|policy| policy.min_count > 0).map(minimum).collect();
        if topology.is_none() && minimums.is_empty() && !self.has_sub_groups() {
            self.structure = None;
            return;
        }
        let structure = self.structure.get_or_insert_default();
        structure.topology = topology.cloned().map(Shared::new);
        structure.minimums = minimums;
    }

    /// Returns the innermost of them.
    pub(super) fn join_sub_groups(&mut self, pod: PodId, path: &[SubGroup]) -> Option<SubGroupId> {
        let mut parent = None;
        for spec in path {
            let Structure { entries, ids, requests, .. } = &mut **self.structure.get_or_insert_default();
            let id = *ids.entry((parent, spec.clone())).or_insert_with(|| {
                if let Some(request) = &spec.topology {
                    bump(requests, request.clone(), 1);
                }
                entries.insert(SubGroupEntry {
                    spec: spec.clone(),
                    parent,
                    counts: Counts::default(),
                    pods: Vec::new(),
                })
            });
            entries[id].pods.push(pod);
            parent = Some(id);
        }
        parent
    }

    pub(super) fn leave_sub_groups(&mut self, pod: PodId, mut innermost: Option<SubGroupId>) {
        while let Some((id, structure)) = innermost.zip(self.structure.as_mut()) {
            let entry = &mut structure.entries[id];
            innermost = entry.parent;
            entry.pods.retain(|&each| each != pod);
            if entry.pods.is_empty() {
                let SubGroupEntry { spec, parent, .. } = structure.entries.remove(id);
                if let Some(request) = &spec.topology {
                    bump(&mut structure.requests, request.clone(), -1);
                }
                structure.ids.remove(&(parent, spec));
            }
        }
    }

    #[inline]
    pub(super) fn count_in_sub_groups(&mut self, pod: &PodEntry, sign: i32) {
        let mut next = pod.sub_group;
        while let Some((id, structure)) = next.zip(self.structure.as_mut()) {
            structure.entries[id].counts.add(pod, sign);
            next = structure.entries[id].parent;
        }
    }
}

impl Cluster {
    /// A pod's sub-groups, the innermost first, and then its group.
    pub fn collectives_of(&self, pod: PodId) -> impl Iterator<Item = Collective> {
        self.group_of(pod).into_iter().flat_map(move |(group, entry)| {
            let sub_groups = entry.sub_groups_of(&self.pods[pod]).map(|(id, _)| Some(id));
            sub_groups.chain([None]).map(move |sub_group| Collective { group, sub_group })
        })
    }

    pub fn is_in(&self, pod: PodId, collective: Collective) -> bool {
        self.collectives_of(pod).any(|each| each == collective)
    }

    pub fn pods_of(&self, Collective { group, sub_group }: Collective) -> &[PodId] {
        let group = &self.groups[group];
        sub_group.map_or(&group.pods, |id| &group.sub_group(id).pods)
    }

    pub fn counts_of(&self, Collective { group, sub_group }: Collective) -> &Counts {
        let group = &self.groups[group];
        sub_group.map_or(&group.counts, |id| &group.sub_group(id).counts)
    }

    /// `None` for a whole group.
    pub fn sub_group_name(&self, Collective { group, sub_group }: Collective) -> Option<Name> {
        Some(self.groups[group].sub_group(sub_group?).spec.name.clone())
    }

    /// The outermost gang or sub-group around a pod that lacks pods, counting those that are nominated.
    #[inline]
    pub fn forming_around(&self, pod: PodId) -> Option<Collective> {
        self.outermost_around(pod, GroupEntry::is_forming, SubGroupEntry::is_forming)
    }

    /// The same, counting only those that are bound.
    #[inline]
    pub fn unready_around(&self, pod: PodId) -> Option<Collective> {
        self.outermost_around(pod, |group| group.is_gang() && !group.is_ready(), |sub_group| !sub_group.is_ready())
    }

    #[inline]
    fn outermost_around(
        &self,
        pod: PodId,
        picks_group: impl Fn(&GroupEntry) -> bool,
        picks_sub_group: impl Fn(&SubGroupEntry) -> bool,
    ) -> Option<Collective> {
        let (group, entry) = self.group_of(pod)?;
        if picks_group(entry) {
            return Some(Collective::whole(group));
        }
        let (sub_group, _) = entry.sub_groups_of(&self.pods[pod]).filter(|(_, each)| picks_sub_group(each)).last()?;
        Some(Collective { group, sub_group: Some(sub_group) })
    }

    /// Whether one of a pod's sub-groups lacks pods.
    pub fn is_in_forming_sub_group(&self, pod: PodId) -> bool {
        let group = self.group_of(pod);
        group.is_some_and(|(_, group)| group.sub_groups_of(&self.pods[pod]).any(|(_, each)| each.is_forming()))
    }
}
