//! The files in `systemd/` and `config/`, under the programs that they are for.

use crate::support::binary::Outcome;
use crate::support::model::{self, Line};
use crate::support::process::Process;
use crate::support::rig::Rig;
use crate::support::server::Redis;
use crate::support::syslog::{logrotate, system_program};
use crate::support::wait_until;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A shipped file, with what ties it to an installed system replaced.
fn shipped(name: &str, replacements: &[(&str, &str)]) -> String {
    let replace = |text: String, &(from, to): &(&str, &str)| {
        assert!(text.contains(from), "{name} lacks `{from}`");
        text.replace(from, to)
    };
    replacements.iter().fold(fs::read_to_string(format!("{ROOT}/{name}")).unwrap(), replace)
}

#[test]
fn the_unit_is_valid_and_hardened() {
    let rig = Rig::new();
    let unit = shipped("systemd/leasedex.service", &[("/usr/bin/leasedex", env!("CARGO_BIN_EXE_leasedex"))]);
    rig.append("leasedex.service", &unit);
    // The servers' drop-in is checked as one of this unit's.
    fs::create_dir(rig.path("leasedex.service.d")).unwrap();
    rig.append("leasedex.service.d/limit.conf", &shipped("systemd/journal-limit.conf", &[]));
    let analyze = |arguments: &[&str]| {
        Outcome::of(Command::new("systemd-analyze").args(arguments).arg(rig.path("leasedex.service"))).exits(0)
    };
    let verified = analyze(&["verify", "--recursive-errors=no", "--man=no"]);
    assert!(!verified.stderr.contains("leasedex"), "{}", verified.stderr);
    analyze(&["security", "--offline=true", "--threshold=20"]);
}

#[test]
fn the_units_command_starts_with_no_password() {
    let (mut rig, redis) = (Rig::new(), Redis::start());
    let (folder, settings) = (rig.path("").display().to_string(), format!("{ROOT}/config/leasedex.toml"));
    let replacements = [("${CREDENTIALS_DIRECTORY}", &*folder), ("/etc/leasedex/leasedex.toml", &settings)];
    let unit = shipped("systemd/leasedex.service", &replacements);
    assert!(unit.contains("SetCredential=redis-password:\\n"));
    rig.append("redis-password", "\n");
    let command = unit.lines().find_map(|line| line.strip_prefix("ExecStart=/usr/bin/leasedex ")).unwrap();
    rig.log("dhcpuser.log", 20);
    rig.finish(&redis, rig.start(redis.leasedex(&Vec::from_iter(command.split(' '))).arg("dhcpuser.log")));
    shipped("config/leasedex.toml", &[("\"/var/log/dhcpuser.log\"", "")]);
}

#[test]
fn under_the_unit_the_audit_log_is_a_file_unless_the_settings_name_another() {
    shipped("systemd/leasedex.service", &[("\nLogsDirectory=leasedex\n", "")]);
    shipped("config/logrotate.conf", &[("\n/var/log/leasedex/audit.log {", "")]);
    for is_named in [false, true] {
        let redis = Redis::start();
        let setting = if is_named { format!("audit-log = {:?}", redis.path("named.log")) } else { String::new() };
        let mut serve = redis.leasedex(&["serve", "--listen", "0", "--config", &redis.file("leasedex.toml", setting)]);
        let server = Process::start(serve.env("LOGS_DIRECTORY", redis.path("")));
        server.says("serving on");
        assert_eq!([redis.path("audit.log").exists(), redis.path("named.log").exists()], [!is_named, is_named]);
    }
}

#[test]
fn a_line_from_logger_goes_through_rsyslog_and_logrotate_to_an_answer() {
    let (rig, redis) = (Rig::new(), Redis::start_with(&["--include", &format!("{ROOT}/config/redis.conf")]));
    let (folder, socket) = (rig.path("").display().to_string(), rig.path("socket"));
    let group = format!("fileGroupNum=\"{}\"", fs::metadata(&folder).unwrap().gid());
    let input =
        format!(r#"module(load="imuxsock" SysSock.Name={socket:?} SysSock.Annotate="on" SysSock.ParseTrusted="on")"#);
    rig.append("passwd", &format!("freerad:x:{}:0::/:\n", fs::metadata(&folder).unwrap().uid()));
    let users = rig.path("passwd").display().to_string();
    let replacements = [("/var/log/", &*folder), ("fileGroup=\"adm\"", &group), ("/etc/passwd", &users)];
    let rules = shipped("config/rsyslog.conf", &replacements);
    rig.append("rsyslog.conf", &(input + &rules));
    let mut rsyslogd = system_program("rsyslogd");
    let rsyslogd = Process::start(rsyslogd.args(["-n", "-iNONE", "-f"]).arg(rig.path("rsyslog.conf")));
    wait_until("rsyslogd listens", || socket.exists());
    let mut daemon = rig.start(&mut redis.leasedex(&["run", "dhcpuser.log"]));

    let grant = |subscriber| {
        let line = Line::new(0, &format!("198.51.100.{subscriber}"), subscriber, 1800);
        Outcome::of(Command::new("logger").arg("-u").arg(&socket).args(["-t", "radiusd", &line.message()])).exits(0);
        wait_until("`ip` shows the lease", || {
            let answer = redis.run(&["ip", &line.ip, "--format", "json"]).json();
            answer["verdict"] == "held" && answer["leases"][0]["circuit"] == *line.holder[0]
        });
    };
    grant(1);
    let reopen = format!("kill -HUP {}", rsyslogd.child.id());
    let replacements = [("/var/log/", &*folder), ("systemctl kill --signal=HUP rsyslog.service", &reopen)];
    logrotate(&rig.path(""), &shipped("config/logrotate.conf", &replacements));
    wait_until("rsyslogd writes to the new file", || {
        grant(2);
        fs::metadata(rig.path("dhcpuser.log")).unwrap().len() > 0
    });
    grant(3);
    let said = daemon.stop();
    assert!(!["gone", "rejected", "persistence"].iter().any(|word| said.contains(word)), "{said}");
}

#[test]
fn a_backup_is_restored_as_the_manual_says_and_the_daemon_catches_up() {
    let (mut rig, redis) = (Rig::new(), Redis::start_with(&["--repl-diskless-sync-delay", "0"]));
    rig.log("radius.log", 50);
    let daemon = rig.follow(&redis);
    rig.caught_up(&redis);
    let (mut back_up, backed_up) = (Command::new("redis-cli"), rig.lines.len());
    Outcome::of(back_up.arg("-s").arg(redis.path("redis.sock")).arg("--rdb").arg(rig.path("appendonly.aof"))).exits(0);
    rig.log("radius.log", 50);
    rig.rename("radius.log", "radius.log.1");
    rig.log("radius.log", 50);
    rig.finish(&redis, daemon);

    let (settings, folder) = (format!("{ROOT}/config/redis.conf"), rig.path("").display().to_string());
    let restored = Redis::start_with(&["--include", &settings, "--dir", &folder]);
    wait_until("Redis has loaded", || redis::cmd("PING").exec(&mut restored.connect()).is_ok());
    assert_eq!(restored.leases(), model::rows(&rig.lines[..backed_up]));
    rig.finish(&restored, rig.follow(&restored));
}

#[test]
fn the_install_steps_end_with_a_doctor_that_finds_nothing() {
    let steps = shipped("docs/operations.md", &[]);
    assert!(steps.find("systemctl enable --now leasedex").unwrap() < steps.find("leasedex doctor").unwrap());
    let (mut rig, redis) =
        (Rig::new(), Redis::start_with(&["--include", &format!("{ROOT}/config/redis.conf"), "--appendonly", "yes"]));
    let log = rig.path("dhcpuser.log").display().to_string();
    let settings = redis.file("leasedex.toml", shipped("config/leasedex.toml", &[("/var/log/dhcpuser.log", &log)]));
    let daemon = rig.start(&mut redis.leasedex(&["run", "--config", &settings]));
    daemon.says("does not exist");
    rig.lines.push(Line::new(crate::support::rig::now(), "10.9.0.1", 1, 1800));
    rig.append("dhcpuser.log", &model::text(&rig.lines));
    rig.stop(&redis, daemon);
    let found = redis.run(&["doctor", "--config", &settings, "--format", "json"]).exits(0).json();
    assert!(found.as_array().unwrap().iter().all(|finding| finding["state"] == "ok"), "{found}");
}
