//! Translates each server's metric names and units to ours.

mod formula;
mod repeats;

use std::collections::BTreeSet;
use std::str::FromStr;

use ledger::{Reading, Series, SeriesKind};

use self::formula::Formula;
use crate::Sample;

/// For each server: its name, the prefix or the metric that identifies it, and its rules, in which `@` is that
/// prefix. The first server and the first rule that apply win.
const SERVERS: [(&str, &str, &str); 13] = [
    (
        "vLLM",
        "vllm:",
        "waiting=@num_requests_waiting running=@num_requests_running kv_used=@kv_cache_usage_perc
        kv_used=@gpu_cache_usage_perc requests=@request_success_total input_tokens=@prompt_tokens_total
        cached_tokens=@prompt_tokens_cached_total cached_tokens=@prefix_cache_hits_total
        output_tokens=@generation_tokens_total preemptions=@num_preemptions_total queue=@request_queue_time_seconds
        prefill=@request_prefill_time_seconds decode=@request_decode_time_seconds
        tpot=@request_time_per_output_token_seconds ttft=@time_to_first_token_seconds",
    ),
    (
        "llama.cpp",
        "llamacpp:",
        "waiting=@requests_deferred running=@requests_processing kv_used=@kv_cache_usage_ratio
        uncached_input_tokens=@prompt_tokens_total cached_tokens=@prompt_tokens_cached_total
        output_tokens=@tokens_predicted_total
        prefill_seconds=@prompt_seconds_total decode_seconds=@tokens_predicted_seconds_total",
    ),
    // JetStream's TTFT begins when a request leaves the queue. Its output length is one too high for each
    // request, and its `kv_cache_utilization_perc` only repeats the slots in use.
    (
        "JetStream",
        "jetstream_",
        "waiting=@prefill_backlog_size slots_used=@slots_used_percentage slots_used=1-@slots_available_percentage
        requests=@request_success_count_total input_tokens=@request_input_length_sum
        output_tokens=@request_output_length_sum-@request_output_length_count queue=@queue_duration
        prefill=@time_to_first_token tpot=@time_per_output_token",
    ),
    (
        "SGLang",
        "sglang:",
        "waiting=@num_queue_reqs running=@num_running_reqs kv_used=@token_usage requests=@num_requests_total
        input_tokens=@prompt_tokens_total cached_tokens=@cached_tokens_total output_tokens=@generation_tokens_total
        preemptions=@num_retracted_requests_total queue=@queue_time_seconds
        tpot=@request_time_per_output_token_seconds ttft=@time_to_first_token_seconds",
    ),
    (
        "TGI",
        "tgi_",
        "waiting=@queue_size running=@batch_current_size requests=@request_success input_tokens=@request_input_length_sum
        output_tokens=@request_generated_tokens_sum queue=@request_queue_duration
        tpot=@request_mean_time_per_token_duration",
    ),
    (
        "TensorRT-LLM",
        "trtllm_",
        "waiting=@num_requests_waiting running=@num_requests_running slots_used=@num_requests_running/@max_num_active_requests
        kv_used=@kv_cache_utilization requests=@request_success_total input_tokens=@prompt_tokens_total
        cached_tokens=@prompt_cached_tokens_total output_tokens=@generation_tokens_total queue=@request_queue_time_seconds
        prefill=@request_prefill_time_seconds decode=@request_decode_time_seconds tpot=@time_per_output_token_seconds
        ttft=@time_to_first_token_seconds",
    ),
    // Dynamo's queue gauge includes the requests in prefill, and its running gauge includes those that wait.
    (
        "Dynamo",
        "dynamo_frontend_",
        "waiting=@stage_requests waiting=@queued_requests running=@active_requests-@stage_requests
        running=@inflight_requests-@queued_requests input_tokens=@input_sequence_tokens_sum
        cached_tokens=@cached_tokens_sum output_tokens=@output_tokens_total ttft=@time_to_first_token_seconds",
    ),
    // LMDeploy's requests wait for a handle before its engine sees them.
    (
        "LMDeploy",
        "lmdeploy:",
        "waiting=@num_requests_waiting+@num_api_requests_waiting waiting=@num_requests_waiting
        running=@num_requests_running kv_used=@gpu_cache_usage_perc requests=@request_success_total
        input_tokens=@prompt_tokens_total cached_tokens=@cached_tokens_total output_tokens=@generation_tokens_total
        queue=@request_queue_time_seconds prefill=@request_prefill_time_seconds decode=@request_decode_time_seconds
        tpot=@time_per_output_token_seconds ttft=@time_to_first_token_seconds",
    ),
    ("MindIE", "npu_cache_usage_perc", UNPREFIXED),
    ("NIM", "num_request_max", UNPREFIXED),
    ("NIM", "gpu_cache_usage_perc", UNPREFIXED),
    // These do not show whose they are. Early releases of TensorRT-LLM have the second.
    (UNNAMED, "num_requests_running", UNPREFIXED),
    (UNNAMED, "request_queue_time_seconds", UNPREFIXED),
];
const UNNAMED: &str = "";

/// Several servers have taken vLLM's names, and left off the prefix.
const UNPREFIXED: &str = "waiting=num_requests_waiting running=num_requests_running
    slots_used=num_requests_running/num_request_max kv_used=gpu_cache_usage_perc kv_used=npu_cache_usage_perc
    requests=request_success_total input_tokens=prompt_tokens_total output_tokens=generation_tokens_total
    preemptions=num_preemptions_total queue=request_queue_time_seconds tpot=time_per_output_token_seconds
    ttft=time_to_first_token_seconds";

/// DCGM's energy is in millijoules.
const HARDWARE: &str =
    "energy_joules=DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION/1000 power_watts=DCGM_FI_DEV_POWER_USAGE
    memory_used=DCGM_FI_DEV_FB_USED/(DCGM_FI_DEV_FB_USED+DCGM_FI_DEV_FB_FREE)
    memory_used=kubernetes_io:node_accelerator_memory_used/kubernetes_io:node_accelerator_memory_total";
const STARTED: &str = "process_start_time_seconds";

/// How one of our series is computed from a server's samples, written `series=formula`.
#[derive(Clone, Debug)]
pub struct Rule {
    series: Series,
    formula: Formula,
}

/// All the rules for reading a scrape: the user's, each known server's, and those for GPUs.
pub struct Vocabulary {
    own: Vec<Rule>,
    servers: [Vec<Rule>; SERVERS.len()],
    hardware: Vec<Rule>,
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, formula) = text.split_once('=').unwrap_or((text, ""));
        let series = Series::ALL.into_iter().find(|series| series.key() == name.trim().replace('-', "_"));
        let series = series.ok_or_else(|| {
            format!("there is no series `{name}`. Use one of {}", Series::ALL.map(Series::key).join(", "))
        })?;
        let formula = Formula::parse(formula).ok_or(
            "write a metric or arithmetic on some, as in kv_used=used_bytes{pool=\"kv\"}/total_bytes",
        )?;
        if series.kind() == SeriesKind::Histogram && formula.scaled().is_none() {
            return Err("a histogram is one metric's name, with any factor that gives seconds, as in queue=wait_ms/1000".into());
        }
        Ok(Self { series, formula })
    }
}

impl Vocabulary {
    /// `own` holds the user's rules, which override ours.
    pub fn new(own: Vec<Rule>) -> Self {
        let rules = |text: &str| {
            text.split_whitespace().map(|rule| rule.parse().expect("our own rules are valid")).collect()
        };
        Self {
            own,
            servers: SERVERS.map(|(_, start, text)| rules(&text.replace('@', start))),
            hardware: rules(HARDWARE),
        }
    }

    /// Recognises the server by its metric names, and computes every series that its samples allow.
    pub fn read(&self, samples: &[Sample]) -> Reading {
        let has = |start: &str| {
            samples
                .iter()
                .any(|sample| formula::is_same_name(sample.name.get(..start.len()).unwrap_or(""), start))
        };
        let server = SERVERS.iter().zip(&self.servers).find(|((_, start, _), _)| has(start));
        let started = samples.iter().find(|sample| sample.name == STARTED).map(|sample| sample.value.round());
        let mut reading = Reading {
            software: server.map(|((name, ..), _)| (*name).to_owned()).filter(|name| name != UNNAMED),
            started: started.filter(|at| at.is_finite()),
            ..Reading::default()
        };
        let of_server = server.into_iter().flat_map(|(_, rules)| rules);
        // In reverse, so that the first rule for a series is the last to write it.
        for &Rule { series, ref formula } in self.own.iter().chain(of_server).chain(&self.hardware).rev() {
            if series.kind() == SeriesKind::Histogram {
                reading
                    .histograms
                    .extend(formula.histogram(samples, series).map(|buckets| (series, buckets)));
            } else if let Some(value) = formula.value(samples, series) {
                reading.values.insert(series, value);
            }
        }
        reading
    }

    /// Every name that a rule may read.
    pub fn names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::from([STARTED.to_owned()]);
        let rules = self.own.iter().chain(self.servers.iter().flatten()).chain(&self.hardware);
        for Rule { series, formula } in rules {
            let endings: &[_] =
                if series.kind() == SeriesKind::Histogram { &["_bucket", "_sum", "_count"] } else { &[""] };
            for name in formula.names() {
                names.extend(endings.iter().map(|ending| format!("{name}{ending}")));
            }
        }
        names
    }
}
