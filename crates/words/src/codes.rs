//! Every finding, declared once: `Code: stable_code(arguments) Severity [Effects] "English" "中文";`.
//!
//! A finding with no effects only informs. The report of a run or log lists its findings in the order of this table,
//! which begins with what undermines the whole result and ends with details.

findings! {
    /// Findings about runs, logs, comparisons, sweeps, searches, fits and tunings.
    finding {
        // How the run went
        ServerGone: server_gone(what) Fault [NoPass, NoSupported, NoCapacity, PartialLoad]
            "{what} The requests that failed meanwhile count as missed, so the figures do not show what the server can do. Find the cause in the server's own log, then repeat the run."
            "{what}其间失败的请求计为未达标，因此各项指标不能反映服务器的能力。请在服务器日志中查明原因，然后重新运行。";
        KeyRejected: key_rejected(when, requests, status) Fault [NoPass, NoSupported, NoCapacity, PartialLoad]
            "The server stopped accepting the API key {when}: it refused the last {requests} with HTTP {status}. They count as missed, so the figures do not show what the server can do. Check whether the key expired, was revoked or ran out of quota, then repeat the run."
            "服务器从{when}起不再接受 API key：最后 {requests}均被拒绝（HTTP {status}）。这些请求计为未达标，因此各项指标不能反映服务器的能力。请检查 key 是否过期、被吊销或额度用尽，然后重新运行。";
        UnrecordedRequests: unrecorded_requests(requests) Fault [NoPass, NoSupported, NoCapacity]
            "The ledger could not be written to its end, as on a full disk. It lacks {requests} that the run sent, which no figure includes. Free some space, or choose another --out, and repeat the run."
            "账本未能写完（例如磁盘已满），缺少已发出的 {requests}，任何指标都不包含这些请求。请释放空间或更换 --out，然后重新运行。";
        Simulated: simulated() Fault
            "The server is simulated, so these figures say nothing of any real model or hardware. To measure one: goodput run --url URL"
            "服务器是模拟的，这些数字不代表任何真实模型或硬件。实测请用 goodput run --url URL。";
        OneShard: one_shard(shard) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "This is shard {shard}, so its rates are only its own part of the run's. Join the shards with `goodput merge`."
            "这是分片 {shard}，其速率只是整次运行的一部分。请用 `goodput merge` 合并各分片。";
        LateStart: late_start(seconds) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "The load began {seconds} s after --start-at, and the tasks that it had missed count as cancelled. Give a later --start-at, with room for calibration and warm-up."
            "负载比 --start-at 晚 {seconds} 秒开始，错过的任务计为已取消。请把 --start-at 设得更晚，给校准和预热留出时间。";
        MissingShard: missing_shard(shards) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "There is no ledger of shard {shards}. Its tasks are in no figure, and if it never ran, the server bore less than the stated load. Find its folder and merge again, or repeat the run."
            "缺少分片 {shards} 的账本。其任务未计入任何数字；若它从未运行，服务器承受的负载就低于所述负载。请找到其目录后重新合并，或重新运行。";
        UnfinishedShard: unfinished_shard(shards) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "Shard {shards} did not reach its end. What it cut off counts as missed; what it never sent is in no figure, and left the server a lighter load. Repeat the run."
            "分片 {shards} 没有运行到结束。被中止的任务计为未达标；未发出的任务未计入任何数字，服务器的负载也因此偏轻。请重新运行。";
        LateShard: late_shard(shards) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "Shard {shards} began late, so the server did not bear the whole load at once. If it joined a schedule that was still running, the tasks that it had missed count as cancelled. Repeat the run with one --start-at that every shard can meet."
            "分片 {shards} 启动迟到，服务器没有同时承受全部负载。若它加入时计划仍在进行，错过的任务计为已取消。请用各分片都来得及的同一个 --start-at 重新运行。";
        RestartedShard: restarted_shard(shards) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "Shard {shards} was restarted, and its load paused meanwhile. Every attempt of each execution is in the ledger. A scheduled task counts once, from when it was first due, and as cancelled if none sent it. Repeat the run."
            "分片 {shards} 曾被重启，其间负载中断。各次执行的每个尝试都在账本中。计划内的任务只计一次，从首次到期算起；从未发出的计为已取消。请重新运行。";
        RestartedBeforeStart: restarted_before_start(shards) Note
            "Shard {shards} was restarted before its load began. Only its warm-up was sent twice."
            "分片 {shards} 在负载开始前被重启，只有预热重复发送。";
        RepeatedShard: repeated_shard(shards) Warning
            "Shard {shards} repeats one that was already given, and is left out. If it ran beside the others, the server bore more than the stated load."
            "分片 {shards} 与已给出的分片重复，已被排除。若它曾与其他分片同时运行，服务器承受的负载就高于所述负载。";
        ClockSkew: clock_skew(fast, least, most, slow) Fault [PartialLoad, NoPass, NoSupported, NoCapacity]
            "By the server's Date header, the clock of shard {fast} is {least} to {most} s ahead of that of shard {slow}. So their loads did not run at the times that the merged ledger gives, and its rates and timeline are off. Each latency is still exact. Put the machines on NTP, and repeat the run."
            "根据服务器的 Date 响应头，分片 {fast} 的时钟比分片 {slow} 快 {least} 到 {most} 秒。两者负载的实际时间与合并账本不符，速率和时间线因此不准，各请求的延迟不受影响。请让各机器同步 NTP 后重新运行。";
        ShardClocks: shard_clocks(count) Note
            "The {count} shards are aligned by their machines' wall clocks. Any skew moves the window's edges, the rates and the timeline, and no latency."
            "{count} 个分片按各自机器的系统时钟对齐。时钟偏差会影响窗口边界、速率和时间线，不影响延迟。";
        OutsideMeasuredRange: outside_measured_range(parts) Warning
            "This goes beyond what the profile was fitted on: {parts}. Measure there and fit again before you rely on it."
            "这超出了画像的拟合范围：{parts}。请先在该范围内实测并重新拟合，再使用此结果。";
        OutOfMemory: out_of_memory(peak) Fault [NoPass, NoCapacity]
            "A replica would have needed {peak} of its memory, and is simulated as if it had that. Lower --slots, or add replicas."
            "某个副本需要其显存的 {peak}，模拟中假定它有这么多。请降低 --slots 或增加副本。";
        Overloaded: overloaded(missed, of, from, to) Fault [NoPass, NoCapacity]
            "The run was stopped as a hopeless overload: {missed} of the latest {of} tasks missed, while those in flight went from {from} to {to}. Its figures are of the time until then, and what it cut off counts as missed."
            "本次运行因过载无望而提前停止：最近 {of} 个任务中有 {missed} 个未达标，在途任务从 {from} 个变为 {to} 个。各项数字只对应停止之前，被中止的任务计为未达标。";
        Interrupted: interrupted(cause, tasks) Fault [NoPass, NoCapacity]
            "The run {cause}. What it cut off ({tasks}) counts as missed. Run it again to its end."
            "本次运行{cause}。被中止的 {tasks}计为未达标。请重新完整运行。";
        CutOff: cut_off(tasks) Warning
            "{tasks} had not ended when the load stopped, and count as missed. Lengthen --cooldown, or keep --window within the run's own."
            "负载停止时仍有 {tasks}未结束，计为未达标。请延长 --cooldown，或让 --window 不超出运行自身的窗口。";
        TornLedger: torn_ledger(line) Warning
            "Line {line} of the ledger, its last, breaks off and was left out."
            "账本的最后一行（第 {line} 行）不完整，已略去。";

        // An imported log
        SummaryOnly: summary_only(why) Fault [Survivors, NoPass, NoSupported]
            "{why} The figures are the tool's own, as reported. Whether one task met every limit cannot be told from them, so attainment and goodput are unknown. Obtain the per-request records."
            "{why}这些数字是该工具自己报告的，无法据此判断同一任务是否同时满足各项限制，因此联合合格率和有效输出未知。请取得逐请求记录。";
        SurvivorsOnly: survivors_only() Fault [Survivors, NoPass]
            "The log has no column of status or errors, so it may hold survivors only. Its attainment is an upper bound. Obtain every request that entered, with its final state."
            "日志没有状态或错误列，可能只含幸存者，其合格率只是上界。请取得全部进入的请求及其终态。";
        InferredUnits: inferred_units(columns, unit) Note
            "The unit of {columns} was taken to be {unit}, the only one that gives a believable time for each token. Name it in the header, or with --map."
            "{columns} 的单位按 {unit} 读取，只有这个单位能得出合理的每词元耗时。请在表头或用 --map 注明单位。";
        ImplausibleTimes: implausible_times(per_token) Fault [NoPass, NoSupported, NoCapacity]
            "By the units in the header, a token took {per_token} ms. Check them, and correct them with --map."
            "按表头的单位，每个词元耗时 {per_token} 毫秒。请核对单位，并用 --map 更正。";
        ImplausibleTtft: implausible_ttft(column, millis) Fault [NoPass, NoSupported]
            "By the unit of {column}, the median TTFT is {millis} ms, which is too short to believe. Its values fit a unit 1,000 times larger. Check the unit, and correct it with --map."
            "按 {column} 的单位，TTFT 中位数只有 {millis} 毫秒，不可信；换成大 1,000 倍的单位则合理。请核对单位，并用 --map 更正。";
        UnreadLogColumns: unread_log_columns(columns) Fault [Survivors, NoPass, NoSupported]
            "Requests that count as successful have values that goodput did not use, and that may mean a failure, a retry, a wait or a shorter answer: {columns}. The results may be too good. Say what each column holds with --map, or give --map ignore=COLUMN if it is harmless. If one counts retries, ask for a row for every attempt."
            "计为成功的请求中有未被使用的值，可能表示失败、重试、排队或更短的输出：{columns}。结果可能偏好。请用 --map 指明各列的含义；确认无关的列可用 --map ignore=列名 忽略。如果是重试次数，请索取每次尝试各占一行的日志。";
        FewerRecords: fewer_records(kept, stated) Fault [Survivors, NoPass]
            "The log has records of {kept} requests, and its own summary counts {stated}. If the others failed, attainment is too high. Ask for the whole file."
            "日志只有 {kept} 个请求的记录，而其汇总中有 {stated} 个。若缺少的请求失败了，达标率就偏高。请索取完整文件。";
        ImpossibleDuration: impossible_duration(stated, least) Fault [NoSupported]
            "The tool says that the test took {stated} s, but its requests need at least {least} s. That duration is not used. Ask for the file as the tool wrote it."
            "该工具称测试耗时 {stated} 秒，但其中的请求至少需要 {least} 秒，因此不采用该时长。请索取工具生成的原始文件。";
        AskedLengths: asked_lengths(stated, counted) Warning [Bound]
            "The tool counts {stated} output tokens, but the text that it received has {counted}. It records the length that it asked for when the server sends no usage, so its count is not used. Run it again with usage in the stream."
            "该工具统计了 {stated} 个输出 token，但收到的文本只有 {counted} 个。服务端不返回 usage 时，它记录的是请求的长度，因此不采用该计数。请开启流式 usage 后重测。";
        GuessedEncoding: guessed_encoding(encoding) Note
            "The file is not UTF-8, and was read as {encoding}. If its text looks wrong, give --encoding."
            "文件不是 UTF-8，按 {encoding} 读取。若文字显示有误，请指定 --encoding。";
        SkippedRows: skipped_rows(rows, first) Note
            "Left out as a total, a comment or a repeated header: {rows}, the first at row {first}. Check that none is a request."
            "有 {rows}被当作合计、注释或重复的表头略去，首个在第 {first} 行。请确认其中没有请求。";
        RepeatedTasks: repeated_tasks(tasks) Warning
            "{tasks} have several rows and there is no attempt column, so the rows are taken as retries, in the order sent. If they are separate tasks, give each its own id."
            "{tasks}各有多行且没有尝试序号列，这些行按发送顺序视为重试。若它们是不同的任务，请各给一个编号。";
        MissingIds: missing_ids(count, example) Fault [Survivors, NoPass]
            "The task ids run in sequence, with gaps ({count}), such as {example}. If those failed, the log holds survivors only and attainment is too high. Ask what became of them."
            "任务编号是连续的，但缺少 {count} 个（如 {example}）。若它们失败了，日志就只含幸存者，合格率偏高。请追问其去向。";
        CoarseTimes: coarse_times(step) Warning [Bound]
            "The log's times are multiples of {step}, so a latency may be off by that much, and one so near its threshold cannot be judged. Obtain times to the millisecond."
            "日志的时间精度只有 {step}，延迟可能有同等大小的误差，与阈值相差在此之内的请求无法判定。请提供毫秒精度的时间。";
        MissingAttempts: missing_attempts(tasks) Warning [Understated, NoPass, NoCapacity]
            "{tasks} begin at a later attempt than the first, so their earlier failures and waits are not counted. Ask for every attempt."
            "{tasks}的记录不是从第一次尝试开始的，此前的失败与等待没有计入。请索取全部尝试。";
        WarmupInside: warmup_inside(tasks) Warning [NoPass]
            "{tasks} are marked as warm-up, and came after the first measured one. They enter no share. Ask why, or remove the mark."
            "{tasks}被标为预热，却晚于首个被测任务，因而未计入任何比例。请查明原因，或去掉该标记。";
        InheritedDoubts: inherited_doubts(codes) Warning
            "The run or log that this table was written from had findings that its rows cannot show: {codes}. Obtain the original."
            "导出此表的运行或日志带有表中各行无法体现的疑点：{codes}。请取得原始文件。";
        MixedRows: mixed_rows(column, values) Warning [NoCapacity]
            "The log mixes several values of {column} ({values}), so its figures belong to no one configuration. Split the file."
            "日志混有 {column} 的多个取值（{values}），其数字不属于任何单一配置。请拆分文件。";
        Rejudged: rejudged(requests) Warning
            "{requests} that the log calls successes have an error, or a stream with no finish reason. They count as failed."
            "日志称为成功的请求中，有 {requests}带有错误或其流没有结束原因，计为失败。";
        UnusedColumns: unused_columns(columns, lacking) Note
            "These columns were not used: {columns}. The log lacks {lacking}; if one of them holds that, name it with --map."
            "未使用的列：{columns}。日志缺少 {lacking}；若其中某列就是，请用 --map 指明。";
        RoleChunk: role_chunk(reported, corrected) Note
            "The tool stopped its TTFT clock at an event that held no token (median {reported} ms). The next event is taken as the first token (median {corrected} ms)."
            "该工具在一个不含词元的事件处停止了首词元计时（中位数 {reported} 毫秒）。这里以下一个事件为首词元（中位数 {corrected} 毫秒）。";
        HiddenQueue: hidden_queue(cap) Warning [Understated, NoPass, NoCapacity]
            "Requests arrived at a set rate under a cap of {cap} in flight, and the tool starts its clock only once a request has a slot. The real waits may be far longer. Measure again with no cap."
            "请求按设定速率到达，但在途上限为 {cap}，而该工具在请求得到空位后才开始计时。真实等待可能长得多。请去掉上限重测。";
        InputCountsDiffer: input_counts_differ(tool, server) Warning
            "The tool counted {tool} input tokens and the server {server}. The input figures use the tool's count. Check that both use the model's tokenizer and chat template."
            "该工具数得 {tool} 个输入词元，服务器数得 {server} 个。输入方面的数字采用该工具的计数。请确认两者使用同一分词器和对话模板。";
        MissingRecords: missing_records(requests) Warning [Bound]
            "The tool sent {requests} of which it kept no record, as it does for those still open when a timed run ends. They count as unfinished. More may have followed the last record."
            "该工具发出的请求中有 {requests}没有留下记录（定时运行结束时未完成的请求会这样），计为未结束。最后一条记录之后可能还有更多。";
        InvalidResult: invalid_result() Fault [NoPass, NoSupported, NoCapacity]
            "LoadGen itself calls this result INVALID, so it did not meet MLPerf's own rules. Obtain a valid run."
            "LoadGen 自己判定该结果为 INVALID，未满足 MLPerf 的规则。请取得有效的运行。";
        ServerSideTimes: server_side_times() Warning
            "The times were taken inside the server, from its queue onward. A user also waits for the network, the API front end and tokenizing."
            "这些时间在服务器内部从入队起测得。用户还要等待网络、API 前端和分词。";
        UnverifiedCompletion: unverified_completion(tool) Warning
            "\"Completed\" is {tool}'s own word. It takes a stream that ends with no finish reason as a success, and keeps nothing by which to check."
            "“已完成”是 {tool} 自己的说法。它把没有结束原因的流也算作成功，且没有留下可供核验的内容。";
        NoTimeline: no_timeline(consequence) Warning
            "The log does not say when each request began and ended, so no part of it can be picked out and queueing is invisible. {consequence}"
            "日志没有记录每个请求的起止时刻，因此无法截取其中一段，也看不到排队。{consequence}";
        ToolDiffers: tool_differs(figures) Warning
            "The tool's own figures differ from its rows by more than 1%: {figures}. The table of them gives the reasons."
            "该工具自己的数字与其记录相差超过 1%：{figures}。原因见对照表。";

        // Attainment and the quality check
        NoTasks: no_tasks() Fault [NoPass]
            "No task fell due in the window. Lengthen it, or raise the load."
            "窗口内没有任务到期。请延长窗口或提高负载。";
        NoFinishReason: no_finish_reason(answers) Fault
            "{answers} ended in order but gave no finish reason, and count as failed, since a stream that a proxy has cut looks the same. If this server never sends a finish reason, add --finish-reason none=good."
            "{answers}正常结束但没有结束原因 (finish_reason)。被代理截断的流也是如此，因此计为失败。如果该服务从不返回结束原因，请加上 --finish-reason none=good。";
        UnknownFinishReason: unknown_finish_reason(answers, reasons, example) Warning [Bound]
            "{answers} ended with a finish reason that goodput does not know ({reasons}), so they may have been cut short. Look it up in the server's docs, and add --finish-reason {example}=good or =bad to `goodput report` or to the run."
            "{answers}的结束原因无法识别（{reasons}），回答可能不完整。请查阅该服务的文档，然后给 `goodput report` 或测试命令加上 --finish-reason {example}=good 或 =bad。";
        AssumedFinish: assumed_finish(answers, reasons) Note
            "{answers} count as complete only because --finish-reason accepts {reasons}. One that was cut short would not be noticed, so check the output lengths."
            "{answers}仅因 --finish-reason 接受 {reasons} 而计为完成。其中即使有被截断的也无法发现，请核对输出长度。";
        UnjudgedTasks: unjudged_tasks(tasks, lack) Warning [Bound]
            "{tasks} cannot be judged, and are counted neither good nor missed. {lack}"
            "{tasks}无法判定，既不计为合格也不计为未达标。{lack}";
        PercentilesPass: percentiles_pass(percentile, attainment) Warning
            "Each limit is met at p{percentile} of the completed tasks, yet only {attainment} of all tasks were good. Different tasks miss different limits, fail, or fail on quality. Quote attainment, not the percentiles."
            "已完成任务的 p{percentile} 逐项看都达标，但全部任务中只有 {attainment} 合格。不同的任务分别超出不同的限制、失败或质量不合格。请引用联合合格率，而不是百分位。";
        FewSamples: few_samples(tasks) Warning
            "Only {tasks} entered. A p99 needs hundreds, and so does any claim of 99% attainment. Measure for longer."
            "只有 {tasks}进入。p99 或 99% 的合格率都需要数百个样本。请延长测量。";
        GraderFailed: grader_failed(answers, reason) Warning [Bound]
            "The grader gave no verdict on {answers}, whose quality is unknown and not passed. The first time, {reason}."
            "评分器未对 {answers}给出判定，其质量记为未知而非通过。首次原因：{reason}。";
        SampledQuality: sampled_quality(tasks) Note [Bound]
            "Only a sample was graded. {tasks} outside it are taken to pass as often as it did, so the figures are estimates; counts of good tasks and tokens are of the sample alone."
            "只对样本做了评分。样本之外的 {tasks}按样本的通过率计，因此各项数字是估计值；合格任务数与词元数只含样本。";
        CutAnswers: cut_answers(answers) Warning
            "{answers} that failed the quality check had reached the limit on output. If they were cut short of their result, raise --output-tokens."
            "质量不合格的回答中有 {answers}达到了输出上限。若它们在给出结果前被截断，请调高 --output-tokens。";
        UngradedClasses: ungraded_classes(names) Note
            "These classes have no quality check, and are judged on latency alone: {names}."
            "以下类别没有质量检查，仅按延迟判定：{names}。";

        // The traffic
        ClassMisses: class_misses(name, share) Warning
            "The whole mix does far better than its class {name}, of which {share} was good. Quote each class's attainment."
            "整体合格率远好于类别 {name}，该类别只有 {share} 合格。请分别引用各类别的合格率。";
        ReplicaMisses: replica_misses(url, share) Warning
            "All replicas together do far better than {url}, on which {share} of tasks were good. Look into that replica."
            "整体合格率远好于副本 {url}，该副本只有 {share} 的任务合格。请检查该副本。";
        UnreadColumns: unread_columns(file, columns) Warning
            "These columns of {file} were not used: {columns}. If they affect the prompts, lengths, times or answers, this is not the workload that the file describes. Say what one holds with --map FIELD=COLUMN, or dismiss it with --map ignore=COLUMN."
            "{file} 中以下列未被使用：{columns}。若它们影响提示词、长度、时间或答案，本次负载就与文件描述的不一致。请用 --map 字段=列名 指明含义，或用 --map ignore=列名 忽略。";
        AssumedBlocks: assumed_blocks(file, tokens) Warning
            "The prompt lengths in {file} do not show how many tokens each of its hash_ids stands for, so {tokens} was assumed. A wrong size changes the prefix cache hit rate. Give the size with --map block_size=TOKENS."
            "无法从 {file} 的输入长度判断 hash_ids 的块大小，已按每块 {tokens} 个词元处理。块大小有误会改变前缀缓存命中率。请用 --map block_size=词元数 指定。";
        LongerTurns: longer_turns(file, rows) Warning
            "In {rows} of {file}, a turn's prompt is shorter than the conversation before it, as after a context reset. They are sent with their whole history, so prompts are longer than recorded. Give the turns after a reset a session id of their own."
            "{file} 中有 {rows}的提示词短于此前的对话历史（例如上下文被重置）。这些轮次仍带完整历史发送，因此输入比记录的更长。请为重置后的轮次另设会话 ID。";
        AssumedNumbering: assumed_numbering(file, first) Warning
            "The answers in {file} are numbers of options, and none shows whether they count from 0 or from 1. The first option was taken to be {first}. Confirm or correct it with --map first_choice=0 or --map first_choice=1."
            "{file} 的答案是选项序号，但无法判断从 0 还是从 1 开始，已按首个选项为 {first} 处理。请用 --map first_choice=0 或 --map first_choice=1 确认或更正。";
        UnmatchableAnswers: unmatchable_answers(file, rows, first) Warning
            "A right answer is unlikely to pass in {rows} of {file} (the first is row {first}): the expected answer is long text that must be matched word for word, or a label that the prompt does not show. Shorten it, or use --grader-command."
            "{file} 中有 {rows}即使答对也很难通过（首个在第 {first} 行）：期望答案是须逐字匹配的长文本，或是提示词中未出现的标签。请缩短期望答案，或改用 --grader-command。";
        ShiftedMean: shifted_mean(distribution, mean) Warning
            "The mean of {distribution} is {mean}, because draws outside its bounds are made again. For the mean that you gave, widen the bounds or lower the standard deviation."
            "{distribution} 的实际均值为 {mean}，因为超出上下界的取值会被重新抽样。要得到设定的均值，请放宽上下界或减小标准差。";
        RepeatedPrompts: repeated_prompts(tasks) Warning
            "The dataset repeats: {tasks} have a prompt that was sent before, which a prefix cache answers faster. Give more rows, or add --cache-bust."
            "数据集被重复使用：{tasks}的提示词此前已发送过，前缀缓存会让它们更快。请提供更多行，或加上 --cache-bust。";
        OverlongPrompts: overlong_prompts(tasks, context, example) Warning
            "The input and output of {tasks} exceed the server's context of {context} tokens ({example}), so it will refuse them or cut them short. --overlong skip leaves them out."
            "有 {tasks}的输入加输出超出服务器上下文（{context} 个词元；{example}），服务器会拒绝或截断它们。--overlong skip 可将其略去。";
        OverlongSkipped: overlong_skipped(context) Warning
            "Tasks and turns that need more than the server's context of {context} tokens were left out, so this is lighter traffic than was given."
            "超出服务器上下文（{context} 个词元）的任务与轮次已被略去，因此这份流量比给定的更轻。";
        CacheUnreported: cache_unreported() Warning
            "Prompts share their openings, and the server does not say how many tokens it took from its cache. vLLM needs --enable-prompt-tokens-details."
            "提示词共享前缀，但服务器没有报告命中缓存的词元数。vLLM 需要 --enable-prompt-tokens-details。";
        CacheMissed: cache_missed(share, ratio) Warning
            "Only {share} of input tokens came from the server's cache, though {ratio} of each prompt is shared. Its prefix cache may be off, or too small."
            "每条提示词有 {ratio} 是共享的，却只有 {share} 的输入词元命中缓存。前缀缓存可能未开启或容量不足。";
        CacheHits: cache_hits(share) Warning
            "{share} of input tokens came from the server's prefix cache, which shortens TTFT. The cause is repeated prompts (such as a repeated --run-id), retries, or a chat template that is large beside the prompt."
            "{share} 的输入词元来自服务器的前缀缓存，这会缩短首词元时间。原因是提示词重复（如重复的 --run-id）、重试，或对话模板相对提示词过长。";

        // The load generator
        ClientLimited: client_limited(causes) Warning [Bound]
            "The run is client-limited: {causes}. The server may be better than shown. Give the load generator idle cores, or less load."
            "本次运行受客户端限制：{causes}。服务器的实际表现可能更好。请给负载生成器留出空闲核心，或降低负载。";
        SendLag: send_lag(lag) Warning
            "Requests left up to {lag} ms late (p99). That counts in the latencies, and made arrivals burstier than planned. Give the load generator idle cores."
            "请求的发出最多晚了 {lag} 毫秒（p99）。这已计入延迟，也使到达比计划更集中。请给负载生成器留出空闲核心。";
        GapsGivenUp: gaps_given_up(attempts) Note [Bound]
            "The client could not read every token as it came, and gave up the single gaps of {attempts}: itl and stall are upper bounds. First tokens and stream ends are exact. More cores (--workers) keep every gap."
            "客户端来不及逐个读取词元，放弃了 {attempts}的逐词元间隔：itl 和 stall 只是上界。首词元和流结束的时间是精确的。增加核心（--workers）可保留全部间隔。";
        CoalescedReads: coalesced_reads(share) Note [Bound]
            "{share} of reads held several token events, so the gaps around those are upper bounds. The server, or a proxy before it, sends events together, or the client lacked a free core."
            "{share} 的读取含有多个词元事件，其前后的间隔只是上界。原因是服务器或其前面的代理合并发送，或客户端没有空闲核心。";
        ThroughProxy: through_proxy(url) Note
            "The load went through the proxy {url}, whose delay and buffering are in every latency."
            "负载经由代理 {url} 发送，其延迟与缓冲已计入各项延迟。";
        ClockStep: clock_step(steps) Note
            "The wall clock jumped ({steps}). Tokens that arrived just then are timed by their read, slightly late. No time is off by the jump."
            "系统时钟跳变了 {steps}。当时到达的词元按读取时刻计时，略微偏晚；跳变量没有计入任何时间。";
        ReadTimestamps: read_timestamps() Note
            "Tokens are timed when they are read, without kernel receive timestamps, so a busy client makes them late. Linux has exact ones."
            "没有内核接收时间戳，词元按读取时刻计时，客户端繁忙时会偏晚。在 Linux 上可得到精确时间。";
        StaleConnections: stale_connections(requests) Note
            "{requests} met a kept-alive connection that the server had closed, and went again on a new one. The delay counts, and no failure does. A longer keep-alive on the server avoids it."
            "{requests}遇到已被服务器关闭的长连接，改用新连接重发。耽误的时间已计入，但不算失败。延长服务器的 keep-alive 可以避免。";
        SlotWait: slot_wait(tasks, longest) Note
            "{tasks} waited for a slot under --max-in-flight, for up to {longest} ms. The wait counts in ttft and e2e; ttft_from_send leaves it out."
            "{tasks}因 --max-in-flight 等待空位，最长 {longest} 毫秒。等待计入 ttft 和 e2e，不计入 ttft_from_send。";

        // The measurement window
        WindowBeyondRun: window_beyond_run(seconds) Warning
            "The run ended {seconds} s after warm-up, before the window does, so the rates are spread over idle time. Shorten --window."
            "运行在预热后 {seconds} 秒结束，早于窗口终点，速率因此被空闲时间摊薄。请缩短 --window。";
        GrowingBacklog: growing_backlog(from, to) Fault [NoPass, NoCapacity]
            "Tasks in flight grew from about {from} to {to} while they arrived. This load is not sustained, and a longer run would show longer waits. Measure at a lower rate."
            "到达期间，在途任务从约 {from} 个增至 {to} 个。该负载不可持续，运行越久等待越长。请在更低的速率下测量。";
        RisingLoad: rising_load(from, to) Note [NoCapacity]
            "Requests in flight grew from about {from} to {to}, because they came ever faster. The results are an average over that rise. To size a fleet, measure at a steady load."
            "由于请求速率持续上升，在途请求从约 {from} 个增至 {to} 个。结果是整个上升过程的平均值。估算集群规模请在稳定负载下测试。";
        UnsteadyWindow: unsteady_window(carried_in, carried_out) Warning
            "The window was not steady: {carried_in} tokens were carried in and {carried_out} out. Lengthen --warmup and --duration; if more still goes out than in, the server is falling behind."
            "窗口未达稳态：带入 {carried_in} 个词元，带出 {carried_out} 个。请延长 --warmup 和 --duration；若带出仍多于带入，说明服务器跟不上。";
        CarriedInDiffer: carried_in_differ(delivered, own) Warning
            "Of the tokens delivered in the window {delivered} were good, and of the entered tasks' own {own}. Tasks carried in from warm-up fared differently, and goodput rests partly on them. Lengthen --warmup and --duration."
            "窗口内交付的词元有 {delivered} 合格，而进入窗口的任务自身的词元有 {own} 合格。从预热带入的任务表现不同，有效吞吐部分取决于它们。请延长 --warmup 和 --duration。";
        OpeningWave: opening_wave(wave, tasks) Warning
            "{wave} of {tasks} were the opening wave, which hits an idle server all at once, so the run is not steady. Send several times as many tasks as --concurrency."
            "{tasks}中有 {wave} 个属于同时打到空闲服务器的第一波，运行未达稳态。任务数应为 --concurrency 的数倍。";
        LittlesLaw: littles_law(implied, expected) Warning
            "Little's law does not close: arrivals × mean time in the system gives {implied} tasks in flight, against {expected}. Look for missing rows, idle time in the window, or a concurrency that was not held."
            "利特尔定律不闭合：到达率 × 平均停留时间得出 {implied} 个在途任务，而{expected}。请检查是否缺行、窗口内是否有空闲、并发是否真正保持。";

        // The responses and their lengths
        NotStreamed: not_streamed(answers) Warning [Bound]
            "{answers} came as one body and not as a stream, so their TTFT and TPOT are unknown. Turn streaming on in the server and any proxy."
            "{answers}是整体返回而非流式，首词元时间和 TPOT 未知。请在服务器和代理上开启流式输出。";
        BurstReplies: burst_replies(answers) Warning [Bound]
            "{answers} arrived in one burst, so TTFT is the whole wait and TPOT means nothing. Look for a proxy that buffers, and judge by e2e."
            "{answers}是一次性到达的，首词元时间即全部等待，TPOT 没有意义。请检查是否有代理在缓冲，并以 e2e 判定。";
        ClumpedTokens: clumped_tokens(answers) Warning
            "{answers} arrived in clumps, with a pause before each, as from a gateway that buffers. ITL and stall are what a user would see, and not the model's pace; TPOT is nearer to that. Turn buffering off in the gateway, or measure the server directly."
            "{answers}的 token 成批到达、批间停顿，像是网关做了缓冲。ITL 和最长停顿反映的是用户的感受，而非模型的生成速度；TPOT 更接近后者。请关闭网关缓冲，或直接测试后端服务。";
        UnknownReplyFields: unknown_reply_fields(answers, fields) Warning [Bound]
            "{answers} had fields that goodput does not understand, and that may hold or count output: {fields}. They were left out, so token rates and TPOT are estimates. Check the server's docs for what they mean."
            "{answers}含有无法识别的字段，其中可能包含或统计了输出：{fields}。这些字段未被计入，因此吞吐和 TPOT 只是估计值。请查阅该服务的文档确认其含义。";
        ImpossibleUsage: impossible_usage(answers, counts) Warning [Bound]
            "The usage of {answers} has counts that cannot be true ({counts}), so those are taken as unknown. Give --tokenizer to count the text, or measure without the gateway."
            "{answers}的 usage 中有不可能成立的计数（{counts}），已按未知处理。可用 --tokenizer 自行计数，或绕过网关测试。";
        HiddenTokens: hidden_tokens(answers) Warning [Bound]
            "{answers} went on well after the last visible token, and counted tokens that showed no text, so TPOT and e2e look better than they are. Forced lengths can cause this: compare with --force-length never."
            "{answers}在最后一个可见词元之后仍持续很久，并计入了没有文本的词元，TPOT 和 e2e 因此偏好。强制长度可能造成这种情况：请用 --force-length never 对比。";
        ForcedLengthErrors: forced_length_errors(requests) Note
            "{requests} ended in a server error partway through the answer, while goodput forced the length with ignore_eos. Text past the end of a turn breaks some output parsers, such as gpt-oss's. Run again with --force-length never before blaming the server."
            "{requests}在回答中途因服务器报错而结束，而本次运行用 ignore_eos 强制了输出长度。回合结束后继续生成会使某些输出解析器（如 gpt-oss 的）出错。请先用 --force-length never 重新运行，再判断是否为服务器的问题。";
        HiddenReasoning: hidden_reasoning(answers) Warning [Bound]
            "{answers} counted reasoning tokens that were never streamed. They are in the output, and their time is in TTFT, so TPOT and the user's rate look better than they are. A request meets a TPOT threshold only if its visible tokens do."
            "{answers}计入了从未流式输出的推理词元。它们算在输出里，耗时却算在首词元时间里，因此 TPOT 和单用户速率偏乐观。只有可见 token 也满足 TPOT 阈值，请求才算达标。";
        EarlyFirstToken: early_first_token(answers) Warning
            "{answers} had their first token long before their second. JetStream sends it before a slot is free, so the wait hides from TTFT. Put a limit on stall or e2e."
            "{answers}的首词元远早于第二个词元。JetStream 在槽位空出之前就发出首词元，等待因此不体现在首词元时间里。请为 stall 或 e2e 设定限制。";
        EmptyOutput: empty_output(tasks) Warning
            "{tasks} completed with no output, and count as missed. Check the model's stop settings."
            "{tasks}已完成但没有输出，计为未达标。请检查模型的停止设置。";
        RepeatedSuccess: repeated_success(tasks) Warning
            "{tasks} completed more than once. Only the first completion gives good tokens."
            "{tasks}完成了不止一次，只有第一次完成计入有效输出。";
        EstimatedTokens: estimated_tokens(answers) Warning [Bound]
            "The server gave no token count for {answers}, so each event is taken as one token, which may be too few. Give --tokenizer to count the text."
            "服务器没有给出 {answers}的词元数，只能按每个事件一个词元估计，可能偏少。请在运行时用 --tokenizer 对文本计数。";
        UncountedTokens: uncounted_tokens(attempts) Warning [Bound]
            "The output of {attempts} is unknown, so the token totals are lower bounds."
            "{attempts}的输出量未知，词元总数只是下界。";
        ShortOutput: short_output(mean, target, tasks, advice) Warning
            "Output averaged {mean} tokens against a target of {target} ({tasks} missed it). The figures are for that length. {advice}"
            "平均输出 {mean} 个词元，目标为 {target}（{tasks}未达到）。各项数字对应的是实际长度。{advice}";
        InputInOutput: input_in_output(tasks) Warning [NoPass, NoSupported, NoCapacity]
            "The output of {tasks} is past its limit by the length of their input, so input is probably counted as output. Ask for output tokens alone."
            "{tasks}的输出超出上限的部分与其输入长度相当，很可能把输入计入了输出。请索取单独的输出词元数。";
        LongOutput: long_output(mean, target, tasks) Warning
            "Output averaged {mean} tokens against a target of {target} ({tasks} missed it). The figures are for that length. The server ignored the limit."
            "平均输出 {mean} 个词元，目标为 {target}（{tasks}超出）。各项数字对应的是实际长度。服务器忽略了上限。";
        InputOffTarget: input_off_target(mean, target, change) Warning
            "Prompts averaged {mean} tokens against a target of {target} ({change}). The figures are for that length. A warm-up of 3 requests or more calibrates them, down to the size of the chat template."
            "提示词平均 {mean} 个词元，目标为 {target}（{change}）。各项数字对应的是实际长度。3 个以上的预热请求即可校准，下限是对话模板的长度。";
        UncalibratedLengths: uncalibrated_lengths(cause) Note
            "Prompt lengths were not calibrated against the server's count: {cause}."
            "提示词长度没有按服务器的计数校准：{cause}。";

        // The report's own options
        Redeclared: redeclared(key, recorded, declared) Warning
            "The record has {key} = {recorded}, and --set replaces it with {declared}. Check which is true."
            "记录中 {key} = {recorded}，被 --set 改为 {declared}。请核实哪个属实。";
        WindowIgnored: window_ignored() Warning
            "The log has no start times, so no stretch of it can be picked out. --window was not applied, and rates rest on the tool's own duration."
            "日志没有开始时间，无法截取其中一段。--window 未生效，速率依据的是工具自报的时长。";

        // The server's metrics
        ScrapeGaps: scrape_gaps(url, seconds, cause) Warning
            "{url} has no timely scrape for {seconds} s of the window ({cause}). Its gauges are unknown there, and may have been at their worst."
            "{url} 在窗口内有 {seconds} 秒没有及时的抓取结果（{cause}）。其间的瞬时指标未知，且可能正是最差的时候。";
        CounterReset: counter_reset(urls) Warning
            "Counters were reset at {urls}, as by a restart. Any difference across that moment is unknown."
            "{urls} 的计数器被重置（可能是重启）。跨越该时刻的差值均为未知。";
        OtherTraffic: other_traffic(counts) Warning
            "The server counted more than we sent ({counts}), so it had other traffic, or these metrics cover other servers. Its latencies and ours bear that load too."
            "服务器的计数多于本工具发出的（{counts}），说明存在其他流量，或这些指标还包含别的服务器。双方的延迟都受此影响。";
        ServerCountsLess: server_counts_less(counts) Warning
            "The server counted less than we received ({counts}). The metrics may be of one replica among several: give each to --metrics. If not, doubt its usage figures."
            "服务器的计数少于本工具收到的（{counts}）。这些指标可能只来自多个副本之一：请把每个副本都传给 --metrics。否则其用量数字值得怀疑。";
        SplitOfOtherTasks: split_of_other_tasks(theirs, own) Note
            "TTFT is not split into parts. The server's times are of the requests that ended in the window, whose mean TTFT is {theirs} ms, while that of the requests sent in it is {own} ms. Lengthen --warmup and --duration."
            "未对 TTFT 做分解。服务器侧耗时针对的是在窗口内结束的请求，其平均 TTFT 为 {theirs} 毫秒，而窗口内发出的请求为 {own} 毫秒。请延长 --warmup 和 --duration。";
        CoarseMeter: coarse_meter(url, held, window) Note
            "The power meter at {url} showed no new reading for {held} s, too long to measure the energy of a {window} s window. Refresh and scrape it more often (DCGM's exporter takes --collect-interval 1000), or lengthen --duration."
            "{url} 的功率读数有 {held} 秒没有更新，不足以测出 {window} 秒窗口内的能耗。请提高刷新和抓取频率（DCGM exporter 可加 --collect-interval 1000），或延长 --duration。";

        // Outside verdicts, scenarios and static batches
        UnmatchedVerdicts: unmatched_verdicts(count, example) Warning
            "{count} of the verdicts, such as {example}, match no task in the log. Check that both files use the same ids."
            "有 {count} 条质量判定（如 {example}）在日志中找不到对应任务。请确认两个文件使用同一套编号。";
        DeratingTooKind: derating_too_kind(derate, seen) Warning
            "The scenario plans on {derate} of each replica's goodput, and the measured fleet kept only {seen}. Lower --derate."
            "情景按每个副本有效输出的 {derate} 规划，而实测集群只保持了 {seen}。请调低 --derate。";
        FarBelowCapacity: far_below_capacity(sign) Warning [Bound]
            "This load is far below the server's capacity: {sign}. So the cost and the replicas needed are upper bounds, perhaps by several times. Find the highest load that meets the SLO with `goodput search`, and report on that run."
            "当前负载远低于服务容量：{sign}。因此成本和所需副本数只是上限，可能高估数倍。请用 `goodput search` 找出满足 SLO 的最高负载，再基于那次测试估算。";
        ScenarioUnsound: scenario_unsound(cause) Fault
            "The scenario multiplies a figure that does not hold for one replica: {cause}. Measure at a load that one replica sustains."
            "扩容情景所乘的数字对单副本并不成立：{cause}。请在单副本能够持续承受的负载下测量。";
        UnexplainedTime: unexplained_time(rows) Warning
            "In {rows} the first token and the stated time for each later one miss the total by more than 5%. Where they exceed it, fewer tokens were generated than stated, and the rates are too high."
            "有 {rows}的首词元时间加后续词元时间与总时间相差超过 5%。若其和大于总时间，说明实际生成的词元少于所称数量，速率偏高。";

        // Comparisons
        UnlikeConfiguration: unlike_configuration(field, a, b) Fault [NoComparison]
            "{field} differs: {a} against {b}. If that is the point, add --vary {field}."
            "{field} 不同：{a} 对 {b}。若这正是要比较的，请加上 --vary {field}。";
        UnlikeSlo: unlike_slo(a, b) Fault [NoComparison]
            "The SLOs differ: {a} against {b}. Judge both by one, with --slo."
            "服务目标（SLO）不同：{a} 对 {b}。请用 --slo 以同一标准判定。";
        UnlikeQualityGate: unlike_quality_gate(a, b) Fault [NoComparison]
            "The quality gates differ: {a} against {b}. Grade both with the same tasks, grader and threshold."
            "质量门槛不同：{a} 对 {b}。请用相同的任务、评分方法和阈值检查两者。";
        PartialLoad: partial_load(side) Fault [NoComparison]
            "{side} lacks part of its load: it is one shard, or one was missing, late or cut short. Compare whole runs."
            "{side} 缺少部分负载：它只是一个分片，或有分片缺失、迟到或中断。请比较完整的运行。";
        UnlikeInput: unlike_input(a, b) Fault [NoComparison]
            "The workloads differ in their input lengths: {a} against {b}. Run both on the same prompts, or add --vary input."
            "工作负载的输入长度分布不同：{a} 对 {b}。请使用相同的提示词，或加上 --vary input。";
        UnlikeOutput: unlike_output(a, b) Fault [NoComparison]
            "The workloads differ in their output lengths: {a} against {b}. A shorter answer ends sooner on any hardware. Force the same lengths, hold both to one named quality gate, or add --vary output."
            "工作负载的输出长度分布不同：{a} 对 {b}。回答更短，在任何硬件上都结束得更早。请强制相同长度、使用同一个具名的质量门槛，或加上 --vary output。";
        UncheckedPrecision: unchecked_precision(a, b) Warning [Unequal]
            "Precision differs ({a} against {b}) with no shared quality check, so their tokens are not equal capacity. Grade both with one gate, and name it with --set quality_gate=NAME."
            "精度不同（{a} 对 {b}）且没有共同的质量检查，两者的输出不是同等的有效容量。请用同一门槛检查，并以 --set quality_gate=NAME 命名。";
        VariedPromise: varied_promise(fields) Warning [Unequal]
            "The two differ in {fields}, so a change in the figures is no change in the server's capacity."
            "两者的 {fields} 不同，数字的变化不代表服务器容量的变化。";
        LoadCapsBoth: load_caps_both(a, b) Note
            "Both kept up with the requests that they were sent, and {a} of A's and {b} of B's met the SLO, so goodput follows the offered load. To compare capacity, run `goodput search` on each."
            "双方都能跟上施加的负载，A 的达标率为 {a}，B 为 {b}，因此有效吞吐只取决于负载。要比较容量，请对双方分别运行 `goodput search`。";
        ShorterOutput: shorter_output(side, shorter, shares) Warning
            "{side}'s answers are {shorter} shorter. {shares}"
            "{side} 的回答短了 {shorter}。{shares}";
        LostRequests: lost_requests(side, lost, other, shares) Warning
            "{side} lost {lost} of its tasks, against {other}. Its latencies are those of the survivors. {shares}"
            "{side} 丢失了 {lost} 的任务，另一方为 {other}。其延迟只是幸存者的延迟。{shares}";
        UnknownFields: unknown_fields(fields) Note
            "Unknown for one side or both, and so perhaps different: {fields}. Declare them with --set, or --set-a and --set-b."
            "以下各项至少一方未知，因此可能不同：{fields}。请用 --set，或 --set-a 和 --set-b 声明。";
        UnknownLengths: unknown_lengths() Note
            "One side has no lengths for each request, so the workloads may differ even where their means agree. Obtain the per-request records."
            "有一方没有逐请求的长度，即使均值一致，工作负载也可能不同。请取得逐请求记录。";
        SideInDoubt: side_in_doubt(side, codes) Warning
            "{side} has findings of its own: {codes}. See `goodput report` on it."
            "{side} 自身存在疑点：{codes}。请对其运行 `goodput report` 查看。";

        // Sweeps and searches
        StagesNotRun: stages_not_run(loads) Warning
            "These stages were not run: {loads}. Repeat the command to resume; add --keep-going to go on past an overload."
            "以下档位未运行：{loads}。重复同一命令可继续；加上 --keep-going 可在过载后继续。";
        StagesFallBehind: stages_fall_behind(loads) Warning [NoCapacity]
            "The backlog grows at {loads}, so a longer run there would do worse. No such stage counts as passing."
            "在 {loads} 档积压持续增长，运行更久结果会更差。这些档位不算通过。";
        SearchCannotJudge: search_cannot_judge() Fault
            "The search stopped, because no task of its last trial could be judged. Mend the grader, and start again in another folder."
            "最后一次试验中没有任何任务可被判定，搜索已停止。请修复评分器，并在另一个文件夹中重新开始。";
        BacklogUnknown: backlog_unknown(loads) Warning
            "At {loads} the tasks were too few, or came too close together, to show whether the server keeps up. Run for longer before you quote it."
            "在 {loads} 档任务太少或到达过于集中，无法判断服务器能否持续跟上。引用前请运行更长时间。";
        MarksDiffer: marks_differ(peak, knee, passing) Note
            "The goodput peak ({peak}), the knee ({knee}) and the fastest stage that passes ({passing}) differ. Goodput can peak while many tasks miss, so choose by the promise that you must keep."
            "有效输出峰值（{peak}）、拐点（{knee}）与通过筛选的最快档位（{passing}）并不相同。有效输出达到峰值时仍可能有许多任务未达标，请按必须兑现的服务目标选择。";
        ScreenIsNotAttainment: screen_is_not_attainment(load, share) Note
            "A screen is not joint attainment: it tests percentiles one at a time, and no task's quality. At {load}, {share} of tasks kept the whole promise."
            "运行级筛选不是联合合格率：它逐项检验百分位，也不看任务质量。在 {load} 档，同时满足全部要求的任务占 {share}。";
        PeakNotReached: peak_not_reached() Note
            "Goodput is highest at the heaviest stage, so its peak may lie beyond. Add heavier stages."
            "有效输出在最高档位仍是最大，峰值可能更高。请增加更高的档位。";
        OfferedLess: offered_less(load, offered) Warning
            "By chance, the trials at {load} offered only {offered} tasks/s. Quote that, or run for longer."
            "由于随机性，负载 {load} 的试验实际每秒只发出 {offered} 个任务。请引用该值，或运行更长时间。";
        LuckyPass: lucky_pass(load) Warning [NoCapacity]
            "The trials at {load} kept the promise as observed, but those around it show that a longer one would not. It is taken to fail."
            "负载 {load} 的试验按观测值达标，但邻近负载的试验表明更长的运行不会达标，因此按未通过处理。";
        SearchUnfinished: search_unfinished() Warning
            "These trials do not narrow the answer to 5% and confirm it. Repeat the search's command to resume."
            "现有试验尚未把答案缩小到 5% 以内并加以确认。重复同一搜索命令可继续。";
        LightestLoadFails: lightest_load_fails(limits) Fault [NoCapacity]
            "Even one task at a time does not keep the promise. What it misses: {limits}. No load will pass until that is mended or relaxed."
            "即使一次只发一个任务也达不到服务目标。未满足的是：{limits}。在修复或放宽之前，任何负载都不会通过。";
        NoLoadPasses: no_load_passes(load, limits) Fault [NoCapacity]
            "The lightest load that was tried, {load}, fails on: {limits}. A lighter one needs longer trials: raise --budget or --duration."
            "已试过的最低负载 {load} 仍未通过，原因是：{limits}。更低的负载需要更长的试验：请调高 --budget 或 --duration。";
        CeilingReached: ceiling_reached(load) Warning [Bound]
            "No load failed, up to the ceiling of {load}, so the answer lies beyond. Raise --up-to."
            "直到上限 {load} 都没有失败，答案还要更高。请调高 --up-to。";
        DecidedByObservation: decided_by_observation(loads, cause) Warning
            "The observed attainment decided, without 95% confidence, at {loads}: {cause}."
            "以下负载由观测到的合格率判定，未达到 95% 置信度：{loads}。原因：{cause}。";
        RunsSetAside: runs_set_aside(folders) Warning
            "These runs did not reach their end. They are kept, and are in no figure: {folders}."
            "以下运行未能结束，已保留但不计入任何数字：{folders}。";

        // Fits and tuning
        PoorlyPredicted: poorly_predicted(runs) Warning
            "The medians hide larger errors for {runs}. Do not rely on the profile at that load, or check --scheduler and the limits."
            "中位数掩盖了 {runs} 的较大误差。请勿在该负载下依赖此画像，或检查 --scheduler 和各项限制。";
        LimitsUnseen: limits_unseen(flags, batch) Warning
            "The runs show no limit for {flags}, up to a batch of {batch}, so the profile has none and may flatter a heavier load. Give the server's own, or measure until requests queue."
            "在批大小至多 {batch} 的范围内未见 {flags} 的上限，画像因此不设上限，可能高估更重负载下的表现。请给出服务器的实际值，或加压到请求开始排队。";
        SmallerChunks: smaller_chunks(seen, given) Warning
            "Prompts were read as if in steps of {seen} tokens, though the budget is given as {given}. The profile follows the runs. Check the server's setting."
            "提示词看起来按每步 {seen} 个词元处理，而给定的预算是 {given}。画像以运行记录为准。请核对服务器的设置。";
        WinnerMisses: winner_misses(attainment, required) Fault
            "The best policy keeps {attainment} of the held-out tasks good, and {required} is required. Raise --min-replicas, or tune on more traffic."
            "最佳策略在留出的流量上只有 {attainment} 的任务合格，而要求是 {required}。请调高 --min-replicas，或用更多流量来调优。";
        FixedIsCheapest: fixed_is_cheapest(replicas) Note
            "No policy keeps the promise for clearly less than a fixed fleet of {replicas}. Run that, unless traffic may outgrow this."
            "没有策略能以明显低于固定 {replicas}的成本满足服务目标。除非流量可能继续增长，否则请使用固定规模。";
        CheaperByLuck: cheaper_by_luck(attainment) Warning
            "The guide's start or your present HPA costs less and passes on the held-out traffic, but keeps only {attainment} of the other tasks good. Do not rely on it."
            "指南的起点或你现有的 HPA 成本更低，且在留出的流量上达标，但在其余流量上只有 {attainment} 的任务合格。请勿依赖它。";
        StartupTooSlow: startup_too_slow(time) Note
            "Autoscaling would pay if pods were ready at once, but no policy can beat a start-up of {time}. Shorten it, or keep the spare replicas."
            "若 Pod 能立即就绪，自动扩缩本可省钱，但没有策略追得上 {time} 的启动时间。请缩短启动时间，或保留备用副本。";
        BatchChanges: batch_changes(slots) Warning
            "The policy assumes a batch size of {slots}, which is not the profile's. Set that on the server with it, or tune again with --keep-slots."
            "该策略假定批大小为 {slots}，与画像不同。请同时在服务器上设置该值，或加上 --keep-slots 重新调优。";
        MemoryRisk: memory_risk(peak, ceiling) Warning
            "Under the best policy memory peaked at {peak}, which leaves less than the headroom under the ceiling of {ceiling}, or none. Lower the batch size."
            "显存峰值达到 {peak}，已进入上限 {ceiling} 之下的余量。请减小批大小。";
    }

    /// Findings of `hpa check` about Kubernetes manifests. Each says what will happen, and the fix.
    trap {
        Rejected: rejected(problem) Fault
            "It is not valid: {problem}."
            "该对象无效：{problem}。";
        AveragedTwice: averaged_twice(name) Fault
            "{name} is one pod's figure, such as an avg(), under an External AverageValue, so it is divided by the replicas twice, and a saturated fleet shrinks. Use sum(), or a Pods metric."
            "{name} 是 avg()，又配了 External AverageValue，等于两次除以副本数，满载的集群反而会缩容。请改用 sum() 或 Pods 指标。";
        AverageWithValue: average_with_value(name) Warning
            "{name} is an avg() under a Value, which is multiplied by the ready pods alone, so the fleet can shrink while new pods load. Use sum() with AverageValue, or a Pods metric."
            "{name} 是 avg() 配 Value，只乘以就绪的 Pod 数，新 Pod 加载期间可能反而缩容。请改用 sum() 配 AverageValue，或 Pods 指标。";
        RuleUnseen: rule_unseen(name) Warning
            "{name} is External with AverageValue, and its adapter rule is not here. If that is the GKE guide's avg(), a saturated fleet shrinks. Make it sum(), and give the rules to this check too."
            "{name} 是 External 配 AverageValue，但这里没有它的适配器规则。若规则是 GKE 指南中的 avg()，满载的集群会缩容。请改为 sum()，并把规则一并交给本检查。";
        TotalAgainstValue: total_against_value() Warning
            "A fleet's total is held to a fixed Value, which does not grow with the fleet. Use AverageValue, or a Pods metric."
            "整个集群的总量被拿来与固定的 Value 比较，而该值不随副本数增长。请改用 AverageValue 或 Pods 指标。";
        UnknownMetric: unknown_metric(name) Warning
            "{name} is no metric of the queue, the slots, the KV cache or memory that goodput knows. Check its spelling."
            "{name} 不是 goodput 已知的队列、槽位、KV 缓存或显存指标。请检查拼写。";
        BrokenQuery: broken_query(query) Fault
            "{query} has a bracket or a quote that does not close. Correct it."
            "{query} 有未闭合的括号或引号。请修正。";
        OtherServer: other_server(name) Warning
            "{name} is another server's metric than the one in its Deployment's image. Use that server's own."
            "{name} 不是其 Deployment 镜像中服务器的指标。请使用该服务器自己的指标。";
        TwoAutoscalers: two_autoscalers() Warning
            "Another autoscaler here has the same target. If both are applied, they undo each other. Keep one."
            "此处另有一个自动扩缩器指向同一对象，同时应用会相互抵消。请只保留一个。";
        PortUndeclared: port_undeclared(port) Warning
            "It scrapes port {port}, which its pods do not declare. Check where they serve their metrics."
            "它抓取的端口 {port} 未在 Pod 中声明。请确认指标所在的端口。";
        NoBehavior: no_behavior() Warning
            "It has no `behavior`, which is not the same as the defaults: one spike goes on doubling the fleet for five minutes. Add `behavior`, even as {{}}."
            "缺少 `behavior`，这与使用默认值不同：一次尖峰会在五分钟内让副本数不断翻倍。请加上 `behavior`，哪怕只是 {{}}。";
        NeverScalesUp: never_scales_up(name, target, ceiling, highest) Fault
            "{name} runs from 0 to {ceiling}, and the HPA ignores a tenth, so a target of {target} never scales up. Set {highest} or less."
            "{name} 的取值是 0 到 {ceiling}，而 HPA 会忽略 10% 的偏差，所以目标 {target} 永远不会触发扩容。请设为 {highest} 或更低。";
        AlwaysScalesUp: always_scales_up(name, target) Fault
            "{name} is not a share from 0 to 1, so at a target of {target} the fleet runs to its maximum. Give the target in the metric's own unit."
            "{name} 不是 0 到 1 的比例，目标 {target} 会让副本数直达上限。请按该指标自身的单位给出目标。";
        QueueOutOfReach: queue_out_of_reach(name, target) Fault
            "No queue reaches {target}, so {name} never scales up. M is a million, and m a thousandth."
            "队列不可能达到 {target}，{name} 永远不会触发扩容。M 表示百万，m 才是千分之一。";
        QueueUnderThree: queue_under_three(target) Warning
            "A queue target of {target} reacts to single requests. Start from 3 to 5, and raise it while latency allows."
            "队列目标 {target} 会被个别请求触发。请从 3 到 5 开始，在延迟允许的范围内逐步调高。";
        SlowScaleUp: slow_scale_up(target) Warning
            "A queue target of {target} leaves little room, and scaleUp is slower than the default. Set its window to 0, and allow 4 pods or 100% in 15 s."
            "队列目标 {target} 余量很小，而 scaleUp 比默认值还慢。请把稳定窗口设为 0，并允许每 15 秒增加 4 个 Pod 或 100%。";
        QueueWithMemory: queue_with_memory() Warning
            "It scales on both the queue and memory. Memory rises first, so the queue never decides. Keep one."
            "同时按队列和显存扩缩。显存总是先上升，队列永远不起作用。请只保留一个。";
        MemoryIsFlat: memory_is_flat(name) Warning
            "{name} is sampled slowly, and its idle share does not fall as pods are added. With a target under that share, the fleet runs to its maximum. Keep the target above it, and a tenth under the ceiling."
            "{name} 采样缓慢，且空闲时的占用不会随 Pod 增加而下降。目标若低于该占用，副本数会直达上限。请让目标高于空闲占用，并比上限低一成。";
        NodeMetric: node_metric() Warning
            "GKE's guide names this node metric in its text, and prometheus.googleapis.com|memory_used|gauge in its manifests. Use that one, with the TPU PodMonitoring."
            "GKE 指南的正文写的是这个节点指标，清单里用的却是 prometheus.googleapis.com|memory_used|gauge。请使用后者，并配上 TPU 的 PodMonitoring。";
        OtherNamespace: other_namespace(selected, own) Fault
            "Its selector picks the namespace {selected}, and it lives in {own}, so it reads another workload or nothing. Select its own."
            "选择器指定的命名空间是 {selected}，而它位于 {own}，读到的是别的负载或空值。请改为自己的命名空间。";
        SidecarSelected: sidecar_selected() Warning
            "Its selector names the container jetstream-http, as the guide's does. That is the HTTP sidecar. Check that the series has that label, or drop it."
            "选择器像指南一样指定了容器 jetstream-http，那是 HTTP 边车。请确认序列确有该标签，否则删去。";
        MetricRemoved: metric_removed() Fault
            "vLLM no longer emits gpu_cache_usage_perc. Use vllm:kv_cache_usage_perc."
            "vLLM 已不再输出 gpu_cache_usage_perc。请改用 vllm:kv_cache_usage_perc。";
        MetricStandsStill: metric_stands_still(name) Fault
            "{name} stays at 0 under a backlog. Use jetstream_prefill_backlog_size."
            "{name} 在积压时仍为 0。请改用 jetstream_prefill_backlog_size。";
        MetricInverted: metric_inverted() Fault
            "The share of slots that is available falls under load, so the fleet shrinks when it is busy. Use jetstream_slots_used_percentage, or 1 minus this."
            "可用槽位的比例在负载下会下降，繁忙时反而缩容。请改用 jetstream_slots_used_percentage，或用 1 减去它。";
        GkeName: gke_name(name, wanted) Fault
            "The Stackdriver adapter does not know {name}. Write {wanted}."
            "Stackdriver 适配器不认识 {name}。请写成 {wanted}。";
        ResourcesOnly: resources_only() Warning
            "It scales on CPU or host memory alone, which say little of an accelerator's load. Scale on the server's queue."
            "只按 CPU 或主机内存扩缩，而它们反映不了加速器的负载。请按服务器的队列扩缩。";
        NoRoom: no_room(count) Fault
            "Its minimum and maximum are both {count}, so it never scales. Raise the maximum."
            "最小和最大副本数都是 {count}，永远不会扩缩。请调高上限。";
        ScaleUpDisabled: scale_up_disabled() Fault
            "scaleUp.selectPolicy is Disabled, so it never scales up. Use Max."
            "scaleUp.selectPolicy 为 Disabled，永远不会扩容。请改为 Max。";
        ScaleDownDisabled: scale_down_disabled() Warning
            "scaleDown.selectPolicy is Disabled, so the fleet stays at its peak. Use Max, with a long window."
            "scaleDown.selectPolicy 为 Disabled，副本数会停在峰值。请改为 Max，并配较长的稳定窗口。";
        ToleranceDropped: tolerance_dropped() Warning
            "Up to Kubernetes 1.34, `tolerance` is dropped without a warning unless the HPAConfigurableTolerance gate is on. Choose a target that works at 0.1."
            "在 Kubernetes 1.34 及以前，若未开启 HPAConfigurableTolerance，`tolerance` 会被静默丢弃。请选择在 0.1 的容忍度下也有效的目标。";
        NoSuchRule: no_such_rule(name) Fault
            "None of these adapter rules gives a metric named {name}. Use the name after the rule's `as`, or add a rule."
            "这些适配器规则都不提供名为 {name} 的指标。请使用规则中 `as` 之后的名称，或添加规则。";
        NotForPods: not_for_pods(name) Fault
            "{name} is a Pods metric, and its rule gives no value for each pod. Make it a custom rule that maps the pod label in resources.overrides, with <<.LabelMatchers>> and <<.GroupBy>>."
            "{name} 是 Pods 指标，但其规则不提供逐 Pod 的值。请写成 custom 规则，在 resources.overrides 中映射 pod 标签，并使用 <<.LabelMatchers>> 和 <<.GroupBy>>。";
        SummedByNamespace: summed_by_namespace(name) Warning
            "The rule for {name} has no value for each pod, so it mixes every model in a namespace. Map the pod label, and group by <<.GroupBy>>."
            "{name} 的规则不区分 Pod，会把同一命名空间里的各个模型混在一起。请映射 pod 标签，并按 <<.GroupBy>> 分组。";
        NameByPattern: name_by_pattern() Warning
            "Its seriesQuery matches names by a pattern, which Managed Prometheus refuses. Name the metric."
            "seriesQuery 用正则匹配指标名，Managed Prometheus 不支持。请写出确切的指标名。";
        Unfiltered: unfiltered(query) Warning
            "{query} has no filter, so it takes in every deployment that Prometheus sees. Filter by namespace and model."
            "{query} 没有过滤条件，会包含 Prometheus 中的所有部署。请按命名空间和模型过滤。";
        SeveralSeries: several_series(query) Fault
            "{query} gives a series for each pod, and KEDA needs one. Wrap it in sum()."
            "{query} 会为每个 Pod 返回一条序列，而 KEDA 只接受一条。请用 sum() 包起来。";
        StuckAtZero: stuck_at_zero() Fault
            "It may scale to zero, where no pod is left to report the metric that would wake it. Set minReplicaCount to 1 or more."
            "它可能缩到零，届时没有 Pod 能上报用于唤醒的指标。请把 minReplicaCount 设为 1 或更大。";
        CooldownUnused: cooldown_unused() Warning
            "cooldownPeriod governs only scaling to zero. Slow a scale-down with behavior.scaleDown.stabilizationWindowSeconds."
            "cooldownPeriod 只影响缩到零。要放慢缩容，请用 behavior.scaleDown.stabilizationWindowSeconds。";
        MetricNameDropped: metric_name_dropped() Warning
            "KEDA no longer reads metricName. Remove it."
            "KEDA 已不再读取 metricName。请删去。";
        NullsIgnored: nulls_ignored() Warning
            "KEDA takes an empty result as 0, so a mistyped or renamed metric shrinks the fleet with no error. Set ignoreNullValues to \"false\"."
            "KEDA 会把空结果当作 0，指标名写错或改名时会静默缩容。请把 ignoreNullValues 设为 \"false\"。";
        TargetUnseen: target_unseen(name) Warning
            "It scales {name}, which is none of the Deployments here. Check scaleTargetRef."
            "它的扩缩对象 {name} 不在这些 Deployment 之中。请检查 scaleTargetRef。";
        NoMetricsPort: no_metrics_port() Fault
            "Its Deployment sets no Prometheus port, so JetStream serves no metrics. Add prometheus_port=9090 to the server's arguments."
            "其 Deployment 没有设置 Prometheus 端口，JetStream 不会提供指标。请在服务器参数中加上 prometheus_port=9090。";
        ReplicasPinned: replicas_pinned() Warning
            "Its Deployment sets spec.replicas, so each apply undoes the HPA's count. Remove that field."
            "其 Deployment 设置了 spec.replicas，每次 apply 都会覆盖 HPA 的副本数。请删去该字段。";
        ShortGrace: short_grace() Warning
            "Its pods have the default 30 s to stop, so a scale-down cuts longer answers off. Raise terminationGracePeriodSeconds, and drain in preStop."
            "其 Pod 只有默认的 30 秒用于退出，缩容会切断较长的回答。请调高 terminationGracePeriodSeconds，并在 preStop 中等待排空。";
        SelectsNoPod: selects_no_pod() Fault
            "Its selector matches no pod: none of these Deployments', or for the TPU plug-in, none outside kube-system. Correct its labels or namespace."
            "其选择器匹配不到 Pod：既不是这些 Deployment 的，TPU 插件也只在 kube-system 中。请更正标签或命名空间。";
        ScrapedTooOften: scraped_too_often(least) Warning
            "GKE's shortest interval for this is {least}. Use that or more."
            "GKE 对此支持的最短间隔是 {least}。请使用该值或更长的间隔。";
    }
}
