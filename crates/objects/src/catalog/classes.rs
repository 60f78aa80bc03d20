//! PriorityClasses.

use berth_engine::model::Name;
use foldhash::HashMap;

use super::{Catalog, Sink};
use crate::names::ALLOW_PREEMPTION;
use crate::{Named, PriorityClass};

#[derive(Default)]
pub struct Classes {
    by_name: HashMap<Name, Class>,
    global_default: Class,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Class {
    pub spec: PriorityClass,
    /// Its pods are evicted last.
    pub opts_out: bool,
}

impl Classes {
    /// The global default stands in for a name that is empty or unknown.
    pub fn get(&self, name: &str) -> Class {
        if name.is_empty() {
            return self.global_default;
        }
        let built_in = || PriorityClass::built_in(name).map(|spec| Class { spec, opts_out: false });
        self.by_name.get(name).copied().or_else(built_in).unwrap_or(self.global_default)
    }
}

impl Catalog {
    pub(super) fn put_class(&mut self, name: &str, object: Option<&Named<PriorityClass>>, sink: Sink) {
        let class = object.map(|object| Class {
            spec: object.value,
            opts_out: object.meta.annotations.get(ALLOW_PREEMPTION).is_some_and(|allows| allows == "false"),
        });
        let old = match class {
            Some(class) => self.classes.by_name.insert(name.into(), class),
            None => self.classes.by_name.remove(name),
        };
        if old == class {
            return;
        }
        // Of several defaults, Kubernetes takes the lowest.
        let defaults = self.classes.by_name.iter().filter(|(_, class)| class.spec.global_default);
        let lowest = defaults.min_by_key(|&(name, class)| (class.spec.value, name));
        let default = lowest.map_or_else(Class::default, |(_, class)| *class);
        let default_changed = std::mem::replace(&mut self.classes.global_default, default) != default;

        self.pod_groups.touch_where(|group| default_changed || group.value.priority_class() == name);
        self.settle(sink);
        let pods = self
            .namespaces
            .values()
            .flat_map(|namespace| namespace.pods(|facts| default_changed || facts.priority_class == name));
        for id in pods.collect::<Vec<_>>() {
            self.emit_pod(id, sink);
        }
    }
}
