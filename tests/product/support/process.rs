//! A program that runs beside a test, with its output in files.

use crate::support::wait_until;
use std::process::{Child, Command};
use tempfile::NamedTempFile;

pub fn signal(process: u32, name: &str) {
    assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {process}")).status().unwrap().success());
}

/// Dropping it is a `kill -9`.
pub struct Process {
    pub child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        Process { child, stdout, stderr }
    }

    pub fn stdout(&self) -> String {
        std::fs::read_to_string(&self.stdout).unwrap()
    }

    pub fn stderr(&self) -> String {
        std::fs::read_to_string(&self.stderr).unwrap()
    }

    /// Waits until standard error has `text`.
    #[track_caller]
    pub fn says(&self, text: &str) {
        wait_until(&format!("it says `{text}`"), || self.stderr().contains(text));
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&self, name: &str) {
        signal(self.child.id(), name);
    }

    /// Does `work` between two of its steps.
    pub fn unseen(&self, work: impl FnOnce()) {
        self.signal("STOP");
        let state = || std::fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap();
        wait_until("it has stopped", || state().contains(") T "));
        work();
        self.signal("CONT");
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Waits for it to exit with `code`, and returns its standard error.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> String {
        wait_until("it exits", || !self.is_running());
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", self.stderr());
        self.stderr()
    }

    /// Sends SIGTERM, expects success, and returns its standard error.
    #[track_caller]
    pub fn stop(&mut self) -> String {
        self.signal("TERM");
        self.exits(0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("Standard error of process {}:\n{}", self.child.id(), self.stderr());
        }
    }
}
