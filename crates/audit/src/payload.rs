//! What completed requests carried besides a prompt: a batch, audio or images, and the time that uploading it took.

use ledger::{CountSource, Ending, Metric, Nanos, Task};
use serde::Serialize;

use crate::Distribution;
use crate::samples::Samples;

/// The batches, audio and images of the completed requests. What does not apply is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Payload {
    pub mean_inputs: Option<f64>,
    /// Null also if the vectors are not all of one length.
    pub dimensions: Option<u32>,
    pub mean_audio_seconds: Option<f64>,
    /// Each request's end-to-end time over the length of its audio.
    pub real_time_factor: Option<Distribution>,
    /// The server's count of the input less an estimate of the text's, for each image.
    pub tokens_per_image: Option<f64>,
    pub mean_upload_bytes: Option<f64>,
    /// The time spent uploading, as a share of the latency `upload_share_of`.
    pub upload_share: Option<f64>,
    pub upload_share_of: Option<Metric>,
    /// The requests that `tokens_per_image` rests on.
    #[serde(skip)]
    pub(crate) with_images: u64,
}

#[derive(Default)]
pub(crate) struct PayloadTally {
    inputs: Quotient,
    /// The least and the most.
    dimensions: Option<[u32; 2]>,
    audio: Quotient,
    /// In millionths, so that a distribution's milliseconds are the factor itself.
    real_time_factors: Samples,
    image_tokens: Quotient,
    with_images: u64,
    upload_bytes: Quotient,
    /// Of TTFT, and of end-to-end time for the requests that have no TTFT or that send audio.
    upload_shares: [Quotient; 2],
}

#[derive(Default)]
struct Quotient {
    part: f64,
    whole: f64,
}

impl Quotient {
    fn add(&mut self, part: f64, whole: f64) {
        self.part += part;
        self.whole += whole;
    }

    fn value(&self) -> Option<f64> {
        (self.whole > 0.0).then(|| self.part / self.whole)
    }
}

/// The time from a large request's first byte to its last.
pub(crate) fn upload_time(ending: &Ending) -> Option<Nanos> {
    Some((ending.upload?.ended_ns - ending.sent_ns?).max(Nanos::ZERO))
}

impl PayloadTally {
    /// `ending` is that of the attempt that completed the request.
    #[inline]
    pub fn add(&mut self, task: &Task, ending: &Ending) {
        let (origin, end) = (&task.origin, ending.last_token_ns.or(ending.ended_ns));
        if let Some(inputs) = origin.inputs {
            self.inputs.add(inputs.into(), 1.0);
        }
        if let Some(length) = ending.dimensions {
            let [least, most] = self.dimensions.unwrap_or([length; 2]);
            self.dimensions = Some([least.min(length), most.max(length)]);
        }
        if let Some(audio) = origin.audio_ns.filter(|&length| length > Nanos::ZERO) {
            self.audio.add(audio.secs(), 1.0);
            if let Some(end) = end {
                self.real_time_factors
                    .push(Nanos(((end - task.due).secs() / audio.secs() * 1e6).round() as i64));
            }
        }
        if let (Some(images @ 1..), Some(text), Some(count)) =
            (origin.images, origin.estimated_input_tokens, ending.input)
            && count.source == CountSource::Usage
        {
            self.image_tokens.add(f64::from(count.tokens.0) - f64::from(text.0), images.into());
            self.with_images += 1;
        }
        if let Some((upload, time)) = ending.upload.zip(upload_time(ending)) {
            self.upload_bytes.add(upload.bytes as f64, 1.0);
            let first_token = ending.first_token_ns.filter(|_| origin.audio_ns.is_none());
            if let Some(until) = first_token.or(end) {
                self.upload_shares[usize::from(first_token.is_none())]
                    .add(time.secs(), (until - task.due).secs());
            }
        }
    }

    /// `None` if every request was a prompt of text.
    pub fn report(self) -> Option<Payload> {
        let mut shares = self.upload_shares.iter().zip([Metric::Ttft, Metric::E2e]);
        let (upload_share, upload_share_of) =
            shares.find_map(|(share, of)| Some((share.value()?, of))).unzip();
        let payload = Payload {
            mean_inputs: self.inputs.value(),
            dimensions: self.dimensions.and_then(|[least, most]| (least == most).then_some(least)),
            mean_audio_seconds: self.audio.value(),
            real_time_factor: Some(self.real_time_factors.distribution()).filter(|it| it.count > 0),
            tokens_per_image: self.image_tokens.value().map(|tokens| tokens.max(0.0)),
            mean_upload_bytes: self.upload_bytes.value(),
            upload_share,
            upload_share_of,
            with_images: self.with_images,
        };
        (payload != Payload::default()).then_some(payload)
    }
}
