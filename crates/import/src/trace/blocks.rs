//! How many tokens each of a trace's `hash_ids` stands for. Publishers differ, and only the lengths tell.

use std::ops::RangeInclusive;

use workload::TraceRow;

/// Mooncake's size, which holds unless the lengths say otherwise.
pub(super) const USUAL: u32 = 512;
/// Bailian's size.
const SMALL: u32 = 16;
/// The rows that a size is judged from.
const SAMPLE: usize = 5000;

/// A size of block, and whether the lengths bear it out.
pub(super) struct BlockSize {
    pub tokens: u32,
    pub is_certain: bool,
}

/// A prompt has an id for each full block, and in some traces one more for the rest.
pub(super) fn size(rows: &[TraceRow], has_sessions: bool) -> BlockSize {
    let hashed = rows.iter().filter(|row| !row.blocks.is_empty());
    let pairs =
        hashed.filter_map(|row| Some((row.input.filter(|&tokens| tokens > 0)?, row.blocks.len() as u32)));
    let pairs: Vec<_> = pairs.take(SAMPLE).collect();
    let nearly_all = |holds: &dyn Fn(u32, u32) -> bool| {
        pairs.iter().filter(|&&(tokens, ids)| holds(tokens, ids)).count() * 10 >= pairs.len() * 9
    };
    let fits = |size: u32| nearly_all(&|tokens, ids| fitting(tokens, size).contains(&(ids as usize)));
    if fits(USUAL) {
        return BlockSize { tokens: USUAL, is_certain: true };
    }
    let powers = || (0..=16).map(|exponent| 1 << exponent);
    let with_rest = |&size: &u32| nearly_all(&|tokens, ids| tokens.div_ceil(size) == ids);
    let least = pairs.iter().map(|(tokens, ids)| tokens.div_ceil(*ids)).max().unwrap_or(USUAL);
    let most = pairs.iter().map(|(tokens, ids)| (tokens / ids).max(1)).min().unwrap_or(USUAL);
    let others = [least.next_multiple_of(10), least, most];
    if let Some(tokens) = powers().find(with_rest).or_else(|| powers().chain(others).find(|&size| fits(size)))
    {
        // Ids that cover only the shared start of each prompt look like larger blocks.
        return BlockSize { tokens, is_certain: tokens < USUAL };
    }
    // Some rows are wrong, if half of them fit a publisher's size.
    let fitting_rows =
        |size| pairs.iter().filter(|&&(tokens, ids)| fitting(tokens, size).contains(&(ids as usize))).count();
    if let Some(tokens) =
        [USUAL, SMALL].into_iter().find(|&size| has_sessions && fitting_rows(size) * 2 >= pairs.len())
    {
        return BlockSize { tokens, is_certain: true };
    }
    let has_room = |&size: &u32| size <= USUAL && nearly_all(&|tokens, ids| ids <= tokens.div_ceil(size));
    BlockSize { tokens: powers().rev().find(has_room).unwrap_or(1), is_certain: false }
}

/// A row's ids, out of those of all rows.
pub(super) fn of<'a>(row: &TraceRow, all: &'a [u64]) -> &'a [u64] {
    &all[row.blocks.start as usize..row.blocks.end as usize]
}

/// How many ids a prompt of so many tokens may have.
pub(super) fn fitting(tokens: u32, size: u32) -> RangeInclusive<usize> {
    (tokens / size) as usize..=tokens.div_ceil(size) as usize
}

/// What is wrong with a prompt that has another number of ids, and the fix.
pub(super) fn misfit(ids: usize, tokens: u32, size: u32) -> String {
    let (least, most) = fitting(tokens, size).into_inner();
    let right = if least == most { least.to_string() } else { format!("{least} or {most}") };
    format!(
        "its hash_ids do not fit its length: it has {ids}, and {tokens} tokens in blocks of {size} need {right}. \
         Correct the length or the ids, or give the size of a block with --map block_size=TOKENS"
    )
}

/// Whether a prompt begins with under half of the previous one's blocks.
pub(super) fn is_reset(previous: &[u64], own: &[u64]) -> bool {
    previous.iter().zip(own).take_while(|(a, b)| a == b).count() * 2 < previous.len()
}
