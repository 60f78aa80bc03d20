//! Some pods can run only on some nodes, as on one model of GPU. Others should leave those nodes to them.

use std::collections::BTreeMap;

/// What a pod pays for each GPU that it takes, on nodes that are wanted in full by pods that can go nowhere else.
const WEIGHT_OF_SCARCITY: f64 = 0.3;
const MAX_DEMANDS: usize = 64;
const ROUNDS: usize = 64;

/// All the demands, or the largest if there are too many. Equal ones stay or go together, so their order plays no part.
pub fn largest_demands<T>(demands: &[(T, f64)]) -> impl Iterator<Item = &(T, f64)> {
    let mut sizes: Vec<f64> = demands.iter().map(|&(_, size)| size).collect();
    sizes.sort_by(|a, b| b.total_cmp(a));
    let too_small = sizes.get(MAX_DEMANDS).copied().unwrap_or(0.0);
    demands.iter().filter(move |&&(_, size)| size > too_small)
}

/// For each node, the waste that taking one part of its GPUs counts as.
///
/// `gpus` has each node's. Each of the [`largest_demands`] has the positions of the nodes that it can use, and its size.
pub fn scarcity_prices(gpus: &[f64], mut demands: Vec<(Vec<usize>, f64)>) -> Vec<f64> {
    for (nodes, _) in &mut demands {
        nodes.retain(|&node| gpus[node] > 0.0);
    }
    demands.retain(|(nodes, _)| !nodes.is_empty());
    demands.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    // As if the mix filled the cluster.
    let scale = gpus.iter().sum::<f64>() / demands.iter().map(|(_, size)| size).sum::<f64>();
    let nodes_with_gpus = gpus.iter().filter(|&&count| count > 0.0).count();
    demands.retain(|(nodes, _)| nodes.len() < nodes_with_gpus);

    // Nodes that the same demands can use are one pool.
    let mut wanted_by = vec![0u64; gpus.len()];
    for (number, (nodes, _)) in demands.iter().enumerate() {
        for &node in nodes {
            wanted_by[node] |= 1 << number;
        }
    }
    let mut pools: BTreeMap<u64, Pool> = BTreeMap::new();
    for (&demands, &count) in wanted_by.iter().zip(gpus).filter(|&(&demands, _)| demands != 0) {
        pools.entry(demands).or_insert(Pool { gpus: 0.0, appeal: 1.0, load: 0.0 }).gpus += count;
    }
    // Each demand spreads over its pools, and moves from the fuller to the emptier.
    for _ in 0..ROUNDS {
        pools.values_mut().for_each(|pool| pool.load = 0.0);
        for (number, (_, size)) in demands.iter().enumerate() {
            let is_open = |demands: u64| demands & (1 << number) != 0;
            let in_all: f64 = pools.iter().filter(|(it, _)| is_open(**it)).map(|(_, it)| it.gpus * it.appeal).sum();
            for (_, pool) in pools.iter_mut().filter(|(it, _)| is_open(**it)) {
                pool.load += scale * size * pool.appeal / in_all;
            }
        }
        pools.values_mut().for_each(|pool| pool.appeal /= pool.load.clamp(0.01, 100.0).sqrt());
    }
    let price = |demands| pools.get(demands).map_or(0.0, |pool| WEIGHT_OF_SCARCITY * pool.load.min(1.0).powi(2));
    wanted_by.iter().map(price).collect()
}

#[derive(Clone)]
struct Pool {
    gpus: f64,
    appeal: f64,
    /// The part of its GPUs that the demands take.
    load: f64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_demand_with_a_choice_leaves_a_node_to_one_that_has_none() {
        // Node 0 is all that the first demand has, so the second goes to node 1 and fills half of it.
        let demands = vec![(vec![0], 8.0), (vec![0, 1], 4.0), (vec![0, 1, 2], 12.0)];
        let prices = scarcity_prices(&[8.0; 3], demands.clone());
        for (price, load) in prices.iter().zip([1.0, 0.5, 0.0]) {
            assert!((price - WEIGHT_OF_SCARCITY * load * load).abs() < 0.001, "{prices:?}");
        }
        assert_eq!(scarcity_prices(&[8.0; 3], demands.into_iter().rev().collect()), prices);
    }

    #[test]
    fn nothing_is_scarce_that_every_demand_or_none_can_use() {
        assert_eq!(scarcity_prices(&[8.0, 0.0, 4.0], vec![(vec![0, 2], 99.0), (vec![1], 5.0)]), [0.0; 3]);
        assert_eq!(scarcity_prices(&[0.0], Vec::new()), [0.0]);
    }
}
