//! A request as a `curl` command.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use ledger::HttpRequest;

use crate::command::quoted;
use crate::text::{is_unprintable, printable};

const ADDED_BY_CURL: [&str; 2] = ["host", "content-length"];
/// Linux passes no argument of over 128 KiB to a program, so a longer body is piped in by the shell's own `printf`.
const MAX_ARGUMENT_BYTES: usize = 100_000;

/// One line for a shell. `expanded` gives some headers a value for the shell to expand, such as `Bearer $KEY`.
/// `upload` is a form's file, if it is not on disk.
pub fn curl(
    request: &HttpRequest,
    expanded: &[(String, String)],
    proxy: Option<&str>,
    upload: Option<&[u8]>,
) -> String {
    let mut command = format!("curl -sSN {}", quoted(&request.url));
    if let Some(proxy) = proxy {
        command += &format!(" --proxy {}", quoted(proxy));
    }
    let is_form =
        |(name, value): &(String, String)| name == "content-type" && value.starts_with("multipart/");
    for (name, value) in request.headers.iter().filter(|it| !ADDED_BY_CURL.contains(&&*it.0) && !is_form(it))
    {
        command += &match expanded.iter().find(|(other, _)| other == name) {
            Some((_, value)) => format!(" -H \"{name}: {value}\""),
            None => format!(" -H {}", quoted(&format!("{name}: {value}"))),
        };
    }
    if request.headers.iter().any(is_form) {
        let pipe = upload.map(|bytes| format!("printf %s {} | base64 -d | ", BASE64_STANDARD.encode(bytes)));
        return pipe.unwrap_or_default() + &command + &form(&request.body, upload.is_some());
    }
    // JSON's escapes keep the request the same, and keep these characters from the terminal.
    let escaped = |c: char| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    let body = quoted(&String::from_iter(request.body.chars().map(escaped)));
    if body.len() > MAX_ARGUMENT_BYTES {
        format!("printf %s {body} | {command} --data-binary @-")
    } else {
        format!("{command} --data-raw {body}")
    }
}

/// The arguments that send a form, whose fields are given as JSON. That of `file` is its path, or its name if it is piped.
fn form(json: &str, is_piped: bool) -> String {
    let argument = |(name, value): (String, String)| match &*name {
        "file" if is_piped => format!(" -F {}", quoted(&format!("file=@-;filename={value}"))),
        "file" => format!(" -F {}", quoted(&format!("file=@{:?}", value))),
        _ => format!(" --form-string {}", quoted(&format!("{name}={}", printable(&value)))),
    };
    serde_json::from_str::<BTreeMap<_, _>>(json).unwrap_or_default().into_iter().map(argument).collect()
}
