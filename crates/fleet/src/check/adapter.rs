//! The rules by which prometheus-adapter serves Prometheus queries as Kubernetes metrics.

use std::collections::BTreeMap;

use regex::{Regex, RegexBuilder};
use rusty_promql_parser::LabelMatchOp;
use serde_json::{Value, json};
use words::{manifests as say, trap};

use super::document::{Document, entries, items, text};
use super::found::Found;
use super::input::{Api, Input};
use super::scaler::Scaler;
use crate::names::origin;
use crate::query::{Query, metric_name};
use crate::series::Series;

/// The most rules that are read, since each may have regular expressions to compile.
const MOST_RULES: usize = 1000;

/// The adapter's configuration, from its own file or its Helm chart's values.
pub(super) struct Adapter<'a> {
    /// In the adapter's order, in which the last rule of a name wins.
    pub rules: Vec<Rule<'a>>,
    /// Whether any rules were given, and none are said to be elsewhere.
    is_complete: bool,
}

pub(super) struct Rule<'a> {
    /// `None` for one of the chart's default rules.
    document: Option<&'a Document>,
    body: Value,
    is_external: bool,
    /// The Prometheus metric that it reads, where it names just one.
    series: Option<String>,
    /// Patterns that the name of a series must match, or must not.
    filters: Vec<(Regex, bool)>,
    /// Its `name.matches`.
    renaming: Option<Regex>,
    /// The name that an HPA must use. `None` if it serves many.
    exposed: Option<String>,
    /// For a rule with a pattern, the known series that it serves under each name.
    known: BTreeMap<String, &'static str>,
}

/// A regular expression from a manifest. `None` if it is invalid or would take much memory.
pub(super) fn pattern(text: &str) -> Option<Regex> {
    RegexBuilder::new(text).size_limit(1 << 19).build().ok()
}

/// The chart's default rules, outside `container_*`: a gauge keeps its name, and a counter's rate loses `_total`.
fn default_rules() -> [Value; 2] {
    let rule = |pattern: &str, matches: &str, value: &str| {
        json!({
            "seriesQuery": format!(r#"{{namespace!="",__name__{pattern}}}"#),
            "resources": {"template": "<<.Resource>>"},
            "name": {"matches": matches},
            "metricsQuery": format!("sum({value}) by (<<.GroupBy>>)"),
        })
    };
    [
        rule(r#"!~".*_total""#, "", "<<.Series>>{<<.LabelMatchers>>}"),
        rule(r#"=~".*_total""#, "^(.*?)(?:_seconds)?_total$", "rate(<<.Series>>{<<.LabelMatchers>>}[5m])"),
    ]
}

impl<'a> Adapter<'a> {
    pub fn read(documents: &[&'a Document]) -> Result<Self, String> {
        let is_chart =
            |rules: &&Value| ["default", "custom", "external"].iter().any(|key| !rules[key].is_null());
        let charts: Vec<_> = documents.iter().map(|it| &it.body["rules"]).filter(is_chart).collect();
        let mut rules = Vec::new();
        if !charts.is_empty() && charts.iter().all(|it| it["default"] != false) {
            rules.extend(default_rules().iter().filter_map(|rule| Rule::read(None, rule, false)));
        }
        for &document in documents {
            for path in ["/rules", "/externalRules", "/rules/custom", "/rules/external"] {
                for body in document.body.pointer(path).into_iter().flat_map(items) {
                    rules.extend(Rule::read(Some(document), body, path.contains("external")));
                    if rules.len() > MOST_RULES {
                        return Err("there are more than 1,000 adapter rules. Give only those in use".into());
                    }
                }
            }
        }
        let is_elsewhere = charts.iter().any(|it| !text(&it["existing"]).is_empty());
        Ok(Self { is_complete: !rules.is_empty() && !is_elsewhere, rules })
    }

    /// Finds the query behind one of an HPA's metrics.
    pub fn resolve(&self, input: &mut Input, found: &mut Found) {
        let (name, is_external) = (input.metric.name.clone(), input.api == Api::External);
        let named = self.rules.iter().rev().filter_map(|rule| Some((rule, rule.series_for(&name)?)));
        let mut named: Vec<_> = named.collect();
        // The adapter serves external rules and custom ones through different APIs.
        named.retain(|(rule, _)| rule.is_external == is_external || input.api == Api::Pods);
        named.sort_by_key(|(rule, series)| {
            (
                input.api == Api::Pods && !rule.is_for_pods(),
                rule.exposed.is_none() && Series::named(series).is_none(),
            )
        });
        if let Some((rule, series)) = named.first() {
            let lacks_pods = input.api == Api::Pods && !rule.is_for_pods();
            found.add_if(lacks_pods, || trap::not_for_pods(&name, say::map_the_pod_label()));
            input.query = Some(rule.query(series));
            return;
        }
        let mut of_this_api = self.rules.iter().filter(|rule| rule.is_external == is_external).peekable();
        // With no rule for this API, another adapter may serve it. A pattern may serve a series that is not known.
        let is_closed = of_this_api.peek().is_some() && of_this_api.all(|rule| rule.exposed.is_some());
        if self.is_complete && (is_closed || origin(&name).is_some()) {
            input.is_unserved = true;
            found.add(trap::no_such_rule(&name, say::add_a_rule()));
        }
    }

    /// Checks the rules that a document holds.
    pub fn check(&self, document: &Document, scalers: &[&Scaler], found: &mut Found) {
        for (at, rule) in self.rules.iter().enumerate() {
            if !rule.document.is_some_and(|own| std::ptr::eq(own, document)) {
                continue;
            }
            let query = rule.query(rule.series.as_deref().unwrap_or_default());
            if let Some(name) = &rule.exposed
                && self.rules[..at].iter().any(|earlier| rule.replaces(earlier))
            {
                found.add(trap::duplicate_rule(name));
            }
            let has_pattern = rule.series.is_none() && text(&rule.body["seriesQuery"]).contains("__name__=~");
            let mut words = text(&rule.body["seriesQuery"]).split(['"', '{', '^', '(', '|', '$']);
            if !words.any(|word| origin(word).is_some()) {
                continue;
            }
            found.add_if(has_pattern, trap::name_by_pattern);
            if rule.is_external || rule.is_for_pods() {
                let is_filtered = query.contains('=') || query.contains("<<.LabelMatchers>>");
                found.add_if(!is_filtered, || trap::unfiltered(&query));
                continue;
            }
            // An HPA that wants it for each pod has been told so already.
            let mut inputs = scalers.iter().flat_map(|scaler| &scaler.inputs);
            let is_told =
                inputs.any(|it| it.api == Api::Pods && rule.exposed.as_ref() == Some(&it.metric.name));
            let is_of_pods = rule.series.as_deref().and_then(origin).is_some_and(|it| it.is_per_pod());
            let mut mapped =
                entries(&rule.body["resources"]["overrides"]).map(|(_, it)| text(&it["resource"]));
            let is_narrowed = query.contains('=')
                || mapped.any(|it| !it.starts_with("namespace") && !it.starts_with("pod"));
            found.add_if(is_of_pods && !is_told && !is_narrowed, || {
                trap::summed_by_namespace(rule.exposed.as_ref())
            });
        }
    }
}

impl<'a> Rule<'a> {
    fn read(document: Option<&'a Document>, body: &Value, is_external: bool) -> Option<Self> {
        let selector = body["seriesQuery"].as_str()?;
        let mut filters = Vec::new();
        for matcher in Query::parse(selector).selectors().flat_map(|it| &it.matchers) {
            if matcher.name == "__name__" {
                let must_match = matches!(matcher.op, LabelMatchOp::Equal | LabelMatchOp::RegexMatch);
                filters.extend(pattern(&format!("^(?:{})$", matcher.value)).map(|it| (it, must_match)));
            }
        }
        for filter in items(&body["seriesFilters"]) {
            for (key, must_match) in [("is", true), ("isNot", false)] {
                filters.extend(filter[key].as_str().and_then(pattern).map(|it| (it, must_match)));
            }
        }
        let matches = text(&body["name"]["matches"]);
        let renaming = pattern(if matches.is_empty() { ".*" } else { matches });
        let series = metric_name(selector);
        let mut rule = Self {
            document,
            body: body.clone(),
            is_external,
            series,
            filters,
            renaming,
            exposed: None,
            known: BTreeMap::new(),
        };
        let fixed = Some(text(&body["name"]["as"])).filter(|name| !name.is_empty() && !name.contains('$'));
        rule.exposed = fixed.map(str::to_owned).or_else(|| rule.rename(rule.series.as_deref()?));
        if rule.series.is_none() {
            rule.known =
                Series::all_names().filter_map(|series| Some((rule.rename(series)?, series))).collect();
        }
        Some(rule)
    }

    /// The name under which it serves a series, if it serves it.
    fn rename(&self, series: &str) -> Option<String> {
        if self.filters.iter().any(|(filter, must_match)| filter.is_match(series) != *must_match) {
            return None;
        }
        let found = self.renaming.as_ref()?.captures(series)?;
        let default = if found.len() > 1 { "$1" } else { "$0" };
        let mut name = String::new();
        found.expand(
            self.body["name"]["as"].as_str().filter(|it| !it.is_empty()).unwrap_or(default),
            &mut name,
        );
        Some(name)
    }

    /// The series that it serves under a name. A rule with a pattern is tried on the known series, and then on one of
    /// that very name, unless that is a known one without its colon.
    fn series_for(&self, name: &str) -> Option<String> {
        if self.series.is_some() {
            return self.series.clone().filter(|_| self.exposed.as_deref() == Some(name));
        }
        let gives_name = |series: &&str| self.rename(series).as_deref() == Some(name);
        let own = Some(name).filter(|it| Series::with_colon(it).is_none() && gives_name(it));
        let found = self.known.get(name).copied().or(own);
        found.or((self.exposed.as_deref() == Some(name)).then_some("series")).map(str::to_owned)
    }

    fn query(&self, series: &str) -> String {
        text(&self.body["metricsQuery"]).replace("<<.Series>>", series)
    }

    /// Whether it gives a value for each pod, as a Pods metric needs.
    fn is_for_pods(&self) -> bool {
        let (resources, query) = (&self.body["resources"], text(&self.body["metricsQuery"]));
        let maps_pods = resources["template"].is_string()
            || entries(&resources["overrides"])
                .any(|(_, it)| it["resource"] == "pod" || it["resource"] == "pods");
        let keeps_pods = query.contains(".GroupBy") || !Query::parse(query).is_joined_across_pods();
        !self.is_external && maps_pods && keeps_pods
    }

    /// Whether it takes an earlier rule's name, for another query.
    fn replaces(&self, earlier: &Self) -> bool {
        let query =
            |rule: &Self| rule.query(rule.series.as_deref().unwrap_or_default()).replace([' ', '\n'], "");
        self.exposed == earlier.exposed
            && self.is_external == earlier.is_external
            && query(self) != query(earlier)
            && self.is_for_pods() == earlier.is_for_pods()
    }
}
