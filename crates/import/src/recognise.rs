//! Which kind of log a file or a folder holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::imported::Tasks;
use crate::input::{Input, Kind};
use crate::requests::Unread;
use crate::table::IGNORE;
use crate::tools::{
    aiperf, genai_bench, genai_perf, guidellm, inference_perf, llmperf, locust, printed, server_log, summary,
    vllm,
};
use crate::{Error, Imported, Labels, Reader, Result, json, limits, requests, trace};

/// What a file holds. Where a folder has several files, the greatest of these is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Contents {
    Table,
    Summary,
    Records,
}

/// Said in place of a table's error, which would send the user to mend a file that is sound.
const AGENT_TRACE: &str = "it is a trace of agents' sessions, not a log of results. Replay it against a server with \
                           `goodput run --trace`, and report on that run";

type Parse = fn(&mut Reader, &Input) -> Result<Imported>;

/// Each tool's file, by the keys of its first object.
const TOOLS: &[(&[&str], Parse, Contents)] = &[
    (&["figures", "findings", "provenance"], refuse_report, Contents::Summary),
    (&["kind", "axis", "findings"], refuse_report, Contents::Summary),
    (&["kind", "axis", "sweeps"], refuse_report, Contents::Summary),
    (&["kind", "ranking", "winner"], refuse_report, Contents::Summary),
    (&["metadata", "metrics"], aiperf::records, Contents::Records),
    (&["benchmarks"], guidellm::read, Contents::Records),
    (&["start_time", "end_time", "info"], inference_perf::records, Contents::Records),
    (&["ttft_s", "end_to_end_latency_s", "number_output_tokens"], llmperf::records, Contents::Records),
    (&["queued_ts", "first_token_ts", "last_token_ts"], server_log::read, Contents::Records),
    (&["duration", "completed", "output_throughput"], vllm::read, Contents::Records),
    (&["ttfts", "output_lens"], vllm::read, Contents::Records),
    (&["request_throughput", "request_latency"], aiperf::summary, Contents::Summary),
    (&["load_summary", "successes"], inference_perf::summary, Contents::Summary),
    (&["results_num_completed_requests"], llmperf::summary, Contents::Summary),
    (&["records", "input_config"], aiperf::summary, Contents::Summary),
    (&["aggregated_metrics"], genai_bench::read, Contents::Records),
    (&["experiments", "service_kind"], genai_perf::read, Contents::Records),
    (&["Succeed requests", "Request throughput (req/s)"], summary::evalscope, Contents::Summary),
    (&["Success Requests", "Total Requests"], summary::evalscope, Contents::Summary),
    (&["config", "results", "start_time", "system"], summary::inference_benchmarker, Contents::Summary),
];

impl Reader {
    /// Reads production records, a table of requests or another tool's result, or a folder that holds one.
    pub fn log(&mut self, path: &Path) -> Result<Imported> {
        let of_records = |(log, records)| Imported::new(log, Tasks::Records(records), Unread::default());
        if self.holds_records(path) {
            return self.records(path).map(of_records);
        }
        let path = if path.is_dir() { self.only_log_in(path)? } else { path.into() };
        let input = Input::peek(&path, self.options.encoding)?;
        if !path.is_file()
            && let Some(records) = self.records_of_pipe(&input)
        {
            return records.map(of_records);
        }
        let mut input = input.complete()?;
        input.label_fields = self.options.label_fields().map(str::to_owned).collect();
        let place = self.digests.len();
        let (mut imported, part) = self.read_input(input, |reader, input| {
            let imported = match tool(input)? {
                Some((parse, _)) if reader.options.map.iter().all(|(field, _)| field == IGNORE) => {
                    parse(reader, input)
                }
                _ => requests::read(input, &reader.options).map_err(|error| {
                    let is_trace = reader.options.map.is_empty() && trace::is_weka(input);
                    if is_trace { input.error(AGENT_TRACE) } else { error }
                }),
            };
            Ok((imported?, input.part.clone()))
        })?;
        log::debug!("{}: read as {}", path.display(), imported.log.format);
        imported.log.findings.extend(imported.unread.finding(&self.options.map));
        imported.labels = Labels::new(&self.options, &imported.log.configuration);
        if imported.log.run_id.is_empty() {
            let part = part.map(|part| format!("#{part}")).unwrap_or_default();
            imported.log.run_id = format!("{:.12}{part}", self.digests[place].1);
        }
        Ok(imported)
    }

    /// The JSON of one of goodput's own reports, if that is what the file may hold.
    pub fn worksheet(path: &Path) -> Result<Option<serde_json::Value>> {
        // A pipe can be read only once, so it is not looked into first.
        if path.exists() && !path.is_file() || Self::default().holds_records(path) {
            return Ok(None);
        }
        let input = Input::open(path, None)?;
        if input.kind()? != Kind::Json {
            return Ok(None);
        }
        let keys = first_keys(&input)?;
        Ok(if keys.is_empty() || keys.contains_key("findings") || keys.contains_key("sweeps") {
            json::all(&input)?.pop()
        } else {
            None
        })
    }

    /// The files of a folder that hold the most: records, or else summaries, or else tables.
    pub(crate) fn likeliest_logs(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let unreadable = |cause| Error::new(folder.display(), format!("{cause}. Check the path"));
        let entries = folder.read_dir().map_err(unreadable)?;
        let contents = |path: &Path| {
            if let Ok(Some((_, contents))) = tool(&Input::open(path, self.options.encoding).ok()?) {
                return Some(contents);
            }
            let name = path.to_string_lossy();
            let ends = [".csv", ".tsv", ".jsonl", ".xlsx", ".parquet"];
            ends.iter().any(|end| name.trim_end_matches(".gz").ends_with(end)).then_some(Contents::Table)
        };
        let mut by_contents = BTreeMap::<_, Vec<_>>::new();
        for path in entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()) {
            if let Some(contents) = contents(&path) {
                by_contents.entry(contents).or_default().push(path);
            }
        }
        let mut logs = by_contents.into_values().next_back().unwrap_or_default();
        logs.sort();
        Ok(logs)
    }

    fn only_log_in(&self, folder: &Path) -> Result<PathBuf> {
        let refuse = |problem: &str| Error::new(folder.display(), problem);
        match &self.likeliest_logs(folder)?[..] {
            [only] => Ok(only.clone()),
            [] => {
                Err(refuse("it holds neither a goodput run nor a log. Name a run's folder, or a result file"))
            }
            several => {
                let names: Vec<_> =
                    several.iter().take(12).filter_map(|path| path.file_name()?.to_str()).collect();
                Err(refuse(&format!("it holds several logs ({}). Name one", names.join(", "))))
            }
        }
    }
}

/// The reader for a file, and what it holds, if it is a known tool's.
pub(crate) fn tool(input: &Input) -> Result<Option<(Parse, Contents)>> {
    match input.kind()? {
        Kind::Json => {
            let keys = first_keys(input)?;
            let found = TOOLS.iter().find(|(needed, ..)| needed.iter().all(|key| keys.contains_key(*key)));
            Ok(found.map(|&(_, parse, contents)| (parse, contents)))
        }
        Kind::Text if printed::is_summary(&input.first_text(1 << 20)?) => {
            Ok(Some((printed::read, Contents::Summary)))
        }
        Kind::Text if locust::is_stats(&input.first_text(4096)?) => {
            Ok(Some((locust::read, Contents::Summary)))
        }
        _ => Ok(None),
    }
}

/// The keys of a file's first object. There are none where the JSON is broken, which the table's reader then
/// reports with its place.
fn first_keys(input: &Input) -> Result<BTreeMap<String, IgnoredAny>> {
    let keys = |text: &str| {
        let text = json::without_nan(text.trim_start().trim_start_matches('['));
        BTreeMap::deserialize(&mut serde_json::Deserializer::from_str(&text)).ok()
    };
    let first_line = limits::lines(input.text()?).map_while(Result::ok).find(|line| !json::is_comment(line));
    match first_line.as_deref().and_then(keys) {
        Some(keys) => Ok(keys),
        None => Ok(keys(&json::without_comments(input.whole_text()?)).unwrap_or_default()),
    }
}

fn refuse_report(_: &mut Reader, input: &Input) -> Result<Imported> {
    let fix = "`goodput verify` checks it, and `goodput report` takes the log that it names";
    Err(input.error(format!("it is a JSON report, not a log. {fix}")))
}
