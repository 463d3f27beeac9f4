//! Each class of a workload, with its dataset read and its grader made.

use std::sync::Arc;

use import::{Grading, Reader};
use workload::{Check, Class, Command, Gate, GraderKind, LengthDistribution, Rows, Source};

use super::load::Defaults;
use crate::Result;
use crate::spec::{ClassSpec, ForceLength, PromptSource, WorkloadSpec};

/// Lengths that nothing gives are chosen later, when the server's context is known.
pub fn read(spec: &WorkloadSpec, reader: &mut Reader, defaults: &mut Defaults) -> Result<Vec<Class>> {
    let mut classes = Vec::new();
    for class in &spec.classes {
        classes.push(build(class, spec, reader, defaults).map_err(|error| match &class.name {
            Some(name) => invalid!("class {name}: {error}"),
            None => error,
        })?);
    }
    let needs_command = |class: &Class| {
        class.gate.is_some()
            && class.rows().is_none_or(|rows| rows.dataset.items.iter().any(|item| item.check.is_none()))
    };
    if spec.grading.command.is_some() && !classes.iter().any(needs_command) {
        refuse!(
            "--grader-command would grade nothing, since every task has another grader. Leave out one of them"
        );
    }
    Ok(classes)
}

fn build(
    spec: &ClassSpec,
    run: &WorkloadSpec,
    reader: &mut Reader,
    defaults: &mut Defaults,
) -> Result<Class> {
    let command = run.grading.command.clone().map(|line| Command::new(line, run.grading.timeout));
    let has_command = command.is_some();
    let usual = spec.grader.unwrap_or(if has_command { GraderKind::Command } else { GraderKind::Exact });
    // Where no class has expected answers, the command grades whatever is sent.
    let is_graded =
        matches!(spec.source, PromptSource::Quality(_)) || has_command && !run.has_expected_answers();
    let source = match &spec.source {
        PromptSource::Synthetic => Source::Synthetic,
        PromptSource::Lengths(path) => Source::Paired(Arc::new(reader.lengths(path)?)),
        PromptSource::Dataset(path) | PromptSource::Quality(path) => {
            let dataset = reader.dataset(path, is_graded.then_some(Grading { usual, has_command }))?;
            let is_all_exact = dataset.items.iter().all(|item| matches!(item.check, Some(Check::Exact(_))));
            if is_all_exact && spec.grader.is_none() {
                defaults.choose("--grader", usual.name());
            }
            Source::Rows(Rows::new(Arc::new(dataset), (!spec.in_order).then_some(run.seed), spec.cache_bust))
        }
    };
    let is_real = matches!(source, Source::Rows(_)) || is_graded;
    let class = Class {
        name: spec.name.clone(),
        weight: spec.weight,
        model: spec.model.clone(),
        slo: spec.slo.clone(),
        source,
        input_is_given: spec.input_tokens.is_some(),
        output_is_given: spec.output_tokens.is_some(),
        input: spec.input_tokens.clone().unwrap_or(LengthDistribution::fixed(1)),
        output: spec.output_tokens.clone().unwrap_or(LengthDistribution::fixed(1)),
        ends_naturally: is_real && run.force_length != ForceLength::Always,
        prefix: spec.prefix,
        turns: spec.turns.clone(),
        think: spec.think_time,
        gate: is_graded.then_some(Gate {
            command,
            threshold: run.grading.threshold,
            sample: run.grading.sample,
        }),
    };
    if is_graded && class.has_turns() {
        refuse!("a graded task is one request, and these are conversations. Add --turns 1");
    }
    Ok(class)
}
