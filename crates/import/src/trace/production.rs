//! Production records as traffic to replay: what reached a model, with its sessions and its cache hits.

use std::path::Path;
use std::sync::Arc;

use ledger::{Caveat, Finish, Nanos, Outcome, Quirk, Task};
use words::{Code, percent, requests};
use workload::{Agent, Prompt, Script, Scripts, Step, TraceRow, Wait};

use super::{Contents, LONGEST_DELAY, MAX_TOKENS};
use crate::reader::file_name;
use crate::{Imported, Reader, groups};

/// Cached tokens are replayed in blocks of this many.
const BLOCK_TOKENS: u32 = 64;
/// How far back in its session the request is looked for that another waited for.
const MOST_SIDE_BY_SIDE: usize = 64;

/// What a row's request says beyond its arrival and its lengths.
struct Seen {
    session: Option<String>,
    end: Nanos,
    cached: u32,
    calls_tool: bool,
}

impl Reader {
    /// Without `is_replayed`, only the lengths are wanted.
    pub(super) fn trace_of_records(
        &mut self,
        path: &Path,
        imported: Imported,
        is_replayed: bool,
    ) -> Contents {
        let has = |codes: &[Code]| imported.log.findings.iter().any(|finding| codes.contains(&finding.code));
        if is_replayed && has(&[Code::SampledRecords, Code::UnevenSampling, Code::UnknownSampling]) {
            self.caveats.push(Caveat::SampledTrace { file: file_name(path) });
        }
        if is_replayed && imported.log.misstates_load {
            self.caveats.push(Caveat::IncompleteTrace { file: file_name(path) });
        }
        if has(&[Code::SurvivorsOnly]) && is_replayed {
            self.note(path, "its source may drop the requests that failed, so the real load may be higher");
        }
        if has(&[Code::SeveralModels]) {
            self.note(
                path,
                "it has the requests of several models, and all are taken. Choose with --where model=NAME",
            );
        }
        if has(&[Code::MalformedRecords]) {
            self.note(path, "some records are broken, and are left out. `goodput report` counts them");
        }
        let (mut rows, mut seen, mut left_out) = (Vec::new(), Vec::new(), 0);
        imported.each_task(|task| match arrival(task, rows.len() as u32 + 1) {
            Some((row, more)) => {
                rows.push(row);
                seen.push(more);
            }
            None => left_out += 1,
        });
        if left_out > 0 {
            let what = "embeddings, and answers from a proxy's cache, are left out";
            self.note(path, format!("{what} ({})", requests(left_out)));
        }
        if !is_replayed {
            return rows.into();
        }
        let borrowed = borrow_lengths(&mut rows);
        if borrowed > 0 {
            let what =
                "a request that failed, or has no usage, takes the lengths of the last one that has them";
            self.note(path, format!("{what} ({})", requests(borrowed)));
        }
        let (mut cached, mut input) = (0, 0);
        for (row, seen) in rows.iter_mut().zip(&seen) {
            row.blocks = 0..seen.cached / BLOCK_TOKENS;
            (cached, input) = (cached + u64::from(seen.cached), input + u64::from(row.input.unwrap_or(0)));
        }
        let blocks: Vec<_> = (0..rows.iter().map(|row| row.blocks.end.into()).max().unwrap_or(0)).collect();
        if !blocks.is_empty() {
            let share = percent(cached as f64 / input as f64);
            let what =
                "The records do not say which prompts shared them, so they are sent as one shared prefix";
            self.note(path, format!("{share} of its input tokens were cached. {what}"));
        }
        let scripts = scripts(path, &rows, &seen).map(Arc::new);
        Contents { rows, blocks, block_tokens: BLOCK_TOKENS, is_timed: true, scripts }
    }
}

/// `None` if no model generated for it. An answer that was cut short does not show how long it would have been.
fn arrival(task: &Task, number: u32) -> Option<(TraceRow, Seen)> {
    let ending = &task.attempts.last()?.ending;
    if ending.quirks.iter().any(|quirk| matches!(quirk, Quirk::Tokenless | Quirk::ProxyCache)) {
        return None;
    }
    let input = ending.input.map(|count| count.tokens.0.min(MAX_TOKENS));
    let is_whole = matches!(ending.outcome, Outcome::Completed | Outcome::Cancelled);
    let output =
        ending.output.map(|count| count.tokens.0.min(MAX_TOKENS)).filter(|&tokens| is_whole && tokens > 0);
    let seen = Seen {
        session: task.origin.session.as_ref().map(|link| link.id.clone()),
        end: task.last_seen(),
        cached: ending.cached_tokens.map_or(0, |tokens| tokens.0).min(input.unwrap_or(0)),
        calls_tool: ending.finish_reason.as_deref().is_some_and(Finish::is_tool_call),
    };
    Some((TraceRow { number, at: task.due, input, output, ..TraceRow::default() }, seen))
}

/// Fills in unknown lengths from the row before, or at the start from the first that has them. Returns how many.
fn borrow_lengths(rows: &mut [TraceRow]) -> u64 {
    let mut last = (rows.iter().find_map(|row| row.input), rows.iter().find_map(|row| row.output));
    let mut borrowed = 0;
    for row in rows {
        last = (row.input.or(last.0), row.output.or(last.1));
        borrowed += u64::from(last != (row.input, row.output));
        (row.input, row.output) = last;
    }
    borrowed
}

/// The sessions, if any has a second request. A request waits for the last one that had ended when it came.
fn scripts(path: &Path, rows: &[TraceRow], seen: &[Seen]) -> Option<Scripts> {
    seen.first()?.session.as_ref()?;
    let sessions = groups::by_key(seen.iter().map(|seen| seen.session.as_deref()).zip(0usize..));
    if sessions.len() == rows.len() {
        return None;
    }
    let mut scripts = Scripts { is_table_of_arrivals: true, ..Scripts::default() };
    let file: Arc<str> = path.to_string_lossy().into();
    for members in sessions {
        let (start, mut steps) = (rows[members[0]].at, Vec::<Step>::new());
        for (place, &row) in members.iter().enumerate() {
            let TraceRow { number, at, input, output, .. } = rows[row];
            let parent =
                (0..place).rev().take(MOST_SIDE_BY_SIDE).find(|&earlier| seen[members[earlier]].end <= at);
            let input = input.unwrap_or(1);
            let (base, held) = match parent.map(|parent| &steps[parent]) {
                Some(&Step { prompt: Prompt::Synthetic(base), input, .. }) => (Some(base), input),
                _ => (None, 0),
            };
            // A shorter prompt has been compacted, and keeps only what the server found in its cache.
            let shared = if input >= held { held } else { seen[row].cached };
            let since = parent.map_or(start, |parent| seen[members[parent]].end);
            steps.push(Step {
                row: number.into(),
                agent: 0,
                after: parent.map(|parent| parent as u32).into_iter().collect(),
                wait: Wait::AfterReply((at - since).min(LONGEST_DELAY)),
                is_from_person: parent.is_none_or(|parent| !seen[members[parent]].calls_tool),
                prompt: Prompt::Synthetic(scripts.prefixes.add(base, shared)),
                input,
                output,
                is_reset: shared * 2 < held,
            });
        }
        // A session's own id may be a user's name.
        let (name, start) = (format!("row {}", rows[members[0]].number), Some(start - rows[0].at));
        scripts.sessions.push(Script {
            name,
            file: file.clone(),
            start,
            agents: vec![Agent::default()],
            steps,
            ..Script::default()
        });
    }
    Some(scripts)
}
