//! `--set KEY=VALUE`.

use std::collections::BTreeMap;

use ledger::{Configuration, Manifest};
use wire::Secrets;

/// With what is left unknown.
pub fn of_run(pairs: &[String], secrets: &mut Secrets) -> Result<BTreeMap<String, Option<String>>, String> {
    let unknown = Manifest::DECLARABLE.into_iter().map(|key| (key.to_owned(), None));
    Ok(unknown.chain(parse(pairs, secrets)?.into_iter().map(|(key, value)| (key, Some(value)))).collect())
}

/// Any secret among the values is added to `secrets`, and masked.
pub fn parse(pairs: &[String], secrets: &mut Secrets) -> Result<BTreeMap<String, String>, String> {
    let mut declared = BTreeMap::new();
    for (position, pair) in (1..).zip(pairs) {
        let split = pair.split_once('=').map(|(key, value)| (Configuration::field(key), value.trim()));
        let (key, value) =
            (split.filter(|(key, value)| !key.is_empty() && !value.is_empty())).ok_or_else(|| {
                format!("--set number {position} needs a key and a value, as in --set precision=fp8")
            })?;
        if matches!(&*key, "devices" | "replicas" | "concurrency")
            && !value.parse::<u32>().is_ok_and(|count| count > 0)
        {
            let hint = if key == "devices" { "; name the kind with --set hardware=H100" } else { "" };
            return Err(format!("--set {key} is a count, as in --set {key}=8{hint}"));
        }
        secrets.add_declared(&key, value);
        declared.insert(key, secrets.redact(value));
    }
    Ok(declared)
}
