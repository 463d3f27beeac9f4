//! The format and the length of an audio file. The length is added up from its packets, since a header may be wrong or
//! absent, and servers round theirs.

use std::io::{Cursor, ErrorKind};
use std::panic::catch_unwind;
use std::path::Path;

use bytes::Bytes;
use ledger::Nanos;
use symphonia::core::errors::Error;
use symphonia::core::formats::TrackType;
use symphonia::core::formats::probe::Hint;
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;
use symphonia::core::units::Duration;
use workload::Audio;

use super::media::Loaded;
use super::record::Result;

/// The library's name for each format, its media type, and the endings of its files, the usual one first.
const FORMATS: [(&str, &str, &[&str]); 7] = [
    ("wave", "audio/wav", &["wav", "wave"]),
    ("flac", "audio/flac", &["flac"]),
    ("mp3", "audio/mpeg", &["mp3", "mpga", "mpeg"]),
    ("ogg", "audio/ogg", &["ogg", "oga", "opus"]),
    ("isomp4", "audio/mp4", &["m4a", "mp4"]),
    ("matroska", "audio/webm", &["webm", "mka"]),
    ("aiff", "audio/aiff", &["aiff", "aif"]),
];
const CONVERT: &str = "Convert it to WAV, FLAC, MP3, Ogg, M4A or WebM, or remove it";

pub(super) fn is_audio_name(path: &Path) -> bool {
    FORMATS.iter().any(|(.., endings)| has_ending(path, endings))
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
}

pub(super) fn read(Loaded { place, bytes }: Loaded, is_file: bool) -> Result<Audio> {
    // The library may panic on a damaged file.
    let own = std::panic::AssertUnwindSafe(bytes.clone());
    let measured =
        catch_unwind(move || measure(Bytes::clone(&own))).unwrap_or(Err(Error::DecodeError("it is damaged")));
    let (format, length) = measured.map_err(|cause| {
        let why = match cause {
            _ if bytes.is_empty() => "it is empty".into(),
            Error::Unsupported(_) => "it is in no known format".into(),
            cause => cause.to_string(),
        };
        format!("{place} cannot be read as audio ({why}). {CONVERT}")
    })?;
    let known = FORMATS.into_iter().find(|(name, ..)| *name == format);
    let (_, media_type, endings) =
        known.ok_or_else(|| format!("{place} is in the format {format}. {CONVERT}"))?;
    if length <= Nanos::ZERO {
        return Err(format!("{place} holds no sound. Remove it"));
    }
    // Servers tell the format by the name's ending.
    let path = Path::new(if is_file { place.as_str() } else { "audio" });
    let named = if has_ending(path, endings) { path.into() } else { path.with_extension(endings[0]) };
    let name = named.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Audio { path: is_file.then_some(place), name, media_type, bytes, length })
}

fn measure(bytes: Bytes) -> symphonia::core::errors::Result<(&'static str, Nanos)> {
    let stream = MediaSourceStream::new(Box::new(Cursor::new(bytes)), Default::default());
    let mut file = symphonia::default::get_probe().probe(
        &Hint::new(),
        stream,
        Default::default(),
        Default::default(),
    )?;
    let track = file.default_track(TrackType::Audio).ok_or(Error::DecodeError("it has no audio track"))?;
    let (id, unit) = (track.id, track.time_base.ok_or(Error::DecodeError("it has no sample rate"))?);
    let (format, mut packets) = (file.format_info().short_name, Vec::new());
    loop {
        match file.next_packet() {
            Ok(Some(packet)) if packet.track_id == id => packets.push(packet),
            Ok(Some(_)) => {}
            Ok(None) => break,
            // A recorder that writes to a pipe cannot put the true length in the header.
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error),
        }
    }
    let length = unit.calc_duration_saturating(Duration::new(ticks(format, &packets) as u64));
    Ok((format, Nanos::from_secs_f64(length.as_secs_f64())))
}

/// The length of a track's packets, in its own unit of time.
fn ticks(format: &str, packets: &[Packet]) -> f64 {
    let sum = |part: fn(&Packet) -> u64| packets.iter().map(|packet| part(packet) as f64).sum::<f64>();
    match (format, packets) {
        // The last packet of a file that ends before its header says still has the length of a whole one.
        ("wave" | "aiff", [first, ..]) => {
            sum(|it| it.data.len() as u64) * first.dur.get() as f64 / first.data.len() as f64
        }
        // WebM says only when each packet begins.
        ("matroska", [first, .., last]) => {
            last.pts.get().abs_diff(first.pts.get()) as f64 * packets.len() as f64
                / (packets.len() - 1) as f64
        }
        // The encoder's padding is counted in these packets' lengths.
        ("mp3", _) => sum(|it| it.dur.saturating_sub(it.trim_start).saturating_sub(it.trim_end).get()),
        _ => sum(|it| it.dur.get()),
    }
}
