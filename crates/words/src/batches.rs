//! The report of `calc`.

catalogue! {
    one_batch(output, total)
        "Output throughput is {output} tokens/s, or {total} tokens/s if input tokens are counted too."
        "端到端吞吐（仅输出）为 {output} token/s；连同输入一起算，整体吞吐为 {total} token/s。";
    fastest_batch(rows, output, batch, input, tokens)
        "Of {rows}, the highest output throughput is {output} tokens/s, at batch size {batch} with {input} input and {tokens} output tokens."
        "{rows}数据中，端到端吞吐（仅输出）最高为 {output} token/s，对应批大小 {batch}、输入 {input} token、输出 {tokens} token。";
    given() "Given" "输入参数";
    batch_is(batch, input, output, total)
        "batch size B = {batch}, input tokens In = {input}, output tokens Out = {output}, total time T = {total}"
        "批大小 B = {batch}，输入长度 In = {input}，输出长度 Out = {output}，总耗时 T = {total}";
    first_token_is(time) "first token time F = {time}" "首 token 耗时 F = {time}";
    later_token_is(time) "non-first token time D = {time}" "非首 token 耗时 D = {time}";
    caution() "Note" "注意";
    no_goodput()
        "A static batch has no queue and no SLO, so none of these rates is goodput. Input tokens are read, not generated."
        "静态批处理没有排队，也没有 SLO，所以这些都不是有效吞吐 (Goodput)。输入 token 只是被读入，并不是生成的。";
    one_token() "With one output token nothing is decoded, so the decode rates are undefined." "只输出一个 token 时没有解码阶段，解码指标无定义。";
    measure_live() "To see what users would get under load, measure a live server with `goodput run`." "要了解真实负载下用户得到的速度，请用 `goodput run` 压测在线服务。";

    total_rate() "total throughput (input + output)" "整体吞吐（输入 + 输出）";
    output_rate() "output throughput (E2E throughput)" "端到端吞吐（E2E，仅输出）";
    decode_rate() "decode throughput (whole batch)" "解码吞吐（整批）";
    user_rate() "output speed per user" "单用户输出速度";
    per_token() "TPOT (decode latency)" "TPOT（解码延迟）";
    residual() "unexplained time" "耗时残差";
    stated_decode_rate() "non-first token throughput (whole batch)" "非首 token 吞吐（整批）";
    stated_user_rate() "non-first token throughput (per user)" "非首 token 吞吐（单用户）";
    tokens_per_s() "tokens/s" "token/s";
    milliseconds() "ms" "毫秒";
    unit() "unit" "单位";
    formula() "formula" "公式";
    undefined() "undefined" "无定义";

    total_column() "total" "整体吞吐";
    output_column() "output" "端到端吞吐";
    decode_column() "decode" "解码吞吐";
    user_column() "per user" "单用户";
    residual_column() "unexplained" "残差";
    units() "Throughput and speed are in tokens/s, and TPOT and unexplained time in ms." "吞吐和速度的单位是 token/s，TPOT 和残差的单位是毫秒。";
    each_row() "Each row" "逐行结果";
    batch_means() "Means by batch size" "按批大小平均";
    more_means(count) "The full report has {count} more." "另有 {count} 行，见完整报告。";
    row_count() "rows" "行数";
    formulas() "Formulas" "各列含义";
    symbols()
        "B is the batch size, In and Out the tokens of one request, T the total time, F the first token time and D the stated non-first token time."
        "B 为批大小，In 和 Out 为单个请求的输入、输出长度，T 为总耗时，F 为首 token 耗时，D 为给出的非首 token 耗时。";
    other_formulas()
        "Some guides divide by T−F+(Out−1)·D, which counts the decode time twice and halves the decode throughput. Some divide TPOT by B, which is less than any user waits."
        "有些文章用 T−F+(Out−1)·D 作分母，把解码时间算了两遍，解码吞吐因此少了一半；还有的把 TPOT 再除以 B，结果比用户实际等待的时间短。";
}
