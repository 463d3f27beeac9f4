//! The `spec` of an `autoscaling/v2` HPA, with the API server's defaults and limits.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use words::{Text, fragment as say};

/// An HPA's bounds, metrics and behavior.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spec {
    pub min_replicas: u32,
    pub max_replicas: u32,
    pub metrics: Vec<Metric>,
    pub behavior: Option<Behavior>,
}

/// One metric that an HPA scales on, and its target.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metric {
    pub name: String,
    /// Whether its type is `Pods`. `External` and `Object` have one value for the fleet.
    pub is_per_pod: bool,
    /// Whether its target is an `AverageValue`, and not a `Value`.
    pub is_average: bool,
    /// The target in thousandths, as the controller keeps it.
    pub target_milli: i64,
}

/// An HPA's `behavior`: how fast it may scale each way.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Behavior {
    pub scale_up: Rules,
    pub scale_down: Rules,
}

/// The rules for scaling in one direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Rules {
    /// The default is no window for a scale-up, and the controller's own for a scale-down.
    pub stabilization_window_seconds: Option<u32>,
    pub select_policy: Select,
    pub policies: Vec<Policy>,
    #[serde(skip_serializing, deserialize_with = "tolerance")]
    pub tolerance: Option<f64>,
}

/// Which of several policies applies: the one that allows the largest change, the smallest, or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Select {
    #[default]
    Max,
    Min,
    Disabled,
}

/// A limit on how many pods may be added or removed in a period.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Policy {
    #[serde(rename = "type")]
    pub unit: Unit,
    pub value: u32,
    pub period_seconds: u32,
}

/// What a policy's value counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Pods,
    Percent,
}

impl Policy {
    pub const fn new(value: u32, unit: Unit, period_seconds: u32) -> Self {
        Self { unit, value, period_seconds }
    }

    pub const DEFAULT_UP: [Self; 2] = [Self::new(4, Unit::Pods, 15), Self::new(100, Unit::Percent, 15)];
    pub const DEFAULT_DOWN: [Self; 1] = [Self::new(100, Unit::Percent, 15)];
}

impl Spec {
    /// Reads a spec, and counts its CPU and memory metrics, which are left out. The error names the field and the
    /// fix.
    pub fn read(spec: &Value) -> Result<(Self, usize), Text> {
        check_fields(spec, "spec", &["scaleTargetRef", "minReplicas", "maxReplicas", "metrics", "behavior"])?;
        let count = |key: &str| match spec[key].as_i64().map(i32::try_from) {
            Some(Ok(count @ 1..)) => Ok(count as u32),
            _ => Err(say::bad_count(key, spec[key].to_string())),
        };
        let min_replicas = if spec["minReplicas"].is_null() { 1 } else { count("minReplicas")? };
        let max_replicas = count("maxReplicas")?;
        if min_replicas > max_replicas {
            return Err(say::min_above_max(min_replicas, max_replicas));
        }
        let listed = match &spec["metrics"] {
            Value::Array(listed) => &listed[..],
            Value::Null => &[],
            _ => return Err(say::metrics_not_a_list()),
        };
        let mut metrics = Vec::new();
        for (at, metric) in listed.iter().enumerate() {
            metrics.extend(Metric::read(metric, &format!("spec.metrics[{at}]"))?);
        }
        let resource_metrics = listed.len() - metrics.len();
        let behavior = Behavior::read(&spec["behavior"])?;
        Ok((Self { min_replicas, max_replicas, metrics, behavior }, resource_metrics))
    }
}

impl Metric {
    pub(crate) fn target(&self) -> f64 {
        self.target_milli as f64 / 1e3
    }

    /// `None` for a metric of CPU or memory.
    fn read(metric: &Value, place: &str) -> Result<Option<Self>, Text> {
        let key = match metric["type"].as_str() {
            Some("Resource" | "ContainerResource") => return Ok(None),
            Some(kind @ ("Pods" | "External" | "Object")) => kind.to_lowercase(),
            _ => return Err(say::bad_metric_type(place, metric["type"].to_string())),
        };
        check_fields(metric, place, &["type", &key])?;
        let source = &metric[&key];
        let place = format!("{place}.{key}");
        let fields = ["metric", "target", "describedObject"];
        check_fields(source, &place, if key == "object" { &fields } else { &fields[..2] })?;
        check_fields(&source["metric"], &format!("{place}.metric"), &["name", "selector"])?;
        let target = &source["target"];
        check_fields(target, &format!("{place}.target"), &["type", "value", "averageValue"])?;
        let name = source["metric"]["name"].as_str().unwrap_or_default();
        if name.is_empty() || name.contains(['/', '%']) {
            return Err(say::bad_metric_name(place));
        }
        let is_per_pod = key == "pods";
        // The controller goes by the field that is set, whatever the type says.
        let is_average = !target["averageValue"].is_null() || target["type"] != "Value" || is_per_pod;
        let field = if is_average { "averageValue" } else { "value" };
        let value = quantity(&target[field]).unwrap_or(0.0);
        if value <= 0.0 || !matches!(target["type"].as_str(), Some("Value" | "AverageValue" | "Utilization"))
        {
            return Err(say::bad_target(place, field, target[field].to_string()));
        }
        let target_milli = ((value * 1e3 - 1e-6).ceil() as i64).max(1);
        Ok(Some(Self { name: name.into(), is_per_pod, is_average, target_milli }))
    }
}

impl Behavior {
    fn read(behavior: &Value) -> Result<Option<Self>, Text> {
        let place = "spec.behavior";
        let rules = |key: &str, default: &[Policy]| {
            let rules = Option::<Rules>::deserialize(&behavior[key])
                .map_err(|error| say::unreadable(format!("{place}.{key}"), error.to_string()))?;
            let mut rules = rules.unwrap_or_default();
            if rules.stabilization_window_seconds > Some(3600)
                || rules.policies.iter().any(|it| it.value == 0 || !(1..=1800).contains(&it.period_seconds))
            {
                return Err(say::rules_out_of_range(format!("{place}.{key}")));
            }
            if rules.policies.is_empty() {
                rules.policies = default.into();
            }
            Ok(rules)
        };
        if behavior.is_null() {
            return Ok(None);
        }
        check_fields(behavior, place, &["scaleUp", "scaleDown"])?;
        Ok(Some(Self {
            scale_up: rules("scaleUp", &Policy::DEFAULT_UP)?,
            scale_down: rules("scaleDown", &Policy::DEFAULT_DOWN)?,
        }))
    }
}

/// Refuses a field that is not among the known ones, as the API server's strict validation does.
pub(crate) fn check_fields(object: &Value, place: &str, known: &[&str]) -> Result<(), Text> {
    let fields = object.as_object().ok_or_else(|| say::not_a_mapping(place))?;
    match fields.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) if matches!(key.as_str(), "averageValue" | "value") => Err(say::outside_target(place, key)),
        Some(key) => Err(say::unknown_field(place, key, known.join(", "))),
        None => Ok(()),
    }
}

/// Reads a Kubernetes quantity, such as `5`, `800m`, `1e3` or `16Gi`.
pub fn quantity(value: &Value) -> Option<f64> {
    let Value::String(text) = value else { return value.as_f64() };
    let decimal =
        [("n", -9), ("u", -6), ("m", -3), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)]
            .map(|(suffix, power)| (suffix, 10f64.powi(power)));
    let binary = [("Ki", 1), ("Mi", 2), ("Gi", 3), ("Ti", 4), ("Pi", 5), ("Ei", 6)]
        .map(|(suffix, power)| (suffix, 1024f64.powi(power)));
    let mut suffixes = binary.into_iter().chain(decimal).chain([("", 1.0)]);
    suffixes
        .find_map(|(suffix, scale)| Some(text.trim().strip_suffix(suffix)?.parse::<f64>().ok()? * scale))
        .filter(|number| number.is_finite())
}

fn tolerance<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let Some(given) = Option::<Value>::deserialize(deserializer)? else { return Ok(None) };
    match quantity(&given) {
        Some(tolerance @ 0.0..) => Ok(Some(tolerance)),
        _ => Err(serde::de::Error::custom("tolerance is not a quantity")),
    }
}
