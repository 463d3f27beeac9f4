//! Raises the findings about one run or log. What each means for a verdict is declared in `words`.

mod facts;
mod mishaps;
mod payloads;
mod requests;
mod responses;
mod run;
mod sessions;
mod shards;

use words::Finding;

pub(crate) use self::facts::Facts;

pub(crate) fn find(facts: &Facts) -> Vec<Finding> {
    let mut found = Vec::new();
    facts.check_run(&mut found);
    facts.check_log(&mut found);
    found.extend(facts.is_chosen_by_outcome.then(words::finding::chosen_by_outcome));
    if facts.report.source.contents().records {
        facts.check_verdicts(&mut found);
        facts.check_grading(&mut found);
        facts.check_traffic(&mut found);
        facts.check_sessions(&mut found);
        facts.check_cache_loss(&mut found);
        facts.check_client(&mut found);
        facts.check_window(&mut found);
        facts.check_endings(&mut found);
        facts.check_responses(&mut found);
        facts.check_lengths(&mut found);
        facts.check_payloads(&mut found);
    }
    found
}
