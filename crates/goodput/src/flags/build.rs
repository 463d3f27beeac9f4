//! The kinds of flag. None parses its value: a spec in `app` does that, for flags, TOML and Python alike.

use app::Choices;
use app::choices::LANGUAGES;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgAction, Command, value_parser};

/// A list of flags, under a heading if one is given. A doc comment is a flag's help, and a flag with none has its own.
macro_rules! flags {
    ($heading:literal: $($rest:tt)*) => {
        flags!($($rest)*).into_iter().map(|flag| flag.help_heading($heading)).collect()
    };
    (@one $flag:expr,) => {
        $flag
    };
    (@one $flag:expr, $($help:literal)+) => {
        $flag.help(concat!($($help),+).trim())
    };
    ($($(#[doc = $help:literal])* $kind:ident $arguments:tt $(.$method:ident $more:tt)*;)*) => {
        vec![$(flags!(@one $kind $arguments $(.$method $more)*, $($help)*)),*]
    };
}

pub fn command<const N: usize>(name: &'static str, groups: [Vec<Arg>; N]) -> Command {
    Command::new(name).args(groups.concat()).allow_negative_numbers(true)
}

/// A flag with one value.
pub fn option(name: &'static str, value_name: &'static str) -> Arg {
    let flag = Arg::new(name).long(name).value_name(value_name);
    if matches!(value_name, "FILE" | "DIR" | "PATH" | "RUN") {
        flag.value_parser(value_parser!(std::path::PathBuf))
    } else {
        flag
    }
}

/// A flag that may be given several times.
pub fn repeated(name: &'static str, value_name: &'static str) -> Arg {
    option(name, value_name).action(ArgAction::Append)
}

pub fn switch(name: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue)
}

/// A flag whose value is one of some names. Help lists the first name of each value, and no alias.
pub fn choice<T: PartialEq>(name: &'static str, choices: Choices<T>) -> Arg {
    let is_alias = |at: usize| choices[..at].iter().any(|earlier| earlier.1 == choices[at].1);
    let values = (0..choices.len()).map(|at| PossibleValue::new(choices[at].0).hide(is_alias(at)));
    Arg::new(name).long(name).value_name(name.to_uppercase()).value_parser(PossibleValuesParser::new(values))
}

/// A path that is given with no flag.
pub fn path(name: &'static str) -> Arg {
    Arg::new(name)
        .value_name(name.to_uppercase())
        .required(true)
        .value_parser(value_parser!(std::path::PathBuf))
}

/// The flags that say how a report is printed.
pub fn format() -> Vec<Arg> {
    flags! {
        /// Print the whole report, not only the answer
        switch("full");
        /// Print the report as JSON. `goodput schema` describes its keys
        switch("json");
        /// The report's language. JSON is always in English [default: en]
        choice("lang", LANGUAGES);
    }
}

/// The same, for a command that writes a page.
pub fn page_format() -> Vec<Arg> {
    let title = flags! {
        /// Your own title for the page, the workbook and Markdown, of at most 200 characters
        option("title", "TEXT");
    };
    [format(), title].concat()
}

/// The same, for a command whose report can be written as Markdown.
pub fn markdown_format() -> Vec<Arg> {
    let markdown = flags! {
        /// Also write the report as Markdown, for a pull request
        option("md", "FILE");
    };
    [page_format(), markdown].concat()
}
