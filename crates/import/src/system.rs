//! A file that holds a system prompt.

use std::path::Path;

use workload::SystemPrompt;

use crate::{Reader, Result};

impl Reader {
    /// Reads a system prompt as plain text, without the line break that ends the file.
    pub fn system_prompt(&mut self, path: &Path) -> Result<SystemPrompt> {
        let earlier = self.digests.len();
        let text = self.read(path, |_, input| match input.whole_text()? {
            text if text.trim().is_empty() => {
                Err(input.error("it is empty. Write the system prompt in it, or give --system-tokens"))
            }
            text if text.contains('\0') => {
                Err(input.error("it is not text. Save the system prompt as UTF-8"))
            }
            text => Ok(text),
        })?;
        let text = text.trim_end_matches(['\r', '\n']);
        Ok(SystemPrompt::written(text, &self.source(earlier, 1).sha256, self.tokenizer.as_deref()))
    }
}
