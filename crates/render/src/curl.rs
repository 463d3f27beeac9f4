//! A request as a `curl` command.

use ledger::HttpRequest;

use crate::command::quoted;
use crate::text::is_unprintable;

const ADDED_BY_CURL: [&str; 2] = ["host", "content-length"];
/// Linux passes no argument of over 128 KiB to a program, so a longer body is piped in by the shell's own `printf`.
const MAX_ARGUMENT_BYTES: usize = 100_000;

/// One line for a shell. `expanded` gives some headers a value for the shell to expand, such as `Bearer $KEY`.
pub fn curl(request: &HttpRequest, expanded: &[(String, String)], proxy: Option<&str>) -> String {
    let mut command = format!("curl -sSN {}", quoted(&request.url));
    if let Some(proxy) = proxy {
        command += &format!(" --proxy {}", quoted(proxy));
    }
    for (name, value) in request.headers.iter().filter(|(name, _)| !ADDED_BY_CURL.contains(&name.as_str())) {
        command += &match expanded.iter().find(|(other, _)| other == name) {
            Some((_, value)) => format!(" -H \"{name}: {value}\""),
            None => format!(" -H {}", quoted(&format!("{name}: {value}"))),
        };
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
