//! What a pod asks of its node.

use std::cmp::Ordering;

use berth_engine::model::{Amount, CPU, MEMORY, Name, Request, Resources};
use smallvec::SmallVec;

use crate::json::Field;
use crate::limits::REQUEST_STEPS;
use crate::wire::{self, Container, ContainerStatus};
use crate::{LimitRange, Quantity};

/// What `leastrequested` and `mostrequested` count for a container that names no amount.
const SCORING_CPU: i64 = 100;
const SCORING_MEMORY: i64 = 200 << 20;

pub(super) const EXCESSIVE: &str = "has more containers and resource names than the limit";

pub(super) struct PodResources<'a> {
    pub spec: &'a wire::PodSpec,
    pub status: &'a wire::PodStatus,
    /// The LimitRanges that have yet to be applied.
    pub ranges: &'a [LimitRange],
    pub overhead: &'a Resources,
}

impl PodResources<'_> {
    /// `None` for a pod with so many containers and resources that adding them up would hold up everything else.
    pub fn request(&self) -> Option<Request> {
        let resources = self.resources();
        let containers = 1 + self.spec.containers.len() + self.spec.init_containers.len();
        let statuses = self.status.container_statuses.len() + self.status.init_container_statuses.len();
        if containers.saturating_mul(resources.len() + 2).saturating_mul(resources.len() + statuses) > REQUEST_STEPS {
            return None;
        }
        let overhead = |resource: &str| self.overhead.get(resource).unwrap_or(0);
        let total = |resource: &str, quantity: Option<Quantity>| {
            quantity.unwrap_or_default().of(resource).saturating_add(overhead(resource))
        };
        let has_own = !self.spec.resources.requests.is_empty() || !self.spec.resources.limits.is_empty();
        let scoring = |resource, otherwise| {
            let stated = if has_own { self.of_pod(resource) } else { None };
            total(
                resource,
                stated.or_else(|| self.of_containers(resource, Some(Quantity::from_amount(resource, otherwise)))),
            )
        };
        // The kubelet's own total has the overhead in it already.
        let allocated = |resource: &str| self.status.allocated_resources.get(resource).map_or(0, |it| it.of(resource));
        let amount = |resource: &str| total(resource, self.of_pod(resource)).max(allocated(resource));
        let amounts = resources.into_iter().map(|resource| (resource, amount(resource)));
        Some(Request {
            amounts: amounts.filter(|&(_, amount)| amount > 0).collect(),
            scoring_cpu: scoring(CPU, SCORING_CPU),
            scoring_memory: scoring(MEMORY, SCORING_MEMORY),
        })
    }

    /// Every resource that is named anywhere.
    fn resources(&self) -> SmallVec<[&Name; 8]> {
        let containers = self.spec.containers.iter().chain(&self.spec.init_containers).map(|it| &it.resources);
        let statuses = self.status.container_statuses.iter().chain(&self.status.init_container_statuses);
        let mut names = SmallVec::<[&Name; 8]>::new();
        for stated in containers.chain([&self.spec.resources]) {
            names.extend(stated.requests.keys().chain(stated.limits.keys()));
        }
        for status in statuses {
            names.extend(status.resources.requests.keys().chain(status.allocated_resources.keys()));
        }
        names.extend(self.status.allocated_resources.keys());
        for added in self.ranges.iter().map(|range| &range.default_requests).chain([self.overhead]) {
            names.extend(added.iter().map(|(name, _)| name));
        }
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The pod's own request stands for its containers', and its own limit does where they name none.
    fn of_pod(&self, resource: &str) -> Option<Quantity> {
        let own = &self.spec.resources;
        // The API server fills that request in before it applies any LimitRange.
        let defaulted = || {
            let applies =
                !own.limits.is_empty() && (matches!(resource, CPU | MEMORY) || own.limits.get(resource).is_some());
            let stated = applies.then(|| Self { ranges: &[], ..*self }.of_containers(resource, None))?;
            stated.or(own.limits.get(resource).copied())
        };
        match own.requests.get(resource).copied().or_else(defaulted) {
            None => self.of_containers(resource, None),
            asked => self.while_resizing(resource, asked, &self.status.resources, &self.status.allocated_resources),
        }
    }

    /// The most that the containers need at any one time.
    fn of_containers(&self, resource: &str, otherwise: Option<Quantity>) -> Option<Quantity> {
        let plus = |a: Option<Quantity>, b: Option<Quantity>| a.zip(b).map(|(a, b)| a + b).or(a).or(b);
        let (mut running, mut peak) = (None, None);
        for container in &self.spec.init_containers {
            let statuses = &self.status.init_container_statuses;
            let with_it = plus(running, self.of_container(container, statuses, resource).or(otherwise));
            peak = peak.max(with_it);
            if container.is_sidecar() {
                running = with_it;
            }
        }
        for container in &self.spec.containers {
            running =
                plus(running, self.of_container(container, &self.status.container_statuses, resource).or(otherwise));
        }
        peak.max(running)
    }

    fn of_container(&self, container: &Container, statuses: &[ContainerStatus], resource: &str) -> Option<Quantity> {
        let asked = self.asked(container, resource);
        let Some(status) = statuses.iter().find(|status| status.name == container.name) else { return asked };
        self.while_resizing(resource, asked, &status.resources, &status.allocated_resources)
    }

    /// A pod or container holds the largest of what it asks for, what is applied, and what the kubelet has set aside.
    fn while_resizing(
        &self,
        resource: &str,
        asked: Option<Quantity>,
        applied: &wire::Requirements,
        allocated: &wire::Quantities,
    ) -> Option<Quantity> {
        let held = applied.requests.get(resource).max(allocated.get(resource)).copied();
        // A resize that the node can never grant takes no room.
        let refused = self.status.condition("PodResizePending").is_some_and(|resize| resize.reason == "Infeasible");
        if refused { held.or(asked) } else { held.max(asked) }
    }

    fn asked(&self, container: &Container, resource: &str) -> Option<Quantity> {
        let stated = &container.resources;
        stated.requests.get(resource).or_else(|| stated.limits.get(resource)).copied().or_else(|| {
            let amount = self.ranges.iter().find_map(|range| range.default_requests.get(resource))?;
            Some(Quantity::from_amount(resource, amount))
        })
    }

    /// Notes the requests that the API server would not take.
    pub fn proofread(&self, at: &Field<'_>) {
        for (key, containers) in [("initContainers", &self.spec.init_containers), ("containers", &self.spec.containers)]
        {
            for (index, container) in containers.iter().enumerate() {
                self.proofread_container(container, &at.key(key).index(index).key("resources"));
            }
        }
    }

    fn proofread_container(&self, container: &Container, at: &Field<'_>) {
        let stated = &container.resources;
        for (key, quantities) in [("requests", &stated.requests), ("limits", &stated.limits)] {
            for (resource, quantity) in quantities.iter() {
                let doubt = |message: &str| at.key(key).key(resource).doubt(message);
                let built_in = matches!(resource.as_str(), CPU | MEMORY | "ephemeral-storage")
                    || resource.starts_with("hugepages-");
                if !built_in && !resource.contains('/') {
                    doubt("is not cpu, memory, ephemeral-storage or a name with a domain, such as nvidia.com/gpu");
                } else if !built_in && !quantity.is_whole() {
                    doubt("Kubernetes takes only whole numbers of this; it is rounded up");
                } else if stated.limits.get(resource).is_some_and(|limit| quantity > limit) {
                    doubt("is above its limit, so the API server would refuse the pod");
                }
            }
        }
        for range in self.ranges {
            let sides = [
                (&range.min, "below the minimum", Ordering::Less),
                (&range.max, "above the maximum", Ordering::Greater),
            ];
            for (bounds, side, beyond) in sides {
                for (resource, bound) in bounds.iter() {
                    let asked = self.asked(container, resource).map(|asked| asked.of(resource));
                    if asked.is_some_and(|asked| asked.cmp(&bound) == beyond) {
                        let bound = Amount(resource, bound);
                        at.doubt(format!(
                            "{resource} is {side} of a LimitRange, {bound}, so the API server would refuse the pod"
                        ));
                    }
                }
            }
        }
    }
}
