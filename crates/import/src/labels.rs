//! The values by which requests are grouped and chosen: `--by` and `--where`.

use std::collections::BTreeMap;
use std::str::FromStr;

use ledger::{Configuration, Manifest, Task};
use serde_json::Value;

use crate::columns::is_among;
use crate::rows::Texts;
use crate::table::{Header, Row, is_blank, simplified};
use crate::{Options, Reader, json};

/// A label is cut to this many bytes.
pub(crate) const LONGEST_LABEL: usize = 200;

/// The fields that every request has, whatever its log calls them.
const OWN_FIELDS: [&str; 6] = ["class", "session", "turn", "replica", "outcome", "finish_reason"];

/// `FIELD=VALUE` or `FIELD!=VALUE`, where `A|B` is either value and nothing is no value.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub(crate) field: String,
    values: Vec<String>,
    is_negated: bool,
}

impl FromStr for Filter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (left, values) = text.split_once(['=', '＝']).unwrap_or_default();
        let field = left.trim_end_matches('!').trim();
        if field.is_empty() {
            return Err("write a field and its value, as in model=llama-70b or tenant!=internal".into());
        }
        let values = values.split('|').map(|value| value.trim().into()).collect();
        Ok(Self { field: field.into(), values, is_negated: left.ends_with('!') })
    }
}

impl Filter {
    pub(crate) fn admits(&self, value: Option<&str>) -> bool {
        self.values.iter().any(|it| it.eq_ignore_ascii_case(value.unwrap_or_default())) != self.is_negated
    }

    /// What a production record keeps in place of a value, which may be a user's name: whether it is admitted.
    pub(crate) fn mark(&self, value: &[u8]) -> &'static [u8] {
        if self.admits(Some(&String::from_utf8_lossy(value))) { b"+" } else { b"-" }
    }

    pub(crate) fn names(&self, value: &[u8]) -> bool {
        self.values.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(value))
    }

    pub(crate) fn admits_mark(&self, mark: Option<&str>) -> bool {
        mark.map_or_else(|| self.admits(None), |mark| mark == "+")
    }
}

impl std::fmt::Display for Filter {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}{}={}", self.field, if self.is_negated { "!" } else { "" }, self.values.join("|"))
    }
}

/// The names, or parts of dotted paths, that say how a request ended.
const OUTCOME_FIELDS: &str = "outcome finish_reason finish_reasons status status_code statusmessage status_message \
    http_status response_code response_flags error error_str error_information";
const SEVERITIES: &str = "error warning warn info default debug";

impl Options {
    /// Whether `--where` chooses requests by how they ended, and so may leave out the misses.
    pub fn chooses_by_outcome(&self) -> bool {
        self.filters.iter().any(|Filter { field, values, .. }| {
            let field = field.to_ascii_lowercase();
            // `level` may also name a customer's tier, so its values decide.
            let is_severity = || values.iter().any(|value| is_among(&value.to_ascii_lowercase(), SEVERITIES));
            field.split('.').any(|part| is_among(part, OUTCOME_FIELDS)) || field == "level" && is_severity()
        })
    }

    /// The fields that a reader must give each task as labels: those to group by, and then those of the filters.
    pub(crate) fn label_fields(&self) -> impl Iterator<Item = &str> {
        self.by.iter().chain(self.filters.iter().map(|filter| &filter.field)).map(String::as_str)
    }
}

/// Completes the labels of a run's or a log's requests, and applies the filters.
#[derive(Clone, Default)]
pub struct Labels {
    /// Each field, and its value if the configuration gives one for the whole run.
    fields: Vec<(String, Option<String>)>,
    filters: Vec<Filter>,
    /// The classes of a run that ask for a model of their own.
    models: BTreeMap<String, String>,
}

impl Labels {
    pub fn new(options: &Options, configuration: &Configuration) -> Self {
        let field =
            |name: &str| (name.into(), configuration.get(&Configuration::field(name)).map(str::to_owned));
        Self {
            fields: options.label_fields().map(field).collect(),
            filters: options.filters.clone(),
            ..Self::default()
        }
    }

    /// Gives a task one label for each field of `--by`. Returns whether `--where` admits it.
    #[inline]
    pub fn apply(&self, task: &mut Task) -> bool {
        if self.fields.is_empty() {
            return true;
        }
        task.labels.resize(self.fields.len(), None);
        for (at, (name, shared)) in self.fields.iter().enumerate() {
            if task.labels[at].is_none() {
                task.labels[at] =
                    own_label(task, name).or_else(|| self.model(task, name)).or_else(|| shared.clone());
            }
        }
        let kept = self.fields.len() - self.filters.len();
        let is_admitted =
            self.filters.iter().zip(&task.labels[kept..]).all(|(it, value)| it.admits(value.as_deref()));
        task.labels.truncate(kept);
        is_admitted
    }

    fn model(&self, task: &Task, field: &str) -> Option<String> {
        if field == "model" { self.models.get(task.origin.class.as_ref()?).cloned() } else { None }
    }
}

impl Reader {
    /// The labels of a stored run's requests.
    pub fn labels_of_run(&self, manifest: &Manifest) -> Labels {
        let models =
            manifest.workload.classes.iter().filter_map(|class| class.name.clone().zip(class.model.clone()));
        Labels { models: models.collect(), ..Labels::new(&self.options, &manifest.configuration()) }
    }
}

pub(crate) fn own_label(task: &Task, field: &str) -> Option<String> {
    match field {
        "class" => task.origin.class.clone(),
        "session" => task.origin.session.as_ref().map(|session| session.id.clone()),
        "turn" => task.origin.turn.map(|turn| turn.to_string()),
        "replica" => task.origin.replica.map(|replica| replica.to_string()),
        "outcome" => json::text(&serde_json::to_value(task.outcome()).ok()?),
        "finish_reason" => task.attempts.last()?.ending.finish_reason.clone(),
        _ => None,
    }
}

/// The label in another tool's record: under its own name, its path, or in the record's metadata.
pub(crate) fn of_record(record: &Value, field: &str) -> Option<String> {
    let path = field.replace('.', "/");
    let places = [&record[field], json::at(record, &path), json::at(&record["metadata"], &path)];
    places.into_iter().find_map(json::text).map(|label| cut(&label).into())
}

fn cut(label: &str) -> &str {
    &label[..label.floor_char_boundary(LONGEST_LABEL)]
}

/// The columns of a table that label its rows, and what the rows hold in them.
#[derive(Default)]
pub(crate) struct LabelColumns(Vec<(Option<usize>, Texts)>);

impl LabelColumns {
    pub fn find(header: &Header, options: &Options) -> Result<Self, String> {
        let column = |field: &str| {
            let named = |name: &str| header.names.iter().position(|it| simplified(it) == simplified(name));
            let usual = ["tenant_id", "team", "team_id", "customer", "租户"]
                .into_iter()
                .filter(|_| field == "tenant");
            let index = (header.names.iter().position(|name| name == field))
                .or_else(|| named(field))
                .or_else(|| header.get(field).map(|column| column.index))
                .or_else(|| usual.into_iter().find_map(named));
            if index.is_none() && !OWN_FIELDS.contains(&field) {
                let names: Vec<_> = header.names.iter().take(40).map(|name| format!("{name:.40}")).collect();
                return Err(format!(
                    "it has no column `{field}` to group or choose by. Name one of {}",
                    names.join(", ")
                ));
            }
            Ok((index, Texts::default()))
        };
        options.label_fields().map(column).collect::<Result<_, _>>().map(Self)
    }

    /// Reads the row that has the index `at`. `None` if there is no room.
    #[inline]
    pub fn read(&mut self, at: usize, row: &Row) -> Option<()> {
        self.0.iter_mut().try_for_each(|(index, labels)| {
            labels.set(at, index.map(|index| cut(row.cell(index).trim())).filter(|cell| !is_blank(cell)))
        })
    }

    #[inline]
    pub fn describe(&self, at: usize, task: &mut Task) {
        task.labels.resize(self.0.len(), None);
        for (label, (_, labels)) in task.labels.iter_mut().zip(&self.0) {
            match labels.get(at) {
                "" => *label = None,
                text => text.clone_into(label.get_or_insert_default()),
            }
        }
    }
}
