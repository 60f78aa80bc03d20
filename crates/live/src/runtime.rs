//! The thread that does all the talking to the API server.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// A nap lasts this long for each request in flight, which with many of them allows over 6,000 requests a second.
const NAP_A_REQUEST: Duration = Duration::from_micros(150);
const SHORTEST_NAP: Duration = Duration::from_millis(3);
const LONGEST_NAP: Duration = Duration::from_millis(10);
/// With fewer requests in flight than this, each answer is taken at once.
const BUSY: u32 = 3;

static IN_FLIGHT: AtomicU32 = AtomicU32::new(0);

/// The runtime for [`crate::Service`]. Call it before starting any thread.
pub fn runtime() -> std::io::Result<Runtime> {
    // The allocator asks for huge pages, which suit a plan of a million pods. Here they would be a third of the
    // process's memory, mostly empty, and gain nothing.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    // The engine has a thread of its own. One more is plenty for the network, and a second only adds wake-ups.
    Builder::new_multi_thread().worker_threads(1).on_thread_park(nap).enable_all().build()
}

/// Waking for each answer costs more than handling it. So while many are due, they are left to gather for a moment,
/// as a network card does with its interrupts. The server has the other requests to work on meanwhile.
fn nap() {
    let in_flight = IN_FLIGHT.load(Ordering::Relaxed);
    if in_flight >= BUSY {
        std::thread::sleep((NAP_A_REQUEST * in_flight).clamp(SHORTEST_NAP, LONGEST_NAP));
    }
}

/// Counts a request for as long as it lives.
pub(crate) struct InFlight(());

impl InFlight {
    pub fn new() -> Self {
        IN_FLIGHT.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        IN_FLIGHT.fetch_sub(1, Ordering::Relaxed);
    }
}
