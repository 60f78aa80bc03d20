//! The controllers, through `berth run` on a real API server with a stand-in for the kubelet.
//!
//! The definitions are those of `berth crds`, or the files in the folder that `BERTH_TEST_CRDS` names, such as
//! Volcano's own. An API server is slow to start, so each test plays several stories on one, each in its own namespace.

mod commands;
mod definitions;
mod jobs;
mod makers;
mod placeholders;
mod stage;
mod webhooks;
