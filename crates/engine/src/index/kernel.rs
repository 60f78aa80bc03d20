//! The vector kernel: an upper bound on the load score of a run of nodes, in single precision.
//!
//! It only ever decides which nodes are worth scoring exactly, so the instruction set cannot change a result. It rounds
//! as the exact scores do, after a nudge that outweighs its own error, so it is nearly always the exact score itself.

use std::ops::Range;

use fixedbitset::Block;
use multiversion::multiversion;
use smallvec::SmallVec;

use super::layout::Layout;
use crate::amounts::Resource;
use crate::cluster::PodShape;
use crate::plugins::scores::KernelTerms;

/// A percentage is off by less than 1e-4 in single precision.
const NUDGE: f32 = 1e-3;
/// A fraction of a node is off by less than this.
const DOUBT: f32 = 1e-5;

/// What a pod asks of one resource.
#[derive(Clone, Copy)]
struct Asked {
    amount: f32,
    /// The points for filling a whole node with it.
    slope: f32,
    /// The fraction above which a node has no room.
    full: f32,
}

#[derive(Clone)]
pub struct Bound {
    cpu: Asked,
    memory: Asked,
    others: SmallVec<[(Resource, Asked); 1]>,
    constant: f32,
    /// How far a bound is above the score, rounding aside.
    slack: f32,
    scoring: [f32; 2],
    least: f32,
    most: f32,
    balance: f32,
}

impl Bound {
    pub fn new(shape: &PodShape, terms: &KernelTerms) -> Self {
        let asked = |resource| {
            let amount = shape.need.get(resource);
            let slopes = terms.slopes.iter().filter(|(each, _)| *each == resource);
            Asked {
                amount: amount as f32,
                slope: slopes.map(|(_, slope)| slope).sum::<f64>() as f32,
                full: if amount > 0 { 1.0 + DOUBT } else { f32::INFINITY },
            }
        };
        let weights = [terms.least_requested, terms.most_requested, terms.balanced_resource];
        let whole_points: f64 = weights.iter().map(|weight| 100.0 * f64::from(weight.abs())).sum();
        let slopes: f64 = terms.slopes.iter().map(|(_, slope)| slope.abs()).sum();
        let opaque = if terms.has_opaque_score { terms.constant.abs() } else { 0.0 };
        let fractional = slopes + terms.node_sort_policy + opaque;
        // Sums of whole points are exact up to 2^24. Anything else needs slack for rounding.
        let slack = if fractional == 0.0 && whole_points < 16e6 { 0.0 } else { (whole_points + fractional) * 2e-6 };
        let is_other = |resource: &Resource| ![Resource::CPU, Resource::MEMORY, Resource::PODS].contains(resource);
        let others = shape.need.iter().map(|(resource, _)| resource).filter(is_other);
        Self {
            cpu: asked(Resource::CPU),
            memory: asked(Resource::MEMORY),
            others: others.map(|resource| (resource, asked(resource))).collect(),
            constant: (terms.constant + slack) as f32,
            slack: slack as f32,
            scoring: shape.scoring.map(|amount| amount as f32),
            least: terms.least_requested as f32,
            most: terms.most_requested as f32,
            balance: terms.balanced_resource as f32,
        }
    }

    /// A score that `count` of these nodes are likely to beat, and few others. It may be minus infinity.
    pub fn floor(&self, bounds: &[f32], count: usize) -> f32 {
        nth_peak(bounds, count) - if self.slack == 0.0 { 0.5 } else { 2.0 * self.slack }
    }
}

/// Bounds the rows into `bounds`, which is as long, with minus infinity for those that surely lack room.
#[multiversion(targets("x86_64+avx2+fma", "x86_64+sse4.1"))]
pub fn bound_rows(bound: &Bound, layout: &Layout, rows: Range<usize>, bounds: &mut [f32]) {
    // With every column cut to one length, the loops need no checks of their indices and so are vectorised.
    let count = bounds.len();
    let column = |column| &<[f32]>::split_at(column, rows.start).1[..count];
    let columns = |resource| layout.columns(resource).map(|each| (column(&each.used), column(&each.unit)));
    let (Some((cpu_used, cpu_unit)), Some((memory_used, memory_unit))) =
        (columns(Resource::CPU), columns(Resource::MEMORY))
    else {
        return bounds.fill(f32::NEG_INFINITY);
    };
    let base = column(&layout.base);
    let cpu_scoring = column(&layout.scoring[0]);
    let memory_scoring = column(&layout.scoring[1]);
    let Bound { cpu, memory, constant, scoring, least, most, balance, .. } = *bound;
    let gpu = bound.others.iter().find(|(resource, _)| *resource == Resource::GPU);
    let top = 100.0 + NUDGE.copysign(balance);

    // One pass does all of the usual case.
    let balance_of_two = if gpu.is_some() { 0.0 } else { balance };
    for at in 0..count {
        let cpu_load = cpu_used[at] + cpu.amount * cpu_unit[at];
        let memory_load = memory_used[at] + memory.amount * memory_unit[at];
        let cpu_scored = cpu_scoring[at] + scoring[0] * cpu_unit[at];
        let memory_scored = memory_scoring[at] + scoring[1] * memory_unit[at];
        let points = (base[at] + constant + cpu.slope * cpu_load + memory.slope * memory_load)
            + least * mean_percent(cpu_scored, memory_scored, 100.0 + NUDGE.copysign(least), -100.0)
            + balance_of_two * (top - (at_most_one(cpu_load) - at_most_one(memory_load)).abs() * 50.0).floor();
        bounds[at] = if (cpu_load > cpu.full) | (memory_load > memory.full) { f32::NEG_INFINITY } else { points };
    }

    for &(resource, asked) in &bound.others {
        let Some((used, unit)) = columns(resource) else { return bounds.fill(f32::NEG_INFINITY) };
        for at in 0..count {
            let fraction = used[at] + asked.amount * unit[at];
            bounds[at] = if fraction > asked.full { f32::NEG_INFINITY } else { bounds[at] + asked.slope * fraction };
        }
    }
    if most != 0.0 {
        for at in 0..count {
            let cpu_scored = cpu_scoring[at] + scoring[0] * cpu_unit[at];
            let memory_scored = memory_scoring[at] + scoring[1] * memory_unit[at];
            bounds[at] += most * mean_percent(cpu_scored, memory_scored, NUDGE.copysign(most), 100.0);
        }
    }
    if let Some((&(_, gpu), (gpu_used, gpu_unit))) = gpu.zip(columns(Resource::GPU)).filter(|_| balance != 0.0) {
        for at in 0..count {
            let a = at_most_one(cpu_used[at] + cpu.amount * cpu_unit[at]);
            let b = at_most_one(memory_used[at] + memory.amount * memory_unit[at]);
            let c = at_most_one(gpu_used[at] + gpu.amount * gpu_unit[at]);
            let deviation = ((a - b) * (a - b) + (b - c) * (b - c) + (c - a) * (c - a)).sqrt();
            bounds[at] += balance * (top - deviation * (100.0 / 3.0)).floor();
        }
    }
}

/// Sets a bit in `sure` for each row that surely has room, and in `in_doubt` for each that is too close to call.
#[multiversion(targets("x86_64+avx2+fma", "x86_64+sse4.1"))]
pub fn find_room(bound: &Bound, layout: &Layout, sure: &mut [Block], in_doubt: &mut [Block]) {
    const WORD: usize = Block::BITS as usize;
    let all_asked = [(Resource::CPU, bound.cpu), (Resource::MEMORY, bound.memory)];
    let mut columns: SmallVec<[_; 3]> = SmallVec::new();
    for (resource, asked) in all_asked.iter().chain(&bound.others).filter(|(_, asked)| asked.amount > 0.0) {
        let Some(of_resource) = layout.columns(*resource) else { return };
        columns.push((asked.amount, of_resource));
    }
    for (word, base) in layout.base.chunks(WORD).enumerate() {
        // How full the fullest resource of each row would be.
        let mut fullest = [f32::INFINITY; WORD];
        for (fullest, &base) in fullest.iter_mut().zip(base) {
            *fullest = if base == f32::NEG_INFINITY { f32::INFINITY } else { 0.0 };
        }
        for (amount, of_resource) in &columns {
            let rows = of_resource.used[word * WORD..].iter().zip(&of_resource.unit[word * WORD..]);
            for (fullest, (used, unit)) in fullest.iter_mut().zip(rows) {
                // A comparison here becomes a masked store, which is several times slower on AMD's processors.
                *fullest = fullest.max(used + amount * unit);
            }
        }
        let below = |limit: f32| {
            let mut flags = [0_u8; WORD];
            for (flag, &fullest) in flags.iter_mut().zip(&fullest) {
                *flag = u8::from(fullest <= limit);
            }
            let mut bits = 0;
            for (byte, &eight) in flags.as_chunks::<8>().0.iter().enumerate() {
                // The product gathers the lowest bit of each of the eight bytes in its top byte.
                bits |= ((u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as Block) << (8 * byte);
            }
            bits
        };
        sure[word] = below(1.0 - DOUBT);
        in_doubt[word] = below(1.0 + DOUBT) & !sure[word];
    }
}

/// A value that at least `count` of the bounds reach, near the highest such.
///
/// The bounds are dealt into lanes and each lane's peak is kept, which is far cheaper than a selection.
#[multiversion(targets("x86_64+avx2+fma"))]
fn nth_peak(bounds: &[f32], count: usize) -> f32 {
    const LANES: usize = 256;
    if 2 * count > LANES.min(bounds.len()) {
        return f32::NEG_INFINITY;
    }
    let raise = |peaks: &mut [f32], by: &[f32]| {
        for (peak, &other) in peaks.iter_mut().zip(by) {
            *peak = peak.max(other);
        }
    };
    let mut peaks = &mut [f32::NEG_INFINITY; LANES][..];
    for chunk in bounds.chunks(LANES) {
        raise(peaks, chunk);
    }
    while peaks.len() >= 4 * count {
        let (kept, folded) = peaks.split_at_mut(peaks.len() / 2);
        raise(kept, folded);
        peaks = kept;
    }
    *peaks.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a)).1
}

/// `leastrequested` or `mostrequested`, from the used fractions of CPU and memory.
#[inline(always)]
fn mean_percent(cpu: f32, memory: f32, empty: f32, toward: f32) -> f32 {
    (((empty + toward * at_most_one(cpu)).floor() + (empty + toward * at_most_one(memory)).floor()) * 0.5).floor()
}

/// Unlike `f32::min`, which must handle NaN, this is one instruction.
#[inline(always)]
fn at_most_one(fraction: f32) -> f32 {
    if fraction < 1.0 { fraction } else { 1.0 }
}
