//! What a card's free part is expected to leave unused.
//!
//! That some share would fit a remainder says little: a thousand remainders may be waiting for the same ten shares. So
//! each size of share gets a price. Every way to fill a card is weighted by the prices of its shares, and by how little
//! it leaves. The prices are adjusted until the ways, taken together, use each size as often as the mix has it.
//!
//! This is the dual of the cutting-stock problem, smoothed, and solved by iterative scaling.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::WHOLE;

/// A way that leaves this much more of a card is e times less likely.
const TOLERANCE: f64 = WHOLE as f64 / 60.0;
const ROUNDS: usize = 120;
/// Rarer sizes than these are left out.
const MAX_SIZES: usize = 48;

#[derive(Clone)]
struct Size {
    part: usize,
    /// Its fraction of the shares.
    frequency: f64,
    price: f64,
}

/// By free part, from 0 to [`WHOLE`]. `shares` has how many there are of each part of a card.
pub fn expected_waste(shares: &BTreeMap<usize, f64>) -> Vec<f64> {
    let mut commonest: Vec<(usize, f64)> = shares.iter().map(|(&part, &count)| (part, count)).collect();
    commonest.sort_by_key(|(_, count)| Reverse(count.to_bits()));
    commonest.truncate(MAX_SIZES);
    commonest.sort_by_key(|&(part, _)| part);
    let total: f64 = commonest.iter().map(|(_, count)| count).sum();
    let size = |&(part, count): &(usize, f64)| Size { part, frequency: count / total, price: count / total };
    let mut sizes: Vec<Size> = commonest.iter().map(size).collect();

    let left_as_is: Vec<f64> = (0..=WHOLE).map(|free| (-(free as f64) / TOLERANCE).exp()).collect();
    let mut weights = weights_of_fillings(&sizes, &left_as_is);
    for _ in 0..if sizes.is_empty() { 0 } else { ROUNDS } {
        adjust_prices(&mut sizes, &weights);
        let next = weights_of_fillings(&sizes, &left_as_is);
        if !next.iter().all(|weight| weight.is_normal()) {
            break;
        }
        weights = next;
    }
    let mut waste: Vec<f64> = weights.iter().map(|weight| -weight.ln() * TOLERANCE).collect();
    // An idle card can go whole.
    waste[WHOLE] = 0.0;
    waste
}

/// By free part, the sum of the weights of all the ways to fill it.
fn weights_of_fillings(sizes: &[Size], left_as_is: &[f64]) -> Vec<f64> {
    let mut weights = left_as_is.to_vec();
    for free in 0..=WHOLE {
        let fitting = sizes.iter().take_while(|size| size.part <= free);
        weights[free] += fitting.map(|size| size.price * weights[free - size.part]).sum::<f64>();
    }
    weights
}

fn adjust_prices(sizes: &mut [Size], weights: &[f64]) {
    // By free part, the sum of the weights of the ways from an idle card to there.
    let mut arrivals = vec![0.0; WHOLE + 1];
    arrivals[WHOLE] = 1.0;
    let mut uses = vec![0.0; sizes.len()];
    for free in (0..=WHOLE).rev() {
        let arrived = arrivals[free];
        for (size, used) in sizes.iter().zip(&mut uses).take_while(|(size, _)| arrived > 0.0 && size.part <= free) {
            arrivals[free - size.part] += arrived * size.price;
            *used += arrived * size.price * weights[free - size.part];
        }
    }
    let all_uses: f64 = uses.iter().sum();
    for (size, used) in sizes.iter_mut().zip(uses) {
        let of_a_card = size.part as f64 / WHOLE as f64;
        // A small share occurs many times in one filling, so its price moves in smaller steps.
        size.price *= (size.frequency * all_uses / used).powf((4.0 * of_a_card).min(0.5));
        // This keeps the weight of an idle card at 1, which is a waste of 0.
        size.price *= weights[WHOLE].powf(-0.5 * of_a_card);
    }
}
