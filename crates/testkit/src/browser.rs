//! Headless Chromium, driven by the DevTools protocol over a pipe: JSON messages, each ended by a zero byte.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{program, skip, wait_until};

/// Chromium wants the pipe on descriptors 3 and 4, and will not start as root with its sandbox.
const LAUNCH: &str = r#"
    if [ "$(id -u)" = 0 ]; then set -- "$@" --no-sandbox; fi
    exec "$0" "$@" --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --no-proxy-server --window-size=1440,900 \
        --remote-debugging-pipe 3<&0 4>&1 </dev/null >/dev/null 2>&1
"#;

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    /// Uncaught exceptions, and what the content security policy has blocked.
    pub complaints: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Option<Self> {
        let Some(chromium) = ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(program) else {
            skip("chromium is not on the PATH");
            return None;
        };
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH]).arg(chromium).arg(format!("--user-data-dir={}", profile.path().display()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, replies, session: None, calls: 0, complaints: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        browser.call("Runtime.enable", json!({}));
        browser.call("Log.enable", json!({}));
        Some(browser)
    }

    /// The result, which is null if the call failed.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let mut reply: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium to go on")).unwrap();
            if reply["id"] == self.calls {
                return reply["result"].take();
            }
            if reply["method"] == "Runtime.exceptionThrown" || reply["params"]["entry"]["source"] == "security" {
                self.complaints.push(reply);
            }
        }
    }

    /// The value of an expression in the page, once any promise has settled. Null if it throws.
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        self.call("Runtime.evaluate", params)["result"]["value"].take()
    }

    /// Loads the page afresh, and waits until its view is drawn.
    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({"url": "about:blank"}));
        wait_until("a blank page", || self.evaluate("location.href") == "about:blank");
        self.call("Page.navigate", json!({"url": url}));
        wait_until(url, || self.evaluate("document.querySelector('main').ariaBusy") == "false");
    }

    /// What a reader sees in the first element that matches.
    pub fn text(&mut self, selector: &str) -> String {
        let text = self.evaluate(&format!("document.querySelector({}).innerText", json!(selector)));
        text.as_str().unwrap_or_default().to_owned()
    }

    pub fn click(&mut self, text: &str) {
        let link = format!("[...document.links].find((link) => link.textContent === {})", json!(text));
        wait_until(&format!("a link {text}"), || self.evaluate(&format!("{link}.click(), true")) == true);
    }

    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let text = if key == "Enter" { "\r" } else { Some(key).filter(|key| key.len() == 1).unwrap_or_default() };
            self.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key, "text": text}));
            self.call("Input.dispatchKeyEvent", json!({"type": "keyUp", "key": key}));
        }
    }

    #[track_caller]
    pub fn wait_to_see(&mut self, selector: &str, text: &str) {
        wait_until(&format!("{selector} to show {text}"), || self.text(selector).contains(text));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium takes the end of the pipe as the order to quit, and then ends its own children.
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
