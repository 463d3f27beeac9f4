//! The sheets that add the ledger up: the summary, the bridge and the scenario.
//!
//! `UNKNOWN` in a formula stands for the word "unknown" in the report's language.

use audit::{Figure, Figures, RequestStatus, RunReport, Scenario};
use rust_xlsxwriter::{Color, Workbook};
use words::{Code, Effect, Language, Text, book, label, page};

use super::ledger::{Column, Ledger};
use super::sheet::{COUNT, Cell, RATE, Result, SHARE, Sheet};
use crate::document::Block;
use crate::figures::evidence;
use crate::text::json_name;

fn number(count: Option<u64>) -> Option<f64> {
    count.map(|count| count as f64)
}

/// The further arguments of a COUNTIFS or a SUMIFS.
fn criteria(ledger: &Ledger, conditions: &[(Column, &str)]) -> String {
    conditions.iter().map(|&(column, value)| format!(",{},{value}", ledger.range(column))).collect()
}

/// A formula that counts the requests scheduled in the window that meet every condition.
fn tasks(ledger: Option<&Ledger>, conditions: &[(Column, &str)]) -> Option<String> {
    ledger.map(|ledger| {
        format!("COUNTIFS({},1{})", ledger.range(Column::Entered), criteria(ledger, conditions))
    })
}

/// `lack` says why there is no ledger.
pub(super) fn summary(
    report: &RunReport,
    ledger: Option<&Ledger>,
    lack: Option<Text>,
    language: Language,
) -> Result<Sheet> {
    let mut sheet = Sheet::new(book::summary(), &[44.0, 16.0, 50.0], language)?;
    sheet.note(lack.unwrap_or_else(book::summary_note))?;
    sheet.header([label::figure(), label::value(), label::evidence()])?;
    // The five figures come first, and the sums that they rest on after a header.
    let [seconds, entered, good, unjudged, generated, good_tokens, maybe_tokens] =
        [13, 14, 15, 16, 17, 18, 19].map(|row| format!("B{row}"));

    let ratio = |part: &str, whole: &str| {
        ledger.map(|_| format!("IF(AND(ISNUMBER({part}),N({whole})>0),{part}/{whole},UNKNOWN)"))
    };
    let mut headline = |name: Text, formula: Option<String>, figure: Figure, format| {
        sheet.figure(name, Cell::new(formula, figure.value, format), evidence(figure.evidence))
    };
    let bounded = |name: Text| {
        if report.counts.tasks.unjudged > Some(0) && ledger.is_some() { page::at_least(name) } else { name }
    };
    let own = if ledger.is_some() { report.bounds() } else { report.figures };
    let name = bounded(label::noted(label::goodput(), page::good_tokens_per_s()));
    headline(name, ratio(&good_tokens, &seconds), own.goodput_tokens_per_s, RATE)?;
    let name = if report.has_effect(Effect::Survivors) {
        label::noted(label::attainment(), book::upper_bound())
    } else {
        bounded(label::attainment())
    };
    headline(name, ratio(&good, &entered), own.attainment, SHARE)?;
    let name = label::noted(page::throughput(), page::all_tokens_per_s());
    headline(name, ratio(&generated, &seconds), own.output_tokens_per_s, RATE)?;
    headline(book::good_tasks_per_s(), ratio(&good, &seconds), own.good_tasks_per_s, RATE)?;
    let at_most = |figure: Figure| Figure { value: figure.upper(), ..figure };
    let most_good = ledger
        .map(|_| format!("IF(AND(ISNUMBER({good}),{entered}>0),({good}+{unjudged})/{entered},UNKNOWN)"));
    headline(book::if_unjudged_good(label::attainment()), most_good, at_most(own.attainment), SHARE)?;
    let maybe_good = [RequestStatus::Good, RequestStatus::Unjudged].map(|it| report.tokens_by_status(it));
    let maybe = report.tokens.good.and(Some(maybe_good.iter().sum()));
    let most = Figure {
        value: number(maybe).zip(report.window.seconds).map(|(tokens, seconds)| tokens / seconds),
        ..own.goodput_tokens_per_s
    };
    let most = if own.goodput_tokens_per_s.value.is_some() { most } else { own.goodput_tokens_per_s };
    headline(book::if_unjudged_good(label::goodput()), ratio(&maybe_tokens, &seconds), most, RATE)?;

    sheet.header([book::rests_on(), label::value(), Text::default()])?;
    let counted = report.tokens.generated.and(ledger);
    let sum = |column| counted.map(|ledger| format!("SUM({})", ledger.range(column)));
    let if_judged = |sum: Option<String>| sum.map(|sum| format!("IF(ISNUMBER({good}),{sum},UNKNOWN)"));

    let is_sampled = report.has_finding(Code::SampledQuality) && report.counts.tasks.good.is_some();
    let unjudged_tokens = counted.map(|it| {
        format!("{good_tokens}+SUMIFS({},{},\"unknown\")", it.range(Column::Tokens), it.range(Column::Good))
    });
    let good_count = tasks(ledger, &[(Column::Good, "1")]).map(|count| {
        if is_sampled { count } else { format!("IF(AND({count}=0,{unjudged}>0),UNKNOWN,{count})") }
    });
    let unjudged_count = tasks(ledger, &[(Column::Good, "\"unknown\"")]);
    for (name, formula, value, format) in [
        (book::window_seconds(), None, report.window.seconds, RATE),
        (label::entered_tasks(), tasks(ledger, &[]), number(report.counts.tasks.entered), COUNT),
        (label::good_tasks(), good_count, number(report.counts.tasks.good), COUNT),
        (book::unjudged_tasks(), unjudged_count, number(report.counts.tasks.unjudged), COUNT),
        (book::generated_tokens(), sum(Column::Generated), number(report.tokens.generated), COUNT),
        (book::good_tokens(), if_judged(sum(Column::GoodTokens)), number(report.tokens.good), COUNT),
        (book::if_unjudged_good(book::good_tokens()), if_judged(unjudged_tokens), number(maybe), COUNT),
    ] {
        sheet.figure(name, Cell::new(formula, value, format), Text::default())?;
    }
    if is_sampled {
        sheet.header([book::estimates(), label::value(), label::evidence()])?;
        for (name, figure, format) in [
            (label::goodput(), report.figures.goodput_tokens_per_s, RATE),
            (label::attainment(), report.figures.attainment, SHARE),
        ] {
            let formula = ledger.and(figure.value).map(|estimate| while_unchanged(&own, estimate));
            sheet.figure(name, Cell::new(formula, figure.value, format), evidence(figure.evidence))?;
        }
    }
    Ok(sheet)
}

/// An estimate from a sample has no formula, and so becomes unknown once a limit changes the bounds around it.
fn while_unchanged(summary: &Figures, estimate: f64) -> String {
    let goodput = summary.goodput_tokens_per_s;
    let sum = goodput.value.unwrap_or(0.0) + goodput.upper().unwrap_or(0.0);
    format!("IF(ABS(N(goodput)+N(goodput_at_most)-{sum})<0.000001,{estimate},UNKNOWN)")
}

pub(super) fn name_goodput(workbook: &mut Workbook, language: Language) -> Result<()> {
    let name = |(name, cell)| {
        workbook.define_name(name, &format!("='{}'!{cell}", book::summary().get(language))).map(drop)
    };
    [("goodput", "$B$5"), ("goodput_at_most", "$B$10")].into_iter().try_for_each(name)
}

pub(super) fn bridge(report: &RunReport, ledger: Option<&Ledger>, language: Language) -> Result<Sheet> {
    use ledger::Outcome::{Cancelled, Completed, Failed, TimedOut, Unfinished};
    let mut sheet = Sheet::new(book::bridge(), &[44.0, 16.0, 50.0], language)?;
    let all = report.counts.tasks;
    let mut part =
        |title: Text, total: Text, rows: Vec<(Text, Option<String>, Option<u64>)>, sum: Option<u64>| {
            sheet.header([title, label::value(), Text::default()])?;
            let cells = rows.into_iter().map(|(name, formula, count)| {
                sheet.figure(name, Cell::new(formula, number(count), COUNT), Text::default())
            });
            let cells = cells.collect::<Result<Vec<_>>>()?;
            let formula = ledger.map(|_| format!("SUM({}:{})", cells[0], cells[cells.len() - 1]));
            sheet.figure(total, Cell::new(formula, number(sum), COUNT), book::the_sum()).map(drop)
        };
    let outcomes = [
        (Completed, book::completed(), all.completed),
        (Failed, label::failed(), all.failed),
        (TimedOut, label::timed_out(), all.timed_out),
        (Cancelled, label::cancelled(), all.cancelled),
        (Unfinished, book::unfinished(), all.unfinished),
    ];
    let outcomes = outcomes.map(|(outcome, name, count)| {
        (name, tasks(ledger, &[(Column::Outcome, &format!("\"{}\"", json_name(outcome)))]), count)
    });
    part(book::by_outcome(), page::entered(), outcomes.into(), all.entered)?;
    if !report.source.contents().records {
        return Ok(sheet);
    }

    let good = if all.unjudged > Some(0) { page::known_good() } else { page::good() };
    let poor = [(Column::Answered, "1"), (Column::Late, "0"), (Column::Quality, "\"fail\"")];
    let statuses: [(_, _, &[_]); 5] = [
        (RequestStatus::Incomplete, page::not_completed(), &[(Column::Answered, "0")]),
        (RequestStatus::Late, page::too_slow(), &[(Column::Late, "1")]),
        (RequestStatus::PoorQuality, page::poor_quality(), &poor),
        (RequestStatus::Unjudged, page::unjudged(), &[(Column::Good, "\"unknown\"")]),
        (RequestStatus::Good, good, &[(Column::Good, "1")]),
    ];
    let counts = statuses.iter().map(|(status, name, conditions)| {
        (name.clone(), tasks(ledger, conditions), Some(report.requests_by_status(*status)))
    });
    part(page::requests_by_status(), page::entered(), counts.collect(), all.entered)?;
    let tokens = statuses.iter().map(|(status, name, conditions)| {
        let formula = ledger.map(|ledger| {
            let [tokens, generated] = [Column::Tokens, Column::Generated].map(|column| ledger.range(column));
            let sum = format!("SUMIFS({tokens}{})", criteria(ledger, conditions));
            // The tokens of retried attempts count as incomplete.
            let counts_retries = *status == RequestStatus::Incomplete;
            if counts_retries { format!("{sum}+SUM({generated})-SUM({tokens})") } else { sum }
        });
        (name.clone(), formula, Some(report.tokens_by_status(*status)))
    });
    if report.tokens.generated.is_some() {
        part(page::tokens_by_status(), page::generated(), tokens.collect(), report.tokens.generated)?;
    }
    Ok(sheet)
}

pub(super) fn scenario(
    report: &RunReport,
    scenario: &Scenario,
    has_ledger: bool,
    language: Language,
) -> Result<Sheet> {
    let mut sheet = Sheet::new(book::scenario(), &[44.0, 16.0, 50.0], language)?;
    sheet.cells.set_tab_color(Color::RGB(0x8a_63_ad));
    sheet.note(label::scenario(&scenario.row))?;
    sheet.header([label::figure(), label::value(), label::evidence()])?;
    let summary = if has_ledger { report.bounds() } else { report.figures };
    let base = match report.figures.goodput_tokens_per_s.value {
        Some(estimate) if report.has_finding(Code::SampledQuality) => while_unchanged(&summary, estimate),
        _ => "goodput".into(),
    };
    let mut assumed = |name: Text, formula: String, figure: Figure, format| {
        sheet.figure(name, Cell::new(formula, figure.value, format), label::assumed())
    };
    let copies = format!("replicas/{}", report.source.replicas());
    let formula = format!("IF(ISNUMBER({base}),{base}*{copies}*derate,UNKNOWN)");
    let fleet = assumed(book::fleet_goodput(), formula, scenario.goodput_tokens_per_s, RATE)?;
    let formula = "IF(rent_per_hour>0,rent_per_hour*replicas,UNKNOWN)".into();
    let rent = assumed(book::fleet_rent(), formula, scenario.rent_per_hour, "#,##0.00")?;
    let per_million = format!("IF(AND(ISNUMBER({rent}),N({fleet})>0),{rent}/3600/{fleet}*1000000,UNKNOWN)");
    assumed(book::rent_per_million(), per_million, scenario.rent_per_million_good_tokens, "#,##0.0000")?;
    sheet.blocks([Block::Heading(book::assumptions())])?;
    let notes = [
        book::scenario_rests(),
        words::phrase::assumes_independence(),
        words::phrase::assumes_same_load(),
        words::phrase::assumes_same_slo(),
        words::phrase::rent_alone(),
    ];
    notes.into_iter().try_for_each(|note| sheet.note(note))?;
    Ok(sheet)
}
