//! What a PromQL query means for an autoscaler.

mod shape;
mod value;

use std::sync::LazyLock;

use regex::Regex;
use rusty_promql_parser::lexer::identifier;
use rusty_promql_parser::{BinaryExpr, BinaryOp, Expr, LabelMatchOp, VectorSelector};

pub(crate) use self::value::Remainder;

/// The parser and the walks of its tree recurse at each parenthesis and operator, so a query with more than these
/// is not parsed. A real one has far fewer.
const MAX_PARENTHESES: usize = 48;
const MAX_SIGNS: usize = 200;

/// The start of a range whose length a shell, Helm or Grafana fills in: `[${W}`, `[$(W)`, `[{{ .Values.w }}` or `[$W`.
static RANGE_PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[\s*(\$\{[^}]*\}|\$\(\w+\)|\{\{[^}]*\}\}|\$)\w*").expect("it is valid"));

/// An operator, or anything that looks like one.
static OPERATOR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)[-+^*/%<>]|[=!]=|\b(?:or|and|unless|atan2)\b").expect("it is valid"));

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
            && OPERATOR.find_iter(&text).count() <= MAX_SIGNS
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

    /// Whether all of it was parsed.
    pub fn is_understood(&self) -> bool {
        self.understood().is_some()
    }

    /// Each selector of series in it, from left to right.
    pub fn selectors(&self) -> impl Iterator<Item = &VectorSelector> {
        self.root.iter().flat_map(selectors)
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
        (self.rest_may_compute() || self.nodes().any(computes)) && !self.nodes().any(is_all_memory)
    }

    fn rest_may_compute(&self) -> bool {
        self.rest.split('"').step_by(2).any(|code| code.contains(['+', '-', '*', '/']))
    }

    fn understood(&self) -> Option<&Expr> {
        self.root.as_ref().filter(|_| self.rest.trim().is_empty())
    }

    fn nodes(&self) -> impl Iterator<Item = &Expr> {
        self.root.iter().flat_map(nodes)
    }
}

/// Every expression in one, each before its operands, and from left to right.
fn nodes(root: &Expr) -> impl Iterator<Item = &Expr> {
    let mut stack = vec![root];
    std::iter::from_fn(move || {
        let node = stack.pop()?;
        match node {
            Expr::Binary(binary) => stack.extend([&binary.rhs, &binary.lhs]),
            Expr::Call(call) => stack.extend(call.args.iter().rev()),
            _ => stack.extend(operand(node)),
        }
        Some(node)
    })
}

fn selectors(root: &Expr) -> impl Iterator<Item = &VectorSelector> {
    nodes(root).filter_map(|node| match node {
        Expr::VectorSelector(selector) => Some(selector),
        Expr::MatrixSelector(range) => Some(&range.selector),
        _ => None,
    })
}

/// What an expression with one input is applied to. Of a function's arguments, that is the first that is no number.
fn operand(node: &Expr) -> Option<&Expr> {
    match node {
        Expr::Aggregation(aggregation) => Some(&aggregation.expr),
        Expr::Call(call) => call.args.iter().find(|it| !matches!(it, Expr::Number(_))).or(call.args.first()),
        Expr::Paren(inner) => Some(inner),
        Expr::Subquery(subquery) => Some(&subquery.expr),
        Expr::Unary(unary) => Some(&unary.expr),
        _ => None,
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

#[cfg(test)]
mod tests {
    use super::{Query, Remainder, metric_name};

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
            "sum(max(x))",
        ];
        check(
            Query::is_per_pod_value,
            &means,
            &["sum(x)", "avg(sum(x))", "sum(max by (pod) (x))", "avg_over_time(x[1m])", "a|b|gauge"],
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
        let several = [
            "tgi_queue_size",
            "rate(tgi_request_count[1m])",
            "sum by (pod) (x)",
            "sum without (method) (tgi_queue_size)",
            "sum(x) by (instance) > 0",
            "sum(x) / sum(x) by (pod)",
            "100 * sum by (pod) (x)",
            "sum by (model_name) (x) or vector(0)",
            "histogram_quantile(0.9, rate(tgi_request_duration_bucket[1m]))",
        ];
        let one = [
            "scalar(tgi_queue_size)",
            "avg_over_time(sum(tgi_queue_size)[1m:])",
            "sum((tgi_queue_size)",
            "sum(max by (pod) (x))",
            "sum(x) / count(sum(x) by (pod))",
            "topk(1, tgi_queue_size)",
            r#"tgi_queue_size{pod="tgi-0"}"#,
            "sum by (model_name) (x) or on() vector(0)",
            "histogram_quantile(0.9, sum by (le) (rate(x_bucket[1m]))) or vector(0)",
            "inference_pool_average_queue_size",
        ];
        check(Query::has_several_series, &several, &one);
    }

    #[test]
    fn only_a_known_series_or_a_ratio_is_surely_a_mean() {
        let means = [
            "max(tgi_queue_size)",
            "sum(inference_pool_average_queue_size)",
            "sum(tgi_queue_size) / count(up == 1)",
            "sum(rate(x_sum[1m])) / sum(rate(x_count[1m]))",
            "sum(tgi_queue_size) / scalar(kube_deployment_spec_replicas)",
        ];
        let others = [
            "max(redis_key_size)",
            "max(llm_d_epp_flow_control_queue_size)",
            "avg(tgi_queue_size) * count(tgi_queue_size)",
            "inference_pool_average_queue_size * inference_pool_ready_pods",
        ];
        check(Query::is_surely_per_pod_value, &means, &others);
    }

    #[test]
    fn arithmetic_on_an_empty_result_is_empty() {
        for (text, expected) in [
            ("sum(gone) + sum(kept)", Remainder::Empty),
            ("(sum(gone) or vector(0)) * 2", Remainder::Zero),
            ("(sum(gone) or vector(0)) + sum(kept)", Remainder::Value),
            ("sum(gone) or vector(1)", Remainder::Value),
        ] {
            assert_eq!(Query::parse(text).remainder(&|name| name == "gone"), Some(expected), "{text}");
        }
    }

    #[test]
    fn the_longest_chain_of_operators_does_not_overflow_the_stack() {
        let chain = Query::parse(&format!("x{}", "*1".repeat(super::MAX_SIGNS)));
        assert_eq!(chain.scaled_series(), Some(("x", 1.0)));
        assert!(!chain.has_several_series() && !chain.is_per_pod_value());
        for operator in ["*x", " or x", ">x"] {
            assert!(!Query::parse(&format!("x{}", operator.repeat(1000))).is_understood());
        }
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
