//! Reading one row of the plain table.

use ledger::{Finish, Nanos, Outcome, Phase};

use super::states::{self, Meanings, OUTCOME_NAMES, Status};
use super::unread::{Success, Suspects, Unread};
use crate::rows::{Role, Rows, State};
use crate::table::{Cells, Column, Header, Row};
use crate::{Error, Result};

const STATUSES: [&str; 4] = ["status", "success", "http_status", "finish_reason"];

/// What reading the rows has brought.
#[derive(Default)]
pub(super) struct Reading {
    pub rows: Rows,
    /// How many rows claim a success and also tell of a failure.
    pub rejudged: u64,
    pub unread: Unread,
}

/// Declares `Columns` with a member for each of these fields, under the field's own name.
macro_rules! columns {
    ($($field:ident),+) => {
        /// The column of each field, looked up once so that no row has to.
        pub(super) struct Columns {
            $(pub $field: Option<Column>,)+
            /// The columns that tell of the outcome, the most telling first.
            statuses: Vec<Column>,
            errors: Vec<Column>,
            suspects: Suspects,
            meanings: Meanings,
        }

        impl Columns {
            pub fn find(header: &Header, meanings: Meanings) -> Self {
                let statuses = STATUSES.into_iter().filter_map(|field| header.get(field)).collect();
                let errors = header.columns.iter().copied().filter(|column| column.field == "error").collect();
                let suspects = Suspects::find(header);
                Self { $($field: header.get(stringify!($field)),)+ statuses, errors, suspects, meanings }
            }
        }
    };
}

columns! {
    task_id, attempt, phase, due, submitted, first_token, first_answer, last_token, completed, ttft, latency,
    error, input_tokens, output_tokens, target_tokens, cached_tokens, quality, stall, first_token_doubt,
    tokens_in_window, counted_by, finish_reason
}

impl Columns {
    /// Drops the columns of times that cannot be used, for lack of a unit or of a send time.
    pub fn usable(mut self) -> Self {
        self.stall.take_if(|column| column.unit.is_none());
        self.first_token_doubt.take_if(|column| column.unit.is_none());
        // Instants with no send time give no latency, and taking them for durations could flatter.
        if self.submitted.or(self.due).is_none()
            && self.first_token.or(self.completed).or(self.last_token).is_some()
        {
            return Self { first_token: None, first_answer: None, last_token: None, completed: None, ..self };
        }
        self
    }

    pub fn status(&self) -> Option<Column> {
        self.statuses.first().copied()
    }

    /// The fields that a full audit needs and the table does not have.
    pub fn lacking(&self) -> impl Iterator<Item = &'static str> {
        let wanted = [
            ("task_id", self.task_id),
            ("submitted_s", self.submitted.or(self.due)),
            ("first_token_s", self.first_token.or(self.ttft)),
            ("completed_s", self.completed.or(self.last_token).or(self.latency)),
            ("status", self.status().or(self.error)),
            ("input_tokens", self.input_tokens),
            ("output_tokens", self.output_tokens),
            ("quality", self.quality),
        ];
        wanted.into_iter().filter(|(_, column)| column.is_none()).map(|(name, _)| name)
    }

    /// The outcome that a row's columns of status give, with any HTTP status. A failure in any of them is the row's,
    /// and `rejudged` counts the rows in which it overrules a success.
    fn stated_outcome(&self, row: &Row, cells: &Cells, rejudged: &mut u64) -> Result<Option<Status>> {
        let status = self.status().filter(|&column| row.text(Some(column)).is_some());
        let mut stated = match status {
            // The audit judges any other finish reason.
            Some(column) if column.field == "finish_reason" => {
                self.meanings.known_status(row, column).or(Some((Outcome::Completed, None)))
            }
            Some(column) => Some(self.meanings.status(row, column, cells)?),
            None => None,
        };
        let is_http = status.is_some_and(|column| column.field == "http_status");
        for &column in self.statuses.iter().skip(1) {
            let said = match row.text(Some(column)) {
                Some(_) => self.meanings.known_status(row, column),
                // HTTP 200 proves nothing, where a finish reason would have been recorded.
                None if is_http && column.field == "finish_reason" => Some((Outcome::Failed, None)),
                None => None,
            };
            if is_failure(said) && !is_failure(stated) {
                *rejudged += u64::from(stated.is_some());
                stated = said;
            } else if let (Some((_, code @ None)), Some((_, said_code))) = (&mut stated, said) {
                *code = said_code;
            }
        }
        Ok(stated)
    }

    /// The finish reason of a completed row, unless it is only a word for success that the audit would not know.
    fn finish_reason<'a>(&self, row: &'a Row) -> Option<&'a str> {
        let (column, reason) = self.finish_reason.zip(row.text(self.finish_reason))?;
        let is_good = || Finish::of(reason) == Some(Finish::Good);
        (self.meanings.known_status(row, column).is_none() || is_good()).then_some(reason)
    }

    /// Notes the cells of a completed row that were not understood, and may tell against it.
    fn account_for(&self, row: &Row, cells: &Cells, request: &Success, unread: &mut Unread) {
        for &column in self.statuses.iter().skip(1).filter(|column| column.field != "finish_reason") {
            if let Some(word) = row.text(Some(column))
                && self.meanings.known_status(row, column).is_none()
            {
                unread.add_cell(cells.name(column), word, row.number);
            }
        }
        if !self.suspects.is_empty() {
            self.suspects.see(row, cells, request, unread);
        }
    }

    /// What is wrong with each of a row's cells, taken by itself. Reading a row stops at the first.
    pub fn bad_cells(&self, row: &Row, cells: &Cells) -> Vec<Error> {
        let filled = |column: Option<Column>| column.filter(|_| row.text(column).is_some());
        let first = filled(self.first_token).or(self.ttft);
        let times =
            [self.due, self.submitted, first, self.last_token, filled(self.completed).or(self.latency)];
        let counts =
            [self.attempt, self.input_tokens, self.output_tokens, self.target_tokens, self.cached_tokens];
        let status = self.stated_outcome(row, cells, &mut 0).err();
        let grade = self.quality.and_then(|column| self.meanings.grade(row, column, cells).err());
        let times = times.into_iter().filter_map(|column| cells.time(row, column).err());
        let counts = counts.into_iter().filter_map(|column| cells.count(row, column).err());
        times.chain(status).chain(counts).chain(grade).collect()
    }

    /// Checks one row, and adds it to the reading.
    pub fn read_row(&self, row: &Row, cells: &Cells, reading: &mut Reading) -> Result<()> {
        let Reading { rows, rejudged, unread } = reading;
        let error =
            self.errors.iter().find_map(|&it| row.text(Some(it)).filter(|error| states::is_error(error)));
        let stated = self.stated_outcome(row, cells, rejudged)?;
        let has_failed = error.is_some() || is_failure(stated);

        let (due, sent) = (cells.time(row, self.due)?, cells.time(row, self.submitted)?);
        if let (Some(column), None) = (self.submitted.or(self.due), sent.or(due)) {
            return Err(cells.error(row, column, "leaves the request with no start. Fill it in"));
        }
        if let Some(column) = self.submitted
            && sent.is_some()
            && sent < due
        {
            return Err(cells.error(
                row,
                column,
                "is before the request's scheduled send time. Correct one of them",
            ));
        }
        let submitted = sent.or(due).unwrap_or_default();
        // An instant comes from its own column, or else from one of durations since the submit.
        let instant = |at: Option<Column>, after: Option<Column>, earliest: Nanos, what: &str| {
            let (time, column, raw) = if let Some(time) = cells.time(row, at)? {
                (time, at, time)
            } else if let Some(length) = cells.time(row, after)? {
                (submitted + length, after, length)
            } else {
                return Ok(None);
            };
            // Tools write 0 or -1 for what never happened.
            if raw <= Nanos::ZERO && (has_failed || raw == Nanos::ZERO && time == submitted) {
                return Ok(None);
            }
            match column {
                Some(column) if time < earliest => {
                    Err(cells.error(row, column, too_early(column, what, earliest > submitted)))
                }
                _ => Ok(Some(time)),
            }
        };
        let first = instant(self.first_token, self.ttft, submitted, "the first token")?;
        let since_first = first.unwrap_or(submitted);
        let last = instant(self.last_token, None, since_first, "the last token")?;
        let ended = instant(self.completed, self.latency, last.unwrap_or(since_first), "the end")?;
        let has_end_column = self.completed.or(self.latency).or(self.last_token).is_some();
        let (outcome, http_status) = match (stated, error, self.status()) {
            (Some((Outcome::Completed, code)), Some(_), _) => {
                *rejudged += 1;
                (Outcome::Failed, code)
            }
            (Some(stated), ..) => stated,
            (None, Some(error), _) => (states::of_error(error), None),
            _ if has_end_column && ended.or(last).is_none() => (Outcome::Unfinished, None),
            (.., Some(column)) => {
                let problem = format!("leaves the outcome unknown. Write {OUTCOME_NAMES}");
                return Err(cells.error(row, column, problem));
            }
            _ => (Outcome::Completed, None),
        };
        // A request that ended with no first token had no output, if the table would have shown one.
        let had_none = first.is_none()
            && self.first_token.or(self.ttft).is_some()
            && !matches!(outcome, Outcome::Completed | Outcome::Unfinished);
        let id = row.text(self.task_id);
        if let (Some(column), None) = (self.task_id, id) {
            return Err(cells.error(row, column, "leaves the request with no ID. Fill it in"));
        }
        let state = State {
            phase: row.text(self.phase).map_or(Phase::Measured, states::phase),
            outcome,
            grade: self.quality.map(|column| self.meanings.grade(row, column, cells)).transpose()?.flatten(),
            role: if sent.is_some() || self.submitted.is_none() { Role::Only } else { Role::Unsent },
        };
        let too_large = || Error::new(&cells.file, "it has more than 4 GiB of ids or errors. Split it");
        let at = rows.push(row.number, state, submitted, id, error).ok_or_else(too_large)?;
        let output = cells.count(row, self.output_tokens)?;
        if outcome == Outcome::Completed {
            if let Some(reason) = self.finish_reason(row) {
                rows.set_finish_reason(reason).ok_or_else(too_large)?;
            }
            let request =
                Success { start: due.unwrap_or(submitted), answered: first.or(ended).or(last), output };
            self.account_for(row, cells, &request, unread);
        }
        rows.attempt.set(at, cells.count(row, self.attempt)?);
        rows.due.set(at, due);
        rows.first.set(at, first);
        rows.answer.set(at, instant(self.first_answer, None, since_first, "the first answer token")?);
        rows.last.set(at, last);
        rows.ended.set(at, ended);
        rows.http_status.set(at, http_status.map(u32::from));
        rows.input.set(at, cells.count(row, self.input_tokens)?);
        rows.output.set(at, output.or(had_none.then_some(0)));
        rows.target.set(at, cells.count(row, self.target_tokens)?);
        rows.cached.set(at, cells.count(row, self.cached_tokens)?);
        rows.stall.set(at, cells.time(row, self.stall)?);
        rows.doubt.set(at, cells.time(row, self.first_token_doubt)?);
        rows.in_window.set(at, cells.count(row, self.tokens_in_window)?);
        if let Some(payloads) = &mut rows.payloads {
            payloads.read(at, row, cells)?;
        }
        if let Some(sessions) = &mut rows.sessions {
            sessions.read(at, row, cells)?;
        }
        if row.text(self.counted_by) == Some("events") {
            rows.estimates.insert(at);
        }
        Ok(())
    }
}

fn is_failure(status: Option<Status>) -> bool {
    status.is_some_and(|(outcome, _)| outcome != Outcome::Completed)
}

/// What to say of a cell that puts an event before the submit, or before a later event that must precede it.
fn too_early(column: Column, what: &str, follows_first_token: bool) -> String {
    let field = match column.field {
        _ if follows_first_token => {
            return format!("puts {what} before the first token. Correct it, or check the units");
        }
        "first_token" => "ttft",
        "completed" => "latency",
        _ => return format!("puts {what} before the request was sent. Correct it"),
    };
    let fix = format!("if the column holds durations, give --map {field}_s=COLUMN (or {field}_ms)");
    format!("puts {what} before the request was sent. Correct it; {fix}")
}
