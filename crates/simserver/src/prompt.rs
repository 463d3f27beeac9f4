//! A request's prompt as the simulated model counts it: a word is a token.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

/// Like a real chat template, this makes the server's count differ from the prompt's own.
const TEMPLATE_TOKENS_A_MESSAGE: usize = 8;
const TOKENS_AN_IMAGE: usize = 256;

/// Calls `visit` with each token of a request's prompt.
pub(crate) fn each_token(
    body: &Value,
    is_chat: bool,
    visit: &mut impl FnMut(&str),
) -> Result<(), &'static str> {
    if !is_chat {
        each_word(body.get("prompt").ok_or("`prompt` is missing")?, visit);
        return Ok(());
    }
    for message in body["messages"].as_array().ok_or("`messages` must be a list")? {
        each_word(&message["content"], visit);
        // The template follows the text, so that a reply which comes back in a later prompt is where it was generated.
        (0..TEMPLATE_TOKENS_A_MESSAGE).for_each(|_| visit(message["role"].as_str().unwrap_or_default()));
    }
    Ok(())
}

/// The prompt and then the reply, for a prefix cache with blocks of this many tokens.
pub(crate) fn in_blocks(
    body: &Value,
    is_chat: bool,
    reply: impl Iterator<Item = String>,
    block: u32,
) -> fleet::Prompt {
    let (mut hasher, mut tokens, mut blocks) = (DefaultHasher::new(), 0, Vec::new());
    body["model"].hash(&mut hasher);
    let mut add = |token: &str| {
        token.hash(&mut hasher);
        tokens += 1;
        if tokens % block == 0 {
            blocks.push((hasher.finish(), block));
        }
    };
    let _ = each_token(body, is_chat, &mut add);
    reply.for_each(|token| add(token.trim()));
    fleet::Prompt::new(blocks)
}

/// The words of a text or a list of parts, or the ids of a list of tokens.
fn each_word(content: &Value, visit: &mut impl FnMut(&str)) {
    match content {
        Value::String(text) => text.split_whitespace().for_each(visit),
        Value::Array(parts) => parts.iter().for_each(|part| each_word(part, visit)),
        _ if let Some(url) = content["image_url"]["url"].as_str() => {
            // The middle of its data tells it from any other image.
            let name = url.get(url.len() / 2..).and_then(|rest| rest.get(..32)).unwrap_or(url);
            (0..TOKENS_AN_IMAGE).for_each(|_| visit(name))
        }
        Value::Object(part) => part.get("text").into_iter().for_each(|text| each_word(text, visit)),
        Value::Number(id) => visit(&id.to_string()),
        _ => {}
    }
}
