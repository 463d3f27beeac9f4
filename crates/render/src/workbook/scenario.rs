//! The sheet that scales one configuration's goodput to a fleet, and prices it.

use audit::{RunReport, Scenario};
use rust_xlsxwriter::Color;
use words::{Language, Unit, book, page, phrase};

use super::inputs::in_currency;
use super::sheet::{Cell, MONEY, RATE, Result, Sheet};

/// A formula for the cost of a lot of work, from those for a cost an hour and for a goodput.
pub(super) fn per_lot(hourly: &str, rate: &str, unit: Unit) -> String {
    format!("IF(AND(N(rent_per_hour)>0,N({rate})>0),{hourly}/3600/{rate}*{},UNKNOWN)", unit.lot_size())
}

pub(super) fn scenario(report: &RunReport, scenario: &Scenario, language: Language) -> Result<Sheet> {
    let mut sheet = Sheet::titled(book::scenario(), language)?;
    sheet.cells.set_tab_color(Color::RGB(0x8a_63_ad));
    sheet.note(book::scenario_note())?;
    sheet.header(page::assumed_block())?;
    let formula =
        format!("IF(ISNUMBER(goodput),goodput*replicas/{}*derate,UNKNOWN)", report.source.replicas());
    let goodput = Cell::number(formula, scenario.goodput.value, RATE).named("fleet_goodput");
    sheet.figure(book::fleet_goodput(), goodput, report.unit.output_rate())?;
    let formula = format!("IF(rent_per_hour>0,rent_per_hour*replicas*{},UNKNOWN)", report.paid_share());
    let hourly = Cell::number(formula, scenario.rent_per_hour.value, MONEY).named("fleet_cost_per_hour");
    sheet.figure(book::gpu_cost(), hourly, in_currency(book::for_the_fleet(), report))?;
    let formula = per_lot("fleet_cost_per_hour", "fleet_goodput", report.unit);
    let price = Cell::number(formula, scenario.rent_per_lot.value, MONEY).named("fleet_price");
    sheet.figure(book::price(report.unit.lot()), price, in_currency(book::as_planned(), report))?;
    sheet.header(book::assumptions())?;
    let notes = [
        phrase::assumes_independence(),
        phrase::assumes_same_load(),
        phrase::assumes_same_slo(),
        phrase::gpu_cost_only(),
    ];
    notes.into_iter().try_for_each(|note| sheet.note(note))?;
    Ok(sheet)
}
