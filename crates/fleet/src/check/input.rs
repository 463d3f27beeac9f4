//! One metric that an autoscaler reads, and what lies behind its name.

use crate::hpa::Metric;
use crate::names::{MetricSource, origin, recognise};
use crate::query::Query;
use crate::series::{Origin, Series};

/// The type of an HPA's metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    Pods,
    Object,
    External,
}

/// How a metric reaches the autoscaler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// Through prometheus-adapter, or an adapter that is not known.
    Adapter,
    /// Through the Stackdriver adapter, which gives the rate of a counter.
    Stackdriver,
    /// As a query that KEDA or GKE sends to Prometheus.
    Query,
    /// From the pods themselves, with no Prometheus between.
    Direct,
}

#[derive(Clone)]
pub(super) struct Input {
    pub metric: Metric,
    pub api: Api,
    pub route: Route,
    /// The PromQL behind it, which is a series' bare name where one is read as it is. `None` if only its name is known.
    pub query: Option<String>,
    /// Whether its target decides anything. KEDA's formula has a target of its own.
    pub has_target: bool,
    /// Whether it has been reported that nothing serves it, after which there is no more to say.
    pub is_unserved: bool,
}

impl Input {
    pub fn new(metric: Metric, api: Api, route: Route, query: Option<String>) -> Self {
        Self { metric, api, route, query, has_target: true, is_unserved: false }
    }

    /// Its query, or else its name, with the colon put back that a rule usually takes from a server's metric.
    pub fn source(&self) -> String {
        let name = &self.metric.name;
        self.query.clone().or_else(|| Series::with_colon(name)).unwrap_or_else(|| name.clone())
    }

    /// The names of the series that it reads, as far as they are known.
    pub fn series(&self) -> Vec<String> {
        let Some(query) = &self.query else { return vec![self.source()] };
        Query::parse(query).selectors().filter_map(|it| it.name.clone()).collect()
    }

    /// Who publishes each of its series.
    pub fn origins(&self) -> Vec<Option<Origin>> {
        self.series().iter().map(|name| origin(name)).collect()
    }

    /// What it measures and in which unit, if it is a constant multiple of one of the signals of load.
    pub fn measure(&self) -> Option<MetricSource> {
        let Some(query) = &self.query else {
            return origin(&self.metric.name).and_then(|_| recognise(&self.metric.name));
        };
        let query = Query::parse(query);
        let (series, factor) = query.scaled_series()?;
        let source = origin(series).and_then(|_| recognise(series))?;
        Some(MetricSource { factor: source.factor * factor, is_averaged: query.is_per_pod_value(), ..source })
    }
}
