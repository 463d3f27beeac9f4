//! The series that servers, gateways and exporters publish, under the names that Prometheus stores.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::Server;

/// Who publishes a series, which decides how it follows the size of the fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Each pod's inference server.
    Server(Server),
    /// Something else, with a series for each pod or each of its accelerators.
    Pod,
    /// A gateway, as one value that describes a typical pod.
    PoolMean,
    /// A gateway or a controller, as an amount for the whole fleet. It outlives the pods.
    Fleet,
}

/// A series whose meaning is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Series {
    pub origin: Origin,
    /// Whether it only rises. The parts of a histogram do too.
    pub is_counter: bool,
}

/// Names that share their prefixes and their origin. Each list is separated by spaces.
struct Family {
    prefixes: &'static str,
    origin: Origin,
    gauges: &'static str,
    counters: &'static str,
    histograms: &'static str,
}

const fn gauges(prefixes: &'static str, origin: Origin, gauges: &'static str) -> Family {
    Family { prefixes, origin, gauges, counters: "", histograms: "" }
}

const FAMILIES: [Family; 18] = [
    Family {
        prefixes: "vllm:",
        origin: Origin::Server(Server::Vllm),
        gauges: "num_requests_waiting num_requests_waiting_by_reason num_requests_running num_requests_swapped
            kv_cache_usage_perc gpu_cache_usage_perc cpu_cache_usage_perc gpu_prefix_cache_hit_rate
            avg_prompt_throughput_toks_per_s avg_generation_throughput_toks_per_s engine_sleep_state
            cache_config_info lora_requests_info",
        counters: "request_success_total prompt_tokens_total prompt_tokens_cached_total generation_tokens_total
            prompt_tokens_by_source_total num_preemptions_total admission_rejections_total prefix_cache_hits_total
            prefix_cache_queries_total external_prefix_cache_hits_total external_prefix_cache_queries_total
            mm_cache_hits_total mm_cache_queries_total",
        histograms: "time_to_first_token_seconds inter_token_latency_seconds time_per_output_token_seconds
            request_time_per_output_token_seconds e2e_request_latency_seconds request_queue_time_seconds
            request_inference_time_seconds request_prefill_time_seconds request_decode_time_seconds
            request_prompt_tokens request_generation_tokens request_max_num_generation_tokens
            request_params_max_tokens request_prefill_kv_computed_tokens iteration_tokens_total",
    },
    Family {
        prefixes: "sglang:",
        origin: Origin::Server(Server::Sglang),
        gauges: "num_queue_reqs num_running_reqs token_usage num_used_tokens gen_throughput cache_hit_rate",
        counters: "num_requests_total prompt_tokens_total generation_tokens_total cached_tokens_total
            num_retracted_requests_total",
        histograms: "time_to_first_token_seconds inter_token_latency_seconds e2e_request_latency_seconds
            queue_time_seconds",
    },
    Family {
        prefixes: "tgi_",
        origin: Origin::Server(Server::Tgi),
        gauges: "queue_size batch_current_size batch_current_max_tokens",
        counters: "request_count request_success batch_inference_count batch_inference_success",
        histograms: "request_duration request_queue_duration request_inference_duration request_input_length
            request_generated_tokens request_mean_time_per_token_duration batch_inference_duration
            batch_forward_duration batch_next_size",
    },
    Family {
        prefixes: "jetstream_",
        origin: Origin::Server(Server::Jetstream),
        gauges: "prefill_backlog_size transfer_backlog_size generate_backlog_size slots_used_percentage
            slots_available_percentage",
        counters: "request_success_count_total",
        histograms: "queue_duration request_input_length request_output_length time_per_output_token
            time_per_prefill_token time_per_request time_to_first_token wait_time_per_request",
    },
    Family {
        prefixes: "llamacpp:",
        origin: Origin::Server(Server::LlamaCpp),
        gauges: "requests_deferred requests_processing kv_cache_usage_ratio n_busy_slots_per_decode
            predicted_tokens_seconds prompt_tokens_seconds",
        counters: "n_decode_total prompt_seconds_total prompt_tokens_total tokens_predicted_seconds_total
            tokens_predicted_total",
        histograms: "",
    },
    // The router of vLLM's production-stack shares vLLM's prefix.
    Family { counters: "num_incoming_requests_total", ..gauges("vllm:", Origin::Fleet, "healthy_pods_total") },
    gauges("vllm:", Origin::Pod, "current_qps avg_latency avg_itl num_prefill_requests num_decoding_requests"),
    // The endpoint picker of the Gateway API Inference Extension, and llm-d's, which has a prefix of its own.
    gauges(
        "inference_pool_ llm_d_epp_",
        Origin::PoolMean,
        "average_kv_cache_utilization average_queue_size average_running_requests",
    ),
    gauges("inference_extension_ llm_d_epp_", Origin::PoolMean, "flow_control_pool_saturation"),
    gauges("inference_extension_ llm_d_epp_", Origin::Fleet, "flow_control_queue_size flow_control_queue_bytes"),
    gauges("inference_pool_", Origin::Fleet, "ready_pods"),
    gauges("inference_pool_ llm_d_epp_", Origin::Pod, "per_pod_queue_size per_endpoint_queue_size"),
    Family {
        counters: "request_total request_error_total",
        histograms: "request_duration_seconds input_tokens output_tokens",
        ..gauges("inference_objective_ inference_model_", Origin::Fleet, "running_requests")
    },
    Family {
        counters: "request_total request_error_total",
        histograms: "request_duration_seconds flow_control_request_queue_duration_seconds",
        ..gauges("llm_d_epp_", Origin::Fleet, "request_running ready_endpoints inflight_requests inflight_tokens")
    },
    // llm-d's Workload Variant Autoscaler, and kube-state-metrics.
    gauges("wva_", Origin::Fleet, "desired_replicas current_replicas"),
    gauges(
        "kube_deployment_",
        Origin::Fleet,
        "spec_replicas status_replicas status_replicas_ready status_replicas_available",
    ),
    // The exporters of GPUs and TPUs. GKE writes DCGM's names in lower case.
    gauges(
        "DCGM_FI_ dcgm_fi_",
        Origin::Pod,
        "DEV_GPU_UTIL DEV_FB_USED DEV_FB_FREE DEV_FB_TOTAL DEV_POWER_USAGE DEV_MEM_COPY_UTIL PROF_SM_ACTIVE
        PROF_GR_ENGINE_ACTIVE dev_gpu_util dev_fb_used dev_power_usage prof_sm_active prof_gr_engine_active",
    ),
    gauges("memory_ kubernetes_io:node_accelerator_memory_", Origin::Pod, "used total"),
];

static KNOWN: LazyLock<BTreeMap<String, Series>> = LazyLock::new(|| {
    let mut known = BTreeMap::new();
    for Family { prefixes, origin, gauges, counters, histograms } in FAMILIES {
        let lists = [
            (gauges, "", false),
            (counters, "", true),
            (histograms, "_bucket", true),
            (histograms, "_sum", true),
            (histograms, "_count", true),
        ];
        for prefix in prefixes.split(' ') {
            for (names, suffix, is_counter) in lists {
                let names = names.split_whitespace().map(|name| format!("{prefix}{name}{suffix}"));
                known.extend(names.map(|name| (name, Series { origin, is_counter })));
            }
        }
    }
    known
});

impl Series {
    pub fn named(name: &str) -> Option<Self> {
        KNOWN.get(name).copied()
    }

    pub fn all_names() -> impl Iterator<Item = &'static str> {
        KNOWN.keys().map(String::as_str)
    }

    /// The known name that this one is with an underscore for its colon, as adapter rules often rename it.
    pub fn with_colon(name: &str) -> Option<String> {
        Some(name.replacen('_', ":", 1)).filter(|restored| restored != name && KNOWN.contains_key(restored))
    }
}

impl Origin {
    /// The origin of a known series, or of one that has a server's prefix.
    pub fn of(name: &str) -> Option<Self> {
        if let Some(series) = Series::named(name) {
            return Some(series.origin);
        }
        let prefix = name.split([':', '_']).next()?;
        let has_prefix = |family: &&Family| family.prefixes.trim_end_matches([':', '_']) == prefix;
        let origin = FAMILIES.iter().find(has_prefix)?.origin;
        matches!(origin, Self::Server(_)).then_some(origin)
    }

    /// Whether each pod has a series of its own, which ends with the pod.
    pub fn is_per_pod(self) -> bool {
        matches!(self, Self::Server(_) | Self::Pod)
    }
}
