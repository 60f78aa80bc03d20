use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Context;
use axum::Router;
use tokio::net::TcpListener;

/// One of the HTTP servers of `berth run`.
pub struct Listener {
    pub what: &'static str,
    pub flag: &'static str,
    /// On loopback.
    pub default_port: u16,
}

impl Listener {
    /// Serves in the background. An address that the user gave must be free; the default one need not be.
    pub async fn serve(&self, given: Option<SocketAddr>, router: Router) -> anyhow::Result<()> {
        let Self { what, flag, default_port } = self;
        let address = given.unwrap_or((Ipv4Addr::LOCALHOST, *default_port).into());
        match TcpListener::bind(&*candidates(address)).await {
            Ok(listener) => {
                tracing::info!("serving {what} on http://{}", listener.local_addr()?);
                tokio::spawn(axum::serve(listener, router).into_future());
            }
            Err(error) if given.is_none() => {
                tracing::warn!("going on without {what}: cannot listen on {address}: {error}. {flag} sets another");
            }
            Err(error) => return Err(error).context(format!("{flag}: cannot listen on {address}")),
        }
        Ok(())
    }
}

/// `[::]` takes both IPv6 and IPv4. A kernel without IPv6 refuses it, and then it stands for `0.0.0.0`.
fn candidates(address: SocketAddr) -> Vec<SocketAddr> {
    if address.ip() == Ipv6Addr::UNSPECIFIED {
        return vec![address, (Ipv4Addr::UNSPECIFIED, address.port()).into()];
    }
    vec![address]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_ipv6_wildcard_falls_back_to_ipv4() {
        let candidates = |address: &str| format!("{:?}", candidates(address.parse().unwrap()));
        assert_eq!(candidates("[::]:8080"), "[[::]:8080, 0.0.0.0:8080]");
        assert_eq!(candidates("[::1]:8080"), "[[::1]:8080]");
    }
}
