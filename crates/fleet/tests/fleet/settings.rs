//! Which settings `tune` measures, where each capacity is known.

use std::sync::atomic::AtomicBool;

use goodput_fleet::{
    Costs, Dimension, Fleet, Measurement, NextSearch, Observed, Platform, Profile, Recording, Request,
    Sample, Setting, Settings, Slos, Tuner,
};
use ledger::{Arrival, Axis, InputTokens, Nanos, OutputTokens};
use workload::Schedule;

fn tuner(dimensions: Vec<Dimension>, settings: Vec<Setting>) -> Tuner {
    Tuner::new(
        dimensions,
        settings,
        Axis::Rate,
        Slos::new(["ttft=1s,tpot=50ms".parse().unwrap()], Nanos::MAX),
        0.99,
    )
}

/// Eight values by six, of two settings that the model does not know.
fn unknown_grid() -> Tuner {
    let setting = |at: usize| Setting { places: vec![at / 6, at % 6], known: Settings::default(), gpus: 1.0 };
    let dimensions = [8, 6].map(|values| Dimension { values, is_ordered: true, is_known: false });
    tuner(dimensions.into(), (0..48).map(setting).collect())
}

/// Runs a tuning to its end. `capacity` is `None` for a server that fails, and 0 for one that holds no load.
fn searches(tuner: &mut Tuner, capacity: impl Fn(NextSearch) -> Option<f64>) -> Vec<NextSearch> {
    let next = || {
        let next = tuner.next(true, &AtomicBool::new(false))?;
        let found = capacity(next)
            .map(|load| Measurement { capacity: (load > 0.0).then_some([load; 2]), recordings: Vec::new() });
        tuner.record(next.setting, next.is_fresh, found);
        Some(next)
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn a_few_searches_come_near_the_top_of_a_hill_and_the_last_is_on_fresh_traffic() {
    let hill =
        |at: usize| 10.0 - 0.12 * ((at / 6) as f64 - 6.0).powi(2) - 0.15 * ((at % 6) as f64 - 1.0).powi(2);
    let mut tuner = unknown_grid();
    let made = searches(&mut tuner, |next| Some(hill(next.setting)));
    let (winner, last) = (tuner.winner().unwrap(), made[made.len() - 1]);
    assert!(hill(winner) >= 9.7 && made.len() <= 48 / 5, "{made:?}");
    assert_eq!((last.setting, last.is_fresh), (winner, true));
}

#[test]
fn values_that_are_added_later_are_measured() {
    let mut tuner = unknown_grid();
    let capacity = |at: usize| 1.1f64.powi(at as i32 / 6);
    for (setting, is_fresh) in (0..12).map(|at| (at, false)).chain([(11, true)]) {
        let found = Measurement { capacity: Some([capacity(setting); 2]), recordings: Vec::new() };
        tuner.record(setting, is_fresh, Some(found));
    }
    tuner.carry_over();
    searches(&mut tuner, |next| Some(capacity(next.setting)));
    assert_eq!(tuner.winner().unwrap() / 6, 7);
}

#[test]
fn a_leader_that_fails_on_fresh_traffic_gives_way_and_a_hopeless_grid_is_given_up() {
    let settings =
        (0..3).map(|at| Setting { places: vec![at], known: Settings::default(), gpus: [1.0, 1.0, 4.0][at] });
    for on_fresh_traffic in [None, Some(0.0), Some(2.0)] {
        let mut few = tuner(
            vec![Dimension { values: 3, is_ordered: false, is_known: false }],
            settings.clone().collect(),
        );
        // The third holds the most load, and the least for each GPU.
        let capacity = |it: NextSearch| {
            if it.is_fresh && it.setting == 1 { on_fresh_traffic } else { Some([8.0, 9.0, 20.0][it.setting]) }
        };
        let made = Vec::from_iter(searches(&mut few, capacity).iter().map(|it| it.setting));
        assert_eq!((made, few.winner()), (vec![0, 1, 2, 1, 0], Some(0)));
    }
    let mut broken = unknown_grid();
    assert_eq!((searches(&mut broken, |_| None).len(), broken.winner()), (14, None));
}

/// A request takes a slot for about half a second, so one or two slots hold far less than eight.
#[test]
fn the_runs_of_one_setting_show_that_others_are_hopeless() {
    let slots = [1, 2, 3, 4, 8, 12, 16, 24];
    let known = |at: usize| Settings { slots: Some(slots[at]), ..Settings::default() };
    let settings = (0..8).map(|at| Setting { places: vec![at], known: known(at), gpus: 1.0 });
    let mut tuner =
        tuner(vec![Dimension { values: 8, is_ordered: true, is_known: true }], settings.collect());
    let costs_ms = Costs { step: 10.0, prefill_per_token: 0.1, decode_per_sequence: 0.4, ..Costs::default() };
    let fleet = Fleet::fixed(known(4).over(Profile { costs_ms, ..Profile::default() }), Platform::DEFAULT, 1);
    let recordings = [2.0, 9.0].map(|rate| {
        let times = (0..150).zip(Schedule::steady(rate, Arrival::Poisson, 1).arrivals());
        let request = |(at, due): (u32, Nanos)| Request {
            due,
            session: at,
            input: InputTokens(100 + at * 7 % 200),
            output: OutputTokens(40),
            ..Request::default()
        };
        let sample = Sample {
            requests: times.map(request).collect(),
            window: [Nanos::ZERO, Nanos::MAX],
            ..Sample::default()
        };
        let played = fleet.play(&sample);
        let seen = played
            .served
            .iter()
            .map(|it| Some(Observed { first_token: it.first_token?, last_token: it.last_token? }));
        let mut recording =
            Recording::new(rate.to_string(), played.requests.iter().copied().zip(seen).collect(), None);
        recording.settings = known(4);
        recording
    });
    tuner.record(4, false, Some(Measurement { capacity: Some([9.0; 2]), recordings: recordings.into() }));
    assert!(tuner.next(true, &AtomicBool::new(false)).unwrap().setting > 4);
    let shares = tuner.expected_shares().unwrap();
    assert!(shares[1] < 0.6 && shares[6] > 1.1, "{shares:?}");
}
