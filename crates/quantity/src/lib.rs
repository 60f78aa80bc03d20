//! The syntax of Kubernetes' quantities, such as `100m`, `1.5Gi` and `1e3`. Objects and device selectors both have them.

/// One whole unit, in thousandths.
pub const UNIT: u128 = 1000;
/// The largest quantity, in thousandths.
pub const LARGEST: u128 = i64::MAX as u128 * UNIT;

/// The greatest power of ten that a `u128` holds. It is far over [`LARGEST`].
const MAX_TRAILING_ZEROS: i64 = 38;
/// After so many zeros below the point even `Ei` gives less than a thousandth, so more change nothing.
const MAX_LEADING_ZEROS: i64 = 20;

/// A quantity as the API server stores it: in thousandths, rounded away from zero, and no larger than [`LARGEST`].
pub fn parse(text: &str) -> Option<i128> {
    let signed = text.trim();
    let (whole, rest) = split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed));
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let (twos, tens) = scale(suffix).filter(|_| !signed.is_empty())?;
    let size = millis(whole, fraction, twos, tens) as i128;
    Some(if signed.starts_with('-') { -size } else { size })
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The powers of two and of ten that a suffix stands for.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    Some(match suffix {
        "" => (0, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    })
}

/// `whole.fraction` × 2^`twos` × 10^`tens` in thousandths, rounded up. It is exact for any number of digits.
fn millis(whole: &str, fraction: &str, twos: u32, tens: i32) -> u128 {
    let digits = whole.bytes().chain(fraction.bytes()).map(|digit| u128::from(digit - b'0'));
    let count = (whole.len() + fraction.len()) as i64;
    let point = whole.len() as i64 + i64::from(tens) + 3;
    let above = point.clamp(0, count) as usize;

    let zeros = (point - count).clamp(0, MAX_TRAILING_ZEROS) as u32;
    let integer = digits.clone().take(above).fold(0u128, |sum, digit| sum.saturating_mul(10).saturating_add(digit));
    let integer = integer.saturating_mul(10u128.pow(zeros)).saturating_mul(1 << twos);

    // Long multiplication of what lies below the point, from its last digit up.
    let leading_zeros = std::iter::repeat_n(0, (-point).clamp(0, MAX_LEADING_ZEROS) as usize);
    let below = digits.rev().take(count as usize - above).chain(leading_zeros);
    let (carry, inexact) = below.fold((0, false), |(carry, inexact), digit| {
        let product = (digit << twos) + carry;
        (product / 10, inexact || !product.is_multiple_of(10))
    });
    integer.saturating_add(carry + u128::from(inexact)).min(LARGEST)
}
