//! What the API server's admission plugins add to a new object.

use berth_engine::model::{Name, Time};
use foldhash::HashMap;

use crate::json::Field;
use crate::{Kind, LimitRange, Object, PriorityClass, RuntimeClass};

#[derive(Clone, Debug, Default)]
pub(crate) struct Admission {
    /// That of an object which names none, if not `default`.
    pub namespace: Option<Name>,
    priority_classes: HashMap<Name, PriorityClass>,
    default_priority: Option<(Name, PriorityClass)>,
    runtime_classes: HashMap<Name, RuntimeClass>,
    /// By namespace, in order of name.
    limit_ranges: HashMap<Name, Vec<LimitRange>>,
    default_storage: Option<(Time, Name)>,
}

impl Admission {
    pub fn in_namespace(namespace: Option<Name>) -> Self {
        Self { namespace, ..Self::default() }
    }

    pub fn reads(kind: Kind) -> bool {
        matches!(kind, Kind::PriorityClass | Kind::StorageClass | Kind::RuntimeClass | Kind::LimitRange)
    }

    /// Objects must come in order of key, which settles ties.
    pub fn learn(&mut self, object: &Object) {
        let name = || Name::from(object.key().name());
        match object {
            Object::PriorityClass(class) => {
                let class = class.value;
                self.priority_classes.insert(name(), class);
                // Of several defaults, Kubernetes takes the lowest priority but the newest storage class.
                if class.global_default && self.default_priority.as_ref().is_none_or(|(_, old)| class.value < old.value)
                {
                    self.default_priority = Some((name(), class));
                }
            }
            Object::StorageClass(class) => {
                let mut annotations = class.meta.annotations.iter();
                let is_default = annotations.any(|(key, value)| key.ends_with("/is-default-class") && value == "true");
                if is_default && self.default_storage.as_ref().is_none_or(|(created, _)| class.meta.created > *created)
                {
                    self.default_storage = Some((class.meta.created, name()));
                }
            }
            Object::RuntimeClass(class) => {
                self.runtime_classes.insert(name(), class.value.clone());
            }
            Object::LimitRange(range) => {
                self.limit_ranges.entry(object.key().namespace().into()).or_default().push(range.value.clone());
            }
            _ => {}
        }
    }

    /// The class of this name, which stands at `at`.
    pub fn priority_class(&self, name: &str, at: &Field<'_>) -> Option<PriorityClass> {
        let class = self.priority_classes.get(name).copied().or_else(|| PriorityClass::built_in(name));
        if class.is_none() {
            at.doubt(format!("PriorityClass {name} is not in the input, so it gives no priority"));
        }
        class
    }

    pub fn default_priority(&self) -> Option<&(Name, PriorityClass)> {
        self.default_priority.as_ref()
    }

    /// The class of this name, which stands at `at`.
    pub fn runtime_class(&self, name: &str, at: &Field<'_>) -> Option<&RuntimeClass> {
        let class = self.runtime_classes.get(name);
        if class.is_none() && !name.is_empty() {
            at.doubt(format!(
                "RuntimeClass {name} is not in the input, so its overhead and node selector are left out"
            ));
        }
        class
    }

    pub fn limit_ranges(&self, namespace: &str) -> &[LimitRange] {
        self.limit_ranges.get(namespace).map_or(&[], Vec::as_slice)
    }

    pub fn default_storage_class(&self) -> Option<&Name> {
        self.default_storage.as_ref().map(|(_, name)| name)
    }
}
