//! One configuration's load levels, as the overlaid charts, the CSV and the workbook of a study or a ranking take them.

use audit::{Grid, Holds, Level, LoadUnit, Pricing, Ranking, StudySettings};
use ledger::Axis;
use words::Text;

/// A named series of load levels.
pub struct Curve<'a> {
    pub(crate) name: Text,
    pub(crate) axis: Option<Axis>,
    pub(crate) unit: Option<LoadUnit>,
    pub(crate) levels: &'a [Level],
    pub(crate) pricing: &'a Pricing,
}

impl<'a> Curve<'a> {
    pub fn of_study(common: &StudySettings, axis: Axis, levels: &'a [Level], pricing: &'a Pricing) -> Self {
        let path = common.provenance.as_ref().map(|it| std::path::Path::new(&it.path));
        let name = path.and_then(|path| path.file_name()).unwrap_or_default().to_string_lossy();
        Self { name: Text::plain(&*name), axis: Some(axis), unit: Some(common.unit), levels, pricing }
    }

    /// `levels` are those of each of its sweeps.
    pub fn of_grid(grid: &Grid, levels: &'a [Vec<Level>], pricing: &'a Pricing) -> Vec<Self> {
        let each = grid.sweeps.iter().zip(levels).map(|(it, levels)| Self {
            name: crate::study::shape(it.shape),
            ..Self::of_study(&it.sweep.common, grid.axis, levels, pricing)
        });
        each.collect()
    }

    pub fn of_ranking(ranking: &'a Ranking) -> Vec<Self> {
        let each = ranking.ranking.iter().map(|side| Self {
            name: Text::plain(&side.name),
            axis: side.axis,
            unit: side.unit(),
            levels: &side.levels,
            pricing: &side.pricing,
        });
        each.collect()
    }
}

/// A level's verdict, or else the result of the percentile check. A run by itself has neither.
pub(crate) fn result(level: &Level, is_of_a_sweep: bool) -> Text {
    use audit::RequireVerdict::{Fail, Inconclusive, Pass};
    use words::{answer, study as say};
    match (level.verdict, level.holds) {
        (Some(Pass), _) => answer::pass(),
        (Some(Fail), _) => answer::fail(),
        (Some(Inconclusive), _) | (None, Holds::Likely | Holds::Unsure) => say::unsure(),
        (None, Holds::Yes) if !is_of_a_sweep => Text::plain("-"),
        (None, Holds::Yes) => say::passes(),
        (None, Holds::No) => say::fails(),
    }
}
