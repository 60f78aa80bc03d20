use berth_engine::model::{LabelSelector, Name, NodeSelector, NodeTerm, Requirement, Test};

use crate::json::Field;
use crate::{volcano, wire};

#[derive(Clone, Copy)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

const NODE_OPERATORS: [(&str, Operator); 6] = [
    ("In", Operator::In),
    ("NotIn", Operator::NotIn),
    ("Exists", Operator::Exists),
    ("DoesNotExist", Operator::DoesNotExist),
    ("Gt", Operator::Gt),
    ("Lt", Operator::Lt),
];

pub(super) fn equals(key: &Name, value: &Name) -> Requirement {
    Requirement { key: key.clone(), test: Test::In(vec![value.clone()]) }
}

pub(super) fn labels(selector: &wire::LabelSelector, at: &Field<'_>) -> LabelSelector {
    let mut requirements: Vec<_> = selector.match_labels.iter().map(|(key, value)| equals(key, value)).collect();
    requirements.extend(expressions("matchExpressions", &selector.match_expressions, &NODE_OPERATORS[..4], at));
    LabelSelector(requirements)
}

pub(super) fn of_volcano(selector: &volcano::Selector, at: &Field<'_>) -> LabelSelector {
    let expression = |it: &volcano::Expression| wire::Expression {
        key: it.key.as_str().into(),
        operator: it.operator.as_str().into(),
        values: it.values.iter().map(Name::from).collect(),
    };
    let all: Vec<_> = selector.match_expressions.iter().map(expression).collect();
    let mut requirements = LabelSelector::of(&selector.match_labels.iter().collect()).0;
    requirements.extend(expressions("matchExpressions", &all, &NODE_OPERATORS[..4], at));
    LabelSelector(requirements)
}

pub(super) fn nodes(selector: &wire::NodeSelector, at: &Field<'_>) -> NodeSelector {
    if selector.node_selector_terms.is_empty() {
        at.key("nodeSelectorTerms").invalid("expected at least one term");
    }
    NodeSelector(at.each("nodeSelectorTerms", &selector.node_selector_terms, |term, at| Some(node_term(term, at))))
}

pub(super) fn node_term(term: &wire::NodeTerm, at: &Field<'_>) -> NodeTerm {
    NodeTerm {
        labels: LabelSelector(expressions("matchExpressions", &term.match_expressions, &NODE_OPERATORS, at)),
        name: at.each("matchFields", &term.match_fields, |field, at| {
            let known = at.key("key").choice(&field.key, &[("metadata.name", ())]);
            Some(known.and_then(|()| test(field, &NODE_OPERATORS[..2], at)).unwrap_or(NEVER))
        }),
    }
}

/// Stands in for a test that cannot be read, so that a selector never selects more than it should.
const NEVER: Test = Test::In(Vec::new());

fn expressions(
    key: &str,
    all: &[wire::Expression],
    operators: &[(&str, Operator)],
    at: &Field<'_>,
) -> Vec<Requirement> {
    at.each(key, all, |expression, at| {
        at.key("key").require(&expression.key);
        Some(Requirement { key: expression.key.clone(), test: test(expression, operators, at).unwrap_or(NEVER) })
    })
}

fn test(expression: &wire::Expression, operators: &[(&str, Operator)], at: &Field<'_>) -> Option<Test> {
    let values = &expression.values;
    let some = || (!values.is_empty()).then(|| values.clone());
    let bound = || values.first().filter(|_| values.len() == 1).and_then(|value| value.parse().ok());
    let (test, expected) = match at.key("operator").choice(&expression.operator, operators)? {
        Operator::In => (some().map(Test::In), "at least one value"),
        Operator::NotIn => (some().map(Test::NotIn), "at least one value"),
        Operator::Exists => (values.is_empty().then_some(Test::Exists), "no values"),
        Operator::DoesNotExist => (values.is_empty().then_some(Test::DoesNotExist), "no values"),
        Operator::Gt => (bound().map(Test::Gt), "one whole number"),
        Operator::Lt => (bound().map(Test::Lt), "one whole number"),
    };
    if test.is_none() {
        at.key("values").invalid(format!("expected {expected} for the operator {}", expression.operator));
    }
    test
}
