//! The token and the client certificate that a kubeconfig's user has now.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use jiff::Timestamp;
use kube::config::AuthInfo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use secrecy::ExposeSecret;

use super::exec;

/// The kubelet replaces a service account's token at least two minutes before it expires.
const FILE_LIFETIME: Duration = Duration::from_mins(1);

pub(super) struct Credentials {
    pub authorization: Option<HeaderValue>,
    pub certificate: Option<Arc<CertifiedKey>>,
    /// When to read them again.
    pub expires: Option<Timestamp>,
}

impl Credentials {
    /// As with kubectl, a plugin is run only for a user who has no token.
    pub async fn read(user: &AuthInfo) -> Result<Self, String> {
        let has_files = user.token_file.is_some() || user.client_certificate.is_some();
        let mut credentials = Self {
            authorization: stored_token(user)?.map(|token| bearer(&token)).transpose()?,
            certificate: stored_certificate(user)?,
            expires: None,
        };
        if let (Some(plugin), None) = (&user.exec, &credentials.authorization) {
            let issued = exec::run(plugin).await?;
            if !issued.token.is_empty() {
                credentials.authorization = Some(bearer(&issued.token)?);
            }
            if !issued.client_key_data.is_empty() {
                let chain = issued.client_certificate_data.as_bytes();
                credentials.certificate = Some(certificate(chain, issued.client_key_data.as_bytes())?);
            }
            credentials.expires = issued.expiration_timestamp;
        } else if has_files {
            credentials.expires = Some(Timestamp::now() + FILE_LIFETIME);
        }
        Ok(credentials)
    }

    pub fn chain(&self) -> &[CertificateDer<'static>] {
        self.certificate.as_ref().map_or(&[], |certificate| &certificate.cert)
    }
}

/// Of the two, the file is the one that can be fresh.
fn stored_token(user: &AuthInfo) -> Result<Option<String>, String> {
    let inline = user.token.as_ref().map(|token| token.expose_secret().to_owned()).filter(|token| !token.is_empty());
    let Some(path) = user.token_file.as_ref().filter(|path| !path.is_empty()) else { return Ok(inline) };
    match std::fs::read_to_string(path) {
        Ok(token) if !token.trim().is_empty() => Ok(Some(token)),
        _ if inline.is_some() => Ok(inline),
        Ok(_) => Err(format!("tokenFile {path} is empty")),
        Err(error) => Err(format!("cannot read tokenFile {path}: {error}")),
    }
}

fn bearer(token: &str) -> Result<HeaderValue, String> {
    let header = HeaderValue::try_from(format!("Bearer {}", token.trim()));
    let mut header = header.map_err(|_| "the token has a line break or another control character within it")?;
    header.set_sensitive(true);
    Ok(header)
}

fn stored_certificate(user: &AuthInfo) -> Result<Option<Arc<CertifiedKey>>, String> {
    let key_data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
    let chain = pem("client-certificate", user.client_certificate_data.as_deref(), user.client_certificate.as_deref())?;
    let key = pem("client-key", key_data, user.client_key.as_deref())?;
    match (chain, key) {
        (Some(chain), Some(key)) => certificate(&chain, &key).map(Some),
        (None, None) => Ok(None),
        _ => Err("client-certificate and client-key must be given together".into()),
    }
}

fn pem(field: &str, data: Option<&str>, path: Option<&str>) -> Result<Option<Vec<u8>>, String> {
    match (data, path) {
        (Some(data), _) => BASE64_STANDARD.decode(data).map(Some).map_err(|_| format!("{field}-data is not base64")),
        (_, Some(path)) => {
            std::fs::read(path).map(Some).map_err(|error| format!("cannot read {field} {path}: {error}"))
        }
        (None, None) => Ok(None),
    }
}

fn certificate(chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, String> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain).collect();
    let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or("the client certificate is not in PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "the client key is not an unencrypted key in PEM")?;
    let key = rustls::crypto::ring::sign::any_supported_type(&key)
        .map_err(|_| "the client key must be RSA of 2,048 to 4,096 bits, ECDSA on P-256 or P-384, or Ed25519")?;
    let certificate = CertifiedKey::new(chain, key);
    // rustls cannot parse X.509 v1, which `openssl x509 -req` long made by default. Only the server has to.
    match certificate.keys_match() {
        Err(rustls::Error::InconsistentKeys(rustls::InconsistentKeys::KeyMismatch)) => {
            Err("the client key is not that of the client certificate".into())
        }
        _ => Ok(Arc::new(certificate)),
    }
}
