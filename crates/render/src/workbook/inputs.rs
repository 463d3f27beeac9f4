//! The cells that a reader may change. Each has a name, by which the formulas know it.

use audit::{RunReport, Scenario};
use ledger::Metric;
use rust_xlsxwriter::utility::column_number_to_name;
use rust_xlsxwriter::{
    Color, ConditionalFormatFormula, DataValidation, DataValidationRule, Format, FormatBorder, Formula,
};
use words::{Language, Text, book, label, page};

use super::sheet::{BAD_INPUTS, EDITED, LAST_COLUMN, Result, Sheet, beside, body};

/// The names of token prices begin so. Those may be 0.
const PRICE: &str = "price_";

/// Which thresholds the sheet of inputs has a cell for.
pub(super) struct Inputs {
    /// TTFT, and the latencies that have a threshold or that some request has.
    pub metrics: Vec<Metric>,
    /// The classes with thresholds of their own.
    classes: Vec<String>,
}

impl Inputs {
    pub fn of(report: &RunReport) -> Self {
        let is_wanted = |&metric: &Metric| {
            metric == crate::figures::main_latency(report.figures.units)
                || report.slo.all().any(|(_, slo)| slo.limit(metric).is_some())
                || report.in_window().any(|row| row.latency(metric).known().is_some())
        };
        Self {
            metrics: Metric::ALL.into_iter().filter(is_wanted).collect(),
            classes: report.slo.classes.keys().cloned().collect(),
        }
    }

    /// The name of the threshold that a request of this class is held to.
    pub fn limit(&self, class: Option<&str>, metric: Metric) -> String {
        let own = self.classes.iter().position(|name| Some(&**name) == class);
        format!("{}_limit_s{}", metric.key(), own.map(|place| format!("_{}", place + 1)).unwrap_or_default())
    }

    pub fn sheet(&self, report: &RunReport, scenario: &Scenario, language: Language) -> Result<Sheet> {
        let mut sheet = Sheet::titled(book::inputs(), language)?;
        sheet.note(book::inputs_note())?;
        let (mut faults, mut edits) = (Vec::new(), Vec::new());
        for (class, slo) in report.slo.all() {
            sheet
                .header(class.map_or_else(book::thresholds, |name| label::colon(book::thresholds(), name)))?;
            for &metric in &self.metrics {
                let name = self.limit(class.map(String::as_str), metric);
                let seconds = slo.limit(metric).map(|limit| limit.secs());
                let title = page::metric_title(metric.key());
                faults.push(input(&mut sheet, &name, title, seconds, book::seconds_or_none())?);
                edits.push(format!("IF(N({name})={},0,1)", seconds.unwrap_or(0.0)));
            }
        }
        sheet.header(book::assumptions())?;
        let rent = report.rent().map(|rent| rent.per_hour);
        for (name, title, value, unit) in [
            ("replicas", book::replicas(), Some(scenario.replicas.into()), book::replicas_unit()),
            ("derate", book::derating(), Some(scenario.derate), book::derating_unit()),
            ("rent_per_hour", book::gpu_cost(), rent, in_currency(book::for_one_replica(), report)),
        ] {
            faults.push(input(&mut sheet, name, title, value, unit)?);
        }
        input_checks(&mut sheet, &faults)?;
        count(&mut sheet, EDITED, [book::edited(), book::edited_note()], &edits, LAST_COLUMN + 2)?;
        Ok(sheet)
    }
}

/// A note on an amount of money, with its currency if the user named one.
pub(super) fn in_currency(note: Text, report: &RunReport) -> Text {
    match report.rent().and_then(|rent| rent.currency.as_ref()) {
        Some(currency) => book::in_currency(note, currency),
        None => note,
    }
}

/// Writes one input, and returns the formula that finds fault with it.
pub(super) fn input(
    sheet: &mut Sheet,
    name: &str,
    title: Text,
    value: Option<f64>,
    unit: Text,
) -> Result<String> {
    let row = labels(sheet, name, [title, unit])?;
    let look = body()
        .set_background_color(Color::RGB(0xff_f6_d6))
        .set_font_color(Color::Blue)
        .set_border(FormatBorder::Thin);
    let rule = if name.starts_with(PRICE) {
        DataValidationRule::GreaterThanOrEqualTo
    } else {
        DataValidationRule::GreaterThan
    };
    let positive = DataValidation::new().allow_decimal_number(rule(0.0));
    // Pasting gets past the validation.
    let fault = fault(name, &format!("$B${}", row + 1));
    let red = Format::new().set_background_color(Color::RGB(0xff_c7_ce));
    let when_bad = ConditionalFormatFormula::new().set_rule(&*fault).set_format(red);
    sheet.cells.write_with_format(row, 1, value, &look)?.add_data_validation(row, 1, row, 1, &positive)?;
    sheet.cells.add_conditional_format(row, 1, row, 1, &when_bad)?;
    Ok(fault)
}

/// Begins the section of checks, with the number of inputs that are at fault.
pub(super) fn input_checks(sheet: &mut Sheet, faults: &[String]) -> Result<()> {
    sheet.header(book::input_checks())?;
    count(sheet, BAD_INPUTS, [book::bad_inputs(), book::bad_inputs_note()], faults, LAST_COLUMN + 1)
}

/// Writes the sum of some formulas that are all 0 at first. Each has a cell of a hidden column, which keeps the
/// sum short however many classes there are.
fn count(sheet: &mut Sheet, name: &str, texts: [Text; 2], terms: &[String], column: u16) -> Result<()> {
    let row = labels(sheet, name, texts)?;
    for (at, term) in (0..).zip(terms) {
        sheet.cells.write_formula(at, column, Formula::new(term).set_result("0"))?;
    }
    let letter = column_number_to_name(column);
    let sum = Formula::new(format!("SUM({letter}1:{letter}{})", terms.len())).set_result("0");
    sheet.cells.set_column_hidden(column)?.write_formula_with_format(row, 1, sum, &body()).map(drop)
}

/// Writes the texts on either side of a cell, names that cell, and returns its row.
fn labels(sheet: &mut Sheet, name: &str, [title, note]: [Text; 2]) -> Result<u32> {
    let cells = [(title, body()), (Text::default(), body()), (note, beside())];
    let row = sheet.line(11, cells.map(|(text, format)| (text.into(), format)))?;
    sheet.name(name, row, 1);
    Ok(row)
}

/// A formula that is 1 if the input in `cell` is not valid, and otherwise 0.
fn fault(name: &str, cell: &str) -> String {
    let (is_valid, may_be_empty) = match name {
        "replicas" => (format!("AND({cell}>=1,{cell}=INT({cell}))"), false),
        "derate" => (format!("AND({cell}>0,{cell}<=1)"), false),
        _ if name.starts_with(PRICE) => (format!("{cell}>=0"), true),
        _ => (format!("{cell}>0"), true),
    };
    let otherwise = if may_be_empty { format!("IF(ISBLANK({cell}),0,1)") } else { "1".into() };
    format!("IF(ISNUMBER({cell}),IF({is_valid},0,1),{otherwise})")
}
