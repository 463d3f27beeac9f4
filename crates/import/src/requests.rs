//! The plain table that anyone can export to: one attempt a row.

mod states;
mod units;

use std::collections::BTreeSet;

use ledger::{Log, LogContents, Nanos, Outcome, Phase};
use words::{finding, list};

pub(crate) use self::states::{Meanings, QUALITY_NAMES};
use self::states::{OUTCOME_NAMES, Status};
pub(crate) use self::units::epoch_unit;
use crate::imported::Tasks;
use crate::rows::{Role, Rows, State};
use crate::table::{Cells, Column, Field, Header, Row, Schema, Table};
use crate::{Error, Imported, Input, Options, Result};

pub(crate) const ID_NAMES: &str = "taskid requestid reqid xrequestid id uuid rid 任务id 任务编号 任务标识 任务号 请求id 请求编号 编号 request task 任务";

const FIELDS: &[Field] = &[
    Field::text("task_id", ID_NAMES),
    Field::count(
        "attempt",
        "attempt attemptno attemptnumber attemptnum attemptindex attemptid try 尝试 尝试序号 尝试次数 第几次尝试",
    ),
    Field::text("phase", "phase benchmarkphase 阶段"),
    Field::time("due", "due* intendedstart* plannedstart* planned* 到期时间 计划时间 计划发送时间"),
    Field::time(
        "submitted",
        "submitted* submit* submission* sent* send* requeststart* start* started* begin* arrival* arrived* request* created* \
         timestamp ts 提交时间 提交时刻 提交 发送时间 请求时间 开始时间 到达时间 发起时间",
    ),
    Field::time(
        "first_token",
        "firsttoken* firstchunk* first* 首字时间 首字时刻 首字 首词元时间 首词元时刻 首token时间 首包时间",
    ),
    Field::time("first_answer", "firstanswer* 首答时间"),
    Field::time("last_token", "lasttoken* 末字时间 末词元时间"),
    Field::time(
        "completed",
        "completed* completion* complete* finished* finish* requestend* ended* end* done* 完成时间 完成时刻 完成 结束时间",
    ),
    Field::time(
        "ttft",
        "ttft timetofirsttoken firsttokenlatency 首字延迟 首字时延 首字耗时 首词元延迟 首token延迟 首token时延",
    ),
    Field::time(
        "latency",
        "e2e e2el e2elatency e2etime endtoendlatency latency requestlatency totallatency totaltime duration elapsed elapsedtime \
         responsetime 端到端延迟 端到端时延 总延迟 总耗时 耗时 延迟 时延 响应时间",
    ),
    Field::text("status", "status outcome state finalstate requeststatus result 状态 终态 结果"),
    Field::text("http_status", "httpstatus statuscode httpcode httpstatuscode 状态码"),
    Field::text("finish_reason", "finishreason stopreason 结束原因"),
    Field::text("success", "success succeeded successful ok issuccess 是否成功 成功"),
    Field::text(
        "error",
        "error errormessage errormsg errors err errorcode errortype exception failurereason failed iserror 错误 错误信息 失败原因",
    ),
    Field::count(
        "input_tokens",
        "inputtokens prompttokens usageprompttokens usageinputtokens inputtoks intokens tokensin inputtokencount prompttokencount \
         numinputtokens numprompttokens inputlen inputlength promptlen promptlength isl contexttokens \
         输入词元数 输入词元 输入token数 输入tokens 输入token 输入长度",
    ),
    Field::count(
        "output_tokens",
        "outputtokens completiontokens usagecompletiontokens usageoutputtokens generatedtokens outputtoks outtokens tokensout \
         outputtokencount completiontokencount numoutputtokens numgeneratedtokens responsetokens outputlen outputlength osl \
         输出词元数 输出词元 输出token数 输出tokens 输出token 生成词元数 输出长度",
    ),
    Field::count(
        "target_tokens",
        "targettokens targetoutputtokens maxtokens maxnewtokens maxcompletiontokens requestedtokens 目标词元数 目标输出词元数 目标长度",
    ),
    Field::count(
        "cached_tokens",
        "cachedtokens cachedinputtokens usageprompttokensdetailscachedtokens 缓存词元数",
    ),
    Field::text("quality", QUALITY_NAMES),
    Field::time("stall", "stall longestgap maxitl 最长停顿"),
    Field::time("first_token_doubt", "firsttokendoubt"),
    Field::count("tokens_in_window", "tokensinwindow"),
    Field::text("counted_by", "countedby"),
    Field::time("window", "window"),
    Field::text("slo", "slo"),
    Field::text("class", "class"),
    Field::text("doubts", "doubts"),
    Field::text("evidence", "evidence"),
    Field::text("model", "model modelname modelid 模型"),
    Field::text("checkpoint", "checkpoint 检查点"),
    Field::text("precision", "precision 精度"),
    Field::text("hardware", "hardware 硬件"),
];
/// The fields that describe the configuration, and should be the same on every row.
const SETTINGS: [&str; 4] = ["model", "checkpoint", "precision", "hardware"];

const STATUSES: [&str; 4] = ["status", "success", "http_status", "finish_reason"];

const SCHEMA: Schema = Schema {
    fields: FIELDS,
    fewest: 2,
    advice: "It is no tool's result that goodput knows. Name its columns with --map, as in \
             --map submitted_s=START,ttft_ms=FIRST,latency_ms=TOTAL,output_tokens=TOKENS",
};

/// Declares `Columns` with a member for each of these fields, under the field's own name.
macro_rules! columns {
    ($($field:ident),+) => {
        /// The column of each field, looked up once so that no row has to.
        struct Columns {
            $($field: Option<Column>,)+
            /// The columns that tell of the outcome, the most telling first.
            statuses: Vec<Column>,
            meanings: Meanings,
        }

        impl Columns {
            fn find(header: &Header, meanings: Meanings) -> Self {
                let statuses = STATUSES.into_iter().filter_map(|field| header.get(field)).collect();
                Self { $($field: header.get(stringify!($field)),)+ statuses, meanings }
            }
        }
    };
}

columns! {
    task_id, attempt, phase, due, submitted, first_token, first_answer, last_token, completed, ttft, latency,
    error, input_tokens, output_tokens, target_tokens, cached_tokens, quality, stall, first_token_doubt,
    tokens_in_window, counted_by
}

/// Reads a table of requests.
pub(crate) fn read(input: &Input, options: &Options) -> Result<Imported> {
    let (meanings, map) = Meanings::split(&options.map).map_err(|problem| input.error(problem))?;
    let mut table = Table::open(input, &SCHEMA, &map)?;
    let cells = table.cells(options)?;
    // An empty column of send times is as good as absent. One of scheduled times may fill later, once requests queue.
    let is_empty = |field| table.sample.iter().all(|row| row.text(table.header.get(field)).is_none());
    if is_empty("submitted") {
        let absent: &[_] = if is_empty("due") { &["submitted", "due"] } else { &["submitted"] };
        table.header.columns.retain(|column| !absent.contains(&column.field));
    }
    let mut findings = units::infer_units(&mut table, &cells);
    let columns = Columns::find(&table.header, meanings).usable();

    // A table that goodput wrote repeats on each row what holds for the whole run.
    let stated = |field| table.header.get(field).map(|column| table.sample[0].get(column));
    let window =
        cells.time(&table.sample[0], table.header.get("window").filter(|column| column.unit.is_some()))?;
    let slo = stated("slo").and_then(|slo| slo.parse().ok());
    let is_simulated = stated("evidence") == Some("simulated");
    let inherited: Vec<_> =
        stated("doubts").into_iter().flat_map(str::split_whitespace).map(str::to_owned).collect();
    let mix = table.header.get("class").zip(table.header.get("slo"));

    let mut rows = Rows::default();
    let mut settings = SETTINGS.map(|field| (field, table.header.get(field), BTreeSet::new()));
    let mut rejudged = 0;
    let mut has_verdicts = false;
    findings.extend(table.each_row(|row| {
        columns.read_row(row, &cells, &mut rejudged, &mut rows)?;
        let is_graded = row.text(columns.quality).is_some();
        has_verdicts |= is_graded;
        if let Some((class, slo)) = mix {
            let slo =
                row.get(slo).parse().map_err(|problem: String| cells.error_at(row.number, slo, problem))?;
            rows.set_class(row.get(class), slo, is_graded);
        }
        for (_, column, values) in &mut settings {
            if let Some(value) =
                row.text(*column).filter(|value| values.len() < 5 && !values.contains(*value))
            {
                values.insert(value.to_owned());
            }
        }
        Ok(())
    })?);
    if let Some((number, column)) = rows.outlier().zip(columns.submitted.or(columns.due)) {
        let problem = "it lies more than 12 hours from the other rows. Correct it, or add the dates if the \
                       times cross midnight";
        return Err(cells.error_at(number, column, problem));
    }
    let counts_from_zero = window.is_some() && columns.tokens_in_window.is_some();
    let grouped = rows.group(columns.attempt.is_some(), counts_from_zero);
    let repeated = || columns.attempt.or(columns.task_id).expect("only rows with ids repeat");
    findings.extend(grouped.map_err(|(number, problem)| cells.error_at(number, repeated(), problem))?);

    let header = &table.header;
    let mut log = Log {
        format: "table",
        holds: LogContents {
            records: true,
            task_ids: columns.task_id.is_some(),
            due_times: rows.has_due_times(),
            start_times: columns.submitted.or(columns.due).is_some(),
            end_times: rows.has_end_times(),
            answer_times: columns.first_answer.is_some(),
            failures: columns.status().or(columns.error).is_some() || rows.has_failures(),
            verdicts: has_verdicts,
        },
        columns: header.columns.iter().map(|&it| (it.field.into(), header.name(it).into())).collect(),
        epoch: Some(rows.origin).filter(|&origin| origin > Nanos::from_secs(900_000_000)),
        window: window.filter(|&length| length > Nanos::ZERO),
        slo,
        classes: rows.classes.clone(),
        is_simulated,
        ..Log::default()
    };
    if !inherited.is_empty() {
        findings.push(finding::inherited_doubts(list(&inherited)));
    }
    log.inherited = inherited;
    for (field, _, values) in settings {
        if values.len() > 1 {
            findings.push(finding::mixed_rows(field, list(&values)));
        } else {
            log.configuration.set(field, values.first());
        }
    }
    if rejudged > 0 {
        findings.push(finding::rejudged(words::requests(rejudged)));
    }
    let (unused, lacking) = (list(header.unused()), list(columns.lacking()));
    if !unused.is_empty() && !lacking.is_empty() {
        findings.push(finding::unused_columns(unused, lacking));
    }
    log.findings = findings;
    Ok(Imported { log, tasks: Tasks::Rows(Box::new(rows)) })
}

impl Columns {
    /// Drops the columns of times that cannot be used, for lack of a unit or of a send time.
    fn usable(mut self) -> Self {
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

    fn status(&self) -> Option<Column> {
        self.statuses.first().copied()
    }

    /// The fields that a full audit needs and the table does not have.
    fn lacking(&self) -> impl Iterator<Item = &'static str> {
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
        let mut stated = status.map(|column| self.meanings.status(row, column, cells)).transpose()?;
        let is_http = status.is_some_and(|column| column.field == "http_status");
        for &column in self.statuses.iter().skip(1) {
            let said = match row.text(Some(column)) {
                Some(_) => self.meanings.status(row, column, cells).ok(),
                // HTTP 200 proves nothing, where a finish reason would have been recorded.
                None if is_http && column.field == "finish_reason" => Some((Outcome::Failed, None)),
                None => None,
            };
            if is_failure(said) && !is_failure(stated) {
                *rejudged += u64::from(stated.is_some());
                stated = said;
            }
        }
        Ok(stated)
    }

    /// Checks one row, and adds it to `rows`.
    fn read_row(&self, row: &Row, cells: &Cells, rejudged: &mut u64, rows: &mut Rows) -> Result<()> {
        let error = row.text(self.error).filter(|error| states::is_error(error));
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
            return Err(cells.error(row, column, "is before the task was due. Correct one of them"));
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
            return Err(cells.error(row, column, "leaves the task with no id. Fill it in"));
        }
        let state = State {
            phase: row.text(self.phase).map_or(Phase::Measured, states::phase),
            outcome,
            grade: self.quality.map(|column| self.meanings.grade(row, column, cells)).transpose()?.flatten(),
            role: if sent.is_some() || self.submitted.is_none() { Role::Only } else { Role::Unsent },
        };
        let too_large = "it has more than 4 billion rows, or 4 GiB of ids or errors. Split it";
        let at = rows
            .push(row.number, state, submitted, id, error)
            .ok_or_else(|| Error::new(&cells.file, too_large))?;
        rows.attempt.set(at, cells.count(row, self.attempt)?);
        rows.due.set(at, due);
        rows.first.set(at, first);
        rows.answer.set(at, instant(self.first_answer, None, since_first, "the first answer token")?);
        rows.last.set(at, last);
        rows.ended.set(at, ended);
        rows.http_status.set(at, http_status.map(u32::from));
        rows.input.set(at, cells.count(row, self.input_tokens)?);
        rows.output.set(at, cells.count(row, self.output_tokens)?.or(had_none.then_some(0)));
        rows.target.set(at, cells.count(row, self.target_tokens)?);
        rows.cached.set(at, cells.count(row, self.cached_tokens)?);
        rows.stall.set(at, cells.time(row, self.stall)?);
        rows.doubt.set(at, cells.time(row, self.first_token_doubt)?);
        rows.in_window.set(at, cells.count(row, self.tokens_in_window)?);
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
        _ => return format!("puts {what} before the submit. Correct it"),
    };
    let fix = format!("if the column holds durations, give --map {field}_s=COLUMN (or {field}_ms)");
    format!("puts {what} before the submit. Correct it; {fix}")
}
