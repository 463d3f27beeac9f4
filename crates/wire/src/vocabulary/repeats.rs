//! Counts each card and each request once, however many series of a metric repeat it.

use std::collections::BTreeMap;

use ledger::{Series, SeriesKind};

use crate::Sample;

/// The ranks of one engine work on the same requests. Data-parallel ranks have their own, and so are not here.
const SHARING_RANKS: [&str; 7] =
    ["tp_rank", "pp_rank", "cp_rank", "ep_rank", "moe_ep_rank", "attn_tp_rank", "attn_cp_rank"];

type Labels<'a> = Vec<(&'a str, &'a str)>;

/// Of the samples of one metric, those that are true parts of its total. Of several that repeat one part, the
/// highest is kept, since the others may lag.
pub(super) fn true_parts<'a>(mut samples: Vec<&'a Sample<'a>>, series: Series) -> Vec<&'a Sample<'a>> {
    // SGLang's gauges have their total under an empty priority. In a counter, that is the requests that gave none.
    let is_total = |sample: &&Sample| label(sample, "priority").is_none();
    if matches!(series.kind(), SeriesKind::Level | SeriesKind::Share) && samples.iter().any(is_total) {
        samples.retain(is_total);
    }
    let mut parts = BTreeMap::<Labels, &Sample>::new();
    for sample in samples {
        let part = match series {
            Series::PowerWatts | Series::EnergyJoules => card(sample).unwrap_or_else(|| without(sample, &[])),
            // The MIG instances of a card share its power, and each has memory of its own.
            Series::MemoryUsed => match card(sample) {
                Some(card) => card.into_iter().chain(label(sample, "GPU_I_ID")).collect(),
                None => without(sample, &[]),
            },
            _ => without(sample, &SHARING_RANKS),
        };
        let kept = parts.entry(part).or_insert(sample);
        if sample.value > kept.value || kept.value.is_nan() {
            *kept = sample;
        }
    }
    parts.into_values().collect()
}

/// The labels that name a physical card. DCGM repeats a card for each MIG instance, pod and job that uses it.
fn card<'a>(sample: &'a Sample) -> Option<Labels<'a>> {
    let uuid = label(sample, "uuid").or(label(sample, "gpu_uuid")).filter(|(_, id)| !id.starts_with("MIG-"));
    if let Some(uuid) = uuid {
        return Some(vec![uuid]);
    }
    let index = label(sample, "gpu").filter(|_| sample.name.starts_with("DCGM_"))?;
    Some(["hostname", "instance"].into_iter().filter_map(|name| label(sample, name)).chain([index]).collect())
}

/// Prometheus takes an empty label to be absent.
fn label<'a>(sample: &'a Sample, name: &str) -> Option<(&'a str, &'a str)> {
    let mut labels = sample.labels.iter().map(|(label, value)| (*label, &**value));
    labels.find(|(label, value)| label.eq_ignore_ascii_case(name) && !value.is_empty())
}

fn without<'a>(sample: &'a Sample, names: &[&str]) -> Labels<'a> {
    let labels = sample.labels.iter().map(|(label, value)| (*label, &**value));
    let mut labels: Labels = labels.filter(|(label, _)| !names.contains(label)).collect();
    labels.sort_unstable();
    labels
}
