//! `run` on the `detail` files of a real FreeRADIUS, whose clock the test sets.

use super::isp::{self, Entry, HOUR};
use super::truth::{Truth, none_is_wrong, percent_sure};
use crate::support::binary::Outcome;
use crate::support::model::START;
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::syslog::system_program;
use crate::support::{seeds, wait_until};
use fastrand::Rng;
use std::collections::BTreeSet;
use std::fs;
use std::net::UdpSocket;
use std::path::PathBuf;

/// Two hours before midnight in the server's zone, which is two hours east.
const BEGIN: i64 = START - 4 * HOUR;
const END: i64 = BEGIN + 4 * HOUR;
const HOMES: usize = 4;

struct Server {
    folder: PathBuf,
    port: u16,
}

impl Server {
    fn new(folder: PathBuf) -> Server {
        let port = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!(
            "libdir = /usr/lib/freeradius\nlogdir = {0}\nrun_dir = {0}\n\
             client nas {{\nipaddr = 127.0.0.0/8\nsecret = test\n}}\n\
             modules {{\npreprocess {{\n}}\ndetail {{\nfilename = {0}/radacct/%{{Packet-Src-IP-Address}}/detail-%Y%m%d\n}}\n}}\n\
             server default {{\nlisten {{\ntype = acct\nipaddr = 127.0.0.1\nport = {port}\n}}\n\
             preacct {{\npreprocess\n}}\naccounting {{\ndetail\n}}\n}}\n",
            folder.display()
        );
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("radiusd.conf"), settings).unwrap();
        Server { folder, port }
    }

    fn set_clock(&self, time: i64) {
        fs::write(self.folder.join("next"), time.to_string()).unwrap();
        fs::rename(self.folder.join("next"), self.folder.join("clock")).unwrap();
    }

    fn start(&self, time: i64) -> Process {
        self.set_clock(time);
        let mut command = system_program("freeradius");
        command.args(["-f", "-t", "-l", "stdout", "-d"]).arg(&self.folder).current_dir(&self.folder);
        command.env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketime.so.1").env("FAKETIME_TIMESTAMP_FILE", "clock");
        let server =
            Process::start(command.envs([("FAKETIME_FMT", "%s"), ("FAKETIME_NO_CACHE", "1"), ("TZ", "EET-2")]));
        wait_until("FreeRADIUS is ready", || {
            assert!(!server.stdout().contains("Error"), "{}", server.stdout());
            server.stdout().contains("Ready to process requests")
        });
        server
    }

    /// Says whether it was answered.
    fn send(&self, packet: &Entry, arrival: i64, timeout: &str) -> bool {
        self.set_clock(arrival);
        let sender = packet.text.lines().next().unwrap().replace("NAS-IP", "Packet-Src-IP");
        let text = format!("{sender}\n{}Acct-Delay-Time = {}\n", packet.text, arrival - packet.time);
        let mut client = system_program("radclient");
        client.args(["-q", "-r", "1", "-t", timeout, &format!("127.0.0.1:{}", self.port), "acct", "test"]);
        Outcome::with_input(&mut client, text.as_bytes()).code == 0
    }
}

#[test]
fn late_repeated_and_lost_packets_over_midnight_and_a_crash() {
    for seed in seeds() {
        let (rng, mut truth, redis) = (&mut Rng::with_seed(seed), Truth::default(), Redis::start());
        let homes = |nas: u8| usize::from(nas) * HOMES..usize::from(nas + 1) * HOMES;
        let packets = [1, 2].map(|nas| isp::sessions(nas, homes(nas), &(BEGIN..END), &mut truth, rng)).concat();
        let (mut arrivals, mut lost) = (Vec::new(), BTreeSet::new());
        for packet in &packets {
            let late = (packet.time + rng.i64(1..200), packet);
            match rng.u8(..40) {
                0 => lost.extend(packet.things.iter().copied()),
                1..=5 => arrivals.push(late),
                6..=10 => arrivals.extend([(packet.time, packet), late]),
                _ => arrivals.push((packet.time, packet)),
            }
        }
        arrivals.sort_by_key(|&(arrival, _)| arrival);

        let server = Server::new(redis.path("radius"));
        let follow = || Process::start(redis.leasedex(&["run"]).arg(server.folder.join("radacct/*/detail-*")));
        let (mut radius, mut daemon) = (server.start(BEGIN), follow());
        let is_late_in_first =
            |&(arrival, packet): &(i64, &Entry)| arrival > END - HOUR && packet.text.contains("127.0.0.1");
        let crash = arrivals.iter().position(is_late_in_first).unwrap();
        for (index, &(arrival, packet)) in arrivals.iter().enumerate() {
            if index == crash {
                // A limit on the file's size stops the write at a chosen byte.
                let file = server.folder.join("radacct/127.0.0.1/detail-20110617");
                let size = fs::metadata(&file).unwrap().len() + rng.u64(30..250);
                let limit = [format!("--pid={}", radius.child.id()), format!("--fsize={size}"), "--core=0".into()];
                Outcome::of(system_program("prlimit").args(limit)).exits(0);
                assert!(!server.send(packet, arrival, "1"));
                wait_until("the record is torn", || fs::metadata(&file).unwrap().len() == size);
                radius.kill();
                daemon.kill();
                (radius, daemon) = (server.start(arrival), follow());
            }
            assert!(server.send(packet, arrival, "30"), "{}\n{}", packet.text, radius.stdout());
        }
        for nas in 1..=2 {
            let text = format!(
                "NAS-IP-Address = 127.0.0.{nas}\nAcct-Status-Type = Start\nAcct-Session-Id = \"last\"\n\
                 User-Name = \"last\"\nFramed-IP-Address = 192.0.2.{nas}\n"
            );
            assert!(server.send(&Entry { time: END + 200, text, things: Vec::new() }, END + 200, "30"));
            wait_until("all is indexed", || redis.command(&["EXISTS", &format!("ip:192.0.2.{nas}")]));
        }
        let said = daemon.stop();
        assert_eq!(said.matches("rejected").count(), 1, "{said}");
        assert!(server.folder.join("radacct/127.0.0.2/detail-20110616").exists());

        let answers = truth.ask(&redis, &truth.questions(2000, BEGIN..END, rng), rng);
        let must_be_right = answers.iter().filter(|it| it.row["basis"] == "between-lines" || !lost.contains(&it.thing));
        none_is_wrong(must_be_right, &format!("seed {seed}"));
        assert!(percent_sure(&answers, &format!("{} packets, seed {seed}", arrivals.len())) > 60.0);
    }
}
