//! `job`. A real Job controller runs the manifest in `checks/indexed_job.py`.

use std::path::Path;

use serde_json::{Value, json};

use crate::mock::Mock;
use crate::{Place, assert_mentions, bridge};

#[test]
fn the_slurm_script_runs_each_shard_with_the_users_text_intact() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let text = "a 'b' \"c\" $(touch ran) `touch ran`";
    place.write("load.toml", "requests = 6\nwarmup = 0\noutput-tokens = 5");
    let mut job = place.command(&format!(
        "job --shards 2 --format slurm --start-in 0s -- --url {} --config load.toml --run-id r",
        mock.url
    ));
    place.write("job.sh", job.args(["--set", &format!("note={text}")]).output().unwrap().stdout);
    std::fs::remove_file(place.path("load.toml")).unwrap();
    assert_mentions(&std::fs::read_to_string(place.path("job.sh")).unwrap(), &["#SBATCH --array=0-1\n"]);
    for index in ["0", "1"] {
        let path = Path::new(env!("CARGO_BIN_EXE_goodput")).parent().unwrap();
        let mut task = place.prepare("/bin/sh");
        task.arg("job.sh").env("PATH", path).env("SLURM_ARRAY_TASK_ID", index).env("SLURM_JOB_ID", "7");
        assert!(task.output().unwrap().status.success());
    }
    let merged = place.json("merge goodput-runs/r --out goodput-runs/r/merged");
    assert_eq!((bridge(&merged)[1], &merged["configuration"]["note"]), (6, &json!(text)));
}

#[test]
fn the_job_refers_to_its_secrets_and_holds_none() {
    let place = Place::new().with("GOODPUT_API_KEY", "sk-of-this-shell");
    let job = "job --shards 3 --image i --volume v --secret llm/key --secret-header X-Team=team -- --url http://llm:8000";
    let yaml = String::from_utf8(place.output(&format!("{job} --model $(HOME)")).stdout).unwrap();
    let object: Value = serde_saphyr::from_str(&yaml).unwrap();
    let container = &object["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(
        container["env"][1],
        json!({"name": "GOODPUT_API_KEY", "valueFrom": {"secretKeyRef": {"name": "llm", "key": "key"}}})
    );
    assert_mentions(
        &container["command"].to_string(),
        &["\"$$(HOME)\"", "--header=X-Team: $(HEADER_1)", "--run-id=", "--start-at="],
    );
    assert!(!yaml.contains("sk-of"));

    for (flags, phrase) in [
        ("-H Authorization:hunter22", "secret"),
        ("--url http://me:hunter22@other:8000", "secret"),
        (r#"--extra-body {"api_key":"hunter22"}"#, "secret"),
        ("--metrics http://llm/m?token=hunter22%2F", "secret"),
        ("--out x", "--runs"),
        ("--concurrency 2", "3 shards"),
    ] {
        let error = place.error(&format!("{job} {flags}"), 2);
        assert!(error.contains(phrase) && !error.contains("hunter22"), "{error}");
    }
}

#[test]
fn each_shard_prints_its_report_as_the_flags_and_the_config_file_say() {
    let place = Place::new();
    place.write("shared.toml", "lang = 'zh'");
    let output = place.output("job --shards 2 --format slurm --config shared.toml -- --url llm:8000 --json");
    assert_mentions(
        &String::from_utf8(output.stdout).unwrap(),
        &["goodput run '--lang=zh' --url llm:8000 --json"],
    );
}
