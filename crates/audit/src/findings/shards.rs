//! Findings about a run that was sent from several machines.

use ledger::{LedgerSummary, Manifest, Merged, Part, Role, Shard};
use words::{Finding, Text, finding, list, phrase};

/// A finding names this many shards, and counts the rest.
const MAX_NAMED: usize = 10;

pub(super) fn find(manifest: &Manifest, closing: &LedgerSummary) -> Vec<Finding> {
    let late = closing.join.map(|join| join.at_ns - join.zero_ns).filter(|&late| late > Shard::MAX_LATENESS);
    let one =
        manifest.shard.filter(|shard| shard.count > 1).map(|shard| finding::one_shard(shard.to_string()));
    let own = one.into_iter().chain(late.map(|by| finding::late_start(by.secs())));
    own.chain(manifest.merged.iter().flat_map(of_merged)).collect()
}

fn of_merged(merged: &Merged) -> Vec<Finding> {
    let name = |index| Shard { index, count: merged.shards }.to_string();
    let placed = |part: &Part| phrase::shard_in(name(part.shard), &part.folder);
    let late = |part: &Part| phrase::shard_late_by(name(part.shard), part.late_ns.unwrap_or_default().secs());
    let all = [
        named(merged.missing().into_iter().map(name).map(Text::plain)).map(finding::missing_shard),
        named(merged.unfinished().map(placed)).map(finding::unfinished_shard),
        named(merged.late().map(late)).map(finding::late_shard),
        named(merged.with_role(Role::Restart).map(placed)).map(finding::restarted_shard),
        named(merged.with_role(Role::Prelude).map(placed)).map(finding::restarted_before_start),
        named(merged.with_role(Role::Repeat).map(placed)).map(finding::repeated_shard),
        (merged.shards > 1).then(|| finding::shard_clocks(merged.shards)),
    ];
    all.into_iter().flatten().collect()
}

fn named(mut names: impl Iterator<Item = Text>) -> Option<Text> {
    let first = list(names.by_ref().take(MAX_NAMED));
    match names.count() {
        0 => first.non_empty(),
        more => Some(phrase::and_more_shards(first, more)),
    }
}
