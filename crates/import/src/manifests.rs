//! Kubernetes manifests, and other whole documents.

use std::path::Path;

use serde_json::Value;

use crate::{Input, Reader, Result};

/// Manifests are small, and YAML is slow to read.
const LARGEST_YAML: usize = 16 << 20;

impl Reader {
    /// Reads a file that is one JSON value.
    pub fn json(&mut self, path: &Path) -> Result<Value> {
        self.read(path, |_, input| {
            serde_json::from_str(&input.whole_text()?)
                .map_err(|error| input.error(format!("it is not JSON ({error}). Correct it there")))
        })
    }

    /// Each object of a YAML or JSON file. A list gives its items, and a ConfigMap the YAML that it holds too.
    pub fn manifests(&mut self, path: &Path) -> Result<Vec<Value>> {
        self.read(path, |_, input| {
            let mut objects = Vec::new();
            documents(input)?.into_iter().for_each(|document| unpack(document, &mut objects));
            Ok(objects)
        })
    }
}

fn documents(input: &Input) -> Result<Vec<Value>> {
    let text = input.whole_text()?;
    if let Ok(all) = serde_json::Deserializer::from_str(&text).into_iter().collect() {
        return Ok(all);
    }
    if text.len() > LARGEST_YAML {
        return Err(input.error("it holds more than 16 MiB of YAML. Give only the autoscaler's manifests"));
    }
    let is_helm = text.contains("{{");
    let fix = if is_helm { "Render a Helm chart first, with `helm template`" } else { "Correct it there" };
    // The parser's own message quotes the lines around, which may hold a secret.
    serde_saphyr::from_multiple(&text)
        .map_err(|error| input.error(format!("it is not valid YAML ({}). {fix}", error.without_snippet())))
}

fn unpack(mut document: Value, objects: &mut Vec<Value>) {
    let is_list = document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
    if let Value::Array(items) = if is_list { &mut document["items"] } else { &mut document } {
        return items.drain(..).for_each(|item| unpack(item, objects));
    }
    if document["kind"] == "ConfigMap" {
        let texts = document["data"].as_object().into_iter().flatten().filter_map(|(_, text)| text.as_str());
        objects.extend(texts.filter_map(|text| serde_saphyr::from_str(text).ok()).filter(Value::is_object));
    }
    if document.is_object() {
        objects.push(document);
    }
}
