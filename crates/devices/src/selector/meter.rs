//! The bound on what an expression may cost.
//!
//! The interpreter has none of its own, and a few lines of CEL can double a string forty times. So every value that an
//! expression makes or passes on goes through a function that charges its size, and stops the evaluation at the limit.

use std::cell::Cell;

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, operators};
use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString, DYN_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, ExecutionError, IdedExpr};

use super::SelectorFault;
use super::functions::EQUALS;

const METER: &str = "@meter";
/// Kubernetes' limit. A step costs 1, and a byte as much.
const MAX_COST: usize = 1_000_000;
/// One step on values of these sizes is still quick.
const MAX_TEXT_BYTES: usize = 4096;
const MAX_VALUE_COST: usize = 32 * 1024;
const COST_OF_AN_ITEM: usize = 16;
/// The interpreter recurses, and so do comparing and dropping a value.
const MAX_DEPTH: usize = 64;

thread_local! {
    /// By the evaluation in hand. The interpreter hands functions no context to keep it in.
    static SPENT: Cell<usize> = const { Cell::new(0) };
}

pub fn reset() {
    SPENT.set(0);
}

pub fn is_spent() -> bool {
    SPENT.get() > MAX_COST
}

pub fn charge(cost: usize) -> Result<(), ExecutionError> {
    SPENT.set(SPENT.get().saturating_add(cost));
    if is_spent() { Err(ExecutionError::Interrupted) } else { Ok(()) }
}

pub fn add(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(METER, METER, vec![DYN_TYPE], meter)
}

fn meter<'b, 'v>(mut arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let value = arguments.pop().ok_or_else(ExecutionError::missing_argument_or_target)?;
    charge(cost_of(value.as_ref(), 0).filter(|&cost| cost <= MAX_VALUE_COST).unwrap_or(usize::MAX))?;
    Ok(value)
}

/// `None` for a value that is too long or too deep.
fn cost_of(value: &dyn Val, depth: usize) -> Option<usize> {
    let of_text = |bytes: usize| (bytes <= MAX_TEXT_BYTES).then_some(1 + bytes);
    let of_item = |item: &dyn Val| Some(COST_OF_AN_ITEM + cost_of(item, depth + 1)?);
    if depth > MAX_DEPTH {
        None
    } else if let Some(text) = value.downcast_ref::<CelString>() {
        of_text(text.inner().len())
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        of_text(bytes.inner().len())
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| of_item(&**item)).chain([Some(1)]).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().flat_map(|(key, item)| [of_item(key.inner()), of_item(&**item)]).chain([Some(1)]).sum()
    } else if let Some(inner) = value.downcast_ref::<CelOptional>().and_then(CelOptional::inner) {
        of_item(inner)
    } else {
        Some(1)
    }
}

/// Has an expression pay its way. The error names what Berth cannot evaluate.
pub fn instrument(expression: &mut IdedExpr, env: &Env) -> Result<(), SelectorFault> {
    Instrumenter { env, variables: vec!["device".into()] }.visit(expression, 0)
}

struct Instrumenter<'a> {
    env: &'a Env,
    /// Those in scope. Any other name is that of a type or a library.
    variables: Vec<String>,
}

impl Instrumenter<'_> {
    fn visit(&mut self, node: &mut IdedExpr, depth: usize) -> Result<(), SelectorFault> {
        if depth > MAX_DEPTH {
            return Err("it is nested too deeply".into());
        }
        match &mut node.expr {
            Expr::Ident(name) if !self.variables.contains(name) => return Ok(()),
            Expr::Ident(_) | Expr::Literal(_) => {}
            Expr::Select(select) => self.visit(&mut select.operand, depth + 1)?,
            Expr::Call(call) => self.visit_call(call, depth + 1)?,
            Expr::Comprehension(comprehension) => self.visit_comprehension(comprehension, depth + 1)?,
            Expr::List(list) => list.elements.iter_mut().try_for_each(|item| self.visit(item, depth + 1))?,
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    let EntryExpr::MapEntry(entry) = &mut entry.expr else { return Err("it builds a message".into()) };
                    self.visit(&mut entry.key, depth + 1)?;
                    self.visit(&mut entry.value, depth + 1)?;
                }
            }
            Expr::Struct(_) | Expr::Unspecified => return Err("it builds a message".into()),
        }
        *node = call_of(METER, vec![std::mem::take(node)]);
        Ok(())
    }

    fn visit_call(&mut self, call: &mut CallExpr, depth: usize) -> Result<(), SelectorFault> {
        let name = call.func_name.as_str();
        let is_operator = !name.starts_with(|first: char| first.is_ascii_alphabetic());
        let is_in_library = || match call.target.as_ref().map(|target| &target.expr) {
            Some(Expr::Ident(library)) => self.env.function(&format!("{library}.{name}")).is_some(),
            _ => false,
        };
        if !is_operator && self.env.function(name).is_none() && !is_in_library() {
            return Err(SelectorFault::Unsupported(super::shorten(name)));
        }
        for operand in call.target.as_deref_mut().into_iter().chain(&mut call.args) {
            self.visit(operand, depth)?;
        }
        if call.func_name == operators::EQUALS {
            call.func_name = EQUALS.into();
        } else if call.func_name == operators::NOT_EQUALS {
            call.func_name = operators::LOGICAL_NOT.into();
            call.args = vec![call_of(EQUALS, std::mem::take(&mut call.args))];
        }
        Ok(())
    }

    fn visit_comprehension(&mut self, fold: &mut ComprehensionExpr, depth: usize) -> Result<(), SelectorFault> {
        self.visit(&mut fold.iter_range, depth)?;
        self.visit(&mut fold.accu_init, depth)?;
        let outer = self.variables.len();
        self.variables.extend([fold.iter_var.clone(), fold.accu_var.clone()].into_iter().chain(fold.iter_var2.clone()));
        for part in [&mut fold.loop_cond, &mut fold.loop_step, &mut fold.result] {
            self.visit(part, depth)?;
        }
        self.variables.truncate(outer);
        Ok(())
    }
}

fn call_of(function: &str, args: Vec<IdedExpr>) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Call(CallExpr { func_name: function.into(), target: None, args }) }
}
