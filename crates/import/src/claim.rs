//! A claim: figures that someone states, as `name = value`, or as a tool's summary.

use std::collections::BTreeMap;
use std::path::Path;

use ledger::{Metric, Quantity, Stat};
use serde_json::Value;

use crate::input::Kind;
use crate::number::{Decimal, DecimalMark, Unit};
use crate::table::simplified;
use crate::{Error, Reader, Result, json, recognise};

type Claim = BTreeMap<Quantity, f64>;

const SYNONYMS: [(Quantity, &str); 9] = [
    (Quantity::Goodput, "goodput goodtokenspers"),
    (
        Quantity::OutputRate,
        "throughput outputthroughput tokenspers tokenspersecond outputtokenspersecond tokenss tps",
    ),
    (Quantity::TotalRate, "totalthroughput totaltokenthroughput"),
    (Quantity::UserRate, "userrate tokenspersperuser perusertokenspers"),
    (Quantity::TaskRate, "requestspers taskspers requestthroughput qps rps"),
    (Quantity::Attainment, "sloattainment"),
    (Quantity::Seconds, "duration seconds"),
    (Quantity::Entered, "requests tasks"),
    (Quantity::Concurrency, "users"),
];
/// Keys that say whose claim it is.
const NOTES: [&str; 6] = ["source", "vendor", "note", "name", "date", "title"];
const ADVICE: &str = "Use output_tokens_per_s, goodput_tokens_per_s, user_tokens_per_s, requests_per_s, attainment, \
                      success_rate, a latency such as ttft_p95, concurrency or duration";

impl Reader {
    /// The argument is a file, or else the figures themselves, apart by commas.
    pub fn claim(&mut self, argument: &str) -> Result<Claim> {
        let is_inline = argument.contains('=') && !Path::new(argument).exists();
        let claim = if is_inline {
            // A comma before a digit is part of a number.
            let breaks = argument
                .match_indices(',')
                .map(|(at, _)| at)
                .filter(|&at| !argument[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
            let mut lines = argument.to_owned();
            breaks.for_each(|at| lines.replace_range(at..=at, "\n"));
            figures(pairs_in(&lines)).map_err(|problem| Error::new("--claim", problem))?
        } else {
            self.read(Path::new(argument), |reader, input| {
                if let Some((parse, _)) = recognise::tool(input)? {
                    return Ok(parse(reader, input)?
                        .log
                        .reported
                        .into_iter()
                        .map(|(name, it)| (name, it.value))
                        .collect());
                }
                let text = input.whole_text()?;
                let tree = if input.kind()? == Kind::Json {
                    json::all(input)?.pop()
                } else {
                    toml::from_str(&text).ok()
                };
                let mut pairs = Vec::new();
                match &tree {
                    Some(tree) => flatten("", tree, &mut pairs),
                    None => pairs = pairs_in(&text),
                }
                figures(pairs).map_err(|problem| input.error(problem))
            })?
        };
        Some(claim)
            .filter(|claim| !claim.is_empty())
            .ok_or_else(|| Error::new(argument, format!("it claims nothing. {ADVICE}")))
    }
}

/// Lines of `name = value` or `name: value`, whose values need no quotes.
fn pairs_in(text: &str) -> Vec<(String, String)> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let pairs = lines
        .filter(|line| !line.is_empty() && !line.starts_with('['))
        .map(|line| line.split_once(['=', ':']).unwrap_or((line, "")));
    pairs
        .map(|(name, value)| (name.trim().to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()))
        .collect()
}

fn flatten(path: &str, value: &Value, pairs: &mut Vec<(String, String)>) {
    match value {
        Value::Object(fields) => {
            for (key, value) in fields {
                let is_wrapper = matches!(&**key, "claim" | "claims" | "figures" | "value");
                flatten(&if is_wrapper { path.into() } else { format!("{path} {key}") }, value, pairs);
            }
        }
        _ => pairs.push((path.trim().to_owned(), json::setting(value).unwrap_or_default())),
    }
}

fn figures(pairs: Vec<(String, String)>) -> std::result::Result<Claim, String> {
    let mut claim = Claim::new();
    for (name, text) in pairs.into_iter().filter(|(name, _)| !NOTES.contains(&&*simplified(name))) {
        let (quantity, unit) = quantity(&name)
            .ok_or_else(|| format!("`{name:.60}` is no figure that can be checked. {ADVICE}"))?;
        let value = value(quantity, unit, &text).map_err(|fix| format!("{name} = `{text:.60}`: {fix}"))?;
        if claim.insert(quantity, value).is_some() {
            return Err(format!("{quantity} is claimed twice. Keep one"));
        }
    }
    Ok(claim)
}

fn quantity(name: &str) -> Option<(Quantity, Option<Unit>)> {
    let (key, name) = (simplified(name), name.to_lowercase());
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let unit = words.iter().find_map(|word| Unit::named(word));
    let named = Quantity::NAMED.into_iter().find(|(_, name)| simplified(name) == key);
    if let Some((quantity, _)) =
        named.or(SYNONYMS.into_iter().find(|(_, names)| names.split(' ').any(|name| name == key)))
    {
        return Some((quantity, unit));
    }
    let (mut metric, mut stat) = (None, None);
    for word in words.into_iter().filter(|word| Unit::named(word).is_none()) {
        match word {
            "latency" | "e2el" => metric = metric.or(Some(Metric::E2e)),
            "median" => stat = Some(Stat::P50),
            "avg" | "average" => stat = Some(Stat::Mean),
            _ => match Metric::ALL.into_iter().find(|metric| metric.key() == word) {
                Some(found) => metric = Some(found),
                None => stat = Some(Stat::ALL.into_iter().find(|stat| stat.key() == word)?),
            },
        }
    }
    Some((Quantity::Latency(metric?, stat), unit))
}

fn value(quantity: Quantity, unit: Option<Unit>, text: &str) -> std::result::Result<f64, &'static str> {
    let (number, rest) = Decimal::split(text, DecimalMark::Point)
        .filter(|(number, _)| (0.0..1e15).contains(&number.to_f64()))
        .ok_or("give a number")?;
    let rest = rest.trim();
    match quantity {
        Quantity::Latency(..) | Quantity::Seconds => {
            let length = match unit.filter(|_| rest.is_empty()) {
                Some(unit) => number.to_nanos(unit),
                None => text.replace(' ', "").parse().ok(),
            };
            let length = length.ok_or("give a duration with its unit, as in 800ms")?;
            Ok(if quantity == Quantity::Seconds { length.secs() } else { length.millis() })
        }
        _ if quantity.is_share() => {
            let share = if rest == "%" { number.to_f64() / 100.0 } else { number.to_f64() };
            Some(share)
                .filter(|&share| share <= 1.0 && matches!(rest, "" | "%"))
                .ok_or("give a share, as in 99% or 0.99")
        }
        _ if rest.is_empty() || rest.ends_with("/s") && !rest.starts_with([',', '.', 'k', 'K', 'M']) => {
            Ok(number.to_f64())
        }
        _ => Err("give a plain number, as in 1200 or 1200.5"),
    }
}
