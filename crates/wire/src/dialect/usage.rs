//! The token counts that a server reports, under the many names and conventions that servers have.

use ledger::{InputTokens, OutputTokens, Quirk};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// The counts that are read, or that are parts of one that is.
const UNDERSTOOD: [&str; 8] = [
    "total_tokens",
    "completion_tokens",
    "output_tokens",
    "reasoning_tokens",
    "thinking_tokens",
    "text_tokens",
    "accepted_prediction_tokens",
    "rejected_prediction_tokens",
];
/// A field with one of these in its name counts input, or is a rate or a price.
const NOT_OUTPUT: [&str; 6] = ["prompt", "input", "cache", "_per_", "time", "cost"];
const REASONING: [&str; 3] = ["reason", "think", "thought"];
const MAX_NAMED: usize = 4;
/// A gateway may split a token into its characters, but not into more events than this.
const MAX_EVENTS_PER_TOKEN: u32 = 10;

/// The token counts that the server reports. Reasoning is part of the output, and cached tokens of the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: Option<InputTokens>,
    pub output: Option<OutputTokens>,
    pub cached: Option<InputTokens>,
    pub reasoning: Option<OutputTokens>,
    /// Whether the server's total is the input plus the output. `None` if it gave no total.
    pub(crate) adds_up: Option<bool>,
}

/// A count as it was written. One that is no whole number of tokens, such as -1, is unknown.
type Written<'a> = Option<&'a RawValue>;

fn count(written: Written) -> Option<u32> {
    let number: f64 = written?.get().trim_matches('"').parse().ok()?;
    (f64::from(number as u32) == number).then_some(number as u32)
}

/// The usage object of any API.
#[derive(Deserialize)]
struct Counts<'a> {
    #[serde(borrow)]
    prompt_tokens: Written<'a>,
    input_tokens: Written<'a>,
    completion_tokens: Written<'a>,
    output_tokens: Written<'a>,
    total_tokens: Written<'a>,
    reasoning_tokens: Written<'a>,
    cached_tokens: Written<'a>,
    prompt_cache_hit_tokens: Written<'a>,
    cache_read_input_tokens: Written<'a>,
    cache_creation_input_tokens: Written<'a>,
    prompt_tokens_details: Option<Details<'a>>,
    input_tokens_details: Option<Details<'a>>,
    completion_tokens_details: Option<Details<'a>>,
    output_tokens_details: Option<Details<'a>>,
}

#[derive(Deserialize)]
struct Details<'a> {
    #[serde(borrow)]
    cached_tokens: Written<'a>,
    reasoning_tokens: Written<'a>,
    thinking_tokens: Written<'a>,
}

impl Counts<'_> {
    /// The counts as they stand. No prompt is empty, so an input of 0 is a gateway's placeholder.
    fn stated(&self) -> Usage {
        let of_input = [&self.prompt_tokens_details, &self.input_tokens_details].into_iter().flatten();
        let of_output = [&self.completion_tokens_details, &self.output_tokens_details].into_iter().flatten();
        let beside = [self.cached_tokens, self.prompt_cache_hit_tokens, self.cache_read_input_tokens];
        let reasoning = of_output.flat_map(|details| [details.reasoning_tokens, details.thinking_tokens]);
        Usage {
            input: count(self.prompt_tokens.or(self.input_tokens)).filter(|&it| it > 0).map(InputTokens),
            output: count(self.completion_tokens.or(self.output_tokens)).map(OutputTokens),
            cached: of_input.map(|it| it.cached_tokens).chain(beside).find_map(count).map(InputTokens),
            reasoning: reasoning.chain([self.reasoning_tokens]).find_map(count).map(OutputTokens),
            adds_up: None,
        }
    }
}

impl Usage {
    /// Most servers count reasoning within the output and cached tokens within the input. Some count them
    /// beside it, which the total shows. Gemini's thinking shows in nothing but the total.
    pub(super) fn of_openai(json: &RawValue, is_gemini: bool) -> serde_json::Result<Self> {
        let counts: Counts = serde_json::from_str(json.get())?;
        let mut usage = counts.stated();
        let Some(OutputTokens(output)) = usage.output else { return Ok(usage) };
        let total = count(counts.total_tokens).filter(|&total| total > 0).zip(usage.input);
        let rest = total.map(|(total, input)| i64::from(total) - i64::from(input.0) - i64::from(output));
        let reasoning = usage.reasoning.map_or(0, |tokens| tokens.0);
        let cached = usage.cached.map_or(0, |tokens| tokens.0);
        let apart = match rest {
            None if reasoning > output => Some((0, reasoning)),
            None => None,
            Some(rest @ 1..) if is_gemini && reasoning == 0 => Some((0, rest as u32)),
            Some(rest) => [(0, 0), (0, reasoning), (cached, 0), (cached, reasoning)]
                .into_iter()
                .find(|&(input, output)| i64::from(input) + i64::from(output) == rest),
        };
        usage.adds_up = rest.map(|_| apart.is_some());
        if let Some((cached, reasoning)) = apart {
            usage.input = usage.input.map(|input| InputTokens(input.0.saturating_add(cached)));
            usage.output = Some(OutputTokens(output.saturating_add(reasoning)));
            usage.reasoning = usage.reasoning.max((reasoning > 0).then_some(OutputTokens(reasoning)));
        }
        Ok(usage)
    }

    /// Anthropic's `input_tokens` leaves out the tokens that were read from the cache or written to it.
    pub(super) fn of_anthropic(json: &RawValue) -> serde_json::Result<Self> {
        let counts: Counts = serde_json::from_str(json.get())?;
        let cached = [counts.cache_read_input_tokens, counts.cache_creation_input_tokens].map(count);
        let input =
            count(counts.input_tokens).map(|it| cached.into_iter().flatten().fold(it, u32::saturating_add));
        Ok(Self { input: input.filter(|&tokens| tokens > 0).map(InputTokens), ..counts.stated() })
    }

    /// Fills the gaps from an earlier report. Some APIs count the input as a stream opens, and the output as
    /// it ends.
    pub(crate) fn or(self, earlier: Self) -> Self {
        // A later input that is less than the cached tokens has left them out.
        let cached = if self.input.is_some() {
            self.cached.or(earlier.cached)
        } else {
            earlier.cached.or(self.cached)
        };
        Self {
            input: self
                .input
                .filter(|&input| Some(input) >= cached || earlier.input.is_none())
                .or(earlier.input),
            output: self.output.or(earlier.output),
            cached,
            reasoning: self.reasoning.or(earlier.reasoning),
            adds_up: self.adds_up,
        }
    }

    /// Drops each count that cannot be true of a reply with so many token events, of which so many were reasoning,
    /// and names it. An output that counts only the answer gets its reasoning added, if that was counted.
    pub(crate) fn drop_impossible(
        &mut self,
        token_events: u32,
        reasoning_events: u32,
    ) -> impl Iterator<Item = Quirk> + use<> {
        let stated = self.output.map_or(0, |tokens| tokens.0);
        // The end of the turn may be counted, and has no event.
        let fits_answer =
            matches!(stated.checked_sub(token_events.saturating_sub(reasoning_events)), Some(0 | 1));
        let is_answer_alone =
            stated < token_events && reasoning_events > 0 && (fits_answer || self.reasoning > self.output);
        if is_answer_alone && let Some((output, reasoning)) = self.output.as_mut().zip(self.reasoning) {
            output.0 = output.0.saturating_add(reasoning.0);
        }
        let is_too_few = |tokens: &mut OutputTokens| {
            tokens.0.saturating_mul(MAX_EVENTS_PER_TOKEN) < token_events
                || is_answer_alone && tokens.0 == stated
        };
        let output = self.output.take_if(is_too_few);
        let reasoning = self.reasoning.take_if(|&mut part| self.output.is_some_and(|whole| part > whole));
        let cached = self.cached.take_if(|&mut part| self.input.is_some_and(|whole| part > whole));
        // Either of the two may be the wrong one.
        self.input.take_if(|_| cached.is_some());
        let names =
            [output.and(Some("output")), reasoning.and(Some("reasoning")), cached.and(Some("cached"))];
        names.into_iter().flatten().map(|name| Quirk::ImpossibleCount(name.into()))
    }

    /// The fields of its JSON that are not understood, and may count output that `output` leaves out or that
    /// was never streamed.
    pub(crate) fn unknown_fields(self, json: &str) -> Vec<Quirk> {
        let mut names = Vec::new();
        self.find_unknown(&serde_json::from_str(json).unwrap_or_default(), &mut names);
        if names.is_empty() && self.adds_up == Some(false) {
            names.push("total_tokens".into());
        }
        names.iter().take(MAX_NAMED).map(|name| Quirk::UnknownField(format!("usage.{name:.60}"))).collect()
    }

    fn find_unknown(self, object: &Value, names: &mut Vec<String>) {
        for (name, value) in object.as_object().into_iter().flatten() {
            let key = name.to_ascii_lowercase();
            let has = |words: &[&str]| words.iter().any(|word| key.contains(word));
            if UNDERSTOOD.contains(&&*key) || has(&NOT_OUTPUT) {
                continue;
            }
            let is_unaccounted = self.adds_up != Some(true) || has(&REASONING) && self.reasoning.is_none();
            let repeats_output = value.as_u64() == self.output.map(|tokens| tokens.0.into());
            if value.as_f64() > Some(0.0) && has(&["token"]) && is_unaccounted && !repeats_output {
                names.push(name.clone());
            }
            self.find_unknown(value, names);
        }
    }
}
