//! A real etcd and kube-apiserver on loopback, for Berth's tests and benchmarks (internal).
//!
//! ```text
//! Cluster ── starts ──> etcd, kube-apiserver, and on request kube-scheduler and kube-controller-manager
//!    ├── Api       blocking JSON calls, as the administrator
//!    ├── Kubelet   starts the pods that are bound, and ends those that are deleted
//!    └── Process   any program of the test's, such as `berth run`
//! Relay             TCP from one port to another, as a proxy or a slow link
//! Dashboard         a Berth that serves its page and its API
//! Browser           headless Chromium
//! ```
//!
//! Each part ends when it is dropped. This is test code, so a call that fails panics unless it returns a `Result`.
//!
//! ```no_run
//! use berth_testkit::{Cluster, binary, node, pod, wait_for};
//!
//! let Some(cluster) = Cluster::start() else { return };
//! cluster.create_all(&[node("n1", "4"), pod("a", "1")]);
//! let _berth = cluster.spawn("berth", binary().arg("run"));
//! assert_eq!(wait_for("a to be bound", || cluster.node_of("a")), "n1");
//! ```

pub mod devices;

mod api;
mod binary;
mod browser;
mod cluster;
mod dashboard;
mod kubelet;
mod objects;
mod process;
mod relay;
mod wait;

pub use api::{Api, Failure, http_get};
pub use binary::{binary, crds};
pub use browser::Browser;
pub use cluster::{ApiServer, Cluster};
pub use dashboard::{Dashboard, Response};
pub use kubelet::Kubelet;
pub use objects::{
    With, berth_settings, collection, command, config_map, merged, namespace, node, path_of, pod, pod_group,
    priority_class, queue, volcano_config, yaml, yunikorn_config,
};
pub use process::{Process, free_port, program, skip};
pub use relay::Relay;
pub use wait::{holds_for, wait_for, wait_until};
