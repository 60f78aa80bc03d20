//! What a team installs: the image, the chart, the admission policies and the monitoring.

mod admission;
mod chart;
mod helm;
mod image;
mod measured_load;
mod monitoring;
mod validation;
