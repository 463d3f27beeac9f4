//! Synthetic images. Each is new, so that no cache has seen it, and compresses about as well as a photograph.

use base64::prelude::{BASE64_STANDARD, Engine};
use ledger::{ImageFormat, Images};
use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::{Plan, Traffic, Transcript, seeded};

/// An image is squares of this many pixels, each of a random colour. They survive any scaling by the server.
const SQUARE: usize = 24;
/// The bits of each sample that are noise.
const GRAIN: u8 = 0b111;
const JPEG_QUALITY: u8 = 90;

impl Traffic {
    /// Adds its class's images to the user's last message, in session number `index`. They come last, so that any
    /// prefix of the text can still be cached.
    pub(crate) fn add_images(&self, index: u64, plan: &Plan, transcript: &mut Transcript) {
        let Some(images) = self.classes[plan.class].images else { return };
        let mut random =
            seeded(self.seed, &format!("images {} {} {}", self.salt, self.lane(), self.first + index));
        let Some(at) = transcript.messages.iter().rposition(|it| it["role"] == "user") else { return };
        let mut parts = match transcript.messages[at]["content"].take() {
            Value::Array(own) => own,
            text => vec![json!({"type": "text", "text": text})],
        };
        for _ in 0..images.count {
            let data = transcript.hold(vec![BASE64_STANDARD.encode(encoded(images, &mut random)).into()]);
            let url = format!("data:image/{};base64,{data}", <&str>::from(images.format));
            parts.push(json!({"type": "image_url", "image_url": {"url": url}}));
        }
        transcript.messages[at]["content"] = parts.into();
        transcript.input_tokens = None;
    }

    /// The images in a turn's prompt. Those of earlier turns are sent again.
    pub fn images_in(&self, plan: &Plan, step: u32) -> u32 {
        let class = &self.classes[plan.class];
        let exchanges = self.item(plan).map(|item| class.exchanges(item)).unwrap_or_default();
        let messages = exchanges.iter().take(step as usize + 1).flat_map(|exchange| exchange.asked);
        let parts = messages.filter_map(|message| message["content"].as_array()).flatten();
        let real = parts.filter(|part| part["type"].as_str().is_some_and(|kind| kind.contains("image")));
        real.count() as u32 + class.images.map_or(0, |images| images.count)
    }
}

fn encoded(Images { width, height, format, .. }: Images, random: &mut ChaCha8Rng) -> Vec<u8> {
    const FITS: &str = "the pixels are of the stated size, which was checked";
    let (pixels, mut file) = (pixels(width as usize, height as usize, random), Vec::new());
    match format {
        ImageFormat::Png => {
            let mut encoder = png::Encoder::new(&mut file, width, height);
            encoder.set_color(png::ColorType::Rgb);
            encoder.set_compression(png::Compression::Fastest);
            encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)).expect(FITS);
        }
        ImageFormat::Jpeg => jpeg_encoder::Encoder::new(&mut file, JPEG_QUALITY)
            .encode(&pixels, width as u16, height as u16, jpeg_encoder::ColorType::Rgb)
            .expect(FITS),
    }
    file
}

/// Rows of red, green and blue.
fn pixels(width: usize, height: usize, random: &mut ChaCha8Rng) -> Vec<u8> {
    let mut pixels = vec![0; width * height * 3];
    random.fill_bytes(&mut pixels);
    for band in pixels.chunks_mut(width * 3 * SQUARE) {
        let squares = std::iter::repeat_with(|| [random.random::<[u8; 3]>(); SQUARE]);
        let colours: Vec<u8> = squares.flatten().take(width).flatten().collect();
        for row in band.chunks_mut(width * 3) {
            row.iter_mut()
                .zip(&colours)
                .for_each(|(sample, colour)| *sample = colour & !GRAIN | *sample & GRAIN);
        }
    }
    pixels
}
