//! The report of `compare` for several sides, sweeps, searches or prices.

catalogue! {
    // The headline
    has_most(name, score, margin, second) "{name} is the best, with {score}: {margin} more than {second}." "{name} 最优：{score}，比 {second} 高 {margin}。";
    costs_least(name, score, margin, second, theirs)
        "Choose {name}: it costs {score}, which is {margin} less than {theirs} for {second}."
        "建议选择 {name}：费用为{score}，比 {second}（{theirs}）低 {margin}。";
    is_best(name, score) "{name} is the best, with {score}." "{name} 最优：{score}。";
    is_cheapest(name, score) "Choose {name}: it costs {score}." "建议选择 {name}：费用为{score}。";
    passes_alone(name) "Choose {name}." "建议选择 {name}。";
    only_one_passes(target) "No other side keeps {target}." "其他各方都达不到要求（{target}）。";
    wins_on_attainment(rival, ours, theirs)
        "That lead over {rival} could be chance, but its lead in attainment is not: {ours} against {theirs}."
        "相对 {rival} 的这一优势可能是偶然的，但达标率的差异显著：{ours} 对 {theirs}。";
    but_misses(share) "But only {share} of its requests met the SLO. Add --require to rule out sides that miss too often." "但它的达标率只有 {share}。可以加上 --require，排除达标率过低的一方。";
    may_hold_more() "It was never pushed to its limit, so it may hold more." "它还没有被压到极限，实际容量可能更高。";
    at_this_load() "That is at the load of these runs, and is not a capacity." "这只是本次测试负载下的结果，不代表容量。";
    cannot_separate(first, others) "The evidence cannot separate {first} from {others}." "现有数据分不出 {first} 与 {others} 的高下。";
    no_winner(name, score) "There is no winner yet, though {name} leads with {score}." "暂时没有结论，目前领先的是 {name}：{score}。";
    cannot_rank() "These records cannot show which side is the best." "现有记录不足以判断哪一方最优。";
    none_keeps(target) "No side keeps {target}, at any load that was measured." "在所有已测负载下，没有任何一方能达到要求（{target}）。";
    none_is_good() "No side has a load at which requests meet the SLO." "没有任何一方在已测负载下达标。";
    refused() "The sides were not sent the same work, so they cannot be ranked." "各方的测试负载不同，不能直接排名。";
    of_pair(a, b, message) "With {a} as A and {b} as B: {message}" "以 {a} 为 A、{b} 为 B：{message}";
    closed_loop() "a closed loop" "闭环";
    any_open_loop() "an open loop" "开环";
    open_loop(arrival) "{arrival} arrivals" "开环 {arrival}";

    // Scores
    goodput(rate, unit) "a goodput of {rate} {unit}" "有效吞吐 {rate} {unit}";
    goodput_per_gpu(rate, unit) "a goodput of {rate} {unit} for each GPU" "单卡有效吞吐 {rate} {unit}";
    per_million(cost, lot) "{cost} for a {lot}" "每{lot} {cost}";
    per_month(cost) "{cost} a month" "每月 {cost}";
    score_at(score, load) "{score} at {load}" "{score}（{load}）";
    at_least(number) "≥ {number}" "≥ {number}";
    at_most(number) "≤ {number}" "≤ {number}";

    // Why there is no winner
    unconfirmed(name, share, requests)
        "{name} is not confirmed to meet the requirement: {share} of {requests} met the SLO."
        "还不能确认 {name} 满足要求：{requests}的达标率为 {share}。";
    in_doubt(name, codes) "The results of {name} may be too good, or may not last: see {codes}." "{name} 的结果可能偏乐观或不可持续，见 {codes}。";
    self_reported(name) "{name} has only self-reported totals, which cannot show goodput." "{name} 只有自报的汇总数据，无法得出有效吞吐。";
    has_no_price(name) "{name} has no price." "{name} 没有价格。";
    score_unknown(name) "The records of {name} give no exact value to rank it by." "{name} 的记录给不出用于排名的确切数值。";
    has_no_duration(name) "The log of {name} does not say how long its test took, so its goodput is unknown. It can be ranked by --price." "{name} 的日志没有测试时长，无法得出有效吞吐，但可以用 --price 按价格排名。";
    not_pushed(name) "{name} was never pushed to its limit, so its goodput is a lower bound and not a capacity." "{name} 还没有被压到极限，其有效吞吐只是下限，不是容量。";
    wide_gap(name, load, fails) "The limit of {name} lies somewhere between {load} and {fails}, so it could be the best." "{name} 的极限在{load} 与{fails} 之间，仍有可能最优。";
    too_heavy(name, load) "{name} fails at {load}, and was not tried at a lighter load, where it could be the best." "{name} 在{load} 时不达标，但没有测过更低的负载，仍有可能最优。";
    tie(first, second, cost) "{first} and {second} both cost {cost}, since they need as many replicas." "{first} 和 {second} 所需的副本数相同，费用都是{cost}。";
    more_room(name) "Choose {name} if the demand may grow, since it had more room to spare." "{name} 的余量更大，如果需求可能增长，建议选它。";
    measure_lighter(name) "Measure {name} at lighter loads." "请降低负载，补测 {name}。";
    rival_unconfirmed(name) "{name} would be better, but too few of its requests show whether it meets the requirement." "{name} 的数值更好，但请求太少，无法判断它是否满足要求。";
    may_do_better(name) "{name} missed the SLO often at the load of its run, so it could do better at a lower one." "{name} 在本次负载下有大量请求未达标，降低负载后可能表现更好。";
    scores_are(first, ours, second, theirs) "{first} has {ours}, and {second} has {theirs}." "{first}：{ours}；{second}：{theirs}。";
    within_noise() "The difference is within the margin of error." "两者的差距在误差范围之内。";
    too_few() "There are too few requests for a margin of error." "请求太少，无法估计误差范围。";

    // The lines below the headline
    missed(name, missed, requests, causes) "For {name}, {missed} of {requests} missed the SLO: {causes}." "{name} 的 {requests}中有 {missed} 个未达标：{causes}。";
    missed_at(name, load, missed, requests, causes) "For {name} at {load}, {missed} of {requests} missed the SLO: {causes}." "{name} 在{load} 时，{requests}中有 {missed} 个未达标：{causes}。";
    break_even(rented, bought, millions)
        "Renting {rented} beats buying tokens from {bought} once each replica serves more than {millions} million good tokens a month."
        "每个副本每月的有效 token 超过 {millions}M 时，租用 {rented} 比向 {bought} 按 token 付费更便宜。";
    never_breaks_even(rented, bought)
        "Buying tokens from {bought} is cheaper than renting {rented} at any volume, even with each replica at the load measured."
        "即使每个副本都达到实测负载，向 {bought} 按 token 付费也始终比租用 {rented} 便宜。";
    assumes_busy() "A rented replica is taken to be busy all the time; give --demand for a month of real use." "租用成本按副本始终满载计算，如需按实际用量估算月费用，请加上 --demand。";
    required(target) "each side must keep {target}" "各方都须达到：{target}";
    by_percentiles() "nothing is required, so each side stands at its fastest load that passes the percentile check" "未指定要求，各方取通过分位数检查且吞吐最高的档位";
    prices() "Prices" "价格";
    a_replica(cost) "{cost} an hour for a replica" "每个副本每小时 {cost}";
    for_tokens(rate, plural) "A month is for a demand of {rate} good {plural}/s." "月费用按每秒 {rate} 个有效{plural} 的需求计算。";
    for_requests(rate) "A month is for a demand of {rate} good requests/s." "月费用按每秒 {rate} 个达标请求的需求计算。";
    differ() "Differences" "配置差异";

    // What to do next
    one_slo() "Judge every side by the same SLO:" "用同一个 SLO 判定各方：";
    measure_alike() "Measure every side with the same workload, SLO and quality check." "请用相同的负载、SLO 和质量检查重新测试各方。";
    search_from(name) "Find the limit of {name}, with its server running, and compare that search in its place:" "启动 {name} 对应的服务，测出其极限，再用搜索结果代替它参与对比：";
    measure_between(name, load, fails) "Measure {name} at loads between {load} and {fails}." "请在{load} 与{fails} 之间补测 {name}。";
    measure_heavier(name) "Measure {name} at heavier loads, until it misses the SLO." "请加大负载继续测试 {name}，直到不达标为止。";
    measure_longer(names, times) "Runs of {names} that are about {times} times as long would settle it, if the difference holds." "如果差距不变，把 {names} 的测试时间延长到约 {times} 倍即可分出高下。";
    measure_more(name) "Measure {name} with more requests." "请增加请求数，重新测试 {name}。";
    measure_so_many(name, requests) "Measure {name} again, with about {requests} at the same load." "请在相同负载下用约 {requests}重新测试 {name}。";
    as_good() "They are as good as equal here, so choose between them on price or latency." "两者在这里几乎没有差别，可以按价格或延迟来选。";
    add_require() "Rule out the sides that miss too often:" "排除达标率过低的一方：";
    plan_on(name, load) "Plan on {name} at {load}." "请按 {name} 在{load} 下的结果规划。";
    add_price(name) "Give {name} a --price or a --rent." "请用 --price 或 --rent 给出 {name} 的价格。";
    get_whole_logs(name) "Ask for a log of {name} with every request, its status and its token counts." "请索取 {name} 包含全部请求、状态和 token 数的日志。";
    see_report(name) "See the report of {name}:" "查看 {name} 的报告：";
    lower_load() "Measure at lower loads, or relax the SLO or --require." "请降低负载后重测，或放宽 SLO 或 --require。";
    write_files() "Write a page with the curves, and a workbook with live prices:" "生成带曲线对比的网页，以及可修改价格的工作簿：";

    // The table
    side() "Side" "对比对象";
    load() "load" "负载";
    fails_at() "fails at" "不达标负载";
    gpus() "GPUs" "GPU 数";
    per_gpu() "per GPU" "单卡";
    cost() "cost" "成本";
    monthly() "a month" "每月费用";
    replicas() "replicas" "副本数";
    stands_at() "Each side is at its best load that holds." "各方均取能承受的最佳负载。";
    goodput_unit(unit) "Goodput is in {unit}." "有效吞吐的单位为{unit}。";
    nearest_shown() "A side with no load is shown where it came nearest." "没有负载的一行，显示的是最接近达标时的数值。";
    bound_means() "≥ and ≤ mark a side that was never pushed to its limit." "≥ 和 ≤ 表示该方还没有被压到极限。";
    checked_on(name, check) "{name} is checked on {check}, as it states them." "{name} 按其自报的数据检查 {check}。";
    cost_means(lot) "Cost is of a {lot}." "成本为每{lot} 的费用。";
    loads_are(unit) "Load: {unit}." "负载指{unit}。";
    more_sides(count) "--full lists {count} more." "另有 {count} 个，加上 --full 查看。";

    // The page
    of_ranking() "Ranking" "排名";
    goodput_by_load() "Goodput against load" "有效吞吐随负载的变化";
    attainment_by_load() "Attainment against load" "达标率随负载的变化";
    throughput_by_speed() "Throughput against output speed per user" "总吞吐与单用户输出速度";
    throughput_per_gpu(unit) "{unit} for each GPU" "单卡{unit}";
    rings_mean() "A filled point meets the requirement, and a ring does not or is not confirmed to." "实心点表示满足要求，空心点表示不满足或尚未确认。";
    its_load() "its load" "该负载";
    slo_speed(speed) "SLO: {speed} tokens/s" "SLO：{speed} token/s";
    first_drawn(count) "The first {count} are drawn." "只画出前 {count} 个。";
    all_levels() "Every load level" "全部负载档位";

    // The workbook
    book_note() "Edit the prices on the Inputs sheet, and the costs follow. The verdicts and the order are those of the command below." "在“参数”表中修改价格后，成本会自动重算。结论和排名以下方命令的结果为准。";
    best_loads() "Configurations" "各配置";
    levels() "Load levels" "负载档位";
    cheapest_now() "Cheapest at these prices" "按当前价格最便宜";
    cheapest_note() "of the sides that hold a load, with no allowance for the margin of error" "仅比较有达标负载的各方，未考虑误差范围";
    input_price() "Input price" "输入价格";
    cached_price() "Cached input price" "缓存输入价格";
    output_price() "Output price" "输出价格";
    for_a_million() "for a million tokens" "每百万 token";
    cached_note() "for a million tokens; leave it empty for the input price" "每百万 token，留空表示与输入同价";
    demand() "Demand" "需求";
    demand_tokens(plural) "good {plural} a second" "每秒有效{plural} 数";
    demand_requests() "good requests a second" "每秒达标请求数";
    gpus_of_a_replica() "GPUs of a replica" "单副本 GPU 数";
    goodput_of_a_gpu(unit) "goodput per GPU ({unit})" "单卡有效吞吐（{unit}）";
    table_note() "Latencies are over all requests. The costs are formulas, and the rest is as measured." "延迟按全部请求统计。成本列为公式，其余为测试结果。";
    run_ids() "runs" "测试 ID";
    configuration_id() "configuration id" "配置 ID";
    seconds() "seconds" "时长（秒）";
    completed() "completed" "完成数";
    failed() "failed" "失败数";
    timed_out() "timed out" "超时数";
    cancelled() "cancelled" "取消数";
    unfinished() "unfinished" "未完成数";
    good() "good" "达标数";
    billed_input() "billed input tokens" "计费输入 token";
    billed_cached() "of them cached" "其中缓存命中";
    billed_output() "billed output tokens" "计费输出 token";
    bought_cost(lot) "a {lot}, bought" "每{lot}（按量付费）";
    rented_cost(lot) "a {lot}, rented" "每{lot}（租用 GPU）";
    bought_month() "a month, bought" "每月费用（按量付费）";
    rented_month() "a month, rented" "每月费用（租用 GPU）";
    ranked_cost() "cost to rank by" "用于排名的成本";
}
