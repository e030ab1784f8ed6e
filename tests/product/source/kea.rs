//! A real dhclient and a real Kea, in a network namespace of their own.

use crate::support::binary::Outcome;
use crate::support::process::Process;
use crate::support::server::Redis;
use crate::support::syslog::system_program;
use crate::support::wait_until;
use std::net::Ipv6Addr;

const SETTINGS: &str = r#"{"Dhcp6": {
    "interfaces-config": {"interfaces": ["server"]},
    "server-id": {"type": "LL", "persist": false},
    "lease-database": {"type": "memfile", "persist": false},
    "preferred-lifetime": 600, "valid-lifetime": 900,
    "subnet6": [{"id": 1, "subnet": "2001:db8::/64", "interface": "server",
        "pd-pools": [{"prefix": "2001:db8:700::", "prefix-len": 48, "delegated-len": 56}]}],
    "loggers": [{"name": "kea-dhcp6", "severity": "INFO", "output_options": [{"output": "FOLDER/kea.log"}]}]
}}"#;

/// AppArmor knows the programs by path, and would keep them out of the folder.
const SCRIPT: &str = r#"
    cp "$(command -v kea-dhcp6)" "$(command -v dhclient)" .
    ip link add server type veth peer name client address 02:00:0a:00:00:07
    number=1
    for end in server client; do
        ip link set $end addrgenmode none up
        ip address add fe80::$number/64 dev $end nodad
        number=2
    done
    until ip link show server | grep -q 'state UP'; do sleep 0.05; done
    export KEA_PIDFILE_DIR=$PWD KEA_LOCKFILE_DIR=$PWD KEA_DHCP_DATA_DIR=$PWD KEA_LOG_FILE_DIR=$PWD TZ=UTC
    ./kea-dhcp6 -c kea.json &
    until grep -qs DHCP6_STARTED kea.log; do sleep 0.05; done
    ./dhclient -6 -P -d -D LL -cf /dev/null -sf /bin/true -lf client.leases --no-pid client
"#;

#[test]
fn an_address_in_a_delegated_prefix_is_answered() {
    let redis = Redis::start();
    let folder = redis.path("kea").parent().unwrap().to_owned();
    redis.file("kea.json", SETTINGS.replace("FOLDER", folder.to_str().unwrap()));
    let leases = redis.file("client.leases", "");
    let mut daemon = Process::start(redis.leasedex(&["run", "kea.log"]).current_dir(&folder));
    let mut unshare = system_program("unshare");
    unshare.args(["--map-root-user", "--net", "--pid", "--kill-child", "sh", "-ec", SCRIPT]).current_dir(&folder);
    let (mut network, mut prefix) = (Process::start(&mut unshare), None);
    wait_until("the client has a prefix", || {
        assert!(network.is_running(), "this test needs user and network namespaces");
        let text = std::fs::read_to_string(&leases).unwrap();
        prefix =
            text.split_once("iaprefix ").and_then(|(_, rest)| rest.split_once(' ')?.0.parse::<ipnet::Ipv6Net>().ok());
        prefix.is_some()
    });
    let began = std::time::Instant::now();
    let prefix = prefix.unwrap();
    let inside = Ipv6Addr::from(prefix.network().to_bits() + (0x42 << 64) + 7).to_string();
    let ask = || Outcome::json(&redis.run(&["ip", &inside, "--format", "json"]));
    wait_until("it is held", || ask()["verdict"] == "held");
    println!("Answered {:?} after the client had its prefix", began.elapsed());
    let lease = &ask()["leases"][0];
    assert_eq!([&lease["ip"], &lease["client_id"]], [&*prefix.to_string(), "00:03:00:01:02:00:0a:00:00:07"]);
    assert!(!daemon.stop().contains("rejected"));
}
