//! Files of prompts, of texts to embed or rerank, and of audio, with or without expected answers: JSON, tables and
//! plain text.
//!
//! Every row becomes a [`Record`], from which each step takes what it uses. What is left at the end was not used,
//! and is named unless it is known to be harmless.

mod answers;
mod audio;
mod choices;
mod dialogue;
mod expected_calls;
mod grading;
mod images;
mod inputs;
mod item;
mod leftovers;
mod media;
mod parts;
mod record;
mod rows;
mod speech;
mod threads;
pub(crate) mod tool_fields;
pub(crate) mod tool_use;

use std::path::Path;

use ledger::SourceFile;
use sha2::{Digest, Sha256};
use workload::{Check, Dataset, Item};

pub use self::answers::Grading;
pub(crate) use self::dialogue::Dialogue;
use self::item::Draft;
pub(crate) use self::item::passed_on_as;
use self::leftovers::Leftovers;
use self::media::Media;
use self::record::{ADVICE, Record};
pub(crate) use self::record::{is_dataset_field, limit};
use self::threads::{Joined, Threads};
use crate::folder::first_files;
use crate::input::{Input, hex};
use crate::{Error, Reader, Result};

/// The name of the task set that comes with the program.
pub const STARTER_TASKS: &str = "builtin";

impl Reader {
    /// Reads a file of prompts. With `grading`, every row must say how its answer is checked.
    pub fn dataset(&mut self, path: &Path, grading: Option<Grading>) -> Result<Dataset> {
        let input = if path == Path::new(STARTER_TASKS) && !path.exists() {
            Input::built_in(STARTER_TASKS, include_str!("dataset/starter.jsonl"))
        } else if let Some(list) = media::list_in(path) {
            Input::open(&list, self.options.encoding)?
        } else if audio::is_audio_name(path)
            || first_files(path, 50).iter().any(|it| audio::is_audio_name(it))
        {
            return Err(Error::new(
                path.display(),
                "it holds audio. To transcribe it, give --api transcriptions",
            ));
        } else {
            Input::open(path, self.options.encoding)?
        };
        self.items(input, |reader, input| {
            let drafts = reader.drafts(input, grading)?;
            if drafts.is_empty() {
                return Err(input.error(format!("it holds no prompt. {ADVICE}")));
            }
            match grading {
                Some(grading) => reader.graded(input, drafts, grading),
                None => Ok(drafts.into_iter().map(|draft| draft.item).collect()),
            }
        })
    }

    /// Reads the items of a file in some way, and identifies them.
    fn items(
        &mut self,
        input: Input,
        read: impl FnOnce(&mut Self, &Input) -> Result<Vec<Item>>,
    ) -> Result<Dataset> {
        let earlier = self.digests.len();
        let items = self.read_input(input, |reader, input| {
            let items = read(reader, input)?;
            if let Some(doubt) = input.encoding_doubt() {
                reader.note(&input.path, doubt.message);
            }
            Ok(items)
        })?;
        let file = SourceFile { tasks_sha256: Some(digest(&items)), ..self.source(earlier, items.len()) };
        Ok(Dataset { file, items })
    }

    fn drafts(&mut self, input: &Input, grading: Option<Grading>) -> Result<Vec<Draft>> {
        let (mut drafts, mut without_user, mut leftovers) = (Vec::new(), Vec::new(), Leftovers::default());
        let (options, mut media) = (&self.options, Media::beside(&input.path, self.max_file_bytes));
        let mut add = |mut record: Record| {
            let row = record.row;
            // In any other file, a file's name is only a label.
            if input.path.file_stem().is_some_and(|stem| stem == "metadata") {
                images::find_listed(&mut record, &media);
            }
            match item::draft(record, grading, options, &mut leftovers)
                .map_err(|it| input.row_error(row, it))?
            {
                Some(mut draft) => {
                    images::inline(&mut draft.item, &mut media).map_err(|it| input.row_error(row, it))?;
                    drafts.push(draft)
                }
                None => without_user.push(row),
            }
            Ok(())
        };
        let mut threads = Threads::new(grading.is_some());
        let preamble = rows::each(input, &rows::PROMPTS, options, &mut |record| {
            threads.hold(record).map_or(Ok(()), &mut add)
        })?;
        let Joined { orphans, column } = threads.join(input, &mut add)?;
        leftovers.account(preamble.columns, &Item::default(), grading.is_some(), options);
        if let Some(column) = column {
            let note = format!(
                "rows with the same `{column}` are the turns of one conversation. --map 'ignore={column}' sends each alone"
            );
            self.note(&input.path, note);
        }

        let left_out = [
            (&without_user[..], "a dialogue in which the user never speaks"),
            (&orphans, "a message whose earlier messages are not in the file"),
            (preamble.row.as_slice(), "a first record that describes the file"),
        ];
        for (rows, what) in left_out {
            if let Some(first) = rows.first() {
                let count = words::rows(rows.len() as u64);
                self.note(&input.path, format!("{what} is left out ({count}, from row {first})"));
            }
        }
        let has_one_prompt = drafts.len() > 1
            && drafts.windows(2).all(|pair| question(&pair[0].item) == question(&pair[1].item));
        self.account(&input.path, leftovers.unread(has_one_prompt));
        Ok(drafts)
    }
}

/// The user's last message.
fn question(item: &Item) -> Option<&serde_json::Value> {
    item.messages.iter().rfind(|message| message["role"] == "user")
}

/// A digest of the items themselves, which does not depend on the file's format.
fn digest(items: &[Item]) -> String {
    let mut digest = Sha256::new();
    for Item { messages, cues, is_dialogue, limit, fields, check, expected, .. } in items {
        let parts = (messages, is_dialogue, limit, fields, check.as_ref().map(Check::terms), expected);
        digest.update(serde_json::to_vec(&parts).expect("it is JSON"));
        for cue in cues {
            digest.update(serde_json::to_vec(&(cue.limit, cue.delay)).expect("it is JSON"));
        }
    }
    hex(digest)
}
