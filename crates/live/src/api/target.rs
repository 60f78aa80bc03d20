//! Finding the cluster: its kubeconfig, or the pod that Berth runs in.

use std::path::PathBuf;

use kube::config::{Config, Context, KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::error::with_causes;
use super::proxy::Proxy;

/// Which cluster. With neither field: that of `$KUBECONFIG`, of `~/.kube/config`, or of the pod that Berth runs in.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("no usable kubeconfig: {0}")]
pub struct ConnectError(pub(super) String);

pub(super) fn unusable(error: impl std::error::Error + 'static) -> ConnectError {
    ConnectError(with_causes(&error))
}

impl Target {
    /// The one that the kubeconfig's context names, if it can be read and names any.
    pub fn namespace(&self) -> Option<String> {
        let file = self.read().ok()?;
        self.context_in(&file)?.namespace.clone().filter(|namespace| !namespace.is_empty())
    }

    fn context_in<'a>(&self, file: &'a Kubeconfig) -> Option<&'a Context> {
        let name = self.context.as_ref().or(file.current_context.as_ref())?;
        file.contexts.iter().find(|named| named.name == *name)?.context.as_ref()
    }

    fn read(&self) -> Result<Kubeconfig, KubeconfigError> {
        match &self.kubeconfig {
            Some(path) => Kubeconfig::read_from(path),
            None => Kubeconfig::read(),
        }
    }

    pub(super) async fn resolve(&self) -> Result<(Config, Option<Proxy>), ConnectError> {
        let may_be_in_a_pod = self.kubeconfig.is_none() && self.context.is_none();
        let file = match self.read() {
            Ok(file) if file.current_context.is_some() || !may_be_in_a_pod => file,
            Ok(_) => return in_cluster("it has no current context"),
            Err(error) if may_be_in_a_pod => return in_cluster(&error.to_string()),
            Err(error) => return Err(unusable(error)),
        };
        let proxy_url = self.proxy_url(&file);
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        let config = Config::from_custom_kubeconfig(file, &options).await.map_err(unusable)?;
        let proxy = Proxy::choose(proxy_url, &config.cluster_url).map_err(ConnectError)?;
        Ok((config, proxy))
    }

    /// kube's `Config` does not tell this from `HTTPS_PROXY`, though `NO_PROXY` applies only to that.
    fn proxy_url(&self, file: &Kubeconfig) -> Option<String> {
        let context = self.context_in(file)?;
        let cluster = file.clusters.iter().find(|named| named.name == context.cluster)?.cluster.as_ref()?;
        cluster.proxy_url.clone().filter(|url| !url.is_empty())
    }
}

/// A proxy in a pod's environment is for the way out of the cluster, so none is used.
fn in_cluster(why_no_kubeconfig: &str) -> Result<(Config, Option<Proxy>), ConnectError> {
    match Config::incluster() {
        Ok(config) => Ok((config, None)),
        Err(error) => Err(ConnectError(format!("{why_no_kubeconfig}; nor is this a pod of a cluster: {error}"))),
    }
}
