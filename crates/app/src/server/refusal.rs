//! One message for a server that turns every request away.

use std::path::Path;

use ledger::{Api, Ending, FaultKind};
use wire::{Endpoint, Provider, Redirect};

use super::RequestForm;
use super::body::{CHAT_LIMITS, refuses_limit_field};

/// The server's own words, and the option that is most likely to mend them.
pub fn explain(ending: &Ending, form: &RequestForm, out: &Path) -> String {
    let secrets = &form.replicas[0].headers.secrets;
    let message =
        ending.error.as_ref().map(|fault| secrets.redact_message(&fault.message)).unwrap_or_default();
    let advice = advice(ending, &message, form);
    let cause = match (ending.error.as_ref().map(|fault| fault.kind), ending.http_status) {
        (Some(FaultKind::Http), Some(status)) => format!("HTTP {status} ({message})"),
        _ => message,
    };
    format!(
        "{} refused the first requests: {cause}. {advice}. Add --curl to print the exact request, or see the \
         attempts with: goodput inspect {} --failed",
        form.urls(secrets)[0],
        shell_words::quote(&out.to_string_lossy())
    )
}

fn advice(ending: &Ending, message: &str, form: &RequestForm) -> String {
    let (server, lowercase) = (&form.replicas[0], message.to_lowercase());
    let mentions = |words: &[&str]| words.iter().any(|word| lowercase.contains(word));
    let advice = match (ending.error.as_ref().map(|fault| fault.kind), ending.http_status) {
        (Some(FaultKind::Connect | FaultKind::Tls), _) => "Check that the server is still running",
        (Some(FaultKind::Malformed), _) => "Check that --url has the API that --api names",
        (_, Some(401 | 403)) => &server.key_advice(),
        (_, Some(402)) => "Check the balance of the account that the API key belongs to",
        (_, Some(300..=399)) => {
            let from = server.endpoint.generation_path(form.api);
            &redirect_advice(&server.endpoint, &from, wire::redirect_target(message))
        }
        _ if mentions(&["api key"]) => &server.key_advice(),
        _ if form.api.is_pooling() && mentions(&["batch size", "too many", "at most"]) => "Lower --batch",
        _ if form.api.is_pooling() && mentions(&["dimension", "matryoshka"]) => {
            "Change --dimensions, or leave it out"
        }
        _ if form.api.is_pooling() && mentions(&["tokens", "context", "too long"]) => {
            "Lower --input-tokens, or give --overlong skip to leave out a dataset's long rows"
        }
        (_, Some(501)) if form.api.is_pooling() => "Start the server with a model for this API",
        (_, Some(413)) if form.api == Api::Transcriptions => "Use smaller files",
        (_, Some(413)) => "Send less in each request, with a lower --batch, --images or --image-size",
        _ if mentions(&["image", "multimodal"]) => {
            "Check that the model takes images, and as many as --images"
        }
        _ if mentions(&["ignore_eos"]) => "Add --force-length never",
        _ if mentions(&["stream_options"]) => r#"Add --extra-body '{"stream_options": null}'"#,
        _ if mentions(&["temperature"]) => r#"Add --extra-body '{"temperature": null}'"#,
        _ if mentions(&["context", "too long", "too large"]) => "Lower --input-tokens or --output-tokens",
        _ if refuses_limit_field(message) => match form.body.replaceable_limit() {
            Some(field) => {
                &format!(r#"Add --extra-body '{{"{field}": null}}', which sends the limit by its other name"#)
            }
            None => {
                r#"To send no limit, add --extra-body '{"max_tokens": null, "max_completion_tokens": null}'"#
            }
        },
        _ if mentions(&CHAT_LIMITS) || mentions(&["max_output_tokens"]) => "Change --output-tokens",
        _ if mentions(&["chat template"]) => "Use --api completions",
        (_, Some(404)) if server.endpoint.provider == Some(Provider::Azure) => {
            "Check the deployment's name in --model or --url, and the api-version"
        }
        _ if mentions(&["model"]) => "Check --model",
        (_, Some(404 | 405 | 501)) => "Check the path in --url, --api and --model",
        _ => "Check --model, --extra-body and the lengths",
    };
    advice.into()
}

/// What to do about a redirect from the path `from` that was not followed.
pub(super) fn redirect_advice(endpoint: &Endpoint, from: &str, location: Option<&str>) -> String {
    match location.and_then(|location| endpoint.redirect(from, location)) {
        Some(Redirect::SameOrigin(path)) => {
            format!("If {} is the API, give it as --url", endpoint.display(&path))
        }
        Some(Redirect::Elsewhere(url)) => {
            format!(
                "goodput does not follow a redirect to another scheme, host or port, which would expose the API key. If you trust {url}, give it as --url"
            )
        }
        None => "Give the final address as --url".into(),
    }
}
