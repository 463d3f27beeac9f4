//! The value of `--max-regression`, such as `5%,tpot=10%,ttft:p99=10%`.

use audit::MaxRegression;
use ledger::{Metric, Quantity, Stat};

use crate::options::Parsed;
use crate::spec::values::{share, share_up_to};

/// The figures that regress by falling.
const RATES_AND_SHARES: [(&str, Quantity); 5] = [
    ("goodput", Quantity::Goodput),
    ("attainment", Quantity::Attainment),
    ("throughput", Quantity::OutputRate),
    ("speed", Quantity::UserRate),
    ("success", Quantity::SuccessShare),
];
/// A latency may be allowed to rise by up to this many times itself.
const LARGEST_RISE: f64 = 100.0;

pub(super) fn parse(text: &str) -> Parsed<MaxRegression> {
    let mut allowed = MaxRegression::default();
    for part in text.split(',') {
        let Some((name, amount)) = part.split_once('=') else {
            let hint = |error| format!("{error}, or name each metric, as in tpot=10%,ttft:p99=10%");
            if allowed.bare.replace(share(part).map_err(hint)?).is_some() {
                return Err("give only one share with no name, as in 5% or 5%,tpot=10%".into());
            }
            continue;
        };
        let name = name.trim();
        let figure = figure(&name.to_ascii_lowercase()).ok_or_else(|| unknown(name))?;
        if allowed.named.iter().any(|(named, _)| *named == figure) {
            return Err(format!("`{name}` is given twice. Give it once"));
        }
        let most = if matches!(figure, Quantity::Latency(..)) { LARGEST_RISE } else { 1.0 };
        let advice = || format!("give `{name}` a share from 0% to {}%, as in {name}=10%", most * 100.0);
        allowed.named.push((figure, share_up_to(amount, most).ok_or_else(advice)?));
    }
    Ok(allowed)
}

fn figure(name: &str) -> Option<Quantity> {
    if let Some(&(_, figure)) = RATES_AND_SHARES.iter().find(|(key, _)| *key == name) {
        return Some(figure);
    }
    let (metric, stat) = name.split_once(':').unwrap_or((name, "mean"));
    let stat = Stat::ALL.into_iter().find(|it| it.key() == stat.trim())?;
    Some(Quantity::Latency(Metric::named(metric).ok()?, Some(stat)))
}

fn unknown(name: &str) -> String {
    format!(
        "`{name}` is not a metric that can be gated. Use {}, or a latency: {}. A latency is its mean, unless a statistic \
         follows it, as in ttft:p99 ({})",
        RATES_AND_SHARES.map(|(key, _)| key).join(", "),
        Metric::ALL.map(Metric::key).join(", "),
        Stat::ALL.map(Stat::key).join(", "),
    )
}
