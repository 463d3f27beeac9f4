use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::mock::{Mock, list_one_model};
use crate::stopping::floods::flood;
use crate::{Place, assert_mentions, bridge};

fn params(is_authority: bool, change: impl FnOnce(&mut CertificateParams)) -> CertificateParams {
    let mut params = CertificateParams::new(["localhost".into()]).unwrap();
    if is_authority {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    change(&mut params);
    params
}

#[allow(deprecated, reason = "ring is the only provider built")]
fn serve(certificate: &rcgen::Certificate, key: &KeyPair) -> Mock {
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let config = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key);
    Mock::start(
        Some(Arc::new(config.unwrap())),
        Arc::new(list_one_model),
        Arc::new(|request, wire| match request.headers.contains_key("x-flood") {
            true => flood(wire, "HTTP/1.1 200 OK\r\n\r\n", ": ping\n"),
            false => wire.answer(request),
        }),
    )
}

/// A server whose certificate is its own authority, as `openssl req -x509` makes, and that certificate.
fn self_signed(change: impl FnOnce(&mut CertificateParams)) -> (Mock, String) {
    let key = KeyPair::generate().unwrap();
    let certificate = params(true, change).self_signed(&key).unwrap();
    (serve(&certificate, &key), certificate.pem())
}

fn trusting(pem: &str) -> Place {
    let place = Place::new().with("SSL_CERT_FILE", "trusted.pem");
    place.write("trusted.pem", pem);
    place
}

#[test]
fn a_trusted_issuer_or_certificate_lets_a_run_through() {
    let (issuer_key, key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let authority =
        params(true, |params| params.distinguished_name.push(rcgen::DnType::CommonName, "authority"));
    let issuer = authority.self_signed(&issuer_key).unwrap().pem();
    let issued = params(false, |_| {}).signed_by(&key, &Issuer::new(authority, issuer_key)).unwrap();
    for (mock, pem) in [(serve(&issued, &key), issuer), self_signed(|_| {})] {
        let report = trusting(&pem)
            .run(&mock.url, "--rate 100 --requests 20 --input-tokens 20000 --output-tokens 300");
        assert_eq!((bridge(&report)[6], report["tokens"]["input"].as_u64()), (20, Some(400_000)));
        assert_eq!(report["latency_ms"]["itl"]["completed"]["count"], 20 * 299);
    }
}

#[test]
fn a_flood_beneath_tls_times_out() {
    let (mock, pem) = self_signed(|_| {});
    let report = trusting(&pem).run(&mock.url, "-H x-flood:on --concurrency 2 --requests 2 --timeout 1s");
    assert_eq!(bridge(&report), [2, 0, 0, 2, 0, 0, 0]);
}

#[test]
fn a_bad_certificate_is_refused_with_its_fix() {
    let ((mock, pem), (_, other)) = (self_signed(|_| {}), self_signed(|_| {}));
    let (expired, expired_pem) = self_signed(|params| params.not_after = rcgen::date_time_ymd(2001, 1, 1));
    for (pem, url, advice) in [
        (&other, mock.url.clone(), "SSL_CERT_FILE"),
        (&"no certificate".to_owned(), mock.url.clone(), "SSL_CERT_FILE"),
        (&pem, format!("https://127.0.0.1:{}", mock.port), "a name that the certificate lists"),
        (&pem, format!("http://localhost:{}", mock.port), "https://"),
        (&expired_pem, expired.url.clone(), "Renew"),
    ] {
        assert_mentions(&trusting(pem).error(&Place::run_flags(&url, "--requests 1"), 3), &[advice]);
    }
    assert!(mock.seen().is_empty() && expired.seen().is_empty());
}
