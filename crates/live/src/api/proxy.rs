//! Which proxy leads to the API server. The choice is kubectl's, so that Berth works in any shell where that does.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

pub(super) enum Proxy {
    /// An `http` or `https` proxy, which is asked to CONNECT.
    Tunnel(Intercept),
    Socks5(Intercept),
}

impl Proxy {
    /// A kubeconfig's `proxy-url` is always used. `HTTPS_PROXY` is not for loopback, nor for what `NO_PROXY` lists.
    pub fn choose(proxy_url: Option<String>, server: &Uri) -> Result<Option<Self>, String> {
        if let Some(url) = proxy_url {
            return Self::parse("proxy-url", &url, server).map(Some);
        }
        let Some(url) = variable("HTTPS_PROXY") else { return Ok(None) };
        if server.scheme_str() != Some("https") || is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) {
            return Ok(None);
        }
        Self::parse("HTTPS_PROXY", &url, server).map(Some)
    }

    /// The error leaves the URL out, since it may hold a password.
    fn parse(setting: &str, url: &str, server: &Uri) -> Result<Self, String> {
        let invalid = || format!("{setting} must be an http, https or socks5 URL, such as http://proxy:3128");
        let proxy = Matcher::builder().all(url).build().intercept(server).ok_or_else(invalid)?;
        match proxy.uri().scheme_str() {
            Some("http" | "https") => Ok(Self::Tunnel(proxy)),
            Some("socks5" | "socks5h") => Ok(Self::Socks5(proxy)),
            _ => Err(invalid()),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    let spellings = [name.to_owned(), name.to_lowercase()];
    spellings.iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.is_empty())
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    if host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        return true;
    }
    // The matcher knows domains, addresses and ranges, but not the ports and stars that kubectl also takes.
    let port = format!(":{}", server.port_u16().unwrap_or(443));
    no_proxy.split(',').map(str::trim).any(|entry| {
        let hosts = entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['*', '[', ']']);
        entry == "*" || Matcher::builder().all("http://proxy").no(hosts).build().intercept(server).is_none()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_takes_domains_addresses_ranges_ports_and_stars() {
        for (server, no_proxy, expected) in [
            ("https://api.example.com", "", false),
            ("https://api.example.com", "example.com", true),
            ("https://api.example.com", "other.org, .example.com,", true),
            ("https://api.example.com", "*.EXAMPLE.com", true),
            ("https://api.example.com", "ample.com", false),
            ("https://api.example.com", "api.example.com:443", true),
            ("https://api.example.com:6443", "api.example.com:443", false),
            ("https://10.1.2.3:6443", "<local>,10.0.0.0/8", true),
            ("https://10.1.2.3:6443", "10.1.2.3:6443", true),
            ("https://10.1.2.3:6443", "10.1.2.30,10.2.0.0/16", false),
            ("https://10.1.2.3:6443", "other.org,*", true),
            ("https://[fd00::1]:6443", "fd00::/8", true),
            ("https://[fd00::1]:6443", "[fd00::1]:6443", true),
            ("https://localhost:6443", "", true),
            ("https://[::1]:6443", "", true),
        ] {
            assert_eq!(is_exempt(&server.parse().unwrap(), no_proxy), expected, "{server} with {no_proxy:?}");
        }
    }
}
