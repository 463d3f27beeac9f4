//! Texts to embed, and queries with the documents to rerank for them.

use std::path::Path;

use ledger::Api;
use serde_json::{Value, json};
use workload::{Dataset, Item, MAX_BATCH, text_of};

use super::leftovers::Leftovers;
use super::record::{self, Record, unpacked};
use super::rows;
use crate::input::Input;
use crate::table::{Field, Schema};
use crate::{Reader, Result, json};

const TO_EMBED: Schema = Schema {
    fields: &[
        Field::text(
            "prompt",
            "input inputs text texts prompt prompts content pagecontent passage passages document documents chunk sentence \
             sentences body query question instruction 文本 输入 内容",
        ),
        Field::text("messages", "messages conversations"),
    ],
    fewest: 1,
    advice: "Each row needs a text to embed, as `text` or `input`. Name another column with --map text=COLUMN",
};
const TO_RERANK: Schema = Schema {
    fields: &[
        Field::text("prompt", "query question prompt anchor input text 查询 问题"),
        Field::text(
            "documents",
            "documents texts passages docs candidates contexts ctxs document passage positive positives pos \
             positivepassages 文档",
        ),
        Field::text("negatives", "negatives negative neg negativepassages"),
    ],
    fewest: 1,
    advice: "Each row needs a `query` and a list of `documents`. Name other columns with --map query=COLUMN,documents=COLUMN",
};
/// Where a document that is an object has its text.
const TEXT_KEYS: [&str; 7] =
    ["text", "content", "page_content", "value", "passage", "passage_text", "document"];

impl Reader {
    /// Reads texts to embed, or queries and documents to rerank. With `batch`, each text to embed is an item of its
    /// own, and a query keeps that many of its documents.
    pub fn inputs(&mut self, path: &Path, api: Api, batch: Option<u32>) -> Result<Dataset> {
        let schema = if api == Api::Rerank { &TO_RERANK } else { &TO_EMBED };
        self.items(Input::open(path, self.options.encoding)?, |reader, input| {
            let (mut items, mut leftovers) = (Vec::<Item>::new(), Leftovers::default());
            rows::each(input, schema, &reader.options, &mut |mut record| {
                let row = record.row;
                let refuse = |problem| input.row_error(row, problem);
                let mut texts = texts(&mut record, api, schema.advice).map_err(refuse)?;
                if api == Api::Rerank {
                    texts.truncate(batch.map_or(usize::MAX, |batch| batch as usize + 1));
                    if items.first().is_some_and(|first| (first.messages.len() > 1) != (texts.len() > 1)) {
                        return Err(refuse(
                            "some rows have documents and some have none. Give each query its own".into(),
                        ));
                    }
                }
                let size = if api == Api::Embeddings && batch.is_some() { 1 } else { texts.len() };
                if size - usize::from(api == Api::Rerank) > MAX_BATCH as usize {
                    return Err(refuse(format!("it has more than {MAX_BATCH} inputs. Give --batch")));
                }
                let message = |text: &String| json!({"role": "user", "content": text});
                let item = |texts: &[String]| Item {
                    row,
                    messages: texts.iter().map(message).collect(),
                    ..Item::default()
                };
                items.extend(texts.chunks(size).map(item));
                leftovers.account(record.rest(), &items[items.len() - 1], false, &reader.options);
                Ok(())
            })?;
            if items.is_empty() {
                return Err(input.error(format!("it holds no text. {}", schema.advice)));
            }
            reader.account(&input.path, leftovers.unread(false));
            Ok(items)
        })
    }
}

/// A row's texts, of which there is at least one. A query comes first.
fn texts(record: &mut Record, api: Api, advice: &str) -> record::Result<Vec<String>> {
    let (is_cell, has_documents) = (record.is_text, record.get("documents").is_some());
    let mut take = |field, may_be_list: bool| {
        let mut texts = Vec::new();
        let value = record.take(field).map(|value| match unpacked(value.clone()) {
            // A text may look like a list, as `[1]` does.
            list if is_cell && may_be_list && list.is_array() && !list[0].is_number() => list,
            object
                if is_cell && field != "prompt" && TEXT_KEYS.iter().any(|key| object.get(key).is_some()) =>
            {
                object
            }
            _ => value,
        });
        value.iter().try_for_each(|value| add_texts(value, &mut texts)).map(|()| texts)
    };
    let mut texts = take("prompt", api == Api::Embeddings)?;
    if texts.is_empty() {
        let messages = take("messages", true)?;
        texts.extend((!messages.is_empty()).then(|| messages.join("\n\n")));
    }
    match texts.len() {
        0 => Err(format!("it has no text. {advice}")),
        2.. if api == Api::Rerank => Err("its query is a list. Write one query in each row".into()),
        _ => match [take("documents", true)?, take("negatives", true)?].concat() {
            documents if documents.is_empty() && has_documents => {
                Err("its list of documents is empty. Fill it in, or remove the row".into())
            }
            documents => Ok([texts, documents].concat()),
        },
    }
}

fn add_texts(value: &Value, texts: &mut Vec<String>) -> record::Result<()> {
    match value {
        Value::Array(all) if all.iter().any(Value::is_number) => {
            return Err("it has token ids, and only text can be sent. Write the text".into());
        }
        Value::Array(all) => return all.iter().try_for_each(|item| add_texts(item, texts)),
        Value::Object(fields) if fields.get("content").is_some_and(Value::is_array) => {
            texts.push(text_of(std::slice::from_ref(value)).into_owned())
        }
        Value::Object(fields) => match TEXT_KEYS.into_iter().find_map(|key| fields.get(key)) {
            Some(inner) => return add_texts(inner, texts),
            None => return Err("it has an object with no `text`. Write each input as a string".into()),
        },
        Value::String(text) if !text.trim().is_empty() => texts.push(text.clone()),
        Value::Number(_) | Value::Bool(_) => texts.extend(json::text(value)),
        _ => return Err("one of its texts is empty, which servers refuse. Fill it in, or remove it".into()),
    }
    Ok(())
}
