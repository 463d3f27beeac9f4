//! One reply: what each read brought, and how it ended.

use std::borrow::Cow;

use ledger::{Api, Count, CountSource, Fault, FaultKind, Finish, OutputTokens, Quirk};

use crate::dialect::{self, CallPart, Chunk};
use crate::event_shape::EventShape;
use crate::sse::Event;
use crate::text::unescaped;
use crate::think_tags::ThinkTags;
use crate::{Head, RawText, Usage, error_message};

const MAX_REASON_BYTES: usize = 80;
const MAX_QUIRKS: usize = 8;
/// Tokens that show no text, such as special ones, may take a count past the limit, but not this many times past it.
const MAX_TIMES_THE_LIMIT: u32 = 10;

/// What one read from the socket brought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Read {
    /// Events with text, reasoning or a tool call.
    pub token_events: u32,
    /// At least one of them was not reasoning.
    pub answered: bool,
    /// What earlier reads took for the answer was reasoning, as a `<think>` tag has now shown.
    pub ends_false_answer: bool,
    /// Something came after the last of them, so the read's time may not be that event's.
    pub trailed: bool,
}

/// How far a reply has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    #[default]
    Open,
    /// A finish reason has come. The usage may still follow.
    Finished,
    /// `[DONE]` or an error has come. Only the end of the body is left.
    Closing,
    /// Nothing more will be read.
    Ended,
}

/// Everything that a reply has shown so far, apart from its times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub api: Api,
    /// The server signalled a proper finish: a finish reason, or from JetStream a clean end.
    pub is_finished: bool,
    pub head: Option<Head>,
    pub finish_reason: Option<String>,
    pub usage: Usage,
    /// No token came after the usage, so its output count is final.
    pub usage_is_last: bool,
    /// An error that the reply itself showed.
    pub fault: Option<Fault>,
    pub text: Option<RawText>,
    /// The body of a reply of vectors or scores, for [`crate::Pooled::parse`].
    pub pooled: Vec<u8>,
    /// Every `data:` event, `[DONE]` too.
    pub events: u32,
    pub token_events: u32,
    pub saw_done: bool,
    /// `[DONE]` has come, or another API's last event.
    pub is_closing: bool,
    /// The reply came as one JSON body with some text in it, so no token has a time.
    pub unstreamed_text: bool,
    /// The connection is fit for another request.
    pub reusable: bool,
    pub quirks: Vec<Quirk>,
    /// Tokens came after a finish reason, so this server's finish reasons do not show where its answers end.
    pub(crate) finished_early: bool,
    pub(crate) notes: Notes,
}

/// What is kept while a reply streams, to be weighed when it ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Notes {
    tags: ThinkTags,
    /// The JSON of the latest usage.
    usage: String,
    is_refusal: bool,
    withholds_reasoning: bool,
    /// The token events that held reasoning in a field of its own.
    reasoning_events: u32,
    /// The length of all the text, which is at least a byte for each token that it shows.
    text_bytes: usize,
    /// The body came to its end by its own framing.
    pub is_whole: bool,
}

impl Reply {
    /// Why this reply does not count as completed, by the usual meaning of its finish reason. `None` if it does.
    pub fn verdict(&self) -> Option<Fault> {
        let bad_reason =
            self.finish_reason.as_deref().filter(|reason| Finish::of(reason) == Some(Finish::Bad));
        match self.head {
            _ if self.fault.is_some() => self.fault.clone(),
            None => Some(Fault::new(FaultKind::NoReply, "the connection closed before any reply")),
            Some(_) if self.is_finished => bad_reason.map(Finish::fault),
            Some(_) if !self.has_finish_reasons() || self.finish_reason.is_some() => {
                Some(Fault::new(FaultKind::Truncated, "the stream broke off"))
            }
            Some(_) => Some(Finish::fault(Finish::NONE)),
        }
    }

    fn has_finish_reasons(&self) -> bool {
        self.api.is_generation() && !self.api.is_jetstream()
    }

    /// The server came to the end of what it had to say, whether or not that is a good answer.
    pub fn ended_in_order(&self) -> bool {
        self.fault.is_none() && (self.is_finished || self.quirks.contains(&Quirk::NoFinishReason))
    }

    /// Its output tokens: by the server's count if that can be trusted, or else one for each event.
    pub fn output(&self) -> Option<Count<OutputTokens>> {
        // An event holds at least one token, so a smaller count is a placeholder unless it came last.
        let is_final = |tokens: OutputTokens| self.ended_in_order() && self.usage_is_last && tokens.0 > 0;
        match self.usage.output.filter(|&tokens| is_final(tokens) || tokens.0 >= self.token_events) {
            Some(tokens) => Some(Count { tokens, source: CountSource::Usage }),
            None if self.unstreamed_text => None,
            None => Some(Count { tokens: OutputTokens(self.token_events), source: CountSource::Events }),
        }
    }

    /// Drops a count of output that neither the request's limit nor the text could hold, as from a gateway that adds
    /// up running counts.
    pub fn drop_inflated_count(&mut self, limit: OutputTokens) {
        let Usage { output: Some(output), reasoning, .. } = self.usage else { return };
        let shown = output.0.saturating_sub(reasoning.map_or(0, |tokens| tokens.0));
        let most = self.notes.text_bytes.max(limit.0.saturating_mul(MAX_TIMES_THE_LIMIT) as usize);
        if shown as usize > most && self.token_events > 0 && !self.notes.withholds_reasoning {
            self.usage.output = None;
            self.quirks.push(Quirk::ImpossibleCount("output".into()));
        }
    }

    pub(crate) fn fail(&mut self, kind: FaultKind, message: impl Into<String>) {
        self.fault.get_or_insert_with(|| Fault::new(kind, message));
    }

    /// Weighs what only the whole reply can show.
    pub(crate) fn conclude(&mut self) {
        let Notes { is_whole, is_refusal, withholds_reasoning, reasoning_events, .. } = self.notes;
        if self.finished_early {
            self.is_finished = self.is_closing || self.is_finished && is_whole;
        }
        // In a streamed transcript, a finish reason may end only one piece of the audio.
        if self.api == Api::Transcriptions && self.finish_reason.is_some() && !self.unstreamed_text {
            self.is_finished &= self.is_closing;
        }
        let has_output = self.token_events > 0 || self.unstreamed_text;
        let is_over = self.is_closing || self.unstreamed_text || is_whole && self.usage_is_last;
        if is_over && has_output && !self.is_finished && self.finish_reason.is_none() && self.fault.is_none()
        {
            self.quirks.push(Quirk::NoFinishReason);
        }
        if is_refusal && self.ended_in_order() {
            (self.finish_reason, self.is_finished) = (Some("refusal".into()), true);
        }
        if withholds_reasoning && reasoning_events == 0 && self.usage.reasoning.is_none() {
            self.quirks.push(Quirk::WithheldReasoning);
        }
        if self.ended_in_order() && !self.notes.usage.is_empty() {
            self.quirks.extend(self.usage.unknown_fields(&self.notes.usage));
            // A count that came before the last tokens is only out of date.
            let events =
                if self.usage_is_last { self.token_events.max(self.unstreamed_text.into()) } else { 0 };
            self.quirks.extend(self.usage.drop_impossible(events, reasoning_events));
        }
    }

    #[inline]
    fn take_token(&mut self, [reasoning, content, name, arguments]: [&str; 4], read: &mut Read) {
        if self.token_events == 0 && self.api == Api::Transcriptions && has_no_speech(&unescaped(content)) {
            return;
        }
        self.token_events = self.token_events.saturating_add(1);
        self.usage_is_last = false;
        self.finished_early |= std::mem::take(&mut self.is_finished);
        (read.token_events, read.trailed) = (read.token_events + 1, false);
        self.notes.text_bytes += reasoning.len() + content.len() + name.len() + arguments.len();
        if !reasoning.is_empty() {
            self.notes.reasoning_events += 1;
            self.notes.tags.ignore();
        }
        if !content.is_empty() {
            let sorted = self.notes.tags.take(content);
            read.ends_false_answer |= sorted.ends_false_answer;
            read.answered = sorted.has_answer || read.answered && !sorted.ends_false_answer;
        }
        read.answered |= !(name.is_empty() && arguments.is_empty());
        if let Some(text) = &mut self.text {
            text.push(reasoning, &[content]);
        }
    }

    /// Takes one event. `may_be_cut` is set for the last bytes of a body, where half an event is a truncation
    /// and not a protocol error.
    pub(crate) fn take_event(
        &mut self,
        event: Event,
        may_be_cut: bool,
        shape: &mut EventShape,
        read: &mut Read,
    ) {
        self.events = self.events.saturating_add(1);
        read.trailed = true;
        if event.data == b"[DONE]" {
            self.saw_done = true;
            self.is_closing = true;
            return;
        }
        if event.is_error {
            return self.fail(FaultKind::StreamError, error_message(event.data));
        }
        if let Some(text) = shape.text_of(event.data) {
            let mut texts = [""; 4];
            texts[shape.slot] = text;
            if let (Some(kept), [.., arguments]) = (&mut self.text, texts)
                && !arguments.is_empty()
            {
                kept.calls.push(&CallPart { index: shape.call, arguments, ..CallPart::default() });
            }
            return self.take_token(texts, read);
        }
        // The strict check is several times faster than the lossy one.
        let json =
            str::from_utf8(event.data).map_or_else(|_| String::from_utf8_lossy(event.data), Cow::Borrowed);
        let chunk = match dialect::parse(self.api, &json) {
            Ok(chunk) => chunk,
            Err(_) if may_be_cut => return,
            Err(_) => {
                let api = self.api.key();
                return self.fail(FaultKind::Malformed, format!("not a reply of the {api} API: {json}"));
            }
        };
        if chunk.is_error {
            return self.fail(FaultKind::StreamError, error_message(event.data));
        }
        let mut present = chunk.texts().into_iter().enumerate().filter(|(_, text)| !text.is_empty());
        let is_bare = chunk.usage.is_none()
            && chunk.token_ids.is_none()
            && chunk.finish_reason.is_empty()
            && chunk.transcript.is_none()
            && chunk.later_answers.is_empty()
            && chunk.later_calls.is_empty()
            && chunk.call.id.is_empty()
            && chunk.call.has_only_arguments();
        if is_bare && let (Some((slot, text)), None) = (present.next(), present.next()) {
            shape.learn(&json, text, slot);
            shape.call = chunk.call.index;
        }
        self.take_chunk(&chunk, read);
    }

    pub(crate) fn take_chunk(&mut self, chunk: &Chunk, read: &mut Read) {
        if chunk.has_token() {
            self.take_token(chunk.texts(), read);
            if let Some(text) = &mut self.text {
                text.push("", &chunk.later_answers);
            }
        }
        if let Some(transcript) = chunk.transcript {
            if self.token_events == 0 {
                self.take_token(["", transcript, "", ""], read);
            }
            self.is_finished = true;
        }
        if let Some(text) = self.text.as_mut().filter(|_| !chunk.call.is_empty()) {
            [&chunk.call].into_iter().chain(&chunk.later_calls).for_each(|call| text.calls.push(call));
        }
        let counted = chunk.token_ids.map(|ids| Usage {
            output: Some(OutputTokens(self.usage.output.map_or(0, |tokens| tokens.0).saturating_add(ids))),
            ..Usage::default()
        });
        // A gateway may follow the server's own counts with zeros.
        let is_filler = |usage: &Usage| {
            self.usage_is_last && usage.input.is_none() && usage.output == Some(OutputTokens(0))
        };
        let stated = chunk.usage.filter(|(usage, _)| !is_filler(usage));
        if let Some((usage, json)) = stated.or(counted.map(|usage| (usage, ""))) {
            self.usage = usage.or(self.usage);
            self.usage_is_last = usage.output.is_some();
            json.clone_into(&mut self.notes.usage);
        }
        if !chunk.finish_reason.is_empty() {
            self.take_finish_reason(chunk.finish_reason);
        }
        if let Some(quirk) = chunk.unknown.clone().map(Quirk::UnknownField)
            && self.quirks.len() < MAX_QUIRKS
            && !self.quirks.contains(&quirk)
        {
            self.quirks.push(quirk);
        }
        self.is_closing |= chunk.is_last;
        self.notes.is_refusal |= chunk.is_refusal;
        self.notes.withholds_reasoning |= chunk.withholds_reasoning;
    }

    /// Gateways add a `stop` of their own, which replaces neither a bad reason nor an unknown one. But an unknown
    /// word that tokens followed was only a placeholder.
    fn take_finish_reason(&mut self, reason: &str) {
        let stands = |earlier: &str| match Finish::of(earlier) {
            Some(finish) => finish == Finish::Bad,
            None => !self.finished_early && Finish::of(reason) == Some(Finish::Good),
        };
        if !self.finish_reason.as_deref().is_some_and(|earlier| earlier == reason || stands(earlier)) {
            self.finish_reason = Some(reason[..reason.floor_char_boundary(MAX_REASON_BYTES)].to_owned());
        }
        self.is_finished = true;
    }
}

/// Whether a transcript has nothing but spaces, and tags such as whisper.cpp's `[BLANK_AUDIO]`.
fn has_no_speech(text: &str) -> bool {
    text.trim().split_inclusive(']').all(|part| part.trim_start().starts_with('[') && part.ends_with(']'))
}
