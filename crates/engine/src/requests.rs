//! Builds the requests of one stage, and their `due` records. No timed thread builds either.

use ledger::{InputTokens, Nanos, Origin, OutputTokens, Record, Shard, ShardSplit, TaskKind};
use wire::{Prompt, Request, RequestParts, RequestTemplate};
use workload::{Conversation, Traffic, Turn, Verdict, text_of};

use crate::pacer::Ticket;

/// Turns a workload into the requests of one stage, as bytes that are ready to send.
pub struct RequestFactory {
    traffic: Traffic,
    /// One for each replica.
    templates: Vec<RequestTemplate>,
    run_id: String,
    pub(crate) kind: TaskKind,
    id_prefix: String,
    save_text: bool,
    has_turns: bool,
    /// Tickets number this shard's conversations, while the workload and the ledger number the whole run's.
    pub(crate) split: ShardSplit,
}

/// A request that is ready to be written, with what is needed once it ends.
pub(crate) struct PreparedRequest {
    pub request: Request,
    pub replica: usize,
    pub target_output: OutputTokens,
    /// Counted by our own tokenizer, for when the server reports no usage.
    pub input_tokens: Option<InputTokens>,
    /// Kept only if it is to be stored.
    pub prompt: Option<String>,
    pub is_graded: bool,
    /// The think time between the end of this request and its user's next one.
    pub think: Nanos,
    /// Kept only if another turn follows.
    pub conversation: Option<Box<Conversation>>,
}

impl PreparedRequest {
    pub fn needs_answer(&self) -> bool {
        self.is_graded || self.conversation.is_some()
    }
}

impl RequestFactory {
    /// A request's id is a letter for its kind, followed by its number. `templates` has one for each replica.
    pub fn new(
        traffic: Traffic,
        templates: Vec<RequestTemplate>,
        run_id: &str,
        kind: TaskKind,
        save_text: bool,
        split: ShardSplit,
    ) -> Self {
        let has_turns = traffic.has_turns();
        let id_prefix = match kind {
            TaskKind::Probe => "c",
            TaskKind::Warmup => "w",
            TaskKind::Load => "t",
        }
        .into();
        Self { traffic, templates, run_id: run_id.into(), kind, id_prefix, save_text, has_turns, split }
    }

    /// Puts a probe's number and shard into its id. Each probe is a stage of its own, sent by every shard.
    pub fn numbered(mut self, probe: u64, shard: Option<Shard>) -> Self {
        self.id_prefix += &match shard {
            Some(shard) => format!("{probe}.{}.", shard.index),
            None => format!("{probe}."),
        };
        self
    }

    pub(crate) fn task_id(&self, own: u64, turn: u32) -> String {
        self.name(self.split.run_index(own), turn)
    }

    fn name(&self, index: u64, turn: u32) -> String {
        let prefix = &self.id_prefix;
        if turn == 0 { format!("{prefix}{index}") } else { format!("{prefix}{index}.{}", turn + 1) }
    }

    pub(crate) fn due(&self, Ticket { index, turn, phase, due }: Ticket) -> Record {
        let index = self.split.run_index(index);
        let (input, output, origin) = self.traffic.describe(index, turn as usize, self.has_turns);
        let replica = (self.templates.len() > 1).then(|| self.replica(index) as u32);
        Record::Due {
            task: self.name(index, turn),
            kind: Some(self.kind),
            phase,
            due_ns: due,
            target_input_tokens: input,
            target_output_tokens: Some(output),
            origin: Origin { replica, ..origin },
        }
    }

    /// Replicas take conversations in turn, so that each stays with the replica that holds its KV cache.
    fn replica(&self, index: u64) -> usize {
        (index % self.templates.len() as u64) as usize
    }

    /// The first request of one of this shard's conversations.
    pub(crate) fn open(&self, own: u64) -> PreparedRequest {
        self.prepare(self.traffic.open(self.split.run_index(own)))
    }

    /// The next request of a conversation, after the answer to its last.
    pub(crate) fn follow(&self, mut conversation: Conversation, answer: Option<String>) -> PreparedRequest {
        self.traffic.advance(&mut conversation, answer);
        self.prepare(conversation)
    }

    pub(crate) fn grade(&self, own: u64, answer: &str, is_cancelled: &dyn Fn() -> bool) -> Verdict {
        self.traffic.grade(self.split.run_index(own), &self.task_id(own, 0), answer, is_cancelled)
    }

    fn prepare(&self, conversation: Conversation) -> PreparedRequest {
        let Conversation { index, turn, ref plan, ref messages, input_tokens, .. } = conversation;
        let text = text_of(messages);
        let Turn { output, think, .. } = conversation.current_turn();
        let target_output = OutputTokens(output);
        let class = &self.traffic.classes[plan.class];
        let template = &self.templates[self.replica(index)];
        let parts = RequestParts {
            model: class.model.as_deref(),
            ends_naturally: class.ends_naturally,
            prompt: if template.takes_messages() { Prompt::Messages(messages) } else { Prompt::Text(&text) },
            limit: target_output,
            fields: self.traffic.item(plan).map(|item| &item.fields),
        };
        PreparedRequest {
            replica: self.replica(index),
            request: template.request(&format!("{}-{}", self.run_id, self.name(index, turn as u32)), &parts),
            target_output,
            input_tokens,
            prompt: self.save_text.then(|| text.into_owned()),
            is_graded: plan.is_sampled && class.gate.is_some(),
            think,
            conversation: conversation.has_next_turn().then(|| Box::new(conversation)),
        }
    }
}
