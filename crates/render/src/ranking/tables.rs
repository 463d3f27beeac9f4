//! A ranking's tables: a row for each side, for each load level, and for each setting that differs.

use audit::{Figure, Obstacle, RankedBy, RankedSide, Ranking, SideKind};
use words::{Text, decimal, label, percent, ranking as say, sentences, study};

use crate::curve::result;
use crate::document::{Block, plain};
use crate::figures::{figure, or_dash};
use crate::run::causes::shortened;
use crate::run::scenario::{self, in_currency};
use crate::study::terms;

/// A column's heading, and what gives its cell.
type Column<'a> = (Text, Box<dyn Fn(&RankedSide) -> Text + 'a>);

/// A row for each of these sides. A column that no side of the ranking fills is left out.
pub(crate) fn table(ranking: &Ranking, sides: &[RankedSide]) -> Vec<Block> {
    table_of(say::side(), ranking, sides)
}

/// As [`table`], with a title that says what the sides are.
pub(crate) fn table_of(title: Text, ranking: &Ranking, sides: &[RankedSide]) -> Vec<Block> {
    if sides.is_empty() {
        return Vec::new();
    }
    let (by, all) = (ranking.ranked_by, &ranking.ranking);
    let unit = all[0].unit().filter(|&unit| all.iter().all(|side| side.unit().is_none_or(|it| it == unit)));
    let load = move |side: &RankedSide, load: Option<f64>| match super::load(side, load) {
        Some(with_unit) if unit.is_none() => with_unit,
        _ => or_dash(load, |load| load.to_string()),
    };
    // Runs at one load are compared at that load, where their figures are exact.
    let wants_capacity = ranking.undecided.as_ref().is_some_and(|it| it.obstacle == Obstacle::NotPushed);
    let is_bound = move |side: &RankedSide| {
        side.is_lower_bound
            && side.score.value.is_some()
            && (side.kind != SideKind::Run || wants_capacity)
            && !by.is_bought(side)
    };
    let shown =
        move |side: &RankedSide, value: Figure, format: fn(f64) -> String, is_cost: bool| match value.value {
            None => plain("-"),
            Some(_) if !is_bound(side) => figure(value, format),
            Some(_) if is_cost => say::at_most(figure(value, format)),
            Some(_) => say::at_least(figure(value, format)),
        };
    let money: fn(f64) -> String = |amount| in_currency(None, amount);
    let million =
        move |side: &RankedSide| if by.is_bought(side) { side.bought_cost() } else { side.rented_cost() };
    let columns: [Column; 11] = [
        (say::load(), Box::new(|side| load(side, side.load))),
        (say::fails_at(), Box::new(|side| load(side, side.fails_at))),
        (label::goodput_column(), Box::new(|side| shown(side, side.figures.goodput(), decimal, false))),
        (
            label::throughput_column(),
            Box::new(|side| {
                or_dash(
                    side.figures.throughput().value.filter(|_| side.level().report.is_self_reported()),
                    decimal,
                )
            }),
        ),
        (say::gpus(), Box::new(|side| side.gpus.map_or(plain("-"), plain))),
        (say::per_gpu(), Box::new(|side| shown(side, side.goodput_per_gpu, decimal, false))),
        (study::met_slo(), Box::new(|side| or_dash(side.figures.attainment.value, percent))),
        (say::cost(), Box::new(|side| shown(side, million(side), money, true))),
        (
            say::replicas(),
            Box::new(|side| {
                or_dash(side.replicas_needed.value.filter(|_| !by.is_bought(side)), |it| it.to_string())
            }),
        ),
        (
            say::monthly(),
            Box::new(|side| {
                if by == RankedBy::MonthlyCost { shown(side, side.score, money, true) } else { plain("-") }
            }),
        ),
        (study::result(), Box::new(|side| result(side.level(), side.kind != SideKind::Run))),
    ];
    let columns: Vec<_> =
        columns.iter().filter(|(_, cell)| all.iter().any(|side| cell(side) != plain("-"))).collect();
    let row = |side: &RankedSide| {
        [plain(&side.name)].into_iter().chain(columns.iter().map(|(_, cell)| cell(side))).collect()
    };
    let header = [title].into_iter().chain(columns.iter().map(|(heading, _)| heading.clone()));
    let has = |heading: Text| columns.iter().any(|column| column.0 == heading);
    let checks = sides.iter().filter_map(|side| {
        Some(say::checked_on(&side.name, terms(side.stated_check.as_ref()?).non_empty()?))
    });
    let notes = [
        all.iter().any(|side| side.kind != SideKind::Run).then(say::stands_at),
        has(label::goodput_column()).then(|| say::goodput_unit(ranking.unit.output_rate())),
        unit.filter(|_| all.iter().any(|side| side.load.is_some()))
            .map(|unit| say::loads_are(unit.heading())),
        all.iter().any(|side| side.load.is_none() && side.kind != SideKind::Run).then(say::nearest_shown),
        all.iter().any(is_bound).then(say::bound_means),
        has(say::cost()).then(|| say::cost_means(ranking.unit.lot())),
        sentences(checks).non_empty(),
    ];
    Block::table(header, sides.iter().map(row)).into_iter().chain([Block::Note(sentences(notes))]).collect()
}

/// Every load of the sides that have several.
pub(crate) fn levels(ranking: &Ranking) -> Vec<Block> {
    let generates = ranking.slo.units.generates();
    let studies = ranking.ranking.iter().filter(|side| side.kind != SideKind::Run);
    let rows = studies.flat_map(|side| {
        side.levels.iter().map(move |level| {
            let figures = level.figures;
            [
                plain(&side.name),
                or_dash(level.load, |load| load.to_string()),
                level.tasks.entered.map_or(plain("-"), plain),
                or_dash(figures.throughput().value, decimal),
                or_dash(figures.goodput().value, decimal),
                or_dash(figures.attainment.value, percent),
            ]
            .into_iter()
            .chain(generates.then(|| or_dash(figures.user_tokens_per_s.value, decimal)))
            .chain([result(level, true)])
            .collect()
        })
    });
    let header = [
        say::side(),
        say::load(),
        label::tasks_column(),
        label::throughput_column(),
        label::goodput_column(),
        study::met_slo(),
    ];
    Block::table(
        header.into_iter().chain(generates.then(label::user_rate_column)).chain([study::result()]),
        rows,
    )
}

/// Each side's value of the settings that differ.
pub(crate) fn differences(ranking: &Ranking) -> Vec<Block> {
    let lines = ranking.differences.iter().filter(|_| !ranking.ranking.is_empty()).map(|varied| {
        let value = |side: &RankedSide| {
            varied.values[&side.name]
                .as_deref()
                .map_or_else(words::phrase::unknown, |it| words::recorded(&shortened(it)))
        };
        let each = ranking.ranking.iter().map(|side| label::colon(plain(&side.name), value(side)));
        Block::Line(plain(&varied.field), words::clauses(each))
    });
    lines.collect()
}

/// The prices that each side was given.
pub(crate) fn prices(ranking: &Ranking) -> Vec<Block> {
    let lines = ranking.ranking.iter().map(|side| {
        let rent =
            side.level().report.rent().map(|rent| say::a_replica(scenario::money(rent, rent.per_hour)));
        (
            plain(&side.name),
            words::clauses([side.pricing.price.as_ref().map(scenario::prices), rent]).non_empty(),
        )
    });
    Block::lines(lines)
}
