//! The offline commands, run as a user runs them. `berth` starts the binary, and `objects` writes its input.

mod berth;
mod objects;

mod advice;
mod backlog;
mod check;
mod configuration;
mod conformance;
mod devices;
mod explain;
mod live;
mod manual;
mod migration;
mod node_plugins;
mod operators;
mod own_terms;
mod plan;
mod replay;
mod scenarios;
mod settings;
mod tables;
mod usage;
mod what_if;
