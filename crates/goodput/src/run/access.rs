//! How to address a server, from the flags alone.

use ledger::Api;
use wire::{Endpoint, Headers};

use super::args::{self, ServerArgs};

pub struct Access {
    pub endpoint: Endpoint,
    pub headers: Headers,
    /// What the flag or the URL says. Otherwise the server decides.
    pub api: Option<Api>,
    /// Where the API key came from.
    pub key_variable: Option<String>,
}

impl Access {
    /// The first has the secrets of all.
    pub fn all(args: &ServerArgs) -> Result<Vec<Self>, String> {
        let mut all = args.url.iter().map(|url| Self::new(url, args)).collect::<Result<Vec<_>, _>>()?;
        let place = |access: &Self| access.endpoint.display(&access.endpoint.models_path());
        for at in 1..all.len() {
            if all[..at].iter().any(|earlier| place(earlier) == place(&all[at])) {
                return Err(format!(
                    "--url names {} twice. Give each replica once",
                    all[at].endpoint.display("")
                ));
            }
            let secrets = all[at].headers.secrets.clone();
            all[0].headers.secrets.add_all(&secrets);
        }
        Ok(all)
    }

    fn new(url: &str, args: &ServerArgs) -> Result<Self, String> {
        let proxy = args.proxy.as_deref().map(|url| Endpoint::parse("--proxy", url)).transpose()?;
        if proxy.as_ref().is_some_and(Endpoint::is_tls) {
            return Err(
                "--proxy is reached in the clear, and HTTPS goes through it in a tunnel. Give it as http://"
                    .into(),
            );
        }
        let endpoint = Endpoint::parse("--url", url)?.through(proxy);
        let api = api(args.api, &endpoint)?;
        let read = |name: &str| {
            Some((name.to_owned(), std::env::var(name).ok()?.trim().to_owned()))
                .filter(|(_, key)| !key.is_empty())
        };
        let key = match &args.api_key_env {
            // The name is not repeated: it may be the key itself, given by mistake.
            Some(name) => Some(read(name).ok_or("the variable that --api-key-env names is not set. Export the key in it, and give the variable's name")?),
            None => key_variables(api).into_iter().find_map(read),
        };
        let (key_variable, key) = key.unzip();
        let headers = Headers::new(&endpoint, api.unwrap_or_default(), key.as_deref(), &args.header)?;
        Ok(Self { endpoint, headers, api, key_variable })
    }

    pub fn key_advice(&self) -> String {
        match &self.key_variable {
            Some(variable) => format!("Check the API key in {variable}"),
            None if self.headers.has_authorization() => "Check the credentials that were given".into(),
            None => format!("Put an API key in {}", key_variables(self.api).join(" or ")),
        }
    }
}

/// One provider's key is not sent in another's API.
fn key_variables(api: Option<Api>) -> [&'static str; 2] {
    ["GOODPUT_API_KEY", if api == Some(Api::Anthropic) { "ANTHROPIC_API_KEY" } else { "OPENAI_API_KEY" }]
}

fn api(flag: Option<args::Api>, endpoint: &Endpoint) -> Result<Option<Api>, &'static str> {
    let flag = flag.map(|api| match api {
        args::Api::Chat => Api::Chat,
        args::Api::Completions => Api::Completions,
        args::Api::Responses => Api::Responses,
        args::Api::Anthropic => Api::Anthropic,
        args::Api::Jetstream => Api::Jetstream,
        args::Api::JetstreamHttp => Api::JetstreamHttp,
    });
    match (flag, endpoint.named_api) {
        (Some(Api::Jetstream), named @ Some(Api::JetstreamHttp)) => Ok(named),
        (Some(flag), Some(named)) if flag != named => {
            Err("--api differs from the route that --url ends in. Leave out --api, or end --url at /v1")
        }
        (flag, named) => {
            Ok(flag.or(named).or((endpoint.host() == "api.anthropic.com").then_some(Api::Anthropic)))
        }
    }
}
