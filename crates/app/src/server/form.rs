//! The address and the fields of a run's requests, and changing them when the server refuses them.

use ledger::{Api, Ending, Target};
use wire::{Redirect, RequestTemplate, Secrets};

use super::Body;
use super::discover::Discovered;
use crate::spec::Access;

/// A trailing slash, and then a redirect, may each move a route once.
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
    pub fn new(found: &Discovered, body: Body) -> Self {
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
            RequestTemplate::new(endpoint, headers, self.api, &self.model, self.body.fields())
        };
        self.replicas.iter().map(template).collect()
    }

    /// Writes the addresses and the fields into the manifest, with their secrets masked.
    pub fn record(&self, target: &mut Target, secrets: &Secrets) {
        let url = |Access { endpoint, .. }: &Access| {
            // Some gateways take the key in the path. A short segment is a word, even if a key is the same word.
            let shown =
                |segment: &str| if segment.len() < 16 { segment.into() } else { secrets.redact(segment) };
            let path: Vec<_> = endpoint.generation_path(self.api).split('/').map(shown).collect();
            endpoint.display(&path.join("/"))
        };
        let urls: Vec<_> = self.replicas.iter().map(url).collect();
        target.url.clone_from(&urls[0]);
        target.replicas = if urls.len() > 1 { urls } else { Vec::new() };
        self.body.record(target, secrets);
    }

    /// Changes what the server refused, if that is ours to change, and says what it did.
    pub fn adapt_to(&mut self, ending: &Ending) -> Option<String> {
        self.body.adapt_to(ending).map(str::to_owned).or_else(|| self.change_path(ending))
    }

    /// Follows a redirect on the same host and port, so that no key goes elsewhere, or drops a trailing slash.
    fn change_path(&mut self, ending: &Ending) -> Option<String> {
        let (api, status) = (self.api, ending.http_status?);
        let location = wire::redirect_target(&ending.error.as_ref()?.message);
        let (from, to) = self.replicas.iter().find_map(|Access { endpoint, .. }| {
            let from = endpoint.generation_path(api);
            let to = match (status, location.and_then(|location| endpoint.redirect(&from, location))) {
                (307 | 308, Some(Redirect::SameOrigin(to))) => to,
                // These also lead to sign-in pages, so they are followed only to the same route.
                (301 | 302, Some(Redirect::SameOrigin(to))) if last_segment(&to) == last_segment(&from) => to,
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
