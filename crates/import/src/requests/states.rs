//! The words in which logs give an outcome, a quality result or a phase.

use std::cell::RefCell;

use ledger::{Grade, Outcome, Phase};

use crate::Result;
use crate::faults::http_status_in;
use crate::table::{Cells, Column, Row, is_blank, look_up, simplified};

pub(crate) const QUALITY_NAMES: &str = "quality qualitypass qualitypassed qualityok qualitycheck qualityresult verdict correct \
                                        iscorrect passed pass grade 质量 质量检查 质量结果 质量判定 质检结果 质检 质检结论 质量检查结果 质量测试 是否合格 是否正确";

const OUTCOMES: [(Outcome, &str); 5] = [
    (
        Outcome::Completed,
        "completed complete success succeeded successful ok done finished true yes y t stop length eos eostoken endturn maxtokens \
         stopsequence toolcalls tooluse functioncall wahr 成功 完成 已完成 正常完成 正常 是",
    ),
    (
        Outcome::Failed,
        "failed fail failure error errored err false no n f rejected refused truncated exception ratelimited \
         servererror falsch 失败 错误 异常 拒绝 否",
    ),
    (Outcome::TimedOut, "timedout timeout deadlineexceeded 超时 已超时"),
    (Outcome::Cancelled, "cancelled canceled cancel aborted abort 取消 已取消 中止"),
    (
        Outcome::Unfinished,
        "unfinished incomplete running pending queued inprogress inflight 未完成 未结束 进行中 运行中 排队中",
    ),
];
const GRADES: [(Grade, &str); 2] = [
    (Grade::Pass, "pass passed true yes y ok correct good 1 wahr 通过 合格 达标 正确 是"),
    (Grade::Fail, "fail failed false no n incorrect wrong bad 0 falsch 不通过 未通过 不合格 失败 错误 否"),
];

pub(super) const OUTCOME_NAMES: &str = "completed, failed, timed_out, cancelled or unfinished";

/// An outcome, with the HTTP status if that is what the cell held.
pub(super) type Status = (Outcome, Option<u16>);
type Cache<T> = RefCell<Vec<(String, T)>>;

/// What the values in a table's columns of status and quality mean: those that `--map` gives, and a cache of those
/// that were looked up, since a table has only a few.
#[derive(Default)]
pub(crate) struct Meanings {
    statuses: Cache<Status>,
    grades: Cache<Grade>,
}

impl Meanings {
    const MAX_CACHED: usize = 32;

    /// Takes the entries of `--map` that are about values, and leaves those about columns.
    pub fn split(map: &[(String, String)]) -> Result<(Self, Vec<(String, String)>), String> {
        let mut meanings = Self::default();
        let mut columns = Vec::new();
        for (left, right) in map {
            let refuse = |choices| format!("--map {left}={right}: use {choices}");
            if let Some(value) = left.strip_prefix("status.") {
                let outcome = look_up(&OUTCOMES, right).ok_or_else(|| refuse(OUTCOME_NAMES))?;
                meanings.statuses.get_mut().push((value.into(), (outcome, None)));
            } else if let Some(value) = left.strip_prefix("quality.") {
                let grade = look_up(&GRADES, right).ok_or_else(|| refuse("pass or fail"))?;
                meanings.grades.get_mut().push((value.into(), grade));
            } else {
                columns.push((left.clone(), right.clone()));
            }
        }
        Ok((meanings, columns))
    }

    /// What a cell says of the outcome, if its word is known.
    pub fn known_status(&self, row: &Row, column: Column) -> Option<Status> {
        let cell = row.get(column);
        cached(&self.statuses, cell, || {
            match cell.trim_end_matches(".0").parse::<u16>().ok().or_else(|| http_status_in(cell)) {
                Some(code @ 200..300) => Some((Outcome::Completed, Some(code))),
                Some(code @ 300..600) => Some((Outcome::Failed, Some(code))),
                // As a status, 0 is success to some programs and failure to others.
                Some(0) if column.field == "success" => Some((Outcome::Failed, None)),
                Some(1) if column.field == "success" => Some((Outcome::Completed, None)),
                _ => look_up(&OUTCOMES, cell).map(|outcome| (outcome, None)),
            }
        })
    }

    pub fn status(&self, row: &Row, column: Column, cells: &Cells) -> Result<Status> {
        self.known_status(row, column).ok_or_else(|| {
            let cell = row.get(column);
            let fix = format!("Write {OUTCOME_NAMES}, or give --map 'status.{cell:.60}=failed'");
            cells.error(row, column, format!("is not an outcome. {fix}"))
        })
    }

    pub fn grade(&self, row: &Row, column: Column, cells: &Cells) -> Result<Option<Grade>> {
        let cell = row.get(column);
        if is_blank(cell) || cell.eq_ignore_ascii_case("unknown") || cell == "未知" {
            return Ok(None);
        }
        let grade = cached(&self.grades, cell, || match cell.parse::<f64>() {
            Ok(1.0) => Some(Grade::Pass),
            Ok(0.0) => Some(Grade::Fail),
            _ if cell.contains(|c: char| c.is_ascii_digit()) => None,
            _ => look_up(&GRADES, cell),
        });
        grade.map(Some).ok_or_else(|| {
            let fix = format!("Write pass, fail or nothing, or give --map 'quality.{cell:.60}=pass'");
            let problem = format!("is not a quality result. {fix}. Turn a score into pass or fail first");
            cells.error(row, column, problem)
        })
    }
}

fn cached<T: Copy>(known: &Cache<T>, cell: &str, find: impl FnOnce() -> Option<T>) -> Option<T> {
    let mut known = known.borrow_mut();
    let is_same = |word: &str| word == cell || word.eq_ignore_ascii_case(cell);
    if let Some(&(_, meaning)) = known.iter().find(|(word, _)| is_same(word)) {
        return Some(meaning);
    }
    let meaning = find()?;
    if known.len() < Meanings::MAX_CACHED {
        known.push((cell.into(), meaning));
    }
    Some(meaning)
}

pub(super) fn outcome_named(word: &str) -> Option<Outcome> {
    // A long cell is some text, and would be slow to simplify.
    if word.len() > 40 { None } else { look_up(&OUTCOMES, word) }
}

/// Whether a cell in the error column holds an error. Some logs fill it with a word for none.
pub(super) fn is_error(cell: &str) -> bool {
    let no_error =
        ["0", "0.0", "false", "no", "ok", "200", "{}", "[]", "否", "no error", "no_error", "success"];
    !no_error.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// The outcome of a row that has an error message and no status.
pub(super) fn of_error(message: &str) -> Outcome {
    let message = simplified(message);
    let is_timeout = ["timeout", "timedout", "超时"].iter().any(|word| message.contains(word));
    if is_timeout { Outcome::TimedOut } else { Outcome::Failed }
}

pub(super) fn phase(cell: &str) -> Phase {
    let is = |names: &[&str]| names.iter().any(|name| cell.eq_ignore_ascii_case(name));
    if is(&["warmup", "warm-up", "warm_up", "warm up", "预热"]) {
        Phase::Warmup
    } else if is(&["cooldown", "cool-down", "cool_down", "冷却"]) {
        Phase::Cooldown
    } else {
        Phase::Measured
    }
}
