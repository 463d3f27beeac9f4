//! Whether a trace is of agents, judged by its first bytes, for choices that are made before it is read.

use std::path::Path;

use super::corpus::{HEAD, entries, is_json, records};
use super::{tracelab, weka};
use crate::Input;

/// Whether a file, or any file of a folder, is in Weka's, TraceLab's or MLPerf's format. These have only sessions, and
/// no arrivals to replay. One that cannot be read is not.
pub fn is_agent_trace(path: &Path) -> bool {
    // To look into a pipe would use up its text.
    let is_of_agents =
        |path: &Path| path.is_file() && Input::open(path, None).is_ok_and(|input| begins_with_agent(&input));
    is_of_agents(path) || entries(path).is_ok_and(|files| files.iter().any(|file| is_of_agents(file)))
}

/// Whether a file is in Weka's format.
pub(crate) fn is_weka(input: &Input) -> bool {
    is_json(input) && input.first_text(HEAD).is_ok_and(|head| weka::begins(&head))
}

fn begins_with_agent(input: &Input) -> bool {
    if !is_json(input) {
        return false;
    } else if is_weka(input) {
        return true;
    }
    let Some(Ok((_, first))) = records(input).ok().and_then(|mut all| all.next()) else { return false };
    tracelab::is_round(&first) || ["conversation_id", "role"].iter().all(|&key| first.contains_key(key))
}
