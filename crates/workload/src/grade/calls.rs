//! The `tool-call` grader: whether an answer's calls are valid, and are the expected ones.

use std::sync::Arc;

use ledger::ToolCall;
use serde_json::{Map, Value, json};

use super::leeway;
use crate::{ToolCache, Tools};

/// A call that a right answer makes.
#[derive(Clone, Debug, PartialEq)]
pub struct ExpectedCall {
    pub name: String,
    /// If `None`, any valid ones will do.
    pub arguments: Option<Value>,
}

/// Which calls a right answer makes, in any order.
#[derive(Clone, Debug, PartialEq)]
pub enum Expected {
    /// Any valid ones, or none.
    Optional,
    /// At least one valid one.
    Required,
    /// Those of one of these lists. An empty list expects an answer that calls nothing.
    OneOf(Vec<Vec<ExpectedCall>>),
}

/// The `tool-call` grader for one request.
pub struct CallCheck {
    tools: Arc<Tools>,
    /// The request's `tool_choice`.
    choice: Value,
    /// The request forbids parallel calls.
    is_serial: bool,
    expected: Expected,
    tolerance: Option<String>,
}

impl CallCheck {
    /// `fields` are the request's, with its `tools`. The tolerance is for every number among the arguments.
    pub fn new(
        fields: &Map<String, Value>,
        expected: Expected,
        tolerance: Option<&str>,
        cache: &ToolCache,
    ) -> Result<Self, String> {
        let field = |name: &str| fields.get(name).unwrap_or(&Value::Null);
        let (tools, choice) = (cache.get(field("tools"))?, field("tool_choice").clone());
        leeway(0.0, tolerance.unwrap_or("0"))?;
        if let Expected::OneOf(lists) = &expected
            && !tools.is_empty()
        {
            for ExpectedCall { name, arguments } in lists.iter().flatten() {
                if let Some(objection) = tools.objection(name, arguments.as_ref()) {
                    return Err(format!(
                        "its expected call of `{name:.60}` {objection}, so no answer could pass. Correct the call or the tool"
                    ));
                }
            }
        }
        let is_serial = *field("parallel_tool_calls") == false;
        Ok(Self { tools, choice, is_serial, expected, tolerance: tolerance.map(str::to_owned) })
    }

    /// What a grade depends on besides the request's fields.
    pub(super) fn terms(&self) -> String {
        let call = |call: &ExpectedCall| json!([call.name, call.arguments]);
        let expected = match &self.expected {
            Expected::Optional => json!("optional"),
            Expected::Required => json!("required"),
            Expected::OneOf(lists) => {
                lists.iter().map(|list| list.iter().map(call).collect::<Value>()).collect()
            }
        };
        json!(["tool-call", expected, self.tolerance]).to_string()
    }

    /// Why these calls are wrong, or `None` if they are right.
    pub(crate) fn fault(&self, calls: &[ToolCall]) -> Option<&'static str> {
        let chosen = self.choice["function"]["name"].as_str();
        // The tools may be in `--extra-body`, and then only the expected calls are known.
        let knows_tools = !self.tools.is_empty() || !matches!(self.expected, Expected::OneOf(_));
        if calls.iter().any(|call| call.parsed().is_none()) {
            return Some("a call's arguments are not a JSON object");
        }
        if knows_tools && calls.iter().any(|call| self.tools.fault(call).is_some()) {
            return Some("a call is of no tool of the request's, or does not fit the tool's schema");
        }
        if calls.iter().any(|call| self.choice == "none" || chosen.is_some_and(|name| name != call.name))
            || self.is_serial && calls.len() > 1
        {
            return Some("the request's tool_choice or parallel_tool_calls forbids a call");
        }
        let must_call = self.expected == Expected::Required || self.choice == "required" || chosen.is_some();
        match &self.expected {
            Expected::OneOf(lists) if lists.iter().any(|list| self.are_same(list, calls)) => None,
            Expected::OneOf(_) => Some("its calls are not the expected ones"),
            _ if calls.is_empty() && must_call && self.choice != "none" => Some("it calls no tool"),
            _ => None,
        }
    }

    /// Whether each expected call has a call of its own, with none left over.
    fn are_same(&self, expected: &[ExpectedCall], calls: &[ToolCall]) -> bool {
        if expected.len() != calls.len() {
            return false;
        }
        let made: Vec<_> = calls.iter().map(|call| (&call.name, call.parsed().unwrap_or_default())).collect();
        let fitting = |wanted: &ExpectedCall| {
            let fits = |&at: &usize| *made[at].0 == wanted.name && self.has_arguments(wanted, &made[at].1);
            (0..made.len()).filter(fits).collect()
        };
        let options: Vec<Vec<usize>> = expected.iter().map(fitting).collect();
        let mut owners = vec![None; calls.len()];
        (0..expected.len()).all(|at| assign(at, &options, &mut owners, &mut vec![false; calls.len()]))
    }

    fn has_arguments(&self, wanted: &ExpectedCall, given: &Value) -> bool {
        let (Some(Value::Object(expected)), Value::Object(given)) = (&wanted.arguments, given) else {
            return true;
        };
        expected.keys().chain(given.keys()).all(|key| {
            let default = self.tools.default_of(&wanted.name, key);
            expected
                .get(key)
                .or(default)
                .zip(given.get(key).or(default))
                .is_some_and(|(a, b)| self.is_equal(a, b))
        })
    }

    /// Equality of JSON values, in which 2 is 2.0.
    fn is_equal(&self, expected: &Value, given: &Value) -> bool {
        match (expected, given) {
            (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() || self.tolerance.is_some() => {
                let [a, b] = [a, b].map(|number| number.as_f64().unwrap_or(f64::NAN));
                let leeway = self.tolerance.as_ref().and_then(|tolerance| leeway(a, tolerance).ok());
                (a - b).abs() <= leeway.unwrap_or(0.0)
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.is_equal(a, b))
            }
            (Value::Object(a), Value::Object(b)) => {
                a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| self.is_equal(a, b)))
            }
            _ => expected == given,
        }
    }
}

/// Finds an expected call one of its `options`, and moves others to make room. Taking the first that fits would not
/// do, since one that names only its tool could take the call that another needs.
fn assign(wanted: usize, options: &[Vec<usize>], owners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
    for &call in &options[wanted] {
        if !std::mem::replace(&mut tried[call], true)
            && owners[call].is_none_or(|owner| assign(owner, options, owners, tried))
        {
            owners[call] = Some(wanted);
            return true;
        }
    }
    false
}
