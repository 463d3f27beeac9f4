//! Where the inputs of a class come from, if it embeds, reranks or transcribes.

use std::sync::Arc;

use import::Reader;
use ledger::Api;
use workload::{Gate, GraderKind, Rows, Source};

use super::load::Defaults;
use crate::Result;
use crate::spec::{ClassSpec, PromptSource};

/// The default lengths of a synthetic query, and of a text or document.
pub const QUERY_TOKENS: u32 = 16;
pub const INPUT_TOKENS: u32 = 128;
const DOCUMENTS: u32 = 10;

/// `seed` shuffles a dataset's rows.
pub fn source(spec: &ClassSpec, api: Api, seed: Option<u64>, reader: &mut Reader) -> Result<Source> {
    let batch = spec.modality.batch;
    let dataset = match (&spec.source, api) {
        (PromptSource::Dataset(path) | PromptSource::Quality(path), Api::Transcriptions) => {
            reader.speech(path)?
        }
        (_, Api::Transcriptions) => {
            refuse!(
                "a transcription needs real speech. Give a folder of audio files, or a list of them, as --dataset"
            )
        }
        (PromptSource::Dataset(_), _) if spec.modality.query_tokens.is_some() => {
            refuse!(
                "--query-tokens is for synthetic queries, but those of --dataset are sent unchanged. Leave it out"
            )
        }
        (PromptSource::Dataset(path), _) => reader.inputs(path, api, batch)?,
        (PromptSource::Lengths(path), _) => return Ok(Source::Paired(Arc::new(reader.lengths(path)?))),
        _ => return Ok(Source::Synthetic),
    };
    let mut rows = Rows::new(Arc::new(dataset), seed, spec.cache_bust);
    rows.each = match api {
        Api::Embeddings => batch.unwrap_or(1),
        // With no documents in the file, a row is the query and the next ones are its documents.
        Api::Rerank if !has_own_batches(&rows) => 1 + batch.unwrap_or(DOCUMENTS),
        _ => 1,
    };
    Ok(Source::Rows(rows))
}

/// The inputs in each request, where one number says that.
pub fn batch(api: Option<Api>, given: Option<u32>, source: &Source, defaults: &mut Defaults) -> Option<u32> {
    let usual = match api? {
        _ if matches!(source, Source::Rows(rows) if has_own_batches(rows)) => return given,
        Api::Embeddings => 1,
        Api::Rerank => DOCUMENTS,
        _ => return None,
    };
    Some(given.unwrap_or_else(|| defaults.choose("--batch", usual)))
}

fn has_own_batches(rows: &Rows) -> bool {
    rows.dataset.items.iter().any(|item| item.messages.len() > 1)
}

/// Whether every audio file has a reference, and so is graded. `--quality` requires that.
pub fn has_references(
    spec: &ClassSpec,
    source: &Source,
    reader: &mut Reader,
    defaults: &mut Defaults,
) -> Result<bool> {
    let Source::Rows(Rows { dataset, .. }) = source else { return Ok(false) };
    if spec.grader.is_some_and(|grader| grader != GraderKind::Wer) {
        refuse!("a transcript is graded by its word error rate, or by --grader-command. Leave out --grader");
    }
    let mut lacking = dataset.items.iter().filter(|item| item.check.is_none());
    let Some(first) = lacking.next() else {
        if spec.modality.max_wer.is_none() {
            defaults.choose("--max-wer", format!("{}%", Gate::DEFAULT_MAX_WER * 100.0));
        }
        return Ok(true);
    };
    let path = first.audio.as_ref().and_then(|audio| audio.path.as_deref()).unwrap_or("its audio");
    let count = 1 + lacking.count();
    let problem = format!("{}, row {}: {path} has no reference text", dataset.file.path, first.row);
    if matches!(spec.source, PromptSource::Quality(_))
        || spec.grader.is_some()
        || spec.modality.max_wer.is_some()
    {
        refuse!(
            "{problem}. Put its words in a .txt file of the same name, or in the column `text` of a list"
        );
    } else if count < dataset.items.len() {
        let file = first.audio.as_ref().map(|audio| audio.name.clone()).unwrap_or_default();
        reader.caveats.push(ledger::Caveat::MissingReferences { file, rows: count as u64 });
    }
    Ok(false)
}
