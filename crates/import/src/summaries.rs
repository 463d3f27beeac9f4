//! Tables with a row for each run: its load, its server's settings, and its totals.

use std::path::Path;

use ledger::{InputTokens, LoadSummary, Metric, Offered, OutputTokens, Statistic};
use words::{Finding, finding, list};

use crate::columns::Name;
use crate::table::{Cells, Column, Field, Header, Kind, Row, Schema, Table, look_up, unit_of, words};
use crate::{Input, Reader, Result};

/// Each row is simulated thousands of times.
const MOST_ROWS: usize = 500;

const SCHEMA: Schema = Schema {
    fields: &[
        Field::count("concurrency", "concurrency maxconcurrency users concurrentusers 并发 并发数"),
        Field::number("rate", "rate requestrate qps rps 请求速率"),
        Field::count("requests", "requests numrequests numprompts completed 请求数"),
        Field::number(
            "input_tokens",
            "inputtokens prompttokens inputlen inputlength isl 输入长度 输入token数",
        ),
        Field::number("prefix_tokens", "prefixtokens prefixlen prefixlength 前缀长度"),
        Field::count("prefix_groups", "prefixgroups prefixes numprefixes"),
        Field::number(
            "output_tokens",
            "outputtokens meanoutputtokens outputlen outputlength osl 输出长度 输出token数",
        ),
        Field::count("slots", "slots maxnumseqs maxbatchsize maxrunningrequests batchsize 批大小"),
        Field::count("token_budget", "tokenbudget maxnumbatchedtokens chunkedprefillsize"),
        Field::count("kv_tokens", "kvtokens kvcachetokens maxtotaltokens"),
        Field::text("prefix_cache", "prefixcache prefixcaching enableprefixcaching 前缀缓存"),
        Field::count("replicas", "replicas 副本数"),
        Field::count("prefill_replicas", "prefillreplicas prefillnodes"),
        Field::count("decode_replicas", "decodereplicas decodenodes"),
        // These two are rates, whose headings may end in `s` as a time's does.
        Field::time(
            "output_tok_s",
            "outputtok outputtokens outputtokensper outputthroughput outputthroughputtok \
             outputtokenthroughput outputtokenthroughputtok outputtokenthroughputtokens 输出吞吐",
        ),
        Field::time("requests_s", "requests requestsper req requestthroughput requestthroughputreq"),
        Field::time("ttft_mean", "ttftmean meanttft ttftavg avgttft 平均ttft"),
        Field::time("tpot_mean", "tpotmean meantpot tpotavg avgtpot 平均tpot"),
        Field::time("e2e_mean", "e2emean meane2e meane2el e2eavg avge2e"),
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

/// Finds the columns of means and percentiles, such as `ttft_p99_ms` or `Median TPOT (ms)`.
fn add_latencies(header: &mut Header) -> Vec<(Metric, Statistic, Column)> {
    let means = [(Metric::Ttft, "ttft_mean"), (Metric::Tpot, "tpot_mean"), (Metric::E2e, "e2e_mean")];
    let mut all: Vec<_> = means
        .iter()
        .filter_map(|&(metric, field)| Some((metric, Statistic::Mean, header.get(field)?)))
        .collect();
    for index in header.unused_indices().collect::<Vec<_>>() {
        let (name, metrics) = (
            &header.names[index],
            [(Metric::Ttft, "ttft"), (Metric::Tpot, "tpot"), (Metric::E2e, "e2e e2el")],
        );
        let metric = words(name).iter().find_map(|word| look_up(&metrics, word));
        let parts = name.split(|c: char| !c.is_alphanumeric() && c != '.');
        let statistic = parts
            .map(|part| part.to_lowercase().replace("median", "p50"))
            .find_map(|part| part.starts_with('p').then(|| part.parse::<Statistic>().ok()).flatten());
        if let Some((metric, statistic)) = metric.zip(statistic) {
            let column = Column { index, field: "percentile", kind: Kind::Time, unit: unit_of(name) };
            header.columns.push(column);
            all.push((metric, statistic, column));
        }
    }
    all
}

/// One row of the table, with what is needed to read it.
struct RunRow<'a> {
    input: &'a Input,
    row: &'a Row,
    header: &'a Header,
    cells: &'a Cells,
}

impl RunRow<'_> {
    fn read(&self, columns: &[(Metric, Statistic, Column)]) -> Result<LoadSummary> {
        let lacks = |what: &str| {
            self.input.row_error(self.row.number, format!("it has no {what}. Fill it in, or remove the row"))
        };
        // A benchmark writes an endless rate for a closed loop.
        let is_endless =
            self.row.text(self.header.get("rate")).is_some_and(|rate| rate.to_lowercase().starts_with("inf"));
        let requests = self.count("requests", u32::MAX)?;
        let load = match (
            self.count("concurrency", 10_000)?,
            if is_endless { None } else { self.amount("rate")? },
        ) {
            (Some(_), Some(_)) => {
                let problem =
                    "it has both a concurrency and a rate. Leave empty the one that did not set the load";
                return Err(self.input.row_error(self.row.number, problem));
            }
            (Some(users), None) => Offered::Concurrency(users),
            (None, Some(rate)) => Offered::Rate(rate.clamp(1e-3, 1e6)),
            (None, None) => Offered::Concurrency(
                requests.filter(|_| is_endless).ok_or_else(|| lacks("concurrency or rate"))?,
            ),
        };
        let length = |field| {
            Ok::<_, crate::Error>(self.amount(field)?.map(|tokens| tokens.round().clamp(1.0, 1e7) as u32))
        };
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
        let mut latencies = Vec::new();
        for &(metric, statistic, column) in columns {
            let time = self
                .cells
                .time(self.row, Some(column))?
                .filter(|time| time.0 > 0 && (output > 1 || metric != Metric::Tpot));
            latencies.extend(time.map(|time| (metric, statistic, time.secs())));
        }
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
    fn count(&self, field: &str, most: u32) -> Result<Option<u32>> {
        let Some(column) = self.header.get(field) else { return Ok(None) };
        match self.cells.count(self.row, Some(column))? {
            Some(count) if count > most => {
                Err(self.cells.error(self.row, column, format!("is too many. Give at most {most}")))
            }
            count => Ok(count.filter(|&count| count > 0)),
        }
    }

    fn amount(&self, field: &str) -> Result<Option<f64>> {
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
