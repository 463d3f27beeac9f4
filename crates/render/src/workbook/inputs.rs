//! The cells that a reader may change. Each has a name, by which the formulas know it.

use audit::{RunReport, Scenario};
use ledger::Metric;
use rust_xlsxwriter::{
    Color, ConditionalFormatFormula, DataValidation, DataValidationRule, Format, FormatBorder, Formula,
    Workbook,
};
use words::{Language, Text, book, label};

use super::sheet::{BAD_INPUTS, Result, Sheet, shown};

/// Which limits the sheet of inputs has a cell for.
pub(super) struct Inputs {
    /// The latencies that have a limit, or that some request has.
    pub metrics: Vec<Metric>,
    /// The classes with limits of their own.
    classes: Vec<String>,
}

impl Inputs {
    pub fn write(
        report: &RunReport,
        scenario: &Scenario,
        workbook: &mut Workbook,
        language: Language,
    ) -> Result<(Self, Sheet)> {
        let is_wanted = |&metric: &Metric| {
            report.slo.all().any(|(_, slo)| slo.limit(metric).is_some())
                || report.in_window().any(|row| row.latency(metric).known().is_some())
        };
        let inputs = Self {
            metrics: Metric::ALL.into_iter().filter(is_wanted).collect(),
            classes: report.slo.classes.keys().cloned().collect(),
        };

        let mut sheet = Sheet::new(book::inputs(), &[34.0, 14.0, 60.0], language)?;
        sheet.note(book::inputs_note())?;
        let mut faults = Vec::new();
        let mut input = |sheet: &mut Sheet, name: &str, title: Text, value: Option<f64>, unit: Text| {
            let look = Format::new()
                .set_background_color(Color::RGB(0xff_f6_d6))
                .set_font_color(Color::Blue)
                .set_border(FormatBorder::Thin);
            let (row, cells) = (sheet.row, &mut sheet.cells);
            cells.write_string(row, 0, shown(title, language))?.write_with_format(row, 1, value, &look)?;
            cells.write_string_with_format(row, 2, shown(unit, language), &Format::new().set_indent(1))?;
            let positive = DataValidation::new().allow_decimal_number(DataValidationRule::GreaterThan(0.0));
            cells.add_data_validation(row, 1, row, 1, &positive)?;
            // Pasting gets past the validation.
            let fault = fault(name, &format!("$B${}", row + 1));
            let red = Format::new().set_background_color(Color::RGB(0xff_c7_ce));
            let when_bad = ConditionalFormatFormula::new().set_rule(&*fault).set_format(red);
            cells.add_conditional_format(row, 1, row, 1, &when_bad)?;
            faults.push(fault);
            sheet.row += 1;
            workbook.define_name(name, &format!("='{}'!$B${}", cells.name(), row + 1)).map(drop)
        };
        for (class, slo) in report.slo.all() {
            let title = class.map_or_else(book::limits, |name| label::colon(book::limits(), name));
            sheet.header([title, label::value(), book::unit()])?;
            for &metric in &inputs.metrics {
                let name = inputs.limit(class.map(String::as_str), metric);
                let seconds = slo.limit(metric).map(|limit| limit.secs());
                input(&mut sheet, &name, label::metric(metric.key()), seconds, book::seconds_or_none())?;
            }
        }
        sheet.header([book::assumptions(), label::value(), book::unit()])?;
        let rent = report.answers.cost.as_ref().map(|cost| &cost.rent);
        input(&mut sheet, "replicas", book::replicas(), Some(scenario.replicas.into()), Text::default())?;
        input(&mut sheet, "derate", label::derating(), Some(scenario.derate), book::derate_unit())?;
        let unit = book::rent_unit(rent.and_then(|rent| rent.currency.as_ref()).map(|it| format!(" ({it})")));
        input(&mut sheet, "rent_per_hour", label::rent(), rent.map(|rent| rent.per_hour), unit)?;

        let (row, cells) = (sheet.row + 1, &mut sheet.cells);
        cells.write_string(row, 0, shown(book::bad_inputs(), language))?;
        // A cell for each keeps the formula short, however many classes there are.
        for (at, fault) in (0..).zip(&faults) {
            cells.write_formula(at, 3, Formula::new(&**fault).set_result("0"))?;
        }
        cells.set_column_hidden(3)?;
        cells.write_formula(row, 1, Formula::new(format!("SUM(D1:D{})", faults.len())).set_result("0"))?;
        let advice = shown(book::bad_inputs_unit(), language);
        cells.write_string_with_format(row, 2, advice, &Format::new().set_indent(1))?;
        workbook.define_name(BAD_INPUTS, &format!("='{}'!$B${}", cells.name(), row + 1))?;
        Ok((inputs, sheet))
    }

    /// The name of the limit that a request of this class is held to.
    pub fn limit(&self, class: Option<&str>, metric: Metric) -> String {
        let own = self.classes.iter().position(|name| Some(&**name) == class);
        format!("{}_limit_s{}", metric.key(), own.map(|place| format!("_{}", place + 1)).unwrap_or_default())
    }
}

/// A formula that is 1 if the input in `cell` is not valid, and otherwise 0.
fn fault(name: &str, cell: &str) -> String {
    let (is_valid, may_be_empty) = match name {
        "replicas" => (format!("AND({cell}>=1,{cell}=INT({cell}))"), false),
        "derate" => (format!("AND({cell}>0,{cell}<=1)"), false),
        _ => (format!("{cell}>0"), true),
    };
    let otherwise = if may_be_empty { format!("IF(ISBLANK({cell}),0,1)") } else { "1".into() };
    format!("IF(ISNUMBER({cell}),IF({is_valid},0,1),{otherwise})")
}
