//! The tools that a request offers, and whether a call is a valid one of them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use jsonschema::Validator;
use ledger::ToolCall;
use serde_json::{Value, json};

/// A request's tools by their names, each with its schema compiled.
#[derive(Default)]
pub struct Tools(BTreeMap<String, Tool>);

struct Tool {
    schema: Value,
    validator: Validator,
}

/// Why a call could not be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallFault {
    UnknownTool,
    /// Its arguments are not a JSON object.
    BrokenJson,
    BreaksSchema,
}

/// Compiles each distinct list of tools once, since most requests of a file share theirs.
#[derive(Default)]
pub struct ToolCache(Mutex<HashMap<String, Arc<Tools>>>);

impl ToolCache {
    pub fn get(&self, tools: &Value) -> Result<Arc<Tools>, String> {
        let (mut known, key) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), tools.to_string());
        if let Some(tools) = known.get(&key) {
            return Ok(tools.clone());
        }
        Ok(known.entry(key).or_insert(Tools::new(tools)?.into()).clone())
    }
}

impl Tools {
    /// Reads the `tools` of a chat request. Null is none.
    pub fn new(tools: &Value) -> Result<Self, String> {
        let mut by_name = BTreeMap::new();
        for (number, tool) in (1..).zip(tools.as_array().into_iter().flatten()) {
            let function = tool.get("function").unwrap_or(tool);
            let Some(name) = function["name"].as_str().filter(|name| !name.is_empty()) else {
                // A tool that the server runs, such as a web search, needs no name.
                if tool["type"].as_str().is_some_and(|kind| kind != "function") {
                    continue;
                }
                return Err(format!("its tool number {number} has no name. Give it one"));
            };
            let schema = function.get("parameters").filter(|it| !it.is_null()).cloned().unwrap_or(json!({}));
            let validator = compile(&schema).map_err(|problem| {
                format!("the parameters of its tool `{name:.60}` are not a valid JSON Schema: {problem}. Correct them")
            })?;
            if by_name.insert(name.to_owned(), Tool { schema, validator }).is_some() {
                return Err(format!("two of its tools are named `{name:.60}`. Rename one"));
            }
        }
        Ok(Self(by_name))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` for a valid call.
    pub fn fault(&self, call: &ToolCall) -> Option<CallFault> {
        match (self.0.get(&call.name), call.parsed()) {
            (None, _) => Some(CallFault::UnknownTool),
            (_, None) => Some(CallFault::BrokenJson),
            (Some(tool), Some(arguments)) => {
                (!tool.validator.is_valid(&arguments)).then_some(CallFault::BreaksSchema)
            }
        }
    }

    /// Why no valid call has this name, and these arguments if any are given.
    pub(crate) fn objection(&self, name: &str, arguments: Option<&Value>) -> Option<String> {
        let Some(tool) = self.0.get(name) else {
            let names = self.0.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Some(format!("is of none of its tools ({names:.200})"));
        };
        let error = tool.validator.validate(arguments?).err()?;
        Some(format!("does not fit that tool's schema ({})", described(&error)))
    }

    /// The value that an argument has when a call leaves it out.
    pub(crate) fn default_of(&self, tool: &str, argument: &str) -> Option<&Value> {
        self.0.get(tool)?.schema["properties"][argument].get("default")
    }
}

fn compile(schema: &Value) -> Result<Validator, String> {
    let validator = jsonschema::validator_for(schema).map_err(|error| described(&error))?;
    if schema["type"].as_str().is_some_and(|kind| kind != "object") {
        return Err("arguments are an object, so its `type` must be `object`".into());
    }
    Ok(validator)
}

fn described(error: &jsonschema::ValidationError) -> String {
    match error.instance_path().as_str() {
        "" => format!("{:.200}", error.to_string()),
        place => format!("at {place:.200}, {:.200}", error.to_string()),
    }
}
