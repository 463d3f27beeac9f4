//! Where requests go, from a URL in any of the forms that people paste.

mod provider;
mod routes;

use base64::prelude::{BASE64_STANDARD, Engine};
use ledger::Api;
use url::{Host, Url};

pub use self::provider::{AzureSettings, Provider};
use self::routes::route;

/// A server's URL, with any proxy in front of it. It may hold credentials, so show only [`Self::display`].
#[derive(Clone, Debug)]
pub struct Endpoint {
    url: Url,
    /// The path that the API's routes are appended to, with no trailing slash.
    base: String,
    /// The exact path of one API's route, as the user typed it or as the server redirected it.
    generation: Option<(Api, String)>,
    pub provider: Option<Provider>,
    /// The API, if the URL ends in one's route or has a gRPC scheme.
    pub named_api: Option<Api>,
    /// The server is called over HTTP/2.
    pub is_grpc: bool,
    proxy: Option<Box<Self>>,
    /// The flag that gave the URL, for error messages.
    pub flag: &'static str,
}

/// Where a redirect leads, without its query.
#[derive(Debug, PartialEq, Eq)]
pub enum Redirect {
    /// A path with the same scheme, host and port, to which the same credentials may go.
    SameOrigin(String),
    /// A URL that is safe to show.
    Elsewhere(String),
}

impl Endpoint {
    /// Parses the value of `flag`. The error never repeats the URL, which may hold a key.
    pub fn parse(flag: &'static str, text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
        let is_grpc = scheme.starts_with("grpc");
        let url =
            Url::parse(&format!("{}://{rest}", scheme.replacen("grpc", "http", 1))).map_err(|error| {
                format!("{flag} is not a URL ({error}); write one like http://localhost:8000")
            })?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(format!("{flag} has the scheme {}; use http:// or https://", url.scheme()));
        }
        let path = url.path().trim_end_matches('/');
        let routed = [Api::Chat, Api::Completions, Api::Responses, Api::Anthropic, Api::JetstreamHttp]
            .into_iter()
            .find_map(|api| path.strip_suffix(route(api)).map(|base| (base, api)));
        let base = match routed {
            Some((base, _)) => base.to_owned(),
            None if has_version(path) => path.strip_suffix("/models").unwrap_or(path).to_owned(),
            None => format!("{path}/v1"),
        };
        let named_api = routed.map(|(_, api)| api).or(is_grpc.then_some(Api::Jetstream));
        let generation = routed.map(|(_, api)| (api, url.path().to_owned()));
        Ok(Self { generation, provider: None, named_api, is_grpc, proxy: None, flag, base, url })
    }

    /// The same endpoint, reached through a proxy if one is given.
    pub fn through(self, proxy: Option<Self>) -> Self {
        Self { proxy: proxy.map(Box::new), ..self }
    }

    pub fn proxy(&self) -> Option<&Self> {
        self.proxy.as_deref()
    }

    /// The CONNECT request that asks the proxy for a tunnel, if one is needed.
    pub fn tunnel_request(&self) -> Option<Vec<u8>> {
        if self.proxy.is_none() || self.is_forwarded() {
            return None;
        }
        let target = format!("{}:{}", self.url.host_str()?, self.port());
        let authorization =
            self.proxy_authorization().map(|value| format!("proxy-authorization: {value}\r\n"));
        let authorization = authorization.unwrap_or_default();
        Some(format!("CONNECT {target} HTTP/1.1\r\nhost: {target}\r\n{authorization}\r\n").into())
    }

    /// Whether a proxy forwards each request. Plain HTTP needs no tunnel, and proxies often refuse it one.
    pub(crate) fn is_forwarded(&self) -> bool {
        self.proxy.is_some() && !self.is_tls() && !self.is_grpc
    }

    pub(crate) fn proxy_authorization(&self) -> Option<String> {
        self.proxy()?.authorization()
    }

    /// The URL's path, with no trailing slash.
    pub fn path(&self) -> &str {
        self.url.path().trim_end_matches('/')
    }

    /// The URL's path as it was typed.
    pub fn exact_path(&self) -> &str {
        self.url.path()
    }

    /// Whether the host is this domain, or a name under it.
    pub fn is_under(&self, domain: &str) -> bool {
        self.host().strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    pub fn is_tls(&self) -> bool {
        self.url.scheme() == "https"
    }

    /// The host's name or address, without brackets.
    pub fn host(&self) -> String {
        match self.url.host() {
            Some(Host::Ipv6(address)) => address.to_string(),
            host => host.map(|host| host.to_string()).unwrap_or_default(),
        }
    }

    pub fn port(&self) -> u16 {
        self.url.port().unwrap_or(if self.is_tls() { 443 } else { 80 })
    }

    /// The value of the `Host` header.
    pub fn authority(&self) -> &str {
        &self.url[url::Position::BeforeHost..url::Position::AfterPort]
    }

    pub fn generation_path(&self, api: Api) -> String {
        match &self.generation {
            Some((own, path)) if *own == api => path.clone(),
            _ => format!("{}{}", if api == Api::Jetstream { "" } else { &self.base }, route(api)),
        }
    }

    /// Sends the requests of one API to another path.
    pub fn move_generation(&mut self, api: Api, path: &str) {
        self.generation = Some((api, path.into()));
    }

    /// Looks for every route under another base.
    pub fn move_base(&mut self, base: &str) {
        if base != self.base {
            (self.base, self.generation) = (base.into(), None);
        }
    }

    /// Where a request for the path `from` is sent by this value of the header `Location`.
    pub fn redirect(&self, from: &str, location: &str) -> Option<Redirect> {
        let to = self.url.join(from).ok()?.join(location).ok()?;
        Some(if to.origin() == self.url.origin() {
            Redirect::SameOrigin(to.path().into())
        } else {
            Redirect::Elsewhere(format!("{}{}", to.origin().ascii_serialization(), to.path()))
        })
    }

    pub fn models_path(&self) -> String {
        format!("{}/models", self.base)
    }

    /// The path of a route that servers keep beside `/v1`, such as `/version`.
    pub fn root_path(&self, route: &str) -> String {
        format!("{}{route}", self.base.strip_suffix("/v1").unwrap_or(&self.base))
    }

    /// The URL of a path, safe to show and store: it has no credentials and no query.
    pub fn display(&self, path: &str) -> String {
        format!("{}://{}{path}", self.url.scheme(), self.authority())
    }

    /// What follows the method in a request for `path`: with the URL's query, and whole if a proxy forwards it.
    pub fn request_target(&self, path: &str) -> String {
        let mut target = if self.is_forwarded() { self.display(path) } else { path.to_owned() };
        if let Some(query) = self.url.query() {
            target.push(if path.contains('?') { '&' } else { '?' });
            target.push_str(query);
        }
        target
    }

    /// The pairs of the query, and of the fragment, which is never sent but may hold a key all the same.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (String, String)> {
        let fragment = url::form_urlencoded::parse(self.url.fragment().unwrap_or_default().as_bytes());
        self.url.query_pairs().into_owned().chain(fragment.into_owned())
    }

    pub fn has_credentials(&self) -> bool {
        self.authorization().is_some()
    }

    /// The header value for basic authentication, if the URL has a user name or a password.
    pub(crate) fn authorization(&self) -> Option<String> {
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        let pair =
            format!("{}:{}", decode(self.url.username()), decode(self.url.password().unwrap_or_default()));
        (pair != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(pair)))
    }
}

/// True for `/v1`, and for bases such as `/api/v3` and `/v1beta/openai`.
fn has_version(path: &str) -> bool {
    path.split('/').filter_map(|segment| segment.strip_prefix('v')).any(|rest| {
        let stage = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        stage.len() < rest.len()
            && (stage.is_empty() || stage.starts_with("alpha") || stage.starts_with("beta"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chat_url(text: &str) -> String {
        let endpoint = Endpoint::parse("--url", text).unwrap();
        endpoint.display(&endpoint.generation_path(Api::Chat))
    }

    #[test]
    fn every_usual_form_finds_the_route() {
        for suffix in ["", "/", "/v1", "/v1/", "/v1/models", "/v1/chat/completions", "/v1/completions/"] {
            assert_eq!(
                chat_url(&format!("http://host:8000{suffix}")),
                "http://host:8000/v1/chat/completions"
            );
        }
        assert_eq!(chat_url("localhost:8000"), "http://localhost:8000/v1/chat/completions");
        assert_eq!(chat_url("https://host/team/llm"), "https://host/team/llm/v1/chat/completions");
        assert_eq!(chat_url("https://host/v1beta/openai/"), "https://host/v1beta/openai/chat/completions");
        assert_eq!(chat_url("https://host/d/x/chat/completions"), "https://host/d/x/chat/completions");
        assert_eq!(chat_url("http://[::1]:80/vllm"), "http://[::1]/vllm/v1/chat/completions");
    }

    #[test]
    fn a_whole_route_names_its_api() {
        assert_eq!(Endpoint::parse("--url", "h/v1/completions").unwrap().named_api, Some(Api::Completions));
        assert_eq!(Endpoint::parse("--url", "h/v1/chat/completions").unwrap().named_api, Some(Api::Chat));
        assert_eq!(Endpoint::parse("--url", "h/v1").unwrap().named_api, None);
    }

    #[test]
    fn what_is_shown_has_no_credentials() {
        assert_eq!(chat_url("https://me:hunter2@host/v1?key=abc"), "https://host/v1/chat/completions");
        assert!(!Endpoint::parse("--url", "http://me:hunter2@:x").unwrap_err().contains("hunter2"));
    }
}
