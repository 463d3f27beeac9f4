//! The pages of a ranking and of `tune`. A ranking that was refused shows no figure side by side.

use audit::Ranking;
use fleet::SettingsReport;
use serde_json::json;
use words::{Text, page, ranking as say};

use super::layout::Section;
use super::overlay;
use crate::{Context, Curve, ranking as sections, settings};

/// The HTML page of a ranking.
pub fn ranking_page(ranking: &Ranking, context: Context) -> String {
    let [warnings, notes] = context.warnings(sections::warnings(ranking));
    let table = context.section(Text::default(), sections::table(ranking, &ranking.ranking));
    let all = [table, context.section(say::prices(), sections::prices(ranking)), warnings, notes]
        .into_iter()
        .chain(evidence(ranking, context));
    context.page(say::of_ranking(), &sections::answer(ranking), all)
}

/// The curves of the sides, their load levels and their settings.
fn evidence(ranking: &Ranking, context: Context) -> [Section; 4] {
    let records = ranking.ranking.iter().map(
        |side| json!({"name": side.name, "configuration": side.configuration, "provenance": side.provenance}),
    );
    [
        context.charts(page::by_load(), overlay::charts(context, &Curve::of_ranking(ranking))),
        context.section(say::differ(), sections::differences(ranking)),
        context.section(say::all_levels(), sections::levels(ranking)).folded(),
        context.ending(records.collect()),
    ]
}

/// The HTML page of `tune`.
pub fn settings_page(report: &SettingsReport, context: Context) -> String {
    let [warnings, notes] = context.warnings(settings::warnings(report));
    let own = [
        context.section(Text::default(), settings::table(report)),
        context.headed(settings::all_failures(report)),
        warnings,
        notes,
        context.section(words::settings::not_measured(), settings::predictions(report)).folded(),
    ];
    let all = own.into_iter().chain(report.measured.iter().flat_map(|ranking| evidence(ranking, context)));
    context.page(words::settings::of_tuning(), &settings::answer(report), all)
}
