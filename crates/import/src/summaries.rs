//! Tables with a row for each run: its load, its server's settings, and its totals.

use std::path::Path;

use ledger::{InputTokens, LoadSummary, Metric, Offered, OutputTokens, Statistic};
use words::{Finding, finding, list};

use crate::columns::Name;
use crate::table::{Cells, Column, Field, Header, Kind, Row, Schema, Table, look_up, simplified, unit_of};
use crate::{Input, Reader, Result};

/// Each row is simulated thousands of times.
pub(crate) const MOST_ROWS: usize = 500;

pub(crate) const CONCURRENCY: Field = Field::count(
    "concurrency",
    "concurrency maxconcurrency users concurrentusers concurrentrequests 并发 并发数 并发度 并发用户数 并发请求数",
);
pub(crate) const RATE: Field = Field::number("rate", "rate requestrate qps rps 请求速率");
pub(crate) const REQUESTS: Field =
    Field::count("requests", "requests numrequests numprompts completed 请求数");
pub(crate) const INPUT: Field = Field::number(
    "input_tokens",
    "inputtokens prompttokens inputlen inputlength isl 输入长度 输入token数 输入词元数",
);
pub(crate) const OUTPUT: Field = Field::number(
    "output_tokens",
    "outputtokens meanoutputtokens outputlen outputlength osl 输出长度 输出token数 输出词元数",
);
/// These two are rates, whose headings may end in `s` as a time's does.
pub(crate) const OUTPUT_RATE: Field = Field::time(
    "output_tok_s",
    "outputtok outputtokens outputtokensper outputthroughput outputthroughputtok outputthroughputtoken \
     outputthroughputtokens outputtokenthroughput outputtokenthroughputtok outputtokenthroughputtokens outputtps \
     输出吞吐 输出吞吐量 输出吞吐token 输出吞吐tokens 输出吞吐量token 输出吞吐量tokens 系统每秒输出词元 每秒输出词元 \
     系统每秒输出token 每秒输出token 每秒输出token数",
);
pub(crate) const REQUEST_RATE: Field =
    Field::time("requests_s", "requests requestsper req requestthroughput requestthroughputreq");
pub(crate) const TTFT_MEAN: Field = Field::time("ttft_mean", "ttftmean meanttft ttftavg avgttft 平均ttft");
pub(crate) const E2E_MEAN: Field = Field::time("e2e_mean", "e2emean meane2e meane2el e2eavg avge2e");

const SCHEMA: Schema = Schema {
    fields: &[
        CONCURRENCY,
        RATE,
        REQUESTS,
        INPUT,
        Field::number("prefix_tokens", "prefixtokens prefixlen prefixlength 前缀长度"),
        Field::count("prefix_groups", "prefixgroups prefixes numprefixes"),
        OUTPUT,
        Field::count("slots", "slots maxnumseqs maxbatchsize maxrunningrequests batchsize 批大小"),
        Field::count("token_budget", "tokenbudget maxnumbatchedtokens chunkedprefillsize"),
        Field::count("kv_tokens", "kvtokens kvcachetokens maxtotaltokens"),
        Field::text("prefix_cache", "prefixcache prefixcaching enableprefixcaching 前缀缓存"),
        Field::count("replicas", "replicas 副本数"),
        Field::count("prefill_replicas", "prefillreplicas prefillnodes"),
        Field::count("decode_replicas", "decodereplicas decodenodes"),
        OUTPUT_RATE,
        REQUEST_RATE,
        TTFT_MEAN,
        Field::time("tpot_mean", "tpotmean meantpot tpotavg avgtpot 平均tpot"),
        E2E_MEAN,
    ],
    fewest: 3,
    advice: "A table of runs has the columns concurrency or rate, input_tokens, output_tokens, and some of output_tok_s, \
             ttft_mean_ms and tpot_mean_ms. Name others with --map",
};
const SWITCHES: &[(bool, &str)] =
    &[(true, "on true yes 1 enabled 开 开启 是"), (false, "off false no 0 disabled 关 关闭 否")];
/// Words of columns that only label a run, or give results that a fit has no use for.
const ASIDE: &str = "use repeat run seed duration time hit hits good goodput attainment share preemptions gap itl hardware gpu";

impl Reader {
    /// Reads a table of runs, with any warnings about the file. `None` if the file is something else.
    pub fn summaries(&mut self, path: &Path) -> Result<Option<(Vec<LoadSummary>, Vec<Finding>)>> {
        self.read(path, |reader, input| {
            let Ok(mut table) = Table::open(input, &SCHEMA, &reader.options.map) else { return Ok(None) };
            let latencies = add_latencies(&mut table.header);
            let has = |field| table.header.get(field).is_some();
            let has_totals = !latencies.is_empty() || has("output_tok_s") || has("requests_s");
            if !(has_totals
                && (has("concurrency") || has("rate"))
                && (has("input_tokens") || has("output_tokens")))
            {
                return Ok(None);
            }
            let (cells, header) = (table.cells(&reader.options)?, table.header.clone());
            let mut runs = Vec::new();
            let mut findings = table.each_row(|row| {
                runs.push(RunRow { input, row, header: &header, cells: &cells }.read(&latencies)?);
                Ok(())
            })?;
            if runs.len() > MOST_ROWS {
                return Err(input
                    .error(format!("it has {} runs, and a fit takes {MOST_ROWS}. Keep fewer", runs.len())));
            }
            let is_aside = |name: &str| Name::new(name).has(ASIDE) || Name::new(name).is_harmless("");
            let unread =
                list(header.unused().filter(|name| !is_aside(name)).map(|name| format!("`{name:.40}`")));
            findings.extend(unread.non_empty().map(finding::unread_settings));
            Ok(Some((runs, findings)))
        })
    }
}

/// Finds the columns of means and percentiles, such as `ttft_p99_ms`, `Median TPOT (ms)` or `首词元时间p95,秒`.
pub(crate) fn add_latencies(header: &mut Header) -> Vec<(Metric, Statistic, Column)> {
    let means = [(Metric::Ttft, "ttft_mean"), (Metric::Tpot, "tpot_mean"), (Metric::E2e, "e2e_mean")];
    let mut all: Vec<_> = means
        .iter()
        .filter_map(|&(metric, field)| Some((metric, Statistic::Mean, header.get(field)?)))
        .collect();
    for index in header.unused_indices().collect::<Vec<_>>() {
        let name = &header.names[index];
        if let Some((metric, statistic)) = metric_in(name).zip(statistic_in(name))
            && all.iter().all(|it| (it.0, it.1) != (metric, statistic))
        {
            let column = Column { index, field: "percentile", kind: Kind::Time, unit: unit_of(name) };
            header.columns.push(column);
            all.push((metric, statistic, column));
        }
    }
    all
}

/// The latency that a heading names.
fn metric_in(heading: &str) -> Option<Metric> {
    const NAMES: [(Metric, &str); 3] = [
        (Metric::Ttft, "ttft timetofirsttoken 首词元 首字 首token 首包"),
        (Metric::Tpot, "tpot timeperoutputtoken 每词元 每输出词元 每token 每输出token"),
        (Metric::E2e, "e2e endtoend requestlatency 端到端 完整响应"),
    ];
    let heading = simplified(heading);
    NAMES.into_iter().find(|(_, names)| names.split(' ').any(|name| heading.contains(name))).map(|it| it.0)
}

/// The statistic that a heading names. Chinese has no spaces, so a percentile may follow any letter of it.
fn statistic_in(heading: &str) -> Option<Statistic> {
    const NAMES: [(&str, &str); 9] = [
        ("median", "p50"),
        ("中位", " p50 "),
        ("avg", "mean"),
        ("average", "mean"),
        ("平均", " mean "),
        ("均值", " mean "),
        ("95分位", " p95 "),
        ("99分位", " p99 "),
        ("90分位", " p90 "),
    ];
    let plain: String = heading.chars().map(words::typed::narrow).flat_map(char::to_lowercase).collect();
    let plain = NAMES.iter().fold(plain, |text, (theirs, ours)| text.replace(theirs, ours));
    let parts = plain.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    parts.filter(|part| part.starts_with('p') || *part == "mean").find_map(|part| part.parse().ok())
}

/// One row of the table, with what is needed to read it.
pub(crate) struct RunRow<'a> {
    pub input: &'a Input,
    pub row: &'a Row,
    pub header: &'a Header,
    pub cells: &'a Cells,
}

impl RunRow<'_> {
    fn lacks(&self, what: &str) -> crate::Error {
        self.input.row_error(self.row.number, format!("it has no {what}. Fill it in, or remove the row"))
    }

    pub fn load(&self) -> Result<Offered> {
        // A benchmark writes an endless rate for a closed loop.
        let is_endless =
            self.row.text(self.header.get("rate")).is_some_and(|rate| rate.to_lowercase().starts_with("inf"));
        match (self.count("concurrency", 10_000)?, if is_endless { None } else { self.amount("rate")? }) {
            (Some(_), Some(_)) => {
                let problem =
                    "it has both a concurrency and a rate. Leave empty the one that did not set the load";
                Err(self.input.row_error(self.row.number, problem))
            }
            (Some(users), None) => Ok(Offered::Concurrency(users)),
            (None, Some(rate)) => Ok(Offered::Rate(rate.clamp(1e-3, 1e6))),
            (None, None) if is_endless => self.count("requests", u32::MAX)?.map(Offered::Concurrency).ok_or_else(|| {
                let problem = "its rate is endless, so every request was sent at once. Give their number in a column \
                               `requests`, or remove the row";
                self.input.row_error(self.row.number, problem)
            }),
            (None, None) => Err(self.lacks("concurrency or rate")),
        }
    }

    /// A mean length, in whole tokens.
    pub fn length(&self, field: &str) -> Result<Option<u32>> {
        Ok(self.amount(field)?.map(|tokens| tokens.round().clamp(1.0, 1e7) as u32))
    }

    /// The latencies that it gives, in seconds.
    pub fn latencies(
        &self,
        columns: &[(Metric, Statistic, Column)],
    ) -> Result<Vec<(Metric, Statistic, f64)>> {
        let mut latencies = Vec::new();
        for &(metric, statistic, column) in columns {
            let time = self.cells.time(self.row, Some(column))?.filter(|time| time.0 > 0);
            latencies.extend(time.map(|time| (metric, statistic, time.secs())));
        }
        Ok(latencies)
    }

    fn read(&self, columns: &[(Metric, Statistic, Column)]) -> Result<LoadSummary> {
        let (lacks, requests, load) =
            (|what| self.lacks(what), self.count("requests", u32::MAX)?, self.load()?);
        let length = |field| self.length(field);
        let input = length("input_tokens")?.ok_or_else(|| lacks("input_tokens"))?;
        let output = length("output_tokens")?.ok_or_else(|| lacks("output_tokens"))?;
        let prefix_tokens = length("prefix_tokens")?.unwrap_or(0);
        if let Some(column) = self.header.get("prefix_tokens").filter(|_| prefix_tokens > input) {
            return Err(self.cells.error(
                self.row,
                column,
                "is more than input_tokens. Count the prefix in the input too",
            ));
        }
        let mut latencies = self.latencies(columns)?;
        latencies.retain(|&(metric, ..)| output > 1 || metric != Metric::Tpot);
        let (prefill, decode) = (self.count("prefill_replicas", 4096)?, self.count("decode_replicas", 4096)?);
        if prefill.is_some() != decode.is_some() {
            return Err(lacks(if decode.is_some() { "prefill_replicas" } else { "decode_replicas" }));
        }
        let switch = self.header.get("prefix_cache").filter(|&column| self.row.text(Some(column)).is_some());
        let prefix_cache = switch.map(|column| {
            look_up(SWITCHES, self.row.get(column))
                .ok_or_else(|| self.cells.error(self.row, column, "is neither on nor off. Write one"))
        });
        Ok(LoadSummary {
            row: self.row.number,
            load,
            requests,
            input: InputTokens(input),
            prefix_tokens,
            prefix_groups: self.count("prefix_groups", u16::MAX.into())?.unwrap_or(1) as u16,
            output: OutputTokens(output),
            slots: self.count("slots", u32::MAX)?,
            token_budget: self.count("token_budget", u32::MAX)?,
            kv_tokens: self.count("kv_tokens", u32::MAX)?,
            prefix_cache: prefix_cache.transpose()?,
            replicas: decode.or(self.count("replicas", 4096)?).unwrap_or(1),
            prefill_replicas: prefill.unwrap_or(0),
            output_tokens_per_s: self
                .amount("output_tok_s")?
                .or(self.amount("requests_s")?.map(|rate| rate * f64::from(output))),
            latencies,
        })
    }

    /// A zero is taken as an empty cell, which tables write it for.
    pub fn count(&self, field: &str, most: u32) -> Result<Option<u32>> {
        let Some(column) = self.header.get(field) else { return Ok(None) };
        match self.cells.count(self.row, Some(column))? {
            Some(count) if count > most => {
                Err(self.cells.error(self.row, column, format!("is too many. Give at most {most}")))
            }
            count => Ok(count.filter(|&count| count > 0)),
        }
    }

    pub fn amount(&self, field: &str) -> Result<Option<f64>> {
        let Some(column) = self.header.get(field) else { return Ok(None) };
        match self.cells.number(self.row, column)? {
            Some((amount, "")) if (0.0..1e12).contains(&amount) => {
                Ok(Some(amount).filter(|&amount| amount > 0.0))
            }
            Some(_) => {
                Err(self.cells.error(self.row, column, "is not a plain number of 0 or more. Correct it"))
            }
            None => Ok(None),
        }
    }
}
