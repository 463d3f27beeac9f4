//! The images of a dataset's row, checked and put into its request as data URLs.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;
use serde_json::Value;
use workload::Item;

use super::media::{Loaded, Media};
use super::parts::medium;
use super::record::{Entry, Record, Result};

/// Servers refuse a larger image as a decompression bomb.
const MOST_PIXELS: usize = 179_000_000;
const START_OF_SCAN: [u8; 2] = [0xff, 0xda];
const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];

/// Takes Hugging Face's `file_name` as a row's image, if it names one and the row has no other.
pub(super) fn find_listed(record: &mut Record, media: &Media) {
    let names_image = |(column, value): &Entry| {
        let path = value.as_str().filter(|_| column == "file_name").map(|name| media.find(name));
        path.is_some_and(|path| path.is_file() && imagesize::size(path).is_ok())
    };
    let has_own =
        record.get("image").is_some() || record.others.iter().any(|(column, _)| medium(column).is_some());
    if let (false, Some(at)) = (has_own, record.others.iter().position(names_image)) {
        record.fields.insert("image", record.others.remove(at));
    }
}

pub(super) fn inline(item: &mut Item, media: &mut Media) -> Result<()> {
    let parts = item.messages.iter_mut().filter_map(|it| it.get_mut("content")?.as_array_mut()).flatten();
    for url in parts.filter_map(|part| part.pointer_mut("/image_url/url")) {
        let Value::String(url) = url else { continue };
        // One that names its type is ready to send, and may be of any format that the server takes.
        if url.starts_with("data:image/") {
            media.count("its data URL", url.len() as u64 / 4 * 3)?;
        } else if !url.contains("://") {
            let Loaded { place, bytes } = media.load(url)?;
            let format = format_of(&bytes).map_err(|problem| format!("{place} {problem}"))?;
            *url = format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(&bytes));
        }
    }
    Ok(())
}

fn format_of(bytes: &[u8]) -> Result<&'static str> {
    const OTHER: &str = "is not a PNG, JPEG, WebP or GIF image. Convert it, or remove the row";
    let (kind, size) =
        imagesize::image_type(bytes).ok().zip(imagesize::blob_size(bytes).ok()).ok_or(OTHER)?;
    if size.width.saturating_mul(size.height) > MOST_PIXELS {
        return Err(format!(
            "has {} by {} pixels, and the most is 179 million. Scale it down",
            size.width, size.height
        ));
    }
    let (format, is_whole) = match kind {
        ImageType::Png => {
            ("png", png::Decoder::new(Cursor::new(bytes)).read_info().and_then(|mut it| it.finish()).is_ok())
        }
        ImageType::Jpeg => {
            let last = |marker: [u8; 2]| memchr::memmem::rfind(bytes, &marker);
            ("jpeg", last(END_OF_IMAGE) > last(START_OF_SCAN))
        }
        ImageType::Webp => (
            "webp",
            bytes[4..].first_chunk().is_some_and(|&it| (u32::from_le_bytes(it) as usize) < bytes.len()),
        ),
        ImageType::Gif => ("gif", true),
        _ => return Err(OTHER.into()),
    };
    if is_whole {
        Ok(format)
    } else {
        Err("is cut short or damaged. Copy it again, or remove the row".into())
    }
}
