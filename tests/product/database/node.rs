//! A Redis or a Sentinel on a TCP port, which it keeps through a restart.

use crate::support::process::Process;
use crate::support::wait_until;
use redis::{Connection, FromRedisValue, RedisResult};
use std::net::{Ipv4Addr, UdpSocket};
use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

const BUS_OFFSET: u16 = 10_000;
/// With their Cluster buses, these lie below the ports that the system hands out.
const PORTS: Range<u16> = 12_000..22_000;

/// A free port. Its UDP twin is held, which keeps other tests off it, in any process.
pub struct Port(UdpSocket);

impl Port {
    pub fn reserve() -> Port {
        // This never listens, so a child that briefly inherits it is in no server's way.
        let is_free = |port: u16| {
            let socket = tokio::net::TcpSocket::new_v4().unwrap();
            socket.set_reuseaddr(true).unwrap();
            socket.bind((Ipv4Addr::LOCALHOST, port).into()).is_ok()
        };
        let take = |port| {
            UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok().filter(|_| is_free(port) && is_free(port + BUS_OFFSET))
        };
        // Not in order, as a finished test's servers could else meet the next one's.
        Port((0..1000).find_map(|_| take(fastrand::u16(PORTS))).expect("a free port"))
    }

    pub fn number(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    pub fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }
}

pub struct Node {
    process: Option<Process>,
    is_sentinel: bool,
    pub port: Port,
    folder: TempDir,
}

impl Node {
    /// `settings` are lines of `redis.conf`, in which `PORT` stands for the node's own.
    pub fn start(settings: &str) -> Node {
        let (port, folder) = (Port::reserve(), tempfile::tempdir().unwrap());
        let is_sentinel = settings.contains("sentinel monitor");
        let mut node = Node { process: None, is_sentinel, port, folder };
        let (folder, socket) = (node.path(""), node.path("socket"));
        let settings = format!("bind 127.0.0.1\nport PORT\nlogfile /dev/stderr\n{settings}\n");
        let settings = settings.replace("PORT", &node.port.number().to_string());
        std::fs::write(node.path("redis.conf"), format!("dir {folder:?}\nunixsocket {socket:?}\n{settings}")).unwrap();
        node.restart(&[]);
        node
    }

    pub fn restart(&mut self, arguments: &[&str]) {
        self.kill();
        let mut command = Command::new("redis-server");
        command.arg(self.path("redis.conf")).args(self.is_sentinel.then_some("--sentinel")).args(arguments);
        self.process = Some(Process::start(&mut command));
        wait_until("the node serves", || {
            assert!(self.process.as_mut().unwrap().is_running(), "the node did not start");
            self.try_command::<()>("PING").map_or_else(|error| error.code() == Some("NOAUTH"), |()| true)
        });
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.port.address())
    }

    /// Through its Unix socket, so with no need for TLS.
    pub fn connect(&self) -> RedisResult<Connection> {
        redis::Client::open(format!("unix://{}", self.path("socket").display()))?.get_connection()
    }

    pub fn try_command<T: FromRedisValue>(&self, line: &str) -> RedisResult<T> {
        let words: Vec<&str> = line.split(' ').collect();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut self.connect()?)
    }

    #[track_caller]
    pub fn command<T: FromRedisValue>(&self, line: &str) -> T {
        self.try_command(line).unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    #[track_caller]
    pub fn order(&self, line: &str) {
        self.command::<()>(line);
    }

    /// Waits until the reply to `line` has `text`.
    #[track_caller]
    pub fn shows(&self, line: &str, text: &str) {
        wait_until(&format!("{line} shows {text}"), || self.command::<String>(line).contains(text));
    }

    /// From now on its replicas get nothing more.
    pub fn cut_off_replicas(&self) {
        self.order("ACL SETUSER default -psync -sync");
        self.order("CLIENT KILL TYPE replica");
    }
}
