//! Someone else's sweep: a table with a row for each load, or a folder with a log for each.

use std::path::{Path, PathBuf};

use ledger::{Arrival, Axis, Log, Metric, Offered, Pattern, Quantity, Reported, Shape, Stat, Statistic};
use words::{Finding, finding, list, phrase};

use crate::columns::Name;
use crate::summaries::{self, MOST_ROWS, RunRow, add_latencies};
use crate::table::{Column, Field, Schema, Table};
use crate::{Error, Reader, Result};

/// The columns that say what was measured.
const SETTINGS: [&str; 7] = ["model", "hardware", "precision", "server", "devices", "replicas", "slots"];

const SCHEMA: Schema = Schema {
    fields: &[
        summaries::CONCURRENCY,
        summaries::RATE,
        summaries::REQUESTS,
        summaries::INPUT,
        summaries::OUTPUT,
        summaries::OUTPUT_RATE,
        summaries::REQUEST_RATE,
        Field::time(
            "throughput",
            "throughput throughputtok throughputtoken throughputtokens tok tokens tokensper tps 吞吐 吞吐量 系统吞吐 \
             总吞吐 吞吐token 吞吐tokens 吞吐量token 吞吐量tokens",
        ),
        summaries::TTFT_MEAN,
        // The mean gap between tokens is the mean TPOT, though their percentiles differ.
        Field::time("tpot_mean", "tpotmean meantpot tpotavg avgtpot 平均tpot itlmean meanitl itlavg avgitl"),
        summaries::E2E_MEAN,
        Field::count("succeeded", "succeeded successful successfulrequests 成功数 成功请求数"),
        Field::count("failed", "failed failures errors failedrequests 失败 失败数 失败请求数"),
        Field::number("success_rate", "successrate successratio 成功率 请求成功率"),
        Field::number("error_rate", "errorrate failurerate failrate 错误率 失败率"),
        Field::text("model", "model 模型"),
        Field::text("hardware", "hardware gpu accelerator 硬件 显卡"),
        Field::text("precision", "precision dtype quantization quantisation 精度"),
        Field::text("server", "server engine backend 推理引擎"),
        Field::count("devices", "devices gpus numgpus gpucount 卡数"),
        Field::count("replicas", "replicas 副本数"),
        Field::count("slots", "slots maxnumseqs maxbatchsize maxrunningrequests"),
    ],
    fewest: 1,
    advice: "",
};
/// Words of columns that only label a run, or that follow from the others.
const ASIDE: &str =
    "repeat run seed duration seconds load name good goodput attainment result verdict evidence";

/// One row of a table of loads, as a log that holds only a summary.
pub struct LoadRow {
    pub row: u64,
    pub shape: Shape,
    pub log: Log,
}

impl Reader {
    /// Reads a table with a row for each load. `None` if the file is something else.
    pub fn load_table(&mut self, path: &Path) -> Result<Option<Vec<LoadRow>>> {
        self.read(path, |reader, input| {
            let Ok(None) = crate::recognise::tool(input) else { return Ok(None) };
            let Ok(mut table) = Table::open(input, &SCHEMA, &reader.options.map) else { return Ok(None) };
            let latencies = add_latencies(&mut table.header);
            let has = |field| table.header.get(field).is_some();
            let has_totals = !latencies.is_empty() || has("output_tok_s");
            if !(has_totals && (has("concurrency") || has("rate"))) {
                return Ok(None);
            }
            let (cells, header) = (table.cells(&reader.options)?, table.header.clone());
            let mut rows = Vec::new();
            let mut findings = table.each_row(|row| {
                if rows.len() == MOST_ROWS {
                    return Err(input.error(format!("it has more than {MOST_ROWS} loads. Keep fewer")));
                }
                rows.push(read(&RunRow { input, row, header: &header, cells: &cells }, &latencies)?);
                Ok(())
            })?;
            let unkept = latencies.iter().filter(|it| stat_of(it.1).is_none()).map(|it| header.name(it.2));
            let unread = header
                .unused()
                .filter(|name| !Name::new(name).has(ASIDE) && !Name::new(name).is_harmless(""));
            // Successes say nothing without the number that were sent.
            let alone = header.get("succeeded").filter(|_| header.get("requests").is_none());
            let unkept = unkept.chain(alone.map(|column| header.name(column)));
            let unread = list(unread.chain(unkept).map(|name| format!("`{name:.40}`")));
            findings.extend(unread.non_empty().map(finding::unread_table_columns));
            let vague = header.get("throughput").filter(|_| header.get("output_tok_s").is_none());
            findings.extend(
                vague.map(|column| finding::assumed_output_rate(format!("`{:.40}`", header.name(column)))),
            );
            rows.iter_mut().for_each(|row| row.log.findings.extend(findings.iter().cloned()));
            Ok(Some(rows))
        })
    }

    /// The logs of a folder that has several, or else its folders, in the order of their names.
    pub fn logs_in(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut logs = self.likeliest_logs(folder)?;
        if logs.is_empty() {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
            logs = shown.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
            logs.retain(|path| self.likeliest_logs(path).is_ok_and(|inside| !inside.is_empty()));
            logs.sort();
        }
        if logs.len() > MOST_ROWS {
            return Err(Error::new(
                folder.display(),
                format!("it holds more than {MOST_ROWS} logs. Keep fewer"),
            ));
        }
        Ok(logs)
    }
}

fn read(row: &RunRow, columns: &[(Metric, Statistic, Column)]) -> Result<LoadRow> {
    let pattern = match row.load()? {
        Offered::Concurrency(concurrency) => Pattern::Closed { concurrency },
        Offered::Rate(rate) => Pattern::Open { rate, arrival: Arrival::Poisson, max_in_flight: None },
    };
    let (input_tokens, output_tokens) = (row.length("input_tokens")?, row.length("output_tokens")?);
    let shape = Shape { input_tokens, output_tokens, batch: None };
    let findings: Vec<Finding> = vec![finding::summary_only(phrase::has_no_records())];
    let run_id = format!("row {}", row.row.number);
    let mut log =
        Log { format: "table of loads", run_id, pattern: Some(pattern), findings, ..Log::default() };
    for field in SETTINGS {
        log.configuration.set(field, row.row.text(row.header.get(field)));
    }
    log.configuration.set("input", shape.input_tokens);
    log.configuration.set("output", shape.output_tokens);
    let of_requests =
        row.amount("requests_s")?.zip(shape.output_tokens).map(|(rate, each)| rate * f64::from(each));
    let (entered, count) =
        (row.count("requests", u32::MAX)?, |field| row.cells.count(row.row, row.header.get(field)));
    let unsuccessful = entered.zip(count("succeeded")?).map(|(all, succeeded)| all.saturating_sub(succeeded));
    let totals = [
        (Quantity::OutputRate, row.amount("output_tok_s")?.or(of_requests).or(row.amount("throughput")?)),
        (
            Quantity::SuccessShare,
            share(row, "success_rate")?.or(share(row, "error_rate")?.map(|it| 1.0 - it)),
        ),
        (Quantity::Entered, entered.map(f64::from)),
        (Quantity::Failed, count("failed")?.or(unsuccessful).map(f64::from)),
    ];
    let latencies = row.latencies(columns)?.into_iter().filter_map(|(metric, statistic, seconds)| {
        Some((Quantity::Latency(metric, Some(stat_of(statistic)?)), Some(seconds * 1e3)))
    });
    let stated = totals.into_iter().chain(latencies);
    log.reported.extend(
        stated.filter_map(|(quantity, value)| Some((quantity, Reported { value: value?, definition: None }))),
    );
    Ok(LoadRow { row: row.row.number, shape, log })
}

/// A number is in percent if it or its heading has the sign, or if it is above 1.
fn share(row: &RunRow, field: &str) -> Result<Option<f64>> {
    let Some(column) = row.header.get(field) else { return Ok(None) };
    let Some((number, sign)) = row.cells.number(row.row, column)? else { return Ok(None) };
    if !(0.0..=100.0).contains(&number) || !["", "%", "％"].contains(&sign) {
        return Err(row.cells.error(row.row, column, "is not a share. Write it as in 99.5% or 0.995"));
    }
    let is_percent = !sign.is_empty() || number > 1.0 || row.header.name(column).contains(['%', '％']);
    Ok(Some(if is_percent { number / 100.0 } else { number }))
}

fn stat_of(statistic: Statistic) -> Option<Stat> {
    Stat::ALL.into_iter().find(|&stat| statistic == stat.into())
}

/// Each number in a log's name, with the kind of load that a word beside it names, as in `qps2.5` or `8_users`.
pub fn loads_in_name(name: &str) -> Vec<(Option<Axis>, f64)> {
    const WORDS: [(Axis, &str); 2] = [
        (Axis::Concurrency, "c cc con conc concurrency concurrent users user parallel 并发 并发数"),
        (Axis::Rate, "qps rps rate requestrate"),
    ];
    let chars: Vec<_> = name.to_lowercase().chars().collect();
    let kind = |c: &char| (c.is_ascii_digit() || *c == '.', c.is_alphabetic());
    let parts = chars.chunk_by(|a, b| kind(a) == kind(b)).filter(|part| kind(&part[0]) != (false, false));
    let parts: Vec<_> = parts.map(String::from_iter).collect();
    let axis_at = |at: Option<usize>| crate::table::look_up(&WORDS, parts.get(at?)?);
    let is_number =
        |at: usize| parts.get(at).is_some_and(|part| part.trim_matches('.').parse::<f64>().is_ok());
    let numbers = parts.iter().enumerate().filter_map(|(at, part)| {
        // A word between two numbers belongs to the second.
        let after = axis_at(Some(at + 1)).filter(|_| !is_number(at + 2));
        Some((axis_at(at.checked_sub(1)).or(after), part.trim_matches('.').parse::<f64>().ok()?))
    });
    numbers.filter(|&(_, load)| load > 0.0 && load <= 1e6).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_is_the_number_beside_its_word() {
        let named = |name| {
            Vec::from_iter(loads_in_name(name).into_iter().filter_map(|(axis, load)| Some((axis?, load))))
        };
        assert_eq!(named("in2048_out128_c4.json"), [(Axis::Concurrency, 4.0)]);
        assert_eq!(named("vllm-2.5qps-llama70b.json"), [(Axis::Rate, 2.5)]);
        assert_eq!(named("qps32.csv"), [(Axis::Rate, 32.0)]);
        assert_eq!(named("并发16.xlsx"), [(Axis::Concurrency, 16.0)]);
        assert_eq!(loads_in_name("run-8.csv"), [(None, 8.0)]);
    }
}
