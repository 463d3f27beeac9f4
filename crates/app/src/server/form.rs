//! The address and the fields of a run's requests, and changing them when the server refuses them.

use ledger::{Api, Ending, Target};
use wire::{Fields, Redirect, RequestTemplate, Secrets};

use super::Body;
use super::discover::Discovered;
use crate::spec::Access;

/// A trailing slash, and then a redirect, may each move a route once. Or there are two other routes to try.
const MAX_MOVES: usize = 2;

/// What every request of a run has in common.
#[derive(Clone)]
pub struct RequestForm {
    pub(super) body: Body,
    pub(super) replicas: Vec<Access>,
    pub(super) api: Api,
    model: String,
    /// The paths that the server has turned away.
    left: Vec<String>,
}

impl RequestForm {
    pub(super) fn new(found: &Discovered, body: Body) -> Self {
        Self {
            body,
            replicas: found.replicas.clone(),
            api: found.api,
            model: found.model.clone(),
            left: Vec::new(),
        }
    }

    /// One for each replica.
    pub fn templates(&self) -> Vec<RequestTemplate> {
        let template = |Access { endpoint, headers, .. }: &Access| {
            RequestTemplate::new(endpoint, headers, self.api, &self.model, self.fields())
        };
        self.replicas.iter().map(template).collect()
    }

    fn fields(&self) -> Fields {
        self.body.fields(&self.replicas[0].endpoint.generation_path(self.api))
    }

    pub(super) fn named_model(&self) -> Option<&str> {
        Some(&*self.model).filter(|&model| model != Target::UNNAMED)
    }

    /// The URL of each replica's route, with its secrets masked.
    pub(super) fn urls(&self, secrets: &Secrets) -> Vec<String> {
        let url = |Access { endpoint, .. }: &Access| {
            // Some gateways take the key in the path. A short segment is a word, even if a key is the same word.
            let shown =
                |segment: &str| if segment.len() < 16 { segment.into() } else { secrets.redact(segment) };
            let path: Vec<_> = endpoint.generation_path(self.api).split('/').map(shown).collect();
            endpoint.display(&path.join("/"))
        };
        self.replicas.iter().map(url).collect()
    }

    /// Writes the addresses and the fields into the manifest, with their secrets masked.
    pub(super) fn record(&self, target: &mut Target, secrets: &Secrets) {
        let (urls, fields) = (self.urls(secrets), self.fields());
        target.url.clone_from(&urls[0]);
        target.replicas = if urls.len() > 1 { urls } else { Vec::new() };
        target.body = secrets.redact_fields(fields.with([]));
        target.limit_field = fields.limit.map(str::to_owned);
    }

    /// Changes what the server refused, if that is ours to change, and says what it did.
    pub fn adapt_to(&mut self, ending: &Ending) -> Option<String> {
        self.body.adapt_to(ending).map(str::to_owned).or_else(|| self.change_path(ending))
    }

    /// Follows a redirect on the same host and port, so that no key goes elsewhere, drops a trailing slash, or
    /// tries the route that another server has.
    fn change_path(&mut self, ending: &Ending) -> Option<String> {
        let (api, status) = (self.api, ending.http_status?);
        let location = wire::redirect_target(&ending.error.as_ref()?.message);
        let names_model = ending.error.as_ref()?.message.to_lowercase().contains("model");
        let (from, to) = self.replicas.iter().find_map(|Access { endpoint, .. }| {
            let from = endpoint.generation_path(api);
            let to = match (status, location.and_then(|location| endpoint.redirect(&from, location))) {
                (307 | 308, Some(Redirect::SameOrigin(to))) => to,
                // These also lead to sign-in pages, so they are followed only to the same route.
                (301 | 302, Some(Redirect::SameOrigin(to))) if last_segment(&to) == last_segment(&from) => to,
                (404 | 405, _)
                    if !names_model
                        && let Some(to) = endpoint
                            .other_paths(api)
                            .into_iter()
                            .find(|to| *to != from && !self.left.contains(to)) =>
                {
                    to
                }
                (404 | 405, _) if self.left.is_empty() => from.strip_suffix('/')?.to_owned(),
                _ => return None,
            };
            Some((from, to))
        })?;
        if from == to || self.left.contains(&to) || self.left.len() >= MAX_MOVES {
            return None;
        }
        for Access { endpoint, .. } in &mut self.replicas {
            if endpoint.generation_path(api) == from {
                endpoint.move_generation(api, &to);
            }
        }
        let note = format!("The server answers HTTP {status} at {from}, so requests go to {to}.");
        self.left.push(from);
        Some(self.replicas[0].headers.secrets.redact(&note))
    }
}

fn last_segment(path: &str) -> Option<&str> {
    path.trim_end_matches('/').rsplit('/').next()
}
