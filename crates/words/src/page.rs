//! What the HTML page adds to a report's words.

use crate::Text;

catalogue! {
    // The first screen
    titled(kind, subject) "goodput · {kind} · {subject}" "goodput · {kind}｜{subject}";
    untitled(kind) "goodput · {kind}" "goodput｜{kind}";
    of_run() "report" "核验报告";
    of_sweep() "sweep" "负载扫描";
    of_search() "search" "容量搜索";
    of_comparison() "comparison" "对比";
    delivers(goodput, share) "{goodput} good output tokens a second, with {share} of tasks good," "每秒 {goodput} 个有效输出词元，{share} 的任务合格；";
    goodput_unknown() "Goodput is unknown" "有效输出未知；";
    no_task_entered() "No task entered the window, so there is no goodput to report" "没有任务进入窗口，无法给出有效输出；";
    peaks(goodput, load) "Goodput peaks at {goodput} tokens a second, at {load}," "有效输出的峰值为每秒 {goodput} 个词元，出现在{load}；";
    conditions(workload, promise, basis) "for {workload}, under {promise}, on evidence that is {basis}." "工作负载：{workload}，服务目标为 {promise}，证据为{basis}。";
    compared_under(promise, basis) "under {promise}, on evidence that is {basis}." "服务目标为 {promise}，证据为{basis}。";
    sent_at(workload, load) "{workload}, sent {load}" "{workload}，{load}";
    known_good() "known good" "已知合格";
    at_least(figure) "{figure}, at least" "{figure}（下限）";
    no_first_token(count) "{count} with no first token" "{count} 个没有首词元";
    some_tasks() "an unknown number of tasks" "数量未知的任务";
    tasks_of(tasks, input, output) "{tasks} of {input} tokens in and {output} out on average" "{tasks}，平均输入 {input} 个、输出 {output} 个词元";
    good_tokens_per_s() "good output tokens/s" "有效输出词元/秒";
    of_all_entered() "of all tasks that entered" "占全部进入的任务";
    throughput() "Throughput" "毛输出";
    all_tokens_per_s() "output tokens/s, good or not" "输出词元/秒，不论是否合格";
    one_user() "One user" "单用户速率";
    median_tokens_per_s() "tokens/s, the median" "词元/秒，中位数";

    // Sections
    where_it_went() "Where the output went" "输出去了哪里";
    latency() "Latency" "延迟";
    over_time() "Over time" "时间线";
    lengths() "Lengths" "长度";
    from_records(basis) "The figures in full ({basis})" "完整数字（{basis}）";
    assumed_block() "Assumed, not measured" "假设，并非实测";
    stages() "Stages" "各档位";
    trials() "Trials" "各次试验";
    setting() "Setting" "测试条件";
    side_by_side() "Side by side" "逐项对比";
    check_it() "Check it" "复算";
    manifest() "The manifest, and each file's digest" "运行清单与各文件摘要";
    recomputes() "This command recomputes every figure from the records:" "以下命令可从记录复算全部数字：";

    // What if
    what_if() "What if the limits were different?" "假如限制不同会怎样？";
    what_if_column() "what-if" "假设";
    what_if_note() "A what-if judges the same tasks again. It is no new measurement, and changes nothing else on this page." "假设分析只是重新判定同一批任务，不是新的测量，也不改变本页其他内容。";
    steps_only() "With so many tasks, a limit moves in steps." "任务很多时，限制只能按档位调整。";
    at_most(name) "{name} ≤" "{name} 不超过";
    this_run() "This run" "本次运行";
    reset() "Reset" "还原";

    // Pictures
    requests_by_status() "From tasks that entered to good ones" "从进入的任务到合格任务";
    tokens_by_status() "From tokens generated to good ones" "从生成的词元到有效词元";
    entered() "entered" "进入";
    generated() "generated" "生成";
    not_completed() "did not complete" "未完成";
    too_slow() "too slow" "超出延迟限制";
    poor_quality() "on time, but wrong" "按时但质量不合格";
    unjudged() "cannot be judged" "无法判定";
    good() "good" "合格";
    one_dot_a_task() "Each task against the promise" "每个任务与服务目标";
    shaded_is_slo() "The shaded box is inside these limits." "阴影框内满足这些限制。";
    lost_lie_above() "Tasks that did not complete lie above the plot, at their first token or at the far left." "未完成的任务画在图的上方，位于其首词元时间处；没有首词元的在最左侧。";
    thinned(dots, tasks) "Thinned to {dots} of {tasks}: a dot is left out only where one of its kind is already drawn, so every outlier shows." "已从 {tasks} 个抽稀为 {dots} 个点：只省略与同类点重叠的点，离群点全部保留。";
    not_drawn(tasks) "Not drawn, for lack of this latency: {tasks}." "因缺少该项延迟而未画出：{tasks}。";
    some_are_bounds(some, all) "{some} of {all} are upper bounds." "{all} 个中有 {some} 个只是上界。";
    in_ms(name) "{name}, ms" "{name}（毫秒）";
    log_scale() "log scale" "对数刻度";
    so_many(count, unit) "{count} {unit}" "{unit}：{count}";
    seconds(stretch) "{stretch} s" "{stretch} 秒";
    within(share, millis) "{share} within {millis} ms" "{share} 在 {millis} 毫秒以内";
    ttft_title() "Time to first token" "首词元时间";
    answer_title() "Time to the answer's first token" "首个答案词元时间";
    tpot_title() "Time for each later token" "每词元时间";
    stall_title() "Longest stall" "最长停顿";
    e2e_title() "End-to-end time" "完整响应时间";
    gaps_title() "Gaps between tokens" "词元间延迟";
    gaps() "gaps" "间隔数";
    tokens() "tokens" "词元数";
    completed_tasks() "completed tasks" "已完成任务数";
    input_lengths() "Input" "输入长度";
    output_lengths() "Output" "输出长度";
    output_over_time() "Throughput and goodput" "毛输出与有效输出";
    load_over_time() "Load" "负载";
    tasks_in_flight() "Tasks in flight" "在途任务";
    tokens_per_s() "output tokens/s" "输出词元/秒";
    tasks_per_s() "tasks/s falling due" "每秒到期任务";
    seconds_since_warmup() "seconds after warm-up" "预热结束后的秒数";
    timeline_note() "Grey lies outside the window. Each task's tokens are spread evenly from its first to its last." "灰色部分在窗口之外。每个任务的词元按首词元到末词元均匀分布。";
    throughput_and_goodput() "Throughput, and the part of it that keeps the promise" "毛输出，以及其中满足服务目标的部分";
    against_load(name) "{name} against load" "{name}随负载的变化";
    system_and_user() "The system's rate against one user's" "系统吞吐与单用户速率";
    user_rate_axis() "one user's tokens/s" "单用户词元/秒";
    labelled_by(axis) "The labels are loads ({axis})." "各点标注的是负载（{axis}）。";
    percent_of_tasks() "% of tasks" "任务占比（%）";
    percent_within() "% of tasks within that time" "该时间内的任务占比（%）";
    fastest_passing() "fastest that passes" "通过筛选的最快档";
    percentile_is_lost() "A stage is left out where this percentile lands on a task that did not complete." "该百分位落在未完成任务上的档位未画出。";
}

/// A page's title: the kind of report, and the model or file that it is about.
pub fn title(kind: Text, subject: Option<impl crate::Phrase>) -> Text {
    subject.map_or_else(|| untitled(&kind), |subject| titled(&kind, subject))
}

/// The chart title of a latency, given its SLO key.
pub fn metric_title(key: &str) -> Text {
    match key {
        "ttft" => ttft_title(),
        "answer" => answer_title(),
        "tpot" => tpot_title(),
        "stall" => stall_title(),
        _ => e2e_title(),
    }
}
