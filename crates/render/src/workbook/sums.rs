//! The sheets that add the ledger up: the summary, the bridge and the scenario. `UNKNOWN` in a formula is the word for that.

use audit::{Figure, Scenario, Standing, Worksheet as Audit};
use rust_xlsxwriter::{Color, Workbook};
use words::{Code, Effect, Language, Text, book, label, page};

use super::ledger::{Column, Ledger};
use super::{COUNT, Live, RATE, Result, SHARE, Sheet};
use crate::document::Block;
use crate::figures::evidence;
use crate::table::code;

fn number(count: Option<u64>) -> Option<f64> {
    count.map(|count| count as f64)
}

/// The tasks that entered and meet each condition.
fn tasks(ledger: Option<&Ledger>, conditions: &[(Column, &str)]) -> Option<String> {
    let ledger = ledger?;
    let conditions: String =
        conditions.iter().map(|&(column, value)| format!(",{},{value}", ledger.range(column))).collect();
    Some(format!("COUNTIFS({},1{conditions})", ledger.range(Column::Entered)))
}

/// `lack` says why there is no ledger.
pub(super) fn summary(
    audit: &Audit,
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
    let bounds = audit.bounds();
    let ratio = |part: &str, whole: &str| {
        ledger.map(|_| format!("IF(AND(ISNUMBER({part}),N({whole})>0),{part}/{whole},UNKNOWN)"))
    };
    let mut headline = |name: Text, formula: Option<String>, figure: Figure, format| {
        sheet.figure(name, Live::new(formula, figure.value, format), evidence(figure.evidence))
    };
    let bounded = |name: Text| {
        if audit.tasks.unjudged > Some(0) && ledger.is_some() { page::at_least(name) } else { name }
    };
    let own = if ledger.is_some() { bounds } else { audit.figures };
    headline(
        bounded(label::noted(label::goodput(), page::good_tokens_per_s())),
        ratio(&good_tokens, &seconds),
        own.goodput_tokens_per_s,
        RATE,
    )?;
    headline(
        if audit.has_effect(Effect::Survivors) {
            label::noted(label::attainment(), book::upper_bound())
        } else {
            bounded(label::attainment())
        },
        ratio(&good, &entered),
        own.attainment,
        SHARE,
    )?;
    headline(
        label::noted(page::throughput(), page::all_tokens_per_s()),
        ratio(&generated, &seconds),
        own.output_tokens_per_s,
        RATE,
    )?;
    headline(book::good_tasks_per_s(), ratio(&good, &seconds), own.good_tasks_per_s, RATE)?;
    let at_most = |figure: Figure| Figure { value: figure.at_most.or(figure.value), ..figure };
    let most_good = ledger
        .map(|_| format!("IF(AND(ISNUMBER({good}),{entered}>0),({good}+{unjudged})/{entered},UNKNOWN)"));
    headline(book::if_unjudged_good(label::attainment()), most_good, at_most(own.attainment), SHARE)?;
    let parts = audit.token_bridge();
    let maybe =
        audit.tokens.good.map(|_| parts[Standing::Good as usize] + parts[Standing::Unjudged as usize]);
    let most = Figure {
        value: number(maybe).zip(audit.window.seconds).map(|(tokens, seconds)| tokens / seconds),
        ..own.goodput_tokens_per_s
    };
    let most = if own.goodput_tokens_per_s.value.is_some() { most } else { own.goodput_tokens_per_s };
    headline(book::if_unjudged_good(label::goodput()), ratio(&maybe_tokens, &seconds), most, RATE)?;

    sheet.header([book::rests_on(), label::value(), Text::default()])?;
    let counted = ledger.filter(|_| audit.tokens.generated.is_some());
    let sum = |column| counted.map(|ledger| format!("SUM({})", ledger.range(column)));
    let if_judged = |sum: Option<String>| sum.map(|sum| format!("IF(ISNUMBER({good}),{sum},UNKNOWN)"));
    let some_good = tasks(ledger, &[(Column::Good, "1")]);
    let is_sampled = audit.has_finding(Code::SampledQuality) && audit.tasks.good.is_some();
    let unjudged_tokens = counted.map(|it| {
        format!("{good_tokens}+SUMIFS({},{},\"unknown\")", it.range(Column::Tokens), it.range(Column::Good))
    });
    for (name, formula, value, format) in [
        (book::window_seconds(), None, audit.window.seconds, RATE),
        (label::entered_tasks(), tasks(ledger, &[]), number(audit.tasks.entered), COUNT),
        (
            label::good_tasks(),
            some_good.map(|count| {
                if is_sampled { count } else { format!("IF(AND({count}=0,{unjudged}>0),UNKNOWN,{count})") }
            }),
            number(audit.tasks.good),
            COUNT,
        ),
        (
            book::unjudged_tasks(),
            tasks(ledger, &[(Column::Good, "\"unknown\"")]),
            number(audit.tasks.unjudged),
            COUNT,
        ),
        (book::generated_tokens(), sum(Column::Generated), number(audit.tokens.generated), COUNT),
        (book::good_tokens(), if_judged(sum(Column::GoodTokens)), number(audit.tokens.good), COUNT),
        (book::if_unjudged_good(book::good_tokens()), if_judged(unjudged_tokens), number(maybe), COUNT),
    ] {
        sheet.figure(name, Live::new(formula, value, format), Text::default())?;
    }
    if is_sampled {
        sheet.header([book::estimates(), label::value(), label::evidence()])?;
        for (name, figure, format) in [
            (label::goodput(), audit.figures.goodput_tokens_per_s, RATE),
            (label::attainment(), audit.figures.attainment, SHARE),
        ] {
            let formula =
                figure.value.filter(|_| ledger.is_some()).map(|estimate| while_unchanged(audit, estimate));
            sheet.figure(name, Live::new(formula, figure.value, format), evidence(figure.evidence))?;
        }
    }
    Ok(sheet)
}

/// An estimate from a sample has no formula, and so becomes unknown once a limit changes the bounds around it.
fn while_unchanged(audit: &Audit, estimate: f64) -> String {
    let own =
        if audit.in_window().count() > super::MOST_WORKBOOK_TASKS { audit.figures } else { audit.bounds() }
            .goodput_tokens_per_s;
    let sum = own.value.unwrap_or(0.0) + own.at_most.or(own.value).unwrap_or(0.0);
    format!("IF(ABS(N(goodput)+N(goodput_at_most)-{sum})<0.000001,{estimate},UNKNOWN)")
}

pub(super) fn name_goodput(workbook: &mut Workbook, language: Language) -> Result<()> {
    let name = |(name, cell)| {
        workbook.define_name(name, &format!("='{}'!{cell}", book::summary().get(language))).map(drop)
    };
    [("goodput", "$B$5"), ("goodput_at_most", "$B$10")].into_iter().try_for_each(name)
}

pub(super) fn bridge(audit: &Audit, ledger: Option<&Ledger>, language: Language) -> Result<Sheet> {
    use ledger::Outcome::{Cancelled, Completed, Failed, TimedOut, Unfinished};
    let mut sheet = Sheet::new(book::bridge(), &[44.0, 16.0, 50.0], language)?;
    let all = audit.tasks;
    let mut part =
        |title: Text, total: Text, rows: Vec<(Text, Option<String>, Option<u64>)>, sum: Option<u64>| {
            sheet.header([title, label::value(), Text::default()])?;
            let cells = rows.into_iter().map(|(name, formula, count)| {
                sheet.figure(name, Live::new(formula, number(count), COUNT), Text::default())
            });
            let cells = cells.collect::<Result<Vec<_>>>()?;
            sheet
                .figure(
                    total,
                    Live::new(
                        ledger.map(|_| format!("SUM({}:{})", cells[0], cells[cells.len() - 1])),
                        number(sum),
                        COUNT,
                    ),
                    book::the_sum(),
                )
                .map(drop)
        };
    let outcomes = [
        (Completed, book::completed(), all.completed),
        (Failed, label::failed(), all.failed),
        (TimedOut, label::timed_out(), all.timed_out),
        (Cancelled, label::cancelled(), all.cancelled),
        (Unfinished, book::unfinished(), all.unfinished),
    ];
    let outcomes = outcomes.map(|(outcome, name, count)| {
        (name, tasks(ledger, &[(Column::Outcome, &format!("\"{}\"", code(outcome)))]), count)
    });
    part(book::by_outcome(), page::entered(), outcomes.into(), all.entered)?;
    if !audit.holds().records {
        return Ok(sheet);
    }

    let standings: [(Text, &[(Column, &str)]); 5] = [
        (page::not_completed(), &[(Column::Answered, "0")]),
        (page::too_slow(), &[(Column::Late, "1")]),
        (
            page::poor_quality(),
            &[(Column::Answered, "1"), (Column::Late, "0"), (Column::Quality, "\"fail\"")],
        ),
        (page::unjudged(), &[(Column::Good, "\"unknown\"")]),
        (if all.unjudged > Some(0) { page::known_good() } else { page::good() }, &[(Column::Good, "1")]),
    ];
    let counts = standings
        .iter()
        .zip(audit.task_bridge())
        .map(|((name, conditions), count)| (name.clone(), tasks(ledger, conditions), Some(count)));
    part(page::task_bridge(), page::entered(), counts.collect(), all.entered)?;
    let tokens =
        standings.iter().zip(audit.token_bridge()).enumerate().map(|(place, ((name, conditions), count))| {
            let formula = ledger.map(|it| {
                let conditions: String = conditions
                    .iter()
                    .map(|&(column, value)| format!(",{},{value}", it.range(column)))
                    .collect();
                let retried = if place == 0 {
                    format!("+SUM({})-SUM({})", it.range(Column::Generated), it.range(Column::Tokens))
                } else {
                    String::new()
                };
                format!("SUMIFS({}{conditions}){retried}", it.range(Column::Tokens))
            });
            (name.clone(), formula, Some(count))
        });
    if audit.tokens.generated.is_some() {
        part(page::token_bridge(), page::generated(), tokens.collect(), audit.tokens.generated)?;
    }
    Ok(sheet)
}

pub(super) fn scenario(audit: &Audit, scenario: &Scenario, language: Language) -> Result<Sheet> {
    let mut sheet = Sheet::new(book::scenario(), &[44.0, 16.0, 50.0], language)?;
    sheet.cells.set_tab_color(Color::RGB(0x8a_63_ad));
    sheet.note(label::scenario(&scenario.row))?;
    sheet.header([label::figure(), label::value(), label::evidence()])?;
    let base =
        match audit.figures.goodput_tokens_per_s.value.filter(|_| audit.has_finding(Code::SampledQuality)) {
            Some(estimate) => while_unchanged(audit, estimate),
            None => "goodput".into(),
        };
    let mut assumed = |name: Text, formula: String, figure: Figure, format| {
        sheet.figure(name, Live::new(formula, figure.value, format), label::assumed())
    };
    let copies = format!("replicas/{}", audit.replicas());
    let fleet = assumed(
        book::fleet_goodput(),
        format!("IF(ISNUMBER({base}),{base}*{copies}*derate,UNKNOWN)"),
        scenario.goodput_tokens_per_s,
        RATE,
    )?;
    let rent = assumed(
        book::fleet_rent(),
        "IF(rent_per_hour>0,rent_per_hour*replicas,UNKNOWN)".into(),
        scenario.rent_per_hour,
        "#,##0.00",
    )?;
    let per_million = format!("IF(AND(ISNUMBER({rent}),N({fleet})>0),{rent}/3600/{fleet}*1000000,UNKNOWN)");
    assumed(book::rent_per_million(), per_million, scenario.rent_per_million_good_tokens, "#,##0.0000")?;
    sheet.blocks([Block::Heading(book::assumptions())])?;
    let notes = [
        book::scenario_rests(),
        words::phrase::assumes_independence(),
        words::phrase::assumes_same_load(),
        words::phrase::assumes_same_promise(),
        words::phrase::rent_alone(),
    ];
    notes.into_iter().try_for_each(|note| sheet.note(note))?;
    Ok(sheet)
}
