//! A document as GitHub's Markdown, for a pull request.

use words::{Language, Text, answer, label};

use crate::answer::Verdict;
use crate::document::{Block, Document, is_numeric};
use crate::{Context, printable};

impl Document {
    /// The short report, with the detail folded below it.
    pub fn markdown(&self, Context { language, command, title }: Context) -> String {
        let say = |text: &Text| escaped(text.get(language));
        let write = |sections: &[Vec<Block>]| -> String {
            let section = |blocks: &Vec<Block>| {
                String::from_iter(blocks.iter().map(|it| block(it, language, say))) + "\n"
            };
            sections.iter().map(section).collect()
        };
        let title = title.map(|title| format!("# {}\n\n", escaped(title)));
        let mut text = title.unwrap_or_default() + &write(&self.brief);
        if !self.detail.is_empty() {
            let (summary, detail) = (say(&answer::full_report()), write(&self.detail));
            text += &format!("<details>\n<summary>{summary}</summary>\n\n{detail}</details>\n\n");
        }
        // An indented block has no fence for a path to close.
        format!("{text}{}\n\n    {}\n", say(&answer::made_by()), printable(command))
    }
}

fn block(block: &Block, language: Language, say: impl Fn(&Text) -> String) -> String {
    let row = |cells: &[Text]| format!("| {} |\n", cells.iter().map(&say).collect::<Vec<_>>().join(" | "));
    match block {
        Block::Headline(None, text) => format!("## {}\n\n", say(text)),
        Block::Headline(Some(verdict), text) => {
            let mark = match verdict {
                Verdict::Pass | Verdict::CheckPassed => '✅',
                Verdict::Inconclusive => '❔',
                Verdict::Fail | Verdict::CheckFailed => '❌',
            };
            format!("## {mark} {}\n\n", say(&label::colon(verdict.word(), text)))
        }
        Block::Heading(text) => format!("### {}\n\n", say(text)),
        Block::Line(label, text) if !label.is_empty() => format!("- **{}** {}\n", say(label), say(text)),
        Block::Line(_, text) | Block::Item(text) => format!("- {}\n", say(text)),
        Block::SubItem(text) => format!("  - {}\n", say(text)),
        Block::Command(command) => format!("\n      {}\n\n", printable(command.get(language))),
        Block::Note(text) | Block::BriefNote(text) => format!("\n{}\n", say(text)),
        Block::Table { header, rows } => {
            let rules =
                (0..header.len()).map(|column| if is_numeric(rows, column) { "--:|" } else { ":--|" });
            let body: String = rows.iter().map(|cells| row(cells)).collect();
            format!("\n{}|{}\n{body}\n", row(header), String::from_iter(rules))
        }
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
