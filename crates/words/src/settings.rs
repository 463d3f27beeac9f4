//! The progress and the report of `tune`.

catalogue! {
    // While it runs
    tuning(settings, searches) "Tuning {settings} settings, in about {searches} searches." "共 {settings} 组设置，预计搜索约 {searches} 次。";
    may_take(time) "Each may take {time}, besides the server's start." "每次最多 {time}，不含服务启动时间。";
    resuming(folder, ended) "Resuming {folder}, where {ended} are over." "继续 {folder} 中的调优，已完成 {ended} 次。";
    choosing() "Choosing" "选择设置";
    choosing_next() "Working out which setting to measure next" "正在选择下一组要测的设置";
    starting(number, setting) "Start {number}: {setting}" "第 {number} 次启动：{setting}";
    again_on_fresh_traffic(name) "{name} again, on fresh traffic" "{name}，用新的流量复测";
    command() "Command" "命令";

    // Failures
    ended_early(name, how) "{name} never started: its command {how}." "{name} 未能启动：命令{how}。";
    crashed(name, how) "{name} crashed under load: its command {how}." "{name} 在压测中崩溃：命令{how}。";
    first_trial_only()
        "Each setting that is measured gets a search of several trials. The forecast below is for one trial."
        "每个实测配置都要做一次包含多轮测试的搜索，以下数字只是其中一轮。";
    never_ready(name, error) "{name} never started: {error}" "{name} 未能启动：{error}";
    unmeasured(name, error) "{name} could not be measured: {error}" "{name} 无法测量：{error}";
    exited_with(code) "exited with code {code}" "以退出码 {code} 结束";
    exited_at_once() "ended, and left nothing running. It must stay in the foreground" "已结束且没有留下任何进程，服务必须在前台运行";
    was_killed() "was killed, as happens when memory runs out" "被强制终止，可能是内存不足";
    got_signal(signal) "was ended by signal {signal}" "被信号 {signal} 终止";
    log_ends(path) "The end of {path}:" "{path} 的末尾：";
    log_is_empty() "It wrote nothing." "它没有任何输出。";
    failures() "Settings that failed" "失败的设置";
    more_failures(count) "--full shows {count} more, and more of each log." "另有 {count} 组失败，加上 --full 可查看全部及更多日志。";

    // The answer
    deploy(name, score) "Deploy {name}: on fresh traffic it reached {score}." "建议部署 {name}：用新的流量复测，{score}。";
    more_than(margin, second) "That is {margin} more than {second}." "比 {second} 高 {margin}。";
    cheaper_than(margin, second) "That is {margin} less than {second}." "比 {second} 低 {margin}。";
    as_good(names) "These searches do not show that it is better than {names}." "现有的搜索结果还不能说明它优于 {names}。";
    none_holds(target) "No setting that was measured keeps {target}, at any load that was tried." "已测的设置在所有尝试过的负载下都不能满足“{target}”。";
    none_held_again(target) "No setting kept {target} when it was measured again on fresh traffic." "用新的流量复测时，没有任何设置能满足“{target}”。";
    none_measured() "No setting could be measured." "没有任何设置能完成测量。";
    interrupted(name) "The tuning was interrupted, so there is no winner yet. The best so far is {name}." "调优被中断，还没有结论。目前最好的是 {name}。";
    interrupted_early() "The tuning was interrupted before any setting held a load." "调优被中断，还没有任何设置测出达标的负载。";
    capacity() "Capacity" "容量";
    confirmed_at(load, target) "At {load} it keeps {target}, confirmed at 95% confidence." "在{load} 时满足“{target}”，已在 95% 置信度下确认。";
    unproven_at(load, target) "It kept {target} at {load} as observed, but that is UNPROVEN." "观测到在{load} 时满足“{target}”，但尚未得到统计确认。";
    measured() "Measured" "实测范围";
    measured_some(measured, all, time) "{measured} of {all} settings, in {time} of load." "共 {all} 组设置，实测 {measured} 组，压测用时 {time}。";
    others_predicted() "None of the others is predicted to be clearly better." "其余设置的预测值都不比它明显更好。";
    other_may_win(name, share)
        "{name} was not measured, and is predicted to hold {share} more. Try it with a larger --budget, or in a smaller grid."
        "{name} 没有实测，预测容量比它高 {share}。可以加大 --budget，或缩小范围后再试。";
    start_it() "Start the server with:" "用以下命令启动服务：";
    prove_it() "Then find a load that is confirmed, with a longer search:" "然后用更长时间的搜索确认可承受的负载：";
    resume() "Repeat the command, with the same --out, to resume." "用相同的 --out 重新执行该命令即可继续。";
    mend_command() "Run one of the commands yourself until the server starts, then repeat this one." "请先手动运行其中一条命令，确认服务能启动后再重新调优。";
    see_why(name) "See what {name} misses on:" "查看 {name} 未达标的原因：";

    // The tables
    setting() "Setting" "设置";
    not_measured() "Not measured" "未实测";
    predicted() "predicted share of the best" "预测值（相对最优）";
    predictions_are() "These are predictions of the fitted model, corrected by the settings that were measured." "以上是拟合模型的预测值，已按实测的设置修正。";
    of_tuning() "Server settings" "服务设置调优";
}
