//! One system call for all the requests that are ready at once.
//!
//! HTTP/2 flushes each request's headers and its body apart. Each flush is a packet, and a wake-up of the server.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::FutureExt;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream, ReadBuf};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

const MOST_BYTES_GATHERED: usize = 64 << 10;

/// A TCP stream whose writes go out together, once the thread has nothing else to do.
pub(super) struct Gathering {
    incoming: OwnedReadHalf,
    outgoing: DuplexStream,
}

impl Gathering {
    pub fn over(stream: TokioIo<TcpStream>) -> TokioIo<Self> {
        let (incoming, socket) = stream.into_inner().into_split();
        let (outgoing, written) = tokio::io::duplex(MOST_BYTES_GATHERED);
        tokio::spawn(pass_on(written, socket));
        TokioIo::new(Self { incoming, outgoing })
    }
}

/// Ends when the stream is dropped or shut down, or when the socket fails. The stream's next write then fails too.
async fn pass_on(mut written: DuplexStream, mut socket: OwnedWriteHalf) -> io::Result<()> {
    let mut batch = Vec::with_capacity(MOST_BYTES_GATHERED);
    while written.read_buf(&mut batch).await? > 0 {
        tokio::task::yield_now().await;
        written.read_buf(&mut batch).now_or_never().transpose()?;
        socket.write_all(&batch).await?;
        batch.clear();
    }
    Ok(())
}

impl Connection for Gathering {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl AsyncRead for Gathering {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.incoming).poll_read(context, buffer)
    }
}

impl AsyncWrite for Gathering {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.outgoing).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.outgoing).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.outgoing).poll_shutdown(context)
    }
}
