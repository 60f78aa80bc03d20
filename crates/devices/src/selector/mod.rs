//! A CEL expression over one device.
//!
//! | File | Holds |
//! |---|---|
//! | `view` | The variable `device`, which notes what is read of it |
//! | `functions` | Quantities, semantic versions and regular expressions, as Kubernetes has them |
//! | `meter` | The bound on what an expression may cost |

mod functions;
mod meter;
mod view;

use std::fmt;
use std::sync::{Arc, LazyLock};
use std::thread;

use cel::common::types::CelBool;
use cel::{Context, Env, ExecutionError, IdedExpr, Value, extensions};
use foldhash::HashMap;

use self::view::{Projection, Reads};
use crate::{Device, Name};

/// As the API server has it.
const MAX_LENGTH: usize = 10 * 1024;
/// Of brackets.
const MAX_NESTING: u16 = 32;
/// The parser recurses for each link of a chain such as `1+1+1`, however long. Only what it uses is ever mapped.
const PARSER_STACK_BYTES: usize = 128 << 20;
/// Devices come and go, so the verdicts are forgotten when there are this many.
const MAX_VERDICTS: usize = 1 << 16;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    let libraries = [
        extensions::bindings,
        extensions::lists,
        extensions::network,
        extensions::sets,
        extensions::strings,
        extensions::two_var_comprehensions,
        functions::add,
        meter::add,
    ];
    for library in libraries {
        environment.add_extension(library).expect("no two libraries declare the same overload");
    }
    Arc::new(environment)
});

/// Why an expression gives no answer. Its `Display` follows `selector #0: `.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelectorFault {
    Compile(Name),
    Runtime(Name),
    /// It calls this function.
    Unsupported(Name),
}

impl From<&str> for SelectorFault {
    fn from(compile_error: &str) -> Self {
        Self::Compile(shorten(compile_error))
    }
}

impl fmt::Display for SelectorFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compile(message) => write!(f, "CEL compile error: {message}"),
            Self::Runtime(message) => write!(f, "CEL runtime error: {message}"),
            Self::Unsupported(function) => write!(f, "Berth does not have the function {function}"),
        }
    }
}

/// A compiled expression, with the verdicts that it has given.
pub struct Selector {
    expression: IdedExpr,
    /// All that any evaluation has read. Devices that agree in that get the same verdict, whatever their UUIDs.
    reads: Reads,
    verdicts: HashMap<Projection, Result<bool, SelectorFault>>,
    pub(crate) evaluations: u64,
}

impl Selector {
    pub fn compile(text: &str) -> Result<Self, SelectorFault> {
        if text.len() > MAX_LENGTH {
            return Err("it is longer than 10 KiB".into());
        }
        let expression = thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, || parse(text));
            let outcome = parser.map_err(|error| SelectorFault::from(error.to_string().as_str()))?.join();
            outcome.unwrap_or_else(|_| Err("the parser failed".into()))
        })?;
        Ok(Self { expression, reads: Reads::default(), verdicts: HashMap::default(), evaluations: 0 })
    }

    pub fn matches(&mut self, driver: &Name, device: &Device) -> Result<bool, SelectorFault> {
        if let Some(verdict) = self.verdicts.get(&self.reads.project(driver, device)) {
            return verdict.clone();
        }
        let verdict = self.evaluate(driver, device);
        if self.reads.add_latest() || self.verdicts.len() >= MAX_VERDICTS {
            self.verdicts.clear();
        }
        self.verdicts.insert(self.reads.project(driver, device), verdict.clone());
        verdict
    }

    /// An expression as a message quotes it: on one line, and cut short.
    pub fn quote(text: &str) -> String {
        format!("`{}`", shorten(text))
    }

    fn evaluate(&mut self, driver: &str, device: &Device) -> Result<bool, SelectorFault> {
        self.evaluations += 1;
        let fail = |message: &str| SelectorFault::Runtime(shorten(message));
        let mut context = Context::with_env(ENVIRONMENT.clone());
        context.add_variable_as_val("device", view::of(driver, device));
        context.set_interrupt(&meter::is_spent);
        meter::reset();
        match Value::resolve_val(&self.expression, &context) {
            _ if meter::is_spent() => Err(fail("cost limit exceeded")),
            Ok(value) => match value.downcast_ref::<CelBool>() {
                Some(verdict) => Ok(*verdict.inner()),
                None => Err(fail(&format!("the result is of type {}, not bool", value.get_type().name()))),
            },
            Err(ExecutionError::NoSuchKey(key)) => Err(fail(&format!("no such key: {key}"))),
            Err(ExecutionError::FunctionError { message, .. }) => Err(fail(&message)),
            Err(error) => Err(fail(&error.to_string())),
        }
    }
}

fn parse(text: &str) -> Result<IdedExpr, SelectorFault> {
    let parsed = ENVIRONMENT.parser().max_recursion_depth(MAX_NESTING).parse(text);
    let mut expression =
        parsed.map_err(|all| SelectorFault::from(all.errors.first().map_or("", |first| first.msg.as_str())))?;
    meter::instrument(&mut expression, &ENVIRONMENT)?;
    Ok(expression)
}

fn shorten(text: &str) -> Name {
    const MOST_CHARACTERS: usize = 200;
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}...", &line[..end]).into(),
        None => line.into(),
    }
}
