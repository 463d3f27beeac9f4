//! All the servers of a run: the main one, and that of each class with its own API or URL.

use engine::{Destination, ServerAddress};
use ledger::{Ending, Manifest};
use wire::Secrets;
use workload::Class;

use super::{Body, Discovered, RequestForm, Wait, discover};
use crate::plan::Planner;
use crate::spec::{ForceLength, ServerSpec};
use crate::{Context, Error, Result, RunSpec};

/// What each server said of itself. The main one is first.
pub struct Services<'a> {
    found: Vec<(&'a ServerSpec, Discovered)>,
    /// The index of each class's.
    of_class: Vec<usize>,
}

/// The form of the requests to each of a run's servers.
#[derive(Clone)]
pub struct Forms {
    each: Vec<RequestForm>,
    of_class: Vec<usize>,
    /// Where each server's replicas begin among the run's addresses.
    first_addresses: Vec<usize>,
}

impl<'a> Services<'a> {
    pub fn discover(spec: &'a RunSpec, wait: &Wait, context: &Context) -> Result<Self> {
        let classes = || spec.workload.classes.iter().zip(&spec.class_servers);
        let models: Vec<_> =
            classes().filter(|(_, own)| own.is_none()).filter_map(|(it, _)| it.model.as_deref()).collect();
        let mut found = vec![(&spec.server, discover(&spec.server, &models, wait, context)?)];
        let mut of_class = Vec::new();
        for (class, own) in classes() {
            of_class.push(if own.is_some() { found.len() } else { 0 });
            let Some(own) = own else { continue };
            let name = class.name.as_deref().unwrap_or_default();
            found.push((
                own,
                discover(own, &[], wait, context).map_err(|error| match error {
                    Error::Cancelled => error,
                    _ => Error::unmeasured(format!("class {name}: {error}")),
                })?,
            ));
        }
        Ok(Self { found, of_class })
    }

    pub fn main(&self) -> &Discovered {
        &self.found[0].1
    }

    pub fn of_class(&self, class: usize) -> &Discovered {
        &self.found[self.of_class[class]].1
    }

    /// Tells a planner each class's context, and returns the longest of those that generate text, if all are known.
    pub fn give_contexts(&self, planner: &mut Planner) -> Option<u32> {
        let all = || (0..self.of_class.len()).map(|class| self.of_class(class));
        let generating =
            all().filter(|found| found.api.is_generation()).map(|found| found.server.context_tokens);
        let longest = generating.reduce(|a, b| Some(a?.max(b?))).flatten();
        for (class, found) in all().enumerate() {
            let is_own = |&context: &u32| {
                found.api.is_pooling() || found.api.is_generation() && Some(context) != longest
            };
            planner.limit_class(class, found.server.context_tokens.filter(is_own));
        }
        longest
    }

    /// The addresses of all the servers, and where each one's begin. One at the main URLs shares their connections.
    pub fn addresses(&self) -> (Vec<ServerAddress>, Vec<usize>) {
        let origins =
            |found: &Discovered| Vec::from_iter(found.replicas.iter().map(|it| it.endpoint.display("")));
        let mut all = self.main().addresses.clone();
        let first = |(_, found): &(_, Discovered)| {
            if origins(found) == origins(self.main())
                && found.api.is_jetstream() == self.main().api.is_jetstream()
            {
                return 0;
            }
            all.extend(found.addresses.clone());
            all.len() - found.addresses.len()
        };
        let firsts = self.found.iter().map(first).collect();
        (all, firsts)
    }

    pub fn forms(&self, force_length: ForceLength, classes: &[Class]) -> Forms {
        let form = |(at, (spec, found)): (usize, &(&ServerSpec, Discovered))| {
            let own: Vec<_> =
                classes.iter().zip(&self.of_class).filter(|(_, of)| **of == at).map(|(it, _)| it).collect();
            RequestForm::new(found, Body::new(spec, force_length, &own, found.software, found.api))
        };
        let each = self.found.iter().enumerate().map(form).collect();
        Forms { each, of_class: self.of_class.clone(), first_addresses: self.addresses().1 }
    }
}

impl Forms {
    pub fn of_class(&self, class: usize) -> &RequestForm {
        &self.each[self.of_class[class]]
    }

    /// Changes what a class's server refused, if that is ours to change, and says what it did.
    pub fn adapt_to(&mut self, class: usize, refusal: &Ending) -> Option<String> {
        self.each[self.of_class[class]].adapt_to(refusal)
    }

    /// One for each class.
    pub fn destinations(&self) -> Vec<Destination> {
        let destination = |(class, &at): (usize, &usize)| Destination {
            class,
            templates: self.each[at].templates(),
            first_address: self.first_addresses[at],
        };
        self.of_class.iter().enumerate().map(destination).collect()
    }

    /// Writes the addresses, the models and the fields into the manifest, with their secrets masked.
    pub fn record(&self, manifest: &mut Manifest, secrets: &Secrets) {
        self.each[0].record(&mut manifest.target, secrets);
        for (class, &at) in
            manifest.workload.classes.iter_mut().zip(&self.of_class).filter(|(_, at)| **at > 0)
        {
            let form = &self.each[at];
            (class.url, class.api) = (Some(form.urls(secrets).remove(0)), Some(form.api));
            class.model = form.named_model().map(str::to_owned);
        }
    }
}
