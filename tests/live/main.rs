//! `berth run` against a real etcd and kube-apiserver. Each test has a cluster of its own, and is skipped aloud where
//! the programs are missing: `export K8S_BIN=$(scripts/kubernetes)`.

mod binding;
mod bursts;
mod cards;
mod coscheduling;
mod credentials;
mod devices;
mod eviction;
mod harness;
mod lease;
mod own_namespace;
mod pod_groups;
mod proxies;
mod queue_switch;
mod recording;
mod refusals;
mod reload;
mod settings;
mod shadow;
mod startup;
mod status;
mod usage;
mod volumes;
