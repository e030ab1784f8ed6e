//! A private redis-server on a Unix socket, in a folder that the test may use too.

use super::wait_until;
use redis::{Connection, FromRedisValue};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

pub struct Redis {
    process: Child,
    folder: TempDir,
}

impl Redis {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// `arguments` are further settings, as in `["--appendonly", "yes"]`.
    pub fn start_with(arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let process = Command::new("redis-server")
            .args(["--port", "0", "--save", "", "--dir"])
            .arg(folder.path())
            .arg("--unixsocket")
            .arg(folder.path().join("redis.sock"))
            .args(arguments)
            .stdout(Stdio::null())
            .spawn()
            .expect("redis-server is on PATH; ./scripts/test gets one");
        let redis = Redis { process, folder };
        wait_until("Redis listens", || std::os::unix::net::UnixStream::connect(redis.path("redis.sock")).is_ok());
        redis
    }

    pub fn url(&self) -> String {
        format!("unix://{}", self.path("redis.sock").display())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file beside the server, and returns its path.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name).display().to_string()
    }

    pub fn connect(&self) -> Connection {
        redis::Client::open(self.url()).unwrap().get_connection().unwrap()
    }

    #[track_caller]
    pub fn command<T: FromRedisValue>(&self, words: &[&str]) -> T {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut self.connect()).unwrap()
    }

    pub fn clear(&self) {
        self.command(&["FLUSHALL"])
    }

    /// How often the six bytes of these MACs stand in the strings whose keys match `pattern`.
    pub fn packed_macs(&self, pattern: &str, macs: &[String]) -> usize {
        let values =
            self.command::<Vec<String>>(&["KEYS", pattern]).into_iter().map(|key| self.command(&["GET", &key]));
        let bytes = values.collect::<Vec<Vec<u8>>>().concat();
        let packed = |mac: &String| Vec::from_iter(mac.split(':').map(|pair| u8::from_str_radix(pair, 16).unwrap()));
        macs.iter().map(|mac| memchr::memmem::find_iter(&bytes, &packed(mac)).count()).sum()
    }

    /// Every lease, as [`super::keys::leases`] reads them.
    #[track_caller]
    pub fn leases(&self) -> Vec<String> {
        super::keys::leases(&mut self.connect())
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
