//! The same writes give the same reads on one server, on a Cluster and in a dry run.

use super::node::Node;
use super::shards::Shards;
use leasedex::database::{Database, Endpoint, Found, Next, Outcome, Read, Schema, Session, Step, Wait, Write};

static SCHEMA: Schema = Schema {
    lock: "{own}lock",
    commits: "{own}commits",
    journal: "{own}journal",
    begun: "{own}begun",
    finished: "{own}finished",
    stamp: "stamp",
    expected_stamps: "{own}expected",
    loss: "{own}loss",
    on_cluster: |key| key.into(),
    from_cluster: |key| key.into(),
    step: |key| if key.starts_with("{own}") { Step::Closing } else { Step::First },
    family: |key| key,
};

async fn commit(session: &Session, writes: Vec<Write>) {
    session.begin(Wait::No).await.unwrap();
    let mut commit = session.prepare();
    commit.extend(writes);
    assert_eq!(session.commit(commit, Next::Stop).await.unwrap(), Outcome::Made);
}

#[tokio::test]
async fn binary_members_and_signed_amounts_are_read_back() {
    let (alone, shards) = (Node::start(""), Shards::start(""));
    let add = |key: &str, score, member: &[u8]| Write::ScoredAdd(key.into(), score, member.into());
    let count = |field: &str, amount| Write::HashAdd("counts".into(), field.into(), amount);
    let list = |items: &[&[u8]]| Found::List(items.iter().map(|item| item.to_vec()).collect());
    for url in [alone.url(), shards.nodes[0].url()] {
        let database = Database::connect(&Endpoint::new(&url, None).unwrap(), &SCHEMA).await.unwrap();
        let real = Session::new(&database);
        let base =
            [add("kept", 10, b"\xff\0"), add("kept", 30, b"c"), add("kept", 40, b"\xfe"), add("anew", 1, b"old")];
        commit(&real, [&base[..], &[count("a", 5)]].concat()).await;
        for session in [Session::dry_run(Some(database.clone()), Box::new(std::io::sink())), real] {
            let removals = vec![Write::SortedRemove("kept".into(), b"\xfe".into()), Write::Delete("anew".into())];
            commit(&session, [removals, vec![count("a", -7)]].concat()).await;
            let adds = vec![add("kept", 20, b"\x80"), add("kept", -1, b"c"), add("anew", 2, b"new"), count("b", -1)];
            commit(&session, adds).await;
            let reads = [Read::SortedSet("kept".into()), Read::SortedSet("anew".into()), Read::Hash("counts".into())];
            let want = [list(&[b"c", b"\xff\0", b"\x80"]), list(&[b"new"]), list(&[b"a", b"-2", b"b", b"-1"])];
            assert_eq!(session.fetch(&reads.each_ref()).await.unwrap(), want);
        }
    }
}
