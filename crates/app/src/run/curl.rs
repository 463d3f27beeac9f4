//! Showing a run's first request instead of sending it.

use engine::RequestFactory;
use ledger::{Shard, TaskKind};

use super::setup::{RunPlan, Setup};
use crate::spec::Access;
use crate::{Context, Outcome, Report, Result, RunSpec};

/// The first request that the run would send, as a `curl` command. The server is only asked what it is.
pub fn show_request(spec: &RunSpec, context: &Context) -> Result<Outcome> {
    let setup = Setup::new(spec, &spec.workload, context)?;
    let RunPlan { manifest, workload, forms, .. } = setup.plan(&spec.workload, 0)?;
    let (header, split) =
        (setup.session_header(&workload.traffic), Shard::WHOLE.split(manifest.load.pattern));
    let plan = workload.traffic.plan(0);
    let audio = workload.traffic.item(&plan).and_then(|item| item.audio.clone());
    let factory = RequestFactory::new(
        workload.traffic,
        forms.destinations(),
        &manifest.run_id,
        TaskKind::Load,
        false,
        split,
    );
    let (bytes, server) = (
        factory.with_traceparent(spec.traceparent).with_session_header(header).first_request(),
        &setup.services.of_class(plan.class).replicas[0],
    );
    let Some(mut request) = wire::shown_request(&bytes, server.endpoint.is_tls(), &spec.server.secrets)
    else {
        refuse!("this server speaks gRPC, which curl cannot send. Leave out --curl");
    };
    if let (Some(audio), Ok(mut form)) = (&audio, request.body.parse::<serde_json::Value>()) {
        form["file"] = audio.path.as_ref().unwrap_or(&audio.name).as_str().into();
        request.body = form.to_string();
    }
    let upload = audio.as_ref().filter(|audio| audio.path.is_none()).map(|audio| &*audio.bytes);
    let curl = render::curl(&request, &key_headers(server), manifest.target.proxy.as_deref(), upload);
    Ok(Report::Request { format: 1, curl, request }.into())
}

/// The headers that hold the API key, with its variable in its place, so that the command runs as it is.
fn key_headers(server: &Access) -> Vec<(String, String)> {
    let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let Some(variable) = server.key_variable.as_deref().filter(is_name) else { return Vec::new() };
    let key = std::env::var(variable).unwrap_or_default();
    let with_variable = |(name, value): (String, String)| {
        let scheme = value.strip_suffix(key.trim()).filter(|scheme| ["", "Bearer "].contains(scheme))?;
        Some((name, format!("{scheme}${variable}")))
    };
    server.headers.fields(&server.endpoint).into_iter().filter_map(with_variable).collect()
}
