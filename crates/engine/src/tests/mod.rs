//! `world` plays the cluster, and `rules` says on its own where a pod may run. `tape` runs properties on the clusters
//! that `random` and `small` make, and `transcript` prints one that fails. The rest pin behaviour with them.

mod backlog;
mod devices;
mod domain_properties;
mod domains;
mod eviction_properties;
mod evictions;
mod gang_search;
mod gangs;
mod index;
mod layers;
mod over_time;
mod plugins;
mod promises;
mod random;
mod rollback;
mod rules;
mod sharing_properties;
mod shrink;
mod shrunk_cases;
mod small;
mod tape;
mod topology;
mod transcript;
mod victim_search;
mod volumes;
mod work;
mod world;
