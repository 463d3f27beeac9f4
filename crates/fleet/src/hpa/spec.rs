//! The `spec` of an `autoscaling/v2` HPA, with the API server's defaults and limits.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spec {
    pub min_replicas: u32,
    pub max_replicas: u32,
    pub metrics: Vec<Metric>,
    pub behavior: Option<Behavior>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metric {
    pub name: String,
    /// Its type is `Pods`. `External` and `Object` have one value for the fleet.
    pub is_per_pod: bool,
    /// Its target is an `AverageValue`, and not a `Value`.
    pub is_average: bool,
    pub target_milli: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Behavior {
    pub scale_up: Rules,
    pub scale_down: Rules,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Rules {
    /// Without it there is none upward, and the controller's own downward.
    pub stabilization_window_seconds: Option<u32>,
    pub select_policy: Select,
    pub policies: Vec<Policy>,
    #[serde(skip_serializing, deserialize_with = "tolerance")]
    pub tolerance: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Select {
    #[default]
    Max,
    Min,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Policy {
    #[serde(rename = "type")]
    pub unit: Unit,
    pub value: u32,
    pub period_seconds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Pods,
    Percent,
}

impl Policy {
    pub const fn new(value: u32, unit: Unit, period_seconds: u32) -> Self {
        Self { unit, value, period_seconds }
    }

    pub const USUAL_UP: [Self; 2] = [Self::new(4, Unit::Pods, 15), Self::new(100, Unit::Percent, 15)];
    pub const USUAL_DOWN: [Self; 1] = [Self::new(100, Unit::Percent, 15)];
}

impl Spec {
    /// The error names the field and the fix. Metrics of CPU and memory are not read, and are returned as a count.
    pub fn read(spec: &Value) -> Result<(Self, usize), String> {
        only(spec, "spec", &["scaleTargetRef", "minReplicas", "maxReplicas", "metrics", "behavior"])?;
        let count = |key: &str, usual: Option<u32>| {
            let given = if spec[key].is_null() {
                usual
            } else {
                spec[key].as_u64().and_then(|count| i32::try_from(count).ok()).map(|count| count as u32)
            };
            given
                .filter(|&count| count >= 1)
                .ok_or_else(|| format!("spec.{key} is {}. Give a whole number of 1 or more", spec[key]))
        };
        let (min_replicas, max_replicas) = (count("minReplicas", Some(1))?, count("maxReplicas", None)?);
        if min_replicas > max_replicas {
            return Err(format!(
                "spec.minReplicas, {min_replicas}, is above maxReplicas, {max_replicas}. Swap or change them"
            ));
        }
        let listed =
            spec["metrics"].as_array().map(Vec::as_slice).or(spec["metrics"].is_null().then_some(&[]));
        let listed = listed.ok_or("spec.metrics is not a list. Put a dash before each")?.iter().enumerate();
        let metrics: Vec<_> = listed
            .map(|(at, it)| Metric::read(it, &format!("spec.metrics[{at}]")))
            .collect::<Result<_, _>>()?;
        let of_resources = metrics.iter().filter(|metric| metric.is_none()).count();
        let behavior = Behavior::read(&spec["behavior"], "spec.behavior")?;
        Ok((
            Self { min_replicas, max_replicas, metrics: metrics.into_iter().flatten().collect(), behavior },
            of_resources,
        ))
    }
}

impl Metric {
    fn read(metric: &Value, place: &str) -> Result<Option<Self>, String> {
        let key = match metric["type"].as_str() {
            Some("Resource" | "ContainerResource") => return Ok(None),
            Some(kind @ ("Pods" | "External" | "Object")) => kind.to_lowercase(),
            _ => return Err(format!("{place}.type is {}. Use Pods or External", metric["type"])),
        };
        only(metric, place, &["type", &key])?;
        let (source, place) = (&metric[&key], format!("{place}.{key}"));
        only(
            source,
            &place,
            if key == "object" { &["metric", "target", "describedObject"] } else { &["metric", "target"] },
        )?;
        only(&source["metric"], &format!("{place}.metric"), &["name", "selector"])?;
        only(&source["target"], &format!("{place}.target"), &["type", "value", "averageValue"])?;
        let name =
            source["metric"]["name"].as_str().filter(|name| !name.is_empty() && !name.contains(['/', '%']));
        let name = name
            .ok_or_else(|| format!("{place}.metric.name is missing or holds a slash. Write | in place of /"))?
            .into();
        // The controller goes by the field that is set, whatever the type says.
        let is_average = !source["target"]["averageValue"].is_null()
            || source["target"]["type"] != "Value"
            || key == "pods";
        let field = if is_average { "averageValue" } else { "value" };
        let target = quantity(&source["target"][field]).filter(|&target| {
            target > 0.0
                && ["Value", "AverageValue", "Utilization"]
                    .iter()
                    .any(|kind| source["target"]["type"] == *kind)
        });
        let target = target.ok_or_else(|| format!("{place}.target needs the type Value or AverageValue, and its {field} is {}. Give a positive quantity, such as 5 or 800m", source["target"][field]))?;
        Ok(Some(Self {
            name,
            is_per_pod: key == "pods",
            is_average,
            target_milli: ((target * 1e3 - 1e-6).ceil() as i64).max(1),
        }))
    }
}

impl Behavior {
    pub fn read(behavior: &Value, place: &str) -> Result<Option<Self>, String> {
        let rules = |key: &str, usual: &[Policy]| {
            let rules = Option::<Rules>::deserialize(&behavior[key])
                .map_err(|error| format!("{place}.{key}: {error}. Correct it"))?;
            let mut rules = rules.unwrap_or_default();
            if rules.stabilization_window_seconds > Some(3600)
                || rules.policies.iter().any(|it| it.value == 0 || !(1..=1800).contains(&it.period_seconds))
            {
                return Err(format!(
                    "{place}.{key} is out of range. Keep its window within 3600 s, periods within 1800 s, and values above 0"
                ));
            }
            rules.policies.extend_from_slice(if rules.policies.is_empty() { usual } else { &[] });
            Ok(rules)
        };
        if behavior.is_null() {
            return Ok(None);
        }
        only(behavior, place, &["scaleUp", "scaleDown"])?;
        Ok(Some(Self {
            scale_up: rules("scaleUp", &Policy::USUAL_UP)?,
            scale_down: rules("scaleDown", &Policy::USUAL_DOWN)?,
        }))
    }
}

/// As strict validation does.
fn only(object: &Value, place: &str, known: &[&str]) -> Result<(), String> {
    let fields = object
        .as_object()
        .ok_or_else(|| format!("{place} is missing, or is not a mapping. Check its indentation"))?;
    match fields.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) if matches!(key.as_str(), "averageValue" | "value") => {
            Err(format!("{place}.{key} stands beside `target`. Indent it inside"))
        }
        Some(key) => Err(format!("{place} has no field `{key}`. It takes {}", known.join(", "))),
        None => Ok(()),
    }
}

/// Such as `5`, `800m`, `1e3` or `16Gi`.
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
    let given = Option::<Value>::deserialize(deserializer)?;
    given
        .map(|it| {
            quantity(&it)
                .filter(|&it| it >= 0.0)
                .ok_or_else(|| serde::de::Error::custom("tolerance is not a quantity"))
        })
        .transpose()
}
