//! The server's side of a report.

use crate::Text;

catalogue! {
    // Series
    waiting() "waiting requests" "排队请求数";
    running() "running requests" "运行中请求数";
    slots_used() "slots used" "槽位占用";
    kv_used() "KV cache used" "KV 缓存占用";
    memory_used() "accelerator memory used" "显存占用";
    power_watts() "power (W)" "功率（瓦）";
    requests() "requests" "请求数";
    input_tokens() "input tokens" "输入 token";
    uncached_input_tokens() "uncached input tokens" "未命中缓存的输入 token";
    cached_tokens() "cached tokens" "命中缓存的 token";
    output_tokens() "output tokens" "输出 token";
    queue() "queue" "排队";
    prefill() "prefill" "预填充";
    decode() "decode" "解码";

    // Tables
    likely_limit() "Bottleneck" "瓶颈";
    heading(evidence) "Server metrics ({evidence})" "服务端监控（{evidence}）";
    scraped() "Source" "采集地址";
    scraped_from(url, scrapes, failed) "{url} (scrapes: {scrapes}, failed: {failed})" "{url}（采集 {scrapes} 次，失败 {failed} 次）";
    split() "Mean TTFT breakdown" "平均 TTFT 分解";
    milliseconds() "ms" "毫秒";
    client_wait() "waiting in the client" "客户端排队";
    connecting() "connecting" "建立连接";
    server_queue() "waiting in the server's queue" "服务端排队";
    rest() "network and other waits" "网络及其他等待";
    in_all() "total" "合计";
    own_ttft() "TTFT reported by the server" "服务端自报的 TTFT";
    gauges() "Server load" "服务端负载";
    samples() "samples" "样本数";
    own_times() "Server-side latency (ms)" "服务端耗时（毫秒）";
    bucket_note() "Each percentile is the range of the server's histogram bucket that it falls in." "分位数以其所在的直方图分桶区间表示。";
    counts() "Totals, including warm-up" "计数核对（含预热）";
    ours() "client" "客户端";
    theirs() "server" "服务端";
    equal() "equal" "一致";
    close() "close" "接近";
    server_more() "server counted more" "服务端偏多";
    server_less() "server counted less" "服务端偏少";
    theirs_and_ours(series, theirs, ours) "{series}: {theirs} on the server and {ours} in the client" "{series}：服务端 {theirs}，客户端 {ours}";
    accelerators_alone() "the accelerators alone, as their exporter meters them" "仅含加速卡，数据来自其监控指标";
    slow_scrape(seconds) "one scrape took {seconds} s. For llama.cpp, set --threads-http above the concurrency" "单次采集耗时达 {seconds} 秒。llama.cpp 的 --threads-http 须大于并发数";
    no_known_metric() "goodput recognises none of its metrics. Name them with --metric-map" "其中没有可识别的指标，请用 --metric-map 指定";
    no_scrape() "no scrape returned in time" "采集未及时返回";
    gaps_note() "Shaded gaps mark times when no server metrics could be collected." "阴影处表示该时段未采集到监控数据。";

    // The likely bottleneck
    the_client() "the load generator" "压测机";
    the_cache() "the KV cache" "显存中的 KV 缓存";
    the_slots() "the batch size limit (slots)" "并发槽位不足";
    the_queue() "queueing in the server" "服务端排队";
    likely(name, evidence) "Probably {name}: {evidence}." "可能是{name}：{evidence}。";
    client_share(share) "{share} of the mean TTFT was spent before the request was sent" "平均 TTFT 的 {share} 耗在请求发出之前";
    client_limited() "delays in the load generator may have changed the result" "压测机自身的延迟可能影响了结果";
    preempted(count) "the server preempted requests {count} times" "服务端发生了 {count} 次请求抢占";
    slots_full(share) "all slots were busy for {share} of that time" "其中 {share} 的时间槽位已满";
    cache_full(share) "the KV cache was full for {share} of that time" "其中 {share} 的时间 KV 缓存已满";
    running_stood(count) "meanwhile the number of running requests never rose above {count}" "期间运行中的请求数始终不超过 {count}";
    prefill_share(share) "prefill took {share} of the mean TTFT, and some requests missed the TTFT threshold" "预填充占平均 TTFT 的 {share}，且有请求的 TTFT 超过阈值";
    slots_free() "slots were mostly free meanwhile, so requests were waiting for other requests' prefill" "期间槽位大多空闲，说明是在等待其他请求的预填充";
    cause_unseen() "the server's metrics do not show why" "现有监控指标无法说明排队原因";
    waited_in(share) "requests were queued {share} of the time" "{share} 的时间有请求排队";
    queue_share(share) "queueing took {share} of the mean TTFT" "排队占平均 TTFT 的 {share}";
    queue_unseen() "the queue length was not sampled during the window" "窗口内未采集到队列长度";
    seldom_waited() "requests rarely queued, so the latency is the model's own at this batch size" "请求很少排队，延迟就是模型在该批大小下的计算耗时";

    // Traps
    jetstream_traps()
        "JetStream's TTFT leaves out queueing, so it is shown as prefill. Its queue length leaves out requests that wait for a decode slot. Its slot \"percentage\" is a fraction from 0 to 1, and may show one slot in use when idle."
        "JetStream 的 TTFT 不含排队，故记为预填充；其队列长度不含等待解码槽位的请求；槽位“百分比”实际取值为 0 到 1，空闲时也可能显示占用一个槽位。";
    llama_cpp_traps()
        "llama.cpp does not report queue time, so it is estimated from the queue length. That leaves out requests that have a slot but wait for other requests' prefill. Its input count leaves out cached tokens, and output is counted when a request ends."
        "llama.cpp 不上报排队时间，这里按队列长度估算，不含已占槽位但在等待其他请求预填充的时间。其输入计数不含命中缓存的 token，输出在请求结束时才计入。";
    vllm_traps()
        "vLLM updates its load metrics only between engine steps, so they lag behind a burst. Its smallest queue-time bucket is 300 ms."
        "vLLM 的负载指标只在每步推理之间更新，突发时会滞后；排队时间的最小分桶为 300 毫秒。";
    lmdeploy_traps()
        "LMDeploy updates its load metrics only every 10 seconds. Its queue time leaves out the wait for a request handle."
        "LMDeploy 的负载指标每 10 秒才更新一次；其排队时间不含等待请求句柄的时间。";
    dynamo_traps() "Dynamo's queue length includes requests that are already in prefill." "Dynamo 的队列长度包含正在预填充的请求。";

    // A sweep's signals
    signal() "Autoscaling" "扩缩容";
    signals(latency) "Per-replica load against {latency}" "单副本负载指标与 {latency}";
    correlation() "correlation" "相关系数";
    last_pass() "last passing load" "最后通过的档位";
    first_fail() "first failing load" "首个未通过的档位";
    tracks_best(series, latency, r) "The server metric that tracks {latency} best is {series} (correlation {r})." "与 {latency} 相关性最高的服务端指标是{series}（相关系数 {r}）。";
    autoscale_on(series, safe, too_high) "Autoscale on {series}: {safe} per replica is safe, and {too_high} is too high." "建议按{series}扩缩容：单副本为 {safe} 时安全，达到 {too_high} 则无法达标。";
    queue_is_late(latency, too_high)
        "Queue length tracks {latency} best, but warns late: it is nearly empty while the SLO holds, and {too_high} per replica is too high."
        "排队请求数与 {latency} 的相关性最高，但预警太晚：达标时队列几乎为空，单副本达到 {too_high} 就已无法达标。";
    it_tracks(latency, r) "It tracks {latency} best (correlation {r})." "该指标与 {latency} 的相关性最高（相关系数 {r}）。";
    latency_at(latency, statistic) "{statistic} {latency}" "{latency}（{statistic}）";
    none_tracks(latency) "No server metric was found to track {latency}. That needs at least three load levels." "未找到与 {latency} 明显相关的服务端指标（至少需要三个负载档位）。";
    against_latency() "Server load against latency" "服务端负载与延迟";
    percent_used() "% used" "占用率（%）";
    queue_depth() "Queue length" "队列长度";
    slots_title() "Slots" "槽位";
    power_title() "Power" "功率";
    replicas() "Replicas" "副本";
    memory() "Memory" "显存";
}

/// The name of a scraped series, given its key.
pub fn series(key: &str) -> Text {
    match key {
        "waiting" => waiting(),
        "running" => running(),
        "slots_used" => slots_used(),
        "kv_used" => kv_used(),
        "memory_used" => memory_used(),
        "power_watts" => power_watts(),
        "requests" => requests(),
        "input_tokens" => input_tokens(),
        "uncached_input_tokens" => uncached_input_tokens(),
        "cached_tokens" => cached_tokens(),
        "output_tokens" => output_tokens(),
        "queue" => queue(),
        "prefill" => prefill(),
        "decode" => decode(),
        "tpot" => crate::label::tpot(),
        "ttft" => crate::label::ttft(),
        _ => Text::plain(key),
    }
}

/// Where the names of this server's metrics mislead, if they do.
pub fn trap(software: &str) -> Option<Text> {
    match software {
        "JetStream" => Some(jetstream_traps()),
        "llama.cpp" => Some(llama_cpp_traps()),
        "vLLM" => Some(vllm_traps()),
        "LMDeploy" => Some(lmdeploy_traps()),
        "Dynamo" => Some(dynamo_traps()),
        _ => None,
    }
}
