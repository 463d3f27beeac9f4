//! Audio to transcribe, with the words that are spoken in it: a folder, one file, or a dataset that lists files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ledger::SourceFile;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use workload::{Audio, Check, Dataset, GraderKind, Item};

use super::leftovers::Leftovers;
use super::media::{Media, list_in, reference};
use super::record::{Record, unpacked};
use super::{audio, digest, rows};
use crate::columns::Name;
use crate::folder::files_in;
use crate::input::{Input, hex};
use crate::table::{Field, Schema};
use crate::{Error, Reader, Result, json};

const ADVICE: &str =
    "Each row needs `audio`, with a file's path. Name another column with --map audio=COLUMN";
const SCHEMA: Schema = Schema {
    fields: &[
        Field::text(
            "audio",
            "audio audiopath audiofile audiofilepath audiofilename audiourl wav wavpath wavfilename filename file \
             filepath path 音频",
        ),
        Field::text(
            "expected",
            "expected reference transcript transcription text sentence normalizedtext referencetext groundtruth \
             expectedtext answer target 文本 转写",
        ),
    ],
    fewest: 1,
    advice: ADVICE,
};
/// LibriSpeech has one of these for each chapter, with a file's name and its words on each line.
const CHAPTER_LIST: &str = ".trans.txt";

impl Reader {
    /// Reads audio files. An item that has a reference gets the check `wer`.
    pub fn speech(&mut self, path: &Path) -> Result<Dataset> {
        let list = list_in(path);
        if list.is_some() || !path.is_dir() && !audio::is_audio_name(path) {
            let input = Input::open(list.as_deref().unwrap_or(path), self.options.encoding)?;
            return self.items(input, Self::listed);
        }
        let all = files_in(path)?;
        let (mut media, chapters) = (Media::beside(path, self.max_file_bytes), self.chapters(&all)?);
        let mut items = Vec::new();
        for (row, file) in (1..).zip(all.iter().filter(|file| audio::is_audio_name(file))) {
            let audio = media.open(file).and_then(|loaded| audio::read(loaded, true)).map_err(Error)?;
            let beside = [file.with_extension("txt"), file.with_added_extension("txt")];
            let words = match beside.iter().find(|text| text.is_file()) {
                Some(text) => Some(Input::open(text, self.options.encoding)?.whole_text()?),
                None => chapters.get(&file.with_extension("")).cloned(),
            };
            items.push(item(row, audio, words).map_err(|problem| Error::new(file.display(), problem))?);
        }
        if items.is_empty() {
            return Err(Error::new(
                path.display(),
                "it holds no audio. Add WAV, FLAC, MP3, Ogg, M4A or WebM files",
            ));
        }
        let (path, rows) = (path.display().to_string(), items.len() as u64);
        Ok(Dataset { file: SourceFile { path, sha256: digest(&items), tasks_sha256: None, rows }, items })
    }

    fn listed(&mut self, input: &Input) -> Result<Vec<Item>> {
        let (mut items, mut leftovers) = (Vec::new(), Leftovers::default());
        let mut media = Media::beside(&input.path, self.max_file_bytes);
        let mut read = |mut record: Record| -> Result<Item, String> {
            // A text file gives each line as a prompt.
            let cell = record.take_first(&["audio", "prompt"]).map(|(_, cell)| unpacked(cell));
            let place =
                cell.as_ref().and_then(reference).ok_or_else(|| format!("it names no audio. {ADVICE}"))?;
            if place.starts_with("http://") || place.starts_with("https://") {
                return Err("its audio is a URL, and a transcription uploads the file. Download it, and give its path".into());
            }
            let audio = audio::read(media.load(&place)?, !place.starts_with("data:"))?;
            let item = item(record.row, audio, record.take("expected").as_ref().and_then(json::text))?;
            // Only a column that picks a part of the file, or prompts the model, would change the request.
            let rest =
                record.rest().filter(|(column, _)| Name::new(column).has("offset start begin end prompt"));
            leftovers.account(rest, &item, true, &self.options);
            Ok(item)
        };
        rows::each(input, &SCHEMA, &self.options, &mut |record| {
            let row = record.row;
            read(record).map(|item| items.push(item)).map_err(|problem| input.row_error(row, problem))
        })?;
        if items.is_empty() {
            return Err(input.error(format!("it lists no audio. {ADVICE}")));
        }
        self.account(&input.path, leftovers.unread(false));
        Ok(items)
    }

    /// The words of each file that a chapter's list names, by the file's path without its ending.
    fn chapters(&self, files: &[PathBuf]) -> Result<HashMap<PathBuf, String>> {
        let mut spoken = HashMap::new();
        for list in files.iter().filter(|file| file.to_string_lossy().ends_with(CHAPTER_LIST)) {
            let text = Input::open(list, self.options.encoding)?.whole_text()?;
            let lines = text.lines().filter_map(|line| line.split_once([' ', '\t']));
            spoken.extend(lines.map(|(name, words)| (list.with_file_name(name), words.to_owned())));
        }
        Ok(spoken)
    }
}

fn item(row: u64, audio: Audio, words: Option<String>) -> Result<Item, String> {
    let expected = words.as_deref().map(str::trim).filter(|words| !words.is_empty()).map(Value::from);
    let check = expected.as_ref().map(|words| Check::new(GraderKind::Wer, words, None)).transpose();
    let check = check.map_err(|problem| format!("its reference cannot be used, since {problem}"))?.flatten();
    let sha256 = hex(Sha256::new().chain_update(&audio.bytes));
    let messages = vec![json!({"role": "user", "content": format!("audio {sha256}")})];
    let (expected, audio) = (expected.unwrap_or_default(), Some(Arc::new(audio)));
    Ok(Item { row, messages, check, expected, audio, ..Item::default() })
}
