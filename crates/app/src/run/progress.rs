//! The engine's counts as progress for the caller.

use engine::Progress;
use ledger::{Manifest, Shard, StopRule};

use crate::{Context, Event};

pub fn report(progress: Progress, manifest: &Manifest, context: &Context) {
    let Progress { now, start, measured_due, due, completed, not_completed, token_events, .. } = progress;
    let open = due - completed - not_completed;
    let (phase, fraction) = match (start, manifest.load.stop) {
        (None, _) if due == 0 => return,
        (None, _) => ("Warming up", None),
        (Some(start), StopRule::Duration(length)) if now >= start + length => ("Cool-down", None),
        (Some(start), StopRule::Duration(length)) => {
            ("Measuring", Some((now - start).secs() / length.secs()))
        }
        (Some(_), StopRule::Requests(count)) => {
            let own = manifest.shard.unwrap_or(Shard::WHOLE).split(manifest.load.pattern).count_among(count);
            ("Measuring", Some(measured_due.saturating_sub(open) as f64 / own as f64))
        }
    };
    let text = format!(
        "at {:.0}s: {completed} completed, {not_completed} failed, {open} open, {token_events} token events",
        now.secs()
    );
    (context.progress)(Event::Progress { phase, fraction, text });
}
