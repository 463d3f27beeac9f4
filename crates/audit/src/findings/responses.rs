//! Findings about the responses: how they ended, how they streamed, and how their tokens were counted.

use ledger::Outcome;
use words::{Finding, finding, list};

use super::facts::{Facts, if_any};

impl Facts<'_> {
    pub(super) fn check_endings(&self, found: &mut Vec<Finding>) {
        let endings = &self.tally.endings;
        // Where other replies have a finish reason, those without one were cut.
        if !endings.has_any_reason {
            found.extend(if_any(endings.failed_for_none, words::responses).map(finding::no_finish_reason));
        }
        let unknown = &endings.unknown_reasons;
        if let Some(example) = unknown.names.first() {
            let answers = words::responses(unknown.count);
            found.push(finding::unknown_finish_reason(answers, list(&unknown.names), example));
        }
        found.extend(endings.accepted_reasons.finding(finding::assumed_finish));
        found.extend(endings.unknown_fields.finding(finding::unknown_reply_fields));
        found.extend(endings.impossible_counts.finding(finding::impossible_usage));
    }

    pub(super) fn check_responses(&self, found: &mut Vec<Finding>) {
        let (counts, anomalies) = (&self.tally.counts, self.anomalies);
        let completed = counts.ended(Outcome::Completed);
        let is_common = |tasks: u64| tasks * 20 > completed;
        let empty = counts.incomplete - (counts.entered - completed);
        if self.report.client.is_some() && anomalies.unstreamed > 0 {
            found.push(finding::not_streamed(words::responses(anomalies.unstreamed)));
        }
        if is_common(anomalies.bursts) {
            found.push(finding::burst_replies(words::responses(anomalies.bursts)));
        }
        if anomalies.clumped * 4 > completed {
            found.push(finding::clumped_tokens(words::responses(anomalies.clumped)));
        }
        if is_common(anomalies.silent_tails) {
            found.push(finding::hidden_tokens(words::responses(anomalies.silent_tails)));
        }
        found.extend(if_any(anomalies.hidden_reasoning, words::responses).map(finding::hidden_reasoning));
        let is_jetstream =
            self.report.source.manifest.as_ref().is_some_and(|manifest| manifest.target.api.is_jetstream());
        if is_jetstream && is_common(anomalies.early_firsts) {
            found.push(finding::early_first_token(words::responses(anomalies.early_firsts)));
        }
        if let Some(target) = self.report.source.manifest.as_ref().map(|manifest| &manifest.target)
            && target.body.get("ignore_eos").is_some_and(|sent| sent == true)
        {
            // With a model whose parser is known to break so, any failure of the server's is suspect.
            let is_prone = target.model.to_lowercase().contains("gpt-oss");
            let broken = if is_prone { anomalies.failed_answers } else { anomalies.broken_answers };
            found.extend(if_any(broken, words::requests).map(finding::forced_length_errors));
        }
        found.extend(if_any(empty, words::requests).map(finding::empty_output));
        found.extend(if_any(anomalies.completed_again, words::requests).map(finding::repeated_success));
        found.extend(if_any(anomalies.estimated, words::responses).map(finding::estimated_tokens));
        let uncounted = self.tally.tokens.inside.generated.uncounted;
        found.extend(if_any(uncounted, words::attempts).map(finding::uncounted_tokens));
    }
}
