//! Every finding, declared once: `Code: stable_code(arguments) Severity [Effects] "English" "中文";`.
//!
//! A finding with no effects only informs. The report of a run or log lists its findings in the order of this table,
//! which begins with what undermines the whole result and ends with details.

findings! {
    /// Findings about runs, logs, comparisons, sweeps, searches, fits and tunings.
    finding {
        // How the run went
        ServerGone: server_gone(what) Fault [NoPass, NoSupported, NoCapacity, PartialLoad]
            "{what} Requests that failed meanwhile count as misses, so this run does not show the server's capacity. Check the server's log, then run again."
            "{what}期间失败的请求均计为未达标，本次结果不代表服务的真实容量。请先查看服务端日志，再重新测试。";
        KeyRejected: key_rejected(when, requests, status) Fault [NoPass, NoSupported, NoCapacity, PartialLoad]
            "The server stopped accepting the API key {when}, and refused the last {requests} with HTTP {status}. These count as misses. Check the key's expiry and quota, then run again."
            "API 密钥从{when}起失效，最后 {requests}均返回 HTTP {status}，计为未达标。请检查密钥是否过期或额度用尽，再重新测试。";
        UnrecordedRequests: unrecorded_requests(requests) Fault [NoPass, NoSupported, NoCapacity]
            "The results leave out {requests} that could not be saved, probably because the disk is full. Free some space or choose another --out, then run again."
            "有 {requests}未能写入磁盘（可能是磁盘已满），没有计入任何指标。请清理磁盘或更换 --out 后重新测试。";
        Simulated: simulated() Fault
            "These results come from a simulated server, not from a real model or real hardware. To measure a real one: goodput run --url URL"
            "本结果来自模拟服务，不代表任何真实模型或硬件。测试真实服务请用 goodput run --url URL。";
        OneShard: one_shard(shard) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "This report covers only shard {shard} of a larger run, so its rates are only part of the total. Combine the shards with `goodput merge`."
            "本报告只包含分片 {shard}，吞吐仅为整体的一部分。请用 `goodput merge` 合并所有分片。";
        LateStart: late_start(seconds) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "The load started {seconds} s after --start-at, and the requests scheduled before then count as cancelled. Set a later --start-at, to leave time for warm-up."
            "实际发压比 --start-at 晚了 {seconds} 秒，错过的请求计为已取消。请推迟 --start-at，为预热留出时间。";
        MissingShard: missing_shard(shards) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "The results of shard {shards} are missing, so the server may have had less load than stated. Find the missing folder and merge again, or repeat the run."
            "缺少分片 {shards} 的结果，服务端实际承受的负载可能低于设定值。请找到对应目录后重新合并，或重新测试。";
        UnfinishedShard: unfinished_shard(shards) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "Shard {shards} stopped early, so the server had less load than stated. The requests that it had in flight count as misses. Repeat the run."
            "分片 {shards} 提前退出，服务端实际承受的负载低于设定值，其在途请求计为未达标。请重新测试。";
        LateShard: late_shard(shards) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "Shard {shards} started late, so the server did not get the full load at once. Any requests that it skipped count as cancelled. Repeat the run with a --start-at that every shard can meet."
            "分片 {shards} 启动过晚，服务端没有同时承受全部负载，错过的请求计为已取消。请为所有分片设置同一个更晚的 --start-at 后重测。";
        RestartedShard: restarted_shard(shards) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "Shard {shards} restarted during the run, which left a gap in the load. Each scheduled request counts once, and as cancelled if it was never sent. Repeat the run."
            "分片 {shards} 在测试中途重启，期间负载中断。每个请求只计一次，未能发出的计为已取消。请重新测试。";
        RestartedBeforeStart: restarted_before_start(shards) Note
            "Shard {shards} restarted before the measurement began. Only its warm-up was repeated, so the results are not affected."
            "分片 {shards} 在正式测量前重启过，只是重复了预热，不影响结果。";
        RepeatedShard: repeated_shard(shards) Warning
            "Shard {shards} is a duplicate and was left out. If both copies ran at the same time, the server had more load than stated."
            "分片 {shards} 重复，已排除。如果两份曾同时运行，服务端实际承受的负载会高于设定值。";
        ClockSkew: clock_skew(fast, least, most, slow) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "The clock of shard {fast} is {least} to {most} s ahead of shard {slow}, so the merged rates and timeline are wrong. Latencies are not affected. Sync the machines with NTP, then run again."
            "分片 {fast} 的时钟比分片 {slow} 快 {least} 至 {most} 秒，合并后的吞吐和时间线不准确，延迟不受影响。请用 NTP 同步各机器后重测。";
        ShardClocks: shard_clocks(count) Note
            "The {count} shards were aligned by their machines' clocks. A clock error would affect the rates and the timeline, but not the latencies."
            "{count} 个分片按各自机器的时钟对齐。时钟偏差会影响吞吐和时间线，不影响延迟。";
        OutsideMeasuredRange: outside_measured_range(parts) Warning
            "This prediction goes beyond the load that the profile was measured at: {parts}. Measure at this load and fit again before you rely on it."
            "本次预测超出了性能画像的实测范围：{parts}。请补测该负载并重新拟合后再使用。";
        EndlessCache: endless_cache() Warning
            "The simulated prefix cache never evicts, because the size of the KV cache is unknown, so the hit share is the best case. Give --kv-tokens."
            "KV 缓存大小未知，模拟中的前缀缓存不会淘汰，命中率是最理想的情况。请用 --kv-tokens 给出大小。";
        AssumedTransfer: assumed_transfer() Warning
            "The profile does not know how long a KV transfer takes, so 10 ms for each 1,000 tokens was assumed. Give --kv-transfer, or fit on a run of a split deployment."
            "性能画像中没有 KV 传输耗时，模拟时按每 1,000 token 10 毫秒估计。请用 --kv-transfer 给出，或用分离部署的实测数据拟合。";
        OutOfMemory: out_of_memory(peak) Fault [NoPass, NoCapacity]
            "A replica would run out of memory: it needs {peak} of what it has. The simulation carried on as if it had enough. Lower --slots, or add replicas."
            "副本会显存不足：峰值需求为其显存的 {peak}，模拟时按显存充足处理。请调低 --slots 或增加副本。";
        Overloaded: overloaded(missed, of, from, to) Fault [NoPass, NoCapacity]
            "The run stopped early because the server was overloaded: {missed} of the last {of} requests missed the SLO, and those in flight went from {from} to {to}. Unfinished requests count as misses. Try a lower load."
            "服务端严重过载，测试提前结束：最近 {of} 个请求中有 {missed} 个未达标，在途请求从 {from} 个变为 {to} 个。未完成的请求计为未达标。请降低负载后重测。";
        Interrupted: interrupted(cause, tasks) Fault [NoPass, NoCapacity]
            "The run {cause}, leaving {tasks} unfinished. Unfinished requests count as misses. Run it again to the end."
            "测试{cause}，有 {tasks}未完成，计为未达标。请重新完整测试。";
        CutOff: cut_off(tasks) Warning
            "The run ended with {tasks} still in flight. These count as misses. Raise --cooldown, or keep --window within the measured time."
            "测试结束时仍有 {tasks}未完成，计为未达标。请调大 --cooldown，或让 --window 不超出测量时段。";
        TornLedger: torn_ledger(line) Warning
            "The last line of the ledger (line {line}) is incomplete and was left out. The run may have been killed while writing it."
            "请求明细的最后一行（第 {line} 行）不完整，已忽略。写入时进程可能被强制终止。";
        TotalsOnly: totals_only(requests) Note
            "Past {requests}, `watch` rounds latencies by up to 0.5%, and keeps no lengths, sessions or percentiles of groups or of an SLO. For all of those, give it --out and run `goodput report` on that folder."
            "超过 {requests}后，`watch` 会对延迟取近似值（误差不超过 0.5%），且不再保留长度、会话以及分组和 SLO 的分位数。如需这些指标，请指定 --out，再对该目录运行 `goodput report`。";

        // An imported log
        SummaryOnly: summary_only(why) Fault [Survivors, NoPass, NoSupported]
            "{why} Attainment and goodput are unknown, and the other metrics are the tool's own, unchecked. Ask for the per-request log."
            "{why}因此无法计算达标率和有效吞吐，其余指标均为工具自报，未经核验。请索取逐请求日志。";
        SurvivorsOnly: survivors_only() Fault [Survivors, NoPass]
            "The log has no status or error column, so failed requests may be missing and true attainment may be lower. Ask for a log of all requests, with the status of each."
            "日志没有状态列或错误列，可能只记录了成功请求，实际达标率可能更低。请索取包含全部请求及其状态的日志。";
        InferredUnits: inferred_units(columns, unit) Note
            "The unit of {columns} was assumed to be {unit}, because no other unit gives plausible times. To confirm it, put the unit in the header or in --map."
            "{columns} 的单位按 {unit} 处理，其他单位得出的耗时均不合理。请在表头或 --map 中注明单位。";
        ImplausibleTimes: implausible_times(per_token) Fault [NoPass, NoSupported, NoCapacity]
            "The log's time units look wrong: they imply {per_token} ms per token. Check the units in the header, and correct them with --map."
            "日志的时间单位可能有误：按表头计算，每个 token 耗时 {per_token} 毫秒。请核对单位，并用 --map 更正。";
        ImplausibleTtft: implausible_ttft(column, millis) Fault [NoPass, NoSupported]
            "The unit of {column} looks wrong: it gives a median TTFT of only {millis} ms. A unit 1,000 times larger would fit. Check it, and correct it with --map."
            "{column} 的单位可能有误：TTFT 中位数只有 {millis} 毫秒，放大 1,000 倍才合理。请核对单位，并用 --map 更正。";
        UnreadLogColumns: unread_log_columns(columns) Fault [Survivors, NoPass, NoSupported]
            "The results may be too good, because unused columns may show failures, retries, waits or shorter output: {columns}. Explain each with --map, or dismiss it with --map ignore=COLUMN. For retries, ask for one row per attempt."
            "结果可能偏乐观，未使用的列中可能记录了失败、重试、排队或更短的输出：{columns}。请用 --map 指明含义，无关的列用 --map ignore=列名 忽略；如有重试，请索取每次尝试各占一行的日志。";
        FewerRecords: fewer_records(kept, stated) Fault [Survivors, NoPass]
            "The log has only {kept} of the {stated} requests that its own summary counts. If the missing ones failed, true attainment is lower. Ask for the complete file."
            "日志汇总显示共 {stated} 个请求，明细却只有 {kept} 个。若缺失的是失败请求，实际达标率会更低。请索取完整文件。";
        ImpossibleDuration: impossible_duration(stated, least) Fault [NoSupported]
            "The stated test duration of {stated} s is impossible, because the requests need at least {least} s. It was not used. Ask for the tool's original file."
            "工具自报的测试时长 {stated} 秒不可能成立，这些请求至少需要 {least} 秒，故未采用。请索取工具生成的原始文件。";
        AskedLengths: asked_lengths(stated, counted) Warning [Bound]
            "The tool reports {stated} output tokens, but the text that it received has only {counted}. It recorded the requested length, so its count was not used. Run it again with `usage` in the stream."
            "工具自报输出 {stated} 个 token，实际收到的文本只有 {counted} 个。它记录的是请求长度，故未采用。请开启流式 `usage` 后重测。";
        GuessedEncoding: guessed_encoding(encoding) Note
            "The file is not UTF-8, so it was read as {encoding}. If the text looks wrong, set --encoding."
            "文件不是 UTF-8 编码，已按 {encoding} 读取。如有乱码，请指定 --encoding。";
        SkippedRows: skipped_rows(rows, first) Note
            "Skipped {rows} that looked like a total, a comment or a repeated header, starting at row {first}. Check that no request was skipped."
            "已跳过 {rows}疑似合计、注释或重复表头的内容（首次出现在第 {first} 行）。请确认其中没有请求记录。";
        RepeatedTasks: repeated_tasks(tasks) Warning
            "The log has several rows with the same ID for {tasks}, so the later rows were treated as retries. If they are separate requests, give each its own ID."
            "有 {tasks}的 ID 出现在多行中，后出现的行已按重试处理。如果它们是不同的请求，请使用不同的 ID。";
        MissingIds: missing_ids(count, example) Fault [Survivors, NoPass]
            "Requests may be missing from the log: its sequence of IDs lacks {count} of them, such as {example}. If those failed, true attainment is lower. Ask what happened to them."
            "日志可能缺少请求：连续的请求 ID 中缺了 {count} 个（如 {example}）。若这些请求失败了，实际达标率会更低。请向提供方核实。";
        CoarseTimes: coarse_times(step) Warning [Bound]
            "The log's times are only accurate to {step}, so a request that close to an SLO threshold cannot be judged. Ask for times in milliseconds."
            "日志的时间精度只有 {step}，延迟与阈值相差小于该值的请求无法判定。请索取毫秒精度的日志。";
        MissingAttempts: missing_attempts(tasks) Warning [Understated, NoPass, NoCapacity]
            "The log lacks the first attempt of {tasks}, so their earlier failures and waits are not counted. Ask for a log of every attempt."
            "有 {tasks}缺少首次尝试的记录，此前的失败和等待未被计入。请索取包含每次尝试的日志。";
        WarmupInside: warmup_inside(tasks) Warning [NoPass]
            "The log marks {tasks} as warm-up after the measurement began, which could hide misses. Warm-up is not counted. Ask why, or remove the mark."
            "有 {tasks}在测量开始后仍被标为预热，未计入统计，可能掩盖了未达标请求。请核实原因，或去掉该标记。";
        InheritedDoubts: inherited_doubts(codes) Warning
            "This table was exported from a run or log that had warnings: {codes}. The table cannot show their details, so ask for the original."
            "此表的原始结果带有以下提示：{codes}。表中没有这些提示的详情，请索取原始文件。";
        MixedRows: mixed_rows(column, values) Warning [NoCapacity]
            "The log mixes several values of {column} ({values}), so the results describe no single configuration. Split the file, and report on each part."
            "日志中 {column} 有多个取值（{values}），结果不代表任何一种配置。请拆分文件后分别分析。";
        Rejudged: rejudged(requests) Warning
            "The log marks {requests} as successful despite an error or a missing finish reason. These count as failed here."
            "有 {requests}在日志中标为成功，但带有错误或缺少结束原因，已按失败计。";
        UnusedColumns: unused_columns(columns, lacking) Note
            "The log has no column recognised as {lacking}. If one of the unused columns ({columns}) holds that, name it with --map."
            "日志中未识别到 {lacking}。如果未使用的列（{columns}）中有对应数据，请用 --map 指定。";
        RoleChunk: role_chunk(reported, corrected) Note
            "The tool's TTFT is too low, because it timed an empty first chunk (median {reported} ms). This report times the next chunk instead (median {corrected} ms)."
            "该工具把不含 token 的首个数据块当作首 token，TTFT 偏低（中位数 {reported} 毫秒）。本报告改用下一个数据块（中位数 {corrected} 毫秒）。";
        HiddenQueue: hidden_queue(cap) Warning [Understated, NoPass, NoCapacity]
            "Real latencies may be much higher, because the tool capped concurrency at {cap} and did not time the wait for a free slot. Measure again without the cap."
            "真实延迟可能高得多：该工具把并发限制在 {cap}，且未计入客户端排队时间。请去掉并发上限后重测。";
        InputCountsDiffer: input_counts_differ(tool, server) Warning
            "The tool counted {tool} input tokens, but the server counted {server}. This report uses the tool's count. Check that both use the model's tokenizer and chat template."
            "输入 token 数不一致：工具统计为 {tool}，服务端为 {server}，本报告采用前者。请确认两边的分词器和对话模板相同。";
        MissingRecords: missing_records(requests) Warning [Bound]
            "The tool kept no record of {requests} that it sent, probably still in flight when the test ended. These count as unfinished, and there may be more."
            "有 {requests}已发出但没有记录，可能在测试结束时仍未返回，已计为未完成。实际缺失的可能更多。";
        InvalidResult: invalid_result() Fault [NoPass, NoSupported, NoCapacity]
            "MLPerf LoadGen marked this result INVALID, so it does not meet MLPerf's own rules. Ask for a valid run."
            "MLPerf LoadGen 已将该结果标为 `INVALID`，不符合 MLPerf 规则。请索取有效的测试结果。";
        MalformedRecords: malformed_records(records) Fault [Survivors, NoPass]
            "The results leave out {records} that could not be read, or had no usable times. If those were misses, true attainment is lower. Export the records again."
            "有 {records}无法解析或缺少可用的时间，未计入结果。若这些请求未达标，实际达标率会更低。请重新导出。";
        UncountedFailures: uncounted_failures(requests) Fault [Survivors, NoPass]
            "The results leave out {requests} that failed with no record of a model call of their own, so true attainment is lower. A gateway's log has them, if it records each request's id, path and model."
            "有 {requests}失败时没有留下独立的模型调用记录，未计入结果，实际达标率更低。网关日志若记录了每个请求的 ID、路径和模型，则包含这些请求。";
        ChosenByOutcome: chosen_by_outcome() Fault [Survivors, NoPass, NoSupported, NoCapacity]
            "--where chose requests by how they ended, so this is not the attainment of the traffic. For that, leave it out, or use --by."
            "--where 按请求的结束状态做了筛选，因此这不是全部流量的达标率。请去掉该条件，或改用 --by。";
        UnreadArchives: unread_archives(count, names) Fault [Survivors, NoPass]
            "Some files in the folder are compressed in a way that cannot be read, and may hold records: {names} ({count} in all). Unpack them, or compress them with gzip or zstd."
            "目录中有 {count} 个文件的压缩格式无法读取，其中可能含有记录，如 {names}。请先解压，或改用 `gzip`、`zstd` 压缩。";
        MixedSources: mixed_sources(sources) Fault [NoPass, NoSupported, NoCapacity]
            "The records are from several sources ({sources}), so a request may be counted twice. Give the records of one."
            "这些记录来自多个来源（{sources}），同一请求可能被重复计入。请只提供一个来源的记录。";
        UnevenSampling: uneven_sampling() Fault [NoPass, NoSupported, NoCapacity]
            "The records are an uneven sample, which usually keeps more of the slow and failed requests, so neither attainment nor any rate is that of the real traffic. Export the spans before they are sampled."
            "这些记录经过非均匀采样（通常会多保留慢请求和失败请求），达标率和吞吐都不代表真实流量。请导出采样之前的记录。";
        SampledRecords: sampled_records(share) Warning [NoSupported, NoCapacity]
            "The records are a sample of {share} of the requests. Attainment and latencies hold for all of them, but counts, rates and goodput are only the sample's."
            "这些记录只是全部请求的 {share} 采样。达标率和延迟可代表整体，但请求数、吞吐和有效吞吐只是样本的数值。";
        UnknownSampling: unknown_sampling() Warning [NoSupported, NoCapacity]
            "Tracing often keeps only a sample, and drops spans under load, so the real rates may be higher. Say what share of requests is traced, as in --sampling 100%."
            "链路追踪常常只保留部分请求，高负载时还会丢弃记录，实际吞吐可能更高。请说明采样比例，如 --sampling 100%。";
        FirstChunkTtft: first_chunk_ttft(source) Warning [Understated, NoPass, NoCapacity]
            "True TTFT may be higher and attainment lower, because {source} times a stream's first chunk, which may hold no token. If your server sends nothing before its first token, give --assume first-chunk-is-token."
            "实际 TTFT 可能更高、达标率更低：{source} 记录的是首个数据块的时间，其中可能不含 token。若服务端在首个 token 之前不发送数据，请加 --assume first-chunk-is-token。";
        FirstChunkTimes: first_chunk_times() Note [Understated]
            "TTFT here is the time to a stream's first chunk, which may hold no token. The SLO does not depend on it."
            "此处的 TTFT 是首个数据块的到达时间，其中可能不含 token。SLO 与该指标无关。";
        ProxyCacheHits: proxy_cache_hits(requests) Warning [NoSupported, NoCapacity]
            "The proxy answered {requests} from its own cache, with no model call, which flatters the model's latency and throughput. To leave them out, give --where 'cache_hit!=true'."
            "有 {requests}由代理的缓存直接返回，并未调用模型，会使模型的延迟和吞吐显得更好。如需排除，请加 --where 'cache_hit!=true'。";
        SampledTrace: sampled_trace(file) Warning [NoPass, NoCapacity]
            "{file} may hold only a sample of the traffic, so the real load may be higher. For a sample of 10%, give --sampling 10% --speed 10. If it is whole, give --sampling 100%."
            "{file} 可能只是流量的采样，实际负载可能更高。若采样比例为 10%，请加 --sampling 10% --speed 10；若记录完整，请加 --sampling 100%。";
        IncompleteTrace: incomplete_trace(file) Warning [NoPass, NoCapacity]
            "{file} is not the real load: over 1% of it is unreadable or failed with no record, or it has several sources. `goodput report` on it says which, and what to do."
            "{file} 不是真实负载：其中超过 1% 无法读取或失败后没有记录，或者混有多个来源。对其运行 `goodput report` 可查看原因和处理方法。";
        BeyondProfile: beyond_profile(file, parts) Warning
            "This traffic has left the range that {file} was measured on: {parts}. Measure at this load and fit again before you plan with it."
            "这些流量已超出 {file} 的实测范围：{parts}。请补测该负载并重新拟合后再用于规划。";
        WithinProfile: within_profile(file) Note
            "As far as the records show, this traffic's batch sizes, and at least 95% of its lengths, are within or near the range that {file} was measured on."
            "从记录来看，这些流量的批大小以及至少 95% 的长度均在 {file} 的实测范围之内或附近。";
        OneReplicaAssumed: one_replica_assumed(file) Warning
            "{file} does not tell replicas apart, so it was fitted as the traffic of one. If several served it, the profile is too good: choose one with --where, or name their field with --map replica=FIELD. To confirm one, give --set replicas=1."
            "{file} 无法区分副本，已按单副本的流量拟合。若实际有多个副本，性能画像会偏乐观：请用 --where 选出一个，或用 --map replica=字段 指明副本字段；确为单副本请加 --set replicas=1。";
        SkippedFiles: skipped_files(count, names) Warning
            "Some files in the folder hold no known records, and were not read: {names} ({count} in all). Check that none is a damaged log."
            "目录中有 {count} 个文件不含可识别的记录，未被读取，如 {names}。请确认它们不是损坏的日志。";
        EmptyFilter: empty_filter(field) Warning
            "No request has a value for {field}, so --where chose nothing by it. Check the spelling."
            "没有任何请求带有 {field} 的值，--where 未按它筛选。请检查字段名。";
        StrayDates: stray_dates(dates) Warning [NoSupported, NoCapacity]
            "A few requests are dated far from the rest, which makes every rate too low. To leave them out, give --window {dates}."
            "个别请求的时间与其余请求相距很远，使各项速率偏低。如需排除，请加 --window {dates}。";
        SeveralModels: several_models(models) Note
            "The records are of several models, such as {models}. Give --by model to see each, or --where model=NAME for one."
            "记录涉及多个模型，如 {models}。可用 --by model 分别查看，或用 --where model=名称 只看一个。";
        ProxyTokenCounts: proxy_token_counts(source) Note
            "Where a server gives no usage, {source} estimates the tokens and does not say so. Have the server send usage in its streams."
            "服务端未返回用量时，{source} 会自行估算 token 数且不作标记。请让服务端在流式响应中返回用量。";
        TokenlessRequests: tokenless_requests(requests) Note
            "The records include {requests} for embeddings or the like, with no output tokens and no TTFT. Give --by operation to see them apart."
            "记录中有 {requests}是向量化等不输出 token 的请求，没有 TTFT。可用 --by operation 分开查看。";
        RepeatedRecords: repeated_records(records) Note
            "Exports overlap, or a batch was sent again: {records} came twice, and counted once."
            "导出范围重叠或有批次被重发：有 {records}重复出现，只计一次。";
        UnknownLines: unknown_lines(lines) Note
            "The log has {lines} of other kinds, such as a program's own messages, which were skipped."
            "日志中有 {lines}其他内容（如程序自身的消息），已跳过。";
        FilteredRequests: filtered_requests(requests) Note
            "--where left out {requests}. If they shared the server, it bore more load than this report shows."
            "--where 排除了 {requests}。若它们共用同一服务，实际负载高于本报告所示。";
        StatedOfRecords: stated_of_records(what) Note
            "These results rest on what you stated, which the records cannot show: {what}."
            "本结果依据以下由您声明、记录本身无法证实的前提：{what}。";
        ServerSideTimes: server_side_times() Warning
            "These latencies were measured inside the server, so users will see higher ones. They leave out the network, the API front end and tokenization."
            "延迟在服务端内部测得，不含网络、API 前端和分词耗时，用户实际感受到的延迟会更高。";
        UnverifiedCompletion: unverified_completion(tool) Warning
            "Some successful requests may have been cut short, because {tool} counts a stream with no finish reason as a success. Its log cannot show which."
            "成功请求中可能有被截断的：{tool} 会把没有结束原因的流也记为成功，且从日志中无法分辨。";
        NoTimeline: no_timeline(consequence) Warning
            "The log has no start or end times for its requests, so queueing cannot be seen and no time window can be chosen. {consequence}"
            "日志没有请求的起止时间，无法分析排队情况，也无法截取时间窗口。{consequence}";
        ToolDiffers: tool_differs(figures) Warning
            "The tool's own summary differs from its per-request records by more than 1% in these metrics: {figures}. The full report gives the reasons."
            "工具自报的汇总与其逐请求记录相差超过 1%：{figures}。原因见完整报告。";

        // Attainment and the quality check
        NoTasks: no_tasks() Fault [NoPass]
            "No request was scheduled in the measurement window, so there is nothing to judge. Use a longer window or a higher load."
            "测量窗口内没有任何请求，无法得出结果。请延长窗口或提高负载。";
        NoFinishReason: no_finish_reason(answers) Fault
            "The server sent no finish reason for {answers}. These count as failed, because a truncated stream looks the same. If this server never sends one, add --finish-reason none=good."
            "有 {answers}缺少结束原因（finish_reason），与被截断的流无法区分，已按失败计。如果该服务本就不返回结束原因，请加上 --finish-reason none=good。";
        UnknownFinishReason: unknown_finish_reason(answers, reasons, example) Warning [Bound]
            "{answers} ended with an unknown finish reason ({reasons}) and may be incomplete. Look it up in the server's docs, then add --finish-reason {example}=good or =bad to the run or to `goodput report`."
            "有 {answers}的结束原因无法识别（{reasons}），内容可能不完整。请查阅服务文档，再给测试命令或 `goodput report` 加上 --finish-reason {example}=good 或 =bad。";
        AssumedFinish: assumed_finish(answers, reasons) Note
            "{answers} counted as complete only because --finish-reason accepts {reasons}. Truncation would go unnoticed, so check the output lengths."
            "有 {answers}因 --finish-reason 接受 {reasons} 才计为完成，即使被截断也无法发现。请核对输出长度。";
        UnjudgedTasks: unjudged_tasks(tasks, lack) Warning [Bound]
            "{tasks} could not be judged against the SLO, so attainment is a range. {lack}"
            "有 {tasks}无法判定是否达标，达标率只能给出区间。{lack}";
        PercentilesPass: percentiles_pass(percentile, attainment) Warning
            "Only {attainment} of all requests met the SLO, although every p{percentile} latency of the successful requests is within its threshold. Percentiles hide failures and wrong answers. Quote attainment instead."
            "各项延迟的 p{percentile} 都在阈值内，但全部请求中只有 {attainment} 达标。分位数只看单项延迟，不含失败和质量不合格的请求，请以达标率为准。";
        FewSamples: few_samples(tasks) Warning
            "The sample of {tasks} is too small for a reliable p99 or 99% attainment. Both need several hundred requests, so run for longer."
            "样本只有 {tasks}，不足以得出可靠的 p99 或 99% 达标率。至少需要数百个请求，请延长测试时间。";
        LeakedText: leaked_text(answers, task, source) Fault
            "Text from another request's prompt was found in {answers}, so one user may see another's data. For example, the answer to {task} has text from {source}. Check the server's KV cache, and any offloading or sharing of it."
            "有 {answers}混入了其他请求的提示词内容，用户可能看到他人的数据。例如 {task} 的回答含有 {source} 的内容。请排查服务端的 KV 缓存及其卸载、共享机制。";
        TruncatedInput: truncated_input(requests) Fault [NoPass, NoSupported, NoCapacity]
            "The server silently cut short the input of {requests}, so it did less work than was asked and its results ignore part of the text. Send shorter inputs (--input-tokens), or raise the server's input limit. If the cut is meant, ask for it in --extra-body, as with truncate_prompt_tokens or truncate."
            "服务端静默截断了 {requests}的输入，实际工作量少于请求，结果也未包含全部文本。请缩短输入（--input-tokens）或调高服务端的输入上限。若确实需要截断，请在 --extra-body 中写明，如 `truncate_prompt_tokens` 或 `truncate`。";
        RequestedTruncation: requested_truncation(requests, key) Note
            "The server cut short the input of {requests}, as {key} in the request allows. The results hold only for the shorter length."
            "服务端按请求中的 `{key}` 截断了 {requests}的输入，结果仅适用于截断后的长度。";
        TruncationUnchecked: truncation_unchecked(requests) Note
            "The server gave no token count for {requests}, so a silent cut of their input cannot be ruled out. Check its input limit against the length that was sent."
            "服务端没有返回 {requests}的 token 数，无法排除输入被静默截断。请核对服务端的输入上限与发送的长度。";
        IdenticalResults: identical_results(requests) Warning
            "{requests} got the same vector or score for every input. They still count as good. Unless their texts are the same, check that the model is one that embeds or reranks."
            "有 {requests}的所有输入得到了相同的向量或分数，但仍计为达标。若其文本并不相同，请确认该模型适用于此任务。";
        MissingReferences: missing_references(rows, first) Warning
            "No transcript is graded, since {rows} of the dataset lack a reference text. The first is {first}. Add the texts, or remove those files."
            "数据集中有 {rows}缺少参考文本，因此所有转写均未评分。第一个是 {first}。请补充文本或移除这些文件。";
        ZeroVectors: zero_vectors(requests) Warning
            "{requests} got a vector of all zeros, which no search can use. They still count as good. Check the server's pooling setting, and try a higher precision."
            "有 {requests}返回了全零向量，无法用于检索，但仍计为达标。请检查服务端的池化设置，或尝试更高的精度。";
        VectorsDiffer: vectors_differ(load, similarity, baseline) Warning
            "Under load, {load} had vectors or scores that differ from the idle server's for the same input (least similarity {similarity}). They count as misses. {baseline} Check the server's batching, padding and precision."
            "负载下，{load}的向量或分数与空载时同一输入的结果不一致（最低相似度 {similarity}），计为未达标。{baseline}请检查服务端的批处理、填充和精度设置。";
        UncomparedVectors: uncompared_vectors(requests) Fault [NoPass, NoSupported, NoCapacity]
            "Attainment is overstated: some of the sample differed from the idle server, and {requests} outside the sample count as good unchecked. Mend the server, then run again."
            "达标率被高估：抽样中已有结果与空载时不一致，而未被抽样的 {requests}仍按达标计。请修复服务端后重新测试。";
        NoVectorsCompared: no_vectors_compared() Fault [NoPass, NoSupported]
            "--check-output compared no vector or score, since the idle server answered none of the requests in time. Give a longer --idle-time, and run again."
            "--check-output 未能比较任何向量或分数：空载服务端没有在时限内完成任何请求。请加大 --idle-time 后重新测试。";
        ImagesIgnored: images_ignored(requests) Warning
            "The server seems to ignore images: for {requests} with images, it counted no more input tokens than their text has. Check that the model takes images, and that no proxy drops them."
            "服务端似乎忽略了图片：{requests}带有图片，但返回的输入 token 数不多于其文本部分。请确认模型支持图片，且代理没有丢弃图片。";
        SloNarrowed: slo_narrowed(who, slo) Note
            "{who} have no tokens to time, so only the e2e thresholds of {slo} apply to them. Where it has none, they keep their own SLO or the default."
            "{who}没有可计时的 token，{slo} 中只有 e2e 阈值对其生效；若没有 e2e 阈值，则沿用各自的 SLO 或默认值。";
        CorruptedUnderLoad: corrupted_under_load(load, idle, chance) Warning
            "Load made corruption worse: {load} were corrupted under load, and {idle} on the idle server ({chance})."
            "负载加重了输出损坏：负载下 {load}损坏，空载时 {idle}损坏（{chance}）。";
        CorruptedWhenIdle: corrupted_when_idle(load, idle, chance) Warning
            "The idle server corrupts answers too: {idle}, against {load} under load, which is not significantly more ({chance}). Check the model, its quantisation and its sampling settings."
            "空载时同样有输出损坏：空载时 {idle}，负载下 {load}，负载并未使其显著增多（{chance}）。请检查模型、量化方式和采样参数。";
        CorruptionUnexplained: corruption_unexplained(load, idle) Warning
            "It is unknown whether load is the cause: {load} were corrupted under load, and the idle server's {idle} are too few to compare. Raise --idle-time, or run for longer."
            "无法判断是否由负载引起：负载下 {load}损坏，而空载样本只有 {idle}，不足以对比。请调大 --idle-time，或延长测试。";
        CheckedForcedLength: checked_forced_length() Warning
            "The requests had ignore_eos, under which a healthy model loops too, so these counts of corruption may be far too high. Leave out --force-length always."
            "请求带有 ignore_eos，此时正常的模型也会循环重复，输出损坏的数量可能严重偏高。请去掉 --force-length always。";
        GraderFailed: grader_failed(answers, reason) Warning [Bound]
            "The grader failed on {answers}, whose quality is therefore unknown. The first error was: {reason}. Fix the grader, then run again."
            "有 {answers}评分失败，质量未知。首个错误：`{reason}`。请修复评分程序后重测。";
        SampledQuality: sampled_quality(tasks) Note [Bound]
            "Attainment and goodput are estimates, because only a sample was graded. The sample's pass rate was applied to the other {tasks}; counts of good requests and tokens cover the sample only."
            "质量只做了抽样评分，达标率和有效吞吐为估计值。其余 {tasks}按样本通过率推算；达标请求数和 token 数仅统计样本。";
        CutAnswers: cut_answers(answers) Warning
            "{answers} failed the quality check after reaching the output limit, and may have been cut short. Raise --output-tokens."
            "有 {answers}达到输出长度上限且未通过质量检查，可能是被截断所致。请调大 --output-tokens。";
        UngradedClasses: ungraded_classes(names) Note
            "These request classes have no quality check, so only their latency was judged: {names}."
            "以下请求类别没有质量检查，只按延迟判定：{names}。";

        // The traffic
        ServicePartFails: service_part_fails(name, share) Fault [NoPass, NoCapacity]
            "Only {share} of requests in the class {name} met the SLO, and a service needs all its parts. Lower the load, or give that class's server more capacity."
            "类别 {name} 的达标率只有 {share}，而服务依赖其每个环节。请降低负载，或为该类别的服务端扩容。";
        ClassMisses: class_misses(name, share) Warning
            "Only {share} of requests in the class {name} met the SLO, which the overall attainment hides. Quote attainment for each class."
            "类别 {name} 的达标率只有 {share}，被整体达标率掩盖。请按类别分别查看。";
        ReplicaMisses: replica_misses(url, share) Warning
            "Only {share} of requests to the replica {url} met the SLO, which the overall attainment hides. Check that replica."
            "副本 {url} 的达标率只有 {share}，被整体达标率掩盖。请排查该副本。";
        UnreadColumns: unread_columns(file, columns) Warning
            "The workload may differ from {file}, because these columns were not used: {columns}. Explain each with --map FIELD=COLUMN, or dismiss it with --map ignore=COLUMN."
            "实际负载可能与 {file} 不一致，以下列未被使用：{columns}。请用 --map 字段=列名 指明含义，或用 --map ignore=列名 忽略。";
        AssumedBlocks: assumed_blocks(file, tokens) Warning
            "The block size of the hash_ids in {file} is unknown, so {tokens} tokens was assumed. A wrong size changes the prefix cache hit rate. Set it with --map block_size=TOKENS."
            "无法确定 {file} 中 hash_ids 的块大小，已按每块 {tokens} 个 token 处理。块大小有误会影响前缀缓存命中率，请用 --map block_size=N 指定。";
        LongerTurns: longer_turns(file, rows) Warning
            "Prompts are longer than recorded for {rows} of {file}. Those turns look like context resets, but are sent with their full history. Give the turns after each reset a new session ID."
            "{file} 中有 {rows}的实际输入比记录的更长：这些轮次疑似重置过上下文，但发送时仍带完整历史。请为重置后的轮次使用新的会话 ID。";
        MissingParents: missing_parents(requests, file, row) Warning
            "The parent of {requests} is missing from the trace, first at row {row} of {file}. Each starts a session of its own, so its history may miss the cache. That is normal for a sample of a longer recording; otherwise add the parent rows or correct parent_chat_id."
            "有 {requests}的父请求不在流量记录中（首次出现在 {file} 第 {row} 行）。它们各自作为新会话回放，历史部分可能无法命中缓存。如果它是从更长的记录中截取的，这属于正常现象；否则请补上父请求或更正 parent_chat_id。";
        BackwardTimes: backward_times(requests, file, row) Warning
            "Time runs backwards at {requests} of the trace, first at row {row} of {file}. Each is sent as soon as the turn before it is answered. Correct the times, or the order of the turns."
            "有 {requests}的时间早于上一轮（首次出现在 {file} 第 {row} 行），将在上一轮回复结束后立即发送。请更正时间或轮次顺序。";
        MisfitHashes: misfit_hashes(requests, file, row) Warning
            "The hash_ids do not fit the input length of {requests}, first at row {row} of {file}. Each keeps its length and shares only the blocks that its ids cover, which may lower the cache hit rate. Correct the length or the ids."
            "有 {requests}的 hash_ids 与输入长度不符（首次出现在 {file} 第 {row} 行）。这些请求保持原长度，只共享 hash_ids 覆盖的块，缓存命中率可能偏低。请更正长度或 hash_ids。";
        AssumedNumbering: assumed_numbering(file, first) Warning
            "It is unclear whether the answers in {file} number their options from 0 or from 1, so {first} was assumed. Set it with --map first_choice=0 or --map first_choice=1."
            "无法确定 {file} 的选项序号从 0 还是 1 开始，已按从 {first} 开始处理。请用 --map first_choice=0 或 --map first_choice=1 指定。";
        UnmatchableAnswers: unmatchable_answers(file, rows, first) Warning
            "Even a correct answer would probably fail in {rows} of {file}, starting at row {first}. The expected answer is long text, or a label that the prompt does not show. Shorten it, or use --grader-command."
            "{file} 中有 {rows}即使答对也很难通过（首次出现在第 {first} 行）：标准答案是长文本，或是提示词中没有的标签。请缩短标准答案，或改用 --grader-command。";
        ShiftedMean: shifted_mean(distribution, mean) Warning
            "The actual mean of {distribution} is {mean}, because values outside its bounds are drawn again. To get the mean that you set, widen the bounds or lower the standard deviation."
            "{distribution} 的实际均值为 {mean}，因为超出上下界的值会重新抽样。要得到设定的均值，请放宽上下界或减小标准差。";
        SizedDown: sized_down(input, output, concurrency) Warning
            "The server is slow, so this run used only {input} input and {output} output tokens at concurrency {concurrency}, to end in about a minute. Real traffic will be slower. To measure yours, give --input-tokens, --output-tokens and --concurrency."
            "服务端较慢，为了在一分钟左右结束，本次只用了输入 {input} token、输出 {output} token、并发 {concurrency}，实际业务的延迟会更高。要测量实际业务，请指定 --input-tokens、--output-tokens 和 --concurrency。";
        RepeatedPrompts: repeated_prompts(tasks) Warning
            "Latency may look too good, because an earlier input is repeated in {tasks} and can hit the server's cache. Use a larger dataset or, for text, add --cache-bust."
            "有 {tasks}的输入与之前重复，可能命中服务端缓存，使延迟偏低。请扩充数据集；文本数据也可加上 --cache-bust。";
        OverlongPrompts: overlong_prompts(tasks, context, example) Warning
            "The server's context of {context} tokens is too short for {tasks} ({example}), so it will reject or truncate them. Add --overlong skip to leave them out."
            "有 {tasks}的输入加输出超过了 {context} token 的上下文长度（{example}），会被拒绝或截断。可加上 --overlong skip 跳过。";
        ShortenedSessions: shortened_sessions(requests, sessions, all) Warning
            "In {sessions} of {all}, {requests} had to be skipped for not fitting the server's context. The result holds only for what is left; raise the server's context to play them."
            "{all}中有 {sessions} 个超出了服务端的上下文长度，其中 {requests}未发送。结果只适用于其余请求；如需完整回放，请调大上下文长度。";
        OverlongSkipped: overlong_skipped(context) Warning
            "Requests that exceed the server's context of {context} tokens were skipped, so the workload is lighter than the one that you gave."
            "超过 {context} token 上下文长度的请求已被跳过，实际负载比给定的更轻。";
        NoSessions: no_sessions() Warning
            "The log has no session ids, so no session or turnaround can be judged. Add a session_id column, or name yours with --map session_id=COLUMN."
            "日志中没有会话 ID，无法判定会话和单轮等待时间。请添加 session_id 列，或用 --map session_id=COLUMN 指定已有的列。";
        UnmarkedTurnarounds: unmarked_turnarounds(sessions) Warning [Bound]
            "The records do not always say whether a request follows a person or a tool. That leaves {sessions} unjudged: over the turnaround threshold if those requests follow tools, and within it if they follow a person. Write person or tool in every row of a trigger column."
            "部分请求未标明由用户还是工具触发，因此有 {sessions}无法判定：若由工具触发，单轮等待超过阈值；若由用户触发，则未超过。请在 trigger 列的每一行填写 person 或 tool。";
        CutSessions: cut_sessions(cut, sessions, seen) Warning
            "The window cuts {cut} of {sessions} short.{seen} A whole session has more chances to miss, so session attainment is probably too high. Measure for several times a session's length."
            "{sessions}中有 {cut} 个只有一部分在测量窗口内。{seen}完整的会话更容易出现未达标的请求，因此会话达标率很可能偏高。请把测量时长设为会话时长的数倍。";
        CacheLoss: cache_loss(hit, ideal, tokens, share) Warning
            "The prefix cache served {hit} of input tokens, where an ideal one would serve {ideal}. The server prefilled {tokens} tokens again, which is {share} of its prefill. Check that prefix caching is on, that the KV cache is large enough, and that the router keeps a session on one replica."
            "前缀缓存命中率为 {hit}，理想值为 {ideal}。服务端重复预填充了 {tokens} 个 token，占全部预填充的 {share}。请确认已开启前缀缓存、KV 缓存足够大，且路由把同一会话固定在同一副本上。";
        CacheUnreported: cache_unreported() Warning
            "The prefix cache hit rate is unknown, because the server does not report cached tokens. For vLLM, start it with --enable-prompt-tokens-details."
            "服务端没有返回缓存命中的 token 数，无法统计前缀缓存命中率。vLLM 需在启动时加上 --enable-prompt-tokens-details。";
        CacheMissed: cache_missed(share, ratio) Warning
            "Only {share} of input tokens hit the prefix cache, although {ratio} of each prompt is shared. Check that the server's prefix cache is on and large enough."
            "提示词有 {ratio} 是共享前缀，缓存命中率却只有 {share}。请确认前缀缓存已开启且容量足够。";
        CacheHits: cache_hits(share) Warning
            "TTFT may look too good, because {share} of input tokens hit the server's prefix cache. Look for repeated prompts, a reused --run-id, retries, or a long chat template."
            "有 {share} 的输入 token 命中了前缀缓存，TTFT 可能偏低。请检查是否有重复的提示词、重复的 --run-id、重试或过长的对话模板。";

        // The load generator
        ClientLimited: client_limited(causes) Warning [Bound]
            "The load generator was a bottleneck, so the server may be faster than shown: {causes}. Give it more free CPU cores, or lower the load."
            "压测机成了瓶颈，服务端的实际性能可能更好：{causes}。请给压测机留出更多 CPU 核，或降低负载。";
        SendLag: send_lag(lag) Warning
            "The load generator sent requests up to {lag} ms late (p99), which adds to the latencies and makes arrivals burstier. Give it more free CPU cores."
            "压测机发送请求滞后 {lag} 毫秒（p99），这会计入延迟，也使请求更集中。请给压测机留出更多 CPU 核。";
        GapsGivenUp: gaps_given_up(attempts) Note [Bound]
            "ITL and the longest stall are upper bounds, because the load generator was too busy to time every token of {attempts}. TTFT and end-to-end latency are exact. Use more cores (--workers)."
            "压测机繁忙，有 {attempts}未能逐 token 计时，ITL 和最长停顿只是上限；TTFT 和端到端延迟不受影响。请增加 CPU 核数（--workers）。";
        CoalescedReads: coalesced_reads(share) Note [Bound]
            "ITL and the longest stall are upper bounds, because {share} of network reads held several tokens at once. The server or a proxy batches tokens, or the load generator needs more CPU."
            "有 {share} 的网络读取一次收到多个 token，ITL 和最长停顿只是上限。可能是服务端或代理合并发送，也可能是压测机 CPU 不足。";
        ThroughProxy: through_proxy(url) Note
            "All latencies include the delay and buffering of the proxy {url}."
            "请求经过代理 {url}，各项延迟均包含代理的转发和缓冲耗时。";
        ClockStep: clock_step(steps) Note
            "The system clock jumped {steps} during the run. The jump is not in any latency, but tokens that arrived just then were timed slightly late."
            "测试期间系统时钟跳变了 {steps}。跳变量未计入延迟，但当时到达的 token 计时略微偏晚。";
        ReadTimestamps: read_timestamps() Note
            "Token times may be slightly late when the load generator is busy, because kernel receive timestamps were not used. Run on Linux for exact times."
            "未使用内核收包时间戳，压测机繁忙时 token 计时可能略微偏晚。在 Linux 上运行可获得精确时间。";
        StaleConnections: stale_connections(requests) Note
            "{requests} had to be resent because the server had closed an idle connection. The delay is counted, but not as a failure. Raise the server's keep-alive timeout."
            "有 {requests}因空闲连接被服务端关闭而重发，耗时已计入延迟，不算失败。调大服务端的长连接超时可避免。";
        SlotWait: slot_wait(tasks, longest) Note
            "{tasks} waited up to {longest} ms in the client because of --max-in-flight. TTFT and end-to-end latency include that wait; ttft_from_send does not."
            "受 --max-in-flight 限制，有 {tasks}在客户端排队，最长 {longest} 毫秒。排队时间计入 TTFT 和端到端延迟，不计入 ttft_from_send。";

        // The measurement window
        WindowBeyondRun: window_beyond_run(seconds) Warning
            "Throughput and goodput are too low, because the window goes past the end of the run, {seconds} s after warm-up. Shorten --window."
            "测试在预热后 {seconds} 秒就已结束，窗口包含了之后的空闲时间，吞吐因此偏低。请缩短 --window。";
        GrowingBacklog: growing_backlog(from, to) Fault [NoPass, NoCapacity]
            "The server is not keeping up with this load: requests in flight grew from about {from} to {to}. A longer run would show even higher latency. Measure at a lower rate."
            "服务端跟不上当前负载：在途请求从约 {from} 个涨到 {to} 个，测试越久延迟越高。请降低请求速率后重测。";
        RisingLoad: rising_load(from, to) Note [NoCapacity]
            "The load was not steady: the request rate kept rising, and requests in flight grew from about {from} to {to}. The results average over that rise. To plan capacity, measure at a steady load."
            "负载不稳定：请求速率持续上升，在途请求从约 {from} 个涨到 {to} 个，结果是整个过程的平均值。做容量规划请在稳定负载下测试。";
        UnsteadyWindow: unsteady_window(carried_in, carried_out) Warning
            "The run did not reach a steady state: requests in flight at the start of the window added {carried_in} tokens to it, and those in flight at its end generated {carried_out} after it. Raise --warmup and --duration."
            "测试未进入稳态：窗口开始时的在途请求计入了 {carried_in} 个 token，而结束时的在途请求有 {carried_out} 个落在窗口之外。请延长 --warmup 和 --duration。";
        CarriedInDiffer: carried_in_differ(delivered, own) Warning
            "Warm-up requests distort the goodput: {delivered} of the tokens delivered in the window were good, but {own} of those from requests sent in it. Raise --warmup and --duration."
            "有效吞吐受预热请求影响：窗口内收到的 token 有 {delivered} 达标，而只看窗口内发出的请求则为 {own}。请延长 --warmup 和 --duration。";
        OpeningWave: opening_wave(wave, tasks) Warning
            "The run was too short to reach a steady state: {wave} of its {tasks} hit an idle server all at once. Send several times as many requests as --concurrency."
            "测试太短，未进入稳态：{tasks}中有 {wave} 个是开始时同时发出的。请求总数应为 --concurrency 的数倍。";
        LittlesLaw: littles_law(implied, expected) Warning
            "The concurrency was not held: on average {implied} requests were running, against {expected}. The client was idle at times, or rows are missing from the log."
            "实际并发与设定不符：{expected}，但平均在途请求为 {implied} 个。可能是客户端有空闲，或日志缺行。";

        // The responses and their lengths
        NotStreamed: not_streamed(answers) Warning [Bound]
            "TTFT and TPOT are unknown for {answers} that the server did not stream. Turn on streaming in the server and in any proxy."
            "有 {answers}不是流式返回，无法测得 TTFT 和 TPOT。请在服务端和代理上开启流式输出。";
        BurstReplies: burst_replies(answers) Warning [Bound]
            "{answers} arrived all at once, so TTFT is the whole wait and TPOT is meaningless. Look for a proxy that buffers, or judge by end-to-end latency (e2e)."
            "有 {answers}的内容一次性到达，TTFT 等于总耗时，TPOT 失去意义。请检查代理是否开启了缓冲，或改看端到端延迟（e2e）。";
        ClumpedTokens: clumped_tokens(answers) Warning
            "Tokens arrived in batches in {answers}, probably because a gateway buffers them. ITL and stalls show what users see, not the model's speed. Turn off buffering, or measure the server directly."
            "有 {answers}的 token 成批到达，可能是网关做了缓冲。ITL 和最长停顿反映的是用户体验，而非模型速度。请关闭网关缓冲，或直连后端测试。";
        UnknownReplyFields: unknown_reply_fields(answers, fields) Warning [Bound]
            "Throughput and TPOT are estimates, because {answers} had unknown fields that may hold output: {fields}. These were not counted. Look them up in the server's docs."
            "有 {answers}含有无法识别的字段（{fields}），其中可能有未计入的输出，吞吐和 TPOT 只是估计值。请查阅服务文档确认。";
        ImpossibleUsage: impossible_usage(answers, counts) Warning [Bound]
            "The server reported impossible token counts for {answers} ({counts}), so they are treated as unknown. Add --tokenizer to count the text, or measure without the gateway."
            "有 {answers}返回的 token 用量不合理（{counts}），已按未知处理。可加上 --tokenizer 自行计数，或绕过网关测试。";
        HiddenTokens: hidden_tokens(answers) Warning [Bound]
            "TPOT and end-to-end latency look too good, because {answers} kept generating tokens after the last visible text. A forced output length can cause this; compare with --force-length never."
            "有 {answers}在可见文本结束后仍在生成 token，TPOT 和端到端延迟偏乐观。可能是强制输出长度所致，请用 --force-length never 对比。";
        ForcedLengthErrors: forced_length_errors(requests) Note
            "{requests} failed partway through the answer, possibly because goodput forced the output length with ignore_eos. That breaks some output parsers, such as gpt-oss's. Try --force-length never."
            "有 {requests}在生成中途报错，可能是用 ignore_eos 强制输出长度所致（gpt-oss 等模型的输出解析器会因此出错）。请用 --force-length never 重测。";
        HiddenReasoning: hidden_reasoning(answers) Warning [Bound]
            "TPOT and output speed per user look too good, because {answers} counted reasoning tokens that were never streamed. A request meets a TPOT threshold only if its visible tokens do."
            "有 {answers}计入了未流式返回的思考 token，TPOT 和单用户输出速度偏乐观。只有可见 token 也满足 TPOT 阈值，请求才算达标。";
        EarlyFirstToken: early_first_token(answers) Warning
            "TTFT hides a wait in {answers}: JetStream sends the first token before a decode slot is free, and the second much later. Add `stall` or `e2e` to the SLO."
            "有 {answers}的排队时间未体现在 TTFT 中：JetStream 先返回首 token，再等待解码槽位。请在 SLO 中加入 `stall` 或 `e2e`。";
        EmptyOutput: empty_output(tasks) Warning
            "{tasks} completed with no output. Empty responses count as misses. Check the model's stop settings."
            "有 {tasks}正常结束但没有任何输出，计为未达标。请检查模型的停止条件。";
        RepeatedSuccess: repeated_success(tasks) Warning
            "{tasks} completed more than once. Only the first completion counts toward goodput."
            "有 {tasks}成功了不止一次，只有第一次计入有效吞吐。";
        EstimatedTokens: estimated_tokens(answers) Warning [Bound]
            "Throughput may be too low, because the server gave no token count for {answers} and each chunk was counted as one token. Run with --tokenizer to count the text."
            "有 {answers}没有返回 token 用量，只能按每个数据块一个 token 估算，吞吐可能偏低。请在测试时加上 --tokenizer。";
        UncountedTokens: uncounted_tokens(attempts) Warning [Bound]
            "The output length of {attempts} is unknown, so the true token totals may be higher."
            "有 {attempts}的输出长度未知，实际 token 总数可能更高。";
        ShortOutput: short_output(mean, target, tasks, advice) Warning
            "Output was shorter than requested in {tasks}, averaging {mean} tokens overall instead of {target}. The results apply to that length. {advice}"
            "有 {tasks}的输出短于目标：整体平均 {mean} token，目标为 {target}，结果仅适用于实际长度。{advice}";
        InputInOutput: input_in_output(tasks) Warning [NoPass, NoSupported, NoCapacity]
            "Input tokens were probably counted as output: in {tasks}, the output exceeds its limit by the input length. Ask for output token counts alone."
            "输出 token 数可能包含了输入：有 {tasks}的输出超出上限，超出量与输入长度相当。请索取单独的输出 token 数。";
        LongOutput: long_output(mean, target, tasks) Warning
            "The server ignored the output limit in {tasks}, averaging {mean} tokens overall instead of {target}. The results apply to that length."
            "服务端未遵守输出长度上限，有 {tasks}超出：整体平均 {mean} token，目标为 {target}，结果仅适用于实际长度。";
        InputOffTarget: input_off_target(mean, target, change) Warning
            "Prompts averaged {mean} tokens instead of {target} ({change}), so the results apply to that length. A --warmup of 3 or more requests calibrates them, but none can be shorter than the chat template."
            "输入平均 {mean} token，与目标 {target} 不符（{change}），结果仅适用于实际长度。--warmup 不少于 3 个请求即可自动校准，但输入不会短于对话模板。";
        UncalibratedLengths: uncalibrated_lengths(cause) Note
            "Prompt lengths are approximate, because {cause}."
            "输入长度未经校准，只是近似值：{cause}。";

        // The report's own options
        Redeclared: redeclared(key, recorded, declared) Warning
            "--set changed {key} from the recorded {recorded} to {declared}. Check which is correct."
            "--set 把 {key} 从记录的 {recorded} 改成了 {declared}。请核实哪个正确。";
        WindowIgnored: window_ignored() Warning
            "--window was ignored, because the log has no start times. Rates use the duration that the tool reported."
            "日志没有请求的开始时间，--window 未生效。吞吐按工具自报的时长计算。";

        // The server's metrics
        ScrapeGaps: scrape_gaps(url, seconds, cause) Warning
            "Server metrics from {url} are missing for {seconds} s of the window, so a peak may have been missed. The cause: {cause}."
            "{url} 的监控数据在窗口内缺失 {seconds} 秒，可能漏掉了峰值。原因：{cause}。";
        CounterReset: counter_reset(urls) Warning
            "The counters at {urls} were reset during the run, probably by a restart. Server totals across that moment are unknown."
            "{urls} 的计数器在测试期间被清零，服务可能重启过。跨越该时刻的服务端累计值无法计算。";
        OtherTraffic: other_traffic(counts) Warning
            "The server counted more than this run sent ({counts}). Other traffic may have raised the latencies, or these metrics also cover other servers. Test on an idle server."
            "服务端的计数多于本次发送量（{counts}）。可能有其他流量抬高了延迟，或监控数据包含了其他实例。请在空闲的服务上测试。";
        ServerCountsLess: server_counts_less(counts) Warning
            "The server counted less than this run received ({counts}). If there are several replicas, give each to --metrics. Otherwise its token counts may be wrong."
            "服务端的计数少于客户端收到的（{counts}）。如有多个副本，请全部传给 --metrics；否则其 token 用量可能有误。";
        SplitOfOtherTasks: split_of_other_tasks(theirs, own) Note
            "TTFT cannot be broken down, because the server timed different requests: mean TTFT is {theirs} ms for those that ended in the window, and {own} ms for those sent in it. Raise --warmup and --duration."
            "无法分解 TTFT，因为两端统计的请求不同：窗口内结束的请求平均为 {theirs} 毫秒，窗口内发出的为 {own} 毫秒。请延长 --warmup 和 --duration。";
        CoarseMeter: coarse_meter(url, held, window) Note
            "Energy cannot be measured accurately, because the power reading at {url} did not update for {held} s of a {window} s window. Sample more often (DCGM: --collect-interval 1000), or raise --duration."
            "能耗无法准确测量：{window} 秒的窗口内，{url} 的功率读数有 {held} 秒未更新。请提高采样频率（DCGM 可设 --collect-interval 1000），或延长 --duration。";

        // Outside verdicts, scenarios and static batches
        UnmatchedVerdicts: unmatched_verdicts(count, example) Warning
            "No request in the log matches {count} of the quality results, such as {example}. Check that both files use the same request IDs."
            "有 {count} 条质量结果（如 {example}）在日志中找不到对应请求。请确认两个文件的请求 ID 一致。";
        DeratingTooKind: derating_too_kind(derate, seen) Warning
            "The scaling estimate is too optimistic: it assumes {derate} of one replica's goodput per replica, but the multi-replica run reached only {seen}. Lower --derate."
            "扩容估算偏乐观：折减系数设为 {derate}，而多副本实测只达到 {seen}。请调低 --derate。";
        FarBelowCapacity: far_below_capacity(sign) Warning [Bound]
            "The cost and replica count may be several times too high, because this load is far below the server's capacity: {sign}. Find the highest load that meets the SLO with `goodput search`."
            "当前负载远低于服务容量，成本和所需副本数可能高估数倍：{sign}。请先用 `goodput search` 找出满足 SLO 的最高负载。";
        ScenarioUnsound: scenario_unsound(cause) Fault
            "Do not rely on the scaling estimate: {cause}. Measure again at a load where one replica steadily meets the SLO."
            "扩容估算仅供参考：{cause}。请在单副本能稳定达标的负载下重测。";
        UnexplainedTime: unexplained_time(rows) Warning
            "The times in {rows} do not add up: the first token plus the later ones is more than 5% off the total. If the sum is larger, fewer tokens were generated than stated and the rates are too high."
            "有 {rows}的时间对不上：首 token 与后续 token 耗时之和与总耗时相差超过 5%。若前者更大，说明实际生成的 token 更少，吞吐被高估。";

        // Comparisons
        UnlikeConfiguration: unlike_configuration(field, a, b) Fault [NoComparison]
            "The two runs differ in {field}: A has {a} and B has {b}. If that is what you want to compare, add --vary {field}."
            "两次测试的 `{field}` 不同：A 为 `{a}`，B 为 `{b}`。如果这正是要对比的变量，请加上 --vary {field}。";
        UnlikeUnits: unlike_units(a, b) Fault [NoComparison]
            "The two runs do different kinds of work: A's goodput is in {a} and B's in {b}. Compare runs of the same kinds of request."
            "两次测试的工作类型不同：A 的有效吞吐以 {a} 计，B 以 {b} 计。请对比请求类型相同的测试。";
        UnlikeSlo: unlike_slo(a, b) Fault [NoComparison]
            "The two runs have different SLOs: A has {a} and B has {b}. Set one for both with --slo."
            "两次测试的 SLO 不同：A 为 {a}，B 为 {b}。请用 --slo 统一标准。";
        UnlikeQualityGate: unlike_quality_gate(a, b) Fault [NoComparison]
            "The two runs have different quality checks: A has {a} and B has {b}. Grade both with the same questions, grader and threshold."
            "两次测试的质量检查不同：A 为 `{a}`，B 为 `{b}`。请使用相同的题目、评分方式和阈值。";
        PartialLoad: partial_load(side) Fault [NoComparison]
            "{side} did not run at its full load: it is a single shard, or a shard or the server dropped out. Compare complete runs."
            "{side} 的负载不完整：它只是单个分片，或测试中有分片、服务中断。请使用完整的测试结果对比。";
        UnlikeInput: unlike_input(a, b) Fault [NoComparison]
            "The two runs have different input lengths: A has {a}; B has {b}. Use the same prompts for both, or add --vary input."
            "两次测试的输入长度不同：A 的{a}；B 的{b}。请使用相同的提示词，或加上 --vary input。";
        UnlikeOutput: unlike_output(a, b) Fault [NoComparison]
            "The two runs have different output lengths: A has {a}; B has {b}. Shorter answers always finish sooner. Force equal lengths, use one named quality check, or add --vary output."
            "两次测试的输出长度不同：A 的{a}；B 的{b}。输出越短，完成越快。请固定输出长度、使用同一项质量检查，或加上 --vary output。";
        UncheckedPrecision: unchecked_precision(a, b) Warning [Unequal]
            "The two runs use different precisions ({a} and {b}) with no shared quality check, so the faster one may give worse answers. Grade both the same way, and name the check with --set quality_gate=NAME."
            "两次测试的精度不同（{a} 与 {b}），又没有统一的质量检查，更快的一方可能牺牲了质量。请用同一标准评分，并用 --set quality_gate=名称 注明。";
        VariedPromise: varied_promise(fields) Warning [Unequal]
            "The two runs differ in {fields}, so a difference in their results does not show a difference in server capacity."
            "两次测试的 `{fields}` 不同，结果的差异不代表服务容量的差异。";
        LoadCapsBoth: load_caps_both(a, b) Note
            "This load is too light to compare capacity: both kept up, with attainment of {a} for A and {b} for B. Run `goodput search` on each to find its maximum load."
            "负载太轻，比不出容量差异：双方都没有积压，达标率 A 为 {a}，B 为 {b}。请分别用 `goodput search` 测出最高负载。";
        ShorterOutput: shorter_output(side, shorter, shares) Warning
            "{side}'s answers are {shorter} shorter, which makes it look faster. {shares}"
            "{side} 的输出短了 {shorter}，因此显得更快。{shares}";
        LostRequests: lost_requests(side, lost, other, shares) Warning
            "{side} failed to complete {lost} of its requests, against {other} for the other run. Its latencies cover only successful requests. {shares}"
            "{side} 有 {lost} 的请求未成功（另一方为 {other}），延迟仅统计成功请求。{shares}";
        UnknownFields: unknown_fields(fields) Note
            "These settings are unknown for one or both runs, so they may differ: {fields}. State them with --set, or with --set-a and --set-b."
            "以下配置至少有一方未知，可能并不相同：`{fields}`。请用 --set（或 --set-a、--set-b）注明。";
        UnknownLengths: unknown_lengths() Note
            "The workloads may differ even if their means agree, because one run has no per-request lengths. Ask for its per-request log."
            "有一方缺少逐请求的长度数据，即使均值相同，负载也可能不同。请索取逐请求日志。";
        UnlikeModels: unlike_models(models) Warning
            "The sides name different models ({models}) and share no quality check, so their tokens may not be worth the same. If that is meant, add --vary model."
            "各方的模型名称不同（`{models}`），又没有统一的质量检查，token 未必等价。如果确实如此，请加上 --vary model。";
        UnknownGpus: unknown_gpus(sides) Warning
            "The number of GPUs is unknown for {sides}, so goodput is not compared for each GPU. State it with --set NAME:devices=N."
            "`{sides}` 的 GPU 数量未知，因此没有按单卡有效吞吐比较。请用 `--set NAME:devices=N` 注明。";
        SideInDoubt: side_in_doubt(side, codes) Warning
            "{side} has warnings of its own: {codes}. Run `goodput report` on it to read them."
            "{side} 自身还有提示：{codes}。详情请对其运行 `goodput report`。";

        // Sweeps and searches
        LoadsFromNames: loads_from_names(loads) Note
            "Some logs do not state their load, so it was read from their names: {loads}. Rename a log if that is wrong."
            "部分日志没有注明负载，已按文件名读取：`{loads}`。如果不对，请修改文件名。";
        UnreadTableColumns: unread_table_columns(columns) Warning
            "These columns were not read, and may show failures or another configuration: {columns}. Name a latency with its statistic and unit, as in ttft_p95_ms, or dismiss a column with --map ignore=COLUMN."
            "以下列未被读取，其中可能记录了失败请求或其他配置：{columns}。延迟列请写明统计量和单位（如 `ttft_p95_ms`），无关的列用 --map ignore=列名 忽略。";
        AssumedOutputRate: assumed_output_rate(column) Warning
            "The column {column} was read as the output tokens a second of the whole server. It may include input tokens, or be one user's speed. Ask, and confirm with --map output_tok_s=COLUMN."
            "{column} 列按整个服务的每秒输出 token 数读取，但它可能包含输入 token，或只是单用户速度。请核实后用 `--map output_tok_s=列名` 确认。";
        StagesNotRun: stages_not_run(loads) Warning
            "The sweep did not run {loads}. Repeat the command to resume, and add --keep-going to continue past an overload."
            "以下负载档位未运行：{loads}。重新执行同一命令可续测；加上 --keep-going 可在过载后继续。";
        StagesFallBehind: stages_fall_behind(loads) Warning [NoCapacity]
            "The server did not keep up at {loads}: its backlog kept growing. A longer run would do worse, so this does not count as passing."
            "{loads} 时请求持续积压，服务端跟不上，测试越久结果越差，因此不算通过。";
        SearchCannotJudge: search_cannot_judge() Fault
            "The search stopped because no request in its last trial could be judged. Fix the grader, then start again with a new --out."
            "最后一轮测试的请求全部无法判定，搜索已停止。请修复评分程序，换一个 --out 目录重新开始。";
        BacklogUnknown: backlog_unknown(loads) Warning
            "The run at {loads} was too short to show whether the server keeps up. Run it for longer before you quote it."
            "{loads} 时测试时间太短，无法判断服务端能否持续承受。请延长测试后再引用该结果。";
        MarksDiffer: marks_differ(peak, knee, passing) Note
            "The load with the most goodput ({peak}), the knee of the curve ({knee}) and the fastest load that passes ({passing}) are not the same. Goodput can peak while many requests miss, so choose by your SLO."
            "有效吞吐峰值（{peak}）、拐点（{knee}）和通过检查且吞吐最高的档位（{passing}）不一致。有效吞吐最高时仍可能有大量请求未达标，请按 SLO 选择。";
        ScreenIsNotAttainment: screen_is_not_attainment(load, share) Note
            "At {load}, the percentile check passes and {share} of requests met the whole SLO. The check tests one latency at a time and ignores quality, so quote attainment."
            "{load} 时分位数检查通过，达标率为 {share}。分位数检查只看单项延迟，不看质量，请以达标率为准。";
        PeakNotReached: peak_not_reached() Note
            "Goodput was highest at the highest load tested, so the peak may be higher still. Add higher load levels."
            "有效吞吐在最高档位达到最大，可能还没到峰值。请增加更高的负载档位。";
        OfferedLess: offered_less(load, offered) Warning
            "The trials at {load} actually sent only {offered} requests/s, because arrivals are random. Quote that rate, or run for longer."
            "{load} 时，由于到达时间随机，实际每秒只发出 {offered} 个请求。请以实际速率为准，或延长测试。";
        LuckyPass: lucky_pass(load) Warning [NoCapacity]
            "The pass at {load} was probably luck: trials at nearby loads show that a longer run would miss the SLO. It counts as a failure."
            "{load} 时的达标很可能是偶然：相邻负载的结果表明，测试更久就无法达标，因此按未通过处理。";
        SearchUnfinished: search_unfinished() Warning
            "The search has not yet narrowed the maximum load to within 5% and confirmed it. Repeat the command to resume."
            "搜索尚未完成，最高负载还没有收敛到 5% 以内并得到确认。重新执行同一命令可续测。";
        LightestLoadFails: lightest_load_fails(limits) Fault [NoCapacity]
            "The server misses the SLO even with one request at a time, because of {limits}. No load can pass until you fix that or relax the SLO."
            "即使一次只发一个请求也无法达标，原因：{limits}。需先解决该问题或放宽 SLO，否则任何负载都不会通过。";
        NoLoadPasses: no_load_passes(load, limits) Fault [NoCapacity]
            "Even the lowest load tried, {load}, missed the SLO because of {limits}. Lower loads need longer trials, so raise --budget or --duration."
            "已测的最低负载（{load}）仍未达标，原因：{limits}。更低的负载需要更长的测试时间，请调大 --budget 或 --duration。";
        CeilingReached: ceiling_reached(load) Warning [Bound]
            "Every load passed, up to the search's ceiling of {load}, so the true maximum may be higher. Raise --up-to."
            "直到搜索上限（{load}）都能达标，实际容量可能更高。请调大 --up-to。";
        DecidedByObservation: decided_by_observation(loads, cause) Warning
            "The result at {loads} is not confirmed at 95% confidence, because {cause}."
            "以下负载的结论仅依据实测达标率，未能在 95% 置信度下确认：{loads}。原因：{cause}。";
        RunsSetAside: runs_set_aside(folders) Warning
            "These runs did not finish, and are left out of the results: {folders}. Their files are kept."
            "以下测试未正常结束，未计入结果（文件已保留）：{folders}。";

        // Fits and tuning
        PoorlyPredicted: poorly_predicted(runs) Warning
            "The profile predicts {runs} poorly, although its median error is acceptable. Do not rely on it at that load, or check --scheduler, --slots and --kv-tokens."
            "性能画像对 {runs} 的预测误差较大，虽然误差中位数尚可。请勿用于该负载，或核对 --scheduler、--slots 和 --kv-tokens。";
        LimitsUnseen: limits_unseen(flags, batch) Warning
            "The profile may be too optimistic above a batch size of {batch}, because the runs never reached a limit for {flags}. Give the server's real setting, or measure until requests queue."
            "实测未触及 {flags} 的上限，批大小超过 {batch} 时性能画像可能偏乐观。请给出服务端的实际配置，或加压到请求开始排队。";
        UnreadSettings: unread_settings(columns) Warning
            "The table's columns {columns} were not understood, so its runs were taken to be alike in them. Rename them with --map, or fit each value separately."
            "表格中的 {columns} 列无法识别，拟合时假定各行在这些方面相同。请用 --map 指定列名，或按取值分别拟合。";
        SmallerChunks: smaller_chunks(seen, given) Warning
            "Prefill appears to run in chunks of {seen} tokens, although the token budget is given as {given}. The profile uses the measured size. Check the server's setting."
            "实测预填充每步约处理 {seen} 个 token，与给定的 {given} 不符，性能画像以实测为准。请核对服务端配置。";
        WinnerMisses: winner_misses(attainment, required) Fault
            "Even the best policy misses the target: {attainment} of requests met the SLO on the validation traffic, and {required} is required. Raise --min-replicas, or tune on more traffic."
            "最优策略仍未达标：在验证流量上达标率为 {attainment}，要求为 {required}。请调大 --min-replicas，或用更多流量调优。";
        FixedIsCheapest: fixed_is_cheapest(replicas) Note
            "Autoscaling saves little or nothing here, compared with a fixed {replicas}. Use the fixed size, unless you expect traffic to grow."
            "与固定 {replicas}相比，自动扩缩容几乎不省成本。除非预计流量还会增长，建议使用固定副本数。";
        CheaperByLuck: cheaper_by_luck(attainment) Warning
            "Your current HPA or the GKE guide's default looks cheaper, but passes only by luck: on other samples of your traffic, {attainment} of requests met the SLO. Do not rely on it."
            "现有 HPA 或 GKE 指南的默认配置看似更省，但达标只是偶然：在其他流量样本上达标率只有 {attainment}，不建议采用。";
        StartupTooSlow: startup_too_slow(time) Note
            "Pods take {time} to become ready, which is too slow for autoscaling to save money. Shorten the start-up, or keep the spare replicas."
            "Pod 就绪需要 {time}，启动太慢，自动扩缩容省不了成本。请缩短启动时间，或保留冗余副本。";
        BadDayMissed: bad_day_missed(days) Warning
            "The advice does not survive these bad days: {days}. Name those that matter in --survive, or keep the spare replicas that they need."
            "建议的方案未能通过以下异常场景：{days}。请用 --survive 指定需要通过的场景，或保留相应的冗余副本。";
        BadDaysUntried: bad_days_untried() Warning
            "No bad day was tried, because one would have more than 1,000,000 requests. Tune on a part of the traffic to see how the policy bears them."
            "单个异常场景的请求数会超过 1,000,000，因此没有测试任何异常场景。可以用一部分流量调优来了解策略的承受能力。";
        LargerSaving: larger_saving(change, replicas, present) Note
            "With {change}, this traffic needs {replicas} replicas on average, and without it {present}. Tune again with that change if you can make it."
            "改用{change}后，这样的流量平均需要 {replicas} 个副本，否则需要 {present} 个。如果可以调整，请据此重新调优。";
        BatchChanges: batch_changes(slots) Warning
            "This policy needs a batch size of {slots}, which differs from the profile's. Set that on the server too, or tune again with --keep-slots."
            "该策略要求批大小为 {slots}，与性能画像不同。请同步修改服务端配置，或加上 --keep-slots 重新调优。";
        MemoryRisk: memory_risk(peak, ceiling) Warning
            "Memory use peaked at {peak} under the best policy, which leaves too little headroom for the ceiling of {ceiling}. Lower the batch size."
            "最优策略下显存峰值为 {peak}，相对上限 {ceiling} 余量不足。请减小批大小。";
    }

    /// Findings of `hpa check` about Kubernetes manifests. Each says what will happen, and the fix.
    trap {
        Rejected: rejected(problem) Fault
            "This object is not valid: {problem}."
            "该对象配置无效：{problem}。";
        AveragedTwice: averaged_twice(name, fix) Fault
            "{name} does not grow with the fleet, but its AverageValue target divides it by the replica count, so an overloaded deployment would scale down. {fix}."
            "{name} 不随副本数增长，AverageValue 目标却会再用它除以副本数，满载时反而会缩容。{fix}。";
        AverageWithValue: average_with_value(name) Warning
            "The deployment can scale down while new pods start, because {name} is an avg() with a Value target, which counts only ready pods. Use sum() with AverageValue, or a Pods metric."
            "新 Pod 启动期间可能误缩容：{name} 是 avg() 配 Value 目标，只按就绪的 Pod 计算。请改用 sum() 配 AverageValue，或 Pods 指标。";
        RuleUnseen: rule_unseen(name) Warning
            "The adapter rule for {name} was not given, so it could not be checked. If it uses avg(), as GKE's guide does, an overloaded deployment would scale down. Use sum(), and pass the rules to this check."
            "未提供 {name} 的适配器规则，无法检查。若沿用了 GKE 指南中的 avg()，满载时反而会缩容。请改为 sum()，并把规则文件一并传入。";
        TotalAgainstValue: total_against_value() Warning
            "A total over all pods is compared with a fixed Value target, which does not grow as pods are added. Use AverageValue, or a Pods metric."
            "指标是所有 Pod 的总和，目标却是固定的 Value，不会随副本数增长。请改用 AverageValue 或 Pods 指标。";
        UnknownMetric: unknown_metric(name) Warning
            "{name} is not among that server's known metrics, so it could not be checked. Compare its spelling with the server's /metrics."
            "{name} 不在该推理框架的已知指标中，无法检查。请对照服务端的 /metrics 核对拼写。";
        BrokenQuery: broken_query(query) Fault
            "The query {query} has an unclosed bracket or quote. Close it."
            "查询 `{query}` 的括号或引号未闭合，请修正。";
        OtherServer: other_server(name) Warning
            "{name} belongs to a different inference server than the Deployment's image runs. Use that server's own metric."
            "{name} 不属于 Deployment 镜像中的推理框架。请改用该框架自己的指标。";
        TwoAutoscalers: two_autoscalers(kind, name) Warning
            "{kind} {name} has the same target, so the two would undo each other's changes. Keep only one."
            "{kind} {name} 也指向同一个对象，两者会互相冲突。请只保留一个。";
        PortUndeclared: port_undeclared(port, fix) Warning
            "Metrics are scraped from port {port}, which is not declared. {fix}."
            "采集端口 {port} 未声明。{fix}。";
        NoBehavior: no_behavior(field) Warning
            "The HPA has no `behavior` field, so one spike can keep doubling the replicas for five minutes. Add {field}; even {{}} gives the safer defaults."
            "HPA 缺少 `behavior` 字段，一次流量尖峰就可能让副本数在五分钟内不断翻倍。请加上 {field}，写成 {{}} 即可启用默认策略。";
        NeverScalesUp: never_scales_up(name, target, ceiling, highest) Fault
            "A target of {target} will never scale up, because {name} cannot exceed {ceiling} and the HPA ignores changes within 10%. Set {highest} or less."
            "目标值 {target} 永远不会触发扩容：{name} 最大为 {ceiling}，而 HPA 会忽略 10% 以内的偏差。请设为 {highest} 或更低。";
        AlwaysScalesUp: always_scales_up(name, target) Fault
            "A target of {target} will always scale to the maximum, because {name} is not a fraction from 0 to 1. Give the target in the metric's own unit."
            "目标值 {target} 会让副本数一直扩到上限：{name} 不是 0 到 1 的比例。请按该指标自身的单位设置目标。";
        QueueOutOfReach: queue_out_of_reach(name, target) Fault
            "A target of {target} will never scale up, because {name} never gets that high. Check the unit and the suffix: M means a million, and m a thousandth."
            "目标值 {target} 永远不会触发扩容，{name} 不可能达到这么高。请检查单位和后缀：M 是百万，m 是千分之一。";
        QueueUnderThree: queue_under_three(target) Warning
            "A queue target of {target} is so low that single requests trigger scaling. Start at 3 to 5, and raise it as far as latency allows."
            "队列目标值 {target} 太低，个别请求就会触发扩容。建议从 3 到 5 起步，在延迟允许的范围内调高。";
        SlowScaleUp: slow_scale_up(target) Warning
            "scaleUp is slower than the default, which is too slow for a queue target of {target}. Set its stabilization window to 0, and allow 4 pods or 100% every 15 s."
            "scaleUp 比默认策略还慢，队列目标值为 {target} 时来不及扩容。请把稳定窗口设为 0，并允许每 15 秒最多扩容 4 个 Pod 或 100%。";
        QueueWithMemory: queue_with_memory() Warning
            "The queue metric will have no effect, because the HPA also scales on memory, which rises first. Keep only one of them."
            "同时按队列和显存扩缩容时，显存总是先上涨，队列指标不起作用。请只保留一个。";
        MemoryIsFlat: memory_is_flat(name) Warning
            "{name} is a weak scaling signal: it updates slowly, and idle memory does not fall as pods are added. Keep the target above idle use, or it scales to the maximum, and 10% below the ceiling."
            "{name} 不太适合作扩缩容指标：更新慢，且空闲占用不随扩容下降。目标值须高于空闲占用（否则会扩到上限），并比显存上限低 10%。";
        NodeMetric: node_metric() Warning
            "This is a node metric, which GKE's guide mentions but does not use in its manifests. Use prometheus.googleapis.com|memory_used|gauge, with the TPU PodMonitoring."
            "这是节点级指标，GKE 指南虽有提及，其示例清单并未使用。请改用 prometheus.googleapis.com|memory_used|gauge，并配置 TPU 的 PodMonitoring。";
        OtherNamespace: other_namespace(selected, own) Fault
            "The metric's selector picks the namespace {selected}, but the HPA is in {own}, so it reads another workload or nothing. Select the HPA's own namespace."
            "指标选择器指向命名空间 {selected}，而 HPA 位于 {own}，会读到其他服务的数据或空值。请改为 HPA 所在的命名空间。";
        SidecarSelected: sidecar_selected() Warning
            "The metric's selector may match nothing, because jetstream-http is the HTTP sidecar, not the model server. Check that the series has that container label, or remove it."
            "指标选择器可能匹配不到数据：jetstream-http 是 HTTP 边车容器，不是模型服务。请确认指标确有该容器标签，否则删除。";
        MetricRemoved: metric_removed(old, version, new) Fault
            "vLLM {version} and later do not export {old}. Use {new}, or, if your vLLM is older, pass a Deployment whose image tag says so."
            "vLLM {version} 及以上版本不再提供 {old}。请改用 {new}；若使用的是旧版本，请一并传入镜像标签带版本号的 Deployment。";
        MetricStandsStill: metric_stands_still(name) Fault
            "{name} stays at 0 even when requests queue, so it will never scale up. Use jetstream_prefill_backlog_size."
            "请求积压时 {name} 仍为 0，不会触发扩容。请改用 jetstream_prefill_backlog_size。";
        MetricInverted: metric_inverted() Fault
            "The deployment would scale down when it is busy, because the share of available slots falls under load. Use jetstream_slots_used_percentage, or 1 minus this metric."
            "可用槽位比例随负载升高而下降，繁忙时反而会缩容。请改用 jetstream_slots_used_percentage，或用 1 减去该指标。";
        GkeName: gke_name(name, wanted) Fault
            "The Stackdriver adapter will not find a metric named {name}. Write {wanted}."
            "Stackdriver 适配器找不到名为 {name} 的指标。请写成 {wanted}。";
        ResourcesOnly: resources_only() Warning
            "The HPA scales only on CPU or host memory, which do not reflect GPU or TPU load. Scale on the server's queue length."
            "HPA 只按 CPU 或主机内存扩缩容，反映不了 GPU 或 TPU 的负载。请改用服务端的队列长度。";
        NoRoom: no_room(count) Fault
            "The minimum and maximum replicas are both {count}, so it can never scale. Raise the maximum."
            "最小和最大副本数都是 {count}，无法扩缩容。请调大最大副本数。";
        ScaleUpDisabled: scale_up_disabled() Fault
            "It will never scale up, because scaleUp.selectPolicy is Disabled. Set it to Max."
            "scaleUp.selectPolicy 为 `Disabled`，永远不会扩容。请改为 `Max`。";
        ScaleDownDisabled: scale_down_disabled() Warning
            "It will never scale down, because scaleDown.selectPolicy is Disabled. Set it to Max, with a long stabilization window."
            "scaleDown.selectPolicy 为 `Disabled`，永远不会缩容。请改为 `Max`，并设置较长的稳定窗口。";
        ToleranceDropped: tolerance_dropped() Warning
            "Kubernetes 1.34 and earlier silently ignore `tolerance` unless the HPAConfigurableTolerance feature gate is on. Choose a target that also works at the default of 0.1."
            "Kubernetes 1.34 及更早版本若未开启 HPAConfigurableTolerance，会静默忽略 `tolerance`。请确保目标值在默认容忍度 0.1 下也有效。";
        NoSuchRule: no_such_rule(name, fix) Fault
            "Nothing provides the metric {name} as the HPA asks for it. {fix}."
            "没有配置按 HPA 所需的方式提供指标 {name}。{fix}。";
        NotForPods: not_for_pods(name, fix) Fault
            "{name} is used as a Pods metric, but has no value for each pod. {fix}."
            "{name} 被用作 Pods 指标，却没有单个 Pod 的值。{fix}。";
        SummedByNamespace: summed_by_namespace(name) Warning
            "The rule for {name} mixes every model in the namespace, because it does not separate pods. Map the pod label, and group by <<.GroupBy>>."
            "{name} 的规则不区分 Pod，会混入同一命名空间内其他模型的数据。请映射 `pod` 标签，并按 <<.GroupBy>> 分组。";
        NameByPattern: name_by_pattern() Warning
            "seriesQuery matches metric names with a regular expression, which Managed Prometheus rejects. Give the exact metric name."
            "seriesQuery 用正则匹配指标名，Managed Prometheus 不支持。请写出完整的指标名。";
        Unfiltered: unfiltered(query) Warning
            "The query {query} has no label filter, so it includes every deployment that Prometheus scrapes. Filter by namespace and model."
            "查询 `{query}` 没有标签过滤，会包含 Prometheus 采集的所有服务。请按命名空间和模型过滤。";
        SeveralSeries: several_series(query) Fault
            "The query {query} returns several series, but a single value is needed. Wrap it in sum(), with no `by`."
            "查询 `{query}` 会返回多条序列，而这里只接受单个值。请在外层加上不带 `by` 的 sum()。";
        StuckAtZero: stuck_at_zero(field) Fault
            "It can scale to zero and never come back, because each of its metrics needs a running pod. Set {field} to 1 or more, or also scale on a gateway's queue."
            "所有指标都依赖运行中的 Pod，缩容到零后将无法再扩容。请把 {field} 设为 1 或更大，或同时按网关的队列扩缩容。";
        CooldownUnused: cooldown_unused() Warning
            "cooldownPeriod has no effect here, because it applies only to scaling to zero. To slow scale-down, set behavior.scaleDown.stabilizationWindowSeconds."
            "cooldownPeriod 只对缩容到零生效，在这里不起作用。要放慢缩容，请设置 behavior.scaleDown.stabilizationWindowSeconds。";
        MetricNameDropped: metric_name_dropped() Warning
            "KEDA no longer reads metricName. Remove it."
            "新版 KEDA 已不再使用 metricName，请删除。";
        NullsIgnored: nulls_ignored(cause) Warning
            "A mistyped or renamed metric would silently scale down. {cause}."
            "指标写错或改名时会静默缩容。{cause}。";
        TargetUnseen: target_unseen(kind, name) Warning
            "The scale target, {kind} {name}, is not among the objects given for this namespace. Check scaleTargetRef."
            "给定的对象中，该命名空间下没有扩缩容目标 {kind} {name}。请检查 scaleTargetRef。";
        NoMetricsPort: no_metrics_port(fix) Fault
            "The server will not publish the metrics that the autoscaler reads. {fix}."
            "推理服务不会暴露扩缩容所需的指标。{fix}。";
        ReplicasPinned: replicas_pinned(kind) Warning
            "The {kind} sets spec.replicas, so every `kubectl apply` resets the HPA's replica count. Remove that field."
            "{kind} 设置了 spec.replicas，每次 `kubectl apply` 都会覆盖 HPA 调整的副本数。请删除该字段。";
        ShortGrace: short_grace(seconds, fix) Warning
            "Scaling down will cut off long responses, because pods get only {seconds} s to stop. {fix}."
            "Pod 只有 {seconds} 秒退出时间，缩容会中断较长的响应。{fix}。";
        SelectsNoPod: selects_no_pod(monitor, fix) Fault
            "The {monitor} selects none of the pods that it is needed for, so they are not scraped. {fix}."
            "{monitor} 匹配不到需要采集的 Pod，采集不到指标。{fix}。";
        ScrapedTooOften: scraped_too_often(least) Warning
            "The scrape interval is below GKE's minimum of {least}. Use that or longer."
            "采集间隔小于 GKE 允许的最小值 {least}。请调大间隔。";
        NotChecked: not_checked(what) Warning
            "Not checked: {what}."
            "未检查：{what}。";
        SettingIgnored: setting_ignored(place, fix) Warning
            "{place} has no effect. {fix}."
            "`{place}` 不会生效。{fix}。";
        Paused: paused(key) Warning
            "Scaling is paused by the annotation {key}. Remove it to resume."
            "注解 {key} 暂停了扩缩容。删除后即可恢复。";
        ZeroNeedsGate: zero_needs_gate() Warning
            "The API server refuses minReplicas: 0 unless the HPAScaleToZero feature gate is on, which by default it is not before Kubernetes 1.37. Check your cluster, or use KEDA."
            "未开启 HPAScaleToZero 特性门控时，minReplicas 为 0 会被拒绝；Kubernetes 1.37 之前默认不开启。请确认集群配置，或改用 KEDA。";
        QueueCollapses: queue_collapses(window) Warning
            "The fleet can shrink sharply at peak load: a queue is empty whenever there are enough pods, and after {window} s half of them or more may be removed at once. Also scale on running requests or KV cache use, or slow scaleDown."
            "高峰期副本数可能骤降：只要 Pod 够用队列就为空，{window} 秒后一次就可能缩掉一半以上。请同时按运行中的请求数或 KV 缓存使用率扩缩容，或放慢 scaleDown。";
        CounterWithoutRate: counter_without_rate(name) Fault
            "{name} is a counter, which only rises, so it does not follow the load, and the fleet can grow to its maximum and stay there. Use a gauge, or its rate, as in rate({name}[1m])."
            "{name} 是只增不减的计数器，不反映当前负载，副本数可能一直扩到上限且不再回落。请改用瞬时值指标，或取其速率，如 `rate({name}[1m])`。";
        RateOfGauge: rate_of_gauge(name) Warning
            "{name} is a level and not a counter, so its rate is 0 under any steady load. Use it as it is, or smooth it with avg_over_time()."
            "{name} 是瞬时值而非计数器，负载稳定时其速率总是 0。请直接使用，或用 avg_over_time() 平滑。";
        NoSuchSeries: no_such_series(name, stored) Fault
            "{name} matches no series, because the metric is called {stored}. Use that name, or pass the rule or monitor that renames it."
            "{name} 匹配不到任何序列，该指标的名称是 {stored}。请改用这个名称，或一并传入为它改名的规则或采集配置。";
        MetricTooNew: metric_too_new(new, version, old) Fault
            "The image's vLLM does not export {new}, which came with {version}. Use {old}, or upgrade."
            "镜像中的 vLLM 不提供 {new}，该指标自 {version} 起才有。请改用 {old} 或升级版本。";
        UnknownLabel: unknown_label(name, label, right) Warning
            "{name} has no label {label} unless a scrape adds it, so the query may match nothing. Filter by {right}."
            "除非采集时另行添加，{name} 没有 `{label}` 标签，查询可能匹配不到数据。请改用 `{right}` 过滤。";
        OtherModel: other_model(selected, served) Warning
            "The query picks the model {selected}, but the pods serve {served}, so it reads another workload or nothing. Use the served name."
            "查询筛选的模型是 {selected}，而 Pod 提供的是 {served}，会读到其他服务的数据或空值。请改用实际的模型名。";
        DuplicateRule: duplicate_rule(name) Fault
            "Two adapter rules with different queries are named {name}. The adapter keeps only the last, so every HPA reads that one. Give each a name of its own."
            "有两条查询不同的适配器规则都名为 {name}。适配器只保留最后一条，所有 HPA 都会读到它。请分别命名。";
        PodLabelDropped: pod_label_dropped(monitor) Fault
            "A Pods metric is found by its pod label, which the monitor {monitor} leaves out. Add `pod` to its targetLabels.metadata."
            "Pods 指标靠 `pod` 标签定位，而采集配置 {monitor} 没有保留该标签。请在其 targetLabels.metadata 中加上 `pod`。";
        MetricDropped: metric_dropped(monitor, name) Fault
            "The monitor {monitor} discards {name} when it relabels metrics. Change its keep or drop rule."
            "采集配置 {monitor} 在重写标签时丢弃了 {name}。请修改其 `keep` 或 `drop` 规则。";
        UnusualPath: unusual_path(path) Warning
            "Metrics are scraped from the path {path}, but this server publishes them at /metrics. Use that path."
            "采集路径是 `{path}`，而该推理服务在 /metrics 暴露指标。请改用这个路径。";
        NoReadinessProbe: no_readiness_probe(name) Warning
            "{name} has no readiness probe, so a new pod gets requests while it still loads its model, and fails them. Add a readinessProbe on the server's health endpoint."
            "{name} 没有就绪探针，新 Pod 还在加载模型时就会收到请求并导致失败。请针对服务的健康检查接口添加 readinessProbe。";
        AbortsOnStop: aborts_on_stop(seconds) Warning
            "Scaling down will abort running requests, because vLLM does not wait for them by default, however long the grace period. Add --shutdown-timeout (vLLM 0.18 or later), a little under {seconds} s."
            "vLLM 默认不等待运行中的请求，无论退出时间多长，缩容都会中止它们。请加上 --shutdown-timeout（vLLM 0.18 及以上），取值略小于 {seconds} 秒。";
        NoResourceRequest: no_resource_request(container, resource) Warning
            "The container {container} requests no {resource}, so its utilization cannot be computed unless a LimitRange gives a default. Set resources.requests.{resource}."
            "容器 {container} 没有设置 {resource} 请求量，除非 LimitRange 提供默认值，否则无法计算使用率。请设置 resources.requests.{resource}。";
    }
}
