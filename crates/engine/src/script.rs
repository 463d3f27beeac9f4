//! The requests of one stage, and what the ledger says of them. No timed thread calls this.

use ledger::{Deal, InputTokens, Nanos, Origin, OutputTokens, Record, Shard, TaskKind};
use wire::{Ask, Prompt, Request, RequestTemplate};
use workload::{Conversation, Traffic, Verdict, text_of};

use crate::pacer::Ticket;

pub struct Script {
    traffic: Traffic,
    /// One for each replica.
    templates: Vec<RequestTemplate>,
    run_id: String,
    kind: TaskKind,
    id_prefix: String,
    save_text: bool,
    has_turns: bool,
    /// A ticket counts the shard's own conversations. The workload and the ledger count the run's.
    pub(crate) deal: Deal,
}

/// A task's request, ready to be written.
pub(crate) struct Prepared {
    pub request: Request,
    pub replica: usize,
    pub target_output: OutputTokens,
    /// By our own tokenizer. It stands in where the server gives no count.
    pub input_tokens: Option<InputTokens>,
    /// Only if it is to be stored.
    pub prompt: Option<String>,
    pub is_graded: bool,
    /// From its end until its user asks again.
    pub think: Nanos,
    /// Only if another turn follows.
    pub conversation: Option<Box<Conversation>>,
}

impl Prepared {
    pub fn needs_answer(&self) -> bool {
        self.is_graded || self.conversation.is_some()
    }
}

impl Script {
    /// A task's id is a letter for its kind, followed by its number.
    pub fn new(
        traffic: Traffic,
        templates: Vec<RequestTemplate>,
        run_id: &str,
        kind: TaskKind,
        save_text: bool,
        deal: Deal,
    ) -> Self {
        let has_turns = traffic.has_turns();
        let id_prefix = match kind {
            TaskKind::Probe => "c",
            TaskKind::Warmup => "w",
            TaskKind::Load => "t",
        }
        .into();
        Self { traffic, templates, run_id: run_id.into(), kind, id_prefix, save_text, has_turns, deal }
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
        self.name(self.deal.in_run(own), turn)
    }

    fn name(&self, index: u64, turn: u32) -> String {
        let prefix = &self.id_prefix;
        if turn == 0 { format!("{prefix}{index}") } else { format!("{prefix}{index}.{}", turn + 1) }
    }

    pub(crate) fn due(&self, Ticket { index, turn, phase, due }: Ticket) -> Record {
        let index = self.deal.in_run(index);
        let (input, output, origin) = self.traffic.describe(index, turn as usize, self.has_turns);
        Record::Due {
            task: self.name(index, turn),
            kind: Some(self.kind),
            phase,
            due_ns: due,
            target_input_tokens: input,
            target_output_tokens: Some(output),
            origin: Origin {
                replica: (self.templates.len() > 1).then(|| self.replica(index) as u32),
                ..origin
            },
        }
    }

    /// They take turns, and a conversation stays with the one that holds its cache.
    fn replica(&self, index: u64) -> usize {
        (index % self.templates.len() as u64) as usize
    }

    pub(crate) fn open(&self, own: u64) -> Prepared {
        self.prepare(self.traffic.open(self.deal.in_run(own)))
    }

    pub(crate) fn follow(&self, mut conversation: Conversation, answer: Option<String>) -> Prepared {
        self.traffic.advance(&mut conversation, answer);
        self.prepare(conversation)
    }

    pub(crate) fn grade(&self, own: u64, answer: &str, is_cancelled: &dyn Fn() -> bool) -> Verdict {
        self.traffic.grade(self.deal.in_run(own), &self.task_id(own, 0), answer, is_cancelled)
    }

    fn prepare(&self, conversation: Conversation) -> Prepared {
        let Conversation { index, turn, ref plan, ref messages, input_tokens, .. } = conversation;
        let (text, target_output) = (text_of(messages), OutputTokens(conversation.present().output));
        let class = &self.traffic.classes[plan.class];
        let template = &self.templates[self.replica(index)];
        let ask = Ask {
            model: class.model.as_deref(),
            ends_naturally: class.ends_naturally,
            prompt: if template.takes_messages() { Prompt::Messages(messages) } else { Prompt::Text(&text) },
            limit: target_output,
            fields: self.traffic.item(plan).map(|item| &item.fields),
        };
        Prepared {
            replica: self.replica(index),
            request: template.request(&format!("{}-{}", self.run_id, self.name(index, turn as u32)), &ask),
            target_output,
            input_tokens,
            prompt: self.save_text.then(|| text.into_owned()),
            is_graded: plan.is_sampled && class.gate.is_some(),
            think: conversation.present().think,
            conversation: conversation.goes_on().then(|| Box::new(conversation)),
        }
    }
}
