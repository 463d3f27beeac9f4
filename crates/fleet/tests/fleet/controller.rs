use serde_json::Value;

/// Recorded from a real kube-controller-manager, whose pods and metrics were scripted.
const TRACES: &str = include_str!("../traces/controller-1.34.3.jsonl");

#[test]
fn every_decision_of_the_real_controller_follows_from_its_inputs() {
    let mut decisions = 0;
    for line in TRACES.lines() {
        let mut trace: Value = serde_json::from_str(line).unwrap();
        let syncs = trace["syncs"].as_array_mut().unwrap().iter_mut();
        let real: Vec<_> = syncs
            .map(|sync| sync.as_object_mut().unwrap().remove("set").unwrap().as_u64().unwrap() as u32)
            .collect();
        assert_eq!(goodput_fleet::hpa::replay(&trace).unwrap().replicas, real, "{}", trace["name"]);
        decisions += real.len();
    }
    assert_eq!(decisions, 481);
}
