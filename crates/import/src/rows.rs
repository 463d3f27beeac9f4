//! A table's rows, kept by column so that an absent one costs nothing, and grouped into requests.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use ledger::{
    Api, Attempt, Class, ClockSteps, Count, CountSource, Ending, Gate, Grade, InputTokens, Nanos, Outcome,
    OutputTokens, Phase, Slo, Task,
};
use words::{Finding, finding};

use crate::faults::fault;
use crate::labels::LabelColumns;
use crate::requests::{PayloadRows, SessionRows};

/// The attempts of a table, a vector for each column.
#[derive(Default)]
pub(crate) struct Rows {
    states: Vec<State>,
    /// Each row's number in the file.
    numbers: Vec<u32>,
    ids: Texts,
    errors: Texts,
    finish_reasons: Texts,
    submitted: Vec<Nanos>,
    pub due: Sparse<Nanos>,
    pub first: Sparse<Nanos>,
    pub answer: Sparse<Nanos>,
    pub last: Sparse<Nanos>,
    pub ended: Sparse<Nanos>,
    pub attempt: Sparse<u32>,
    pub http_status: Sparse<u32>,
    pub input: Sparse<u32>,
    pub output: Sparse<u32>,
    pub target: Sparse<u32>,
    pub cached: Sparse<u32>,
    pub stall: Sparse<Nanos>,
    pub doubt: Sparse<Nanos>,
    pub in_window: Sparse<u32>,
    /// The rows whose output was counted in stream events, and not in tokens.
    pub estimates: HashSet<usize>,
    pub classes: Vec<Class>,
    class: Sparse<u32>,
    pub sessions: Option<SessionRows>,
    pub payloads: Option<PayloadRows>,
    pub labels: LabelColumns,
    /// The rows of each request that has several attempts, in order, under the index of its first.
    retried: HashMap<u32, Vec<u32>>,
    /// The time on the log's clock that the requests' times count from.
    pub origin: Nanos,
}

/// The small fields of a row, which every row has.
#[derive(Clone, Copy)]
pub(crate) struct State {
    pub phase: Phase,
    pub outcome: Outcome,
    pub grade: Option<Grade>,
    pub role: Role,
}

/// Which of its request's attempts a row is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Only,
    /// The request was scheduled, and never sent.
    Unsent,
    First,
    Retry,
}

impl Rows {
    /// Begins a row, whose optional columns are then set at the index that is returned. `None` if there is no room.
    pub fn push(
        &mut self,
        number: u64,
        state: State,
        submitted: Nanos,
        id: Option<&str>,
        error: Option<&str>,
    ) -> Option<usize> {
        let at = self.states.len();
        self.states.push(state);
        self.numbers.push(number.try_into().ok()?);
        self.submitted.push(submitted);
        self.ids.set(at, id)?;
        self.errors.set(at, error.map(|error| &error[..error.floor_char_boundary(200)]))?;
        Some(at)
    }

    pub fn has_due_times(&self) -> bool {
        !self.due.0.is_empty()
    }

    /// Whether enough completed rows have an end. With many missing, the last end on record would not be the log's.
    pub fn has_end_times(&self) -> bool {
        let completed = || (0..self.states.len()).filter(|&at| self.states[at].outcome == Outcome::Completed);
        let lacking = completed().filter(|&at| self.ended.get(at).or(self.last.get(at)).is_none()).count();
        !(self.ended.0.is_empty() && self.last.0.is_empty())
            && (lacking <= 1 || lacking * 4 <= completed().count())
    }

    /// The number of a row on the smaller side of a gap that is nearly all of the log, as a placeholder time or a
    /// lost date leaves.
    pub fn outlier(&self) -> Option<u64> {
        let (&first, &last) = self.submitted.iter().min().zip(self.submitted.iter().max())?;
        let margin = (last - first).scaled(0.1);
        let is_split = last - first > Nanos::from_secs(12 * 3600)
            && !self.submitted.iter().any(|at| (first + margin..last - margin).contains(at));
        if !is_split || self.submitted.len() < 10 {
            return None;
        }
        let early = self.submitted.iter().filter(|&&at| at < first + margin).count();
        let odd = if early * 2 <= self.submitted.len() { first } else { last };
        Some(self.numbers[self.submitted.iter().position(|&at| at == odd)?].into())
    }

    pub fn count(&self) -> usize {
        self.states.len()
    }

    /// How many rows did not complete.
    pub fn failures(&self) -> usize {
        self.states.iter().filter(|state| state.outcome != Outcome::Completed).count()
    }

    /// Joins the rows of each request, sets `origin` unless times already count from zero, and returns any warnings.
    /// Each problem goes to `refuse`, with the number of its row.
    pub fn group(
        &mut self,
        has_attempts: bool,
        from_zero: bool,
        mut refuse: impl FnMut(u64, String),
    ) -> Vec<Finding> {
        let (repeated, missing) = std::thread::scope(|scope| {
            if self.count() < 1000 {
                return (self.repeated_ids(), self.missing_ids());
            }
            let missing = scope.spawn(|| self.missing_ids());
            (self.repeated_ids(), missing.join().expect("reading ids does not panic"))
        });
        for mut rows in repeated {
            rows.sort_by_key(|&at| (self.attempt.get(at as usize), self.submitted[at as usize], at));
            for pair in rows.windows(2) {
                let [earlier, later] = [pair[0], pair[1]].map(|at| at as usize);
                let attempt = self.attempt.get(later);
                let other = self.numbers[earlier];
                let problem = if attempt == self.attempt.get(earlier)
                    && (attempt.is_some() || self.submitted[earlier] == self.submitted[later])
                {
                    format!("is also in row {other}. Remove the copy, or give each attempt its own number")
                } else if self.submitted[later] < self.submitted[earlier] {
                    format!("was submitted before the earlier one in row {other}. Correct their numbers")
                } else {
                    self.states[later].role = Role::Retry;
                    continue;
                };
                let problem = format!("this attempt of request `{:.60}` {problem}", self.ids.get(later));
                refuse(self.numbers[later].into(), problem);
            }
            self.states[rows[0] as usize].role = Role::First;
            self.retried.insert(rows[0], rows);
        }
        let mut findings = Vec::new();
        if !self.retried.is_empty() && !has_attempts {
            findings.push(finding::repeated_tasks(words::requests(self.retried.len() as u64)));
        }
        findings.extend(missing);

        let firsts = || (0..self.states.len()).filter(|&at| self.states[at].role != Role::Retry);
        // Some logs number attempts from 0, as a count of retries does.
        let first_number = Some(if self.attempt.0.contains(&0) { 0 } else { 1 });
        let late_starts = firsts().filter(|&at| self.attempt.get(at) > first_number).count();
        if late_starts > 0 {
            findings.push(finding::missing_attempts(words::requests(late_starts as u64)));
        }
        let is_warmup = |at: usize| self.states[at].phase == Phase::Warmup;
        if !from_zero {
            let first_measured = firsts().filter(|&at| !is_warmup(at)).map(|at| self.due(at)).min();
            self.origin =
                first_measured.or_else(|| firsts().map(|at| self.due(at)).max()).unwrap_or_default();
        }
        let late_warmups = firsts().filter(|&at| is_warmup(at) && self.due(at) > self.origin).count();
        if late_warmups > 0 {
            findings.push(finding::warmup_inside(words::requests(late_warmups as u64)));
        }
        findings
    }

    /// The rows of each id that occurs more than once. Sorting hashes finds them in a fraction of a map's memory.
    fn repeated_ids(&self) -> Vec<Vec<u32>> {
        let hasher = RandomState::new();
        let keyed = (0..self.ids.ends.len()).map(|at| hasher.hash_one(self.ids.get(at)) << 32 | at as u64);
        let mut keyed: Vec<_> = keyed.collect();
        keyed.sort_unstable();
        let mut groups = Vec::new();
        for alike in keyed.chunk_by(|a, b| a >> 32 == b >> 32).filter(|alike| alike.len() > 1) {
            let id = |&at: &u32| self.ids.get(at as usize);
            let mut rows: Vec<_> = alike.iter().map(|&key| key as u32).collect();
            rows.sort_by_key(id);
            let repeated = rows.chunk_by(|a, b| id(a) == id(b)).filter(|rows| rows.len() > 1);
            groups.extend(repeated.map(<[u32]>::to_vec));
        }
        groups.sort_unstable();
        groups
    }

    /// A warning if ids such as t0001, t0002, t0004 show that a row was taken out.
    fn missing_ids(&self) -> Option<Finding> {
        let split = |at: usize| {
            let id = self.ids.get(at);
            let prefix = id.trim_end_matches(|c: char| c.is_ascii_digit());
            Some((prefix, id[prefix.len()..].parse::<u32>().ok()?, id.len() - prefix.len()))
        };
        let measured = || (0..self.ids.ends.len()).filter(|&at| self.states[at].phase == Phase::Measured);
        let (prefix, _, width) = split(measured().next()?)?;
        let number = |at| split(at).filter(|id| id.0 == prefix).map(|id| id.1);
        let mut numbers = measured().map(number).collect::<Option<Vec<_>>>()?;
        let span = *numbers.iter().min()?..*numbers.iter().max()?;
        let others = (0..self.ids.ends.len()).filter(|&at| self.states[at].phase != Phase::Measured);
        numbers.extend(others.filter_map(number).filter(|number| span.contains(number)));
        numbers.sort_unstable();
        numbers.dedup();
        let absent = (numbers[numbers.len() - 1] - numbers[0]) as usize + 1 - numbers.len();
        let adjacent = numbers.windows(2).filter(|pair| pair[1] - pair[0] == 1).count();
        let is_sequence = numbers.len() >= 10 && adjacent * 3 > numbers.len();
        let gap = numbers.windows(2).find(|pair| pair[1] - pair[0] > 1)?;
        is_sequence.then(|| finding::missing_ids(absent, format!("{prefix}{:0width$}", gap[0] + 1)))
    }

    /// How coarse the times of the completed rows are.
    pub fn clock_steps(&self, is_wall_clock: bool) -> ClockSteps {
        let completed = (0..self.states.len()).filter(|&at| self.states[at].outcome == Outcome::Completed);
        let first_tokens = completed.clone().filter_map(|at| Some((self.submitted[at], self.first.get(at)?)));
        let ends =
            completed.filter_map(|at| Some((self.submitted[at], self.last.get(at).or(self.ended.get(at))?)));
        ClockSteps::detect(first_tokens, ends, is_wall_clock)
    }

    /// Sets the finish reason of the row that was pushed last. `None` if there is no room.
    pub fn set_finish_reason(&mut self, reason: &str) -> Option<()> {
        self.finish_reasons.set(self.states.len() - 1, Some(&reason[..reason.floor_char_boundary(60)]))
    }

    /// Sets the traffic class of the row that was pushed last.
    pub fn set_class(&mut self, name: &str, slo: Slo, api: Option<Api>, is_graded: bool) {
        let known = self.classes.iter().position(|class| class.name.as_deref() == Some(name));
        let place = known.unwrap_or_else(|| {
            self.classes.push(Class { name: Some(name.into()), slo: Some(slo), api, ..Class::default() });
            self.classes.len() - 1
        });
        if is_graded {
            self.classes[place].gate.get_or_insert(Gate { graders: Vec::new(), threshold: 1.0, sample: 1.0 });
        }
        self.class.set(self.states.len() - 1, Some(place as u32));
    }

    fn due(&self, at: usize) -> Nanos {
        self.due.get(at).unwrap_or(self.submitted[at])
    }

    /// Visits the requests in order. One `Task` is filled again and again, so that no row allocates.
    pub fn each_task(mut self, mut visit: impl FnMut(&mut Task)) {
        if let Some(sessions) = &mut self.sessions {
            sessions.finish(self.states.len());
        }
        let mut task = Task::default();
        for (at, state) in self.states.iter().enumerate() {
            let only = [at as u32];
            let rows = match state.role {
                Role::Retry => continue,
                Role::Unsent => &[],
                Role::Only => &only[..],
                Role::First => &self.retried[&only[0]],
            };
            let rows = || rows.iter().map(|&row| row as usize);
            match self.ids.get(at) {
                "" => task.id = self.numbers[at].to_string(),
                id => id.clone_into(&mut task.id),
            }
            task.phase = state.phase;
            task.origin.class =
                self.class.get(at).and_then(|place| self.classes[place as usize].name.clone());
            task.due = self.due(at) - self.origin;
            task.target_output = self.target.get(at).map(OutputTokens);
            let is_cancelled = state.role == Role::Unsent && state.outcome != Outcome::Unfinished;
            task.cancelled_at =
                is_cancelled.then(|| self.ended.get(at).unwrap_or(self.due(at)) - self.origin);
            let completed = rows().map(|row| self.states[row]).find(|it| it.outcome == Outcome::Completed);
            task.grade = completed.and_then(|state| state.grade);
            task.attempts.clear();
            task.attempts.extend(rows().map(|row| self.attempt_at(row)));
            if let Some(sessions) = &self.sessions {
                sessions.describe(at, &mut task);
            }
            if let Some(payloads) = &self.payloads {
                payloads.describe(at, &mut task);
            }
            self.labels.describe(at, &mut task);
            visit(&mut task);
        }
    }

    fn attempt_at(&self, at: usize) -> Attempt {
        let time = |column: &Sparse<Nanos>| column.get(at).map(|time| time - self.origin);
        let outcome = self.states[at].outcome;
        let sent = self.submitted[at] - self.origin;
        let source = CountSource::Log;
        let counted_by = if self.estimates.contains(&at) { CountSource::Events } else { source };
        let mut ending = Ending {
            outcome,
            http_status: self.http_status.get(at).map(|code| code as u16),
            finish_reason: Some(self.finish_reasons.get(at)).filter(|it| !it.is_empty()).map(str::to_owned),
            sent_ns: Some(sent),
            first_token_ns: time(&self.first),
            first_answer_ns: time(&self.answer),
            last_token_ns: time(&self.last),
            ended_ns: time(&self.ended),
            input: self.input.get(at).map(|tokens| Count { tokens: InputTokens(tokens), source }),
            output: self.output.get(at).map(|it| Count { tokens: OutputTokens(it), source: counted_by }),
            cached_tokens: self.cached.get(at).map(InputTokens),
            ..Ending::default()
        };
        if let Some(payloads) = &self.payloads {
            payloads.describe_attempt(at, self.origin, &mut ending);
        }
        if outcome != Outcome::Completed {
            fault(&mut ending, outcome, self.errors.get(at));
        }
        Attempt {
            ready: sent,
            begun: sent,
            ending,
            stall: self.stall.get(at),
            first_token_doubt: self.doubt.get(at),
            tokens_in_window: self.in_window.get(at),
        }
    }
}

/// A column of optional values. A sentinel marks an absent one, which takes less room than an `Option`, and those
/// at the end take none.
#[derive(Default)]
pub(crate) struct Sparse<T>(Vec<T>);

pub(crate) trait Sentinel: Copy + PartialEq {
    const ABSENT: Self;
}

impl Sentinel for Nanos {
    const ABSENT: Self = Self(i64::MIN);
}

impl Sentinel for u32 {
    const ABSENT: Self = Self::MAX;
}

impl<T: Sentinel> Sparse<T> {
    pub fn set(&mut self, at: usize, value: Option<T>) {
        if let Some(value) = value {
            if self.0.len() < at {
                self.0.resize(at, T::ABSENT);
            }
            self.0.push(value);
        }
    }

    pub fn get(&self, at: usize) -> Option<T> {
        self.0.get(at).copied().filter(|&value| value != T::ABSENT)
    }
}

/// Many strings in one. An absent one is empty.
#[derive(Default)]
pub(crate) struct Texts {
    all: String,
    ends: Vec<u32>,
}

impl Texts {
    pub fn set(&mut self, at: usize, text: Option<&str>) -> Option<()> {
        if let Some(text) = text {
            self.ends.resize(at, self.all.len() as u32);
            self.all.push_str(text);
            self.ends.push(self.all.len().try_into().ok()?);
        }
        Some(())
    }

    pub fn get(&self, at: usize) -> &str {
        let start = at.checked_sub(1).and_then(|before| self.ends.get(before)).map_or(0, |&end| end as usize);
        self.ends.get(at).map_or("", |&end| &self.all[start..end as usize])
    }
}
