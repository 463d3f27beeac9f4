//! The reports that are written to files on request.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use audit::{Keep, Worksheet};
use ledger::{LEDGER_FILE, MANIFEST_FILE, METRICS_FILE, STUDY_FILE};
use render::{Context, Document};

use crate::exit::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Readable {
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write Markdown, for a pull request
    #[arg(long, value_name = "FILE")]
    md: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Tables {
    /// Also write a workbook whose formulas follow its limits
    #[arg(long, value_name = "FILE")]
    xlsx: Option<PathBuf>,
    /// Also write the ledger as the plain table, one attempt a row
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

impl Readable {
    pub fn keep(&self) -> Keep {
        if self.html.is_some() { Keep::Tasks } else { Keep::Nothing }
    }

    pub fn write(
        &self,
        context: Context,
        sources: &[&Worksheet],
        page: impl FnOnce() -> String,
        document: impl FnOnce() -> Document,
    ) -> Result<(), Failure> {
        write("--html", &self.html, sources, || Ok(page().into()))?;
        write("--md", &self.md, sources, || Ok(document().markdown(context).into()))
    }
}

impl Tables {
    pub fn keep(&self) -> Keep {
        match (&self.csv, &self.xlsx) {
            (Some(_), _) => Keep::Attempts,
            (_, Some(_)) => Keep::Tasks,
            _ => Keep::Nothing,
        }
    }

    pub fn write(&self, context: Context, sheet: &Worksheet) -> Result<(), Failure> {
        write("--xlsx", &self.xlsx, &[sheet], || {
            let (tasks, most) = (sheet.in_window().count(), render::MOST_WORKBOOK_TASKS);
            if tasks > most {
                output::note(&format!("warning: {}", words::book::too_many_rows(tasks, most)));
            }
            render::workbook(sheet, context)
        })?;
        write("--csv", &self.csv, &[sheet], || {
            if sheet.has_finding(words::Code::SampledQuality) {
                output::note("note: read back, the table gives bounds in place of the sample's estimate.");
            }
            let lack = "there is no record of any request, so there is no table to write";
            (!sheet.rows().is_empty()).then(|| render::plain_table(sheet)).ok_or_else(|| lack.into())
        })
    }
}

pub fn check_distinct(readable: &Readable, tables: Option<&Tables>) -> Result<(), Failure> {
    let all = [&readable.html, &readable.md]
        .into_iter()
        .chain(tables.into_iter().flat_map(|it| [&it.xlsx, &it.csv]));
    let all: Vec<_> = all.flatten().filter_map(|path| std::path::absolute(path).ok()).collect();
    let twice = (1..all.len()).find(|&at| all[..at].contains(&all[at]));
    twice.map_or(Ok(()), |at| {
        Err(Failure::usage(format!(
            "two reports would be written to {}. Give each its own file",
            all[at].display()
        )))
    })
}

/// No report replaces the evidence that it rests on.
fn write(
    flag: &str,
    path: &Option<PathBuf>,
    sources: &[&Worksheet],
    contents: impl FnOnce() -> Result<Vec<u8>, String>,
) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    let refuse = |problem: String| Failure::usage(format!("{flag} {}: {problem}", path.display()));
    let read =
        sources.iter().flat_map(|sheet| &sheet.source.provenance).flat_map(|provenance| &provenance.files);
    let is_stored = |real: PathBuf| {
        [LEDGER_FILE, MANIFEST_FILE, METRICS_FILE, STUDY_FILE].iter().any(|name| real.ends_with(name))
    };
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let mut read =
        read.map(|file| Path::new(&file.path)).chain(crate::config::USED.get().map(PathBuf::as_path));
    let is_evidence = path
        .canonicalize()
        .is_ok_and(|real| is_stored(real) || read.any(|file| identity(file) == identity(path)));
    if is_evidence {
        return Err(refuse("reports are made from it. Choose another name".into()));
    }
    let contents = contents().map_err(refuse)?;
    let written =
        path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, contents));
    written.map_err(|cause| {
        refuse(format!("it cannot be written ({cause}). Choose a file in a writable folder"))
    })?;
    output::note(&format!("Wrote {}", path.display()));
    Ok(())
}

/// As a shell takes it.
pub fn command(name: &str, paths: &[&Path], flags: &BTreeMap<String, Vec<String>>) -> String {
    let paths = paths.iter().map(|path| path.display().to_string());
    let flags = flags.iter().flat_map(|(flag, values)| {
        values.iter().map(move |value| format!("--{flag}={}", shell_words::quote(value)))
    });
    let words = paths.map(|path| shell_words::quote(&path).into_owned()).chain(flags);
    words.fold(format!("goodput {name}"), |line, word| format!("{line} {word}"))
}

pub fn command_of(sheet: &Worksheet) -> String {
    sheet
        .source
        .provenance
        .as_ref()
        .map(|it| command("report", &[Path::new(&it.path)], &it.parameters))
        .unwrap_or_default()
}
