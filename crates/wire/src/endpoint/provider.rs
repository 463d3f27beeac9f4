//! Hosted APIs whose SDKs take another address than the base of their routes.

use ledger::Api;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Endpoint, has_version};

const AZURE_DOMAINS: [&str; 6] = [
    "openai.azure.com",
    "openai.azure.us",
    "openai.azure.cn",
    "cognitiveservices.azure.com",
    "services.ai.azure.com",
    "api.cognitive.microsoft.com",
];
const DEPLOYMENTS: &str = "/openai/deployments/";
const API_VERSION: &str = "api-version";
/// A deployment's routes need a version. This one is generally available, and has `stream_options`.
const DEFAULT_API_VERSION: &str = "2024-10-21";
const GEMINI_BASE: &str = "/v1beta/openai";
const IN_A_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A hosted API with its own addresses, keys or names of models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Azure,
    Gemini,
}

/// What Azure's SDK takes besides the URL.
#[derive(Default)]
pub struct AzureSettings<'a> {
    /// The model, which is a deployment's name.
    pub model: Option<&'a str>,
    /// The values of `AZURE_OPENAI_ENDPOINT` and `OPENAI_API_VERSION`.
    pub endpoint: Option<&'a str>,
    pub api_version: Option<&'a str>,
}

impl Endpoint {
    /// Recognises a provider by its host or by the form of its URL, and finds the routes where its SDK would.
    pub fn with_provider(mut self, api: Option<Api>, azure: &AzureSettings) -> Result<Self, String> {
        if api.or(self.named_api).is_some_and(|api| api == Api::Anthropic || api.is_jetstream()) {
            return Ok(self);
        }
        let is_google = self.is_under("generativelanguage.googleapis.com");
        if is_google || self.base.ends_with(GEMINI_BASE) {
            self.provider = Some(Provider::Gemini);
            if self.named_api.is_none() && !self.base.ends_with("/openai") {
                self.base = GEMINI_BASE.into();
            }
        } else if self.is_azure(azure) {
            self.provider = Some(Provider::Azure);
            self.find_azure_routes(api, azure)?;
        }
        Ok(self)
    }

    /// Whether the host is Azure's own, and not a gateway with Azure's routes.
    pub fn is_on_azure(&self) -> bool {
        AZURE_DOMAINS.iter().any(|domain| self.is_under(domain))
    }

    /// Whether Azure may be behind it. Other servers have `/openai/v1` too, so that path proves nothing.
    pub fn may_be_azure(&self) -> bool {
        self.provider == Some(Provider::Azure) || self.base.ends_with("/openai/v1")
    }

    /// The Azure deployment that the URL names.
    pub fn deployment(&self) -> Option<String> {
        let name = self.path().split_once(DEPLOYMENTS)?.1.split('/').next()?;
        Some(percent_decode_str(name).decode_utf8_lossy().into_owned())
    }

    /// Whether every request goes to one deployment, whatever model it names.
    pub fn is_one_deployment(&self) -> bool {
        self.base.contains(DEPLOYMENTS)
    }

    fn is_azure(&self, azure: &AzureSettings) -> bool {
        let is_bare = self.named_api.is_none() && !has_version(self.path());
        // Azure's other services take a version too, and have OpenAI's own routes.
        let is_versioned = self.api_version().is_some() && !self.is_under("azure.com");
        let declared = azure.endpoint.and_then(|url| Self::parse(self.flag, url).ok());
        let is_declared = declared.is_some_and(|declared| {
            let rest = self.path().strip_prefix(declared.path());
            declared.url.origin() == self.url.origin()
                && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("/openai"))
        });
        self.is_on_azure()
            || self.deployment().is_some()
            || is_versioned && (is_bare || self.path().contains("/openai/"))
            || is_declared && azure.model.is_some()
    }

    fn find_azure_routes(&mut self, api: Option<Api>, azure: &AzureSettings) -> Result<(), String> {
        let (path, deployment) = (self.path().to_owned(), self.deployment());
        let version = self.api_version().or(azure.api_version.map(str::to_owned));
        // `v1` and `preview` are versions of the routes under /openai/v1, which need none.
        let dated = version.filter(|version| version.starts_with(|c: char| c.is_ascii_digit()));
        let root = match path.split_once(DEPLOYMENTS) {
            Some((root, name)) => (!name.contains('/')).then_some(root),
            None if self.named_api.is_some() || has_version(&path) => None,
            // AI Foundry's inference routes are under /models.
            None if path == "/models" => {
                self.base.clone_from(&path);
                None
            }
            None => Some(path.strip_suffix("/openai").unwrap_or(&path)),
        };
        if let Some(root) = root {
            let is_responses = api == Some(Api::Responses);
            let base = if is_responses && dated.is_some() {
                format!("{root}/openai")
            } else if is_responses || dated.is_none() && deployment.is_none() {
                format!("{root}/openai/v1")
            } else {
                let name = deployment.as_deref().or(azure.model);
                let name =
                    name.ok_or("Azure OpenAI needs a deployment, not a model name. Give your deployment's name as --model")?;
                format!("{root}{DEPLOYMENTS}{}", utf8_percent_encode(name, IN_A_SEGMENT))
            };
            // A deployment may be named like a route.
            (self.base, self.named_api, self.generation) = (base, None, None);
        }
        if self.api_version().is_none() && (self.is_one_deployment() || self.base.ends_with("/openai")) {
            self.url
                .query_pairs_mut()
                .append_pair(API_VERSION, dated.as_deref().unwrap_or(DEFAULT_API_VERSION));
        }
        Ok(())
    }

    fn api_version(&self) -> Option<String> {
        self.parameters().find(|(name, _)| name == API_VERSION).map(|(_, version)| version)
    }
}
