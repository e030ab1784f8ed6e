//! Reading the four public kinds of keys as an outside program would.

use redis::{ConnectionLike, FromRedisValue};

/// Every lease as `ip circuit start stop service access mac`, sorted. Panics where the keys break
/// their layout or disagree with each other.
#[track_caller]
pub fn leases(redis: &mut dyn ConnectionLike) -> Vec<String> {
    let (latest, history, by_circuit) = (records(redis, "ip:"), records(redis, "hip:"), records(redis, "hcn:"));
    let mut want: Vec<_> = history.iter().filter(|record| record[1] != "-").cloned().collect();
    let mut got = by_circuit;
    got.iter_mut().for_each(|record| record.swap(0, 1));
    want.sort();
    got.sort();
    assert_eq!(got, want, "hcn: against hip:");

    let sets = values::<Vec<String>>(redis, "cn:", "SMEMBERS");
    let mut got: Vec<_> = sets.iter().flat_map(|(circuit, ips)| ips.iter().map(move |ip| (ip, circuit))).collect();
    let mut want: Vec<_> =
        latest.iter().filter(|record| record[1] != "-").map(|record| (&record[0], &record[1])).collect();
    want.sort();
    got.sort();
    assert_eq!(got, want, "cn: against ip:");

    let mut all = [history, latest].concat();
    all.sort_by(|a, b| a[0].cmp(&b[0]));
    assert!(all.is_sorted_by_key(|record| (&record[0], record[2].parse::<i64>().unwrap())), "not in order of start");
    let mut rows: Vec<String> = all.iter().map(|record| record.join(" ")).collect();
    rows.sort();
    rows
}

/// The key's name, and then a record's six fields.
fn records(redis: &mut dyn ConnectionLike, kind: &str) -> Vec<Vec<String>> {
    let mut records = Vec::new();
    for (name, value) in values::<String>(redis, kind, "GET") {
        for line in value.split('\n') {
            let record: Vec<String> = [name.as_str()].into_iter().chain(line.split(' ')).map(String::from).collect();
            assert_eq!(record.len(), 7, "{kind}{name} holds {line:?}");
            records.push(record);
        }
    }
    records
}

fn values<T: FromRedisValue>(redis: &mut dyn ConnectionLike, kind: &str, command: &str) -> Vec<(String, T)> {
    let keys: Vec<String> = redis::cmd("KEYS").arg(format!("{kind}*")).query(redis).unwrap();
    keys.iter().map(|key| (key[kind.len()..].to_owned(), redis::cmd(command).arg(key).query(redis).unwrap())).collect()
}
