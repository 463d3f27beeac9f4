//! A request as a `curl` command.

use ledger::HttpRequest;

use crate::command::quoted;

const ADDED_BY_CURL: [&str; 2] = ["host", "content-length"];
const KEY_HEADERS: [&str; 3] = ["authorization", "api-key", "x-api-key"];
/// Linux passes no argument of over 128 KiB to a program, so a longer body is piped in by the shell's own `printf`.
const MAX_ARGUMENT_BYTES: usize = 100_000;

/// One line for a shell. `key` is the mask of the API key, and the variable that holds the key.
pub fn curl(request: &HttpRequest, key: Option<(&str, &str)>, proxy: Option<&str>) -> String {
    let mut command = format!("curl -sSN {}", quoted(&request.url));
    if let Some(proxy) = proxy {
        command += &format!(" --proxy {}", quoted(proxy));
    }
    for (name, value) in request.headers.iter().filter(|(name, _)| !ADDED_BY_CURL.contains(&name.as_str())) {
        command += &format!(" -H {}", header(name, value, key));
    }
    let body = quoted(&request.body);
    if request.body.len() > MAX_ARGUMENT_BYTES {
        format!("printf %s {body} | {command} --data-binary @-")
    } else {
        format!("{command} --data-raw {body}")
    }
}

/// A header as one word. The key's variable stands for the key, so that the command runs as it is.
fn header(name: &str, value: &str, key: Option<(&str, &str)>) -> String {
    if let Some((mask, variable)) = key
        && KEY_HEADERS.contains(&name)
        && let Some(scheme @ ("" | "Bearer ")) = value.strip_suffix(mask)
        && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return format!("\"{name}: {scheme}${variable}\"");
    }
    quoted(&format!("{name}: {value}")).to_string()
}
