//! The first sheet, which prints on one page: the answer, the SLO, the results, the price, charts and the
//! configuration.
//!
//! A verdict allows for sampling error, which no formula here redoes. So whatever was said of the audit's own SLO
//! is withdrawn once a threshold is edited.

use audit::{Figure, RequestStatus, RunReport, Scope};
use ledger::Metric;
use rust_xlsxwriter::{
    Chart, ChartDataLabel, ChartFont, ChartFormat, ChartType, Color, ConditionalFormatFormula, Format,
    FormatAlign,
};
use words::{Code, Effect, Language, Text, answer, book, label, page};

use super::breakdown::{Table, ratio};
use super::inputs::{Inputs, in_currency};
use super::ledger::{Column, Ledger};
use super::scenario::per_lot;
use super::sheet::{Cell, EDITED, LAST_COLUMN, MONEY, RATE, Result, SHARE, Sheet, body, heading, quoted};
use crate::answer::{Answer, Verdict};
use crate::badge::Badge;
use crate::document::{Block, plain};
use crate::figures::{applies, evidence};
use crate::{Context, run};

/// More classes than this would crowd the page, and are on the sheet of inputs alone.
const MAX_CLASSES: usize = 6;
const CHART_ROWS: u32 = 9;
const ROW_PIXELS: u32 = 20;
/// The colours of the page, in the order of [`RequestStatus::ALL`].
const STATUS_COLOURS: [&str; 5] = ["#D55E00", "#E69F00", "#CC79A7", "#7B8794", "#0072B2"];

/// What the first sheet is written from.
pub(super) struct Summary<'a> {
    pub report: &'a RunReport,
    pub inputs: &'a Inputs,
    /// The ledger, or why there is none.
    pub ledger: std::result::Result<&'a Ledger<'a>, Text>,
    pub tables: &'a [Table],
    pub context: Context<'a>,
}

impl Summary<'_> {
    pub fn sheet(&self) -> Result<Sheet> {
        let mut sheet = Sheet::new(book::summary(), self.context.language)?;
        sheet.cells.set_print_fit_to_pages(1, 1).set_print_center_horizontally(true);
        sheet.most_lines = 6;
        let about = page::about(page::of_run(), crate::page::subject(self.report));
        if let Some(title) = self.context.title {
            sheet.title(plain(title))?;
            sheet.note(about)?;
        } else {
            sheet.title(about)?;
        }
        write_answer(&mut sheet, run::answer(self.report))?;
        self.slo(&mut sheet)?;
        self.results(&mut sheet)?;
        self.price(&mut sheet)?;
        self.percentiles(&mut sheet)?;
        self.charts(&mut sheet)?;
        self.warnings(&mut sheet)?;
        sheet.header(book::configuration())?;
        sheet.blocks(run::setting(self.report))?;
        sheet.gap()?;
        sheet.note(self.ledger.clone().err().unwrap_or_else(book::summary_note))?;
        sheet.cells.set_print_area(0, 0, sheet.row - 1, LAST_COLUMN)?;
        Ok(sheet)
    }

    /// The thresholds as the sheet of inputs has them, a line a class.
    fn slo(&self, sheet: &mut Sheet) -> Result<()> {
        let (applied, language) = (&self.report.slo, sheet.language);
        sheet.header(answer::slo())?;
        for (class, slo) in applied.all().take(MAX_CLASSES) {
            let (mut formula, mut value) = (Vec::new(), String::new());
            for &metric in &self.inputs.metrics {
                let name = format!("{} ≤ ", label::metric(metric.key()).get(language));
                let cell = self.inputs.limit(class.map(String::as_str), metric);
                formula
                    .push(format!("IF({cell}>0,{}&{cell}*1000&\" ms    \",\"\")", quoted(&name, language)));
                value.extend(slo.limit(metric).map(|limit| format!("{name}{} ms    ", limit.millis())));
            }
            let name = match class {
                Some(class) => plain(class),
                None if applied.classes.is_empty() => book::each_request(),
                None => crate::describe::others(applied),
            };
            // An empty result would be saved as a zero.
            formula.push(quoted(" ", language));
            sheet.labelled(name, Cell::text(formula.join("&"), plain(value + " ")))?;
            let turnaround = slo.turnaround().map(|limit| format!("turnaround={limit}"));
            let others = words::list(slo.percentiles().iter().map(ToString::to_string).chain(turnaround));
            sheet.blocks(Block::lines([(book::also_required(), others.non_empty())]))?;
        }
        if applied.all().count() > MAX_CLASSES {
            sheet.note(book::more_classes())?;
        }
        let quality = if applied.scope == Scope::Latency { book::not_checked() } else { book::must_pass() };
        sheet.labelled(book::quality(), quality)
    }

    fn results(&self, sheet: &mut Sheet) -> Result<()> {
        let (report, figures) = (self.report, &self.report.figures);
        let is_sampled = report.has_finding(Code::SampledQuality);
        let share = self.ledger.as_ref().ok().and_then(|ledger| good_output_share(report, ledger));
        let of_requests =
            if report.has_effect(Effect::Survivors) { book::upper_bound() } else { page::of_all_requests() };
        let attainment = Some(ratio("good_requests", "all_requests"));
        let goodput = Some(ratio("good_tokens", "window_s"));
        sheet.header(book::results())?;
        for (title, name, formula, figure, format, meaning) in [
            (page::attainment(), "attainment", attainment, figures.attainment, SHARE, of_requests),
            (
                page::good_output(),
                "good_output",
                share,
                figures.good_output_share,
                SHARE,
                page::of_all_output(),
            ),
            (
                page::goodput(),
                "goodput",
                goodput,
                figures.goodput(),
                RATE,
                page::good_tokens_per_s(report.unit),
            ),
        ] {
            if name == "good_output" && !report.unit.is_tokens() {
                continue;
            }
            let live = formula.filter(|_| self.ledger.is_ok() && !is_sampled);
            let note = match (&live, sourced(meaning, figure)) {
                (Some(_), note) => self.unless_unjudged(note, sheet.language),
                (None, note) if is_sampled => words::sentences([note, book::from_a_sample()]).into(),
                (None, note) => note.into(),
            };
            let formula = live.or(figure.value.map(|value| format!("IF({EDITED}>0,UNKNOWN,{value})")));
            sheet.figure(title, Cell::number(formula, figure.value, format).named(name), note)?;
        }
        let (all, user) = (figures.throughput(), figures.user_tokens_per_s);
        let formula = self.ledger.is_ok().then(|| ratio("all_tokens", "window_s"));
        let throughput = Cell::number(formula, all.value, RATE).named("throughput");
        sheet.figure(page::throughput(), throughput, sourced(page::all_tokens_per_s(report.unit), all))?;
        if !figures.units.generates() {
            return Ok(());
        }
        let speed = Cell::number(None, user.value, "#,##0.0");
        sheet.figure(page::user_speed(), speed, sourced(page::median_tokens_per_s(), user)).map(drop)
    }

    /// A figure's note, which gives way to a warning while the figure is only a lower bound.
    fn unless_unjudged(&self, note: Text, language: Language) -> Cell {
        let [bounded, exact] = [book::lower_bound(), note.clone()].map(|text| quoted(text, language));
        let now = if self.report.counts.tasks.unjudged > Some(0) { book::lower_bound() } else { note };
        Cell::text(format!("IF(N(unjudged_requests)>0,{bounded},{exact})"), now)
    }

    fn price(&self, sheet: &mut Sheet) -> Result<()> {
        let (report, cost) = (self.report, self.report.answers.cost.as_ref());
        sheet.header(answer::cost())?;
        let hourly = report.rent().map(|rent| rent.per_hour);
        let hourly = Cell::number("IF(rent_per_hour>0,rent_per_hour,UNKNOWN)".to_owned(), hourly, MONEY);
        sheet.figure(book::gpu_cost(), hourly, in_currency(book::set_on_inputs(), report))?;
        let paid_for = f64::from(report.source.replicas()) * report.paid_share();
        let formula = per_lot(&format!("rent_per_hour*{paid_for}"), "goodput", report.unit);
        let price = cost.and_then(|cost| cost.rent_per_lot.value);
        let price = Cell::number(formula, price, MONEY).named("price");
        sheet.figure(book::price(report.unit.lot()), price, in_currency(book::at_this_load(), report))?;
        let Some(scenario) = &report.answers.scenario else { return Ok(()) };
        if scenario.replicas != report.source.replicas() {
            let goodput = Cell::number("fleet_goodput".to_owned(), scenario.goodput.value, RATE);
            sheet.figure(book::fleet_goodput(), goodput, book::as_planned())?;
        }
        if report.rent().is_some() && scenario.derate < 1.0 {
            let price = Cell::number("fleet_price".to_owned(), scenario.rent_per_lot.value, MONEY);
            sheet.figure(book::planned_price(), price, in_currency(book::as_planned(), report))?;
        }
        Ok(())
    }

    /// They depend on no input, and so are values.
    fn percentiles(&self, sheet: &mut Sheet) -> Result<()> {
        let (report, right) = (self.report, |format: Format| format.set_align(FormatAlign::Right));
        let is_shown = |metric: &Metric| {
            matches!(metric, Metric::Ttft | Metric::Tpot | Metric::E2e)
                && applies(*metric, report.figures.units)
                || report.slo.all().any(|(_, slo)| slo.limit(*metric).is_some())
        };
        let metrics: Vec<_> = Metric::ALL.into_iter().filter(is_shown).collect();
        let rows: Vec<_> = metrics.iter().map(|&metric| run::latency::statistics(report, metric)).collect();
        // Percentiles that the page has no room for go on in a second table.
        let width = usize::from(LAST_COLUMN);
        for start in (0..rows[0].len()).step_by(width) {
            let names =
                rows[0].iter().skip(start).take(width).map(|it| (it.0.clone().into(), right(heading())));
            sheet.gap()?;
            sheet.line(11, [(book::latency_ms().into(), heading())].into_iter().chain(names))?;
            for (metric, row) in metrics.iter().zip(&rows) {
                let values = row
                    .iter()
                    .skip(start)
                    .take(width)
                    .map(|it| (Cell::number(None, it.1, "#,##0.0"), body()));
                sheet.line(
                    11,
                    [(page::metric_title(metric.key()).into(), body())].into_iter().chain(values),
                )?;
            }
        }
        let bounded = metrics.iter().filter(|&&metric| report.latency_ms.of(metric).upper_bounds > 0);
        let bounded = bounded.map(|metric| label::metric(metric.key()));
        let tasks = report.counts.tasks;
        let lost =
            tasks.entered.zip(tasks.completed).map_or(0, |(all, completed)| all.saturating_sub(completed));
        let notes = words::sentences([
            (lost > 0).then(|| book::left_out(words::requests(lost))),
            words::list(bounded).non_empty().map(book::some_are_bounds),
        ]);
        notes.non_empty().map_or(Ok(()), |notes| sheet.note(notes))
    }

    fn charts(&self, sheet: &mut Sheet) -> Result<()> {
        let (language, width) = (sheet.language, Sheet::pixels() / self.tables.len().max(1) as u32);
        let source = book::breakdown().get(language).to_owned();
        sheet.gap()?;
        for (place, Table { title, rows, is_by_status }) in (0..).zip(self.tables) {
            let column = |column| (&*source, *rows.start(), column, *rows.end(), column);
            let mut chart = Chart::new(ChartType::Bar);
            let series = chart.add_series().set_categories(column(0)).set_values(column(1)).set_gap(45);
            series.set_data_label(ChartDataLabel::new().show_value().set_num_format("#,##0"));
            if *is_by_status {
                series.set_point_colors(&STATUS_COLOURS);
            }
            chart.title().set_name(title.get(language)).set_font(ChartFont::new().set_size(11).set_bold());
            chart.legend().set_hidden();
            chart.x_axis().set_hidden(true).set_major_gridlines(false).set_min(0);
            chart.chart_area().set_format(ChartFormat::new().set_no_border());
            chart.set_width(width - 4).set_height(CHART_ROWS * ROW_PIXELS).set_alt_text(title.get(language));
            sheet.cells.insert_chart_with_offset(sheet.row, 0, &chart, place * width, 0)?;
        }
        sheet.row += CHART_ROWS;
        Ok(())
    }

    fn warnings(&self, sheet: &mut Sheet) -> Result<()> {
        let mut items =
            run::warnings(self.report).top.into_iter().filter(|it| matches!(it, Block::Item(_))).peekable();
        if items.peek().is_some() {
            sheet.header(until_edited(answer::warnings(), book::old_warnings(), sheet.language))?;
        }
        sheet.blocks(items)
    }
}

/// A text that gives way to another once a threshold is edited.
fn until_edited(text: Text, afterwards: Text, language: Language) -> Cell {
    let formula = format!("IF({EDITED}>0,{},{})", quoted(afterwards, language), quoted(&text, language));
    Cell::text(formula, text)
}

fn write_answer(sheet: &mut Sheet, answer: Answer) -> Result<()> {
    let language = sheet.language;
    let large = body().set_bold();
    let (badge, headline) = Badge::of_answer(&answer, language);
    let headline = until_edited(plain(headline), book::no_longer_holds(), language);
    let badge = badge.map(|Badge { word, verdict }| {
        let colour = match verdict {
            Verdict::Pass | Verdict::CheckPassed => 0x1a_7f_37,
            Verdict::Inconclusive => 0x8a_5a_00,
            Verdict::Fail | Verdict::CheckFailed => 0xb4_23_18,
        };
        let look = large.clone().set_align(FormatAlign::Center).set_font_color(Color::White);
        let word = until_edited(word, book::slo_edited(), language).named("verdict");
        (word, look.set_background_color(Color::RGB(colour)))
    });
    sheet.gap()?;
    let row = sheet.line(
        13,
        badge
            .into_iter()
            .chain([(headline.named("headline"), large.set_align(FormatAlign::Left).set_indent(1))]),
    )?;
    let grey = Format::new().set_background_color(Color::RGB(0xdd_e3_e9)).set_font_color(Color::Black);
    let when_edited = ConditionalFormatFormula::new().set_rule(&*format!("{EDITED}>0")).set_format(grey);
    sheet.cells.set_row_height(row, 58)?.add_conditional_format(row, 0, row, LAST_COLUMN, &when_edited)?;
    sheet.gap()?;

    // These follow, as formulas or at length.
    let below = [
        answer::slo(),
        answer::cost(),
        label::attainment(),
        label::goodput(),
        words::run::tested(),
        words::run::estimate(),
    ];
    let lines = answer.lines.into_iter().filter(|(name, _)| !below.contains(name));
    let steps = answer.next.into_iter().flat_map(|step| [Some(step.advice), step.command]).flatten();
    let steps = steps.enumerate().map(|(at, text)| (plain((at == 0).then(answer::next)), text));
    lines
        .chain(steps)
        .try_for_each(|(name, text)| sheet.labelled(name, until_edited(text, plain("–"), language)))
}

/// A figure's meaning, with what it rests on.
fn sourced(meaning: Text, figure: Figure) -> Text {
    if figure.value.is_some() { label::noted(meaning, evidence(figure.evidence)) } else { meaning }
}

/// The formula for the share of good output, unless some count of tokens is missing, which the audit allows for and
/// a sum cannot.
fn good_output_share(report: &RunReport, ledger: &Ledger) -> Option<String> {
    let good = report.entered().filter(|row| row.status == RequestStatus::Good).filter_map(|row| row.tokens);
    let all: f64 = report.entered().map(|row| f64::from(row.generated)).sum();
    let summed = good.map(f64::from).sum::<f64>() / all;
    let in_window = (Column::Entered, "1");
    let good = ledger.sum(Column::Output, &[in_window, (Column::Good, "1")]);
    let formula =
        format!("IF(ISNUMBER(good_requests),{good}/{},UNKNOWN)", ledger.sum(Column::AllOutput, &[in_window]));
    let is_same = match (report.figures.good_output_share.value, report.figures.throughput()) {
        (Some(share), _) => (summed - share).abs() < 1e-12,
        // No request is known to be good, but another threshold may settle that.
        (None, rate) => report.counts.tasks.good.is_none() && rate.value.is_some() && rate.at_most.is_none(),
    };
    is_same.then_some(formula)
}
