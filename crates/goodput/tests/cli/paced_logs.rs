//! Made-up logs of a server whose capacity is known, at any request rate.

use crate::Place;

const HEADER: &str = "task_id,submitted_s,first_token_s,completed_s,status,input_tokens,output_tokens\n";

/// 100 s of evenly spaced requests, of 500 tokens in and 100 out. `misses` in each hundred wait 3 s and not 0.2 s.
pub fn log(rate: u32, misses: u32) -> String {
    let rows = (0..rate * 100).map(|at| {
        let sent = f64::from(at) / f64::from(rate);
        let first = sent + if at * 37 % 100 < misses { 3.0 } else { 0.2 } + f64::from(at % 7) * 1e-3;
        format!("r{at},{sent:.4},{first:.4},{:.4},completed,500,100\n", first + 2.0)
    });
    rows.fold(HEADER.to_owned(), |all, row| all + &row)
}

/// A folder with a log for each rate. Above `capacity`, half the requests miss a TTFT of 1 s.
pub fn sweep(place: &Place, name: &str, rates: &[u32], capacity: u32) {
    std::fs::create_dir(place.path(name)).unwrap();
    for &rate in rates {
        place.write(&format!("{name}/qps{rate}.csv"), log(rate, if rate > capacity { 50 } else { 0 }));
    }
}
