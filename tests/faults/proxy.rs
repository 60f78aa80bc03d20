//! A loopback HTTP proxy that misbehaves on request, and notes what passes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::native_gangs;

/// The API server copies a bind's annotations to the pod, so its own history tells which instance bound it, and
/// whether the proxy held the request past its deadline.
pub const SENT_BY: &str = "faults.example.com/sent-by";
pub const OVERDUE: &str = "faults.example.com/overdue";

const PAUSE: Duration = Duration::from_millis(10);
const THROTTLED: &[u8] =
    b"HTTP/1.1 429 Too Many Requests\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NetworkFault {
    Delayed,
    Throttled,
    RequestLost,
    /// The request was carried out.
    ReplyLost,
    WatchCut,
}

/// A kind of request to catch an instance in the middle of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    AddFinalizer,
    Allocate,
    Bind,
    MarkVictim,
    DeleteVictim,
    NextPage,
}

/// Lets a few such writes of one instance through, and holds the rest for as long as it is set.
pub struct Trap {
    pub instance: String,
    pub step: Step,
    pub lets_through: u32,
    pub caught: u32,
}

/// Sends one instance's watches to another server, as a load balancer may.
pub struct Detour {
    pub instance: String,
    pub upstream: u16,
    pub has_a_watch_of_pods: bool,
}

#[derive(Default)]
pub struct Controls {
    /// Each is injected into one request in five.
    pub network_faults: Vec<NetworkFault>,
    pub trap: Option<Trap>,
    /// Whether the writes that a trap held go on when it is lifted.
    pub delivers_held: bool,
    /// The instance whose watches stay open but fall behind.
    pub lagging: Option<String>,
    pub detour: Option<Detour>,
    /// Whether it passes for a server that has Kubernetes' own PodGroups: see [`crate::native_gangs`].
    pub serves_native_gangs: bool,
    pub injected: BTreeMap<NetworkFault, u32>,
    /// As RBAC sees them: `VERB GROUP/RESOURCE[/SUBRESOURCE]`.
    pub allowed: BTreeSet<String>,
    pub forbidden: BTreeSet<String>,
    rng: fastrand::Rng,
}

#[derive(Clone)]
pub struct Proxy {
    upstream: u16,
    controls: Arc<Mutex<Controls>>,
}

impl Proxy {
    pub fn new(upstream: u16, seed: u64) -> Self {
        let controls = Controls { rng: fastrand::Rng::with_seed(seed), ..Controls::default() };
        Self { upstream, controls: Arc::new(Mutex::new(controls)) }
    }

    pub fn controls(&self) -> MutexGuard<'_, Controls> {
        self.controls.lock().unwrap()
    }

    pub fn has_caught_a_request(&self) -> bool {
        self.controls().trap.as_ref().is_some_and(|trap| trap.caught > 0)
    }

    /// Opens a port for one instance.
    pub fn listen_for(&self, instance: &str) -> u16 {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, proxy, instance) = (listener.local_addr().unwrap().port(), self.clone(), instance.to_owned());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (proxy, instance) = (proxy.clone(), instance.clone());
                // Whatever fails, hanging up is the right answer.
                thread::spawn(move || proxy.serve(&instance, client));
            }
        });
        port
    }

    fn injects(&self, network_fault: NetworkFault) -> bool {
        let mut controls = self.controls();
        let does = controls.network_faults.contains(&network_fault) && controls.rng.u8(..5) == 0;
        if does {
            *controls.injected.entry(network_fault).or_default() += 1;
        }
        does
    }

    fn maybe_delay(&self) {
        if self.injects(NetworkFault::Delayed) {
            let pause = self.controls().rng.u64(50..700);
            sleep(Duration::from_millis(pause));
        }
    }

    /// Whether the request goes on.
    fn passes_trap(&self, instance: &str, step: Option<Step>) -> bool {
        match self.controls().trap.as_mut().filter(|trap| trap.instance == instance && Some(trap.step) == step) {
            None => return true,
            Some(trap) if trap.lets_through > 0 => {
                trap.lets_through -= 1;
                return true;
            }
            Some(trap) => trap.caught += 1,
        }
        while self.controls().trap.is_some() {
            sleep(PAUSE);
        }
        self.controls().delivers_held
    }

    /// One request a connection.
    fn serve(&self, instance: &str, mut client: TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let mut request = Request::read(&mut BufReader::new(&client))?;
        if self.injects(NetworkFault::Throttled) {
            return client.write_all(THROTTLED);
        }
        if self.injects(NetworkFault::RequestLost) || !self.passes_trap(instance, request.step()) {
            return Ok(());
        }
        self.maybe_delay();
        if request.step() == Some(Step::Bind) {
            request.stamp(instance)?;
        }
        let upstream = self.upstream_for(instance, &request);
        let mut server = TcpStream::connect(("127.0.0.1", upstream))?;
        if self.controls().serves_native_gangs {
            request.path = native_gangs::path_of_stand_in(&request.path);
            // The older protocol has no chunks, which could split a pod anywhere.
            server.write_all(&request.to_bytes("HTTP/1.0"))?;
            for line in BufReader::new(server).split(b'\n') {
                client.write_all(native_gangs::with_scheduling_groups(&line?).as_bytes())?;
            }
            return Ok(());
        }
        server.write_all(&request.to_bytes("HTTP/1.1"))?;

        let mut server = BufReader::with_capacity(1 << 16, server);
        let head = read_head(&mut server)?;
        match head[0].split(' ').nth(1) {
            Some("403") => self.controls().forbidden.insert(request.right()),
            // kubectl's own word that the API server is away.
            Some("500") if !head.iter().any(|line| line.contains("application/json")) => return Ok(()),
            _ => self.controls().allowed.insert(request.right()),
        };
        if self.injects(NetworkFault::ReplyLost) {
            return Ok(());
        }
        client.write_all((head.join("\r\n") + "\r\n\r\n").as_bytes())?;
        if let Some(detour) = self.controls().detour.as_mut().filter(|detour| detour.upstream == upstream) {
            detour.has_a_watch_of_pods |= request.path.ends_with("/pods");
        }
        loop {
            let piece = server.fill_buf()?;
            // A watch is cut when its route changes, so that it is made again on the new one.
            let is_rerouted = self.upstream_for(instance, &request) != upstream;
            if piece.is_empty() || is_rerouted || request.is_watch() && !self.lets_events_through(instance) {
                return Ok(());
            }
            client.write_all(piece)?;
            let length = piece.len();
            server.consume(length);
        }
    }

    fn upstream_for(&self, instance: &str, request: &Request) -> u16 {
        match &self.controls().detour {
            Some(detour) if detour.instance == instance && request.is_watch() => detour.upstream,
            _ => self.upstream,
        }
    }

    fn lets_events_through(&self, instance: &str) -> bool {
        while self.controls().lagging.as_deref() == Some(instance) {
            sleep(PAUSE);
        }
        self.maybe_delay();
        !self.injects(NetworkFault::WatchCut)
    }
}

/// The first line and the headers.
fn read_head(from: &mut impl BufRead) -> io::Result<Vec<String>> {
    let mut head = Vec::new();
    for line in from.lines() {
        match line? {
            line if line.is_empty() => return Ok(head),
            line => head.push(line),
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

struct Request {
    method: String,
    path: String,
    query: String,
    content_type: String,
    body: Vec<u8>,
    received: Instant,
}

impl Request {
    fn read(from: &mut BufReader<&TcpStream>) -> io::Result<Self> {
        let head = read_head(from)?;
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
        from.read_exact(&mut body)?;
        let words: Vec<&str> = head[0].split(' ').collect();
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        let [method, path, query, content_type] =
            [words[0], path, query, header("content-type").unwrap_or_default()].map(str::to_owned);
        Ok(Self { method, path, query, content_type, body, received: Instant::now() })
    }

    fn to_bytes(&self, protocol: &str) -> Vec<u8> {
        let Self { method, path, query, content_type, body, .. } = self;
        let head = format!(
            "{method} {path}?{query} {protocol}\r\nHost: 127.0.0.1\r\nConnection: close\r\n\
             Content-Type: {content_type}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        [head.as_bytes(), body].concat()
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    fn is_watch(&self) -> bool {
        self.parameter("watch").is_some()
    }

    fn step(&self) -> Option<Step> {
        match self.method.as_str() {
            "POST" if self.path.ends_with("/binding") => Some(Step::Bind),
            "PATCH" if self.path.contains("/resourceclaims/") && self.path.ends_with("/status") => Some(Step::Allocate),
            "PATCH" if self.path.contains("/resourceclaims/") => Some(Step::AddFinalizer),
            "PATCH" if String::from_utf8_lossy(&self.body).contains("DisruptionTarget") => Some(Step::MarkVictim),
            "DELETE" if String::from_utf8_lossy(&self.body).contains("dryRun") => None,
            "DELETE" if self.path.contains("/pods/") => Some(Step::DeleteVictim),
            "GET" if self.parameter("continue").is_some_and(|token| !token.is_empty()) => Some(Step::NextPage),
            _ => None,
        }
    }

    fn stamp(&mut self, instance: &str) -> io::Result<()> {
        let limit = self.parameter("timeout").and_then(|limit| limit.strip_suffix("ms")?.parse().ok());
        let is_overdue = limit.is_some_and(|limit| self.received.elapsed() > Duration::from_millis(limit));
        let mut binding: Value = serde_json::from_slice(&self.body)?;
        binding["metadata"]["annotations"] = json!({SENT_BY: instance, OVERDUE: is_overdue.to_string()});
        self.body = serde_json::to_vec(&binding)?;
        Ok(())
    }

    fn right(&self) -> String {
        let parts: Vec<&str> = self.path.split('/').skip(1).collect();
        let (group, rest) = match parts.as_slice() {
            ["api", _, rest @ ..] => ("", rest),
            ["apis", group, _, rest @ ..] if !rest.is_empty() => (*group, rest),
            _ => return format!("get {}", self.path),
        };
        let rest = if rest.len() > 2 && rest[0] == "namespaces" { &rest[2..] } else { rest };
        let verb = match self.method.as_str() {
            "GET" if self.is_watch() => "watch",
            "GET" if rest.len() == 1 => "list",
            "POST" => "create",
            "PUT" => "update",
            other => &other.to_lowercase(),
        };
        format!("{verb} {group}/{}{}", rest[0], rest.get(2).map(|part| format!("/{part}")).unwrap_or_default())
    }
}
