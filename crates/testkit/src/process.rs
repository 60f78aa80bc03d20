use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::{env, thread};

/// Finds a program in `$K8S_BIN`, or else on the `PATH`.
pub fn program(name: &str) -> Option<PathBuf> {
    let folders = ["K8S_BIN", "PATH"].into_iter().filter_map(env::var_os);
    folders.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>()).map(|dir| dir.join(name)).find(|p| p.is_file())
}

/// Says that the running test is skipped. With `CI=true`, fails it instead.
#[track_caller]
pub fn skip(why: &str) {
    assert!(env::var("CI").as_deref() != Ok("true"), "no test may be skipped in CI: {why}");
    let line = format!("{}: {why}\n", thread::current().name().unwrap_or("a test"));
    // Written directly, since the test harness swallows what `eprintln!` prints in a test that passes.
    let _ = write!(std::io::stderr(), "SKIPPED {line}");
    // scripts/test sums these up.
    if let Some(path) = env::var_os("BERTH_SKIPPED") {
        let list = File::options().append(true).open(path);
        list.and_then(|mut list| list.write_all(line.as_bytes())).expect("BERTH_SKIPPED to name a file");
    }
}

/// A loopback port that nothing listens on, and that no other caller in this process has been given.
///
/// It is below the range that the kernel gives to outgoing connections, so none takes it before its server starts.
pub fn free_port() -> u16 {
    static GIVEN_OUT: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut given_out = GIVEN_OUT.lock().expect("no panic so far");
    let is_free = |port: &u16| !given_out.contains(port) && TcpListener::bind(("127.0.0.1", *port)).is_ok();
    let port = std::iter::repeat_with(|| fastrand::u16(12_000..32_000)).take(1000).find(is_free).expect("a free port");
    given_out.insert(port);
    port
}

/// A running program, killed on drop. If the test is failing by then, the end of its output is printed.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).expect("a log file");
        command.stdin(Stdio::null()).stdout(file.try_clone().expect("a log file")).stderr(file);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Everything that it has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Sends `TERM`, `STOP`, `CONT` or the like.
    pub fn signal(&self, name: &str) {
        let sent = Command::new("sh").arg("-c").arg(format!("kill -s {name} {}", self.id())).status();
        assert!(sent.is_ok_and(|status| status.success()), "cannot send {name}");
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("a child process")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let is_server = self.log.file_name().is_some_and(|name| name.to_string_lossy().contains("server"));
            let shown = lines.len().saturating_sub(if is_server { 3 } else { 40 });
            eprintln!("--- the end of {}\n{}", self.log.display(), lines[shown..].join("\n"));
        }
    }
}
