//! The cells that a reader may change. Each has a name, by which the formulas know it.

use audit::{Latency, Scenario, Worksheet as Audit};
use ledger::{Metric, Slo};
use rust_xlsxwriter::{Color, DataValidation, DataValidationRule, Format, FormatBorder, Workbook};
use words::{Language, Text, book, label};

use super::{Result, Sheet, shown};

pub(super) struct Inputs {
    /// Those that are limited, or that some task has.
    pub metrics: Vec<Metric>,
    /// The classes with limits of their own.
    classes: Vec<String>,
}

impl Inputs {
    pub fn write(
        audit: &Audit,
        scenario: &Scenario,
        workbook: &mut Workbook,
        language: Language,
    ) -> Result<(Self, Sheet)> {
        let promise = &audit.slo;
        let usual = (!promise.is_by_class).then_some((None, &promise.limits));
        let promises: Vec<(Option<&String>, &Slo)> =
            usual.into_iter().chain(promise.classes.iter().map(|(name, slo)| (Some(name), slo))).collect();
        let is_wanted = |&metric: &Metric| {
            promises.iter().any(|(_, slo)| slo.limit(metric).is_some())
                || audit.in_window().any(|row| matches!(row.latency(metric), Latency::Known(_)))
        };
        let inputs = Self {
            metrics: Metric::ALL.into_iter().filter(is_wanted).collect(),
            classes: promise.classes.keys().cloned().collect(),
        };

        let mut sheet = Sheet::new(book::inputs(), &[34.0, 14.0, 60.0], language)?;
        sheet.note(book::inputs_note())?;
        let mut input = |sheet: &mut Sheet, name: &str, title: Text, value: Option<f64>, unit: Text| {
            let look = Format::new()
                .set_background_color(Color::RGB(0xff_f6_d6))
                .set_font_color(Color::Blue)
                .set_border(FormatBorder::Thin);
            let (row, cells) = (sheet.row, &mut sheet.cells);
            cells.write_string(row, 0, shown(title, language))?.write_with_format(row, 1, value, &look)?;
            cells.write_string_with_format(row, 2, shown(unit, language), &Format::new().set_indent(1))?;
            cells.add_data_validation(
                row,
                1,
                row,
                1,
                &DataValidation::new().allow_decimal_number(DataValidationRule::GreaterThan(0.0)),
            )?;
            sheet.row += 1;
            workbook.define_name(name, &format!("='{}'!$B${}", cells.name(), row + 1)).map(drop)
        };
        for (class, slo) in &promises {
            sheet.header([
                class.map_or_else(book::limits, |name| label::colon(book::limits(), name)),
                label::value(),
                book::unit(),
            ])?;
            for &metric in &inputs.metrics {
                let name = inputs.limit(class.map(String::as_str), metric);
                input(
                    &mut sheet,
                    &name,
                    label::metric(metric.key()),
                    slo.limit(metric).map(|limit| limit.secs()),
                    book::seconds_or_none(),
                )?;
            }
        }
        sheet.header([book::assumptions(), label::value(), book::unit()])?;
        let rent = audit.cost.as_ref().map(|cost| &cost.rent);
        input(&mut sheet, "replicas", book::replicas(), Some(scenario.replicas.into()), Text::default())?;
        input(&mut sheet, "derate", label::derating(), Some(scenario.derate), book::derate_unit())?;
        input(
            &mut sheet,
            "rent_per_hour",
            label::rent(),
            rent.map(|rent| rent.per_hour),
            book::rent_unit(rent.and_then(|rent| rent.currency.as_ref()).map(|it| format!(" ({it})"))),
        )?;
        Ok((inputs, sheet))
    }

    /// The name of the limit that a task of this class is held to.
    pub fn limit(&self, class: Option<&str>, metric: Metric) -> String {
        let own = self.classes.iter().position(|name| Some(&**name) == class);
        format!("{}_limit_s{}", metric.key(), own.map(|place| format!("_{}", place + 1)).unwrap_or_default())
    }
}
