//! A Redis that can be killed and started again, behind a TCP proxy that can cut connections.

use crate::daemon::fault::Deployment;
use crate::support::server::Redis;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use tempfile::TempDir;

#[derive(Default)]
struct Proxy {
    upstream: Mutex<PathBuf>,
    /// For requests and for replies: after how many more reads to cut, or 0.
    fuses: [AtomicUsize; 2],
    is_closed: AtomicBool,
}

impl Proxy {
    fn join(self: &Arc<Self>, client: TcpStream) -> std::io::Result<()> {
        let server = UnixStream::connect(&*self.upstream.lock().unwrap())?;
        client.set_nodelay(true)?;
        let ends = Arc::new((client, server));
        for is_reply in [false, true] {
            let (proxy, ends) = (self.clone(), ends.clone());
            thread::spawn(move || {
                let (client, server) = &*ends;
                let fuse = &proxy.fuses[usize::from(is_reply)];
                let _ = if is_reply { relay(server, client, fuse) } else { relay(client, server, fuse) };
                let _ = (client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Both));
            });
        }
        Ok(())
    }
}

fn relay(mut from: impl Read, mut to: impl Write, fuse: &AtomicUsize) -> std::io::Result<()> {
    let mut buffer = [0; 16 * 1024];
    loop {
        let count = from.read(&mut buffer)?;
        if count == 0 || fuse.try_update(SeqCst, SeqCst, |left| left.checked_sub(1)) == Ok(1) {
            return to.write_all(&buffer[..count / 2]);
        }
        to.write_all(&buffer[..count])?;
    }
}

pub struct Proxied {
    redis: Option<Redis>,
    folder: TempDir,
    address: SocketAddr,
    proxy: Arc<Proxy>,
}

impl Proxied {
    /// Redis is not running yet.
    pub fn down() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, folder) = (listener.local_addr().unwrap(), tempfile::tempdir().unwrap());
        std::fs::create_dir(folder.path().join("data")).unwrap();
        let proxied = Proxied { redis: None, folder, address, proxy: Arc::default() };
        let proxy = proxied.proxy.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !proxy.is_closed.load(SeqCst)) {
                let _ = proxy.join(client);
            }
        });
        proxied
    }

    pub fn start() -> Self {
        let mut proxied = Self::down();
        proxied.start_with(&[]);
        proxied
    }

    pub fn start_with(&mut self, arguments: &[&str]) {
        let data = self.folder.path().join("data").display().to_string();
        let redis = Redis::start_with(&[&["--dir", &data, "--appendonly", "yes"], arguments].concat());
        *self.proxy.upstream.lock().unwrap() = redis.path("redis.sock");
        self.redis = Some(redis);
    }

    pub fn redis(&self) -> &Redis {
        self.redis.as_ref().unwrap()
    }

    pub fn kill(&mut self) {
        self.redis = None;
    }

    /// While Redis is down.
    pub fn back_up(&self) {
        self.copy("data", "backup");
    }

    /// While Redis is down.
    pub fn restore(&self) {
        self.copy("backup", "data");
    }

    fn copy(&self, from: &str, to: &str) {
        let _ = std::fs::remove_dir_all(self.folder.path().join(to));
        assert!(Command::new("cp").args(["-r", from, to]).current_dir(&self.folder).status().unwrap().success());
    }
}

impl Deployment for Proxied {
    fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    fn connect(&self) -> Box<dyn redis::ConnectionLike> {
        crate::support::wait_until("Redis has loaded", || redis::cmd("PING").exec(&mut self.redis().connect()).is_ok());
        Box::new(self.redis().connect())
    }

    fn disturb(&mut self, rng: &mut fastrand::Rng) -> &'static str {
        if rng.bool() {
            self.proxy.fuses[rng.usize(..2)].store(rng.usize(1..6), SeqCst);
            return "cut connection";
        }
        self.kill();
        // A Redis with no data at all has no position either, and that is a first start.
        let is_older = rng.bool() && self.folder.path().join("backup").exists();
        if is_older {
            self.restore()
        } else {
            self.back_up()
        }
        self.start_with(&[]);
        if is_older { "Redis back with older data" } else { "kill -9 of Redis" }
    }
}

impl Drop for Proxied {
    fn drop(&mut self) {
        self.proxy.is_closed.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}
