//! The sheet that adds the ledger up: the totals behind the summary, and where requests and tokens were lost.

use std::ops::RangeInclusive;

use audit::{RequestStatus, RunReport};
use ledger::Outcome;
use words::{Code, Language, Text, Unit, book, page, phrase};

use super::ledger::{Column, Ledger, outcome_name};
use super::sheet::{COUNT, Cell, RATE, Result, SHARE, Sheet, quoted};
use crate::page::status_name;

/// The sheet, and the tables on it that the summary draws.
pub(super) struct Breakdown {
    pub sheet: Sheet,
    pub tables: Vec<Table>,
}

/// Rows that add up to a total.
pub(super) struct Table {
    pub title: Text,
    pub rows: RangeInclusive<u32>,
    /// Whether it has a row for each [`RequestStatus`], in order.
    pub is_by_status: bool,
}

/// A row's name, its formula and its count.
type Row = (Text, Option<String>, Option<f64>);

pub(super) fn breakdown(
    report: &RunReport,
    ledger: Option<&Ledger>,
    language: Language,
) -> Result<Breakdown> {
    let mut sheet = Sheet::titled(book::breakdown(), language)?;
    sheet.note(if report.unit.is_tokens() {
        book::breakdown_note()
    } else {
        words::unit::breakdown_note()
    })?;
    totals(&mut sheet, report, ledger)?;
    bounds(&mut sheet, report, ledger)?;
    let by_outcome = outcomes(&mut sheet, report, ledger)?;
    let tables = if report.source.contents().records {
        statuses(&mut sheet, report, ledger)?
    } else {
        vec![by_outcome]
    };
    Ok(Breakdown { sheet, tables })
}

/// A formula for one named cell over another.
pub(super) fn ratio(part: &str, whole: &str) -> String {
    format!("IF(AND(ISNUMBER({part}),N({whole})>0),{part}/{whole},UNKNOWN)")
}

fn number(count: Option<u64>) -> Option<f64> {
    count.map(|count| count as f64)
}

/// The work in the window of the requests that have a status.
fn work(report: &RunReport, status: RequestStatus) -> f64 {
    report.tokens_by_status(status) as f64 / audit::steps_in(report.unit)
}

/// The same of the requests that are good or cannot be judged.
fn most_good_tokens(report: &RunReport) -> Option<f64> {
    let tokens = [RequestStatus::Good, RequestStatus::Unjudged].map(|status| work(report, status));
    report.tokens.work[1].and(Some(tokens.iter().sum()))
}

fn all_title(report: &RunReport) -> Text {
    if report.unit.is_tokens() {
        page::all_tokens(report.unit.output())
    } else {
        words::unit::completed(report.unit.plural())
    }
}

fn totals(sheet: &mut Sheet, report: &RunReport, ledger: Option<&Ledger>) -> Result<()> {
    let (tasks, [all_work, good_work], unit) = (report.counts.tasks, report.tokens.work, report.unit);
    let counted = all_work.and(ledger);
    let if_judged = |sum: String| format!("IF(ISNUMBER(good_requests),{sum},UNKNOWN)");
    let is_sampled = report.has_finding(Code::SampledQuality) && tasks.good.is_some();
    let good = ledger.map(|it| it.count(&[(Column::Good, "1")])).map(|count| {
        if is_sampled { count } else { format!("IF(AND({count}=0,unjudged_requests>0),UNKNOWN,{count})") }
    });
    let unknown = quoted(phrase::unknown(), sheet.language);
    let unjudged = ledger.map(|it| it.count(&[(Column::Good, &unknown)]));
    let generated = counted.map(|it| it.sum(Column::Generated, &[]));
    let good_tokens = counted.map(|it| if_judged(it.sum(Column::GoodTokens, &[])));
    let most_tokens = counted
        .map(|it| if_judged(format!("good_tokens+{}", it.sum(Column::Tokens, &[(Column::Good, &unknown)]))));

    sheet.header(book::totals())?;
    let seconds = Cell::number(None, report.window.seconds, RATE).named("window_s");
    sheet.figure(book::window_seconds(), seconds, Text::default())?;
    for (title, name, formula, count) in [
        (page::all_requests(), "all_requests", ledger.map(|it| it.count(&[])), number(tasks.entered)),
        (book::good_requests(), "good_requests", good, number(tasks.good)),
        (book::unjudged_requests(), "unjudged_requests", unjudged, number(tasks.unjudged)),
        (all_title(report), "all_tokens", generated, all_work),
        (book::good_tokens(unit.plural()), "good_tokens", good_tokens, good_work),
        (
            book::at_most(book::good_tokens(unit.plural())),
            "most_good_tokens",
            most_tokens,
            most_good_tokens(report),
        ),
    ] {
        sheet.figure(title, Cell::number(formula, count, COUNT).named(name), Text::default())?;
    }
    Ok(())
}

/// Attainment and goodput if every request that cannot be judged missed the SLO, and if every one met it.
fn bounds(sheet: &mut Sheet, report: &RunReport, ledger: Option<&Ledger>) -> Result<()> {
    let own = if ledger.is_some() { report.bounds() } else { report.figures };
    let (attainment, goodput) = (own.attainment, own.goodput());
    let rate = most_good_tokens(report).zip(report.window.seconds).map(|(tokens, time)| tokens / time);
    let most_goodput = if ledger.is_some() { goodput.value.and(rate) } else { goodput.upper() };
    let most_good = "IF(AND(ISNUMBER(good_requests),all_requests>0),\
                     (good_requests+unjudged_requests)/all_requests,UNKNOWN)";
    let live = |formula: String, value, format| Cell::number(ledger.map(|_| formula), value, format);

    sheet.header(book::bounds())?;
    sheet.note(book::bounds_note())?;
    let least_share = live(ratio("good_requests", "all_requests"), attainment.value, SHARE);
    let least_rate = live(ratio("good_tokens", "window_s"), goodput.value, RATE);
    let most_rate = live(ratio("most_good_tokens", "window_s"), most_goodput, RATE).named("goodput_at_most");
    let requests = live(ratio("good_requests", "window_s"), own.good_tasks_per_s.value, RATE);
    for (title, cell, unit) in [
        (page::at_least(page::attainment()), least_share, Text::default()),
        (
            book::at_most(page::attainment()),
            live(most_good.into(), attainment.upper(), SHARE),
            Text::default(),
        ),
        (page::at_least(page::goodput()), least_rate, report.unit.output_rate()),
        (book::at_most(page::goodput()), most_rate, report.unit.output_rate()),
        (page::at_least(book::good_requests()), requests, page::requests_per_s()),
    ] {
        sheet.figure(title, cell, unit)?;
    }
    Ok(())
}

fn outcomes(sheet: &mut Sheet, report: &RunReport, ledger: Option<&Ledger>) -> Result<Table> {
    let all = report.counts.tasks;
    let counts = [
        (Outcome::Completed, all.completed),
        (Outcome::Failed, all.failed),
        (Outcome::TimedOut, all.timed_out),
        (Outcome::Cancelled, all.cancelled),
        (Outcome::Unfinished, all.unfinished),
    ];
    let rows = counts.map(|(outcome, count)| {
        let word = quoted(outcome_name(outcome), sheet.language);
        (outcome_name(outcome), ledger.map(|it| it.count(&[(Column::Outcome, &word)])), number(count))
    });
    let rows = table(sheet, book::by_outcome(), rows, (page::all_requests(), number(all.entered)))?;
    Ok(Table { title: book::by_outcome(), rows, is_by_status: false })
}

fn statuses(sheet: &mut Sheet, report: &RunReport, ledger: Option<&Ledger>) -> Result<Vec<Table>> {
    let [failed, unknown] =
        [book::check_failed(), phrase::unknown()].map(|word| quoted(word, sheet.language));
    let conditions = |status| match status {
        RequestStatus::Incomplete => vec![(Column::Answered, "0")],
        RequestStatus::Late => vec![(Column::Late, "1")],
        RequestStatus::PoorQuality => {
            vec![(Column::Answered, "1"), (Column::Late, "0"), (Column::Quality, &*failed)]
        }
        RequestStatus::Unjudged => vec![(Column::Good, &*unknown)],
        RequestStatus::Good => vec![(Column::Good, "1")],
    };
    let counts = RequestStatus::ALL.map(|status| {
        (
            status_name(status),
            ledger.map(|it| it.count(&conditions(status))),
            Some(report.requests_by_status(status) as f64),
        )
    });
    let tokens = RequestStatus::ALL.map(|status| {
        let formula = ledger.map(|it| {
            let own = it.sum(Column::Tokens, &conditions(status));
            // The tokens of retried attempts count as incomplete.
            let retried = format!("+{}-{}", it.sum(Column::Generated, &[]), it.sum(Column::Tokens, &[]));
            if status == RequestStatus::Incomplete { own + &retried } else { own }
        });
        (status_name(status), formula, Some(work(report, status)))
    });
    let mut tables = Vec::new();
    let mut add = |title: Text, rows, total| {
        let rows = table(sheet, title.clone(), rows, total);
        rows.map(|rows| tables.push(Table { title, rows, is_by_status: true }))
    };
    add(page::requests_by_status(), counts, (page::all_requests(), number(report.counts.tasks.entered)))?;
    if report.tokens.work[0].is_some() && report.unit != Unit::Requests {
        add(page::tokens_by_status(report.unit.title()), tokens, (all_title(report), report.tokens.work[0]))?;
    }
    Ok(tables)
}

/// Writes rows and their total, and returns where the rows are.
fn table(
    sheet: &mut Sheet,
    title: Text,
    rows: [Row; 5],
    (total_name, total): (Text, Option<f64>),
) -> Result<RangeInclusive<u32>> {
    sheet.header(title)?;
    let (first, is_live) = (sheet.row, rows[0].1.is_some());
    for (name, formula, count) in rows {
        sheet.figure(name, Cell::number(formula, count, COUNT), Text::default())?;
    }
    let last = sheet.row - 1;
    let sum = is_live.then(|| format!("SUM(B{}:B{})", first + 1, last + 1));
    sheet.figure(total_name, Cell::number(sum, total, COUNT), book::the_sum())?;
    Ok(first..=last)
}
