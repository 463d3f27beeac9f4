//! The Indexed Job, and a claim for its ledgers.

use serde_json::{Value, json};

use super::Job;
use crate::output;

const MOUNT: &str = "/runs";
const CLAIM: &str = "goodput-runs";
/// That of the Containerfile's user.
const USER: u32 = 65532;

pub(super) fn manifest(job: &Job) -> Result<String, String> {
    let (args, pods) = (job.args, &job.args.pods);
    let image =
        pods.image.as_deref().ok_or("a Job needs --image. Build one from the Containerfile, and push it")?;
    let mount = args.runs.as_deref().unwrap_or(MOUNT);
    if !mount.starts_with('/') {
        return Err("--runs is where the pods mount the volume. Give an absolute path, such as /runs".into());
    }
    // Kubernetes expands $(NAME) in a command, and takes $$ for a dollar.
    let literal = |text: &str| text.replace('$', "$$");
    let mut command: Vec<_> = ["goodput", "run"].map(String::from).into();
    command.extend(job.flags.iter().map(|flag| literal(flag)));
    command.push(format!("--shard=$(JOB_COMPLETION_INDEX)/{}", args.shards));
    command.push(format!("--out={}/$(POD_NAME)", literal(&job.folder(MOUNT))));

    let mut env =
        vec![json!({"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})];
    env.extend(pods.secret.as_deref().map(|secret| from_secret("GOODPUT_API_KEY", secret)).transpose()?);
    for (number, (header, secret)) in (1..).zip(&pods.secret_header) {
        env.push(from_secret(&format!("HEADER_{number}"), secret)?);
        command.push(format!("--header={}: $(HEADER_{number})", literal(header)));
    }

    let name = name(&job.run_id);
    let labels = json!({"app.kubernetes.io/name": "goodput", "app.kubernetes.io/instance": name});
    let memory = format!("{}Mi", job.mebibytes());
    let container = json!({
        "name": "goodput", "image": image, "command": command, "env": env, "workingDir": mount,
        // A limit on CPU would throttle the timed threads.
        "resources": {"requests": {"cpu": args.cores.to_string(), "memory": memory}, "limits": {"memory": memory}},
        "volumeMounts": [{"name": "runs", "mountPath": mount}],
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    });
    let spread = json!({
        "maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": labels},
    });
    let pod = json!({
        "restartPolicy": "Never", "automountServiceAccountToken": false, "containers": [container],
        "securityContext": {"runAsNonRoot": true, "runAsUser": USER, "fsGroup": USER, "seccompProfile": {"type": "RuntimeDefault"}},
        "topologySpreadConstraints": [spread],
        "volumes": [{"name": "runs", "persistentVolumeClaim": {"claimName": pods.volume.as_deref().unwrap_or(CLAIM)}}],
    });
    let spec = json!({
        "completionMode": "Indexed", "completions": args.shards, "parallelism": args.shards, "backoffLimitPerIndex": 2,
        // Bad flags would be as bad again.
        "podFailurePolicy": {"rules": [{"action": "FailIndex", "onExitCodes": {"operator": "In", "values": [2]}}]},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    });
    let object = |api: &str, kind: &str, name: &str, spec: Value| {
        let mut metadata = json!({"name": name, "labels": {"app.kubernetes.io/name": "goodput"}});
        pods.namespace.iter().for_each(|namespace| metadata["namespace"] = json!(namespace));
        json!({"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec})
    };
    let storage = json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "10Gi"}}});
    let claim = pods.volume.is_none().then(|| object("v1", "PersistentVolumeClaim", CLAIM, storage));
    let objects: Vec<_> = claim.into_iter().chain([object("batch/v1", "Job", &name, spec)]).collect();
    Ok(job.advice(MOUNT) + &output::yaml(&objects))
}

/// The run id as an object's name, with room for a pod's index.
fn name(run_id: &str) -> String {
    format!("goodput-{}", run_id.to_lowercase().replace(['_', '.'], "-")).trim_end_matches('-').into()
}

/// The reference is not repeated: it may be the key itself, given by mistake.
fn from_secret(variable: &str, reference: &str) -> Result<Value, String> {
    let (name, key) = reference.split_once('/').unwrap_or((reference, "api-key"));
    let is_key =
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if !is_key
        || name.starts_with("sk-")
        || name.split('.').any(|part| crate::values::object_name(part).is_err())
    {
        return Err("--secret and --secret-header name a Secret and its key, as in llm-key/api-key. Never give the key itself".into());
    }
    Ok(json!({"name": variable, "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}))
}
