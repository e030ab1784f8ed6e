//! A log that is written as a syslog daemon writes it, and rotated by the real logrotate.

use crate::support::model::Line;
use crate::support::wait_until;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use tempfile::TempDir;

/// With a classic stamp, which has no year and no offset, read in UTC.
pub fn classic(line: &Line) -> String {
    let stamp = jiff::Timestamp::from_second(line.time).unwrap().strftime("%b %e %T");
    format!("{stamp} {} radiusd[7]: {}\n", line.host, line.message())
}

pub fn open_to_append(path: &Path) -> File {
    File::options().create(true).append(true).open(path).unwrap()
}

/// One that may be outside an ordinary user's PATH.
pub fn system_program(name: &str) -> Command {
    let mut command = Command::new(name);
    command.env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap()));
    command
}

/// Rotates at once, by these settings, and keeps its own files in `folder`.
pub fn logrotate(folder: &Path, settings: &str) {
    fs::write(folder.join("logrotate.conf"), settings).unwrap();
    let output = system_program("logrotate")
        .current_dir(folder)
        .args(["--force", "--state", "logrotate.state", "logrotate.conf"])
        .output();
    let output = output.expect("logrotate is installed; ./scripts/test gets it");
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

pub struct Syslog {
    pub path: PathBuf,
    folder: TempDir,
    file: Mutex<File>,
    /// logrotate's words for naming and compressing.
    style: String,
    rotated_in: Mutex<i64>,
}

impl Syslog {
    pub fn new(style: String) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("radius.log");
        Syslog { file: Mutex::new(open_to_append(&path)), path, folder, style, rotated_in: Mutex::default() }
    }

    /// Makes two writes, which part at the byte `pause`. It keeps its file until logrotate asks for a new one.
    pub fn write(&self, text: &str, pause: usize) {
        let mut file = self.file.lock().unwrap();
        file.write_all(&text.as_bytes()[..pause]).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(3));
        file.write_all(&text.as_bytes()[pause..]).unwrap();
        let request = self.folder.path().join("reopen");
        if request.exists() {
            *file = open_to_append(&self.path);
            fs::remove_file(request).unwrap();
        }
    }

    /// Another thread must be calling [`Syslog::write`].
    pub fn rotate_by_create(&self) {
        let folder = self.folder.path().display();
        self.rotate(&format!(
            "create\npostrotate\ncd {folder}; sleep 0.05; touch reopen\n\
             while [ -e reopen ]; do sleep 0.01; done\nendscript"
        ));
    }

    /// Nothing is written meanwhile, since logrotate would destroy it.
    pub fn rotate_by_copytruncate(&self) {
        let _paused = self.file.lock().unwrap();
        self.rotate("copytruncate");
    }

    fn rotate(&self, method: &str) {
        let (mut last, now) = (self.rotated_in.lock().unwrap(), jiff::Timestamp::now);
        // logrotate reads a coarser clock, which turns to the next second a few milliseconds later.
        let is_free = || now().as_millisecond() > (*last + 1) * 1000 + 50;
        wait_until("a dated name is free", || !self.style.contains("dateext") || is_free());
        logrotate(
            self.folder.path(),
            &format!("{} {{\nrotate 999\n{}\n{method}\n}}\n", self.path.display(), self.style),
        );
        *last = now().as_second();
    }
}
