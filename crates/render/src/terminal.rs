//! The report as plain text. The first lines answer the question, and the detail follows.

use audit::{Design, Distribution, Figure, Lengths, Reason, SloSource, State, Views, Worksheet};
use comfy_table::{CellAlignment, Table, presets};
use ledger::{CountSource, FaultKind, Outcome, Stamps};

use crate::describe::{self, tasks_in_words};
use crate::numbers::{UNKNOWN, count, decimal, evidence, figure, percent, whole};
use crate::printable;

const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 12;

pub fn terminal(sheet: &Worksheet) -> String {
    let sections =
        [answer(sheet), findings(sheet), bridge(sheet), rates(sheet), latencies(sheet), setting(sheet)];
    let sections: Vec<_> = sections.into_iter().filter(|section| !section.is_empty()).collect();
    sections.join("\n")
}

fn answer(sheet: &Worksheet) -> String {
    let Worksheet { figures, tasks, slo, .. } = sheet;
    let goodput = figures.goodput_tokens_per_s;
    let labels = [
        Some(evidence(goodput.evidence)).filter(|_| goodput.value.is_some()),
        Some(slo.scope),
        sheet.client.limited.then_some("client-limited"),
        (sheet.run.state == State::Interrupted).then_some("interrupted"),
    ];
    let labels = labels.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let generated = figure(figures.output_tokens_per_s, decimal);
    let goodput = match goodput.value {
        Some(_) => {
            format!("{} good output tokens/s, of {generated} generated ({labels})", figure(goodput, decimal))
        }
        None => format!("{UNKNOWN}; output tokens/s generated: {generated} ({labels})"),
    };
    let attainment = match tasks.good {
        _ if tasks.entered == 0 => format!("{UNKNOWN}: no task entered"),
        Some(good) => {
            format!(
                "{}: {} of {} kept the promise",
                figure(figures.attainment, percent),
                whole(good),
                tasks_in_words(tasks.entered)
            )
        }
        None => format!(
            "{UNKNOWN}: {} of {} cannot be judged",
            whole(tasks.unjudged),
            tasks_in_words(tasks.entered)
        ),
    };
    let default = if slo.source == SloSource::Default { " (a default; set your own with --slo)" } else { "" };
    let promise = format!("{}{default}", describe::promise(&slo.limits));
    let mut lines =
        labelled("Goodput", &goodput) + &labelled("Attainment", &attainment) + &labelled("Promise", &promise);
    if sheet.misses.any > 0 {
        let late = sheet
            .misses
            .by_limit
            .iter()
            .map(|(metric, &tasks)| (tasks, format!("over the {} limit", metric.key())));
        let causes =
            late.chain([(sheet.misses.incomplete, "incomplete".into())]).filter(|(tasks, _)| *tasks > 0);
        let causes: Vec<_> = causes.map(|(tasks, cause)| format!("{} {cause}", whole(tasks))).collect();
        lines += &labelled("Missed", &format!("{}: {}", tasks_in_words(sheet.misses.any), causes.join(", ")));
    }
    lines
}

fn findings(sheet: &Worksheet) -> String {
    let lines = sheet
        .findings
        .iter()
        .map(|finding| wrapped("  - ", &format!("{} [{}]", finding.message, finding.code)));
    if sheet.findings.is_empty() {
        String::new()
    } else {
        "Findings\n".to_owned() + &lines.collect::<String>()
    }
}

fn bridge(sheet: &Worksheet) -> String {
    let Worksheet { tasks, window, .. } = sheet;
    let sum = format!(
        "{} entered = {} completed + {} failed + {} timed out + {} cancelled + {} unfinished",
        whole(tasks.entered),
        whole(tasks.completed),
        whole(tasks.failed),
        whole(tasks.timed_out),
        whole(tasks.cancelled),
        whole(tasks.unfinished),
    );
    let attempts = format!(
        "{} for those tasks; the ledger has {} in all, with warm-up and cool-down",
        whole(sheet.attempts),
        whole(sheet.run.attempts)
    );
    let seconds = decimal(window.seconds);
    let window = match window.design {
        Design::Span => format!("{seconds} s, from the first task due to the last end"),
        Design::Fixed => format!(
            "{seconds} s, fixed, from {} s after warm-up; carried in {} and {} tokens, out {} and {} tokens",
            decimal(window.start_s),
            tasks_in_words(window.carried_in.tasks),
            whole(window.carried_in.tokens),
            tasks_in_words(window.carried_out.tasks),
            whole(window.carried_out.tokens),
        ),
    };
    let indent = " ".repeat(LABEL_WIDTH) + "- ";
    let reasons: String = sheet.reasons.iter().map(|each| wrapped(&indent, &reason(each))).collect();
    labelled("Tasks", &sum) + &reasons + &labelled("Attempts", &attempts) + &labelled("Window", &window)
}

fn reason(reason: &Reason) -> String {
    let cause = match (reason.kind, reason.outcome) {
        (Some(FaultKind::Http), _) => format!("HTTP {}", count(reason.http_status.map(u64::from))),
        (Some(FaultKind::Connect), _) => "no connection".into(),
        (Some(FaultKind::Tls), _) => "TLS".into(),
        (Some(FaultKind::NoReply), _) => "no reply".into(),
        (Some(FaultKind::StreamError), _) => "error in the stream".into(),
        (Some(FaultKind::Truncated), _) => "truncated".into(),
        (Some(FaultKind::Malformed), _) => "malformed reply".into(),
        (Some(FaultKind::Timeout), _) => "timed out".into(),
        (Some(FaultKind::Stopped), _) => "cancelled".into(),
        (Some(FaultKind::Client), _) => "the client's own failure".into(),
        (None, Outcome::Unfinished) => "no end on record".into(),
        (None, _) => "cancelled before it was sent".into(),
    };
    let retried = reason.attempts.saturating_sub(reason.tasks);
    let retried = if retried > 0 { format!(", and {} retried", whole(retried)) } else { String::new() };
    let example =
        if reason.example.is_empty() { String::new() } else { format!(" ({})", printable(&reason.example)) };
    format!("{cause}: {}{retried}{example}", tasks_in_words(reason.tasks))
}

fn rates(sheet: &Worksheet) -> String {
    let Worksheet { figures, tokens, tasks, .. } = sheet;
    let row = |name: &str, rate: Figure, total: String| {
        let source = if rate.value.is_some() { evidence(rate.evidence) } else { "" };
        vec![name.to_owned(), figure(rate, decimal), total, source.to_owned()]
    };
    table(
        &["Rates", "per second", "in the window", "evidence"],
        [
            row("good output tokens", figures.goodput_tokens_per_s, count(tokens.good)),
            row("output tokens, whole system", figures.output_tokens_per_s, count(tokens.generated)),
            row("output tokens, one user (median)", figures.user_tokens_per_s, String::new()),
            row("input tokens", figures.input_tokens_per_s, count(tokens.input)),
            row("good tasks", figures.good_tasks_per_s, count(tasks.good)),
            row("tasks that entered", figures.entered_tasks_per_s, whole(tasks.entered)),
        ],
    )
}

fn latencies(sheet: &Worksheet) -> String {
    let all = &sheet.latency_ms;
    let named = [
        ("ttft", all.ttft),
        ("ttft_from_send", all.ttft_from_send),
        ("answer", all.answer),
        ("tpot", all.tpot),
        ("itl", all.itl),
        ("stall", all.stall),
        ("e2e", all.e2e),
    ];
    // Without reasoning, the answer begins with the first token.
    let named =
        || named.iter().filter(|(name, views)| *name != "answer" || views.completed != all.ttft.completed);
    let view = |title, pick: fn(&Views) -> Distribution| {
        let rows = named().map(|(name, views)| {
            let Distribution { mean, p50, p90, p95, p99, max, .. } = pick(views);
            let cells = [mean, p50, p90, p95, p99, max].map(|value| value.map_or("-".into(), decimal));
            let mark = if views.upper_bounds > 0 { " *" } else { "" };
            [format!("{name}{mark}")].into_iter().chain(cells).collect()
        });
        table(&[title, "mean", "p50", "p90", "p95", "p99", "max"], rows)
    };
    let mut text = if named().all(|(_, views)| views.completed == views.entered) {
        view("Latency in ms, all tasks", |views| views.entered)
    } else {
        view("Latency in ms, completed tasks", |views| views.completed)
            + "\n"
            + &view("Latency in ms, all that entered", |views| views.entered)
            + "  - is unknown, or lands on a task that did not complete\n"
    };
    let bounded = named().filter(|(_, views)| views.upper_bounds > 0);
    let bounded: Vec<_> = bounded
        .map(|(name, views)| {
            format!("{name} {} of {}", whole(views.upper_bounds), whole(views.completed.count))
        })
        .collect();
    if !bounded.is_empty() {
        text += &wrapped("  * ", &format!("some values are upper bounds: {}", bounded.join(", ")));
    }
    text
}

fn setting(sheet: &Worksheet) -> String {
    let Worksheet { manifest, lengths, run, .. } = sheet;
    let share = |share: Option<f64>, what| {
        share.map(|share| format!("; {} {what}", percent(share))).unwrap_or_default()
    };
    let (known, unknown): (Vec<_>, Vec<_>) = manifest.declared.iter().partition(|(_, value)| value.is_some());
    let mut declared: Vec<_> =
        known.iter().map(|(key, value)| format!("{key}={}", value.as_deref().unwrap_or_default())).collect();
    if !unknown.is_empty() {
        let keys: Vec<_> = unknown.iter().map(|(key, _)| key.as_str()).collect();
        declared.push(format!("{UNKNOWN}: {} (give them with --set)", keys.join(", ")));
    }
    [
        ("Input", length(&lengths.input) + &share(lengths.cached_share, "cached")),
        ("Output", length(&lengths.output) + &share(lengths.reasoning_share, "reasoning")),
        ("Load", describe::load(&manifest.load)),
        ("Server", describe::server(manifest)),
        ("Declared", printable(&declared.join("; "))),
        ("Client", client(sheet)),
        ("Run", printable(&format!("{}, row {}, started {}", run.id, run.row, manifest.started_at))),
    ]
    .map(|(label, text)| labelled(label, &text))
    .concat()
}

fn length(lengths: &Lengths) -> String {
    let target = lengths.target.map(|target| format!(" (target {target:.0})")).unwrap_or_default();
    let (Some(mean), Some(min), Some(max)) = (lengths.mean, lengths.min, lengths.max) else {
        return format!("{UNKNOWN}{target}");
    };
    let sources = lengths.sources.keys().map(|source| match source {
        CountSource::Usage => "the server",
        CountSource::Tokenizer => "the tokenizer",
        CountSource::Events => "events",
    });
    let spread = if min == max {
        format!("{min} tokens each")
    } else {
        format!("{mean:.1} tokens on average, {min} to {max}")
    };
    format!("{spread}{target}, counted by {}", sources.collect::<Vec<_>>().join(" and "))
}

fn client(sheet: &Worksheet) -> String {
    let client = &sheet.client;
    let ms = |value: Option<f64>| value.map_or(UNKNOWN.into(), |value| format!("{} ms", decimal(value)));
    let stamps = match sheet.manifest.client.timestamps {
        Stamps::Kernel => "kernel",
        Stamps::Read => "read-time",
    };
    let mut text = format!(
        "send lag p99 {}, max {}; coalesced reads {}; {stamps} timestamps",
        ms(client.send_lag_ms.p99),
        ms(client.send_lag_ms.max),
        client.coalesced_share.map_or(UNKNOWN.into(), |share| format!("{:.2}%", share * 100.0)),
    );
    if client.connect_ms.count > 0 {
        let waited = whole(client.connect_ms.count);
        text += &format!(
            "; attempts that waited for a connection: {waited}, mean {}",
            ms(client.connect_ms.mean)
        );
    }
    text
}

fn labelled(label: &str, text: &str) -> String {
    wrapped(&format!("{label:LABEL_WIDTH$}"), text)
}

fn wrapped(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.len());
    let options = textwrap::Options::new(WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(text, options.break_words(false).initial_indent(lead).subsequent_indent(&indent)) + "\n"
}

/// The first column holds names, indented under the title, and the others hold numbers.
fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.to_vec());
    for mut row in rows {
        row[0].insert_str(0, "  ");
        table.add_row(row);
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        let (indent, alignment) =
            if index == 0 { (0, CellAlignment::Left) } else { (3, CellAlignment::Right) };
        column.set_padding((indent, 0)).set_cell_alignment(alignment);
    }
    table.trim_fmt() + "\n"
}
