//! The options of embeddings, rerank, transcription and images, and which kinds of request each option is for.

use ledger::{Api, ImageFormat, Images};

use super::values::{self, whole};
use crate::{Choices, Options, Result};

pub const IMAGE_FORMATS: Choices<ImageFormat> =
    &[("png", ImageFormat::Png), ("jpeg", ImageFormat::Jpeg), ("jpg", ImageFormat::Jpeg)];

pub(super) const OPTIONS: &[&str] =
    &["batch", "query-tokens", "images", "image-size", "image-format", "max-wer"];
const DEFAULT_IMAGE_SIZE: [u32; 2] = [1024, 768];
const LONGEST_SIDE: u32 = 8192;
/// The images of one request take about 200 MB at this many pixels.
const MOST_PIXELS: u64 = 100_000_000;

/// Options that only some kinds of request have, a test of the API, and the kinds in words.
type Scope = (&'static [&'static str], fn(Api) -> bool, &'static str);

const SCOPES: [Scope; 7] = [
    (&["batch"], Api::is_pooling, "embeddings and rerank"),
    (&["query-tokens"], |api| api == Api::Rerank, "rerank"),
    (&["dimensions"], |api| api == Api::Embeddings, "embeddings"),
    (&["images", "image-size", "image-format"], takes_images, "chat, responses and anthropic"),
    (&["input-tokens", "lengths", "cache-bust"], |api| api != Api::Transcriptions, "requests of text"),
    (
        &["quality", "grader", "grader-command", "max-wer"],
        |api| !api.is_pooling(),
        "requests that are answered with text",
    ),
    (
        &["output-tokens", "preset", "prefix-ratio", "prefix-groups", "turns", "system", "system-tokens"],
        Api::is_generation,
        "requests that generate text",
    ),
];

/// What a class sends besides text, or in its place. Whatever is `None` was not given.
#[derive(Clone, Copy)]
pub struct Modality {
    pub batch: Option<u32>,
    pub query_tokens: Option<u32>,
    pub images: Option<Images>,
    pub max_wer: Option<f64>,
}

impl Modality {
    pub(super) fn read(options: &mut Options) -> Result<Self> {
        let (size, format) =
            (options.get("image-size", image_size)?, options.choice("image-format", IMAGE_FORMATS)?);
        let count = options.get("images", whole::<0, 256>)?;
        let count = count.unwrap_or((size.is_some() || format.is_some()).into());
        let [width, height] = size.unwrap_or(DEFAULT_IMAGE_SIZE);
        if u64::from(count) * u64::from(width) * u64::from(height) > MOST_PIXELS {
            refuse!(
                "--images and --image-size put more than 100 million pixels in a request. Lower one of them"
            );
        }
        let images = Images { count, width, height, format: format.unwrap_or(ImageFormat::Png) };
        Ok(Self {
            batch: options.get("batch", whole::<1, { workload::MAX_BATCH }>)?,
            query_tokens: options.get("query-tokens", whole::<1, 1_000_000>)?,
            images: (count > 0).then_some(images),
            max_wer: options.get("max-wer", values::share)?,
        })
    }
}

pub fn takes_images(api: Api) -> bool {
    matches!(api, Api::Chat | Api::Responses | Api::Anthropic)
}

/// Refuses an option that requests of this API cannot use.
pub(super) fn check(options: &Options, api: Option<Api>) -> Result<()> {
    check_mix(options, [api].into_iter())
}

/// Refuses an option of the run that none of its classes can use.
pub(super) fn check_mix(options: &Options, apis: impl Iterator<Item = Option<Api>> + Clone) -> Result<()> {
    let apis = apis.map(Option::unwrap_or_default);
    for (names, applies, kinds) in SCOPES {
        if let Some(name) = names.iter().find(|name| options.has(name))
            && !apis.clone().any(applies)
        {
            let api = apis.clone().next().unwrap_or_default().key();
            refuse!("--{name} is for {kinds}, and the API is {api}. Leave it out, or change --api");
        }
    }
    Ok(())
}

/// Takes out the run's options that a class of this API does not inherit.
pub(super) fn drop_foreign(run: &mut Options, api: Option<Api>) {
    for (names, ..) in SCOPES.into_iter().filter(|(_, applies, _)| !applies(api.unwrap_or_default())) {
        run.split_off(names);
    }
}

/// A width and a height, or one side of a square.
fn image_size(text: &str) -> std::result::Result<[u32; 2], String> {
    let (width, height) = text.split_once(['x', 'X', '×', '*']).unwrap_or((text, text));
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=LONGEST_SIDE).contains(side));
    let both = side(width).zip(side(height)).map(Into::into);
    both.ok_or_else(|| format!("give a width and a height of up to {LONGEST_SIDE} pixels, as in 1024x768"))
}
