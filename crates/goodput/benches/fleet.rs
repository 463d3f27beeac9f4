//! How many times faster than real time a fleet is simulated, on one core and with no ledger.
//!
//! usage: cargo bench --bench fleet -- PROFILE TRACE

use std::path::Path;
use std::time::Instant;

use fleet::{Client, Fitted, Fleet, Platform, Request, Router, Sample};
use ledger::{InputTokens, Nanos, OutputTokens};

const REPLICAS: u32 = 4;
const ROUNDS: usize = 21;

fn main() {
    let paths: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [profile, trace] = &paths[..] else { panic!("usage: cargo bench --bench fleet -- PROFILE TRACE") };
    let fitted: Fitted = serde_json::from_slice(&std::fs::read(profile).unwrap()).unwrap();
    let trace = import::Reader::default().trace(Path::new(trace)).unwrap();
    let request = |row: &workload::TraceRow| Request {
        due: row.at - trace.rows[0].at,
        input: InputTokens(row.input.unwrap()),
        output: OutputTokens(row.output.unwrap()),
        ..Request::default()
    };
    let requests: Vec<_> = trace.rows.iter().map(request).collect();
    for router in [Router::Random, Router::RoundRobin, Router::LeastOutstanding] {
        let fleet = Fleet::fixed(fitted.replica, Platform { router, ..Platform::DEFAULT }, REPLICAS);
        let time = |seed: usize| {
            let sample = Sample {
                requests: requests.clone(),
                window: [Nanos::ZERO, trace.length()],
                seed: seed as u64,
                client: Client { timeout: Nanos::from_secs(600), ..Client::default() },
                ..Sample::default()
            };
            let began = Instant::now();
            let played = fleet.play(&sample);
            assert!(played.served.iter().all(|served| served.last_token.is_some()));
            began.elapsed()
        };
        let mut times: Vec<_> = (0..ROUNDS).map(time).collect();
        times.sort();
        let median = times[ROUNDS / 2];
        println!(
            "{router:?}: {} requests in {median:.1?}, {:.0} times real time",
            requests.len(),
            trace.length().secs() / median.as_secs_f64()
        );
    }
}
