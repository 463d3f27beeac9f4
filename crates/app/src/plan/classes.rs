//! Each class of a workload, with its dataset read and its grader made.

use std::collections::BTreeMap;
use std::sync::Arc;

use import::{Grading, Reader};
use ledger::{Api, Caveat};
use workload::{Check, Class, Command, Gate, GraderKind, LengthDistribution, Rows, Source, Trace};

use super::inputs;
use super::load::Defaults;
use crate::Result;
use crate::spec::{ClassSpec, ForceLength, Modality, PRESETS, Preset, PromptSource, WorkloadSpec};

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
            "--grader-command would grade nothing, since every request has another grader. Remove one of \
             the two"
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
    let usual = spec.grader.or(has_command.then_some(GraderKind::Command));
    // Where no class has expected answers, the command grades whatever is sent.
    let is_graded = matches!(spec.source, PromptSource::Quality(_))
        || has_command && !run.has_expected_answers()
        || run.grades_calls(spec);
    let Modality { batch, query_tokens, images, max_wer } = spec.modality;
    let seed = (!spec.in_order).then_some(run.seed);
    let source = match &spec.source {
        _ if let Some(api) = spec.api.filter(|api| !api.is_generation()) => {
            inputs::source(spec, api, seed, reader)?
        }
        PromptSource::Synthetic | PromptSource::Agents => Source::Synthetic,
        PromptSource::Lengths(path) => Source::Paired(Arc::new(reader.lengths(path)?)),
        PromptSource::Dataset(path) | PromptSource::Quality(path) => {
            let dataset = reader.dataset(path, is_graded.then_some(Grading { usual, has_command }))?;
            let mut kinds = dataset.items.iter().map(|item| item.check.as_ref().map(Check::kind));
            if let (None, Some(Some(first))) = (usual, kinds.next())
                && kinds.all(|kind| kind == Some(first))
            {
                defaults.choose("--grader", first.name());
            }
            Source::Rows(Rows::new(Arc::new(dataset), seed, spec.cache_bust))
        }
    };
    let is_graded = match spec.api {
        Some(Api::Transcriptions) => has_command || inputs::has_references(spec, &source, reader, defaults)?,
        _ => is_graded && spec.is_generation(),
    };
    if max_wer.is_some() && !is_graded {
        refuse!("--max-wer has nothing to grade. Give audio with its reference text, or leave it out");
    }
    let is_real = matches!(source, Source::Rows(_)) || is_graded;
    let query_tokens = match (spec.api, &source) {
        (Some(Api::Rerank), Source::Rows(_)) => query_tokens.unwrap_or(inputs::QUERY_TOKENS),
        (Some(Api::Rerank), _) => {
            query_tokens.unwrap_or_else(|| defaults.choose("--query-tokens", inputs::QUERY_TOKENS))
        }
        _ => 0,
    };
    Ok(Class {
        name: spec.name.clone(),
        api: spec.api.filter(|api| !api.is_generation()),
        batch: inputs::batch(spec.api, batch, &source, defaults),
        query_tokens,
        images,
        calibration: None,
        context: None,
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
        sessions: (spec.source == PromptSource::Agents)
            .then(|| Trace::of_agent_preset(run.seed, None).into()),
        think: spec.think_time,
        gate: is_graded.then_some(Gate {
            command,
            threshold: run.grading.threshold,
            max_wer: max_wer.unwrap_or(Gate::DEFAULT_MAX_WER),
            sample: run.grading.sample,
            tools: (usual == Some(GraderKind::ToolCall)).then(Arc::default),
        }),
    })
}

/// The distributions whose bounds move their mean. A preset's mean is documented as it is drawn.
pub fn shifted_means(spec: &WorkloadSpec) -> Vec<Caveat> {
    let is_preset = |text: &String| {
        PRESETS
            .iter()
            .any(|(_, preset)| matches!(preset, Preset::Lengths(both) if both.contains(&text.as_str())))
    };
    let given =
        spec.classes.iter().flat_map(|class| [&class.input_tokens, &class.output_tokens, &class.turns]);
    let by_text: BTreeMap<_, _> = given.flatten().map(|lengths| (lengths.to_string(), lengths)).collect();
    let own = by_text.into_iter().filter(|(text, _)| !is_preset(text));
    own.filter_map(|(distribution, it)| Some(Caveat::ShiftedMean { distribution, mean: it.shifted_mean()? }))
        .collect()
}

/// Refuses a class in which most answers could not pass within their limit on output.
pub fn check_room(class: &Class) -> Result<()> {
    let (Some(rows), Some((row, limit))) = (class.rows(), class.unanswerable().next()) else { return Ok(()) };
    let count = class.unanswerable().count() as u64;
    if count * 2 > rows.count() {
        refuse!(
            "{}, row {row}: the expected answer is longer than the output limit of {limit} tokens, so no answer \
             could pass. That holds for {}. Raise --output-tokens",
            rows.dataset.file.path,
            words::rows(count)
        );
    }
    Ok(())
}

/// Whether any of a class's answers is graded by its tool calls.
pub fn grades_calls(class: &Class) -> bool {
    let mut items = class.rows().into_iter().flat_map(|rows| &rows.dataset.items);
    class.gate.as_ref().is_some_and(|gate| {
        gate.tools.is_some() || items.any(|it| matches!(it.check, Some(Check::ToolCall(_))))
    })
}

/// Refuses images, audio and the like that this API would not be sent, or not in its own form.
pub fn check_media(class: &Class, api: Api) -> Result<()> {
    if class.images.is_some() && !crate::spec::takes_images(api) {
        refuse!("the {} API takes no images. Give --api chat, or leave out --images", api.key());
    }
    let Some(Rows { dataset, .. }) = class.rows() else { return Ok(()) };
    let is_sent = |kind: &str| match api {
        Api::Chat => true,
        Api::Responses | Api::Anthropic => kind == "image_url" || !kind.ends_with("_url"),
        _ => false,
    };
    for item in &dataset.items {
        let mut kinds = item.media().map(|part| part["type"].as_str().unwrap_or_default());
        if let Some(kind) = kinds.find(|kind| !is_sent(kind)) {
            refuse!(
                "{}, row {}: it has a part of the type `{kind:.40}`, which this API does not take. Give --api chat, \
                 or remove the part",
                dataset.file.path,
                item.row
            );
        }
    }
    Ok(())
}
