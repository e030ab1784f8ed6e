//! Running the real binary.

use super::model::utc;
use super::server::Redis;
use std::io::Write;
use std::process::{Command, Stdio};

/// The binary in UTC, with no settings from this machine.
pub fn leasedex(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_leasedex"));
    command.args(arguments).env_clear().env("TZ", "UTC").env("LEASEDEX_CONFIG", "/dev/null").stdin(Stdio::null());
    command
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, b"")
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            code: output.status.code().expect("no signal"),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.stderr);
        self
    }

    /// Checks that standard error has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "`{text}` is not in: {}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Redis {
    /// The binary, set to use this server.
    pub fn leasedex(&self, arguments: &[&str]) -> Command {
        let mut command = leasedex(arguments);
        command.env("LEASEDEX_REDIS", self.url());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.leasedex(arguments))
    }

    pub fn verdict(&self, address: &str, time: i64) -> String {
        let answer = self.run(&["ip", address, "--at", &utc(time), "--format", "json"]).json();
        answer["verdict"].as_str().unwrap().into()
    }

    pub fn replay_files(&self, files: &[String]) -> Outcome {
        Outcome::of(self.leasedex(&["replay"]).args(files))
    }

    /// Replays `log` from standard input, and expects success.
    #[track_caller]
    pub fn replay(&self, log: &str) -> Outcome {
        Outcome::with_input(&mut self.leasedex(&["replay", "-"]), log.as_bytes()).exits(0)
    }
}
