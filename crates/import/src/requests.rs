//! The plain table that anyone can export to: one attempt a row.

mod rows;
mod states;
mod units;

use std::collections::BTreeSet;

use ledger::{Holds, Log, Nanos, Outcome, Phase};
use words::{finding, list};

use self::rows::Entry;
pub(crate) use self::rows::Rows;
pub(crate) use self::states::{Meanings, QUALITY_NAMES};
pub(crate) use self::units::epoch_unit;
use crate::input::Input;
use crate::table::{Cells, Column, Field, Row, Schema, Table, is_blank};
use crate::{Imported, Options, Result, Tasks};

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
const SETTINGS: [&str; 4] = ["model", "checkpoint", "precision", "hardware"];

const SCHEMA: Schema = Schema {
    fields: FIELDS,
    fewest: 2,
    advice: "It is no tool's result that goodput knows. Name its columns with --map, as in \
             --map submitted_s=START,ttft_ms=FIRST,latency_ms=TOTAL,output_tokens=TOKENS",
};

/// The columns of the table in hand.
struct Columns {
    id: Option<Column>,
    attempt: Option<Column>,
    phase: Option<Column>,
    due: Option<Column>,
    submitted: Option<Column>,
    first_token: Option<Column>,
    first_answer: Option<Column>,
    last_token: Option<Column>,
    completed: Option<Column>,
    ttft: Option<Column>,
    latency: Option<Column>,
    status: Option<Column>,
    /// Further columns that tell of the outcome. A failure in any is the row's.
    other_statuses: Vec<Column>,
    error: Option<Column>,
    input: Option<Column>,
    output: Option<Column>,
    target: Option<Column>,
    cached: Option<Column>,
    quality: Option<Column>,
    stall: Option<Column>,
    doubt: Option<Column>,
    in_window: Option<Column>,
    counted_by: Option<Column>,
}

pub(crate) fn read(input: &Input, options: &Options) -> Result<Imported> {
    let (meanings, map) = Meanings::split(&options.map).map_err(|problem| input.error(problem))?;
    let mut table = Table::open(input, &SCHEMA, &map)?;
    let cells = table.cells(options)?;
    // A column of submits with nothing in it is as good as absent. Due times may come only with a later queue.
    let is_empty = |field| {
        table.header.get(field).is_none_or(|column| table.sample.iter().all(|row| is_blank(row.get(column))))
    };
    let (no_submits, no_dues) = (is_empty("submitted"), is_empty("due"));
    table
        .header
        .columns
        .retain(|column| !(no_submits && (column.field == "submitted" || column.field == "due" && no_dues)));
    let mut findings = units::settle(&mut table, &cells)?;
    let columns = Columns::new(&table)?;

    // A table that we wrote says on each row what holds for all of it.
    let stated = |field| table.header.get(field).map(|column| table.sample[0].get(column));
    let window =
        cells.time(&table.sample[0], table.header.get("window").filter(|column| column.unit.is_some()))?;
    let (slo, evidence) =
        (stated("slo").and_then(|slo| slo.parse().ok()), stated("evidence").map(str::to_owned));

    let inherited: Vec<_> =
        stated("doubts").into_iter().flat_map(str::split_whitespace).map(str::to_owned).collect();
    let mix = table.header.get("class").zip(table.header.get("slo"));

    let mut rows = Rows::default();
    let mut settings = SETTINGS.map(|field| (field, table.header.get(field), BTreeSet::new()));
    let (mut rejudged, mut has_verdicts) = (0, false);
    findings.extend(table.each_row(|row| {
        let entry = columns.entry(row, &cells, &meanings, &mut rejudged)?;
        let is_graded = columns.quality.is_some_and(|column| !is_blank(row.get(column)));
        has_verdicts |= is_graded;
        if let Some((class, slo)) = mix {
            let slo =
                row.get(slo).parse().map_err(|problem: String| cells.error_at(row.number, slo, problem))?;
            rows.set_class(row.get(class), slo, is_graded);
        }
        for (_, column, values) in &mut settings {
            let value = column.map(|column| row.get(column)).filter(|value| !is_blank(value));
            values.extend(
                value.filter(|value| values.len() < 5 && !values.contains(*value)).map(str::to_owned),
            );
        }
        rows.push(entry).map_err(|problem| input.error(problem))
    })?);
    if let Some((number, column)) = rows.stray().zip(columns.submitted.or(columns.due)) {
        let problem = "it lies more than 12 hours from the other rows. Correct it, or add the dates if the times cross midnight";
        return Err(cells.error_at(number, column, problem));
    }
    let origin = rows
        .group(columns.attempt.is_some(), window.is_some() && columns.in_window.is_some(), &mut findings)
        .map_err(|(number, problem)| {
            cells.error_at(
                number,
                columns.attempt.or(columns.id).expect("only rows with ids repeat"),
                problem,
            )
        })?;

    let header = &table.header;
    let mut log = Log {
        format: "table",
        holds: Holds {
            records: true,
            task_ids: columns.id.is_some(),
            due_times: rows.has_due_times(),
            start_times: columns.submitted.or(columns.due).is_some(),
            end_times: rows.has_end_times(),
            answer_times: columns.first_answer.is_some(),
            failures: columns.status.or(columns.error).is_some() || rows.has_failures(),
            verdicts: has_verdicts,
        },
        columns: header
            .columns
            .iter()
            .map(|&column| (column.field.into(), header.name(column).into()))
            .collect(),
        epoch: Some(origin).filter(|&origin| origin > Nanos::from_secs(900_000_000)),
        window: window.filter(|&length| length > Nanos::ZERO),
        slo,
        classes: rows.classes.clone(),
        is_simulated: evidence.as_deref() == Some("simulated"),
        ..Log::default()
    };
    findings.extend((!inherited.is_empty()).then(|| finding::inherited_doubts(list(&inherited))));
    log.inherited = inherited;
    for (field, _, values) in settings {
        log.configuration.set(field, values.first().filter(|_| values.len() == 1));
        findings.extend((values.len() > 1).then(|| finding::mixed_rows(field, list(&values))));
    }
    findings.extend((rejudged > 0).then(|| finding::rejudged(words::requests(rejudged))));
    let (unused, lacking) = (list(header.unused()), list(columns.lacking()));
    findings.extend(
        (!unused.is_empty() && !lacking.is_empty()).then(|| finding::unused_columns(unused, lacking)),
    );
    log.findings = findings;
    Ok(Imported { log, tasks: Tasks::Rows(Box::new(rows)) })
}

impl Columns {
    fn new(table: &Table) -> Result<Self> {
        let get = |field| table.header.get(field);
        let mut statuses = ["status", "success", "http_status", "finish_reason"].into_iter().filter_map(get);
        let columns = Self {
            id: get("task_id"),
            attempt: get("attempt"),
            phase: get("phase"),
            due: get("due"),
            submitted: get("submitted"),
            first_token: get("first_token"),
            first_answer: get("first_answer"),
            last_token: get("last_token"),
            completed: get("completed"),
            ttft: get("ttft"),
            latency: get("latency"),
            status: statuses.next(),
            other_statuses: statuses.collect(),
            error: get("error"),
            input: get("input_tokens"),
            output: get("output_tokens"),
            target: get("target_tokens"),
            cached: get("cached_tokens"),
            quality: get("quality"),
            stall: get("stall").filter(|column| column.unit.is_some()),
            doubt: get("first_token_doubt").filter(|column| column.unit.is_some()),
            in_window: get("tokens_in_window"),
            counted_by: get("counted_by"),
        };
        if columns.submitted.or(columns.due).is_none()
            && columns.first_token.or(columns.completed).or(columns.last_token).is_some()
        {
            // Instants with no submit time give no latency. Taking them for durations could flatter.
            return Ok(Self {
                first_token: None,
                first_answer: None,
                last_token: None,
                completed: None,
                ..columns
            });
        }
        Ok(columns)
    }

    fn lacking(&self) -> impl Iterator<Item = &'static str> {
        let wanted = [
            ("task_id", self.id),
            ("submitted_s", self.submitted.or(self.due)),
            ("first_token_s", self.first_token.or(self.ttft)),
            ("completed_s", self.completed.or(self.last_token).or(self.latency)),
            ("status", self.status.or(self.error)),
            ("input_tokens", self.input),
            ("output_tokens", self.output),
            ("quality", self.quality),
        ];
        wanted.into_iter().filter(|(_, column)| column.is_none()).map(|(name, _)| name)
    }

    fn entry<'a>(
        &self,
        row: &'a Row,
        cells: &Cells,
        meanings: &Meanings,
        rejudged: &mut u64,
    ) -> Result<Entry<'a>> {
        let text =
            |column: Option<Column>| column.map(|column| row.get(column)).filter(|cell| !is_blank(cell));
        let error = text(self.error).filter(|error| states::is_error(error));
        let status = self.status.filter(|_| text(self.status).is_some());
        let mut stated = status.map(|column| meanings.status(row, column, cells)).transpose()?;
        for &column in &self.other_statuses {
            let said = match text(Some(column)) {
                // HTTP 200 proves nothing, where a finish reason would have been recorded.
                None => (column.field == "finish_reason"
                    && status.is_some_and(|it| it.field == "http_status"))
                .then_some((Outcome::Failed, None)),
                Some(_) => meanings.status(row, column, cells).ok(),
            };
            if let Some(failure) = said.filter(|said| {
                said.0 != Outcome::Completed && stated.is_none_or(|it| it.0 == Outcome::Completed)
            }) {
                *rejudged += u64::from(stated.is_some());
                stated = Some(failure);
            }
        }
        let may_be_whole = error.is_none() && stated.is_none_or(|(outcome, _)| outcome == Outcome::Completed);
        *rejudged +=
            u64::from(error.is_some() && stated.is_some_and(|(outcome, _)| outcome == Outcome::Completed));

        let (due, sent) = (cells.time(row, self.due)?, cells.time(row, self.submitted)?);
        if let (Some(column), None) = (self.submitted.or(self.due), sent.or(due)) {
            return Err(cells.error(row, column, "leaves the request with no start. Fill it in"));
        }
        if let (Some(column), true) = (self.submitted, due.zip(sent).is_some_and(|(due, sent)| sent < due)) {
            return Err(cells.error(row, column, "is before the task was due. Correct one of them"));
        }
        let submitted = sent.or(due).unwrap_or_default();
        let instant = |at: Option<Column>, after: Option<Column>, earliest: Nanos, what: &str| {
            let (time, column, raw) = match cells.time(row, at)? {
                Some(time) => (time, at, time),
                None => match cells.time(row, after)? {
                    Some(length) => (submitted + length, after, length),
                    None => return Ok(None),
                },
            };
            // Tools write 0 or -1 for what never happened.
            let is_placeholder =
                raw <= Nanos::ZERO && (!may_be_whole || raw == Nanos::ZERO && time == submitted);
            match column.filter(|_| time < earliest && !is_placeholder) {
                None => Ok((!is_placeholder).then_some(time)),
                Some(column) if earliest > submitted => Err(cells.error(
                    row,
                    column,
                    format!("puts {what} before the first token. Correct it, or check the units"),
                )),
                Some(column) => {
                    let fix = match column.field {
                        "first_token" => {
                            "Correct it; if the column holds durations, give --map ttft_s=COLUMN (or ttft_ms)"
                        }
                        "completed" => {
                            "Correct it; if the column holds durations, give --map latency_s=COLUMN (or latency_ms)"
                        }
                        _ => "Correct it",
                    };
                    Err(cells.error(row, column, format!("puts {what} before the submit. {fix}")))
                }
            }
        };
        let first = instant(self.first_token, self.ttft, submitted, "the first token")?;
        let since_first = first.unwrap_or(submitted);
        let last = instant(self.last_token, None, since_first, "the last token")?;
        let ended = instant(self.completed, self.latency, last.unwrap_or(since_first), "the end")?;
        let has_end_column = self.completed.or(self.latency).or(self.last_token).is_some();
        let (outcome, http_status) = match (stated, self.status) {
            (Some((Outcome::Completed, code)), _) if error.is_some() => (Outcome::Failed, code),
            (Some(stated), _) => stated,
            (None, _) if error.is_some() => (states::of_error(error.unwrap_or_default()), None),
            (None, _) if has_end_column && ended.or(last).is_none() => (Outcome::Unfinished, None),
            (None, Some(column)) => {
                return Err(cells.error(
                    row,
                    column,
                    "leaves the outcome unknown. Write completed, failed, timed_out, cancelled or unfinished",
                ));
            }
            (None, None) => (Outcome::Completed, None),
        };
        // A request that ended with no first token had no output, if the table would have shown one.
        let had_none = first.is_none()
            && self.first_token.or(self.ttft).is_some()
            && !matches!(outcome, Outcome::Completed | Outcome::Unfinished);
        let id = text(self.id);
        if let (Some(column), None) = (self.id, id) {
            return Err(cells.error(row, column, "leaves the task with no id. Fill it in"));
        }
        Ok(Entry {
            number: row.number,
            id,
            attempt: cells.count(row, self.attempt)?,
            phase: text(self.phase).map_or(Phase::Measured, states::phase),
            due,
            submitted,
            was_sent: sent.is_some() || self.submitted.is_none(),
            first,
            answer: instant(self.first_answer, None, since_first, "the first answer token")?,
            last,
            ended,
            outcome,
            http_status,
            error,
            input: cells.count(row, self.input)?,
            output: cells.count(row, self.output)?.or(had_none.then_some(0)),
            target: cells.count(row, self.target)?,
            cached: cells.count(row, self.cached)?,
            stall: cells.time(row, self.stall)?,
            doubt: cells.time(row, self.doubt)?,
            in_window: cells.count(row, self.in_window)?,
            is_estimate: self.counted_by.is_some_and(|column| row.get(column) == "events"),
            grade: self.quality.map(|column| meanings.grade(row, column, cells)).transpose()?.flatten(),
        })
    }
}
