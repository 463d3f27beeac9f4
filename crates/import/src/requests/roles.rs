//! Headings such as 首词元时间 and `first_token_time`, which some use for an instant and others for a duration.

use crate::table::{Cells, Column, Row, Table, simplified};

/// Gives each such column the role that its values show, unless `--map` names it.
pub(super) fn settle(table: &mut Table, cells: &Cells, map: &[(String, String)]) {
    let header = &table.header;
    let open = |field, other, is_ambiguous: fn(&str) -> bool| {
        header.get(field).filter(|&column| {
            let name = simplified(header.name(column));
            let is_mapped = map.iter().any(|(a, b)| simplified(a) == name || simplified(b) == name);
            header.get(other).is_none() && is_ambiguous(&name) && !is_mapped
        })
    };
    let first =
        open("first_token", "ttft", |name| name.contains("时间") || name.starts_with("firsttokentime"));
    let whole = open("latency", "completed", |name| name.starts_with("完整响应时间"));
    let submitted = header.get("submitted");
    // Whether each row's value lies before its submit, as no instant can.
    let before_submit = |column| -> Vec<bool> {
        table.sample.iter().filter_map(|row| is_less(cells, (row, column), (row, submitted?))).collect()
    };
    let first_is_duration = first.filter(|&column| {
        let before = before_submit(column);
        before.iter().filter(|&&is_before| is_before).count() * 2 > before.len()
            || submitted.or(header.get("due")).is_none() && header.get("latency").is_some()
    });
    // Durations too are all above their submit where every request is sent early. So some value must be below a
    // later request's submit, and TTFT must not be a duration.
    let whole_is_instant = whole.zip(submitted).filter(|&(column, submitted)| {
        let ends = table.sample.front().into_iter().chain(table.sample.back());
        let is_passed = |late| {
            table.sample.iter().any(|row| is_less(cells, (row, column), (late, submitted)) == Some(true))
        };
        let is_dated = table.sample.iter().any(|row| cells.is_dated(row, column));
        let has_durations = first_is_duration.is_some() || header.get("ttft").is_some();
        is_dated
            || !has_durations && !before_submit(column).contains(&true) && ends.into_iter().any(is_passed)
    });
    let changes =
        [first_is_duration.map(|it| (it, "ttft")), whole_is_instant.map(|(it, _)| (it, "completed"))];
    for (changed, field) in changes.into_iter().flatten() {
        table
            .header
            .columns
            .iter_mut()
            .filter(|it| it.index == changed.index)
            .for_each(|it| it.field = field);
    }
}

/// Whether a time above zero is less than a submit. Bare numbers are taken to share a unit.
fn is_less(cells: &Cells, time: (&Row, Column), submit: (&Row, Column)) -> Option<bool> {
    let exact = |(row, column)| cells.time(row, Some(column)).ok().flatten().map(|time| time.secs());
    let bare = |(row, column)| cells.bare_time(row, column);
    let (value, submitted) = match (exact(time), exact(submit)) {
        (Some(value), Some(submitted)) => (value, submitted),
        // A bare number beside dates is an epoch time, or else far less than one.
        _ => (bare(time)?, bare(submit).or(exact(submit))?),
    };
    (value > 0.0).then_some(value < submitted)
}
