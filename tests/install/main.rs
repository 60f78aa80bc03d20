//! What a team installs: the image, the chart, the admission policies and the monitoring.

mod admission;
mod chart;
mod helm;
mod image;
mod monitoring;
mod validation;
