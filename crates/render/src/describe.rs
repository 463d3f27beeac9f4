//! A run's settings in words, the same before it starts and in its report.

use audit::{Promise, Scope};
use ledger::{Arrival, Load, Manifest, Pattern, StopRule, Warmup};
use words::{Text, all_of, label, tasks};

pub(crate) fn promise(promise: &Promise) -> Text {
    let limits =
        promise.limits.limits().map(|(metric, limit)| Text::plain(format!("{} ≤ {limit}", metric.key())));
    all_of(limits.chain((promise.scope == Scope::LatencyAndQuality).then(label::passes_quality)))
}

pub fn server(manifest: &Manifest) -> Text {
    let software = manifest.configuration().get("server").map_or_else(label::unknown_software, Text::plain);
    label::served(&manifest.target.model, software, &manifest.target.url)
}

pub fn load(load: &Load) -> Text {
    let stop = match load.stop {
        StopRule::Requests(count) => tasks(count),
        StopRule::Duration(length) => Text::plain(length.to_string()),
    };
    let warmup = match load.warmup {
        warmup if warmup.is_none() => label::no_warmup(),
        Warmup::Requests(count) => label::a_warmup(tasks(count)),
        Warmup::Duration(length) => label::a_warmup(length.to_string()),
    };
    label::load_is(pattern(load.pattern), stop, warmup, load.timeout_ns.to_string(), load.retries)
}

fn pattern(pattern: Pattern) -> Text {
    match pattern {
        Pattern::Closed { concurrency } => label::closed_loop(concurrency),
        Pattern::Open { rate, arrival, max_in_flight } => {
            let arrival = match arrival {
                Arrival::Poisson => label::poisson(),
                Arrival::Constant => label::constant(),
                Arrival::Gamma { shape } => label::gamma(shape.to_string()),
            };
            let open = label::open_loop(rate.to_string(), arrival);
            max_in_flight.map_or(open.clone(), |cap| label::capped(open, cap))
        }
    }
}
