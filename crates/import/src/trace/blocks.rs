//! How many tokens each of a trace's `hash_ids` stands for. Publishers differ, and only the lengths tell.

use workload::TraceRow;

/// Mooncake's size, which holds unless the lengths say otherwise.
pub(super) const USUAL: u32 = 512;
/// The rows that a size is judged from.
const SAMPLE: usize = 5000;

/// A size of block, and whether the lengths bear it out.
pub(super) struct BlockSize {
    pub tokens: u32,
    pub is_certain: bool,
}

/// A prompt has an id for each full block, and in some traces one more for the rest.
pub(super) fn size(rows: &[TraceRow]) -> BlockSize {
    let hashed = rows.iter().filter(|row| !row.blocks.is_empty());
    let pairs =
        hashed.filter_map(|row| Some((row.input.filter(|&tokens| tokens > 0)?, row.blocks.len() as u32)));
    let pairs: Vec<_> = pairs.take(SAMPLE).collect();
    let nearly_all = |holds: &dyn Fn(u32, u32) -> bool| {
        pairs.iter().filter(|&&(tokens, ids)| holds(tokens, ids)).count() * 10 >= pairs.len() * 9
    };
    let fits = |size: u32| nearly_all(&|tokens, ids| (tokens / size..=tokens.div_ceil(size)).contains(&ids));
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
    let has_room = |&size: &u32| size <= USUAL && nearly_all(&|tokens, ids| ids <= tokens.div_ceil(size));
    BlockSize { tokens: powers().rev().find(has_room).unwrap_or(1), is_certain: false }
}
