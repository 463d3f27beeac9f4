//! The Indexed Job, and a claim for its ledgers.

use serde_json::{Value, json};

use super::shared::Job;
use crate::outcome::yaml;
use crate::spec::values::{self, object_name};
use crate::{Options, Result};

const MOUNT: &str = "/runs";
const CLAIM: &str = "goodput-runs";
/// The id of the Containerfile's user.
const USER: u32 = 65532;

/// The pods that send the shards.
pub struct PodSpec {
    image: String,
    namespace: Option<String>,
    /// The user's own claim for the ledgers.
    volume: Option<String>,
    /// The environment variables that come from Secrets.
    env: Vec<Value>,
    /// The headers among them, in the order of their variables.
    secret_headers: Vec<String>,
}

impl PodSpec {
    pub const OPTIONS: [&str; 5] = ["image", "namespace", "volume", "secret", "secret-header"];

    pub fn read(options: &mut Options, job: &Job) -> Result<Self> {
        let Some(image) = options.text("image") else {
            refuse!("a Job needs --image. Build one from the Containerfile, and push it");
        };
        if job.runs.as_ref().is_some_and(|mount| !mount.starts_with('/')) {
            refuse!("--runs is where the pods mount the volume. Give an absolute path, such as /runs");
        }
        let key = options.text("secret").map(|secret| from_secret("GOODPUT_API_KEY", &secret));
        let (mut env, mut secret_headers) = (Vec::from_iter(key.transpose()?), Vec::new());
        for (number, (header, secret)) in (1..).zip(options.all("secret-header", values::pair)?) {
            env.push(from_secret(&format!("HEADER_{number}"), &secret)?);
            secret_headers.push(header);
        }
        let (namespace, volume) =
            (options.get("namespace", object_name)?, options.get("volume", object_name)?);
        Ok(Self { image, namespace, volume, env, secret_headers })
    }
}

pub fn manifest(job: &Job, pods: &PodSpec) -> String {
    let mount = job.runs.as_deref().unwrap_or(MOUNT);
    // Kubernetes expands $(NAME) in a command, and takes $$ for a dollar.
    let literal = |text: &str| text.replace('$', "$$");
    let mut command: Vec<_> = ["goodput", "run"].map(String::from).into();
    command.extend(job.flags.iter().map(|flag| literal(flag)));
    command.push(format!("--shard=$(JOB_COMPLETION_INDEX)/{}", job.shards));
    command.push(format!("--out={}/$(POD_NAME)", literal(&job.folder(MOUNT))));

    let mut env =
        vec![json!({"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})];
    env.extend(pods.env.clone());
    for (number, header) in (1..).zip(&pods.secret_headers) {
        command.push(format!("--header={}: $(HEADER_{number})", literal(header)));
    }

    let name = name(&job.run_id);
    let labels = json!({"app.kubernetes.io/name": "goodput", "app.kubernetes.io/instance": name});
    let memory = format!("{}Mi", job.mebibytes);
    let container = json!({
        "name": "goodput", "image": pods.image, "command": command, "env": env, "workingDir": mount,
        // A limit on CPU would throttle the timed threads.
        "resources": {"requests": {"cpu": job.cores.to_string(), "memory": memory}, "limits": {"memory": memory}},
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
        "completionMode": "Indexed", "completions": job.shards, "parallelism": job.shards, "backoffLimitPerIndex": 2,
        // Bad flags would be as bad again.
        "podFailurePolicy": {"rules": [{"action": "FailIndex", "onExitCodes": {"operator": "In", "values": [2]}}]},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    });
    let object = |api: &str, kind: &str, name: &str, spec: Value| {
        let mut metadata = json!({"name": name, "labels": {"app.kubernetes.io/name": "goodput"}});
        if let Some(namespace) = &pods.namespace {
            metadata["namespace"] = json!(namespace);
        }
        json!({"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec})
    };
    let storage = json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "10Gi"}}});
    let claim = pods.volume.is_none().then(|| object("v1", "PersistentVolumeClaim", CLAIM, storage));
    let objects: Vec<_> = claim.into_iter().chain([object("batch/v1", "Job", &name, spec)]).collect();
    job.comment(MOUNT) + &yaml(&objects)
}

/// The run id as an object's name, with room for a pod's index.
fn name(run_id: &str) -> String {
    format!("goodput-{}", run_id.to_lowercase().replace(['_', '.'], "-")).trim_end_matches('-').into()
}

/// A variable whose value is in a Secret. No error repeats the reference: it may be the key itself, given by mistake.
fn from_secret(variable: &str, reference: &str) -> Result<Value> {
    let (name, key) = reference.split_once('/').unwrap_or((reference, "api-key"));
    let is_key =
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if !is_key || name.starts_with("sk-") || name.split('.').any(|part| object_name(part).is_err()) {
        refuse!(
            "--secret and --secret-header name a Secret and its key, as in llm-key/api-key. \
             Never give the key itself"
        );
    }
    Ok(json!({"name": variable, "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}))
}
