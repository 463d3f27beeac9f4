//! TLS with the system's certificates, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};

/// The TLS settings for one server.
#[derive(Clone)]
pub(crate) struct Tls {
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
}

impl Tls {
    pub fn new(host: &str, is_http2: bool) -> Result<Self, String> {
        let name = ServerName::try_from(host.to_owned())
            .map_err(|_| format!("`{host}` is not a valid host name for TLS; check --url"))?;
        let found = rustls_native_certs::load_native_certs();
        let mut roots = RootCertStore::empty();
        let (added, ignored) = roots.add_parsable_certificates(found.certs.iter().cloned());
        log::debug!("TLS to {host} trusts {added} certificates; {ignored} more could not be parsed");
        #[allow(
            deprecated,
            reason = "the other provider needs a long C build; ring lacks only post-quantum key exchange"
        )]
        let provider = {
            use rustls::crypto::ring::{default_provider, kx_group};
            // The order that servers' real clients use. The provider's default puts P-384 first, which costs
            // a worker and the server a millisecond each for a connection.
            let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
            Arc::new(rustls::crypto::CryptoProvider { kx_groups, ..default_provider() })
        };
        let verifier = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone());
        let chains = verifier.build().map_err(|_| {
            let cause = found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
            format!("found no trusted certificate{cause}. Set SSL_CERT_FILE to a PEM file that holds one")
        })?;
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { chains, trusted: found.certs }))
            .with_no_client_auth();
        config.alpn_protocols = vec![if is_http2 { "h2" } else { "http/1.1" }.into()];
        Ok(Self { config: Arc::new(config), name })
    }

    /// Makes the handshake on an async socket, for requests that are not timed.
    pub fn connect<S: AsyncRead + AsyncWrite + Unpin>(&self, socket: S) -> tokio_rustls::Connect<S> {
        tokio_rustls::TlsConnector::from(self.config.clone()).connect(self.name.clone(), socket)
    }

    /// A new session, for a worker to drive by hand.
    pub fn session(&self) -> io::Result<ClientConnection> {
        let mut session =
            ClientConnection::new(self.config.clone(), self.name.clone()).map_err(io::Error::other)?;
        session.set_buffer_limit(None);
        Ok(session)
    }
}

/// The TLS error inside an I/O error, if there is one.
pub(crate) fn cause_of(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref()
}

/// The cause and the fix, if the error is one of TLS.
pub(crate) fn explain(error: &io::Error) -> Option<String> {
    use CertificateError::{Expired, ExpiredContext, NotValidForName, NotValidForNameContext};
    use Error::InvalidCertificate;
    let error = cause_of(error)?;
    Some(match error {
        InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            format!("{error}. Put a name that the certificate lists in --url")
        }
        InvalidCertificate(Expired | ExpiredContext { .. }) => {
            format!("{error}. Renew the server's certificate")
        }
        InvalidCertificate(cause) => format!(
            "the server's certificate is not trusted ({cause}). Set SSL_CERT_FILE to a PEM file with its issuer's"
        ),
        Error::InvalidMessage(_) => "the server does not speak TLS. Use http:// in --url".into(),
        _ => format!("TLS failed ({error}). Check the server's TLS settings"),
    })
}

/// Makes the usual checks, but also accepts a CA certificate as the server's own if it is in the trust store.
/// `openssl req -x509` makes such certificates, and curl and Python accept them.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The dates are checked before this error is raised, and the name after it.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if matches!(cause.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) =>
            {
                if !self.trusted.contains(certificate) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
