use std::path::{Path, PathBuf};
use std::time::Duration;

use berth_objects::catalog::{Catalog, Schedulers};
use berth_objects::config::{self, BerthSettings, Config};
use tokio::time::sleep;

/// Files are polled, since the kubelet replaces a mounted one through a symbolic link that no file watch follows.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The files of `--config` and then that of `--settings`, with their texts as last taken in.
pub(crate) struct ConfigFiles {
    paths: Vec<PathBuf>,
    texts: Vec<Text>,
    config_count: usize,
}

/// What those files hold, which stands over the cluster's ConfigMaps.
#[derive(Default)]
pub(crate) struct Pinned {
    pub configs: Vec<Config>,
    pub settings: Option<BerthSettings>,
}

type Text = Result<String, String>;

fn read(path: &Path) -> Text {
    berth_objects::read_text(path).map_err(|error| error.to_string())
}

impl ConfigFiles {
    pub fn open(configs: &[PathBuf], settings: Option<&Path>) -> Self {
        let paths: Vec<_> = configs.iter().cloned().chain(settings.map(Path::to_owned)).collect();
        Self { texts: paths.iter().map(|path| read(path)).collect(), paths, config_count: configs.len() }
    }

    pub fn parse(&self) -> Result<Pinned, String> {
        let mut all: Vec<Config> = Vec::new();
        let mut settings = None;
        for (at, (path, text)) in self.paths.iter().zip(&self.texts).enumerate() {
            let origin = path.display().to_string();
            if at == self.config_count {
                settings = Some(BerthSettings::load(&origin, text.as_ref()?).map_err(|note| note.to_string())?);
                continue;
            }
            for config in config::load(&origin, text.as_ref()?).map_err(|note| note.to_string())? {
                // Some pass YuniKorn's validator and still cannot be loaded.
                Catalog::new(Schedulers::Unnamed).pin(config.clone(), &mut drop).map_err(|note| note.to_string())?;
                all.push(config);
            }
        }
        config::check_one_per_dialect(&all)?;
        Ok(Pinned { configs: all, settings })
    }

    /// Waits until a file has changed and then stayed the same for a moment, so that none is read half written.
    pub async fn changed(&mut self) {
        if self.paths.is_empty() {
            return std::future::pending().await;
        }
        let mut last = self.texts.clone();
        loop {
            sleep(POLL_INTERVAL).await;
            let texts: Vec<_> = self.paths.iter().map(|path| read(path)).collect();
            if texts == last && texts != self.texts {
                self.texts = texts;
                return;
            }
            last = texts;
        }
    }
}
