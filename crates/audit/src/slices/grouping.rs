//! Which group a request is in, by the values of its fields.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use ledger::{Slo, Task};

use crate::{AppliedSlo, RunReport};

type Values = [Option<String>];

/// The fields to group requests by, and any group's own SLO.
#[derive(Clone, Debug)]
pub struct Grouping {
    pub by: Vec<String>,
    /// Under a group's whole name, or under one of its values.
    pub slos: BTreeMap<String, Slo>,
    /// The most groups. The requests of any that appear later share one more.
    pub most: usize,
}

/// What the requests of a group have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GroupName {
    /// The value of each field, where they have one.
    Values(Vec<Option<String>>),
    /// They came after the limit on groups was reached.
    Other,
}

/// One `T` for each group, up to a limit.
pub(crate) struct GroupTable<T> {
    places: HashMap<Vec<Option<String>>, usize>,
    groups: Vec<(GroupName, T)>,
    /// The place of the group of all the rest.
    other: Option<usize>,
    most: usize,
}

impl Default for Grouping {
    fn default() -> Self {
        Self { by: Vec::new(), slos: BTreeMap::new(), most: 1000 }
    }
}

impl Grouping {
    /// Puts a request whose group has its own SLO in the class of that name, which is how the audit knows SLOs.
    #[inline]
    pub fn classify(&self, task: &mut Task) {
        if self.slos.is_empty() {
            return;
        }
        match self.own_slo(self.values(task)) {
            Some(name) => name.clone_into(task.origin.class.get_or_insert_default()),
            // A reader may write each request over the last, whose class must not stay.
            None => drop(task.origin.class.take_if(|class| self.slos.contains_key(class))),
        }
    }

    #[inline]
    pub(crate) fn values<'a>(&self, task: &'a Task) -> &'a Values {
        &task.labels
    }

    /// The name of an SLO that no group of the report has, and so may be misspelt.
    pub fn unused_slo(&self, report: &RunReport) -> Option<&String> {
        let groups = report.slices.groups.as_ref().filter(|groups| groups.len() <= self.most)?;
        let has = |group: &crate::FieldGroup, name: &str| {
            group.slice.name == name
                || group.fields.values().any(|value| value.as_deref().unwrap_or(GroupName::NONE) == name)
        };
        self.slos.keys().find(|name| !groups.iter().any(|group| has(group, name)))
    }

    /// The name of the SLO for these values: that of the whole group, or else of the first value that has one.
    pub(crate) fn own_slo(&self, values: &Values) -> Option<&String> {
        if self.slos.is_empty() {
            return None;
        }
        let named = |name: &str| self.slos.get_key_value(name).map(|(name, _)| name);
        let whole = if values.len() > 1 { named(&GroupName::of(values)) } else { None };
        whole.or_else(|| values.iter().find_map(|value| named(value.as_deref().unwrap_or(GroupName::NONE))))
    }

    /// Whether all the requests of a group have one SLO. The classes of a mix may have their own.
    pub(super) fn decides_slo(&self, slo: &AppliedSlo) -> bool {
        slo.classes.keys().all(|class| self.slos.contains_key(class))
    }
}

impl GroupName {
    /// What stands for a missing value in a name.
    pub const NONE: &str = "(none)";

    pub fn values(&self) -> Option<&Values> {
        if let Self::Values(values) = self { Some(values) } else { None }
    }

    fn of(values: &Values) -> String {
        Vec::from_iter(values.iter().map(|value| value.as_deref().unwrap_or(Self::NONE))).join(", ")
    }
}

impl fmt::Display for GroupName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.values().map_or("(other)".into(), Self::of))
    }
}

impl<T> GroupTable<T> {
    pub fn new(most: usize) -> Self {
        Self { places: HashMap::new(), groups: Vec::new(), other: None, most }
    }

    pub fn entry(&mut self, values: &Values, new: impl FnOnce() -> T) -> &mut T {
        let place = self.place(values, self.most, new);
        self.at(place)
    }

    /// Where a group is. A new one is kept apart only if there are fewer than `most`.
    pub fn place(&mut self, values: &Values, most: usize, new: impl FnOnce() -> T) -> usize {
        let next = self.groups.len();
        let name = match (self.places.get(values), self.other) {
            (Some(&place), _) => return place,
            (None, _) if self.places.len() < most => {
                self.places.insert(values.to_vec(), next);
                GroupName::Values(values.to_vec())
            }
            (None, Some(other)) => return other,
            (None, None) => {
                self.other = Some(next);
                GroupName::Other
            }
        };
        self.groups.push((name, new()));
        next
    }

    pub fn at(&mut self, place: usize) -> &mut T {
        &mut self.groups[place].1
    }

    pub fn iter(&self) -> impl Iterator<Item = &(GroupName, T)> {
        self.groups.iter()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.groups.iter_mut().map(|(_, group)| group)
    }

    pub fn into_sorted(mut self) -> Vec<(GroupName, T)> {
        self.groups.sort_by(|a, b| a.0.cmp(&b.0));
        self.groups
    }
}
