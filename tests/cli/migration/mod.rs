//! The move from Volcano or YuniKorn, on a real API server. Neither runs: `peers` has the objects that they leave.

mod audit;
mod guide;
mod peers;
