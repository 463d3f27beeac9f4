//! `--preset agent`: made-up sessions of a coding agent, drawn from the distributions of Weka's published traces.
//!
//! `checks/public_agents.py --tables` computes the constants here from those traces.

use ledger::Nanos;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::{Agent, Prefixes, Prompt, Script, Scripts, Step, Wait, seeded};

const SESSIONS: usize = 500;
/// No session outgrows this, which is the context that most of the recorded ones had.
const LARGEST_CONTEXT: u32 = 200_000;
/// In a smaller context than this, every length shrinks in proportion, or a session would do little but reset.
const FULL_SIZE_CONTEXT: u32 = 128_000;
/// A person who stays away for longer is not using the server.
const LONGEST_PAUSE: Nanos = Nanos::from_secs(600);

/// The percentiles that each distribution lists.
const RANKS: [f64; 10] = [1.0, 5.0, 10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 99.0, 99.9];
type Percentiles = [u32; 10];

const REQUESTS: Percentiles = [3, 4, 7, 18, 45, 94, 155, 232, 329, 461];
const FIRST_PROMPT: Percentiles = [10245, 13048, 15458, 18600, 24454, 104058, 258903, 374960, 708057, 847611];
const GROWTH: Percentiles = [108, 154, 192, 332, 660, 1571, 3600, 6257, 16235, 63207];
const OUTPUT: Percentiles = [58, 89, 105, 137, 216, 426, 898, 1554, 3686, 7982];
const TOOL_SECONDS: Percentiles = [2, 3, 4, 6, 9, 20, 72, 152, 619, 3099];
const THINK_SECONDS: Percentiles = [2, 4, 6, 58, 210, 928, 2979, 7757, 39529, 71965];
const PROMPT_AFTER_RESET: Percentiles =
    [11048, 22605, 28426, 43373, 82516, 126406, 228941, 258261, 448628, 598695];
const KEPT_AT_RESET: Percentiles = [0, 0, 128, 11712, 13760, 15360, 15872, 17507, 23421, 61372];
const SUBAGENT_REQUESTS: Percentiles = [3, 4, 5, 7, 11, 13, 17, 22, 24, 24];
const SUBAGENT_FIRST_PROMPT: Percentiles = [8934, 9021, 9171, 9847, 10335, 11695, 12174, 13365, 18254, 18259];
/// The chance that a later request of the main agent follows a person, is a reset, or joins subagents.
const PERSON: f64 = 0.0496;
const RESET: f64 = 0.0176;
const JOIN: f64 = 0.0008;
/// How often 1, 2 and 3 subagents ran together.
const TOGETHER: [u32; 3] = [21, 9, 8];

/// The preset's sessions, none of which needs more than `context` tokens.
pub fn agent_preset(seed: u64, context: Option<u32>) -> Scripts {
    let context = context.unwrap_or(LARGEST_CONTEXT).min(LARGEST_CONTEXT);
    let mut scripts = Scripts::default();
    for number in 1..=SESSIONS {
        let mut session = Session {
            random: seeded(seed, &format!("agent {number}")),
            prefixes: &mut scripts.prefixes,
            script: Script {
                name: format!("agent-{number}"),
                file: "--preset agent".into(),
                ..Script::default()
            },
            scale: (f64::from(context) / f64::from(FULL_SIZE_CONTEXT)).min(1.0),
            // The rest is for the chat template, and for the error of made-up text's length.
            room: (context - context / 20).saturating_sub(16).max(2),
        };
        session.add_agent(None);
        scripts.sessions.push(session.script);
    }
    scripts
}

/// One session, as it is drawn.
struct Session<'a> {
    random: ChaCha8Rng,
    prefixes: &'a mut Prefixes,
    script: Script,
    scale: f64,
    /// The most tokens of a prompt and its reply.
    room: u32,
}

impl Session<'_> {
    /// Adds the main agent, or a subagent of the request `spawner`, and returns its last step.
    fn add_agent(&mut self, spawner: Option<u32>) -> u32 {
        let (agent, is_main) = (self.script.agents.len() as u32, spawner.is_none());
        self.script.agents.push(Agent { parent: spawner.map(|_| 0) });
        let requests = self.draw(if is_main { &REQUESTS } else { &SUBAGENT_REQUESTS }).round() as u32;
        let (mut last, mut held) = (spawner, None);
        for _ in 0..requests {
            let is_from_person = is_main && (held.is_none() || self.random.random_bool(PERSON));
            let mut after = Vec::from_iter(last);
            if is_main && !is_from_person && self.random.random_bool(JOIN) {
                let drawn = self.random.random_range(0..TOGETHER.iter().sum::<u32>());
                let count = (1..=TOGETHER.len()).find(|&count| drawn < TOGETHER[..count].iter().sum());
                after.extend((0..count.unwrap_or(1)).map(|_| self.add_agent(last)));
            }
            let pause = self.draw(if is_from_person { &THINK_SECONDS } else { &TOOL_SECONDS });
            let pause =
                if held.is_some() { Nanos::from_secs_f64(pause).min(LONGEST_PAUSE) } else { Nanos::ZERO };
            let output = self.tokens(&OUTPUT, self.room / 2);
            let (input, shared, is_reset) =
                self.lengths(held.map(|(_, tokens)| tokens), is_main, self.room - output);
            let prompt = self.prefixes.add(held.map(|(prompt, _)| prompt), shared);
            (last, held) = (Some(self.script.steps.len() as u32), Some((prompt, input)));
            self.script.steps.push(Step {
                row: self.script.steps.len() as u64 + 1,
                agent,
                after,
                wait: Wait::AfterReply(pause),
                is_from_person,
                prompt: Prompt::Synthetic(prompt),
                input,
                output: Some(output),
                is_reset,
            });
        }
        self.script.steps.len() as u32 - 1
    }

    /// A prompt's length of up to `most`, what it keeps of the `held` tokens before it, and whether that is a reset.
    fn lengths(&mut self, held: Option<u32>, is_main: bool, most: u32) -> (u32, u32, bool) {
        let Some(held) = held else {
            return (
                self.tokens(if is_main { &FIRST_PROMPT } else { &SUBAGENT_FIRST_PROMPT }, most),
                0,
                false,
            );
        };
        let grown = held + self.tokens(&GROWTH, most);
        if grown <= most && !(is_main && self.random.random_bool(RESET)) {
            return (grown, held, false);
        }
        let input = self.tokens(&PROMPT_AFTER_RESET, most);
        (input, self.tokens(&KEPT_AT_RESET, most).min((held - 1) / 2).min(input - 1), true)
    }

    /// A length from 1 to `most`. One that is longer is drawn again.
    fn tokens(&mut self, distribution: &Percentiles, most: u32) -> u32 {
        let mut draws = (0..100).map(|_| (self.draw(distribution) * self.scale).round() as u32);
        draws.find(|&tokens| tokens <= most).unwrap_or(most).max(1)
    }

    /// Between two percentiles a value rises by a constant factor, as a long tail does.
    fn draw(&mut self, distribution: &Percentiles) -> f64 {
        let rank = (self.random.random::<f64>() * 100.0).clamp(RANKS[0], RANKS[RANKS.len() - 1]);
        let above = RANKS.partition_point(|&listed| listed < rank).max(1);
        let [low, high] = [above - 1, above].map(|at| f64::from(distribution[at].max(1)));
        low * (high / low).powf((rank - RANKS[above - 1]) / (RANKS[above] - RANKS[above - 1]))
    }
}
