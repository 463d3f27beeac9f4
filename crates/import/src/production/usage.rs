//! Langfuse's object of token counts.

use super::scan::Scanner;
use super::times::count;

/// The input, output, cached and reasoning tokens of Langfuse's usage. Its keys are meant to be disjoint, so they
/// are added, unless the total shows that `input` and `output` already hold the others.
pub(super) fn summed_usage(usage: &[u8]) -> Option<[Option<u32>; 4]> {
    let [mut input, mut output, mut cached, mut reasoning] = [None; 4];
    let (mut bare, mut total) = ([0u32; 2], 0);
    let mut see = |key: &[u8], value: &[u8]| {
        let tokens = count(value)?;
        let has = |part: &str| memchr::memmem::find(key, part.as_bytes()).is_some();
        let add = |sum: &mut Option<u32>| *sum = Some(sum.unwrap_or(0).saturating_add(tokens));
        match key {
            b"input" | b"input_tokens" | b"prompt_tokens" => bare[0] = tokens,
            b"output" | b"output_tokens" | b"completion_tokens" => bare[1] = tokens,
            b"total" | b"total_tokens" => total = tokens,
            _ => {}
        }
        if has("input") || key == b"prompt_tokens" {
            add(&mut input);
        } else if has("output") || key == b"completion_tokens" {
            add(&mut output);
        }
        if has("cache_read") || has("cached") {
            add(&mut cached);
        } else if has("reasoning") {
            add(&mut reasoning);
        }
        Some(())
    };
    Scanner::new(usage).object(|json, key| json.text().map(|value| see(key, &value).unwrap_or_default()))?;
    if total > 0 && bare[0].saturating_add(bare[1]) == total {
        (input, output) = (input.map(|_| bare[0]), output.map(|_| bare[1]));
    }
    Some([input, output, cached, reasoning])
}
