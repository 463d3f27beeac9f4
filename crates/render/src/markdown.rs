//! A document as GitHub's Markdown, for a pull request.

use words::{Text, page};

use crate::document::{Block, Document};
use crate::{Context, printable};

impl Document {
    pub fn markdown(&self, Context { language, command }: Context) -> String {
        let say = |text: &Text| escaped(text.get(language));
        let row = |cells: &[Text]| format!("| {} |\n", cells.iter().map(say).collect::<Vec<_>>().join(" | "));
        let block = |block: &Block| match block {
            Block::Heading(text) => format!("### {}\n\n", say(text)),
            Block::Line(label, text) => format!("- **{}** {}\n", say(label), say(text)),
            Block::Item(text) => format!("- {}\n", say(text)),
            Block::SubItem(text) => format!("  - {}\n", say(text)),
            Block::Note(text) => format!("\n{}\n", say(text)),
            Block::Table { header, rows } => {
                let rule = format!("|:--|{}\n", "--:|".repeat(header.len() - 1));
                row(header) + &rule + &rows.iter().map(|cells| row(cells)).collect::<String>()
            }
        };
        let sections: Vec<String> = self.0.iter().map(|blocks| blocks.iter().map(block).collect()).collect();
        // An indented block has no fence for a path to close.
        format!("{}\n{}\n\n    {}\n", sections.join("\n"), say(&page::recomputes()), printable(command))
    }
}

/// Nothing in it becomes markup, a link or a mention.
fn escaped(text: &str) -> String {
    let chars: Vec<_> = printable(text).chars().collect();
    let mut safe = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let is_word =
            |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
        match c {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // GitHub finds mentions and addresses after it has undone escapes, so only a break stops them.
            '@' => safe.push_str("@&#8203;"),
            ':' if chars[at + 1..].starts_with(&['/', '/']) => safe.push_str(":&#8203;"),
            '.' if chars[..at].ends_with(&['w'; 3]) => safe.push_str("&#8203;."),
            '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe
}
