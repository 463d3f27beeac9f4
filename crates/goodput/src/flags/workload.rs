//! The flags that say what is sent and when, for a run and for a simulation.

use app::choices::{ARRIVALS, DATE_ORDERS, DECIMAL_MARKS, FORCE_LENGTH, OVERLONG, PRESETS};
use clap::Arg;

use super::build::{choice, option, repeated, switch};

pub fn all() -> Vec<Arg> {
    [load(), prompts(), mix(), grading(), reading()].concat()
}

fn load() -> Vec<Arg> {
    flags! {
        "Load":
        /// Closed loop: keep this many tasks in flight [default: 4]
        option("concurrency", "N");
        /// Open loop: tasks or conversations a second, however the server keeps up
        option("rate", "R");
        /// How an open loop spaces its tasks [default: poisson]
        choice("arrival", ARRIVALS);
        /// The shape of gamma arrivals: 1 is Poisson, and less is burstier [default: 0.5]
        option("burstiness", "SHAPE");
        /// A rate that goes evenly from one value to another over --duration, as in 2..20
        option("ramp", "FROM..TO");
        /// Rates one after another, each with its length, as in 2:30s,2..10:1m,10:30s
        option("steps", "RATE:TIME,...");
        /// A rate that rises and falls once over --duration, as a day's does [default duration: 24h]
        option("daily", "LOW..HIGH").alias("diurnal");
        /// Random spells of a higher rate, which leave the mean as it is: 5x:2s:20s is five times the rate
        /// for about 2s in every 20s
        option("bursts", "FACTOR:TIME:EVERY");
        /// Replay recorded arrivals and lengths: Azure's, Mooncake's or BurstGPT's format, or any ledger or
        /// log
        option("trace", "FILE");
        /// Replay this many times as fast; --rate sets the speed that gives a mean rate [default: 1]
        option("speed", "FACTOR");
        /// Replay only this stretch, counted from the trace's first row, as in 10m..20m
        option("slice", "START..END");
        /// Cap an open loop. The wait for a slot counts in the latencies
        option("max-in-flight", "N");
        /// Measure this many tasks
        option("requests", "N");
        /// Measure the tasks that fall due in this time, each to its end [default: 30s, or all of a trace or
        /// a small dataset]
        option("duration", "TIME").allow_hyphen_values(true);
        /// Tasks or time before measuring; it also calibrates the prompts. 0 sends nothing extra [default: by
        /// the load]
        option("warmup", "N|TIME").allow_hyphen_values(true);
        /// After --duration, cancel what has not ended within this time [default: follow every task to its
        /// end]
        option("cooldown", "TIME").allow_hyphen_values(true);
        /// The longest that one attempt may take [default: 10m]
        option("timeout", "TIME").allow_hyphen_values(true);
        /// Further attempts for a task that fails. Its latencies still run from when it was due [default: 0]
        option("retries", "N");
        /// The wait before the first retry. It doubles, and a longer Retry-After wins [default: 500ms]
        option("backoff", "TIME").allow_hyphen_values(true);
    }
}

fn prompts() -> Vec<Arg> {
    flags! {
        "Prompts":
        /// Tokens in each prompt, as the server counts them: 512, 100..900, normal:MEAN:SD or
        /// lognormal:MEAN:SD, with :MIN..MAX to bound it [default: 512, or less to fit the context]
        option("input-tokens", "LENGTHS");
        /// Tokens to ask for, in the same forms [default: the file's, else 200, or less to fit the context]
        option("output-tokens", "LENGTHS");
        /// Typical lengths of a kind of traffic
        choice("preset", PRESETS);
        /// Draw both lengths from the rows of a table, trace or log
        option("lengths", "FILE");
        /// Your own prompts: JSON Lines, ShareGPT, an OpenAI batch file, CSV, xlsx, Parquet, or text with one
        /// a line
        option("dataset", "FILE");
        /// Tasks with expected answers, which are sent, timed and graded; `builtin` is a set of 50
        option("quality", "FILE");
        /// For the tasks that name none: exact, contains, regex, number, choice, math, yes-no, json-schema
        /// or command [default: by the form of the expected answer, and usually exact]
        option("grader", "KIND");
        /// Send a dataset's rows as the file has them [default: shuffled by --seed]
        switch("in-order");
        /// Open each of a dataset's prompts with a few words of its own, so that no cache has seen it
        switch("cache-bust");
        /// The share of each synthetic prompt that it has in common with others
        option("prefix-ratio", "SHARE").alias("shared-prefix");
        /// How many different prefixes there are [default: 1]
        option("prefix-groups", "N");
        /// Turns in each conversation, as in 4 or 2..6. Each is a task, and carries the real answers
        /// [default: 1, or all of a ShareGPT dialogue]
        option("turns", "N");
        /// From an answer to the same user's next task, as in 2s or 1s..5s
        option("think-time", "TIME");
        /// Cap each think time and tool time of a session, as in 10s [default: as recorded]
        option("max-think", "TIME").allow_hyphen_values(true);
        /// Begin every request with this system prompt, on top of its own tokens
        option("system", "FILE");
        /// Begin every request with the same made-up system prompt of this many tokens
        option("system-tokens", "N");
    }
}

fn mix() -> Vec<Arg> {
    flags! {
        "Workload":
        /// One class of a mix, as in 'name=chat weight=3 preset=chat slo=ttft=1s model=lora-a', with any flag
        /// of the prompts; may be repeated
        repeated("class", "KEY=VALUE ...");
        /// What to do with prompts that exceed the server's context. None is ever trimmed [default: refuse]
        choice("overlong", OVERLONG);
        /// Show the lengths and the tokens that would be spent, and send nothing
        switch("dry-run");
        /// Send ignore_eos, so that every answer has its full length; auto sends it with synthetic prompts,
        /// unless the server lacks it [default: auto]
        choice("force-length", FORCE_LENGTH);
        /// A tokenizer.json, a Hugging Face name or a tiktoken encoding, for exact prompts and for answers
        /// that the server does not count
        option("tokenizer", "NAME|PATH");
        /// Seeds the arrivals, the lengths and, with the run id, the prompts [default: 0]
        option("seed", "N");
        /// Names the run and salts its prompts. Repeat one to replay a run [default: random]
        option("run-id", "ID");
    }
}

fn grading() -> Vec<Arg> {
    flags! {
        "Grading":
        /// Your own grader. It reads one case as JSON, and prints pass, fail or a score
        option("grader-command", "COMMAND");
        /// The least score of that command's that passes [default: 1]
        option("threshold", "SCORE");
        /// The longest that it may take over one answer [default: 1m]
        option("grader-timeout", "TIME");
        /// How many of it run at once [default: 2]
        option("grader-jobs", "N");
        /// Grade only this share of the tasks, drawn beforehand. The figures are then estimates [default:
        /// 100%]
        option("quality-sample", "SHARE");
    }
}

pub fn reading() -> Vec<Arg> {
    flags! {
        "Reading a table":
        /// Name its columns, as in ttft_ms=first,output_tokens=n, or its values, as in status.DONE=completed
        repeated("map", "FIELD=COLUMN,...");
        /// Its text encoding [default: by its byte-order mark, else UTF-8, else a guess]
        option("encoding", "NAME");
        /// Its decimal mark, where 1,234 could be either
        choice("decimal", DECIMAL_MARKS);
        /// The order of its dates, where 01/02/2026 could be either
        choice("dates", DATE_ORDERS);
        /// The zone of date-times that name none [default: UTC]
        option("utc-offset", "+HH:MM").allow_hyphen_values(true);
    }
}
