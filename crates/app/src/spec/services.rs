//! The servers of a mix whose classes have APIs or URLs of their own, as a retrieval service does.

use ledger::Api;
use wire::Secrets;

use super::class::ClassSpec;
use super::server::ServerSpec;
use crate::{Options, Result};

/// Every class is sent with these of the run's options.
const SHARED: &[&str] =
    &["url", "proxy", "api-key-env", "header", "unlisted-model", "no-stream", "wait", "dimensions"];
/// These are for one kind of request, so a class of another kind inherits them only if none is of the run's.
const OF_A_KIND: &[&str] = &["extra-body", "temperature"];

/// Reads the main server, and that of each class which does not use it. The main one is of the first class that
/// generates text, or else of the first class. It holds the secrets of all.
pub(super) fn read(
    options: &mut Options,
    classes: &[ClassSpec],
    written: Secrets,
) -> Result<(ServerSpec, Vec<Option<ServerSpec>>)> {
    let run = options.clone();
    let usual = ServerSpec::read(options, written, None)?;
    let first = classes.iter().position(ClassSpec::is_generation).unwrap_or(0);
    let is_usual_main = !classes[first].has_own_server();
    let kind = |api: Option<Api>| api.filter(|api| !api.is_generation());
    let is_run_kind = |class: &ClassSpec| kind(class.api) == kind(ServerSpec::named_api(&run));
    let mut own = Vec::new();
    for class in classes {
        let name = class.name.as_deref().unwrap_or_default();
        let is_apart = class.has_own_server() || !is_usual_main;
        own.push(
            is_apart
                .then(|| of_class(class, is_run_kind(class) || !classes.iter().any(is_run_kind), run.clone()))
                .transpose()
                .map_err(|it| invalid!("class {name}: {it}"))?,
        );
    }
    let (mut secrets, mut has_written_secret) = (usual.secrets.clone(), usual.has_written_secret);
    for server in own.iter().flatten() {
        secrets.add_all(&server.secrets);
        has_written_secret |= server.has_written_secret;
    }
    let main = own[first].take().unwrap_or(usual);
    Ok((ServerSpec { secrets, has_written_secret, ..main }, own))
}

fn of_class(class: &ClassSpec, inherits_all: bool, mut run: Options) -> Result<ServerSpec> {
    let (mut options, has_own_url) = (class.server.clone(), class.server.has("url"));
    options.inherit(run.split_off(SHARED));
    if inherits_all {
        options.inherit(run.split_off(OF_A_KIND));
    }
    let run_model = run.text("model").filter(|_| !has_own_url);
    if let Some(model) = class.model.as_ref().or(run_model.as_ref().filter(|_| inherits_all)) {
        options.add_text("model", model);
    }
    // Its own URL must agree with its own API. The run's may end in the route of another.
    let api = class.api.filter(|_| !has_own_url || ServerSpec::named_api(&class.server).is_none());
    Ok(ServerSpec { fallback_model: run_model, ..ServerSpec::read(&mut options, Secrets::default(), api)? })
}
