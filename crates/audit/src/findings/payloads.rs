//! Findings about requests for vectors or scores, and about images.

use ledger::Manifest;
use serde_json::Value;
use words::{Finding, Unit, finding, list, requests, unit as say};

use super::facts::{Facts, if_any};

/// The fields by which a request to vLLM, TEI, NIM, Voyage or Cohere asks for its input to be cut.
const ASKS_TO_TRUNCATE: [&str; 4] =
    ["truncate_prompt_tokens", "truncate", "truncation", "max_tokens_per_doc"];
/// The estimate of a text's tokens may be a little low. No model takes an image in so few.
const FEWEST_IMAGE_TOKENS: f64 = 2.0;

impl Facts<'_> {
    pub(super) fn check_payloads(&self, found: &mut Vec<Finding>) {
        let (report, anomalies) = (self.report, self.anomalies);
        let was_probed = report.source.classes().iter().any(|class| class.is_truncated);
        let truncated =
            if_any(anomalies.truncated, requests).or(was_probed.then(words::phrase::longest_requests));
        found.extend(match report.source.manifest.as_ref().and_then(asks_to_truncate) {
            Some(key) => truncated.map(|count| finding::requested_truncation(count, key)),
            None => truncated.map(finding::truncated_input),
        });
        if !was_probed {
            found.extend(if_any(anomalies.uncounted_inputs, requests).map(finding::truncation_unchecked));
        }
        found.extend(if_any(anomalies.zero_vectors, requests).map(finding::zero_vectors));
        found.extend(if_any(anomalies.identical_results, requests).map(finding::identical_results));

        // One class that counts its images must not hide another that does not.
        let lengths = report.groups.classes.iter().map(|class| &class.lengths).chain([&report.lengths]);
        let mut payloads = lengths.flat_map(|lengths| &lengths.payload);
        let ignoring =
            payloads.find(|it| it.tokens_per_image.is_some_and(|tokens| tokens < FEWEST_IMAGE_TOKENS));
        found.extend(ignoring.map(|payload| finding::images_ignored(requests(payload.with_images))));

        if let Some(given) = &report.slo.narrowed {
            let pooling = report.source.classes().iter().filter(|class| class.unit() == Unit::Inputs);
            let names = list(pooling.map(|class| &class.name)).non_empty();
            found.push(finding::slo_narrowed(
                names.map_or_else(say::pooling_requests, say::pooling_classes),
                given.to_string(),
            ));
        }
    }
}

fn asks_to_truncate(manifest: &Manifest) -> Option<&'static str> {
    let is_on = |value: &Value| match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(side) => !side.eq_ignore_ascii_case("none"),
        _ => true,
    };
    ASKS_TO_TRUNCATE.into_iter().find(|&key| manifest.target.body.get(key).is_some_and(is_on))
}
