//! The server's side of a report.

use crate::Text;

catalogue! {
    // Series
    waiting() "waiting requests" "排队请求数";
    running() "running requests" "运行中请求数";
    slots_used() "slots used" "槽位占用";
    kv_used() "KV cache used" "KV 缓存占用";
    memory_used() "accelerator memory used" "加速器显存占用";
    power_watts() "power, W" "功率（瓦）";
    requests() "requests" "请求数";
    input_tokens() "input tokens" "输入词元";
    uncached_input_tokens() "uncached input tokens" "未命中缓存的输入词元";
    cached_tokens() "cached tokens" "命中缓存的词元";
    output_tokens() "output tokens" "输出词元";
    queue() "queue" "排队";
    prefill() "prefill" "预填充";
    decode() "decode" "解码";

    // Tables
    likely_limit() "Limit" "瓶颈";
    heading(evidence) "The server's side ({evidence})" "服务器一侧（{evidence}）";
    scraped() "Scraped" "指标来源";
    scraped_from(url, scrapes, failed) "{url}, {scrapes} times, {failed} failed" "{url}，共 {scrapes} 次，失败 {failed} 次";
    split() "Mean TTFT, in parts" "平均首词元时间的构成";
    milliseconds() "ms" "毫秒";
    client_wait() "waiting in the client" "客户端内等待";
    connecting() "connecting" "建立连接";
    server_queue() "the server's queue" "服务器排队";
    rest() "other waits, and the network" "其他等待及网络";
    in_all() "in all" "合计";
    own_ttft() "the server's own TTFT" "服务器自报的首词元时间";
    gauges() "Gauges" "瞬时指标";
    samples() "samples" "样本数";
    own_times() "The server's own times, ms" "服务器自报的耗时（毫秒）";
    bucket_note() "A percentile is given as its bucket's bounds." "百分位以其所在分桶的上下界给出。";
    counts() "Counts, warm-up too" "计数核对（含预热）";
    ours() "ours" "本工具";
    theirs() "the server's" "服务器";
    equal() "equal" "一致";
    close() "close" "接近";
    server_more() "server has more" "服务器更多";
    server_less() "server has less" "服务器更少";
    theirs_and_ours(series, theirs, ours) "{series}: {theirs} against our {ours}" "{series} {theirs}，本工具 {ours}";
    accelerators_alone() "the accelerators alone, as their exporter meters them" "仅加速器，按其导出器的计量";
    slow_scrape(seconds) "a scrape took {seconds} s. llama.cpp needs --threads-http above its open streams" "有一次抓取耗时 {seconds} 秒。llama.cpp 的 --threads-http 须大于并发流数";
    no_known_metric() "it has no metric that goodput knows. Name them with --metric-map" "其中没有 goodput 认识的指标，请用 --metric-map 指定";
    no_scrape() "no scrape came" "没有收到抓取结果";
    gaps_note() "A line breaks, and the strip is shaded, where no timely scrape came." "没有及时抓取到数据之处，曲线断开并以色块标出。";

    // The likely bottleneck
    the_client() "the client" "客户端";
    the_cache() "the KV cache" "KV 缓存";
    the_slots() "the slots" "槽位";
    the_queue() "the queue" "队列";
    likely(name, evidence) "likely {name}: {evidence}" "可能是{name}：{evidence}";
    none_in_sight(evidence) "none in sight: {evidence}" "未见瓶颈：{evidence}";
    client_share(share) "{share} of the mean TTFT passed before the request was sent" "平均首词元时间的 {share} 发生在请求发出之前";
    client_limited() "the load generator's own delays may have changed the verdict" "负载生成器自身的延迟可能改变了判定";
    preempted(count) "the server preempted requests {count} times" "服务器抢占了 {count} 次请求";
    slots_full(share) "the slots were full in {share} of those scrapes" "其中 {share} 的抓取显示槽位已满";
    cache_full(share) "the cache was full in {share} of those scrapes" "其中 {share} 的抓取显示缓存已满";
    running_stood(count) "running requests kept reaching {count} meanwhile, and never more" "同时运行中的请求数反复达到 {count} 而从未超过";
    prefill_share(share) "prefill is {share} of the mean TTFT, and tasks miss on TTFT" "预填充占平均首词元时间的 {share}，且有任务因此未达标";
    slots_free() "slots were mostly free meanwhile, so prompts waited for each other" "同时槽位大多空闲，说明提示词在等待彼此的预填充";
    cause_unseen() "no metric shows what they waited for" "没有指标显示它们在等待什么";
    waited_in(share) "requests waited in {share} of the scrapes" "{share} 的抓取显示有请求排队";
    queue_share(share) "the queue is {share} of the mean TTFT" "排队占平均首词元时间的 {share}";
    queue_unseen() "no scrape of the queue fell in the window" "窗口内没有抓取到队列长度";
    seldom_waited() "requests seldom waited, so latency is the model's own at this batch size" "请求很少排队，延迟就是模型在该批大小下的自身耗时";

    // Traps
    jetstream_traps()
        "JetStream's TTFT leaves out queueing, so it stands as prefill. Its waiting requests are those before prefill, and a few more wait unseen for a slot. Its slots \"percentage\" runs from 0 to 1, and an idle server may show one slot in use."
        "JetStream 的首词元时间不含排队，故记为预填充。其排队数只含预填充之前的请求，另有少数请求在等待槽位而不可见。其槽位“百分比”的取值是 0 到 1，空闲时也可能显示占用一个槽位。";
    llama_cpp_traps()
        "llama.cpp's prompt counter leaves out cached tokens, and it counts a request's output only at the end. It has no queue time, so that is estimated from the queue's length, which leaves out a prompt that has a slot and waits for other prompts."
        "llama.cpp 的提示词计数不含命中缓存的词元，输出则在请求结束时才计入。它不报告排队时间，故由队列长度估计；已占用槽位、但在等待其他请求预填充的时间不在其中。";
    vllm_traps()
        "vLLM's gauges move only between engine steps, so they lag a burst, and its lowest queue bucket is 300 ms."
        "vLLM 的瞬时指标只在引擎步之间更新，突发时会滞后；其排队时间的最低分桶为 300 毫秒。";
    lmdeploy_traps()
        "LMDeploy refreshes its gauges every 10 seconds. Its queue time leaves out the wait for a request handle."
        "LMDeploy 的瞬时指标每 10 秒刷新一次；其排队时间不含等待请求句柄的时间。";
    dynamo_traps() "Dynamo's queue takes in the requests that are in prefill." "Dynamo 的队列长度包含正在预填充的请求。";

    // A sweep's signals
    signal() "Signal" "扩容信号";
    signals(latency) "Gauges for one replica, against {latency}" "单副本的瞬时指标与 {latency}";
    correlation() "correlation" "相关系数";
    last_pass() "last pass" "最后通过档";
    first_fail() "first fail" "首个未通过档";
    tracks_best(series, latency, r) "the gauge that tracks {latency} best is {series} (correlation {r})" "与 {latency} 最同步的指标是{series}（相关系数 {r}）";
    threshold_between(passing, failing) "it was {passing} at the last stage that passes and {failing} at the first that fails, so a threshold lies below the second, and is safe at the first" "它在最后通过的档位为 {passing}，在首个未通过的档位为 {failing}；阈值须低于后者，取前者则是安全的";
    none_tracks(latency) "no gauge is shown to track {latency}; that takes three stages or more" "没有指标被证实与 {latency} 同步；这至少需要三个档位";
    against_latency() "The server's gauges against latency" "服务器指标与延迟";
    percent_used() "% used" "占用百分比";
    queue_depth() "Queue depth" "队列深度";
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
