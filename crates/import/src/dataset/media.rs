//! The images and audio that a dataset's rows name or hold. All are read before the load, within stated limits.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use serde_json::Value;

use super::record::Result;

/// The most that OpenAI and vLLM take in one upload.
const USUAL_MOST: u64 = 25 << 20;
const MOST_IN_ALL: u64 = 4 << 30;
/// No system has a longer path, so such a text is the file itself.
const LONGEST_PATH: usize = 4096;
/// Where Common Voice keeps the files that its lists name.
const CLIPS: &str = "clips";
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Reads the files of one dataset.
pub(super) struct Media {
    folder: PathBuf,
    most: u64,
    total: u64,
}

/// One file's contents.
pub(super) struct Loaded {
    /// Its path, or what to call it in a message if it was inside the dataset.
    pub place: String,
    pub bytes: Bytes,
}

/// The path or URL in a cell. Hugging Face's datasets have an object there, whose bytes become a data URL.
pub(super) fn reference(value: &Value) -> Option<String> {
    match (value["bytes"].as_str(), value.as_str().or(value["url"].as_str()).or(value["path"].as_str())) {
        (Some(data), _) => Some(format!("data:;base64,{data}")),
        (_, Some(text)) if text.len() > LONGEST_PATH && !text.contains(':') => {
            Some(format!("data:;base64,{text}"))
        }
        (_, text) => text.map(|text| text.trim().into()),
    }
}

/// The file that lists a folder's media: Hugging Face's metadata, or Common Voice's test set.
pub(super) fn list_in(folder: &Path) -> Option<PathBuf> {
    let common_voice = folder.join(CLIPS).is_dir().then_some("test.tsv");
    let names = ["metadata.csv", "metadata.jsonl", "metadata.parquet"].into_iter().chain(common_voice);
    names.map(|name| folder.join(name)).find(|list| list.is_file())
}

impl Media {
    /// Paths count from the folder of the dataset's file.
    pub fn beside(dataset: &Path, most: Option<u64>) -> Self {
        let folder = dataset.parent().unwrap_or(Path::new("")).into();
        Self { folder, most: most.unwrap_or(USUAL_MOST), total: 0 }
    }

    /// Reads a path or a data URL.
    pub fn load(&mut self, reference: &str) -> Result<Loaded> {
        let Some(url) = reference.strip_prefix("data:") else { return self.open(&self.find(reference)) };
        let data = url.split_once(";base64,").map(|(_, data)| data.replace(['\r', '\n', ' '], ""));
        let bytes = data.and_then(|data| BASE64.decode(data).ok());
        self.admit("its data URL".into(), bytes.ok_or("its data URL is not base64. Write it again")?)
    }

    pub fn open(&mut self, path: &Path) -> Result<Loaded> {
        let (place, mut bytes) = (path.display().to_string(), Vec::new());
        // Reading a pipe or a device might never end.
        if path.exists() && !path.is_file() {
            return Err(format!("{place} is not a file. Check the path"));
        }
        let read =
            File::open(path).and_then(|file| file.take(self.most.saturating_add(1)).read_to_end(&mut bytes));
        read.map_err(|cause| format!("{place} cannot be read ({cause}). Check the path"))?;
        self.admit(place, bytes)
    }

    /// A path may also count from the working folder, or have been written on Windows.
    pub fn find(&self, written: &str) -> PathBuf {
        let written = written.strip_prefix("file://").unwrap_or(written);
        let own = self.folder.join(written);
        let others = [
            self.folder.join(written.replace('\\', "/")),
            self.folder.join(CLIPS).join(written),
            written.into(),
        ];
        if own.exists() { own } else { others.into_iter().find(|path| path.exists()).unwrap_or(own) }
    }

    fn admit(&mut self, place: String, bytes: Vec<u8>) -> Result<Loaded> {
        self.count(&place, bytes.len() as u64)?;
        Ok(Loaded { place, bytes: bytes.into() })
    }

    /// Holds a file of this size to the limits.
    pub fn count(&mut self, place: &str, bytes: u64) -> Result<()> {
        self.total += bytes;
        if bytes > self.most {
            let most = (self.most as f64 / f64::from(1 << 20) * 1e3).round() / 1e3;
            Err(format!(
                "{place} is larger than {most} MiB. Shrink it, or raise --max-file-size if the server takes it"
            ))
        } else if self.total > MOST_IN_ALL {
            Err(format!(
                "with {place}, the files come to more than 4 GiB, and all are held in memory. Use fewer"
            ))
        } else {
            Ok(())
        }
    }
}
