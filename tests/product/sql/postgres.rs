//! There and back, with a real PostgreSQL that an SQL indexer has filled.

use super::{random_lines, with_table};
use crate::support::binary::Outcome;
use crate::support::model::{self, Line, START};
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::wait_until;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;
use tempfile::TempDir;

const NOBODY: u32 = 65_534;

/// A renewal on the same circuit overwrites the MAC and the types.
const INDEXER: &str = "
CREATE TABLE leases (ip text, circuit_number text, start bigint, stop bigint,
                     service_type text, access_type text, mac text);
CREATE PROCEDURE line(at bigint, address text, duration int, circuit text, service text, access text, device text)
LANGUAGE plpgsql AS $$ BEGIN
    UPDATE leases SET stop = at + duration, service_type = service, access_type = access, mac = device
    WHERE ctid = (SELECT ctid FROM leases WHERE ip = address ORDER BY start DESC LIMIT 1)
      AND circuit_number = circuit AND stop >= at;
    IF NOT FOUND THEN
        UPDATE leases SET stop = at WHERE ip = address AND stop > at;
        INSERT INTO leases VALUES (address, circuit, at, at + duration, service, access, device);
    END IF;
END $$;
";

/// A private server on a Unix socket.
struct Postgres {
    process: Process,
    folder: TempDir,
}

impl Postgres {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // It refuses to run as root.
        let user = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(&folder, user, user).unwrap();
        let program = |name: &str| {
            let mut command = Command::new(name);
            command.current_dir(&folder).env("LC_ALL", "C").args(["-D", "data"]);
            user.into_iter().for_each(|user| _ = command.uid(user).gid(user));
            command
        };
        Outcome::of(program("initdb").args(["--no-sync", "-U", "test", "-A", "trust", "-E", "UTF8"])).exits(0);
        let process = Process::start(program("postgres").args(["-F", "-h", "", "-p", "5432", "-k"]).arg(folder.path()));
        let postgres = Postgres { process, folder };
        wait_until("PostgreSQL answers", || postgres.try_psql(&[], "").code == 0);
        postgres
    }

    fn try_psql(&self, flags: &[&str], script: &str) -> Outcome {
        let mut psql = Command::new("psql");
        psql.args(["-Xq", "-v", "ON_ERROR_STOP=1", "-U", "test", "-d", "postgres", "-p", "5432", "-h"]);
        Outcome::with_input(psql.arg(self.folder.path()).args(flags).env("PGCLIENTENCODING", "UTF8"), script.as_bytes())
    }

    #[track_caller]
    fn psql(&self, flags: &[&str], script: &str) -> String {
        self.try_psql(flags, script).exits(0).stdout
    }
}

impl Drop for Postgres {
    /// A `kill -9` would leave its shared memory behind.
    fn drop(&mut self) {
        if self.process.is_running() {
            self.process.signal("INT");
            let _ = self.process.child.wait();
        }
    }
}

/// One line a second. As with a real server, only a lease's holder releases it.
fn lines() -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for (place, mut line) in random_lines(6, 1500, 15).into_iter().enumerate() {
        line.time = START + place as i64;
        line.holder[0] = line.holder[0].replace("CN-2", "olt 1,\\Zü\"2");
        let before = lines.iter().rfind(|other| other.ip == line.ip);
        if line.duration > 0 || before.is_some_and(|before| before.holder == line.holder) {
            lines.push(line);
        }
    }
    lines
}

fn sorted(rows: &str) -> Vec<String> {
    let mut rows: Vec<String> = rows.lines().map(String::from).collect();
    rows.sort();
    rows
}

#[test]
fn a_table_moves_from_postgresql_and_back() {
    let (postgres, redis, lines) = (Postgres::start(), Redis::start(), lines());
    let call = |Line { time, ip, duration, holder, .. }: &Line| {
        format!("CALL line({time}, '{ip}', {duration}, '{}');\n", holder.join("', '"))
    };
    postgres.psql(&[], &(INDEXER.to_owned() + &lines.iter().map(call).collect::<String>()));
    let csv = || postgres.psql(&[], "\\copy leases to pstdout csv header");
    let exports = [
        postgres.psql(&[], "\\copy leases to pstdout"),
        postgres.psql(&[], "\\copy leases to pstdout csv"),
        postgres.psql(&[], "\\copy leases to pstdout csv force quote *"),
        postgres.psql(&[], "TABLE leases"),
        postgres.psql(&["--csv"], "TABLE leases"),
        csv(),
    ];
    for export in &exports {
        redis.command::<()>(&["FLUSHALL"]);
        with_table(&redis, "import", export, &["--strict"]).exits(0);
        assert_eq!(sorted(&redis.run(&["export"]).stdout), sorted(&csv()));
        with_table(&redis, "verify", export, &[]).exits(0);
    }

    // An address and a circuit, each at a time and over a span.
    for line in lines.iter().filter(|line| line.duration > 0).step_by(300) {
        for (command, column, value) in [("ip", "ip", &line.ip), ("circuit", "circuit_number", &line.holder[0])] {
            let [from, to] = [line.time, line.time + 400].map(|time| time.to_string());
            for (flags, to) in [(&["--at", &from][..], &from), (&["--from", &from, "--to", &to], &to)] {
                let wanted = format!("{column} = '{value}' AND stop >= {from} AND start <= {to}");
                let rows = postgres.psql(&["-At"], &format!("SELECT * FROM leases WHERE {wanted}"));
                let answer = redis.run(&[&[command, value, "--format", "json"], flags].concat()).exits(0).json();
                let row = |lease: &serde_json::Value| {
                    let cells = ["ip", "circuit", "start", "stop", "service_type", "access_type", "mac"];
                    let unix =
                        |text: &str| text.parse().map_or(text.into(), |at: jiff::Timestamp| at.as_second().to_string());
                    cells.map(|name| unix(lease[name].as_str().unwrap())).join("|") + "\n"
                };
                let leases: String = answer["leases"].as_array().unwrap().iter().map(row).collect();
                assert_eq!(sorted(&leases), sorted(&rows), "{wanted}");
            }
        }
    }

    // Side by side: a new MAC is a new lease here, and the same row there.
    let replayed = Redis::start();
    replayed.replay(&model::text(&lines));
    with_table(&replayed, "verify", csv(), &[]).exits(0).says("rows of no length");
    postgres.psql(&[], "UPDATE leases SET circuit_number = 'planted' WHERE start = (SELECT min(start) FROM leases)");
    let found = with_table(&replayed, "verify", csv(), &[]).exits(1);
    assert!(found.stdout.contains("planted"), "{}", found.stdout);
    found.says("1 missing from Redis, 1 extra in Redis, 0 different");

    let back = replayed.run(&["export", "--raw"]).exits(0).stdout;
    postgres.psql(&["-c", "TRUNCATE leases", "-c", "\\copy leases from pstdin csv header"], &back);
    assert_eq!(sorted(&csv()), sorted(&back));
}
