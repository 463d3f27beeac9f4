//! The workbook of a sweep, a search or a ranking: a row for each configuration and load, with costs that follow the
//! prices on its sheet of inputs.

use audit::{Demand, HOURS_A_MONTH, Holds, Level, Price, Pricing, Ranking};
use rust_xlsxwriter::Workbook;
use rust_xlsxwriter::utility::column_number_to_name;
use words::{Text, Unit, book, phrase, ranking as say};

use super::inputs::{input, input_checks};
use super::sheet::{COUNT, Cell, MONEY, RATE, Result, SHARE, Sheet, body, heading, quoted};
use crate::document::{Block, Document, plain};
use crate::levels_table::{Field, Value, fields};
use crate::{Context, Curve};

/// The row of a table's headings, counted from 0. Its title and a note are above it.
const HEADINGS: u32 = 2;

/// `ranking` is present where the curves are its sides, each with prices of its own.
pub fn levels_workbook(
    document: &Document,
    curves: &[Curve],
    ranking: Option<&Ranking>,
    context: Context,
) -> std::result::Result<Vec<u8>, String> {
    Book { curves, ranking, context }.build(document).map_err(|error| error.to_string())
}

struct Book<'a> {
    curves: &'a [Curve<'a>],
    ranking: Option<&'a Ranking>,
    context: Context<'a>,
}

impl Book<'_> {
    fn build(&self, document: &Document) -> Result<Vec<u8>> {
        let mut sheets = vec![self.summary(document)?, self.inputs()?];
        if let Some(ranking) = self.ranking {
            let own = ranking.ranking.iter().map(|side| side.level()).enumerate();
            sheets.push(self.table(say::best_loads(), own.collect())?);
        }
        let all = self
            .curves
            .iter()
            .enumerate()
            .flat_map(|(at, curve)| curve.levels.iter().map(move |it| (at, it)));
        sheets.push(self.table(say::levels(), all.collect())?);
        let mut workbook = Workbook::new();
        super::set_title(&mut workbook, self.context);
        sheets.into_iter().try_for_each(|sheet| sheet.add_to(&mut workbook))?;
        workbook.save_to_buffer()
    }

    fn summary(&self, document: &Document) -> Result<Sheet> {
        let language = self.context.language;
        let mut sheet = Sheet::new(book::summary(), language)?;
        sheet.title(self.context.title.map_or_else(book::summary, plain))?;
        sheet.note(say::book_note())?;
        let is_text = |block: &&Block| !matches!(block, Block::Table { .. });
        let mut sections = document.sections(true);
        sheet.blocks(sections.next().into_iter().flatten().cloned())?;
        if let Some(ranking) = self.ranking.filter(|ranking| !ranking.ranking.is_empty()) {
            let (table, first) = (say::best_loads(), HEADINGS + 2);
            let column = |letter: &str| {
                format!(
                    "'{}'!{letter}{first}:{letter}{}",
                    table.get(language),
                    first as usize + self.curves.len() - 1
                )
            };
            let costs = column(&column_number_to_name(
                fields(&self.curves[0], ranking.ranking[0].level()).len() as u16,
            ));
            let unknown = quoted(phrase::unknown(), language);
            let formula = format!(
                "IF(COUNT({costs})>0,INDEX({},MATCH(MIN({costs}),{costs},0)),{unknown})",
                column("A")
            );
            let cheapest =
                self.ranked_cost(0).map_or_else(phrase::unknown, |_| plain(&ranking.ranking[0].name));
            sheet.gap()?;
            sheet.labelled(say::cheapest_now(), Cell::text(formula, cheapest).named("cheapest"))?;
            sheet.note(say::cheapest_note())?;
        }
        let warnings = sections.filter(|section| section.iter().any(|block| matches!(block, Block::Item(_))));
        sheet.blocks(warnings.flatten().filter(is_text).cloned())?;
        sheet.gap()?;
        sheet.labelled(book::command(), plain(self.context.command))?;
        Ok(sheet)
    }

    fn inputs(&self) -> Result<Sheet> {
        let mut sheet = Sheet::titled(book::inputs(), self.context.language)?;
        sheet.note(book::inputs_note())?;
        let mut faults = Vec::new();
        let units = self
            .curves
            .iter()
            .find_map(|curve| Some(curve.levels.first()?.figures.units))
            .unwrap_or_default();
        for (at, curve) in self.curves.iter().enumerate().filter(|&(at, _)| self.prices_of(at) == at) {
            sheet.header(if self.ranking.is_some() { curve.name.clone() } else { words::answer::cost() })?;
            let (price, rent) =
                (curve.pricing.price.as_ref(), curve.levels.first().and_then(|it| it.report.rent()));
            let currency =
                price.and_then(|it| it.currency.as_ref()).or(rent.and_then(|it| it.currency.as_ref()));
            for (name, title, value, note) in [
                ("price_input", say::input_price(), price.and_then(|it| it.input), say::for_a_million()),
                ("price_cached", say::cached_price(), price.and_then(|it| it.cached), say::cached_note()),
                ("price_output", say::output_price(), price.and_then(|it| it.output), say::for_a_million()),
                ("rent_per_hour", book::gpu_cost(), rent.map(|it| it.per_hour), book::for_one_replica()),
            ] {
                let applies = match name {
                    "price_input" => units.leading() != Unit::AudioSeconds,
                    "rent_per_hour" => true,
                    _ => units.generates(),
                };
                if !applies {
                    continue;
                }
                let note = currency.map_or(note.clone(), |currency| book::in_currency(&note, currency));
                faults.push(input(&mut sheet, &format!("{name}_{}", at + 1), title, value, note)?);
            }
        }
        sheet.header(book::assumptions())?;
        let plan = self.curves.first().map(|curve| curve.pricing.plan.clone()).unwrap_or_default();
        let (demand, unit) = plan.demand.map(Demand::rate).unzip();
        let unit = match unit.unwrap_or(units.headline()) {
            Unit::Requests => say::demand_requests(),
            unit => say::demand_tokens(unit.output()),
        };
        faults.push(input(&mut sheet, "demand", say::demand(), demand, unit)?);
        faults.push(input(
            &mut sheet,
            "derate",
            book::derating(),
            plan.derate.or(Some(1.0)),
            book::derating_unit(),
        )?);
        input_checks(&mut sheet, &faults)?;
        Ok(sheet)
    }

    /// The curve whose cells of prices this one uses.
    fn prices_of(&self, curve: usize) -> usize {
        if self.ranking.is_some() { curve } else { 0 }
    }

    /// What a side is ranked by, if that is a cost and it holds a load.
    fn ranked_cost(&self, at: usize) -> Option<f64> {
        let ranking = self.ranking.filter(|ranking| ranking.ranked_by.is_cost())?;
        Some(&ranking.ranking[at]).filter(|side| side.level().holds <= Holds::Likely)?.score.upper()
    }

    /// Each row is the place of a curve, and one of its levels.
    fn table(&self, name: Text, rows: Vec<(usize, &Level)>) -> Result<Sheet> {
        let is_of_sides = name == say::best_loads();
        let mut sheet = Sheet::titled(name, self.context.language)?;
        sheet.note(words::sentences([
            say::table_note(),
            if rows.iter().all(|row| row.1.report.unit.is_tokens()) {
                phrase::what_is_billed()
            } else {
                words::unit::what_is_billed()
            },
        ]))?;
        sheet.most_lines = 1;
        for (place, (at, level)) in rows.into_iter().enumerate() {
            let all = fields(&self.curves[at], level);
            if place == 0 {
                let headings =
                    all.iter().map(|field| field.heading.clone()).chain(is_of_sides.then(say::ranked_cost));
                sheet.line(10, headings.map(|text| (text.into(), heading())))?;
                sheet.cells.set_row_height(HEADINGS, 56)?.set_freeze_panes(HEADINGS + 1, 1)?.set_landscape();
                sheet.cells.set_column_range_width(1, all.len() as u16, 14)?.set_print_fit_to_pages(0, 0);
            }
            let Pricing { plan, price } = self.curves[at].pricing;
            let demanded = plan.demand.map_or(level.report.unit, |demand| demand.rate().1);
            let row = Row {
                fields: &all,
                number: sheet.row + 1,
                prices: self.prices_of(at) + 1,
                demanded,
                price: price.as_ref(),
                level,
            };
            let mut cells: Vec<_> = all.iter().map(|field| row.cell(field)).collect();
            cells.extend(is_of_sides.then(|| Cell::number(row.ranked_cost(), self.ranked_cost(at), MONEY)));
            sheet.line(10, cells.into_iter().map(|cell| (cell, body())))?;
        }
        Ok(sheet)
    }
}

/// One row of a table, for its formulas.
struct Row<'a> {
    fields: &'a [Field],
    level: &'a Level,
    number: u32,
    /// What the names of its prices end in.
    prices: usize,
    price: Option<&'a Price>,
    /// The unit of the demand.
    demanded: Unit,
}

impl Row<'_> {
    fn cell(&self, field: &Field) -> Cell {
        let formula = self.formula(&field.key);
        match field.value {
            Value::Text(ref text) => text.clone().unwrap_or_else(phrase::unknown).into(),
            Value::Count(number) => Cell::number(formula, number, COUNT),
            Value::Rate(number) => Cell::number(formula, number, RATE),
            Value::Share(number) => Cell::number(formula, number, SHARE),
            Value::Money(number) => Cell::number(formula, number, MONEY),
        }
    }

    /// The cell of a column. One that the row's kind of request lacks counts as 0.
    fn at(&self, key: &str) -> String {
        let column = self.fields.iter().position(|field| field.key == key);
        column.map_or("0".into(), |column| format!("{}{}", column_number_to_name(column as u16), self.number))
    }

    /// The good work that the bill bought, in a unit.
    fn bought(&self, unit: Unit) -> f64 {
        let (work, share) =
            (self.level.report.tokens.billed.work_in(unit), self.level.figures.good_share_in(unit));
        work.zip(share.value).map_or(0.0, |(work, share)| work * share)
    }

    fn formula(&self, key: &str) -> Option<String> {
        let [p_in, p_cached, p_out, rent] = ["price_input", "price_cached", "price_output", "rent_per_hour"]
            .map(|name| format!("{name}_{}", self.prices));
        let [input, cached, output] =
            ["input", "cached", "output"].map(|it| self.at(&format!("billed_{it}_tokens")));
        let [goodput, share, replicas] =
            ["goodput_tokens_per_s", "good_output_share", "replicas"].map(|it| self.at(it));
        let [bought, needed] = ["price_per_million_good_tokens", "replicas_needed"].map(|it| self.at(it));
        let (report, unit) = (&self.level.report, self.level.report.unit);
        let lot = unit.lot_size();
        let rate = match self.demanded {
            own if own == unit => goodput.clone(),
            Unit::Requests => self.at("good_requests_per_s"),
            other => self.level.figures.goodput_in(other).value.unwrap_or(0.0).to_string(),
        };
        let (holds, value) = match key {
            "price_per_million_good_tokens" if !unit.is_tokens() => {
                let (price, good) = (self.price?, self.bought(unit));
                let of_tokens = match report.figures.units.leading() {
                    Unit::Tokens => format!(
                        "(N({input})-N({cached}))*N({p_in})+N({cached})*IF(ISNUMBER({p_cached}),{p_cached},N({p_in}))+N({output})*N({p_out})"
                    ),
                    Unit::Inputs => format!("N({input})*N({p_in})"),
                    _ => "0".into(),
                };
                let rest = price.besides_tokens(report.tokens.billed);
                price.of(report.tokens.billed)?;
                (format!("{good}>0"), format!("(({of_tokens})/1000000+{rest})/{good}*{lot}"))
            }
            "price_per_million_good_tokens" => (
                format!("COUNT({p_in},{p_out})=2,OR(ISNUMBER({input}),N({p_in})=0),N({output})*N({share})>0"),
                format!(
                    "((N({input})-N({cached}))*{p_in}+N({cached})*IF(ISNUMBER({p_cached}),{p_cached},{p_in})+{output}*{p_out})\
                     /({output}*{share})"
                ),
            ),
            "rent_per_million_good_tokens" => (
                format!("N({rent})>0,N({goodput})>0"),
                format!("{rent}*{replicas}*{}/3600/({goodput}*derate)*{lot}", self.level.report.paid_share()),
            ),
            "replicas_needed" => (
                format!("N(demand)>0,N({rate})>0"),
                format!("MAX(1,ROUNDUP(demand*{replicas}/({rate}*derate)-1E-9,0))"),
            ),
            "rent_per_month" => {
                (format!("N({rent})>0,ISNUMBER({needed})"), format!("{rent}*{needed}*{HOURS_A_MONTH}"))
            }
            "price_per_month" => {
                let good_requests = format!("{}*{}", self.at("requests"), self.at("attainment"));
                let each = match self.demanded {
                    own if own == unit => "1".into(),
                    _ if unit.is_tokens() => format!("{output}*{share}/({good_requests})"),
                    other => format!("{}/{}", self.bought(unit), self.bought(other)),
                };
                (
                    format!("N(demand)>0,ISNUMBER({bought})"),
                    format!("{bought}*{each}*demand*3600*{HOURS_A_MONTH}/{lot}"),
                )
            }
            _ => return None,
        };
        Some(format!("IF(AND({holds}),{value},UNKNOWN)"))
    }

    /// The lower of its two costs: for a month if there is a demand, and otherwise for a million good tokens.
    fn ranked_cost(&self) -> Option<String> {
        let lower = |keys: [&str; 2]| {
            let both = keys.map(|key| self.at(key)).join(",");
            format!("IF(COUNT({both})>0,MIN({both}),UNKNOWN)")
        };
        let month = lower(["price_per_month", "rent_per_month"]);
        let million = lower(["price_per_million_good_tokens", "rent_per_million_good_tokens"]);
        (self.level.holds <= Holds::Likely).then(|| format!("IF(N(demand)>0,{month},{million})"))
    }
}
