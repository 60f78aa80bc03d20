use std::path::{Path, PathBuf};
use std::time::Duration;

use berth_objects::catalog::{Catalog, Schedulers};
use berth_objects::config::{self, Config};
use tokio::time::sleep;

/// Files are polled, since the kubelet replaces a mounted one through a symbolic link that no file watch follows.
const LOOK: Duration = Duration::from_millis(500);

/// The files of `--config`, with their texts as last taken in.
pub(crate) struct ConfigFiles {
    paths: Vec<PathBuf>,
    texts: Vec<Text>,
}

type Text = Result<String, String>;

fn read(path: &Path) -> Text {
    berth_objects::read_text(path).map_err(|error| error.to_string())
}

impl ConfigFiles {
    pub fn open(paths: &[PathBuf]) -> Self {
        Self { paths: paths.to_vec(), texts: paths.iter().map(|path| read(path)).collect() }
    }

    pub fn parse(&self) -> Result<Vec<Config>, String> {
        let mut all: Vec<Config> = Vec::new();
        for (path, text) in self.paths.iter().zip(&self.texts) {
            let origin = path.display().to_string();
            for config in config::load(&origin, text.as_ref()?).map_err(|note| note.to_string())? {
                // Some pass YuniKorn's validator and still cannot be loaded.
                Catalog::new(Schedulers::Unnamed).pin(config.clone(), &mut drop).map_err(|note| note.to_string())?;
                all.push(config);
            }
        }
        config::check_one_per_dialect(&all)?;
        Ok(all)
    }

    /// Waits until a file has changed and then stayed the same for a moment, so that none is read half written.
    pub async fn changed(&mut self) {
        if self.paths.is_empty() {
            return std::future::pending().await;
        }
        let mut last = self.texts.clone();
        loop {
            sleep(LOOK).await;
            let texts: Vec<_> = self.paths.iter().map(|path| read(path)).collect();
            if texts == last && texts != self.texts {
                self.texts = texts;
                return;
            }
            last = texts;
        }
    }
}
