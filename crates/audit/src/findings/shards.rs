//! Findings about a run that was sent from several machines.

use ledger::{LedgerSummary, Manifest, Merged, Nanos, Part, Role, Shard};
use words::{Finding, Text, finding, list, mishap, phrase};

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
        (merged.shards > 1).then(|| of_clocks(merged)),
    ];
    all.into_iter().flatten().collect()
}

/// A shard whose clock is off takes up the schedule at another moment than the rest, as a late one does.
fn of_clocks(merged: &Merged) -> Finding {
    let name = |part: &Part| Shard { index: part.shard, count: merged.shards }.to_string();
    let measured = || merged.loading().filter_map(|part| Some((part, part.clock_ahead_ns?)));
    let fastest = measured().max_by_key(|(_, [least, _])| *least);
    let slowest = measured().min_by_key(|(_, [_, most])| *most);
    if let Some(((fast, ahead), (slow, behind))) = fastest.zip(slowest)
        && ahead[0] - behind[1] > Shard::MAX_LATENESS
    {
        let [least, most] = [ahead[0] - behind[1], ahead[1] - behind[0]].map(Nanos::secs);
        return finding::clock_skew(name(fast), least, most, name(slow));
    }
    let unmeasured = merged.loading().filter(|part| part.clock_ahead_ns.is_none());
    let check = match named(unmeasured.map(name).map(Text::plain)) {
        Some(shards) => Some(mishap::clocks_unmeasured(shards)),
        None => widest_skew(measured().map(|(_, bounds)| bounds).collect())
            .map(|skew| mishap::clocks_agree(skew.millis().ceil() as u64)),
    };
    let Finding { code, message } = finding::shard_clocks(merged.shards);
    Finding { code, message: words::sentences([Some(message), check]) }
}

/// The most by which any two of these clocks may differ, given the least and the most that each is ahead.
fn widest_skew(mut clocks: Vec<[Nanos; 2]>) -> Option<Nanos> {
    clocks.sort();
    let (slowest, others) = clocks.split_first()?;
    let behind_the_next = slowest[1] - others.first()?[0];
    others.iter().map(|[_, most]| *most - slowest[0]).chain([behind_the_next]).max()
}

fn named(mut names: impl Iterator<Item = Text>) -> Option<Text> {
    let first = list(names.by_ref().take(MAX_NAMED));
    match names.count() {
        0 => first.non_empty(),
        more => Some(phrase::and_more_shards(first, more)),
    }
}
