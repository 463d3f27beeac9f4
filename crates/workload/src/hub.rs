//! One file from the Hugging Face hub, by way of the hub's own cache and environment variables.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};

pub(crate) const FILE: &str = "tokenizer.json";
const MAX_FILE_BYTES: u64 = 256 << 20;
const STEP_DEADLINE: Duration = Duration::from_secs(15);
const BODY_DEADLINE: Duration = Duration::from_secs(60);

/// Whether the text is a model's name on the hub: `name` or `owner/name`.
pub(crate) fn is_name(text: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    text.split('/').count() <= 2 && text.split('/').all(is_part) && !text.ends_with(".json")
}

/// The path of the model's tokenizer, downloaded if no cache has it.
pub(crate) fn fetch(name: &str) -> Result<PathBuf, String> {
    let folder = format!("models--{}", name.replace('/', "--"));
    let cache = path_in("HF_HUB_CACHE").or_else(|| path_in("HUGGINGFACE_HUB_CACHE"));
    let shared = cache.unwrap_or_else(|| home().join("hub")).join(&folder);
    let snapshot = fs::read_to_string(shared.join("refs/main"))
        .map(|commit| shared.join("snapshots").join(commit.trim()).join(FILE));
    // The hub's cache has a layout and locks of its own, so ours stands beside it.
    let own = home().join("goodput").join(folder).join(FILE);
    if let Some(cached) = snapshot.into_iter().chain([own.clone()]).find(|path| path.is_file()) {
        return Ok(cached);
    }
    let offline =
        ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find_map(|it| Some((it, variable(it)?)));
    if let Some((switch, value)) = offline
        && !matches!(&*value.to_lowercase(), "0" | "false" | "no" | "off")
    {
        return Err(format!(
            "it is not in the local cache ({}), and {switch} forbids a download",
            shared.display()
        ));
    }
    log::debug!("the tokenizer of {name} is not in the local cache; downloading it");
    let json = download(name)?;
    log::debug!("downloaded {} bytes", json.len());
    store(&own, &json).map_err(|cause| format!("cannot write {} ({cause}); set HF_HOME", own.display()))?;
    Ok(own)
}

fn download(name: &str) -> Result<Vec<u8>, String> {
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
    #[allow(
        deprecated,
        reason = "the other provider needs a long C build; ring lacks only post-quantum key exchange"
    )]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_resolve(Some(STEP_DEADLINE))
        .timeout_connect(Some(STEP_DEADLINE))
        .timeout_recv_response(Some(STEP_DEADLINE))
        .timeout_global(Some(BODY_DEADLINE))
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .build()
        .new_agent();
    let mut request = agent.get(format!("{}/{name}/resolve/main/{FILE}", endpoint.trim_end_matches('/')));
    if let Some(token) = token() {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    let body =
        request.call().and_then(|reply| reply.into_body().with_config().limit(MAX_FILE_BYTES).read_to_vec());
    match body {
        // A proxy's sign-in page must not end up in the cache.
        Ok(json) if json.trim_ascii_start().starts_with(b"{") => Ok(json),
        Ok(_) => Err("the hub's reply is not JSON".into()),
        Err(ureq::Error::StatusCode(401 | 403)) => {
            Err("the hub has no such model, or wants an HF_TOKEN with access to it".into())
        }
        Err(ureq::Error::StatusCode(404)) => Err(format!("the hub has no {FILE} under that name")),
        Err(ureq::Error::Timeout(_)) => Err("the download from the hub timed out".into()),
        Err(error) => Err(format!("the download from the hub failed ({error})")),
    }
}

fn store(path: &std::path::Path, contents: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(contents)?;
    draft.persist(path)?;
    Ok(())
}

fn token() -> Option<String> {
    let file = || fs::read_to_string(path_in("HF_TOKEN_PATH").unwrap_or_else(|| home().join("token")));
    let token =
        variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).or_else(|| file().ok())?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

fn home() -> PathBuf {
    let cache = || path_in("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    path_in("HF_HOME").unwrap_or_else(|| cache().unwrap_or_else(env::temp_dir).join("huggingface"))
}

/// The path in a variable. As in `huggingface_hub`, `~` and `$NAME` are expanded, since a container's or a
/// service's environment has passed through no shell.
fn path_in(name: &str) -> Option<PathBuf> {
    let home = || env::home_dir()?.into_os_string().into_string().ok();
    let path = variable(name)?;
    Some(
        shellexpand::full_with_context_no_errors(&path, home, |name| env::var(name).ok()).into_owned().into(),
    )
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
