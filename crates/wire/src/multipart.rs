//! A form with one file, as `multipart/form-data`. The file's bytes are shared between requests, and never copied.

use bytes::Bytes;
use serde_json::{Map, Value};

/// No audio holds this boundary by chance.
pub(crate) const CONTENT_TYPE: &str =
    "multipart/form-data; boundary=goodput-5b1f0c7e9a3d4862b7c1e04f6d28a953";
const BOUNDARY: &str = CONTENT_TYPE.split_at("multipart/form-data; boundary=".len()).1;

/// A file to upload.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub name: &'a str,
    pub media_type: &'a str,
    pub bytes: &'a Bytes,
}

/// The pieces of the body. A list becomes one field for each of its values, as OpenAI's client sends it.
pub(crate) fn body(fields: &Map<String, Value>, file: File) -> Vec<Bytes> {
    let opening =
        |name: &str| format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name=\"{}\"", escaped(name));
    let mut start = String::new();
    for (name, value) in fields {
        let (name, values) = match value {
            Value::Array(values) => (format!("{}[]", name.trim_end_matches("[]")), &values[..]),
            one => (name.clone(), std::slice::from_ref(one)),
        };
        for value in values {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            start += &format!("{}\r\n\r\n{text}\r\n", opening(&name));
        }
    }
    let (name, media_type) = (escaped(file.name), file.media_type);
    start += &format!("{}; filename=\"{name}\"\r\nContent-Type: {media_type}\r\n\r\n", opening("file"));
    vec![start.into(), file.bytes.clone(), format!("\r\n--{BOUNDARY}--\r\n").into()]
}

/// Reads back the fields of such a body, with the file's name as its value.
pub(crate) fn fields(body: &[u8]) -> Map<String, Value> {
    let start = String::from_utf8_lossy(&body[..body.len().min(1 << 20)]);
    let field = |part: &str| {
        let (head, value) = part.split_once("\r\n\r\n")?;
        let mut quoted = head.split('"').skip(1).step_by(2);
        let name = quoted.next()?.to_owned();
        Some((name, quoted.next().or(value.strip_suffix("\r\n--"))?.into()))
    };
    start.split(BOUNDARY).filter_map(field).collect()
}

/// As browsers write a name.
fn escaped(name: &str) -> String {
    name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A").replace('\\', "%5C")
}
