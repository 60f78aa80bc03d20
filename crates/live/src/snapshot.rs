use crate::api::{ApiError, Client, ConnectError, Item, Resource, Target};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("cannot list {0}: {1}")]
    List(String, ApiError),
    #[error("cannot start the network runtime: {0}")]
    Runtime(#[from] std::io::Error),
}

/// Lists these resources once, and hands over each page as it comes, with its tag. It blocks, and writes nothing.
///
/// A custom resource that is not installed has no pages.
pub fn read_cluster<T: Copy>(
    target: &Target,
    resources: impl IntoIterator<Item = (T, Resource)>,
    mut on_page: impl FnMut(T, Vec<Item>),
) -> Result<(), ReadError> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let client = Client::connect(target).await?;
        for (tag, resource) in resources {
            let (mut pages, mut failures) = (client.list(resource), 0);
            loop {
                match pages.next().await {
                    Ok(Some(items)) => on_page(tag, items),
                    Ok(None) => break,
                    Err(error) if error.code() == Some(404) => break,
                    Err(error) if error.code() == Some(429) && failures < 10 => {
                        failures += 1;
                        tokio::time::sleep(error.pause(failures)).await;
                    }
                    Err(error) => return Err(ReadError::List(resource.to_string(), error)),
                }
            }
        }
        Ok(())
    })
}
