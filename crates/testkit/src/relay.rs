use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// Passes TCP connections from one loopback port on to another.
pub struct Relay {
    pub port: u16,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    is_paused: AtomicBool,
    connections: AtomicUsize,
}

impl Relay {
    pub fn to(upstream: u16) -> Self {
        Self::with_handshake(upstream, |_| Ok(()))
    }

    /// Each client must first get through the handshake, as with a proxy.
    pub fn with_handshake(upstream: u16, handshake: fn(&mut TcpStream) -> io::Result<()>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let relay = Self { port: listener.local_addr().expect("an address").port(), state: Arc::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let state = state.clone();
                thread::spawn(move || handshake(&mut client).and_then(|()| state.connect(&client, upstream)));
            }
        });
        relay
    }

    /// While it is paused, the connections stay open and nothing passes.
    pub fn set_paused(&self, is_paused: bool) {
        self.state.is_paused.store(is_paused, Relaxed);
    }

    /// How many it has passed on.
    pub fn connections(&self) -> usize {
        self.state.connections.load(Relaxed)
    }
}

impl State {
    fn connect(&self, client: &TcpStream, upstream: u16) -> io::Result<()> {
        let server = TcpStream::connect(("127.0.0.1", upstream))?;
        self.connections.fetch_add(1, Relaxed);
        thread::scope(|scope| {
            scope.spawn(|| self.copy(client, &server));
            self.copy(&server, client);
        });
        Ok(())
    }

    fn copy(&self, mut from: &TcpStream, mut to: &TcpStream) {
        let _ = to.set_nodelay(true);
        let mut buffer = [0; 1 << 14];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            while self.is_paused.load(Relaxed) {
                thread::sleep(Duration::from_millis(10));
            }
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    }
}
