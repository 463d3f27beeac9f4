//! The flags that say what is sent and when, for a run and for a simulation.

use app::choices::{ARRIVALS, DATE_ORDERS, DECIMAL_MARKS, FORCE_LENGTH, IMAGE_FORMATS, OVERLONG, PRESETS};
use clap::Arg;

use super::build::{choice, option, repeated, switch};

pub fn all() -> Vec<Arg> {
    [load(), prompts(), mix(), grading(), reading()].concat()
}

fn load() -> Vec<Arg> {
    flags! {
        "Load":
        /// Keep this many requests in flight. This is a closed loop: a new request is sent when another ends. With
        /// sessions it counts agents, each of which plays one session after another [default: 4]
        option("concurrency", "N");
        /// Send this many requests a second, or `inf` for no limit. This is an open loop: requests are sent on
        /// schedule, however slow the server is. With conversations or sessions it counts those. `inf` sends all of
        /// --requests at once, or keeps --max-in-flight requests in flight and times each from its send
        option("rate", "R");
        /// How the requests of an open loop are spaced [default: poisson]
        choice("arrival", ARRIVALS).value_name("KIND");
        /// The shape of gamma arrivals. 1 is Poisson, and less is burstier [default: 0.5]
        option("burstiness", "SHAPE");
        /// Change the rate evenly over --duration, as in 2..20
        option("ramp", "FROM..TO");
        /// Send several rates in turn, each for its own time, as in 2:30s,2..10:1m,10:30s
        option("steps", "RATE:TIME,...");
        /// Raise and lower the rate in one daily cycle, as in 2..20. The cycle lasts for --duration [default duration: 24h]
        option("daily", "LOW..HIGH").alias("diurnal");
        /// Add random bursts, and keep the mean rate. 5x:2s:20s is five times the rate for about 2s in every 20s
        option("bursts", "FACTOR:TIME:EVERY");
        /// Replay the requests or agent sessions in this file or folder. Requests may be in Azure's, Mooncake's or
        /// BurstGPT's format, or be any ledger or request log. Sessions may be in Weka's, Mooncake's, Bailian's,
        /// TraceLab's or MLPerf's, and keep their subagents, waits and shared prefixes
        option("trace", "PATH");
        /// Replay the trace this many times as fast. A session's waits are shortened too. To replay at a given mean
        /// rate, give --rate instead [default: 1]
        option("speed", "FACTOR");
        /// Replay only this part of the trace, counted from its first row, as in 10m..20m. A session that begins in it
        /// is played whole
        option("slice", "START..END");
        /// Cap the requests in flight of an open loop. The wait for a free slot counts in the latencies
        option("max-in-flight", "N");
        /// Measure this many requests
        option("requests", "N");
        /// Measure for this long. Every request that is scheduled in that time is followed to its end. A trace or a
        /// small dataset is otherwise sent whole [default: 30s]
        option("duration", "TIME").allow_hyphen_values(true);
        /// Send this many requests, or for this long, before measuring. Warm-up also calibrates the prompts' lengths,
        /// and 0 skips it [default: by the load]
        option("warmup", "N|TIME").allow_hyphen_values(true);
        /// After --duration, cancel the requests that have not ended within this time [default: wait for them all]
        option("cooldown", "TIME").allow_hyphen_values(true);
        /// The longest that one attempt may take [default: 10m]
        option("timeout", "TIME").allow_hyphen_values(true);
        /// Retry a failed request this many times. Its latencies still count from its scheduled send time [default:
        /// 0]
        option("retries", "N");
        /// The wait before the first retry. It doubles each time, and a longer Retry-After wins [default: 500ms]
        option("backoff", "TIME").allow_hyphen_values(true);
    }
}

fn prompts() -> Vec<Arg> {
    flags! {
        "Prompts":
        /// Tokens in each prompt, as in 512 or 100..900. They are counted as the server counts them. It also takes
        /// normal:MEAN:SD and lognormal:MEAN:SD, with :MIN..MAX to bound them. The default shrinks to fit the
        /// server's context [default: 512]
        option("input-tokens", "N");
        /// Tokens to ask for in each answer. It takes the same forms as --input-tokens. Without it, a file's own
        /// lengths are used. The default shrinks to fit the server's context [default: 200]
        option("output-tokens", "N");
        /// Use the typical lengths of a kind of traffic. `agent`
        /// plays the sessions of coding agents, with no trace
        choice("preset", PRESETS).value_name("NAME");
        /// Draw input and output lengths from the rows of this table, trace or log
        option("lengths", "FILE");
        /// Send your own prompts. The file may be JSON Lines, ShareGPT, an OpenAI batch file, CSV, xlsx, Parquet, or
        /// text with one prompt a line. Its rows may name images, or be texts to embed or rerank. To transcribe, give a
        /// folder or a list of audio files
        option("dataset", "FILE");
        /// Send prompts with expected answers, and grade the replies. A wrong answer misses the SLO. `builtin` is a
        /// set of 50
        option("quality", "FILE");
        /// How to grade the rows that name no grader: exact, contains, regex, number, choice, math, yes-no,
        /// json-schema, tool-call, wer or command. tool-call also grades a --dataset or a --trace, by each request's own
        /// tools [default: by the form of the expected answer, and usually exact]
        option("grader", "KIND");
        /// Send a dataset's rows in the file's order [default: shuffled by --seed]
        switch("in-order");
        /// Start each of a dataset's prompts with a few unique words, so that no prefix cache has seen it
        switch("cache-bust");
        /// The share of each synthetic prompt that is a shared prefix, as in 50%
        option("prefix-ratio", "SHARE").alias("shared-prefix");
        /// How many different shared prefixes there are [default: 1]
        option("prefix-groups", "N");
        /// Turns in each conversation, as in 4 or 2..6. Each turn is one request, and carries the real answers so far
        /// [default: 1, or all of a ShareGPT dialogue]
        option("turns", "N");
        /// The pause between an answer and the same user's next request, as in 2s or 1s..5s
        option("think-time", "TIME");
        /// Cap each think time and tool time of a session, as in 10s [default: as recorded]
        option("max-think", "TIME").allow_hyphen_values(true);
        /// Begin every request with this system prompt, on top of its own tokens
        option("system", "FILE");
        /// Begin every request with the same synthetic system prompt of this many tokens
        option("system-tokens", "N");
    }
}

/// The flags of what is only measured, and never simulated.
pub fn modalities() -> Vec<Arg> {
    flags! {
        "Embeddings, rerank, images and audio":
        /// Texts to embed, or documents to rerank, in each request. --input-tokens is then the length of each
        /// [default: 1 text or 10 documents, or what a dataset's row has]
        option("batch", "N");
        /// Tokens in each synthetic query to rerank by [default: 16]
        option("query-tokens", "N");
        /// Ask for vectors of this length, and accept no other [default: the length in the first replies]
        option("dimensions", "N");
        /// Put this many synthetic images in each prompt. Each is new, so that no cache has seen it
        option("images", "N");
        /// The width and height of each, in pixels [default: 1024x768]
        option("image-size", "WxH");
        /// Their format. A JPEG is about a twelfth of the size of a PNG [default: png]
        choice("image-format", IMAGE_FORMATS).value_name("FORMAT");
        /// The highest word error rate at which a transcript is good. Audio is graded if it has reference text
        /// [default: 20%]
        option("max-wer", "SHARE");
        /// Refuse a dataset with a larger image or audio file than this [default: 25MiB]
        option("max-file-size", "SIZE");
    }
}

fn mix() -> Vec<Arg> {
    flags! {
        "Workload":
        /// Add one class of traffic to a mix, as in 'name=chat weight=3 preset=chat slo=ttft=1s model=lora-a'. It
        /// also takes the flags under Prompts, except --max-think and the system prompt. In a run it may have its own
        /// api, url, batch or images. It may be repeated
        repeated("class", "KEY=VALUE ...");
        /// What to do with a prompt that exceeds the server's context. No prompt is ever trimmed [default: refuse, or send for
        /// embeddings and rerank]
        choice("overlong", OVERLONG).value_name("ACTION");
        /// Show what would be sent, and send nothing
        switch("dry-run");
        /// When to send ignore_eos, which makes every answer as long as was asked. `auto` sends it with synthetic
        /// prompts, if the server has that field [default: auto]
        choice("force-length", FORCE_LENGTH).value_name("WHEN");
        /// Count tokens with this tokenizer.json, Hugging Face model or tiktoken encoding. It makes prompts exact,
        /// and counts answers when the server does not
        option("tokenizer", "NAME|PATH");
        /// The seed of the arrival times, the lengths and, with the run id, the prompts [default: 0]
        option("seed", "N");
        /// Name the run. The name also salts its prompts, so the same name replays the same prompts [default: random]
        option("run-id", "ID");
    }
}

fn grading() -> Vec<Arg> {
    flags! {
        "Grading":
        /// Grade each answer with your own command. It reads one case as JSON, and prints pass, fail or a score
        option("grader-command", "COMMAND");
        /// The lowest score from that command that passes [default: 1]
        option("threshold", "SCORE");
        /// The longest that the command may take for one answer [default: 1m]
        option("grader-timeout", "TIME");
        /// How many copies of the command run at once [default: 2]
        option("grader-jobs", "N");
        /// Grade only this share of the requests, chosen beforehand. Goodput is then an estimate [default: 100%]
        option("quality-sample", "SHARE");
    }
}

pub fn reading() -> Vec<Arg> {
    flags! {
        "Reading a table or a log":
        /// Name the table's columns, as in ttft_ms=first,output_tokens=n, or its values, as in status.DONE=completed
        repeated("map", "FIELD=COLUMN,...");
        /// The file's text encoding [default: by its byte-order mark, else UTF-8, else a guess]
        option("encoding", "NAME");
        /// The file's decimal mark, where 1,234 could mean either
        choice("decimal", DECIMAL_MARKS).value_name("MARK");
        /// The order of the file's dates, where 01/02/2026 could mean either
        choice("dates", DATE_ORDERS).value_name("ORDER");
        /// The time zone of date-times that name none [default: UTC]
        option("utc-offset", "+HH:MM").allow_hyphen_values(true);
        /// Read only the requests with this value in a field or column, as in model=llama-70b or tenant!=internal
        repeated("where", "FIELD=VALUE");
        /// The share of requests that production records hold, as in 100% or 10%, or tail if the slow and failed
        /// ones were favoured [default: what the spans say]
        option("sampling", "SHARE");
        /// What you know that production records cannot show: failures-logged, first-chunk-is-token
        repeated("assume", "FACT,...");
    }
}
