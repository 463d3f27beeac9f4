//! Which kind of log a file or a folder holds.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::input::{Input, Kind};
use crate::tools::{aiperf, guidellm, inference_perf, llmperf, printed, server_log, vllm};
use crate::{Error, Imported, Reader, Result, json, limits, requests};

type Parse = fn(&mut Reader, &Input) -> Result<Imported>;

/// Each tool's file by the keys of its first object, and whether it can hold records.
const TOOLS: [(&[&str], Parse, bool); 11] = [
    (&["figures", "findings", "provenance"], own_worksheet, false),
    (&["metadata", "metrics"], aiperf::records, true),
    (&["benchmarks"], guidellm::read, true),
    (&["start_time", "end_time", "info"], inference_perf::records, true),
    (&["ttft_s", "end_to_end_latency_s", "number_output_tokens"], llmperf::records, true),
    (&["queued_ts", "first_token_ts", "last_token_ts"], server_log::read, true),
    (&["duration", "completed", "output_throughput"], vllm::read, true),
    (&["ttfts", "output_lens"], vllm::read, true),
    (&["request_throughput", "request_latency"], aiperf::summary, false),
    (&["load_summary", "successes"], inference_perf::summary, false),
    (&["results_num_completed_requests"], llmperf::summary, false),
];

impl Reader {
    /// A table or another tool's result, or a folder that holds one.
    pub fn log(&mut self, path: &Path) -> Result<Imported> {
        let path = if path.is_dir() { self.only_log_in(path)? } else { path.into() };
        let place = self.digests.len();
        let (mut imported, part) = self.read(&path, |reader, input| {
            let imported = match tool(input)?.filter(|_| reader.options.map.is_empty()) {
                Some((parse, _)) => parse(reader, input),
                None => requests::read(input, &reader.options),
            };
            Ok((imported?, input.part.clone()))
        })?;
        if imported.log.run_id.is_empty() {
            let part = part.map(|part| format!("#{part}")).unwrap_or_default();
            imported.log.run_id = format!("{:.12}{part}", self.digests[place].1);
        }
        Ok(imported)
    }

    /// The JSON of a worksheet of ours, if that is what the file holds.
    pub fn worksheet(path: &Path) -> Result<Option<serde_json::Value>> {
        // A pipe can be read only once, so it is not looked into first.
        if path.exists() && !path.is_file() {
            return Ok(None);
        }
        let input = Input::open(path, None)?;
        if input.kind()? != Kind::Json {
            return Ok(None);
        }
        match first_keys(&input)? {
            keys if keys.is_empty() || keys.contains_key("figures") => Ok(json::all(&input)?.pop()),
            _ => Ok(None),
        }
    }

    /// Another file of the same run, if it lies beside this one. A tool's names give it by their end.
    pub(crate) fn sibling(
        &mut self,
        input: &Input,
        own_end: &str,
        other_end: &str,
    ) -> Result<Option<serde_json::Value>> {
        let name = input.path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let Some(stem) = name.trim_end_matches(".gz").strip_suffix(own_end) else { return Ok(None) };
        let paths = ["", ".gz"].map(|end| input.path.with_file_name(format!("{stem}{other_end}{end}")));
        let Some(path) = paths.into_iter().find(|path| path.is_file()) else { return Ok(None) };
        self.read(&path, |_, sibling| Ok(json::all(sibling)?.pop()))
    }

    fn only_log_in(&self, folder: &Path) -> Result<PathBuf> {
        let refuse = |problem: String| Error::new(folder.display(), problem);
        let entries = folder.read_dir().map_err(|cause| refuse(format!("{cause}. Check the path")))?;
        let mut files: Vec<_> =
            entries.filter_map(|entry| Some(entry.ok()?.path())).filter(|path| path.is_file()).collect();
        files.sort();
        // Records are better than a summary, and a tool's result than what may be any table.
        let rank = |path: &Path| match tool(&Input::open(path, self.options.encoding).ok()?) {
            Ok(Some((_, has_records))) => Some(if has_records { 2 } else { 1 }),
            _ => [".csv", ".tsv", ".jsonl", ".xlsx", ".parquet"]
                .iter()
                .any(|end| path.to_string_lossy().trim_end_matches(".gz").ends_with(end))
                .then_some(0),
        };
        let ranked: Vec<_> = files.into_iter().filter_map(|path| Some((rank(&path)?, path))).collect();
        let best = ranked.iter().map(|(rank, _)| *rank).max();
        let logs: Vec<_> =
            ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, path)| path).collect();
        match &logs[..] {
            [only] => Ok(only.clone()),
            [] => Err(refuse(
                "it holds no run of goodput's and no log. Name a run's folder, or a result file".into(),
            )),
            several => {
                let names: Vec<_> =
                    several.iter().take(12).filter_map(|path| path.file_name()?.to_str()).collect();
                Err(refuse(format!("it holds several logs ({}). Name one", names.join(", "))))
            }
        }
    }
}

pub(crate) fn tool(input: &Input) -> Result<Option<(Parse, bool)>> {
    match input.kind()? {
        Kind::Json => {
            let keys = first_keys(input)?;
            let found =
                TOOLS.into_iter().find(|(needed, ..)| needed.iter().all(|key| keys.contains_key(*key)));
            Ok(found.map(|(_, parse, has_records)| (parse, has_records)))
        }
        Kind::Text => {
            let mut head = Vec::new();
            input.text()?.take(1 << 20).read_to_end(&mut head).map_err(|cause| input.unreadable(cause))?;
            Ok(printed::is_one(&String::from_utf8_lossy(&head)).then_some((printed::read, false)))
        }
        Kind::Workbook | Kind::Parquet => Ok(None),
    }
}

/// None where the JSON is broken, which the table's reader then reports with its place.
fn first_keys(input: &Input) -> Result<BTreeMap<String, IgnoredAny>> {
    let keys = |text: &str| {
        let text = json::mended(text.trim_start().trim_start_matches('['));
        BTreeMap::deserialize(&mut serde_json::Deserializer::from_str(&text)).ok()
    };
    let first_line = limits::lines(input.text()?).next().and_then(std::result::Result::ok);
    match first_line.as_deref().and_then(keys) {
        Some(keys) => Ok(keys),
        None => Ok(keys(&input.whole_text()?).unwrap_or_default()),
    }
}

fn own_worksheet(_: &mut Reader, input: &Input) -> Result<Imported> {
    Err(input.error("it is a worksheet, not a log. `goodput verify` checks it, and `goodput report` takes the log that it names"))
}
