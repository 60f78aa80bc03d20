//! How many pods Spark asks for, and how large. A field of the application stands over a key of its `sparkConf`.

use berth_engine::model::{CPU, MEMORY, Name, Resources};
use smol_str::ToSmolStr;

use super::{RoleSpec, Spec};
use crate::Quantity;
use crate::json::Field;

const MEBIBYTE: i64 = 1 << 20;
const DEFAULT_HEAP_MEBIBYTES: i64 = 1024;
const LEAST_OVERHEAD_MEBIBYTES: i64 = 384;

pub struct Sizes<'a> {
    pub spec: &'a Spec,
    pub at: &'a Field<'a>,
}

/// How to read one sort of value, and what to say if it cannot be.
type Reader<T> = (fn(&str) -> Option<T>, &'static str);

const COUNT: Reader<u32> = (|text| text.parse().ok(), "a whole number");
const MILLICORES: Reader<i64> = (|text| text.parse().ok().map(Quantity::millis), "a quantity such as 2 or 500m");
const FACTOR: Reader<f64> = (|text| text.parse().ok().filter(|it| (0.0..1e6).contains(it)), "a fraction such as 0.1");
const MEBIBYTES: Reader<i64> = (|text| java_size(text, "m"), "a size as Java writes it, such as 512m or 4g");
/// For the one setting whose bare number is bytes.
const BYTES_AS_MEBIBYTES: Reader<i64> = (|text| java_size(text, "b"), MEBIBYTES.1);

impl Sizes<'_> {
    pub fn executors(&self) -> u32 {
        let instances = self.spec.executor.instances.or_else(|| self.setting("spark.executor.instances", COUNT));
        let stated = self.spec.dynamic_allocation.clone().unwrap_or_default();
        if !stated.enabled && !self.is_on("spark.dynamicAllocation.enabled") {
            return instances.unwrap_or(1);
        }
        let initial =
            stated.initial_executors.or_else(|| self.setting("spark.dynamicAllocation.initialExecutors", COUNT));
        let fewest = stated.min_executors.or_else(|| self.setting("spark.dynamicAllocation.minExecutors", COUNT));
        instances.max(initial).max(fewest).unwrap_or(0)
    }

    /// `role` is `driver` or `executor`.
    pub fn requests(&self, role: &str, spec: &RoleSpec) -> Resources {
        let either = |field: &str, value: &Option<Name>, key: String, reader| {
            self.field(&format!("{role}.{field}"), value.as_ref(), reader).or_else(|| self.setting(&key, reader))
        };
        let cores = spec.cores.map(|cores| cores.to_smolstr());
        let cpu =
            either("coreRequest", &spec.core_request, format!("spark.kubernetes.{role}.request.cores"), MILLICORES)
                .or_else(|| either("cores", &cores, format!("spark.{role}.cores"), MILLICORES));

        let heap = either("memory", &spec.memory, format!("spark.{role}.memory"), MEBIBYTES);
        let heap = heap.unwrap_or(DEFAULT_HEAP_MEBIBYTES);
        let overhead =
            either("memoryOverhead", &spec.memory_overhead, format!("spark.{role}.memoryOverhead"), MEBIBYTES);
        let by_factor = || ((heap as f64 * self.overhead_factor(role)) as i64).max(LEAST_OVERHEAD_MEBIBYTES);
        let mut parts = vec![heap, overhead.unwrap_or_else(by_factor)];
        if role == "executor" && self.spec.r#type == "Python" {
            parts.extend(self.setting("spark.executor.pyspark.memory", MEBIBYTES));
        }
        if role == "executor" && self.is_on("spark.memory.offHeap.enabled") {
            parts.extend(self.setting("spark.memory.offHeap.size", BYTES_AS_MEBIBYTES));
        }
        let memory = parts.into_iter().fold(0, i64::saturating_add).saturating_mul(MEBIBYTE);
        Resources::from_iter([(CPU, cpu.unwrap_or(1000)), (MEMORY, memory)])
    }

    fn overhead_factor(&self, role: &str) -> f64 {
        let is_outside_the_jvm = matches!(self.spec.r#type.as_str(), "Python" | "R");
        self.setting(&format!("spark.{role}.memoryOverheadFactor"), FACTOR)
            .or_else(|| self.field("memoryOverheadFactor", self.spec.memory_overhead_factor.as_ref(), FACTOR))
            .or_else(|| self.setting("spark.kubernetes.memoryOverheadFactor", FACTOR))
            .unwrap_or(if is_outside_the_jvm { 0.4 } else { 0.1 })
    }

    fn is_on(&self, key: &str) -> bool {
        self.spec.spark_conf.get(key).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    fn setting<T>(&self, key: &str, reader: Reader<T>) -> Option<T> {
        self.field(&format!("sparkConf.{key}"), self.spec.spark_conf.get(key), reader)
    }

    fn field<T>(&self, field: &str, text: Option<&Name>, (read, expected): Reader<T>) -> Option<T> {
        let text = text?;
        let value = read(text.trim());
        if value.is_none() {
            self.at.key(field).invalid(format!("expected {expected}, found \"{text:.40}\""));
        }
        value
    }
}

/// In whole mebibytes. `bare_unit` is that of a number with none.
fn java_size(text: &str, bare_unit: &str) -> Option<i64> {
    let text = text.to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = match if unit.is_empty() { bare_unit } else { unit } {
        "b" => 0,
        "k" | "kb" => 1,
        "m" | "mb" => 2,
        "g" | "gb" => 3,
        "t" | "tb" => 4,
        "p" | "pb" => 5,
        _ => return None,
    };
    Some(number.parse::<i64>().ok()?.checked_mul(1024_i64.pow(power))? / MEBIBYTE)
}
