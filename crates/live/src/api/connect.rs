//! Connections of Berth's own, since kube's client has no HTTP/2 and retries by itself.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Request, Response, StatusCode, Uri};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::ConfigExt;
use kube::client::middleware::{AuthLayer, BaseUriLayer, ExtraHeadersLayer};
use kube::config::AuthInfo;
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use super::credentials::Credentials;
use super::gather::Gathering;
use super::login::Login;
use super::proxy::Proxy;
use super::target::{ConnectError, Target, unusable};

const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a connection may have been dead by the time that is known.
pub(crate) const LONGEST_SILENCE: Duration = PING_INTERVAL.saturating_add(PING_TIMEOUT);

pub(super) type Body = BoxBody<Bytes, BoxError>;
type Pool = BoxCloneSyncService<Request<Full<Bytes>>, Response<Body>, BoxError>;
/// Opens a stream to the server, before any TLS with it. One through an `https` proxy has TLS with that.
type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<Gathering>>, BoxError>;

/// The way to one API server, and who Berth is there.
pub(super) struct Endpoint {
    pub url: String,
    pub login: Arc<Login>,
    dialer: Dialer,
    /// With no client certificate.
    tls: ClientConfig,
    tls_server_name: Option<ServerName<'static>>,
    base_uri: BaseUriLayer,
    /// For a password or an `auth-provider`, which are left to kube.
    legacy_auth: Option<AuthLayer>,
    impersonation: ExtraHeadersLayer,
}

impl Endpoint {
    pub async fn new(target: &Target) -> Result<Self, ConnectError> {
        let (mut config, proxy) = target.resolve().await?;
        let impersonation = config.extra_headers_layer().map_err(unusable)?;
        let mut user = std::mem::take(&mut config.auth_info);
        config.auth_info = AuthInfo {
            username: user.username.take(),
            password: user.password.take(),
            auth_provider: user.auth_provider.take(),
            ..AuthInfo::default()
        };
        let mut tls = config.rustls_client_config().map_err(unusable)?;
        tls.alpn_protocols.clear();
        // A resumed session would go on under a client certificate that has been replaced.
        tls.resumption = Resumption::disabled();
        Ok(Self {
            url: config.cluster_url.to_string(),
            login: Login::new(user).await.map_err(ConnectError)?,
            dialer: dialer(proxy, &tls),
            tls,
            tls_server_name: config.tls_server_name.clone().map(ServerName::try_from).transpose().map_err(unusable)?,
            base_uri: config.base_uri_layer(),
            legacy_auth: config.auth_layer().map_err(unusable)?,
            impersonation,
        })
    }

    fn pool(&self, credentials: &Credentials) -> Pool {
        let mut tls = self.tls.clone();
        if let Some(certificate) = credentials.certificate.clone() {
            tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certificate));
        }
        let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        if let Some(name) = self.tls_server_name.clone() {
            https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        let client = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            // A watch on a dead connection looks like a quiet cluster. Pings tell the two apart.
            .http2_keep_alive_interval(PING_INTERVAL)
            .http2_keep_alive_timeout(PING_TIMEOUT)
            .http2_keep_alive_while_idle(true)
            .http2_initial_stream_window_size(1 << 20)
            // With no connection open, each request of a burst would make a handshake of its own.
            .pool_idle_timeout(None)
            .build(https.enable_http1().enable_http2().wrap_connector(self.dialer.clone()));

        let service = ServiceBuilder::new()
            .map_response(|response: Response<_>| response.map(|body| BodyExt::map_err(body, BoxError::from).boxed()))
            .layer(&self.base_uri)
            .option_layer(self.legacy_auth.as_ref())
            .layer(&self.impersonation)
            .map_err(BoxError::from)
            .service(client);
        BoxCloneSyncService::new(service)
    }
}

fn dialer(proxy: Option<Proxy>, tls: &ClientConfig) -> Dialer {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(5)));
    tcp.set_keepalive(Some(Duration::from_secs(15)));
    let tcp = tcp.map_response(Gathering::over);
    match proxy {
        None => Dialer::new(tcp.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)),
        Some(Proxy::Tunnel(proxy)) => {
            // As with kubectl, the cluster's authorities are those that an `https` proxy is checked against.
            let to_proxy = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1();
            let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy.wrap_connector(tcp));
            if let Some(authorization) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(authorization.clone());
            }
            let address = proxy.uri().clone();
            Dialer::new(tunnel.map_err(move |error| proxy_failure(&address, &error)))
        }
        Some(Proxy::Socks5(proxy)) => {
            let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            let address = proxy.uri().clone();
            Dialer::new(
                socks.map_response(MaybeHttpsStream::Http).map_err(move |error| proxy_failure(&address, &error)),
            )
        }
    }
}

fn proxy_failure(proxy: &Uri, error: &(dyn std::error::Error + 'static)) -> BoxError {
    format!("through the proxy {proxy}: {}", super::error::with_causes(error)).into()
}

/// One HTTP/2 connection, opened when it is first needed and again when it breaks or the client certificate changes.
pub(super) struct Connection {
    endpoint: Arc<Endpoint>,
    /// With the credentials that it was made for.
    pool: Mutex<Option<(Arc<Credentials>, Pool)>>,
}

impl Connection {
    pub fn new(endpoint: &Arc<Endpoint>) -> Self {
        Self { endpoint: endpoint.clone(), pool: Mutex::default() }
    }

    pub async fn send(
        &self,
        mut request: Request<Full<Bytes>>,
        credentials: &Arc<Credentials>,
    ) -> Result<Response<Body>, BoxError> {
        if let Some(authorization) = &credentials.authorization {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        }
        let response = self.pool(credentials).oneshot(request).await?;
        self.endpoint.login.note_answer(credentials, response.status() == StatusCode::UNAUTHORIZED);
        Ok(response)
    }

    fn pool(&self, credentials: &Arc<Credentials>) -> Pool {
        let mut current = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(made_for, _)| made_for.chain() != credentials.chain());
        let (_, pool) = current.get_or_insert_with(|| (credentials.clone(), self.endpoint.pool(credentials)));
        pool.clone()
    }
}
