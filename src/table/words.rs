//! Numbers and lists, as people read them.

use berth_engine::model::{Amount, CPU, Resources};

/// `50,000`
pub fn number(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

/// `1 pod`, `2 pods`
pub fn count(how_many: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(how_many), if how_many == 1 { "" } else { "s" })
}

/// `45s`, `12m`, `3h05m`, `2d4h`
pub fn length_of_time(seconds: f64) -> String {
    let in_units = |unit: f64| (seconds / unit).round() as u64;
    match (in_units(1.0), in_units(60.0), in_units(3600.0)) {
        (seconds @ ..100, ..) => format!("{seconds}s"),
        (_, minutes @ ..60, _) => format!("{minutes}m"),
        (_, minutes @ ..2880, _) => format!("{}h{:02}m", minutes / 60, minutes % 60),
        (.., hours) => format!("{}d{}h", hours / 24, hours % 24),
    }
}

/// Exact where that is short, and otherwise to a tenth of a core or of a binary unit.
pub fn rounded(resource: &str, amount: i64) -> String {
    const UNITS: [(i64, &str); 4] = [(1 << 50, "Pi"), (1 << 40, "Ti"), (1 << 30, "Gi"), (1 << 20, "Mi")];
    let exact = Amount(resource, amount).to_string();
    let unit = if resource == CPU { Some((1000, "")) } else { UNITS.into_iter().find(|(size, _)| amount >= *size) };
    match unit {
        Some((size, suffix)) if exact.len() > 5 => {
            format!("{}{suffix}", (amount as f64 / size as f64 * 10.0).round() / 10.0)
        }
        _ => exact,
    }
}

/// `cpu 2, memory 1.5Gi`
pub fn amounts(resources: &Resources) -> String {
    let each = resources.iter().map(|(resource, amount)| format!("{resource} {}", rounded(resource, amount)));
    each.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_amounts_are_rounded_and_short_ones_stay_exact() {
        let cases =
            [("cpu", 250), ("cpu", 1500), ("cpu", 21_333), ("memory", 8_000_000_000), ("memory", 91_625_968_981)];
        assert_eq!(
            cases.map(|(resource, amount)| rounded(resource, amount)),
            ["250m", "1500m", "21.3", "8G", "85.3Gi"]
        );
        assert_eq!(rounded("pods", 550_000), "550000");
    }
}
