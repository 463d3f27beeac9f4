//! A claim: metrics that someone states, as `name = value`, or as a tool's summary.

use std::collections::BTreeMap;
use std::path::Path;

use ledger::{Metric, Quantity, Stat};
use serde_json::Value;
use words::typed;

use crate::input::Kind;
use crate::number::{Decimal, DecimalMark, Unit};
use crate::table::{look_up, simplified};
use crate::{Error, Reader, Result, json, recognise};

type Figures = BTreeMap<Quantity, f64>;

/// The metrics that someone states.
pub struct Claim {
    pub figures: Figures,
    /// Those that are written like 1.400, which is 1,400 in much of Europe.
    pub ambiguous: Vec<Quantity>,
}

const SYNONYMS: [(Quantity, &str); 12] = [
    (Quantity::Goodput, "goodput goodtokenspers 有效吞吐"),
    (
        Quantity::OutputRate,
        "throughput outputthroughput tokenspers tokenspersecond outputtokenspersecond tokenss tps 吞吐 吞吐量 输出吞吐",
    ),
    (Quantity::TotalRate, "totalthroughput totaltokenthroughput"),
    (Quantity::UserRate, "userrate tokenspersperuser perusertokenspers"),
    (Quantity::TaskRate, "requestspers taskspers requestthroughput qps rps"),
    (Quantity::Attainment, "sloattainment 达标率 合格率"),
    (Quantity::Seconds, "duration seconds 时长"),
    (Quantity::Entered, "requests tasks 请求数"),
    (Quantity::Concurrency, "users 并发 并发数"),
    (Quantity::InputsRate, "embeddingspers vectorspers documentspers"),
    (Quantity::AudioRate, "rtfx"),
    (Quantity::WordErrorRate, "wer 词错误率"),
];
/// Keys that say whose claim it is.
const NOTES: [&str; 6] = ["source", "vendor", "note", "name", "date", "title"];
const ADVICE: &str = "Use output_tokens_per_s, goodput_tokens_per_s, user_tokens_per_s, inputs_per_s, audio_seconds_per_s, requests_per_s, attainment, \
                      success_rate, a latency such as ttft_p95, concurrency or duration";

impl Reader {
    /// Reads a claim from the file that the argument names, or else from the argument itself, separated by commas.
    pub fn claim(&mut self, argument: &str) -> Result<Claim> {
        let plain = typed::plain(argument);
        let is_inline = plain.contains('=') && !Path::new(argument).exists();
        let claim = if is_inline {
            // A comma before a digit is part of a number.
            let mut lines = plain.clone();
            for (at, _) in plain.match_indices(',') {
                if !plain[at + 1..].starts_with(|c: char| c.is_ascii_digit()) {
                    lines.replace_range(at..=at, "\n");
                }
            }
            Claim::new(pairs_in(&lines), &lines).map_err(|problem| Error::new("--claim", problem))?
        } else {
            self.read(Path::new(argument), |reader, input| {
                if let Some((parse, _)) = recognise::tool(input)? {
                    let reported = parse(reader, input)?.log.reported;
                    let figures = reported.into_iter().map(|(name, it)| (name, it.value)).collect();
                    return Ok(Claim { figures, ambiguous: Vec::new() });
                }
                let text = input.whole_text()?;
                let is_json = input.kind()? == Kind::Json;
                let tree = if is_json { json::all(input)?.pop() } else { toml::from_str(&text).ok() };
                let text: String = text.chars().map(typed::narrow).collect();
                let mut pairs = Vec::new();
                match &tree {
                    Some(tree) => flatten("", tree, &mut pairs),
                    None => pairs = pairs_in(&text),
                }
                Claim::new(pairs, &text).map_err(|problem| input.error(problem))
            })?
        };
        if claim.figures.is_empty() {
            return Err(Error::new(argument, format!("it has no claim to check. {ADVICE}")));
        }
        Ok(claim)
    }
}

impl Claim {
    /// `written` is the claim's text, since a number in TOML or JSON has lost the zeros at its end.
    fn new(pairs: Vec<(String, String)>, written: &str) -> Result<Self, String> {
        let mut figures = Figures::new();
        for (name, text) in pairs.into_iter().filter(|(name, _)| !is_note(name)) {
            let (quantity, unit) = quantity(&name)
                .ok_or_else(|| format!("`{name:.60}` is not a metric that can be checked. {ADVICE}"))?;
            let value = value(quantity, unit, &typed::plain(&text))
                .map_err(|fix| format!("{name} = `{text:.60}`: {fix}"))?;
            if figures.insert(quantity, value).is_some() {
                return Err(format!("{quantity} is claimed twice. Keep one"));
            }
        }
        let is_ambiguous = |&(_, value): &(&Quantity, &f64)| {
            let mut numbers = written.split(|c: char| !c.is_ascii_digit() && c != '.');
            (1.0..1000.0).contains(value) && numbers.any(|number| number == format!("{value:.3}"))
        };
        let ambiguous = figures.iter().filter(is_ambiguous).map(|(&quantity, _)| quantity).collect();
        Ok(Self { figures, ambiguous })
    }
}

fn is_note(name: &str) -> bool {
    NOTES.contains(&&*simplified(name))
}

/// Lines of `name = value` or `name: value`, whose values need no quotes.
fn pairs_in(text: &str) -> Vec<(String, String)> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('['));
    let pairs = lines.map(|line| line.split_once(['=', ':']).unwrap_or((line, "")));
    pairs.map(|(name, value)| (name.trim().into(), value.trim().trim_matches(['"', '\'']).into())).collect()
}

fn flatten(path: &str, value: &Value, pairs: &mut Vec<(String, String)>) {
    match value {
        Value::Object(fields) => {
            for (key, value) in fields.iter().filter(|(key, _)| !is_note(key)) {
                let is_wrapper = matches!(&**key, "claim" | "claims" | "figures" | "value");
                flatten(&if is_wrapper { path.into() } else { format!("{path} {key}") }, value, pairs);
            }
        }
        _ => pairs.push((path.trim().to_owned(), json::text(value).unwrap_or_default())),
    }
}

/// The quantity that a name in a claim stands for, and any unit of time in the name.
fn quantity(name: &str) -> Option<(Quantity, Option<Unit>)> {
    let lower = name.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let unit = words.iter().find_map(|word| Unit::named(word));
    let named = Quantity::NAMED.into_iter().find(|(_, own)| simplified(own) == simplified(name));
    if let Some(quantity) = named.map(|(quantity, _)| quantity).or(look_up(&SYNONYMS, name)) {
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

fn value(quantity: Quantity, unit: Option<Unit>, text: &str) -> Result<f64, &'static str> {
    // A decimal comma is taken only where a point cannot be meant, as in 99,5 or 1.400,5.
    let is_whole = |&(number, rest): &(Decimal, &str)| {
        !rest.starts_with([',', '.']) && (!quantity.is_count() || number.to_count().is_some())
    };
    let readings = [DecimalMark::Point, DecimalMark::Comma].map(|mark| Decimal::split(text, mark));
    let (number, rest) = (readings.into_iter().flatten().find(is_whole).or(readings[0]))
        .filter(|(number, _)| (0.0..1e15).contains(&number.to_f64()))
        .ok_or("give a number")?;
    let rest = rest.trim();
    match quantity {
        Quantity::Latency(..) | Quantity::Seconds => {
            let length = match if rest.is_empty() { unit } else { Unit::named(rest) } {
                Some(unit) => number.to_nanos(unit),
                None => text.replace(' ', "").parse().ok(),
            };
            let length = length.ok_or("give a duration with its unit, as in 800ms")?;
            Ok(if quantity == Quantity::Seconds { length.secs() } else { length.millis() })
        }
        _ if quantity.is_share() => match (number.to_f64(), rest) {
            (share @ ..=1.0, "") => Ok(share),
            (percent @ ..=100.0, "%") => Ok(percent / 100.0),
            _ => Err("give a share, as in 99% or 0.99"),
        },
        _ if rest.is_empty()
            || rest.ends_with("/s") && !rest.starts_with([',', '.', 'k', 'K', 'M', '千', '亿']) =>
        {
            Ok(number.to_f64())
        }
        _ => Err("give a plain number, as in 1200 or 1200.5"),
    }
}
