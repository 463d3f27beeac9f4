//! What `watch` tells its user: how it is set up, each warning once, and a line on how things stand.

use std::collections::BTreeSet;

use ledger::Nanos;
use words::{Code, Severity, Text, watch as say};

use super::pipeline::Pipeline;
use super::source::Source;
use super::spec::WatchSpec;
use crate::Context;

/// The time between two lines grows from the first of these to the second, so that a service's log stays short.
const SOONEST: Nanos = Nanos::from_secs(10);
const LATEST: Nanos = Nanos::from_secs(300);

pub struct Narrator<'a> {
    context: &'a Context<'a>,
    codes: BTreeSet<Code>,
    has_told_of_labels: bool,
    last_warning: Option<Text>,
    status: Text,
    next_status: Nanos,
}

/// What there is to say.
pub struct Remarks {
    warnings: Vec<Text>,
    fault: Option<Text>,
    status: Option<(Nanos, Text)>,
}

pub fn introduce(spec: &WatchSpec, source: Option<&Source>, pipeline: &Pipeline, context: &Context) {
    let path = spec.path.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
    match source {
        Some(Source::Pipe(_)) if path == "-" => context.fact(say::reading(), say::standard_input()),
        Some(Source::Pipe(_)) => context.fact(say::reading(), &path),
        Some(Source::File(_)) => context.fact(say::following(), &path),
        None => {}
    }
    context.fact(words::answer::slo(), pipeline.goal());
    if let Some(retention) = &spec.retention {
        context.fact(
            say::keeping(),
            say::kept(retention.folder.display().to_string(), render::window_name(Some(retention.time))),
        );
    }
    if pipeline.requests > 0 {
        context.note(say::resumed(words::requests(pipeline.requests)));
    }
    if matches!(source, Some(Source::File(_))) && spec.path.as_ref().is_some_and(|path| !path.exists()) {
        context.warn(say::waiting_for_file(path));
    }
}

impl<'a> Narrator<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            codes: BTreeSet::new(),
            has_told_of_labels: false,
            last_warning: None,
            status: Text::default(),
            next_status: SOONEST,
        }
    }

    pub fn remarks(&mut self, pipeline: &Pipeline, elapsed: Nanos, now: Nanos) -> Remarks {
        let new = pipeline
            .warnings()
            .into_iter()
            .filter(|it| it.code.severity() != Severity::Note && self.codes.insert(it.code));
        let mut warnings: Vec<_> = new
            .map(|finding| words::sentences([finding.message, Text::plain(format!("[{}]", finding.code))]))
            .collect();
        if pipeline.has_late_labels() && !std::mem::replace(&mut self.has_told_of_labels, true) {
            warnings.push(say::late_labels());
        }
        let is_unread = pipeline.counts.seen == 0 && pipeline.counts.unknown > 0;
        let fault =
            pipeline.store_fault.as_ref().map(say::cannot_store).or(is_unread.then(say::no_records_yet));
        let status = (elapsed >= self.next_status).then(|| {
            self.next_status = elapsed + elapsed.scaled(0.1).clamp(SOONEST, LATEST);
            (now, pipeline.status(now))
        });
        Remarks { warnings, fault, status }
    }

    pub fn say(&mut self, Remarks { warnings, fault, status }: Remarks) {
        warnings.iter().for_each(|warning| self.context.warn(warning));
        fault.into_iter().for_each(|fault| self.warn_once(fault));
        if let Some((now, status)) = status.filter(|(_, status)| *status != self.status) {
            let time = jiff::Timestamp::from_second(now.secs() as i64).unwrap_or_default();
            self.context.note(words::sentences([&Text::plain(format!("{time} ")), &status]));
            self.status = status;
        }
    }

    /// It does not say the same thing twice in a row.
    pub fn warn_once(&mut self, warning: Text) {
        if self.last_warning.as_ref() != Some(&warning) {
            self.context.warn(self.last_warning.insert(warning).clone());
        }
    }
}
