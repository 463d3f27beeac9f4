//! How many series a query returns, and how its value follows the size of the fleet.

use rusty_promql_parser::{
    Aggregation, BinaryExpr, BinaryOp, Expr, GroupingAction, LabelMatchOp, VectorSelector,
};

use super::{Query, operand};
use crate::names::origin;
use crate::series::Origin;

/// What becomes of a value when the fleet grows and each pod's load stays the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Growth {
    Constant,
    /// There are more series, one for each pod.
    EachPod,
    /// It is proportional to this power of the pod count: 1 for a total, and 0 for a mean, a ratio or a quantile.
    Power(i32),
    Unknown,
}

/// The labels of a result, from the fewest series to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Labels {
    None,
    /// There may be one series or several.
    Some,
    Several,
}

const MEAN: Growth = Growth::Power(0);
const TOTAL: Growth = Growth::Power(1);

impl Query {
    /// Whether it gives a value for one pod, such as the pods' mean, if its unknown series are those of pods.
    pub fn is_per_pod_value(&self) -> bool {
        self.growth(Growth::EachPod) == MEAN
    }

    /// Whether it gives a value for one pod, whatever its unknown series are.
    pub fn is_surely_per_pod_value(&self) -> bool {
        self.is_per_pod_value() && self.growth(TOTAL) == MEAN
    }

    /// Whether it takes a mean with `avg`. Of an unknown series, `max` more often only joins copies of one value.
    pub fn takes_a_mean(&self) -> bool {
        self.is_per_pod_value()
            && self.nodes().any(|node| matches!(node, Expr::Aggregation(it) if it.op == "avg"))
    }

    /// Whether it is known to give the pods' total, once the HPA has added its series together.
    pub fn is_total(&self) -> bool {
        matches!(self.growth(Growth::Unknown), TOTAL | Growth::EachPod)
    }

    /// Whether it is known to return more than one series on a fleet of several pods.
    pub fn has_several_series(&self) -> bool {
        self.understood().is_some_and(|root| labels(root) == Labels::Several)
    }

    /// Whether it joins the pods' series, so that its result names no pod.
    pub fn is_joined_across_pods(&self) -> bool {
        self.is_understood() && matches!(self.growth(Growth::EachPod), Growth::Power(_))
    }

    fn growth(&self, of_unknown: Growth) -> Growth {
        self.root.as_ref().map_or(Growth::Unknown, |root| growth(root, of_unknown))
    }
}

fn growth(node: &Expr, of_unknown: Growth) -> Growth {
    let of_selector = |selector: &VectorSelector| match selector.name.as_deref().and_then(origin) {
        Some(Origin::Server(_) | Origin::Pod) => Growth::EachPod,
        Some(Origin::PoolMean) => MEAN,
        Some(Origin::Fleet) => TOTAL,
        None => of_unknown,
    };
    let inner = || operand(node).map_or(Growth::Constant, |it| growth(it, of_unknown));
    match node {
        Expr::VectorSelector(selector) => of_selector(selector),
        Expr::MatrixSelector(range) => of_selector(&range.selector),
        // To count the series of an unknown metric, such as `up`, is to count pods.
        Expr::Aggregation(it) if it.op == "count" && !keeps_pods(it) => {
            match growth(&it.expr, Growth::EachPod) {
                Growth::EachPod => TOTAL,
                _ => Growth::Unknown,
            }
        }
        Expr::Aggregation(aggregation) => match (&*aggregation.op, inner()) {
            (_, Growth::EachPod) if keeps_pods(aggregation) => Growth::EachPod,
            ("sum", Growth::EachPod) => TOTAL,
            ("avg" | "max" | "min" | "quantile" | "topk" | "bottomk", Growth::EachPod) => MEAN,
            ("sum" | "avg" | "max" | "min" | "quantile" | "topk" | "bottomk", same) => same,
            _ => Growth::Unknown,
        },
        Expr::Call(call) if call.name == "histogram_quantile" && inner() != Growth::EachPod => MEAN,
        Expr::Call(call) if call.name.starts_with("absent") => Growth::Unknown,
        Expr::Binary(binary) => {
            combined(binary.op, growth(&binary.lhs, of_unknown), growth(&binary.rhs, of_unknown))
        }
        _ => inner(),
    }
}

fn combined(op: BinaryOp, left: Growth, right: Growth) -> Growth {
    use Growth::{Constant, Power};
    match (op, left, right) {
        (BinaryOp::And | BinaryOp::Unless, ..) | (_, _, Constant) => left,
        (BinaryOp::Div, Constant, Power(power)) => Power(-power),
        (_, Constant, _) => right,
        (BinaryOp::Mul, Power(left), Power(right)) => Power(left + right),
        (BinaryOp::Div, Power(left), Power(right)) => Power(left - right),
        _ if left == right => left,
        _ => Growth::Unknown,
    }
}

fn labels(node: &Expr) -> Labels {
    let of_selector = |selector: &VectorSelector| {
        let is_per_pod = selector.name.as_deref().and_then(origin).is_some_and(Origin::is_per_pod);
        if is_per_pod && !picks_one_pod(selector) { Labels::Several } else { Labels::Some }
    };
    let inner = || operand(node).map_or(Labels::None, labels);
    match node {
        Expr::VectorSelector(selector) => of_selector(selector),
        Expr::MatrixSelector(range) => of_selector(&range.selector),
        Expr::Aggregation(it) if it.op == "topk" || it.op == "bottomk" => {
            if it.param == Some(Expr::Number(1.0)) { inner().min(Labels::Some) } else { inner() }
        }
        Expr::Aggregation(it) => match &it.grouping {
            Some(by) if by.action == GroupingAction::By && by.labels.iter().all(|it| it == "le") => {
                Labels::None
            }
            Some(by) if by.action == GroupingAction::By && keeps_pods(it) && is_unpinned(&it.expr) => {
                Labels::Several
            }
            Some(_) if keeps_pods(it) => inner(),
            Some(_) => inner().min(Labels::Some),
            None => Labels::None,
        },
        Expr::Call(call) if call.name == "scalar" => Labels::None,
        Expr::Call(call) if call.name.starts_with("absent") => inner().min(Labels::Some),
        Expr::Binary(binary) => joined(binary),
        _ => inner(),
    }
}

fn joined(binary: &BinaryExpr) -> Labels {
    let (left, right) = (labels(&binary.lhs), labels(&binary.rhs));
    let matches_all_labels = binary.modifier.as_ref().is_none_or(|it| it.matching.is_none());
    let is_default = matches!(&binary.rhs, Expr::Call(call) if call.name == "vector");
    match binary.op {
        BinaryOp::And | BinaryOp::Unless => left,
        // `or` keeps each series whose labels are not already there, so the default is returned as well.
        BinaryOp::Or if is_default && matches_all_labels && left != Labels::None => Labels::Several,
        _ => left.max(right),
    }
}

fn names_a_pod(label: &str) -> bool {
    ["pod", "instance"].iter().any(|word| label.trim_end_matches("_name").ends_with(word))
}

fn picks_one_pod(selector: &VectorSelector) -> bool {
    selector.matchers.iter().any(|it| it.op == LabelMatchOp::Equal && names_a_pod(&it.name))
}

/// Whether an expression may cover several pods: none of its selectors names one, or is a gateway's.
fn is_unpinned(node: &Expr) -> bool {
    super::selectors(node).all(|selector| {
        !picks_one_pod(selector) && selector.name.as_deref().and_then(origin).is_none_or(Origin::is_per_pod)
    })
}

fn keeps_pods(aggregation: &Aggregation) -> bool {
    aggregation.grouping.as_ref().is_some_and(|grouping| {
        grouping.labels.iter().any(|it| names_a_pod(it)) == (grouping.action == GroupingAction::By)
    })
}
