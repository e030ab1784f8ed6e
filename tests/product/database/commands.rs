//! Every command in turn, with the results that it gives on a plain Redis.

use super::client::{Client, browser, parts};
use crate::support::binary::Outcome;
use crate::support::expected;
use crate::support::model::{self, START, utc};
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::wait_until;
use std::sync::LazyLock;

/// Each command, with its output.
type Transcript = Vec<(String, String)>;

/// `reader` runs the commands that only read.
pub fn all_work(writer: &Client, reader: &Client) {
    static PLAIN: LazyLock<Transcript> = LazyLock::new(|| {
        let redis = Redis::start();
        transcript(&Client::of(redis.url()), &Client::of(redis.url()))
    });
    for (got, want) in transcript(writer, reader).iter().zip(&*PLAIN) {
        assert_eq!(got, want);
    }
}

fn transcript(writer: &Client, reader: &Client) -> Transcript {
    let mut transcript = Transcript::new();
    let mut note = |client: &Client, line: &str, input: &str| {
        let Outcome { code, stdout, stderr } = client.give(line, input);
        assert!(code == 0 && !stderr.contains("lost writes"), "{line}: {stdout}{stderr}");
        transcript.push((line.into(), stdout.clone()));
        stdout
    };
    let [older, archive, live] = parts(200, 20);
    let (line, end) = (&archive[100], live.last().unwrap().time);
    note(writer, "replay --feed -", &model::text(&archive));
    note(reader, "replay --dry-run -", &model::text(&older));
    note(writer, "replay -", &model::text(&older));

    let mut follower = writer.follow(&[]);
    let mut consumer = Process::start(&mut writer.command("feed --consumer crm --follow"));
    follower.log(&live);
    wait_until("the consumer has the last event", || consumer.stdout().contains(&live.last().unwrap().ip));
    follower.daemon.stop();
    consumer.stop();

    let table = note(reader, "export", "");
    assert_eq!(table.lines().count() - 1, model::rows(&[&older[..], &archive, &live].concat()).len());
    note(reader, "verify -", &table);
    note(reader, "lookup -", &format!("ip,time\n{},{}\n", line.ip, utc(line.time)));
    let last = archive.last().unwrap();
    for customer in ["K-old", "K-new"] {
        note(writer, "customers import -", &format!("customer,circuit,from,until\n{customer},CN-1,{START},\n"));
        assert!(note(reader, &format!("ip {} --at {}", last.ip, last.time), "").contains(customer));
    }
    note(writer, "customers remove", "");
    for question in [
        format!("ip {} --at {}", line.ip, line.time),
        "ip 10.0.0.0/8 --history".into(),
        format!("circuit {} --history", line.holder[0]),
        format!("mac {} --history", line.holder[3]),
        "counters lines".into(),
        "counters".into(),
        "verify".into(),
    ] {
        note(reader, &format!("{question} --format json"), "");
    }
    let findings = reader.run("doctor --format json").json();
    let on_redis: Vec<_> = findings.as_array().unwrap().iter().filter(|finding| finding["check"] == "redis").collect();
    assert!(!on_redis.is_empty() && on_redis.iter().all(|finding| finding["state"] == "ok"), "{findings}");
    assert!(reader.run("feed --list").exits(0).stdout.contains("crm"));
    note(writer, "feed --remove crm", "");
    let mut events = Vec::from_iter(writer.run("feed --consumer late").exits(0).stdout.lines().map(expected::event));
    events.sort();

    let mut server = Process::start(&mut reader.command("serve --listen 0"));
    let get = browser(&server);
    let served = [format!("/api/v1/ip/{}?at={}", line.ip, line.time), "/api/v1/counters".into()];
    let served = served.map(|path| (path.clone(), get(&path)));
    ["/api/v1/status", "/metrics", "/healthz"].into_iter().for_each(|path| _ = get(path));
    server.stop();

    note(writer, "import -", &format!("203.0.113.1,CN-7,{START},{end},Internet,DSL,02:00:00:00:00:07\n"));
    writer.run(&format!("forget --yes --from {} --to {end}", line.time)).exits(0);
    note(writer, "cleanup --retention 100s --counter-samples 1", "");
    wait_until("the cleanup has cut the feed", || {
        writer.run("cleanup --feed-keep 1s").exits(0);
        writer.run(&format!("feed --consumer new{}", fastrand::u64(..))).exits(0).stdout.is_empty()
    });
    note(writer, "verify --repair", "");
    assert!(note(reader, "export", "").len() < table.len());
    transcript.extend(served);
    transcript.push(("feed".into(), events.join("\n")));
    transcript
}
