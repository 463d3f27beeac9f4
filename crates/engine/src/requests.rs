//! Builds the requests of one stage, and their `due` records. No timed thread builds either.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

use ledger::{
    Api, InputTokens, Nanos, Origin, OutputTokens, Phase, Record, Shard, ShardSplit, TaskKind, WordErrors,
};
use wire::{File, Inserts, Prompt, RawText, Request, RequestParts, RequestTemplate};
use workload::{Answer, Describer, Plan, Session, Traffic, Transcript, Verdict, text_of};

use crate::checker::{Checked, PromptSample};
use crate::lock::lock;
use crate::pacer::Ticket;
use crate::results::Expected;

/// How many requests for vectors or scores the idle server gets twice, to show how much it differs from itself.
const ASKED_TWICE: usize = 30;

/// Where the requests of one class go.
#[derive(Clone)]
pub struct Destination {
    /// The class's index in the run.
    pub class: usize,
    /// One for each replica.
    pub templates: Vec<RequestTemplate>,
    /// The index of the first replica's among the run's addresses.
    pub first_address: usize,
}

impl Destination {
    /// Replicas take sessions in turn, so that each stays with the replica that holds its KV cache.
    fn replica(&self, index: u64) -> usize {
        (index % self.templates.len() as u64) as usize
    }
}

/// Turns a workload into the requests of one stage, as bytes that are ready to send.
pub struct RequestFactory {
    traffic: Traffic,
    /// One for each class of the traffic.
    destinations: Vec<Destination>,
    run_id: String,
    pub(crate) kind: TaskKind,
    id_prefix: String,
    save_text: bool,
    has_turns: bool,
    /// The header that tells a router which session a request is of.
    session_header: Option<String>,
    sends_traceparent: bool,
    /// Tickets number this shard's sessions, while the workload and the ledger number the whole run's.
    pub(crate) split: ShardSplit,
    /// Some of its measured prompts, if answers are checked.
    pub(crate) sample: Mutex<PromptSample>,
    /// For the idle sample, the prompts that it sends in turn.
    resent: Vec<Arc<Checked>>,
}

/// A request that is ready to be written, with what is needed once it ends.
pub(crate) struct PreparedRequest {
    pub request: Request,
    pub api: Api,
    /// Its class's index in the run.
    pub class: usize,
    /// The index of its address.
    pub replica: usize,
    /// It is 0 if no text is generated.
    pub target_output: OutputTokens,
    /// Set if it asks for vectors or scores.
    pub expected: Option<Expected>,
    /// It has images or audio, so the time that it takes to send is recorded.
    pub is_upload: bool,
    /// Counted by our own tokenizer, for when the server reports no usage.
    pub input_tokens: Option<InputTokens>,
    /// Kept only if it is to be stored.
    pub prompt: Option<String>,
    pub is_graded: bool,
    /// Kept only if its answer is to be checked for corruption.
    pub checked: Option<Arc<Checked>>,
    /// The think time between the end of its session and its user's next one.
    pub rest: Nanos,
    /// Kept only if it has other requests.
    pub session: Option<Arc<Session>>,
    /// Kept only if a later request carries it, with the answer.
    pub transcript: Option<Box<Transcript>>,
}

impl PreparedRequest {
    pub fn needs_answer(&self) -> bool {
        self.is_graded || self.checked.is_some() || self.transcript.is_some()
    }
}

/// A reply's text and tool calls. Decoding them is too slow for a timed thread.
pub(crate) fn answer_in(text: &RawText) -> Answer {
    Answer { text: text.answer(), calls: text.calls() }
}

impl RequestFactory {
    /// A request's id is a letter for its kind, followed by its number.
    pub fn new(
        traffic: Traffic,
        destinations: Vec<Destination>,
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
            TaskKind::Idle => "i",
        }
        .into();
        let run_id = run_id.into();
        Self {
            traffic,
            destinations,
            run_id,
            kind,
            id_prefix,
            save_text,
            has_turns,
            session_header: None,
            sends_traceparent: false,
            split,
            sample: Mutex::default(),
            resent: Vec::new(),
        }
    }

    /// The requests that send a sample of this stage's measured prompts again, and their number: all that asked for
    /// vectors or scores, and then `answers` of the others. `None` if there are none.
    pub fn for_idle_sample(&self, answers: u64) -> Option<(Self, u64)> {
        let (pooling, others): (Vec<_>, Vec<_>) =
            lock(&self.sample).take().into_iter().partition(|it| it.is_pooling);
        let again = pooling.iter().take(ASKED_TWICE).chain(others.iter().cycle().take(answers as usize));
        let resent: Vec<_> = pooling.iter().chain(again).cloned().collect();
        let (traffic, destinations) = (self.traffic.clone(), self.destinations.clone());
        let idle =
            Self::new(traffic, destinations, &self.run_id, TaskKind::Idle, self.save_text, ShardSplit::ALL);
        let idle =
            idle.with_session_header(self.session_header.clone()).with_traceparent(self.sends_traceparent);
        let count = resent.len() as u64;
        (count > 0).then_some((Self { resent, ..idle }, count))
    }

    /// The prompt that a request of the idle sample repeats. `None` in any other stage.
    fn resent(&self, number: u64) -> Option<&Arc<Checked>> {
        self.resent.get((number as usize).checked_rem(self.resent.len())?)
    }

    pub(crate) fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    pub fn with_session_header(self, session_header: Option<String>) -> Self {
        Self { session_header, ..self }
    }

    pub fn with_traceparent(self, sends_traceparent: bool) -> Self {
        Self { sends_traceparent, ..self }
    }

    /// A request's trace id, if one is sent. It follows from the ids, so no timed thread has to pass it on.
    fn trace_id(&self, task: &str) -> Option<u128> {
        let half = |half: u8| BuildHasherDefault::<DefaultHasher>::new().hash_one((half, &self.run_id, task));
        self.sends_traceparent.then(|| (u128::from(half(0)) << 64 | u128::from(half(1))).max(1))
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

    pub(crate) fn due(
        &self,
        Ticket { index, turn, phase, due }: Ticket,
        describer: &mut Describer,
    ) -> Record {
        let (task, resent) = (self.task_id(index, turn), self.resent(index));
        let (index, turn) =
            resent.map_or((self.split.run_index(index), turn), |it| (it.prompt.index, it.prompt.place));
        let (input, output, mut origin) = describer.describe(&self.traffic, index, turn, self.has_turns);
        if resent.is_some() {
            let Origin { class, row, inputs, audio_ns, images, .. } = origin;
            origin = Origin { class, row, inputs, audio_ns, images, repeated: true, ..Origin::default() };
        }
        let class = self.traffic.classes.iter().position(|class| class.name == origin.class);
        let destination = &self.destinations[class.unwrap_or(0)];
        let is_among_replicas = destination.first_address == 0 && destination.templates.len() > 1;
        let replica = is_among_replicas.then(|| destination.replica(index) as u32);
        let trace_id = self.trace_id(&task).map(|id| format!("{id:032x}"));
        Record::Due {
            task,
            kind: Some(self.kind),
            phase: if resent.is_some() { Phase::Cooldown } else { phase },
            due_ns: due,
            target_input_tokens: input,
            target_output_tokens: output,
            origin: Origin { replica, trace_id, ..origin },
        }
    }

    /// How long each of this shard's agents that start part-way waits before its first request.
    pub(crate) fn first_waits(&self) -> Vec<Nanos> {
        let wait = |own| self.traffic.plan(self.split.run_index(own)).turns[0].wait.length();
        let agents = if self.kind == TaskKind::Idle { 0 } else { self.traffic.midway() };
        (0..self.split.count_among(agents)).map(wait).collect()
    }

    /// The bytes of the stage's first request.
    pub fn first_request(&self) -> Vec<u8> {
        self.open(0).request.to_vec()
    }

    /// The first request of one of this shard's sessions.
    pub(crate) fn open(&self, own: u64) -> PreparedRequest {
        if let Some(Checked { prompt, .. }) = self.resent(own).map(|it| &**it) {
            let (name, plan) = (self.name(own, 0), self.traffic.plan(prompt.index));
            return self.prepare(&name, prompt.index, &plan, prompt.place, &prompt.transcript);
        }
        let index = self.split.run_index(own);
        let plan = self.traffic.plan(index);
        if plan.turns.len() > 1 {
            return self.turn(&Arc::new(Session::new(index, plan)), 0, None);
        }
        self.prepare(
            &self.name(index, 0),
            index,
            &plan,
            0,
            &self.traffic.transcript(index, &plan, &plan.turns[0]),
        )
    }

    /// A request of a session. One that carries its parent's messages is given them, with any answer.
    pub(crate) fn turn(
        &self,
        session: &Arc<Session>,
        place: u32,
        parent: Option<(Transcript, Option<Answer>)>,
    ) -> PreparedRequest {
        let (index, plan) = (session.index, &session.plan);
        let turn = &plan.turns[place as usize];
        let transcript = match parent {
            Some((transcript, answer)) => self.traffic.advance(index, plan, turn, transcript, answer),
            None => self.traffic.transcript(index, plan, turn),
        };
        let prepared = self.prepare(&self.name(index, place), index, plan, place, &transcript);
        PreparedRequest {
            session: Some(session.clone()),
            transcript: session.children(place, true).next().map(|_| transcript.into()),
            ..prepared
        }
    }

    pub(crate) fn grade(
        &self,
        own: u64,
        turn: u32,
        answer: &Answer,
        is_cancelled: &dyn Fn() -> bool,
    ) -> (Verdict, Option<WordErrors>) {
        let index = self.split.run_index(own);
        match self.traffic.grade_words(index, answer) {
            Some((grade, errors)) => (Ok(grade), Some(errors)),
            None => (self.traffic.grade(index, turn, &self.task_id(own, turn), answer, is_cancelled), None),
        }
    }

    fn prepare(
        &self,
        name: &str,
        index: u64,
        plan: &Plan,
        place: u32,
        transcript: &Transcript,
    ) -> PreparedRequest {
        let turn = &plan.turns[place as usize];
        let target_output = OutputTokens(turn.output);
        let class = &self.traffic.classes[plan.class];
        let destination = &self.destinations[plan.class];
        let template = &destination.templates[destination.replica(index)];
        let (api, audio) = (template.api(), self.traffic.item(plan).and_then(|item| item.audio.as_ref()));
        let (messages, inserts) = if template.takes_inserts() {
            (Cow::from(&transcript.messages), Inserts { mark: Transcript::MARK, texts: &transcript.texts })
        } else {
            (transcript.plain(), Inserts::default())
        };
        let text = (api.is_generation() && !template.takes_messages()).then(|| text_of(&messages));
        let texts: Vec<_> =
            messages.iter().filter(|_| api.is_pooling()).filter_map(|it| it["content"].as_str()).collect();
        let (query, inputs) = texts.split_at(usize::from(api == Api::Rerank));
        let prompt = match (audio, &text) {
            (Some(audio), _) => {
                Prompt::Audio(File { name: &audio.name, media_type: audio.media_type, bytes: &audio.bytes })
            }
            (_, Some(text)) => Prompt::Text(text),
            _ if api.is_pooling() => Prompt::Inputs { query: query.first().copied(), texts: inputs },
            _ => Prompt::Messages(&messages),
        };
        let expected = api.is_pooling().then(|| Expected {
            asked: template.asked(inputs.len() as u32),
            class: destination.class,
            tests_truncation: self.traffic.tests_truncation,
            words: texts.iter().map(|text| words_in(text)).sum(),
        });
        let header = (self.session_header.as_deref())
            .map(|name| (name, format!("{}-{}", self.run_id, self.traffic.session_id(index, plan))));
        let parts = RequestParts {
            model: class.model.as_deref(),
            ends_naturally: class.ends_naturally,
            prompt,
            limit: target_output,
            fields: self.traffic.fields(plan, turn),
            header: header.as_ref().map(|(name, value)| (*name, value.as_str())),
            inserts,
        };
        let is_graded = plan.is_sampled && class.gate.is_some() && self.kind != TaskKind::Idle;
        let checked = self.traffic.checks_output.then(|| {
            let prompt = self.traffic.sent_prompt(index, plan, place, transcript.clone());
            Arc::new(Checked { prompt, is_graded, is_pooling: api.is_pooling() })
        });
        let request = template.request(&format!("{}-{name}", self.run_id), &parts);
        PreparedRequest {
            api,
            class: destination.class,
            replica: destination.first_address + destination.replica(index),
            expected,
            is_upload: audio.is_some() || self.traffic.images_in(plan, turn.step) > 0,
            request: self.trace_id(name).into_iter().fold(request, Request::in_trace),
            target_output,
            input_tokens: transcript.input_tokens,
            prompt: self.save_text.then(|| text_of(&transcript.plain()).into_owned()),
            is_graded,
            checked,
            rest: plan.rest,
            session: None,
            transcript: None,
        }
    }
}

/// The words that have a letter or a digit. A tokenizer may drop any other.
fn words_in(text: &str) -> u32 {
    text.split_ascii_whitespace().filter(|word| word.chars().any(char::is_alphanumeric)).count() as u32
}
