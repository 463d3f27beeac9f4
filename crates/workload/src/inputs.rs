//! Requests that generate no text: a batch of texts to embed, a query with its documents, or an audio file.

use std::slice;
use std::sync::Arc;

use ledger::{Api, InputTokens, Origin, SourceFile};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::calibrate::length_for;
use crate::class::{Setting, count};
use crate::prompts::UNIQUE_WORDS;
use crate::transcript::{message, opening};
use crate::{Class, Dataset, Item, Plan, Rows, Source, Tokenizer, Traffic, Transcript, text_of};

/// The most inputs in a request, which is also the most that OpenAI takes.
pub const MAX_BATCH: u32 = 2048;
/// Every model takes a text of this many bytes whole, and a probe for truncation changes this many at each end.
const SHORTEST_CUT: usize = 200;
const CHANGED_BYTES: usize = 12;

impl Class {
    /// Chooses a request's rows, or draws the lengths of its inputs.
    pub(crate) fn plan_inputs(&self, plan: &mut Plan, setting: Setting, random: &mut ChaCha8Rng) {
        let Some(Rows { dataset, order, each, cache_bust }) = self.rows() else {
            let setting = Setting {
                context: setting.context.map(|room| room.saturating_sub(self.query_tokens)),
                ..setting
            };
            let draws = (0..self.batch.unwrap_or(1)).map(|_| self.draw(setting, random).0);
            plan.inputs = draws.map(|tokens| tokens.saturating_add(self.query_tokens)).collect();
            return;
        };
        let (rows, first) = (order.len() as u64, setting.ordinal * u64::from(*each));
        let taken = (first..first + u64::from(*each)).map(|at| order[(at % rows) as usize]);
        plan.items = taken.clone().map(|(place, _)| place as usize).collect();
        plan.item = Some(plan.items[0]);
        plan.row = Some(dataset.items[plan.items[0]].row);
        plan.repeated = !cache_bust
            && (first >= rows || u64::from(*each) > rows || taken.clone().all(|(_, is_copy)| is_copy));
        let messages = plan.items.iter().flat_map(|&at| &dataset.items[at].messages);
        plan.inputs = self.input_lengths(messages, setting.tokenizer.filter(|_| setting.counts_prompts));
    }

    /// The tokens that the model reads for each vector or score.
    pub(crate) fn input_lengths<'a>(
        &self,
        messages: impl IntoIterator<Item = &'a Value>,
        tokenizer: Option<&Tokenizer>,
    ) -> Vec<u32> {
        let lengths = messages.into_iter().map(|it| count(&text_of(slice::from_ref(it)), tokenizer));
        match (self.api, &lengths.collect::<Vec<_>>()[..]) {
            (Some(Api::Transcriptions), _) => Vec::new(),
            (Some(Api::Rerank), [query, documents @ ..]) if !documents.is_empty() => {
                documents.iter().map(|document| document.saturating_add(*query)).collect()
            }
            (_, all) => all.into(),
        }
    }
}

impl Traffic {
    /// A message for each input of request number `index`, after one for any query.
    pub(crate) fn inputs(&self, index: u64, plan: &Plan) -> Transcript {
        let class = &self.classes[plan.class];
        let words = |place: usize, length: u32| {
            let number = (self.first + index) * u64::from(MAX_BATCH + 1) + place as u64;
            self.prompts.make(self.lane(), number, length).0
        };
        let mut transcript = Transcript::default();
        let Some(Rows { dataset, cache_bust, .. }) = class.rows().filter(|_| plan.item.is_some()) else {
            let query = (class.query_tokens > 0).then_some(class.query_tokens);
            let own =
                |&tokens| length_for(class.calibration, tokens).saturating_sub(class.query_tokens).max(1);
            let lengths = query.into_iter().chain(plan.inputs.iter().map(own));
            transcript.messages =
                lengths.enumerate().map(|(at, it)| message("user", words(at, it))).collect();
            return transcript;
        };
        transcript.messages = plan.items.iter().flat_map(|&at| dataset.items[at].messages.clone()).collect();
        // The query begins every pair.
        let salted = if class.api == Some(Api::Rerank) { 1 } else { transcript.messages.len() };
        for place in (0..salted).filter(|_| *cache_bust) {
            transcript.prepend_to(place, &opening(&words(place, 2 * UNIQUE_WORDS)));
        }
        transcript
    }

    /// A probe that shows whether the server reads to the end of the longest text that a class embeds. `None` if that
    /// is too short for any model to cut.
    pub fn for_truncation_probe(&self, class: usize, number: u64) -> Option<Self> {
        let own = &self.classes[class];
        let items = own
            .rows()
            .into_iter()
            .flat_map(|rows| rows.order.iter().map(|it| &rows.dataset.items[it.0 as usize]));
        let real = items
            .flat_map(|item| &item.messages)
            .filter_map(|it| it["content"].as_str())
            .max_by_key(|it| it.len());
        let made = || self.prompts.named("truncation", length_for(own.calibration, own.input.max())).0;
        let text = real.map_or_else(made, |text| text.trim().to_owned());
        let (start, end) = (
            text.ceil_char_boundary(CHANGED_BYTES),
            text.floor_char_boundary(text.len().checked_sub(CHANGED_BYTES)?),
        );
        if text.len() < SHORTEST_CUT {
            return None;
        }
        let texts = [text.clone(), format!("{} zebra", &text[..end]), format!("zebra {}", &text[start..])];
        let items =
            vec![Item { messages: texts.map(|text| message("user", text)).into(), ..Item::default() }];
        let file = SourceFile { path: String::new(), sha256: String::new(), tasks_sha256: None, rows: 1 };
        let mut probe = self.for_probe(class, number, 1, 1);
        probe.tests_truncation = true;
        probe.classes[0].source = Source::Rows(Rows::new(Arc::new(Dataset { file, items }), None, false));
        Some(probe)
    }

    /// What the ledger records of such a request besides `origin`. Only synthetic text has a target length.
    pub fn describe_inputs(&self, plan: &Plan, origin: Origin) -> (Option<InputTokens>, Origin) {
        let inputs = Some(plan.inputs.len() as u32).filter(|&count| count > 0);
        let audio_ns = self.item(plan).and_then(|item| Some(item.audio.as_ref()?.length));
        let target = plan.item.is_none().then_some(InputTokens(plan.turns[0].input));
        (target, Origin { inputs, audio_ns, ..origin })
    }
}
