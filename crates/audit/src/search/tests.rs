mod aimed;

use super::*;

const TERMS: SearchTerms = SearchTerms {
    require: 0.99,
    counted: ledger::Counted::Requests,
    start: 1.0,
    ceiling: 1000.0,
    budget_ns: Nanos::from_secs(1800),
    is_fixed: false,
    duration_ns: None,
    is_aimed: false,
};

/// Plays a search against a server that is a function from a trial to its attainment. Each request takes a second.
fn play(axis: Axis, terms: SearchTerms, server: impl Fn(Trial) -> f64) -> (Search, Vec<Trial>) {
    let (mut search, mut trials) = (Search::new(axis, terms), Vec::new());
    while let Some(trial) = search.next() {
        let (seconds, attainment) = (trial.length.secs(), server(trial));
        let tasks = (trial.load * seconds).round();
        let seen = Observation {
            tasks,
            effective_tasks: tasks,
            near_misses: Default::default(),
            attainment: [attainment.abs(); 2],
            percentiles: Vec::new(),
            falls_behind: attainment < 0.0,
            is_ruled_out: false,
            window_seconds: seconds,
            spent_seconds: seconds,
            mean_e2e_seconds: Some(1.0),
            ..Default::default()
        };
        search.record(trial.load, trial.purpose, seen);
        trials.push(trial);
    }
    (search, trials)
}

fn ends(search: &Search) -> [Option<f64>; 2] {
    let (low, high) = search.bracket();
    [low, high].map(|end| end.map(|end| end.load))
}

fn cliff(at: f64) -> impl Fn(Trial) -> f64 {
    move |trial| if trial.load <= at { 1.0 } else { 0.5 }
}

#[test]
fn from_any_start_it_narrows_to_five_percent_and_confirms() {
    for (start, truth) in [(1.0, 37.3), (500.0, 37.3), (37.3, 37.3), (0.01, 0.9), (8.0, 999.0)] {
        let (search, trials) = play(Axis::Rate, SearchTerms { start, ..TERMS }, cliff(truth));
        let [passes, fails] = ends(&search).map(Option::unwrap);
        assert!(
            passes <= truth && truth < fails && fails <= passes * 1.05,
            "{passes} to {fails} for {truth}"
        );
        assert_eq!(trials[0].load, start);
        assert_eq!(trials.last().map(|last| (last.load, last.purpose)), Some((passes, Purpose::Confirm)));
    }
}

#[test]
fn a_concurrency_is_narrowed_to_its_neighbour() {
    assert_eq!(ends(&play(Axis::Concurrency, TERMS, cliff(11.0)).0), [Some(11.0), Some(12.0)]);
    assert_eq!(
        ends(&play(Axis::Concurrency, SearchTerms { start: 6.0, ..TERMS }, cliff(0.0)).0),
        [None, Some(1.0)]
    );
}

#[test]
fn a_backlog_that_grows_fails_a_load_whose_tasks_are_all_good() {
    let (search, _) = play(Axis::Rate, TERMS, |trial| if trial.load <= 10.0 { 1.0 } else { -1.0 });
    assert!(matches!(ends(&search), [Some(9.52..=10.0), Some(10.0..10.5)]));
}

#[test]
fn an_answer_that_is_not_confirmed_is_given_up() {
    let (search, trials) = play(Axis::Rate, TERMS, |trial| {
        cliff(if trial.purpose == Purpose::Confirm { 18.0 } else { 20.0 })(trial)
    });
    assert!(matches!(ends(&search), [Some(17.1..=18.0), _]), "{:?}", ends(&search));
    assert!(trials.iter().filter(|trial| trial.purpose == Purpose::Confirm).count() > 1);
}

/// Attainment falls so slowly that no trial near 20 a second is conclusive.
#[test]
fn inconclusive_trials_are_lengthened_within_the_budget_unless_the_length_is_fixed() {
    let gentle = |trial: Trial| 1.0 - trial.load / 2000.0;
    let (search, trials) = play(Axis::Rate, TERMS, gentle);
    assert!(matches!(ends(&search), [Some(19.0..=20.0), Some(20.0..=21.0)]));
    assert!(trials.iter().any(|trial| trial.purpose == Purpose::Lengthen) && search.seconds_left() >= 0.0);

    let duration = Nanos::from_secs(7);
    let (search, trials) =
        play(Axis::Rate, SearchTerms { is_fixed: true, duration_ns: Some(duration), ..TERMS }, gentle);
    assert!(matches!(ends(&search), [Some(19.0..=20.0), Some(20.0..=21.0)]));
    assert!(trials.iter().all(|trial| trial.length == duration && trial.purpose != Purpose::Lengthen));
}

#[test]
fn an_slo_that_one_request_alone_misses_ends_the_search_early() {
    let (search, trials) = play(Axis::Rate, SearchTerms { start: 64.0, ..TERMS }, |_| 0.0);
    assert_eq!(
        trials.iter().map(|trial| trial.purpose).collect::<Vec<_>>(),
        [Purpose::Bracket, Purpose::Bracket, Purpose::Alone]
    );
    assert!(search.fails_alone());
}

#[test]
fn no_load_above_the_ceiling_is_sent() {
    let (search, trials) = play(Axis::Rate, SearchTerms { ceiling: 50.0, ..TERMS }, |_| 1.0);
    assert_eq!(ends(&search), [Some(50.0), None]);
    assert!(trials.iter().all(|trial| trial.load <= 50.0));
}

#[test]
fn long_passes_do_not_outvote_a_confirmation_that_fails() {
    let mut search = Search::new(Axis::Rate, TERMS);
    let seen = |tasks: f64, share: f64| Observation {
        tasks,
        effective_tasks: tasks,
        attainment: [share; 2],
        window_seconds: tasks,
        ..Observation::default()
    };
    search.record(1.0, Purpose::Bracket, seen(100_000.0, 1.0));
    search.record(1.0, Purpose::Confirm, seen(100.0, 0.8));
    assert_eq!(ends(&search), [None, Some(1.0)]);
}

#[test]
fn a_trial_with_no_verdicts_ends_the_search() {
    let mut search = Search::new(Axis::Rate, TERMS);
    search.record(
        8.0,
        Purpose::Bracket,
        Observation { tasks: 80.0, attainment: [0.0, 1.0], ..Observation::default() },
    );
    assert_eq!(search.next(), None);
}
