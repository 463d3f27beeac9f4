//! Findings about sessions, and about the prefix cache that they depend on.

use words::{Finding, finding, percent, sessions as say};

use super::facts::{Facts, if_any};

/// A window flatters noticeably once it cuts this share of the sessions.
const MANY_CUT: f64 = 0.25;
/// A loss is large if it is at least this share of all input, and this share of what the server prefilled.
const LOST_INPUT: f64 = 0.05;
const LOST_PREFILL: f64 = 0.25;

impl Facts<'_> {
    pub(super) fn check_sessions(&self, found: &mut Vec<Finding>) {
        let report = self.report;
        let Some(sessions) = &report.sessions else {
            let is_asked = self.required_sessions.is_some() || report.slo.has_turnaround();
            if is_asked && report.source.log.is_some() && self.tally.counts.entered > 0 {
                found.push(finding::no_sessions());
            }
            return;
        };
        let counts = sessions.counts;
        if counts.cut as f64 >= MANY_CUT * counts.entered as f64 && counts.missed < counts.entered {
            let seen =
                sessions.requests_in_all.map(|all| say::requests_seen(sessions.requests_in_window, all));
            found.push(finding::cut_sessions(counts.cut, words::sessions(counts.entered), seen));
        }
        let unmarked = sessions.turnarounds.unmarked_sessions;
        found.extend(if_any(unmarked, words::sessions).map(finding::unmarked_turnarounds));
    }

    pub(super) fn check_cache_loss(&self, found: &mut Vec<Finding>) {
        let figures = &self.report.figures;
        if let Some(cache) = &self.report.cache
            && let Some((hit, ideal)) =
                figures.cache_hit_share.upper().zip(figures.ideal_cache_hit_share.value)
            && let Some((tokens, share)) = cache.lost_tokens.value.zip(cache.lost_prefill_share.value)
            && ideal - hit >= LOST_INPUT
            && share >= LOST_PREFILL
        {
            let ideal = if cache.ideal_is_estimated {
                say::estimated(percent(ideal))
            } else {
                words::Text::plain(percent(ideal))
            };
            found.push(finding::cache_loss(percent(hit), ideal, tokens as u64, percent(share)));
        }
    }
}
