//! `world` plays the cluster, `random` makes clusters from a seed, and the rest pin behaviour with them.

mod eviction_properties;
mod evictions;
mod gangs;
mod index;
mod layers;
mod over_time;
mod promises;
mod random;
mod sharing_properties;
mod volumes;
mod work;
mod world;
