//! What a PromQL query means for an autoscaler.

use std::sync::LazyLock;

use regex::Regex;
use rusty_promql_parser::lexer::identifier;
use rusty_promql_parser::{Aggregation, BinaryExpr, BinaryOp, Expr, Grouping, GroupingAction, LabelMatchOp};

/// The parser recurses at each parenthesis and sign, so a query with more than these is not parsed. A real one
/// has far fewer.
const MAX_PARENTHESES: usize = 48;
const MAX_SIGNS: usize = 200;

/// The start of a range whose length a shell, Helm or Grafana fills in: `[${W}`, `[$(W)`, `[{{ .Values.w }}` or `[$W`.
static RANGE_PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[\s*(\$\{[^}]*\}|\$\(\w+\)|\{\{[^}]*\}\}|\$)\w*").expect("it is valid"));

/// A parsed query. It may hold an adapter rule's templates, or another dialect of PromQL, such as MetricsQL.
pub(crate) struct Query {
    /// The expression that the query begins with. Nothing is concluded about one that has none.
    root: Option<Expr>,
    /// What the parser did not understand.
    rest: String,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let text = fill_templates(text);
        if text.matches('(').count() <= MAX_PARENTHESES
            && text.matches(['-', '+', '^']).count() <= MAX_SIGNS
            && let Ok((rest, root)) = rusty_promql_parser::expr(&text)
        {
            return Self { root: Some(root), rest: rest.into() };
        }
        Self { root: None, rest: text }
    }

    /// Whether a bracket or a quote is left open or never opened, which no dialect accepts.
    pub fn is_broken(&self) -> bool {
        let count = |sign| self.rest.split('"').step_by(2).flat_map(|code| code.matches(sign)).count();
        self.rest.matches('"').count() % 2 == 1
            || [('(', ')'), ('{', '}'), ('[', ']')].iter().any(|&(open, close)| count(open) != count(close))
    }

    /// Whether it gives a value for one pod, such as the pods' mean, and not their total.
    pub fn is_per_pod_value(&self) -> bool {
        let picks = self.first_aggregation().is_some_and(|it| ["avg", "max", "min"].contains(&&*it.op));
        let is_of_a_total = self.aggregations().any(|it| it.op == "sum" && it.grouping.is_none())
            && self.aggregations().all(|it| by_labels(it).is_none());
        picks && !is_of_a_total || self.nodes().any(|it| matches!(it, Expr::Binary(it) if is_mean(it)))
    }

    /// Whether it computes a value that is not in its metric's unit. A mean and a share of memory do not count.
    pub fn has_arithmetic(&self) -> bool {
        use BinaryOp::{Add, Div, Mul, Sub};
        let computes = |node: &Expr| match node {
            Expr::Binary(binary) => matches!(binary.op, Add | Sub | Mul | Div) && !is_mean(binary),
            other => matches!(other, Expr::Unary(_)),
        };
        let is_all_memory = |node: &Expr| match node {
            Expr::VectorSelector(it) => it.name.as_ref().is_some_and(|name| name.contains("memory_total")),
            _ => false,
        };
        let may_compute = self.rest.split('"').step_by(2).any(|code| code.contains(['+', '-', '*', '/']));
        (may_compute || self.nodes().any(computes)) && !self.nodes().any(is_all_memory)
    }

    /// Whether nothing in it joins the series that it selects into one.
    pub fn lacks_aggregation(&self) -> bool {
        let joins = |node: &Expr| match node {
            Expr::Aggregation(it) => ["sum", "avg", "max", "min", "count"].contains(&&*it.op),
            Expr::Call(call) => call.name == "scalar" || call.name == "vector",
            _ => false,
        };
        self.root.is_some() && self.rest.trim().is_empty() && !self.nodes().any(joins)
    }

    /// Whether its result is grouped, with the pod or the instance among the labels that it groups by.
    pub fn is_grouped_by_pod(&self) -> bool {
        let is_by_pod = |it: &Aggregation| {
            by_labels(it)
                .is_some_and(|labels| labels.iter().any(|it| it.contains("pod") || it.contains("instance")))
        };
        match &self.root {
            Some(Expr::Aggregation(outer)) => outer.grouping.is_some() && self.aggregations().any(is_by_pod),
            Some(Expr::Binary(outer)) => {
                self.first_aggregation().is_some_and(is_by_pod)
                    || matches!(&outer.rhs, Expr::Aggregation(it) if is_by_pod(it))
            }
            _ => false,
        }
    }

    /// The aggregation that the query begins with, if it begins with one.
    fn first_aggregation(&self) -> Option<&Aggregation> {
        match self.nodes().find(|node| !matches!(node, Expr::Paren(_) | Expr::Binary(_)))? {
            Expr::Aggregation(aggregation) => Some(aggregation),
            _ => None,
        }
    }

    fn aggregations(&self) -> impl Iterator<Item = &Aggregation> {
        self.nodes().filter_map(|node| if let Expr::Aggregation(it) = node { Some(&**it) } else { None })
    }

    /// Every expression in it, each before its operands, and from left to right.
    fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut stack: Vec<_> = self.root.iter().collect();
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            match node {
                Expr::Aggregation(aggregation) => stack.push(&aggregation.expr),
                Expr::Binary(binary) => stack.extend([&binary.rhs, &binary.lhs]),
                Expr::Call(call) => stack.extend(call.args.iter().rev()),
                Expr::Paren(inner) => stack.push(inner),
                Expr::Subquery(subquery) => stack.push(&subquery.expr),
                Expr::Unary(unary) => stack.push(&unary.expr),
                _ => {}
            }
            Some(node)
        })
    }
}

/// The one metric that a selector names, as in `name{…}` or `{__name__=~"^name$"}`.
pub(crate) fn metric_name(selector: &str) -> Option<String> {
    if let Ok((_, name)) = identifier::metric_name(selector.trim_start()) {
        return Some(name.into());
    }
    let Expr::VectorSelector(selector) = Query::parse(selector).root? else { return None };
    let mut patterns = selector.matchers.iter().filter(|it| it.op == LabelMatchOp::RegexMatch);
    let pattern = patterns.find(|it| it.name == "__name__").map(|it| it.value.trim_matches(['^', '$']));
    match identifier::metric_name(selector.name.as_deref().or(pattern)?) {
        Ok(("", name)) => Some(name.into()),
        _ => None,
    }
}

/// Puts valid PromQL in place of prometheus-adapter's templates, such as `<<.GroupBy>>`, and of a placeholder
/// for a range's length.
fn fill_templates(text: &str) -> String {
    let text = RANGE_PLACEHOLDER.replace_all(text, "[1m").replace("<<.LabelMatchers>>", r#"label="value""#);
    let after_each = text.split("<<").map(|piece| piece.split_once(">>").map_or(piece, |(_, after)| after));
    after_each.collect::<Vec<_>>().join("template")
}

/// As in `sum(x) / count(x)`.
fn is_mean(binary: &BinaryExpr) -> bool {
    binary.op == BinaryOp::Div
        && binary.modifier.is_none()
        && matches!(&binary.rhs, Expr::Aggregation(it) if it.op == "count")
}

fn by_labels(aggregation: &Aggregation) -> Option<&[String]> {
    match &aggregation.grouping {
        Some(Grouping { action: GroupingAction::By, labels }) => Some(labels),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Query, metric_name};

    fn check(question: fn(&Query) -> bool, yes: &[&str], no: &[&str]) {
        for (texts, expected) in [(yes, true), (no, false)] {
            for text in texts {
                assert_eq!(question(&Query::parse(text)), expected, "{text}");
            }
        }
    }

    #[test]
    fn a_mean_is_told_from_a_total() {
        let means = [
            "avg(x{<<.LabelMatchers>>}) by (<<.GroupBy>>)",
            "(max(x)) * 2",
            "sum(x) / count(x)",
            "avg(sum by (pod) (x))",
        ];
        check(
            Query::is_per_pod_value,
            &means,
            &["sum(x)", "avg(sum(x))", "sum(max(x))", "avg_over_time(x[1m])", "a|b|gauge"],
        );
    }

    #[test]
    fn a_placeholder_for_a_range_does_not_hide_a_mean() {
        for range in ["${W}", "${W:-1m}", "${W}s", "$(W)", "$__interval", "{{ .Values.window }}", "${W}:15s"]
        {
            let query = |outer| Query::parse(&format!("{outer}(avg_over_time(x[{range}]))"));
            assert!(query("avg").is_per_pod_value() && !query("sum").is_per_pod_value(), "{range}");
            assert!(!query("avg").is_broken() && !query("avg").has_arithmetic(), "{range}");
        }
    }

    #[test]
    fn signs_inside_labels_are_not_arithmetic() {
        let plain = [
            r#"sum(x{pod=~"a-.*"})"#,
            "sum(x) / count(x)",
            "memory_used / memory_total",
            "sum(x) or vector(0)",
        ];
        check(Query::has_arithmetic, &["sum(x) * 100", "1 - avg(x)", "sum(x) default 0 * 2"], &plain);
    }

    #[test]
    fn only_unbalanced_text_is_broken() {
        let sound =
            [r#"sum(x{a="(\""})"#, "sum(x) default 0", r#"x{pod=~"<<index .LabelValuesByName "pod">>"}"#];
        check(Query::is_broken, &["sum((x)", "sum(x))", "x{a=\"b}", "rate(x[1m)"], &sound);
    }

    #[test]
    fn a_series_for_each_pod_is_noticed() {
        check(
            Query::lacks_aggregation,
            &["x", "rate(x[1m])"],
            &["scalar(x)", "avg_over_time(sum(x)[1m:])", "sum((x)"],
        );
        check(
            Query::is_grouped_by_pod,
            &[
                "sum by (pod) (x)",
                "sum(x) by (instance) > 0",
                "sum(x) / sum(x) by (pod)",
                "100 * sum by (pod) (x)",
            ],
            &["sum(max by (pod) (x))", "sum(x) / count(sum(x) by (pod))"],
        );
    }

    #[test]
    fn a_selector_names_one_metric_or_none() {
        for text in [r#"a:b{pod!=""}"#, r#"{__name__="a:b"}"#, r#"{pod!="",__name__=~"^a:b$"}"#] {
            assert_eq!(metric_name(text).as_deref(), Some("a:b"), "{text}");
        }
        assert_eq!(metric_name(r#"{__name__=~"a:.*"}"#), None);
    }

    #[test]
    fn deep_nesting_neither_overflows_the_stack_nor_takes_long() {
        for count in [super::MAX_SIGNS, 100_000] {
            assert!(Query::parse(&format!("{}x", "-".repeat(count))).has_arithmetic());
        }
        for depth in [super::MAX_PARENTHESES, 100_000] {
            for opening in ["(", "sum(", "rate("] {
                assert!(Query::parse(&opening.repeat(depth)).is_broken());
                assert!(
                    !Query::parse(&format!("{}x{}", opening.repeat(depth), ")".repeat(depth))).is_broken()
                );
            }
        }
    }
}
