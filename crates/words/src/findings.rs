//! What a finding is: a stable code with a severity and effects on verdicts, and a message.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{Code, Text};

/// A warning in a report: what is doubtful, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub code: Code,
    pub message: Text,
}

/// How much a finding matters, from the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The result cannot be used as it stands. In a manifest, it stops scaling from working.
    Fault,
    /// The result may mislead.
    Warning,
    /// It is worth knowing when reading the result.
    Note,
}

/// What a finding does to verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Some figure is only a bound or an estimate. That is worked out request by request, where the figure is, so
    /// this is the one effect that describes and does not decide.
    Bound,
    /// Failed requests may be missing. Attainment is an upper bound, a claim about a share or a percentile is not
    /// SUPPORTED, and a comparison has no winner.
    Survivors,
    /// The server may have borne less than the stated load, so a comparison with this run is refused.
    PartialLoad,
    /// The latencies leave out part of the wait, so no claim about a latency, attainment or goodput is SUPPORTED.
    Understated,
    /// `--require` cannot PASS.
    NoPass,
    /// No claim is SUPPORTED.
    NoSupported,
    /// The load does not count as passing in a sweep or a search, and is no basis for sizing a fleet.
    NoCapacity,
    /// The comparison is refused.
    NoComparison,
    /// The two sides of a comparison are not equal capacity, so `--max-regression` cannot pass.
    Unequal,
}

/// Makes [`Code`], and for each entry a function that builds its [`Finding`].
macro_rules! findings {
    ($($(#[$doc:meta])* $module:ident {
        $($code:ident: $name:ident($($arg:ident),*) $severity:ident $([$($effect:ident),+])?
            $en:literal $zh:literal;)*
    })*) => {
        /// The identity of a finding. Codes sort in the order in which a report lists them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($($code,)*)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$($(Self::$code,)*)*];

            pub(crate) fn declaration(self) -> (&'static str, $crate::Severity, &'static [$crate::Effect]) {
                use $crate::{Effect, Severity};
                match self {
                    $($(Self::$code => {
                        (stringify!($name), Severity::$severity, &[$($(Effect::$effect),+)?])
                    })*)*
                }
            }
        }

        $($(#[$doc])* pub mod $module {
            $(pub fn $name($($arg: impl $crate::Phrase),*) -> $crate::Finding {
                $crate::Finding { code: super::Code::$code, message: text!($en $zh $($arg)*) }
            })*

            #[cfg(test)]
            pub(crate) const ENTRIES: &[[&str; 3]] = &[$([stringify!($name), $en, $zh]),*];
        })*
    };
}

impl Code {
    /// The code as JSON and the docs spell it. It is public, and never changes.
    pub fn as_str(self) -> &'static str {
        self.declaration().0
    }

    /// The code with this spelling, if this version knows it.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str() == name)
    }

    pub fn severity(self) -> Severity {
        self.declaration().1
    }

    /// Empty if the finding only informs.
    pub fn effects(self) -> &'static [Effect] {
        self.declaration().2
    }

    pub fn has(self, effect: Effect) -> bool {
        self.effects().contains(&effect)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.as_str())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::{finding, trap};

    /// The cells of each row of the Markdown tables that have this header.
    fn rows<'a>(page: &'a str, header: &str) -> Vec<Vec<&'a str>> {
        let tables = page.split(header).skip(1);
        let lines = tables.flat_map(|table| table.lines().skip(2).take_while(|line| line.starts_with('|')));
        lines.map(|line| line.split('|').skip(1).map(str::trim).collect()).collect()
    }

    fn quoted(cell: &str) -> impl Iterator<Item = &str> {
        cell.split('`').skip(1).step_by(2)
    }

    fn declared(entries: &[[&str; 3]]) -> BTreeSet<String> {
        let describe = |code: Code| {
            let effects: Vec<_> = code.effects().iter().map(|&effect| documented_name(effect)).collect();
            format!("{code}: {:?}; {}", code.severity(), effects.join(", "))
        };
        entries.iter().map(|[name, ..]| describe(Code::named(name).unwrap())).collect()
    }

    fn documented_name(effect: Effect) -> &'static str {
        match effect {
            Effect::Bound => "bound",
            Effect::Survivors => "missing failures",
            Effect::PartialLoad => "partial load",
            Effect::Understated => "understated",
            Effect::NoPass => "no PASS",
            Effect::NoSupported => "no SUPPORTED",
            Effect::NoCapacity => "no capacity",
            Effect::NoComparison => "no comparison",
            Effect::Unequal => "unequal",
        }
    }

    fn assert_same(documented: &BTreeSet<String>, declared: &BTreeSet<String>) {
        let only_documented: Vec<_> = documented.difference(declared).collect();
        let only_declared: Vec<_> = declared.difference(documented).collect();
        assert_eq!((only_documented, only_declared), (vec![], vec![]), "only in the docs, only in the code");
    }

    #[test]
    fn the_docs_list_each_finding_with_its_severity_and_effects() {
        let mut documented = BTreeSet::new();
        for row in rows(include_str!("../../../docs/findings.md"), "| Code | Severity | Effect | Meaning |") {
            documented.extend(quoted(row[0]).map(|code| format!("{code}: {}; {}", row[1], row[2])));
        }
        assert_same(&documented, &declared(finding::ENTRIES));
    }

    #[test]
    fn the_docs_list_each_manifest_finding_under_its_severity() {
        let mut documented = BTreeSet::new();
        for row in rows(include_str!("../../../docs/hpa-check.md"), "| About | Faults | Warnings |") {
            documented.extend(quoted(row[1]).map(|code| format!("{code}: Fault; ")));
            documented.extend(quoted(row[2]).map(|code| format!("{code}: Warning; ")));
        }
        assert_same(&documented, &declared(trap::ENTRIES));
    }

    #[test]
    fn a_variant_is_named_after_its_code() {
        for code in Code::ALL {
            assert_eq!(format!("{code:?}").to_lowercase(), code.as_str().replace('_', ""));
        }
    }
}
