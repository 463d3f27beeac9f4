//! The route of each API, and the others at which servers embed, rerank and transcribe.

use ledger::Api;

use super::{Endpoint, has_version};

/// The ends of URLs that name an API which generates no text.
const ENDS: [(&str, Api); 7] = [
    ("/embeddings", Api::Embeddings),
    ("/embed", Api::Embeddings),
    ("/rerank", Api::Rerank),
    ("/reranking", Api::Rerank),
    ("/audio/transcriptions", Api::Transcriptions),
    ("/audio/translations", Api::Transcriptions),
    (WHISPER_CPP, Api::Transcriptions),
];
/// Gateways have chat under this path too, so it names no API by itself.
const WHISPER_CPP: &str = "/inference";

pub(super) fn route(api: Api) -> &'static str {
    match api {
        Api::Chat => "/chat/completions",
        Api::Completions => "/completions",
        Api::Responses => "/responses",
        Api::Anthropic => "/messages",
        Api::Jetstream => "/jetstream_proto.Orchestrator/Decode",
        Api::JetstreamHttp => "/generate",
        Api::Embeddings => "/embeddings",
        Api::Rerank => "/rerank",
        Api::Transcriptions => "/audio/transcriptions",
    }
}

impl Endpoint {
    /// Finds where a server embeds, reranks or transcribes. `api` is the one that the user named.
    pub fn with_route(mut self, api: Option<Api>) -> Self {
        let path = self.path().to_owned();
        let is_route = |end: &str| match api {
            // Only OpenAI's own routes cannot be a gateway's base.
            Some(api) if api.is_generation() => end == "/embeddings" || end == "/audio/transcriptions",
            api => end != WHISPER_CPP || api == Some(Api::Transcriptions),
        };
        let mut ends = ENDS.into_iter().filter(|(end, _)| is_route(end));
        if let Some((base, named)) = ends.find_map(|(end, api)| Some((path.strip_suffix(end)?, api))) {
            // Only version 1 has a list of models.
            let base = base.strip_suffix("/v2").or(base.strip_suffix("/api")).unwrap_or(base);
            self.base = if has_version(base) { base.into() } else { format!("{base}/v1") };
            (self.named_api, self.generation) = (Some(named), Some((named, self.exact_path().into())));
        } else if self.is_under("cohere.com") || self.is_under("cohere.ai") {
            match api {
                Some(api @ Api::Embeddings) if !path.contains("compatibility") => {
                    self.move_generation(api, "/v2/embed")
                }
                Some(api @ Api::Rerank) => self.move_generation(api, "/v2/rerank"),
                _ => {}
            }
        }
        self
    }

    /// Where else servers have this API, in the order to try. There are none if the user gave its whole route.
    pub fn other_paths(&self, api: Api) -> Vec<String> {
        let routes: &[&str] = match api {
            _ if self.named_api == Some(api) => &[],
            Api::Embeddings => &["/embed", "/v2/embed"],
            Api::Rerank => &["/rerank", "/v2/rerank"],
            Api::Transcriptions => &[WHISPER_CPP],
            _ => &[],
        };
        routes.iter().map(|route| self.root_path(route)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(url: &str, api: Option<Api>) -> (Api, String, String) {
        let endpoint = Endpoint::parse("--url", url).unwrap().with_route(api);
        let api = endpoint.named_api.or(api).unwrap_or_default();
        (api, endpoint.generation_path(api), endpoint.models_path())
    }

    #[test]
    fn a_route_names_its_api_and_is_used_as_it_was_typed() {
        for (path, api) in [
            ("/v1/embeddings", Api::Embeddings),
            ("/v1/embeddings/", Api::Embeddings),
            ("/embed", Api::Embeddings),
            ("/api/embed", Api::Embeddings),
            ("/v2/embed", Api::Embeddings),
            ("/rerank", Api::Rerank),
            ("/v2/rerank", Api::Rerank),
            ("/v1/audio/transcriptions", Api::Transcriptions),
        ] {
            assert_eq!(paths(&format!("host{path}"), None), (api, path.into(), "/v1/models".into()));
        }
    }

    #[test]
    fn a_gateways_base_is_no_route() {
        assert_eq!(paths("host/inference", None).1, "/inference/v1/chat/completions");
        assert_eq!(paths("host/embed", Some(Api::Chat)).1, "/embed/v1/chat/completions");
        assert_eq!(paths("host/inference", Some(Api::Transcriptions)).1, "/inference");
        assert_eq!(paths("host/team", Some(Api::Rerank)).1, "/team/v1/rerank");
    }

    #[test]
    fn cohere_has_routes_of_its_own() {
        assert_eq!(paths("https://api.cohere.com", Some(Api::Rerank)).1, "/v2/rerank");
        assert_eq!(paths("https://api.cohere.com/v1", Some(Api::Embeddings)).1, "/v2/embed");
    }
}
