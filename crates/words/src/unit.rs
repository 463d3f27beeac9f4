//! The unit that good work is counted in, and what is said only of vectors, scores, audio and images.

use serde::Serialize;

use crate::{Code, Finding, Language, Phrase, Text};

/// What goodput counts. As a [`Phrase`] it is the unit of a rate, such as "tokens/s".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    #[serde(rename = "output_tokens")]
    Tokens,
    /// Texts that were embedded, or documents that were scored.
    Inputs,
    AudioSeconds,
    /// The only unit that a mix of the others shares.
    Requests,
}

impl Unit {
    pub fn is_tokens(&self) -> bool {
        *self == Self::Tokens
    }

    /// How many of it a cost is stated for.
    pub fn lot_size(self) -> f64 {
        match self {
            Self::Tokens | Self::Inputs => 1e6,
            Self::AudioSeconds => 60e3,
            Self::Requests => 1e3,
        }
    }

    /// That amount in words, without its article.
    pub fn lot(self) -> Text {
        match self {
            Self::Tokens => text!("million good tokens" "百万有效 token"),
            Self::Inputs => text!("million good inputs" "百万条有效输入"),
            Self::AudioSeconds => text!("thousand good minutes of audio" "千分钟有效音频"),
            Self::Requests => text!("thousand good requests" "千个达标请求"),
        }
    }

    pub fn plural(self) -> Text {
        match self {
            Self::Tokens => text!("tokens" "token"),
            Self::Inputs => text!("inputs" "输入"),
            Self::AudioSeconds => text!("audio seconds" "音频秒数"),
            Self::Requests => text!("requests" "请求"),
        }
    }

    /// The plural where it must not be taken for input tokens.
    pub fn output(self) -> Text {
        if self.is_tokens() { text!("output tokens" "输出 token") } else { self.plural() }
    }

    /// The same at the start of a heading.
    pub fn title(self) -> Text {
        let Text { en, zh } = self.output();
        Text { en: en[..1].to_uppercase() + &en[1..], zh }
    }

    pub fn output_rate(self) -> Text {
        if self.is_tokens() { text!("output tokens/s" "输出 token/s") } else { Text::plain(self) }
    }

    /// The rate where there is little room.
    pub fn short_rate(self) -> Text {
        match self {
            Self::Tokens => text!("tok/s" "token/s"),
            Self::AudioSeconds => text!("audio s/s" "音频秒/s"),
            Self::Inputs | Self::Requests => Text::plain(self),
        }
    }

    /// The name of a cost or a rate in JSON and CSV, given the name that it has for tokens.
    pub fn key(self, of_tokens: &str) -> String {
        let (lot, many, one) = match self {
            Self::Tokens => return of_tokens.into(),
            Self::Inputs => ("million_good_inputs", "inputs", "input"),
            Self::AudioSeconds => ("thousand_good_audio_minutes", "audio_seconds", "audio_second"),
            Self::Requests => ("thousand_good_requests", "requests", "request"),
        };
        let named = of_tokens.replace("million_good_tokens", lot).replace("goodput_tokens", "good_tokens");
        named.replace("good_tokens", &format!("good_{many}")).replace("good_token", &format!("good_{one}"))
    }
}

impl Phrase for Unit {
    fn say(&self, language: Language) -> String {
        let rate = match self {
            Self::Tokens => text!("tokens/s" "token/s"),
            Self::Inputs => text!("inputs/s" "条/s"),
            Self::AudioSeconds => text!("audio seconds/s" "音频秒/s"),
            Self::Requests => text!("requests/s" "请求/s"),
        };
        rate.say(language)
    }
}

/// The warning `repeated_prompts`, for requests that have no prompt and no TTFT.
pub fn repeated_inputs(requests: impl Phrase) -> Finding {
    Finding { code: Code::RepeatedPrompts, message: may_be_cached(requests) }
}

catalogue! {
    // Results
    may_be_cached(requests)
        "Latency may look too good, because {requests} repeat an earlier input, which the server may have cached. Use a larger dataset."
        "有 {requests}的输入与之前重复，可能命中服务端缓存，使延迟偏低。请扩充数据集。";
    with_unit(number, unit) "{number} {unit}" "{number} {unit}";
    goodput_of(good, all, unit, source)
        "{good} {unit} met the SLO, out of a throughput of {all} ({source})."
        "达标的部分为 {good} {unit}，总吞吐为 {all} {unit}（{source}）。";
    gives(load, good, all, unit, share)
        "At {load}, goodput is {good} {unit} out of a throughput of {all}: {share} of requests met the SLO."
        "{load} 时，有效吞吐 {good} {unit}，总吞吐 {all} {unit}；达标率 {share}。";
    table_units(unit)
        "Throughput and goodput are in {unit}, rates in requests/s, and latencies in ms."
        "速率的单位是请求/秒，吞吐是 {unit}，延迟是毫秒。";
    warmup_counts() "Goodput counts the replies that ended in the window, even those of warm-up requests." "有效吞吐按窗口内结束的响应计算，可能包含预热请求。";
    good_work(plural) "goodput: {plural} that met the SLO" "有效吞吐：达标的{plural}";
    all_work(plural) "throughput: all {plural}" "总吞吐：全部{plural}";
    fixed_window(seconds, start, carried_in, carried_out)
        "{seconds} s, from {start} s after warm-up. In flight at its start: {carried_in}. At its end: {carried_out}"
        "{seconds} 秒，从预热结束后第 {start} 秒算起。窗口开始时在途 {carried_in}，结束时在途 {carried_out}";
    timeline_note()
        "Grey is outside the measurement window. A request's work counts when its reply ends."
        "灰色区域在测量窗口之外。每个请求在响应结束时计入吞吐。";
    client_is(p99, max, stamps)
        "requests were sent {p99} ms late at p99, and {max} ms at most; {stamps} timestamps"
        "发送滞后 p99 为 {p99} 毫秒，最大 {max} 毫秒；使用{stamps}时间戳";
    got_invalid_result(count) "{count} got an invalid vector or score" "{count} 个返回了无效的向量或分数";
    all_vectors_match(requests, similarity)
        "The vectors or scores of {requests} match the idle server's (least similarity {similarity})."
        "{requests}的向量或分数与空载时一致（最低相似度 {similarity}）。";
    idle_agrees(requests)
        "On the idle server, all of {requests} gave the same result twice, so load is the cause."
        "空载时 {requests}两次结果均一致，因此原因在于负载。";
    idle_differs(requests)
        "On the idle server too, {requests} gave two different results."
        "空载时也有 {requests}两次结果不一致。";
    compare_alike() "Send the same workload to both servers, then compare those runs." "请向两个服务发送相同的负载，再对比这两次测试。";
    pooling_classes(classes) "The classes that embed or rerank ({classes})" "嵌入或重排类别（{classes}）";
    pooling_requests() "Requests that embed or rerank" "嵌入或重排请求";

    // What was sent
    word_errors() "Word errors" "词错误率";
    word_error_rate(share) "The word error rate is {share}, over all the graded transcripts." "全部已评分转写的词错误率 (WER) 为 {share}。";
    word_error_row() "word error rate" "词错误率";
    speed() "Speed" "速度";
    real_time_factor(median, p99)
        "A request took {median} times its audio's length at the median, and {p99} times at p99 (the real-time factor)."
        "实时率 (RTF，耗时除以音频时长) 中位数为 {median}，p99 为 {p99}。";
    upload() "Upload" "上传";
    upload_row() "upload" "上传";
    upload_is(size, millis, share, latency)
        "Sending {size} took {millis} ms on average, which is {share} of {latency}."
        "平均上传 {size}，耗时 {millis} 毫秒，占{latency}的 {share}。";
    mean_inputs(count) "{count} inputs a request" "平均每批 {count} 条";
    mean_input_tokens(tokens) "{tokens} tokens a request in all" "每个请求共输入 {tokens} token";
    dimensions(count) "{count} dimensions" "{count} 维";
    mean_audio(seconds) "{seconds} s of audio on average" "音频平均 {seconds} 秒";
    tokens_per_image(tokens) "about {tokens} tokens an image" "每张图片约 {tokens} token";
    would_send(requests, sums) "This would send {requests}: {sums}." "将发送 {requests}：{sums}。";
    would_send_about(requests, sums) "This would send about {requests}, with roughly {sums}." "将发送约 {requests}，大致为：{sums}。";
    inputs(count) "{count} inputs" "{count} 条";
    embeddings() "embeddings" "嵌入";
    rerank() "rerank" "重排";
    transcriptions() "transcriptions" "语音转写";
    batch(count) "batches of {count}" "每批 {count} 条";
    query(tokens) "a query of {tokens} tokens" "查询 {tokens} token";
    images(count, size) "{count} × {size} images" "{count} 张 {size} 图片";
    audio_from(path, files) "audio from {path} ({files})" "音频来自 {path}（{files}）";
    sent_to(url) "sent to {url}" "发往 {url}";
    batch_column() "batch" "条数";
    audio_column() "audio (s)" "音频（秒）";
    errors_column() "word errors" "错词";
    errors_label() "Word errors" "错词";
    errors_in(errors, words) "{errors} in {words} words" "{words} 个词中 {errors} 个";
    batch_of(count) "a batch of {count}" "一批 {count} 条";
    audio_of(seconds) "{seconds} s of audio" "音频 {seconds} 秒";
    uploaded_in(millis) "uploaded in {millis} ms" "上传耗时 {millis} 毫秒";
    payload() "Sent" "发送内容";

    // Claims
    good_inputs_claim() "Goodput (inputs/s)" "有效吞吐 (条/s)";
    inputs_claim() "Throughput (inputs/s)" "总吞吐 (条/s)";
    good_audio_claim() "Goodput (audio s/s)" "有效吞吐 (音频秒/s)";
    audio_claim() "Throughput (audio s/s)" "总吞吐 (音频秒/s)";
    word_error_claim() "Word error rate" "词错误率";

    // Costs
    price_is(cost, lot, prices) "Buying costs {cost} for a {lot}, at {prices}." "按量付费（{prices}）时，每{lot}的费用为 {cost}。";
    no_price()
        "The cost is unknown. It needs some good requests, and a count of the tokens of each attempt that is billed by them."
        "无法计算费用：需要至少一个达标请求，以及每次按 token 计费的尝试的 token 数。";
    one_of_each(count) "A replica here is one of each of the {count} servers, under the same mix of requests." "这里的一个副本指 {count} 个服务端各一个，且请求配比不变。";
    input_price(amount) "{amount} for a million input tokens" "每百万输入 token {amount}";
    request_price(amount) "{amount} for a thousand requests" "每千个请求 {amount}";
    minute_price(amount) "{amount} for a minute of audio" "每分钟音频 {amount}";
    month_is(bill) "Buying the demand would cost {bill} a month." "按量付费，满足该需求每月需要 {bill}。";
    what_is_billed()
        "Attempts that completed or gave output are taken as billed, even late ones, and so are those that timed out or gave an invalid result."
        "已完成或产生了输出的尝试按计费处理，未达标的也算；超时或结果无效的同样计费。";
    break_even(amount, plural)
        "Renting is cheaper once each replica serves more than {amount} good {plural} a month."
        "每个副本每月的有效{plural}超过 {amount} 时，租用 GPU 更便宜。";
    rented_beats(rented, bought, amount, plural)
        "Renting {rented} beats buying from {bought} once each replica serves more than {amount} good {plural} a month."
        "每个副本每月的有效{plural}超过 {amount} 时，租用 {rented} 比向 {bought} 按量付费更便宜。";
    bought_beats(rented, bought)
        "Buying from {bought} is cheaper than renting {rented} at any volume, even with each replica at the load measured."
        "即使每个副本都达到实测负载，向 {bought} 按量付费也始终比租用 {rented} 便宜。";
    energy_is(each, lot, watts, boundary)
        "{each} kWh for a {lot}, at {watts} W; the meter covers {boundary}"
        "每{lot}耗电 {each} 度，平均功率 {watts} 瓦；计量范围：{boundary}";

    // The page and the workbook
    one_dot_a_request() "Each request, by when it was sent" "每个请求的发送时间与延迟";
    of_reference_words() "of the words in the references" "占参考文本词数的比例";
    lost_lie_above() "Requests that did not complete are above the chart." "未完成的请求标在图的上方。";
    breakdown_note() "The sums over the Ledger sheet that the summary rests on. Work counts if its reply ended inside the measurement window." "“汇总”表的计算依据，由“请求明细”统计得出。只计在测量窗口内结束的响应。";
    completed(plural) "Completed {plural}" "完成的{plural}";
    in_answer(plural) "Completed {plural} in the window" "窗口内完成的{plural}";
}
