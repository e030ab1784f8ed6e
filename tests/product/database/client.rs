//! The binary with the settings that reach one deployment.

use crate::support::binary::{Outcome, leasedex};
use crate::support::model::{self, Line, START};
use crate::support::process::Process;
use crate::support::wait_until;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::process::Command;
use tempfile::NamedTempFile;

#[derive(Clone)]
pub struct Client(Vec<(String, OsString)>);

impl Client {
    pub fn of(url: impl AsRef<OsStr>) -> Client {
        Client(vec![("LEASEDEX_REDIS".into(), url.as_ref().into())])
    }

    /// With `LEASEDEX_REDIS_<setting>` too.
    pub fn with(&self, setting: &str, value: impl AsRef<OsStr>) -> Client {
        Client([&self.0[..], &[(format!("LEASEDEX_REDIS_{setting}"), value.as_ref().into())]].concat())
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = leasedex(&Vec::from_iter(line.split(' ')));
        command.envs(self.0.clone());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.give(line, "")
    }

    pub fn give(&self, line: &str, input: &str) -> Outcome {
        Outcome::with_input(&mut self.command(line), input.as_bytes())
    }

    #[track_caller]
    pub fn replay(&self, lines: &[Line]) -> Outcome {
        self.give("replay -", &model::text(lines)).exits(0)
    }

    /// Starts `run` on an empty log.
    pub fn follow(&self, arguments: &[&str]) -> Follower {
        let log = NamedTempFile::new().unwrap();
        let daemon = Process::start(self.command("run").arg(log.path()).args(arguments));
        daemon.says("following");
        Follower { daemon, log, client: self.clone() }
    }
}

pub struct Follower {
    pub daemon: Process,
    log: NamedTempFile,
    pub client: Client,
}

impl Follower {
    /// Logs a part from [`parts`], and waits until it is indexed.
    pub fn log(&mut self, part: &[Line]) {
        self.log.write_all(model::text(part).as_bytes()).unwrap();
        let question = format!("ip {} --history", part.last().unwrap().ip);
        wait_until("the part is indexed", || self.client.run(&question).code == 0);
    }
}

/// Stretches of one log, which share no second. Each ends with an address of its own.
pub fn parts<const N: usize>(lines: usize, addresses: usize) -> [Vec<Line>; N] {
    let all = model::random_lines(&mut fastrand::Rng::with_seed(1), START, N * lines, 0, addresses);
    std::array::from_fn(|index| {
        let mut part = all[index * lines..][..lines].to_vec();
        part.iter_mut().for_each(|line| line.time += index as i64);
        part.push(Line::new(part[lines - 1].time, &format!("192.0.2.{index}"), 1, 60));
        part
    })
}

/// Waits for a server to print its link, and returns what gets a path from it.
pub fn browser(server: &Process) -> impl Fn(&str) -> String + use<> {
    wait_until("it prints its link", || server.stdout().ends_with('\n'));
    let link = server.stdout().split_whitespace().last().unwrap().to_owned();
    move |path| {
        let (site, token) = link.split_once("/#token=").unwrap();
        let request = ureq::get(format!("{site}{path}")).header("Authorization", format!("Bearer {token}"));
        request.config().proxy(None).build().call().expect(path).body_mut().read_to_string().unwrap()
    }
}
