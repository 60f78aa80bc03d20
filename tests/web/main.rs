//! The dashboard and its API, through the binary. The tests that need Chromium, or etcd and kube-apiserver, are
//! skipped aloud where those are missing.

mod api;
mod fixture;
mod guard;
mod jobs;
mod live;
mod metrics;
mod outage;
mod page;
mod replay;
mod yunikorn;
