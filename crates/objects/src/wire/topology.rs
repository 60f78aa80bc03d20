//! Kueue's and KAI's Topology.

use berth_engine::model::Name;

use super::{Document, Nothing};

pub type TopologyLevels = Document<TopologySpec, Nothing>;

api_structs! {
    pub struct TopologySpec {
        pub levels: Vec<TopologyLevel>,
    }

    pub struct TopologyLevel {
        pub node_label: Name,
        pub alias: Name,
    }
}
