//! Parsers for the values of options. An error says what to give instead.

use std::ops::RangeInclusive;

use audit::{Demand, HOURS_A_MONTH, Price, Rent};
use jiff::Timestamp;
use ledger::{Bursts, Nanos, Statistic, Step, Warmup};
use workload::LengthDistribution;

use crate::options::Parsed;

pub fn whole<const LEAST: u32, const MOST: u32>(text: &str) -> Parsed<u32> {
    let number = text.trim().parse().ok().filter(|number| (LEAST..=MOST).contains(number));
    number.ok_or_else(|| format!("give a whole number from {LEAST} to {MOST}"))
}

pub const MOST_CONCURRENCY: u32 = 1_000_000;

pub fn concurrency(text: &str) -> Parsed<u32> {
    whole::<1, MOST_CONCURRENCY>(text)
}

/// Whether a rate is the one that sends every request at once.
pub fn is_unlimited(text: &str) -> bool {
    ["inf", "infinity", "unlimited"].iter().any(|name| text.trim().eq_ignore_ascii_case(name))
}

pub fn rate(text: &str) -> Parsed<f64> {
    if is_unlimited(text) {
        return Err(
            "an unlimited rate is for a single run. To find the most throughput here, use --concurrency"
                .into(),
        );
    }
    within(text.trim().trim_end_matches("/s").trim_end_matches("requests").trim_end(), 1e-4..=1e6)
        .ok_or_else(|| "give requests per second, from 0.0001 to 1000000".into())
}

pub fn positive(text: &str) -> Parsed<f64> {
    within(text.trim().trim_end_matches(['x', '%']), 1e-6..=1e9).ok_or_else(|| "give a number above 0".into())
}

pub fn temperature(text: &str) -> Parsed<f64> {
    within(text.trim(), 0.0..=100.0).ok_or_else(|| "give a number from 0 to 100, as in 0.7".into())
}

pub fn percentiles(text: &str) -> Parsed<Vec<Statistic>> {
    const MOST: usize = 12;
    let all: std::collections::BTreeSet<Statistic> =
        text.split(',').map(str::parse).collect::<Parsed<_>>()?;
    if all.len() > MOST {
        return Err(format!("give at most {MOST} percentiles, as in 50,90,99.9"));
    }
    Ok(all.into_iter().collect())
}

pub fn score(text: &str) -> Parsed<f64> {
    within(text.trim(), -1e15..=1e15).ok_or_else(|| "give a number, as in 0.8".into())
}

pub fn turns(text: &str) -> Parsed<LengthDistribution> {
    let turns = text.parse().ok().filter(|turns: &LengthDistribution| turns.max() <= 1000);
    turns.ok_or_else(|| "give a number from 1 to 1000, or a range such as 2..6".into())
}

/// Two rates, as in `2..20`.
pub fn ramp(text: &str) -> Parsed<[f64; 2]> {
    match rates(text) {
        Some(rates) if text.contains("..") && rates != [0.0; 2] => Ok(rates),
        _ => Err("give two rates in requests per second, as in 2..20".into()),
    }
}

/// One rate or two. One stands for both ends.
fn rates(text: &str) -> Option<[f64; 2]> {
    let (from, to) = text.split_once("..").unwrap_or((text, text));
    Some([within(from.trim(), 0.0..=1e6)?, within(to.trim(), 0.0..=1e6)?])
}

pub fn steps(text: &str) -> Parsed<Vec<Step>> {
    const ADVICE: &str = "give each step's rate and length, as in 2:30s,2..10:1m,10:30s";
    let mut steps = Vec::new();
    for step in text.split(',') {
        let (rate, length) = step.split_once(':').ok_or(ADVICE)?;
        let [from, to] = rates(rate).ok_or(ADVICE)?;
        steps.push(Step { from, to, length_ns: some_time(length)? });
    }
    let sends = steps.iter().any(|step| step.from + step.to > 0.0);
    if sends { Ok(steps) } else { Err("give some step a rate above 0".into()) }
}

pub fn bursts(text: &str) -> Parsed<Bursts> {
    const ADVICE: &str =
        "give a factor above 1, a burst's mean length from 10ms, and a longer mean spacing, as in 5x:2s:20s";
    let [factor, length, every] = text.split(':').collect::<Vec<_>>()[..] else { return Err(ADVICE.into()) };
    let bursts = Bursts {
        factor: positive(factor).map_err(|_| ADVICE)?,
        length_ns: length.parse()?,
        every_ns: every.parse()?,
    };
    let is_sound =
        bursts.factor > 1.0 && (Nanos::from_millis(10)..bursts.every_ns).contains(&bursts.length_ns);
    if is_sound { Ok(bursts) } else { Err(ADVICE.into()) }
}

/// A time of day, as minutes after midnight.
pub fn time_of_day(text: &str) -> Parsed<f64> {
    let time =
        jiff::civil::Time::strptime("%H:%M", text.trim()).map_err(|_| "give a time of day, as in 06:30")?;
    Ok(f64::from(time.hour()) * 60.0 + f64::from(time.minute()))
}

/// The shape of a gamma distribution.
pub fn shape(text: &str) -> Parsed<f64> {
    within(text.trim(), 0.01..=1e6)
        .ok_or_else(|| "give a number from 0.01 (very bursty) to 1000000 (even)".into())
}

/// A duration above zero.
pub fn some_time(text: &str) -> Parsed<Nanos> {
    at_least(text, Nanos(1), "give a duration above zero")
}

/// The time between two scrapes of a real server.
pub fn scrape_interval(text: &str) -> Parsed<Nanos> {
    at_least(text, Nanos::from_millis(50), "scraping that often would load the server. Give 50ms or more")
}

/// The period of something in a simulated cluster.
pub fn period(text: &str) -> Parsed<Nanos> {
    at_least(text, Nanos::from_millis(100), "give 100ms or more")
}

fn at_least(text: &str, least: Nanos, advice: &str) -> Parsed<Nanos> {
    let length = text.parse()?;
    if length >= least { Ok(length) } else { Err(advice.into()) }
}

pub fn warmup(text: &str) -> Parsed<Warmup> {
    match (text.trim().parse::<u32>(), text.parse()) {
        (Ok(tasks), _) => Ok(Warmup::Requests(tasks.into())),
        (_, Ok(length)) => Ok(Warmup::Duration(length)),
        _ => Err("give a number of requests or a duration, as in 8 or 10s; 0 sends none".into()),
    }
}

/// A time with its zone, or in Unix seconds.
pub fn instant(text: &str) -> Parsed<Timestamp> {
    const ADVICE: &str = "give Unix seconds, or a time with its zone, as in YYYY-MM-DDT09:00:00Z";
    let unix = within(text.trim().trim_start_matches('@'), 1e9..=4e9)
        .map(|seconds| Timestamp::from_microsecond((seconds * 1e6).round() as i64));
    soon(unix.unwrap_or_else(|| text.trim().parse()).map_err(|_| ADVICE)?)
}

/// Refuses a time over a month away, which is most likely a mistake in the year or the unit.
pub fn soon(at: Timestamp) -> Parsed<Timestamp> {
    let is_near = at.as_second() > 0 && at.duration_since(Timestamp::now()).as_hours() < 31 * 24;
    if is_near { Ok(at) } else { Err("give a time within the next month".into()) }
}

/// The name of a run or a class. It must be safe in a header and in a folder's name.
pub fn run_id(text: &str) -> Parsed<String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if !is_plain || text.bytes().all(|byte| byte == b'.') || text.len() > 48 {
        return Err("use 1 to 48 letters, digits, dots, dashes and underscores".into());
    }
    Ok(text.into())
}

/// `5%` or `0.05`.
pub fn share(text: &str) -> Parsed<f64> {
    share_up_to(text, 1.0)
        .ok_or_else(|| "give a share with its % sign, or from 0 to 1, as in 95% or 0.95".into())
}

/// A share above 1 needs its % sign, since 10 may be meant as 10%.
pub fn share_up_to(text: &str, most: f64) -> Option<f64> {
    match text.trim().strip_suffix('%') {
        // Moving the point in the text gives the same number as typing it so.
        Some(percent) => within(&format!("{}e-2", percent.trim()), 0.0..=most),
        None => within(text.trim(), 0.0..=1.0),
    }
}

pub fn required_share(text: &str) -> Parsed<f64> {
    Some(share(text)?).filter(|&share| share > 0.0 && share < 1.0).ok_or_else(|| {
        "give a share above 0 and below 100%, as in 99.9%; no test can prove that every request meets the SLO".into()
    })
}

pub fn positive_share(text: &str) -> Parsed<f64> {
    Some(share(text)?)
        .filter(|&share| share > 0.0)
        .ok_or_else(|| "give a share above 0, as in 0.7 or 70%".into())
}

pub fn demand(text: &str) -> Parsed<Demand> {
    let read = |(count, unit): (f64, &str)| {
        let (what, period) = match unit.to_ascii_lowercase().as_str() {
            "" => return Some(Demand::GoodTokensPerS(count)),
            "rps" | "qps" => ("requests", "s"),
            "rpm" => ("requests", "min"),
            _ => unit.split_once('/')?,
        };
        let rate = count / seconds_in(period)?;
        match what.trim() {
            "" | "tokens" | "tok" => Some(Demand::GoodTokensPerS(rate)),
            "tasks" | "requests" | "req" | "searches" => Some(Demand::GoodTasksPerS(rate)),
            "inputs" | "vectors" | "documents" => Some(Demand::GoodInputsPerS(rate)),
            "audio-seconds" => Some(Demand::GoodAudioSecondsPerS(rate)),
            "audio-minutes" => Some(Demand::GoodAudioSecondsPerS(rate * 60.0)),
            "audio-hours" => Some(Demand::GoodAudioSecondsPerS(rate * 3600.0)),
            _ => None,
        }
    };
    amount(text).filter(|(count, _)| *count > 0.0).and_then(read).ok_or_else(|| {
        "give good output tokens or requests in a period (s, min, h, day, month or year), as in 40requests/s or \
         300000tokens/min. A vendor's TPM often counts input too, so give its output part. For embeddings, rerank and \
         transcription, give it as in 2000inputs/s or 600audio-hours/day"
            .into()
    })
}

fn seconds_in(period: &str) -> Option<f64> {
    Some(match period.trim() {
        "s" => 1.0,
        "min" => 60.0,
        "h" | "hr" | "hour" => 3600.0,
        "d" | "day" => 24.0 * 3600.0,
        "mo" | "month" => HOURS_A_MONTH * 3600.0,
        "y" | "yr" | "year" => 8760.0 * 3600.0,
        _ => return None,
    })
}

/// An amount of money, with any currency that stands before or after it.
fn money(text: &str) -> Option<(f64, Option<String>)> {
    let number = text.trim_start_matches(|c: char| !c.is_numeric() && !"-.－。．".contains(c));
    let (amount, after) = amount(number).filter(|(_, after)| !after.contains(char::is_numeric))?;
    let currency =
        [text[..text.len() - number.len()].trim(), after].into_iter().find(|name| !name.is_empty());
    Some((amount, currency.map(str::to_owned)))
}

pub fn rent(text: &str) -> Parsed<Rent> {
    const ADVICE: &str = "give a replica's price and its period (s, min, h, day, month or year), as in 2.50/h or \
                          '$1800/month'; or each GPU's, as in 2.50/gpu/h";
    let mut parts: Vec<_> = text.split('/').map(str::trim).collect();
    let units = parts.split_off(1).join("/").to_lowercase();
    let (of_gpu, periods): (Vec<_>, Vec<_>) = units.split(['/', '-', ' ']).partition(|&unit| unit == "gpu");
    let [period] = periods[..] else { return Err(ADVICE.into()) };
    let hours = seconds_in(period).ok_or(ADVICE)? / 3600.0;
    let (amount, currency) = money(parts[0]).filter(|(amount, _)| *amount > 0.0).ok_or(ADVICE)?;
    Ok(Rent { per_hour: amount / hours, currency, is_per_gpu: !of_gpu.is_empty() })
}

/// A code of three letters or a symbol, and so not a unit such as `%`, `k` or `/1k`.
fn is_currency(name: &str) -> bool {
    let is_code = name.len() == 3 && name.chars().all(|c| c.is_ascii_alphabetic());
    let is_symbol = name.chars().count() <= 3 && name.ends_with(|c: char| c == '$' || !c.is_ascii());
    is_code || (is_symbol && !name.contains('/'))
}

pub fn price(text: &str) -> Parsed<Price> {
    const ADVICE: &str = "give the prices of a million tokens, each once, as in input=1,output=3 or input=1,output=3,cached=0.1. \
        For other requests, give input=0.02, requests=2 for a thousand, or minute=0.006 for a minute of audio";
    let (mut amounts, mut currency) = ([None; 5], None);
    for part in text.split(',') {
        let (name, amount) = part.split_once('=').ok_or(ADVICE)?;
        let is_named = |keys: &&str| keys.split(' ').any(|key| key.eq_ignore_ascii_case(name.trim()));
        let place = ["input", "cached", "output", "requests searches", "minute audio"]
            .iter()
            .position(is_named)
            .ok_or(ADVICE)?;
        let amount = amount.trim().trim_end_matches("/M").trim_end_matches("/1M");
        let (amount, own) =
            money(amount).filter(|(_, own)| own.as_deref().is_none_or(is_currency)).ok_or(ADVICE)?;
        let own = own.map(|name| name.to_uppercase());
        if amounts[place].replace(amount).is_some() {
            return Err(ADVICE.into());
        }
        if own.is_some_and(|own| *currency.get_or_insert(own.clone()) != own) {
            return Err("give all the prices in one currency".into());
        }
    }
    let [input, cached, output, requests, minute] = amounts;
    if input.is_none() && cached.or(output).is_some() {
        return Err(ADVICE.into());
    }
    Ok(Price { input, cached, output, requests, minute, currency })
}

/// The prices of requests that generate text.
pub fn token_price(text: &str) -> Parsed<Price> {
    price(text).and_then(|price| price.check_for(ledger::Units::default()).map(|()| price))
}

/// An amount of energy with its unit, in joules.
pub fn energy(text: &str) -> Parsed<f64> {
    let (amount, unit) = amount(text)
        .filter(|(amount, _)| *amount > 0.0)
        .ok_or("give an amount with its unit, as in 1.2kWh")?;
    let units =
        [("J", 1.0), ("kJ", 1e3), ("MJ", 1e6), ("Wh", 3.6e3), ("kWh", 3.6e6), ("kwh", 3.6e6), ("wh", 3.6e3)];
    match units.into_iter().find(|(name, _)| *name == unit) {
        Some((_, joules)) => Ok(amount * joules),
        None if ["", "w", "kw", "watts"].contains(&&*unit.to_lowercase()) => {
            Err(import::Reader::RATED.into())
        }
        None => Err("use J, kJ, MJ, Wh or kWh, as in 1.2kWh".into()),
    }
}

pub fn memory(text: &str) -> Parsed<fleet::Memory> {
    let (idle, each) = text.split_once(':').ok_or(
        "give the share of memory used when idle and the share for each 1,000 tokens, as in 55%:0.4%",
    )?;
    Ok(fleet::Memory { idle: share(idle)?, per_1k_tokens: share(each)? })
}

pub fn bytes(text: &str) -> Parsed<f64> {
    fleet::hpa::quantity(&text.into())
        .filter(|&bytes| bytes >= 1.0)
        .ok_or_else(|| "give a size such as 16Gi or 80G".into())
}

/// The name of a Kubernetes object.
pub fn object_name(text: &str) -> Parsed<String> {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_valid = text.len() <= 63
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|it| is_plain(it) || it == '-');
    if is_valid {
        Ok(text.into())
    } else {
        Err("use up to 63 lower-case letters, digits and inner dashes".into())
    }
}

pub fn pair(text: &str) -> Parsed<(String, String)> {
    let pair = text.split_once('=').map(|(left, right)| (left.trim().to_owned(), right.trim().to_owned()));
    pair.filter(|(left, right)| !left.is_empty() && !right.is_empty())
        .ok_or_else(|| "write a pair, as in ttft_ms=first".into())
}

/// A number, and the text after it.
fn amount(text: &str) -> Option<(f64, &str)> {
    let unit = text.trim().trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    Some((within(text.trim().strip_suffix(unit)?, 0.0..=1e15)?, unit.trim()))
}

fn within(text: &str, range: RangeInclusive<f64>) -> Option<f64> {
    text.parse().ok().filter(|number| range.contains(number))
}

/// An address to listen on. A port alone is on loopback.
pub fn listen_address(text: &str) -> Parsed<std::net::SocketAddr> {
    let port = text
        .trim_start_matches("localhost")
        .trim_start_matches(':')
        .parse::<u16>()
        .map(|port| ([127, 0, 0, 1], port).into());
    port.or_else(|_| text.parse())
        .map_err(|_| "give a port such as 9464, or an address such as 0.0.0.0:9464".into())
}

/// Parses an option that a sweep may list, where a list is not wanted.
pub fn single<T>(parse: fn(&str) -> Parsed<T>) -> impl Fn(&str) -> Parsed<T> {
    move |text| match parse(text) {
        Err(_) if text.split(',').all(|part| parse(part).is_ok()) => {
            Err("give one value. For a list, use `goodput sweep`".into())
        }
        parsed => parsed,
    }
}
