//! What the requests so far show of their source, and the warnings about what it cannot show.

use std::collections::BTreeSet;

use ledger::{ClockSteps, Log, LogContents, Nanos, Outcome};
use words::{Code, Finding, finding, list, percent, production as say};

use super::formats::{Clock, FORMATS, Failures, Format, Shape};
use super::record::Texts;
use super::suspects::Suspects;
use super::{Counts, Request};
use crate::Options;

/// How many models are named.
const MOST_MODELS: usize = 5;
/// The share of the requests that may be left out of records that are still taken as the whole load.
const MOST_LEFT_OUT: f64 = 0.01;
/// A sample of this share is as good as the whole.
const WHOLE: f64 = 0.999;

/// Which requests have a record, as the user says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sampling {
    /// This share of them, drawn before they began.
    Share(f64),
    /// They were chosen by how they went.
    Tail,
}

/// What the user knows of a source, and its records do not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// A request that failed would be among them.
    FailuresLogged,
    /// The first chunk of a stream holds a token.
    FirstChunkIsToken,
}

/// Totals of the requests that have been settled. It does not grow with them.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Calls that came more than once while the first was pending.
    pub repeated: u64,
    /// Requests that `--where` left out.
    pub filtered: u64,
    /// Requests that failed with no record of a model call of their own.
    pub(super) rejected: u64,
    /// Those of an access log that were on some unusual path.
    pub(super) own_paths: Suspects,
    /// Requests whose outer span came after they were counted, and shows a failure or a longer wait.
    pub(super) late_wrappers: u64,
    /// The failures that `--where` left out for their model. A proxy's refusal has only the name that was asked for.
    pub(super) other_names: Suspects,
    /// The failures that it left out only for lacking a value, and the field. They may belong to the choice, unless
    /// far more requests that succeeded have no value either.
    pub(super) unmarked_failures: Option<(u64, String)>,
    pub(super) unmarked_successes: u64,
    /// The field of each filter, until some request has a value for it.
    pub(super) unseen_filters: Vec<Option<String>>,
    sources: [Source; FORMATS.len()],
    cache_hits: u64,
    tokenless: u64,
    without_end: u64,
    whole_seconds: u64,
    /// The least and the greatest share of traces that a span said were kept.
    sampled: Option<(f32, f32)>,
    /// Some request did not say.
    has_unknown_sampling: bool,
    models: BTreeSet<String>,
    sampling: Option<Sampling>,
    assumptions: Vec<Assumption>,
}

/// The requests of one format.
#[derive(Clone, Copy, Debug, Default)]
struct Source {
    requests: u64,
    /// Those that no client's span is around. A client's span would have recorded a failure.
    bare: u64,
    first_chunks: u64,
    has_failure: bool,
}

impl Survey {
    pub(super) fn new(options: &Options) -> Self {
        let unseen_filters = options.filters.iter().map(|filter| Some(filter.field.clone())).collect();
        Self {
            unseen_filters,
            sampling: options.sampling,
            assumptions: options.assumptions.clone(),
            ..Self::default()
        }
    }

    pub fn requests(&self) -> u64 {
        self.sources.iter().map(|source| source.requests).sum()
    }

    /// The requests that failed, or may have, and are no misses in any figure.
    pub fn uncounted(&self) -> u64 {
        self.rejected + self.own_paths.failures() + self.late_wrappers
    }

    pub(super) fn add(&mut self, request: &Request, is_wrapped: bool) {
        let call = request.call();
        if call.path != 0 {
            self.own_paths.add_request(call.path.into());
        }
        let source = &mut self.sources[usize::from(call.format).min(FORMATS.len() - 1)];
        source.requests += 1;
        source.bare += u64::from(!is_wrapped);
        source.first_chunks += u64::from(call.first_chunk.is_some());
        // new-api bills a stream that broke even where it logs no errors, so that proves nothing.
        source.has_failure |= request.calls().any(|(_, call)| {
            matches!(call.outcome, Outcome::Failed | Outcome::TimedOut)
                && (call.format().clock != Clock::WholeSeconds || call.input.is_none())
        });
        self.cache_hits += u64::from(call.is_cache_hit);
        self.tokenless += u64::from(call.is_tokenless);
        self.without_end += u64::from(!call.has_end);
        self.whole_seconds += u64::from(call.has_whole_seconds);
        self.has_unknown_sampling |= call.sampled.is_none();
        if let Some(share) = call.sampled {
            let (least, most) = self.sampled.unwrap_or((share, share));
            self.sampled = Some((least.min(share), most.max(share)));
        }
        // A caller may ask for a model that does not exist.
        if self.models.len() < MOST_MODELS
            && call.outcome == Outcome::Completed
            && let Some(model) = request.last.texts.get(Texts::MODEL).filter(|it| !self.models.contains(*it))
        {
            self.models.insert(model.into());
        }
    }

    fn known_sampling(&self) -> Option<Sampling> {
        let of_spans = |(least, most): (f32, f32)| match most > least * 1.01 {
            true => Sampling::Tail,
            false => Sampling::Share(least.into()),
        };
        // Spans that say they are a sample outweigh a user who says that there is none.
        match (self.sampling, self.sampled.map(of_spans)) {
            (None, Some(Sampling::Share(WHOLE..))) if self.has_unknown_sampling => None,
            (None | Some(Sampling::Share(WHOLE..)), Some(of_spans)) => Some(of_spans),
            (stated, _) => stated,
        }
    }

    /// The sources that may each have recorded the same request. Spans of any kind are joined, and so are one source.
    fn rival_sources(&self) -> Option<words::Text> {
        let family = |format: &Format| match format.shape {
            Shape::Spans => "OpenTelemetry",
            Shape::Routes => "Envoy",
            _ => format.name,
        };
        let families = BTreeSet::from_iter(self.formats().map(|(format, _)| family(format)));
        (families.len() > 1).then(|| list(families))
    }

    fn formats(&self) -> impl Iterator<Item = (&'static Format, Source)> {
        FORMATS.iter().zip(self.sources).filter(|(_, source)| source.requests > 0)
    }

    fn names(&self, is_meant: impl Fn(&Format, Source) -> bool) -> Option<words::Text> {
        let names = self.formats().filter(|&(format, source)| is_meant(format, source));
        list(names.map(|(format, _)| format.name.trim_end_matches(" spans")).collect::<BTreeSet<_>>())
            .non_empty()
    }

    /// The description of a log of these requests, with its warnings. Its `epoch` and `run_id` are left to the caller.
    pub fn log(&self, counts: Counts) -> Log {
        let (requests, second) = (self.requests(), Nanos::from_secs(1));
        let (missing, left_out) = (self.missing_failures(), counts.malformed + self.uncounted());
        let mut log = Log {
            format: self
                .formats()
                .max_by_key(|(_, it)| it.requests)
                .map_or("production records", |it| it.0.name),
            holds: LogContents {
                records: true,
                task_ids: true,
                start_times: true,
                end_times: self.without_end <= 1 || self.without_end * 4 <= requests,
                failures: missing.is_none(),
                ..LogContents::default()
            },
            is_production: true,
            misstates_load: left_out as f64 > MOST_LEFT_OUT * requests as f64
                || self.rival_sources().is_some(),
            findings: missing.into_iter().chain(self.doubts(counts)).collect(),
            ..Log::default()
        };
        if self.whole_seconds * 2 > requests {
            log.clock_steps = ClockSteps { first_token: second, end: second };
        } else if self.formats().any(|(format, _)| format.clock == Clock::WholeSeconds) {
            log.clock_steps.end = second;
        }
        match self.models.len() {
            0 | 1 => log.configuration.set("model", self.models.first()),
            _ => log.findings.push(finding::several_models(list(&self.models))),
        }
        log
    }

    fn missing_failures(&self) -> Option<Finding> {
        let how = self.formats().find_map(|(format, source)| match format.failures {
            Failures::IfAny(how) if !source.has_failure => Some(how()),
            Failures::Dropped(how) if source.bare > 0 => Some(how()),
            _ => None,
        });
        let how = how.filter(|_| !self.assumptions.contains(&Assumption::FailuresLogged))?;
        Some(Finding { code: Code::SurvivorsOnly, message: say::dropped_failures(how) })
    }

    fn uncounted_failures(&self) -> Option<Finding> {
        let requests = |count| any(count).map(words::requests);
        let unmarked =
            self.unmarked_failures.as_ref().filter(|(count, _)| 10 * count > self.unmarked_successes);
        let message = words::sentences([
            requests(self.rejected + self.own_paths.failures())
                .map(|it| finding::uncounted_failures(it).message),
            requests(self.late_wrappers).map(say::late_wrappers),
            requests(self.other_names.failures()).map(say::failures_by_other_name),
            unmarked.map(|(count, field)| say::failures_without_value(words::requests(*count), field)),
        ]);
        message.non_empty().map(|message| Finding { code: Code::UncountedFailures, message })
    }

    fn doubts(&self, counts: Counts) -> impl Iterator<Item = Finding> {
        let sampling = match self.known_sampling() {
            Some(Sampling::Share(share)) => (share < WHOLE).then(|| finding::sampled_records(percent(share))),
            Some(Sampling::Tail) => Some(finding::uneven_sampling()),
            None => self
                .names(|format, _| matches!(format.shape, Shape::Spans | Shape::Tree))
                .map(|_| finding::unknown_sampling()),
        };
        let takes_chunks = self.assumptions.contains(&Assumption::FirstChunkIsToken);
        let stated = self.assumptions.iter().map(|assumption| match assumption {
            Assumption::FailuresLogged => say::failures_logged(),
            Assumption::FirstChunkIsToken => say::first_chunk_is_token(),
        });
        let is_whole = self.sampling == Some(Sampling::Share(1.0)) && sampling.is_none();
        [
            any(counts.malformed).map(words::records).map(finding::malformed_records),
            self.uncounted_failures(),
            self.rival_sources().map(finding::mixed_sources),
            sampling,
            self.names(|format, source| {
                !takes_chunks && format.clock != Clock::Engine && source.first_chunks > 0
            })
            .map(finding::first_chunk_ttft),
            any(self.cache_hits).map(words::requests).map(finding::proxy_cache_hits),
            self.names(|format, source| format.clock == Clock::Engine && source.bare > 0)
                .map(|_| finding::server_side_times()),
            self.names(|format, _| format.hides_cuts).map(finding::unverified_completion),
            self.names(|format, _| format.estimates_tokens).map(finding::proxy_token_counts),
            self.unseen_filters
                .iter()
                .flatten()
                .next()
                .filter(|_| self.requests() > 0)
                .map(finding::empty_filter),
            any(self.tokenless).map(words::requests).map(finding::tokenless_requests),
            any(self.repeated).map(words::records).map(finding::repeated_records),
            any(counts.unknown).map(words::lines).map(finding::unknown_lines),
            any(self.filtered).map(words::requests).map(finding::filtered_requests),
            words::clauses(stated.chain(is_whole.then(say::nothing_sampled)))
                .non_empty()
                .map(finding::stated_of_records),
        ]
        .into_iter()
        .flatten()
    }
}

fn any(count: u64) -> Option<u64> {
    (count > 0).then_some(count)
}
