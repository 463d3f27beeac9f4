//! The content of a message, in the chat API's form.

use serde_json::{Value, json};

use super::media;
use super::record::{Entry, Result, unpacked};
use crate::columns::Name;
use crate::json;

const MEDIA: [(&str, &str); 3] = [
    ("image", "image images img imgs picture photo 图片 图像"),
    ("audio", "audio audios 音频"),
    ("video", "video videos 视频"),
];
/// The words beside one of those in the name of a column that holds the medium itself, and not its size or caption.
const HOLDERS: &str = "url urls uri path paths file files filename name data base b bytes decoded input list";

/// A message's content: text, or a list of parts.
pub(super) fn content(value: Value) -> Result<Value> {
    match value {
        Value::Array(parts) => parts.into_iter().map(part).collect(),
        Value::Object(_) => Ok(vec![part(value)?].into()),
        Value::Number(number) => Ok(number.to_string().into()),
        other => Ok(other),
    }
}

/// A part that is in some API's form already is kept as it is.
fn part(value: Value) -> Result<Value> {
    let mut fields = match value {
        Value::Object(fields) => fields,
        other => return Ok(text_part(json::text(&other).unwrap_or_default())),
    };
    // Parquet gives every part the keys of all of them.
    fields.retain(|_, value| !value.is_null());
    let kind = fields.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
    let given = ["value", "content", "text"].into_iter().find_map(|key| fields.get(key)?.as_str());
    match (&*kind, given) {
        ("text", _) if fields.get("text").is_some_and(Value::is_string) => Ok(fields.into()),
        ("" | "text" | "input_text" | "output_text" | "reasoning", Some(text)) => Ok(text_part(text.into())),
        ("image", None)
            if let Some(url) =
                ["image", "url", "path"].into_iter().find_map(|key| media::reference(fields.get(key)?)) =>
        {
            Ok(url_part("image", &url).unwrap_or_default())
        }
        (kind, Some(url)) if let Some(part) = medium(kind).and_then(|medium| url_part(medium, url)) => {
            Ok(part)
        }
        (kind, _)
            if kind.is_empty() || kind == "text" || fields.len() == 1 || fields.contains_key("value") =>
        {
            Err(format!(
                r#"has a part of the type `{kind:.40}` that is not in the API's form. Write it as in {{"type": "text", "text": "Hello"}} or {{"type": "image_url", "image_url": {{"url": "data:…"}}}}"#
            ))
        }
        _ => Ok(fields.into()),
    }
}

fn text_part(text: String) -> Value {
    json!({"type": "text", "text": text})
}

fn url_part(medium: &str, url: &str) -> Option<Value> {
    let kind = format!("{medium}_url");
    let is_url = ["http://", "https://", "data:"].iter().any(|scheme| url.starts_with(scheme));
    // The path of an image is replaced by its contents once the row is whole.
    (is_url || medium == "image").then(|| json!({"type": kind, &kind: {"url": url}}))
}

/// Which medium a column of this name holds, if any.
pub(super) fn medium(column: &str) -> Option<&'static str> {
    let name = Name::new(column);
    let holds = |words: &str| name.has(words) && name.has_only(&format!("{words} {HOLDERS}"));
    MEDIA.into_iter().find(|(_, words)| holds(words)).map(|(medium, _)| medium)
}

/// Puts the images, audio and video of these columns before a message's text.
pub(super) fn attach(message: &mut Value, columns: Vec<Entry>) -> Result<()> {
    let mut parts = Vec::new();
    for (column, value) in columns {
        let values = match unpacked(value) {
            Value::Array(values) => values,
            one => vec![one],
        };
        for value in values.iter().filter(|value| json::text(value).is_some_and(|text| text != "false")) {
            let url = media::reference(value)
                .filter(|_| medium(&column) == Some("image") || value["bytes"].is_null());
            parts.push(medium(&column).zip(url).and_then(|(medium, url)| url_part(medium, &url)).ok_or_else(|| {
                format!(
                    "has a file in `{column}`, and chat takes only a URL or a data: URI. Write one, send the text \
                     alone with --map 'ignore={column}', or transcribe audio with --api transcriptions"
                )
            })?);
        }
    }
    if !parts.is_empty() {
        match message["content"].take() {
            Value::Array(own) => parts.extend(own),
            // LLaVA's datasets mark an image's place, which the server's template does by itself.
            own => parts.extend(
                json::text(&own).map(|text| text_part(text.replace("<image>\n", "").replace("<image>", ""))),
            ),
        }
        message["content"] = parts.into();
    }
    Ok(())
}

/// Adds text before and after what a message holds.
pub(super) fn surround(message: &mut Value, before: &str, after: &str) {
    match &mut message["content"] {
        Value::String(text) => *text = format!("{before}{text}{after}"),
        Value::Array(parts) => {
            let part = |text: &str| (!text.is_empty()).then(|| text_part(text.trim().into()));
            parts.splice(..0, part(before));
            parts.extend(part(after));
        }
        _ => {}
    }
}
