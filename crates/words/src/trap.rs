//! What `hpa check` finds in manifests. Each says what happens, and the fix.

catalogue! { Finding:
    rejected(problem) "It is not valid: {problem}." "该对象无效：{problem}。";
    averaged_twice(name)
        "{name} is one pod's figure, such as an avg(), under an External AverageValue, so it is divided by the replicas twice, and a saturated fleet shrinks. Use sum(), or a Pods metric."
        "{name} 是 avg()，又配了 External AverageValue，等于两次除以副本数，满载的集群反而会缩容。请改用 sum() 或 Pods 指标。";
    average_with_value(name)
        "{name} is an avg() under a Value, which is multiplied by the ready pods alone, so the fleet can shrink while new pods load. Use sum() with AverageValue, or a Pods metric."
        "{name} 是 avg() 配 Value，只乘以就绪的 Pod 数，新 Pod 加载期间可能反而缩容。请改用 sum() 配 AverageValue，或 Pods 指标。";
    rule_unseen(name)
        "{name} is External with AverageValue, and its adapter rule is not here. If that is the GKE guide's avg(), a saturated fleet shrinks. Make it sum(), and give the rules to this check too."
        "{name} 是 External 配 AverageValue，但这里没有它的适配器规则。若规则是 GKE 指南中的 avg()，满载的集群会缩容。请改为 sum()，并把规则一并交给本检查。";
    total_against_value()
        "A fleet's total is held to a fixed Value, which does not grow with the fleet. Use AverageValue, or a Pods metric."
        "整个集群的总量被拿来与固定的 Value 比较，而该值不随副本数增长。请改用 AverageValue 或 Pods 指标。";
    unknown_metric(name) "{name} is no metric of the queue, the slots, the KV cache or memory that goodput knows. Check its spelling." "{name} 不是 goodput 已知的队列、槽位、KV 缓存或显存指标。请检查拼写。";
    broken_query(query) "{query} has a bracket or a quote that does not close. Correct it." "{query} 有未闭合的括号或引号。请修正。";
    other_server(name) "{name} is another server's metric than the one in its Deployment's image. Use that server's own." "{name} 不是其 Deployment 镜像中服务器的指标。请使用该服务器自己的指标。";
    two_autoscalers() "Another autoscaler here has the same target. If both are applied, they undo each other. Keep one." "此处另有一个自动扩缩器指向同一对象，同时应用会相互抵消。请只保留一个。";
    port_undeclared(port) "It scrapes port {port}, which its pods do not declare. Check where they serve their metrics." "它抓取的端口 {port} 未在 Pod 中声明。请确认指标所在的端口。";
    no_behavior()
        "It has no `behavior`, which is not the same as the defaults: one spike goes on doubling the fleet for five minutes. Add `behavior`, even as {{}}."
        "缺少 `behavior`，这与使用默认值不同：一次尖峰会在五分钟内让副本数不断翻倍。请加上 `behavior`，哪怕只是 {{}}。";
    never_scales_up(name, target, ceiling, highest)
        "{name} runs from 0 to {ceiling}, and the HPA ignores a tenth, so a target of {target} never scales up. Set {highest} or less."
        "{name} 的取值是 0 到 {ceiling}，而 HPA 会忽略 10% 的偏差，所以目标 {target} 永远不会触发扩容。请设为 {highest} 或更低。";
    always_scales_up(name, target)
        "{name} is not a share from 0 to 1, so at a target of {target} the fleet runs to its maximum. Give the target in the metric's own unit."
        "{name} 不是 0 到 1 的比例，目标 {target} 会让副本数直达上限。请按该指标自身的单位给出目标。";
    queue_out_of_reach(name, target)
        "No queue reaches {target}, so {name} never scales up. M is a million, and m a thousandth."
        "队列不可能达到 {target}，{name} 永远不会触发扩容。M 表示百万，m 才是千分之一。";
    queue_under_three(target)
        "A queue target of {target} reacts to single requests. Start from 3 to 5, and raise it while latency allows."
        "队列目标 {target} 会被个别请求触发。请从 3 到 5 开始，在延迟允许的范围内逐步调高。";
    slow_scale_up(target)
        "A queue target of {target} leaves little room, and scaleUp is slower than the default. Set its window to 0, and allow 4 pods or 100% in 15 s."
        "队列目标 {target} 余量很小，而 scaleUp 比默认值还慢。请把稳定窗口设为 0，并允许每 15 秒增加 4 个 Pod 或 100%。";
    queue_with_memory()
        "It scales on both the queue and memory. Memory rises first, so the queue never decides. Keep one."
        "同时按队列和显存扩缩。显存总是先上升，队列永远不起作用。请只保留一个。";
    memory_is_flat(name)
        "{name} is sampled slowly, and its idle share does not fall as pods are added. With a target under that share, the fleet runs to its maximum. Keep the target above it, and a tenth under the ceiling."
        "{name} 采样缓慢，且空闲时的占用不会随 Pod 增加而下降。目标若低于该占用，副本数会直达上限。请让目标高于空闲占用，并比上限低一成。";
    node_metric()
        "GKE's guide names this node metric in its text, and prometheus.googleapis.com|memory_used|gauge in its manifests. Use that one, with the TPU PodMonitoring."
        "GKE 指南的正文写的是这个节点指标，清单里用的却是 prometheus.googleapis.com|memory_used|gauge。请使用后者，并配上 TPU 的 PodMonitoring。";
    other_namespace(selected, own)
        "Its selector picks the namespace {selected}, and it lives in {own}, so it reads another workload or nothing. Select its own."
        "选择器指定的命名空间是 {selected}，而它位于 {own}，读到的是别的负载或空值。请改为自己的命名空间。";
    sidecar_selected()
        "Its selector names the container jetstream-http, as the guide's does. That is the HTTP sidecar. Check that the series has that label, or drop it."
        "选择器像指南一样指定了容器 jetstream-http，那是 HTTP 边车。请确认序列确有该标签，否则删去。";
    metric_removed()
        "vLLM no longer emits gpu_cache_usage_perc. Use vllm:kv_cache_usage_perc."
        "vLLM 已不再输出 gpu_cache_usage_perc。请改用 vllm:kv_cache_usage_perc。";
    metric_stands_still(name) "{name} stays at 0 under a backlog. Use jetstream_prefill_backlog_size." "{name} 在积压时仍为 0。请改用 jetstream_prefill_backlog_size。";
    metric_inverted()
        "The share of slots that is available falls under load, so the fleet shrinks when it is busy. Use jetstream_slots_used_percentage, or 1 minus this."
        "可用槽位的比例在负载下会下降，繁忙时反而缩容。请改用 jetstream_slots_used_percentage，或用 1 减去它。";
    gke_name(name, wanted) "The Stackdriver adapter does not know {name}. Write {wanted}." "Stackdriver 适配器不认识 {name}。请写成 {wanted}。";
    resources_only()
        "It scales on CPU or host memory alone, which say little of an accelerator's load. Scale on the server's queue."
        "只按 CPU 或主机内存扩缩，而它们反映不了加速器的负载。请按服务器的队列扩缩。";
    no_room(count) "Its minimum and maximum are both {count}, so it never scales. Raise the maximum." "最小和最大副本数都是 {count}，永远不会扩缩。请调高上限。";
    scale_up_disabled() "scaleUp.selectPolicy is Disabled, so it never scales up. Use Max." "scaleUp.selectPolicy 为 Disabled，永远不会扩容。请改为 Max。";
    scale_down_disabled() "scaleDown.selectPolicy is Disabled, so the fleet stays at its peak. Use Max, with a long window." "scaleDown.selectPolicy 为 Disabled，副本数会停在峰值。请改为 Max，并配较长的稳定窗口。";
    tolerance_dropped()
        "Up to Kubernetes 1.34, `tolerance` is dropped without a warning unless the HPAConfigurableTolerance gate is on. Choose a target that works at 0.1."
        "在 Kubernetes 1.34 及以前，若未开启 HPAConfigurableTolerance，`tolerance` 会被静默丢弃。请选择在 0.1 的容忍度下也有效的目标。";
    no_such_rule(name)
        "None of these adapter rules gives a metric named {name}. Use the name after the rule's `as`, or add a rule."
        "这些适配器规则都不提供名为 {name} 的指标。请使用规则中 `as` 之后的名称，或添加规则。";
    not_for_pods(name)
        "{name} is a Pods metric, and its rule gives no value for each pod. Make it a custom rule that maps the pod label in resources.overrides, with <<.LabelMatchers>> and <<.GroupBy>>."
        "{name} 是 Pods 指标，但其规则不提供逐 Pod 的值。请写成 custom 规则，在 resources.overrides 中映射 pod 标签，并使用 <<.LabelMatchers>> 和 <<.GroupBy>>。";
    summed_by_namespace(name)
        "The rule for {name} has no value for each pod, so it mixes every model in a namespace. Map the pod label, and group by <<.GroupBy>>."
        "{name} 的规则不区分 Pod，会把同一命名空间里的各个模型混在一起。请映射 pod 标签，并按 <<.GroupBy>> 分组。";
    name_by_pattern()
        "Its seriesQuery matches names by a pattern, which Managed Prometheus refuses. Name the metric."
        "seriesQuery 用正则匹配指标名，Managed Prometheus 不支持。请写出确切的指标名。";
    unfiltered(query) "{query} has no filter, so it takes in every deployment that Prometheus sees. Filter by namespace and model." "{query} 没有过滤条件，会包含 Prometheus 中的所有部署。请按命名空间和模型过滤。";
    several_series(query) "{query} gives a series for each pod, and KEDA needs one. Wrap it in sum()." "{query} 会为每个 Pod 返回一条序列，而 KEDA 只接受一条。请用 sum() 包起来。";
    stuck_at_zero()
        "It may scale to zero, where no pod is left to report the metric that would wake it. Set minReplicaCount to 1 or more."
        "它可能缩到零，届时没有 Pod 能上报用于唤醒的指标。请把 minReplicaCount 设为 1 或更大。";
    cooldown_unused()
        "cooldownPeriod governs only scaling to zero. Slow a scale-down with behavior.scaleDown.stabilizationWindowSeconds."
        "cooldownPeriod 只影响缩到零。要放慢缩容，请用 behavior.scaleDown.stabilizationWindowSeconds。";
    metric_name_dropped() "KEDA no longer reads metricName. Remove it." "KEDA 已不再读取 metricName。请删去。";
    nulls_ignored()
        "KEDA takes an empty result as 0, so a mistyped or renamed metric shrinks the fleet with no error. Set ignoreNullValues to \"false\"."
        "KEDA 会把空结果当作 0，指标名写错或改名时会静默缩容。请把 ignoreNullValues 设为 \"false\"。";
    target_unseen(name) "It scales {name}, which is none of the Deployments here. Check scaleTargetRef." "它的扩缩对象 {name} 不在这些 Deployment 之中。请检查 scaleTargetRef。";
    no_metrics_port()
        "Its Deployment sets no Prometheus port, so JetStream serves no metrics. Add prometheus_port=9090 to the server's arguments."
        "其 Deployment 没有设置 Prometheus 端口，JetStream 不会提供指标。请在服务器参数中加上 prometheus_port=9090。";
    replicas_pinned() "Its Deployment sets spec.replicas, so each apply undoes the HPA's count. Remove that field." "其 Deployment 设置了 spec.replicas，每次 apply 都会覆盖 HPA 的副本数。请删去该字段。";
    short_grace()
        "Its pods have the default 30 s to stop, so a scale-down cuts longer answers off. Raise terminationGracePeriodSeconds, and drain in preStop."
        "其 Pod 只有默认的 30 秒用于退出，缩容会切断较长的回答。请调高 terminationGracePeriodSeconds，并在 preStop 中等待排空。";
    selects_no_pod()
        "Its selector matches no pod: none of these Deployments', or for the TPU plug-in, none outside kube-system. Correct its labels or namespace."
        "其选择器匹配不到 Pod：既不是这些 Deployment 的，TPU 插件也只在 kube-system 中。请更正标签或命名空间。";
    scraped_too_often(least) "GKE's shortest interval for this is {least}. Use that or more." "GKE 对此支持的最短间隔是 {least}。请使用该值或更长的间隔。";
}
