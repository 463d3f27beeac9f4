//! The reports that are written to files on request.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use audit::{Keep, RunReport};
use ledger::{GRID_FILE, LEDGER_FILE, MANIFEST_FILE, METRICS_FILE, STUDY_FILE};

use crate::options::Texts;
use crate::{Context, Options, Result};

/// The forms in which a report can be written.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Html,
    Markdown,
    Workbook,
    Csv,
}

/// The files that the user asked for.
pub struct FilesSpec {
    files: Vec<(Form, PathBuf)>,
    /// The config file, which no report may replace.
    config: Option<PathBuf>,
}

impl Form {
    pub const ALL: &[Self] = &[Self::Html, Self::Markdown, Self::Workbook, Self::Csv];

    fn option(self) -> &'static str {
        match self {
            Self::Html => "html",
            Self::Markdown => "md",
            Self::Workbook => "xlsx",
            Self::Csv => "csv",
        }
    }
}

impl FilesSpec {
    /// Reads the option of each of `forms`.
    pub fn read(options: &mut Options, forms: &[Form]) -> Result<Self> {
        let mut files: Vec<(Form, PathBuf)> = Vec::new();
        let absolute = |path: &Path| std::path::absolute(path).ok();
        for &form in forms {
            let Some(path) = options.path(form.option())? else { continue };
            if files.iter().any(|(_, other)| absolute(other) == absolute(&path)) {
                refuse!("two reports would be written to {}. Give each its own file", path.display());
            }
            files.push((form, path));
        }
        Ok(Self { files, config: options.file() })
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// How much of each request the files need.
    pub fn keep(&self) -> Keep {
        let needs = self.files.iter().map(|(form, _)| match form {
            Form::Markdown => Keep::Nothing,
            Form::Html | Form::Workbook => Keep::Tasks,
            Form::Csv => Keep::Attempts,
        });
        needs.max().unwrap_or_default()
    }

    /// Writes each file with what `contents` gives. None may replace a file that `sources` were computed from.
    pub fn write(
        &self,
        sources: &[&RunReport],
        context: &Context,
        contents: impl Fn(Form) -> std::result::Result<Vec<u8>, String>,
    ) -> Result<()> {
        let digests = sources.iter().flat_map(|report| &report.source.provenance).flat_map(|it| &it.files);
        self.write_beside(&Vec::from_iter(digests.map(|file| Path::new(&file.path))), context, contents)
    }

    /// As [`Self::write`], for a report that was computed from the files `inputs`.
    fn write_beside(
        &self,
        inputs: &[&Path],
        context: &Context,
        contents: impl Fn(Form) -> std::result::Result<Vec<u8>, String>,
    ) -> Result<()> {
        for (form, path) in &self.files {
            let refusal = |problem: &str| invalid!("--{} {}: {problem}", form.option(), path.display());
            if self.is_evidence(path, inputs) {
                return Err(refusal(
                    "it is an input of the report, and would be overwritten. Choose another name",
                ));
            }
            let contents = contents(*form).map_err(|problem| refusal(&problem))?;
            let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            folder.and_then(|()| ledger::replace_file(path, &contents)).map_err(|cause| {
                refusal(&format!(
                    "it cannot be written ({cause}). Choose a file in a writable folder with free space"
                ))
            })?;
            context.note(words::saved::wrote(path.display().to_string()));
        }
        Ok(())
    }

    /// Writes the Markdown of a report that has no other form. `command` makes the report again.
    pub fn write_markdown(
        &self,
        document: impl Fn() -> render::Document,
        command: &str,
        inputs: &[impl AsRef<Path>],
        context: &Context,
    ) -> Result<()> {
        let inputs: Vec<_> = inputs.iter().map(AsRef::as_ref).collect();
        self.write_beside(&inputs, context, |_| Ok(document().markdown(context.page(command)).into()))
    }

    fn is_evidence(&self, path: &Path, inputs: &[&Path]) -> bool {
        let Ok(real) = path.canonicalize() else { return false };
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let mut read = inputs.iter().copied().chain(self.config.as_deref());
        [LEDGER_FILE, MANIFEST_FILE, METRICS_FILE, STUDY_FILE, GRID_FILE]
            .iter()
            .any(|name| real.ends_with(name))
            || read.any(|file| identity(file) == identity(path))
    }
}

/// The command that makes a report again, for a reader to paste into a shell.
pub fn command(name: &str, paths: &[&Path], options: &Texts) -> String {
    let paths = paths.iter().map(|path| shell_words::quote(&path.to_string_lossy()).into_owned());
    let flags = options.iter().flat_map(|(name, texts)| {
        texts.iter().map(move |text| format!("--{name}={}", shell_words::quote(text)))
    });
    paths.chain(flags).fold(format!("goodput {name}"), |line, word| format!("{line} {word}"))
}

pub fn command_of(report: &RunReport) -> String {
    let provenance = report.source.provenance.as_ref();
    provenance.map(|it| command("report", &[Path::new(&it.path)], &it.parameters)).unwrap_or_default()
}
