//! The fields that Berth reads, under Kubernetes' names. Writing one of these back gives a snapshot's item, so a field
//! that is not here can never leak into one.

/// Declares structs whose every field may be absent, and is left out when it is empty.
macro_rules! api_structs {
    ($(
        $(#[$outer:meta])*
        pub struct $name:ident $(<$($parameter:ident),*>)? { $($(#[$inner:meta])* pub $field:ident: $type:ty,)* }
    )*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$outer])*
        pub struct $name $(<$($parameter: Default + PartialEq),*>)? {
            $($(#[$inner])* #[serde(skip_serializing_if = "crate::wire::is_default")] pub $field: $type,)*
        }
    )*};
}
pub(crate) use api_structs;

mod cluster;
mod devices;
mod gang;
mod pod;
mod scalar;
mod storage;
mod topology;
mod workload;

use berth_engine::model::Name;

pub use cluster::*;
pub use devices::*;
pub use gang::*;
pub use pod::*;
pub use scalar::*;
pub use storage::*;
pub use topology::*;
pub use workload::*;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

api_structs! {
    pub struct Document<Spec, Status> {
        pub metadata: Metadata,
        pub spec: Spec,
        pub status: Status,
    }

    /// An object of which only the metadata is read.
    pub struct PartialObjectMetadata {
        pub metadata: Metadata,
    }

    pub struct Nothing {}

    pub struct Metadata {
        pub name: Name,
        pub generate_name: Name,
        pub namespace: Name,
        pub uid: Name,
        pub resource_version: Name,
        pub creation_timestamp: Option<Timestamp>,
        pub deletion_timestamp: Option<Timestamp>,
        pub labels: Pairs<Name>,
        pub annotations: Annotations,
        pub owner_references: Vec<OwnerReference>,
    }

    pub struct OwnerReference {
        pub api_version: Name,
        pub kind: Name,
        pub name: Name,
        pub uid: Name,
        pub controller: bool,
    }

    pub struct LabelSelector {
        pub match_labels: Pairs<Name>,
        pub match_expressions: Vec<Expression>,
    }

    pub struct Expression {
        pub key: Name,
        pub operator: Name,
        pub values: Vec<Name>,
    }

    pub struct NodeSelector {
        pub node_selector_terms: Vec<NodeTerm>,
    }

    pub struct NodeTerm {
        pub match_expressions: Vec<Expression>,
        pub match_fields: Vec<Expression>,
    }

    pub struct Requirements {
        pub requests: Quantities,
        pub limits: Quantities,
    }
}
