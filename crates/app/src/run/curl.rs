//! Showing a run's first request instead of sending it.

use engine::RequestFactory;
use ledger::{Shard, TaskKind};

use super::setup::{RunPlan, Setup};
use crate::{Context, Outcome, Report, Result, RunSpec};

/// The first request that the run would send, as a `curl` command. The server is only asked what it is.
pub fn show_request(spec: &RunSpec, context: &Context) -> Result<Outcome> {
    let setup = Setup::new(spec, &spec.workload, context)?;
    let RunPlan { manifest, workload, form, .. } = setup.plan(&spec.workload, 0)?;
    let (header, split) =
        (setup.session_header(&workload.traffic), Shard::WHOLE.split(manifest.load.pattern));
    let factory = RequestFactory::new(
        workload.traffic,
        form.templates(),
        &manifest.run_id,
        TaskKind::Load,
        false,
        split,
    );
    let (bytes, server) = (factory.with_session_header(header).first_request(), &setup.found.replicas[0]);
    let Some(request) = wire::shown_request(&bytes, server.endpoint.is_tls(), &spec.server.secrets) else {
        refuse!("this server speaks gRPC, which curl cannot send. Leave out --curl");
    };
    let key = server.key_variable.as_deref().map(|variable| (wire::MASK, variable));
    let curl = render::curl(&request, key, manifest.target.proxy.as_deref());
    Ok(Report::Request { format: 1, curl, request }.into())
}
