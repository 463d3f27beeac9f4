//! One message for a server that turns every request away.

use std::path::Path;

use ledger::{Ending, FaultKind, Manifest};

use crate::spec::Access;

/// The server's own words, and the option that is most likely to mend them.
pub fn explain(ending: &Ending, manifest: &Manifest, server: &Access, out: &Path) -> String {
    let message = ending
        .error
        .as_ref()
        .map(|fault| server.headers.secrets.redact_message(&fault.message))
        .unwrap_or_default();
    let mentions = |words: &[&str]| words.iter().any(|word| message.to_lowercase().contains(word));
    let kind = ending.error.as_ref().map(|fault| fault.kind);
    let advice = match (kind, ending.http_status) {
        (Some(FaultKind::Connect | FaultKind::Tls), _) => "Check that the server is still running",
        (Some(FaultKind::Malformed), _) => "Check that --url has the API that --api names",
        (_, Some(401 | 403)) => &server.key_advice(),
        (_, Some(300..=399)) => "Give the final address as --url",
        _ if mentions(&["ignore_eos"]) => "Add --force-length never",
        _ if mentions(&["stream_options"]) => r#"Add --extra-body '{"stream_options": null}'"#,
        _ if mentions(&["temperature"]) => r#"Add --extra-body '{"temperature": null}'"#,
        _ if mentions(&["context", "too long", "too large"]) => "Lower --input-tokens or --output-tokens",
        _ if mentions(&["max_completion_tokens"]) => r#"Add --extra-body '{"max_tokens": null}'"#,
        _ if mentions(&["chat template"]) => "Use --api completions",
        _ if mentions(&["model"]) => "Check --model",
        (_, Some(404 | 405 | 501)) => "Check the path in --url, --api and --model",
        _ => "Check --model, --extra-body and the lengths",
    };
    let cause = match (kind, ending.http_status) {
        (Some(FaultKind::Http), Some(status)) => format!("HTTP {status} ({message})"),
        _ => message.clone(),
    };
    format!(
        "{} refused the first requests: {cause}. {advice}. The attempts are in {}",
        manifest.target.url,
        out.display()
    )
}
