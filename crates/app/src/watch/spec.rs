//! The options of `watch`.

use std::net::SocketAddr;
use std::path::PathBuf;

use audit::AuditOptions;
use ledger::Nanos;

use super::store::Retention;
use crate::options::Texts;
use crate::spec::{finish_reasons, reading, slices, values};
use crate::{Error, Options, Result, Spec};

const TOKEN_VARIABLE: &str = "GOODPUT_WATCH_TOKEN";
/// Those of the alert rules in `deploy/`, in minutes.
const WINDOWS: [i64; 5] = [5, 30, 60, 6 * 60, 3 * 24 * 60];
const MOST_WINDOWS: usize = 10;
/// OpenTelemetry's SDKs send what they have every 5 s.
const JOIN_WAIT: Nanos = Nanos::from_secs(6);
/// The limit that OTLP recommends.
const MAX_BODY: usize = 20 << 20;

/// Where the records come from, how to judge them, and where the results go.
pub struct WatchSpec {
    pub(super) path: Option<PathBuf>,
    pub(super) otlp: Option<SocketAddr>,
    pub(super) export: Option<SocketAddr>,
    pub(super) audit: AuditOptions,
    pub(super) reading: import::Options,
    /// The options with which `report` judges the saved records alike.
    pub(super) judging: Texts,
    /// From the shortest.
    pub(super) windows: Vec<Nanos>,
    pub(super) join_wait: Nanos,
    pub(super) duration: Option<Nanos>,
    pub(super) retention: Option<Retention>,
    pub(super) token_file: Option<PathBuf>,
    pub(super) max_body: usize,
}

impl Spec for WatchSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let ((reading, audit), mut judging) = options.record(|options| {
            let grouping = slices::grouping(options, 100)?;
            let reading = import::Options { by: grouping.by.clone(), ..reading(options)? };
            let audit = AuditOptions {
                slo: options.value("slo")?,
                require: options.get("require", values::required_share)?,
                finish_reasons: finish_reasons(options)?,
                is_chosen_by_outcome: reading.chooses_by_outcome(),
                grouping,
                ..AuditOptions::default()
            };
            Ok((reading, audit))
        })?;
        // The keys of the source were looked up before its records were saved.
        judging.remove("map");
        let time = options.get("keep", at_least_a_second)?.unwrap_or(Nanos::from_secs(7 * 86_400));
        let bytes = options.get("keep-bytes", size::<{ 1 << 20 }, { u64::MAX }>)?.unwrap_or(10 << 30);
        let spec = Self {
            audit,
            reading,
            judging,
            windows: windows(options)?,
            join_wait: options.value("join-wait")?.unwrap_or(JOIN_WAIT),
            duration: options.get("duration", values::some_time)?,
            retention: options.path("out")?.map(|folder| Retention { folder, time, bytes }),
            token_file: options.path("token-file")?,
            max_body: options
                .get("max-body", size::<1024, { 1 << 30 }>)?
                .map_or(MAX_BODY, |bytes| bytes as usize),
            export: options.get("export-metrics", values::listen_address)?,
            otlp: options.get("otlp", values::listen_address)?,
            path: options.path("path")?,
        };
        if spec.reading.encoding.is_some() {
            refuse!(
                "`watch` reads UTF-8, as JSON is written. Leave out --encoding, or pipe the records through iconv"
            );
        }
        match (&spec.path, spec.otlp) {
            (None, None) => refuse!("give a file to follow, a dash for standard input, or --otlp 4318"),
            (Some(_), Some(_)) => refuse!("a file and --otlp may record the same requests twice. Give one"),
            _ => Ok(spec),
        }
    }
}

impl WatchSpec {
    /// The token that senders and scrapers must have. No flag holds it, since others can see a command line.
    pub(super) fn token(&self) -> Result<Option<String>> {
        let (text, place) = match (&self.token_file, std::env::var_os(TOKEN_VARIABLE)) {
            (Some(path), _) => {
                let read = |file| std::io::read_to_string(std::io::Read::take(file, 1 << 16));
                let text = std::fs::File::open(path).and_then(read);
                (
                    text.map_err(|cause| Error::in_file(path, format!("{cause}. Check --token-file")))?,
                    path.display().to_string(),
                )
            }
            (None, Some(text)) => (text.to_string_lossy().into_owned(), TOKEN_VARIABLE.into()),
            (None, None) => return Ok(None),
        };
        let token = text.trim_start_matches('\u{feff}').trim();
        if token.is_empty() || token.len() > 4096 || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            refuse!(
                "{place} holds no token. Give it one word of at most 4,096 ASCII characters, as from `openssl rand -hex 32`"
            );
        }
        Ok(Some(token.into()))
    }
}

fn windows(options: &mut Options) -> Result<Vec<Nanos>> {
    let mut windows = options.list("windows", at_least_a_second)?;
    if windows.is_empty() {
        windows.extend(WINDOWS.map(|minutes| Nanos::from_secs(60 * minutes)));
    }
    windows.sort();
    windows.dedup();
    if windows.len() > MOST_WINDOWS {
        refuse!("--windows has {} lengths. Give at most {MOST_WINDOWS}", windows.len());
    }
    Ok(windows)
}

fn at_least_a_second(text: &str) -> std::result::Result<Nanos, String> {
    Some(Nanos::with_days(text)?).filter(|&time| time >= Nanos::from_secs(1)).ok_or("give 1s or more".into())
}

fn size<const LEAST: u64, const MOST: u64>(text: &str) -> std::result::Result<u64, String> {
    match values::bytes(text.trim_end_matches('B'))? as u64 {
        bytes if bytes < LEAST => Err(format!("give at least {}Ki", LEAST >> 10)),
        bytes if bytes > MOST => Err(format!("give at most {}Gi", MOST >> 30)),
        bytes => Ok(bytes),
    }
}
