//! Kubernetes' additions to CEL: quantities, semantic versions and regular expressions.

use std::any::Any;
use std::cmp::Ordering;

use berth_quantity::{LARGEST, UNIT};
use cel::common::types::{CelBool, CelDouble, CelInt, CelList, CelString, DYN_TYPE, Kind, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::{DeclarationError, Env, ExecutionError, add_member_overload, add_overload};
use regex_lite::{Regex, RegexBuilder};
use semver::Version;

use super::meter;
use crate::Millis;

/// Stands in for `==`, which in Kubernetes refuses to compare a quantity or a version with anything else.
pub const EQUALS: &str = "@equals";
const MAX_REGEX_BYTES: usize = 1 << 17;
const COST_OF_COMPILING: usize = 1000;
const COST_OF_A_SEARCHED_BYTE: usize = 50;

type Outcome<T> = Result<T, ExecutionError>;

#[derive(Clone, Debug)]
pub struct Quantity(pub Millis);

#[derive(Clone, Debug)]
pub struct Semver(pub Version);

trait Ordered {
    fn order(&self, other: &Self) -> Ordering;
}

impl Ordered for Quantity {
    fn order(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl Ordered for Semver {
    fn order(&self, other: &Self) -> Ordering {
        self.0.cmp_precedence(&other.0)
    }
}

macro_rules! opaque_value {
    ($type:ident, $name:literal) => {
        impl StaticVal for $type {}

        impl Val for $type {
            fn get_type(&self) -> &Type {
                Self::cel_type()
            }

            fn cel_type() -> &'static Type {
                static TYPE: Type = Type::simple_type(Kind::Opaque, $name);
                &TYPE
            }

            fn equals(&self, other: &dyn Val) -> bool {
                other.downcast_ref::<Self>().is_some_and(|other| self.order(other).is_eq())
            }

            fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
                Box::new(self.clone())
            }

            fn as_any(&self) -> Option<&dyn Any> {
                Some(self)
            }
        }
    };
}

opaque_value!(Quantity, "kubernetes.Quantity");
opaque_value!(Semver, "kubernetes.Semver");

pub fn add(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(EQUALS, EQUALS, vec![DYN_TYPE, DYN_TYPE], equals)?;

    add_overload!(env, fn quantity: (CelString) -> Result<Quantity>)?;
    add_overload!(env, fn is_quantity: (CelString) -> CelBool)?;
    add_overload!(env, fn sign: (Quantity) -> CelInt)?;
    add_member_overload!(env, fn compare_to: (Quantity, Quantity) -> CelInt)?;
    add_member_overload!(env, fn is_greater_than: (Quantity, Quantity) -> CelBool)?;
    add_member_overload!(env, fn is_less_than: (Quantity, Quantity) -> CelBool)?;
    add_member_overload!(env, fn plus: (Quantity, Quantity) -> Quantity, name = "add")?;
    add_member_overload!(env, fn plus_units: (Quantity, CelInt) -> Quantity, name = "add")?;
    add_member_overload!(env, fn minus: (Quantity, Quantity) -> Quantity, name = "sub")?;
    add_member_overload!(env, fn minus_units: (Quantity, CelInt) -> Quantity, name = "sub")?;
    add_member_overload!(env, fn is_integer: (Quantity) -> CelBool)?;
    add_member_overload!(env, fn as_integer: (Quantity) -> Result<CelInt>)?;
    add_member_overload!(env, fn as_approximate_float: (Quantity) -> CelDouble)?;

    add_overload!(env, fn strict_semver: (CelString) -> Result<Semver>, name = "semver")?;
    add_overload!(env, fn semver: (CelString, CelBool) -> Result<Semver>)?;
    add_overload!(env, fn is_strict_semver: (CelString) -> CelBool, name = "isSemver")?;
    add_overload!(env, fn is_semver: (CelString, CelBool) -> CelBool)?;
    add_member_overload!(env, fn compare_to: (Semver, Semver) -> CelInt)?;
    add_member_overload!(env, fn is_greater_than: (Semver, Semver) -> CelBool)?;
    add_member_overload!(env, fn is_less_than: (Semver, Semver) -> CelBool)?;
    add_member_overload!(env, fn major: (Semver) -> CelInt)?;
    add_member_overload!(env, fn minor: (Semver) -> CelInt)?;
    add_member_overload!(env, fn patch: (Semver) -> CelInt)?;

    add_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>)?;
    add_member_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>)?;
    add_member_overload!(env, fn find: (CelString, CelString) -> Result<CelString>)?;
    add_member_overload!(env, fn find_all: (CelString, CelString) -> Result<CelList>)
}

fn fail(message: String) -> ExecutionError {
    ExecutionError::function_error("", message)
}

fn equals<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Outcome<CowVal<'b, 'v>> {
    let [left, right] = &arguments[..] else { return Err(ExecutionError::invalid_argument_count(2, arguments.len())) };
    let [left_type, right_type] = [left, right].map(|value| value.get_type().name());
    if left_type != right_type && [Quantity::cel_type().name(), Semver::cel_type().name()].contains(&left_type) {
        return Err(fail(format!("no such overload: {left_type} == {right_type}")));
    }
    Ok(CowVal::owned(CelBool::from(left.equals(right.as_ref()))))
}

fn compare_to<T: Ordered>(a: &T, b: &T) -> CelInt {
    (a.order(b) as i64).into()
}

fn is_greater_than<T: Ordered>(a: &T, b: &T) -> CelBool {
    a.order(b).is_gt().into()
}

fn is_less_than<T: Ordered>(a: &T, b: &T) -> CelBool {
    a.order(b).is_lt().into()
}

fn quantity(text: &CelString) -> Outcome<Quantity> {
    berth_quantity::parse(text.inner()).map(Quantity).ok_or_else(|| fail(format!("{:?} is no quantity", text.inner())))
}

fn is_quantity(text: &CelString) -> CelBool {
    quantity(text).is_ok().into()
}

fn sign(quantity: &Quantity) -> CelInt {
    (quantity.0.signum() as i64).into()
}

fn plus(a: &Quantity, b: &Quantity) -> Quantity {
    Quantity(a.0.saturating_add(b.0))
}

fn minus(a: &Quantity, b: &Quantity) -> Quantity {
    Quantity(a.0.saturating_sub(b.0))
}

fn units(count: &CelInt) -> Quantity {
    Quantity(Millis::from(*count.inner()) * UNIT as Millis)
}

fn plus_units(a: &Quantity, b: &CelInt) -> Quantity {
    plus(a, &units(b))
}

fn minus_units(a: &Quantity, b: &CelInt) -> Quantity {
    minus(a, &units(b))
}

fn is_integer(quantity: &Quantity) -> CelBool {
    as_integer(quantity).is_ok().into()
}

fn as_integer(quantity: &Quantity) -> Outcome<CelInt> {
    let size = quantity.0.unsigned_abs();
    if size > LARGEST || !size.is_multiple_of(UNIT) {
        return Err(fail("cannot convert value to integer".into()));
    }
    Ok(((quantity.0 / UNIT as Millis) as i64).into())
}

fn as_approximate_float(quantity: &Quantity) -> CelDouble {
    (quantity.0 as f64 / UNIT as f64).into()
}

fn strict_semver(text: &CelString) -> Outcome<Semver> {
    semver(text, &false.into())
}

fn semver(text: &CelString, normalize: &CelBool) -> Outcome<Semver> {
    let text = text.inner();
    let parsed = if *normalize.inner() { normalized(text).parse() } else { text.parse() };
    parsed.map(Semver).map_err(|_| fail(format!("{text:?} is no semantic version")))
}

/// Without a leading `v` or leading zeros, and with all three parts.
fn normalized(version: &str) -> String {
    let without_zeros = |part: &str| {
        let rest = part.trim_start_matches('0');
        let was_zero = rest.len() < part.len() && !rest.starts_with(|first: char| first.is_ascii_digit());
        if was_zero { format!("0{rest}") } else { rest.to_owned() }
    };
    let mut parts: Vec<String> =
        version.strip_prefix('v').unwrap_or(version).splitn(3, '.').map(without_zeros).collect();
    parts.resize(3, "0".into());
    parts.join(".")
}

fn is_strict_semver(text: &CelString) -> CelBool {
    strict_semver(text).is_ok().into()
}

fn is_semver(text: &CelString, normalize: &CelBool) -> CelBool {
    semver(text, normalize).is_ok().into()
}

fn major(version: &Semver) -> CelInt {
    (version.0.major as i64).into()
}

fn minor(version: &Semver) -> CelInt {
    (version.0.minor as i64).into()
}

fn patch(version: &Semver) -> CelInt {
    (version.0.patch as i64).into()
}

/// One that is to search so many bytes.
fn regex(pattern: &CelString, bytes: usize) -> Outcome<Regex> {
    // A short pattern may compile to a large one, so each is charged as if it did.
    meter::charge(COST_OF_COMPILING + COST_OF_A_SEARCHED_BYTE * bytes)?;
    let compiled = RegexBuilder::new(pattern.inner()).size_limit(MAX_REGEX_BYTES).build();
    compiled.map_err(|error| fail(format!("{:?} is no regular expression: {error}", pattern.inner())))
}

fn matches(text: &CelString, pattern: &CelString) -> Outcome<CelBool> {
    Ok(regex(pattern, text.inner().len())?.is_match(text.inner()).into())
}

fn find(text: &CelString, pattern: &CelString) -> Outcome<CelString<'static>> {
    let found = regex(pattern, text.inner().len())?.find(text.inner());
    Ok(found.map_or("", |found| found.as_str()).to_owned().into())
}

fn find_all(text: &CelString, pattern: &CelString) -> Outcome<CelList<'static>> {
    // Each match may take a search of the whole text.
    let regex = regex(pattern, text.inner().len().pow(2) / 8)?;
    let found = regex.find_iter(text.inner()).map(|found| Box::new(CelString::from(found.as_str().to_owned())) as _);
    Ok(found.collect::<Vec<Box<dyn Val>>>().into())
}
