//! The shipped patterns, and questions about what they give.

use super::tables::{history, hook, leases, log, verdict};
use crate::support::model::START;
use crate::support::server::Redis;

fn blocks(redis: &Redis) -> Vec<String> {
    history(redis, "ip 203.0.113.9", "blocks", &["first_port", "last_port", "protocol", "inside"])
}

#[test]
fn each_maker_gives_a_block() {
    let (inner, ports) = ("2011-06-17 00: 00:00: cgn1{set1}[jservices-nat]:", "100.64.1.2 -> 203.0.113.9:4096-4607");
    let services = |before: &str, after: &str| {
        ["ALLOC", "ACTIVE", "RELEASE"].map(|word| format!("{before}JSERVICES_NAT_PORT_BLOCK_{word}: {ports}{after}"))
    };
    let srx = [("ALLOC", "allocates"), ("INTERIM", "allocates"), ("RELEASE", "releases")];
    let text = srx.map(|(word, verb)| {
        format!(
            "RT_NAT: RT_SRC_NAT_PBA_{word}: Subscriber 100.64.1.2 used/maximum [1/8] blocks, {verb} port block \
             [4096-4607] from 203.0.113.9 in source pool p1 lsys_id: 0 epoch 0x4dfa9900"
        )
    });
    let structured = srx.map(|(word, _)| {
        format!(
            r#"RT_NAT - RT_SRC_NAT_PBA_{word} [junos@2636.1 internal-ip="100.64.1.2" block-used="1" block-max-per-host="8" block-port-low="4096" block-port-high="4607" reflexive-ip="203.0.113.9" nat-pool-name="p1"]"#
        )
    });
    let asa = ["6-305014: Allocated", "3-305017: Pba-interim-logging: Active", "6-305015: Released"].map(|verb| {
        format!(
            "%ASA-{verb} TCP block of ports for translation from inside:100.64.1.2 to outside:203.0.113.9/4096-4607"
        )
    });
    let (rfc_3164, rfc_5424) = ("2011-06-17T00:0M:00Z cgn1", "<14>1 2011-06-17T00:0M:00Z cgn1");
    let redis = Redis::start();
    for (header, messages, protocol) in [
        (rfc_3164, services(&format!("{inner} "), " 0x4dfa9900"), ""),
        (rfc_3164, services(&format!("(FPC Slot 1, PIC Slot 0) {inner} "), ""), ""),
        (rfc_3164, services("", ""), ""),
        ("2011-06-17 00:0M:00:", services("cgn1{set1}[jservices-nat]: ", " 0x4dfa9900"), ""),
        (rfc_3164, text, ""),
        (rfc_3164, structured.clone(), ""),
        (rfc_5424, structured, ""),
        (rfc_3164, asa.clone(), " tcp"),
        ("Jun 17 2011 00:0M:00 cgn1 :", asa.clone(), " tcp"),
        ("<166>Jun 17 2011 00:0M:00:", asa, " tcp"),
    ] {
        let line =
            |(minute, message): (usize, &String)| format!("{} {message}\n", header.replace('M', &minute.to_string()));
        let text = String::from_iter(messages.iter().enumerate().map(line));
        redis.clear();
        let said = redis.replay(&text).stderr;
        assert!(said.contains("3 read, 3 indexed"), "{text}{said}");
        assert_eq!(blocks(&redis), [format!("4096 4607{protocol} 100.64.1.2 0..120")], "{text}");
    }
}

#[test]
fn a_line_of_ios_xr_has_several_events() {
    let event = |word, host, first: u16| {
        format!("[Userbased{word} - 100.64.1.{host} vrf1 - 203.0.113.9 - {first} {} - -]", first + 511)
    };
    let flow = "[SessionbasedA 6 100.64.1.2 vrf1 - 203.0.113.9 5000 1030 - 192.0.2.80 443]";
    let redis = Redis::start();
    redis.replay(&format!(
        "<134>1 2011 Jun 17 00:00:00 cgn1 - - NAT44 - {}{flow}{}\n1 2011 Jun 17 00:01:00 cgn1 - - NAT44 - {}{}\n",
        event('A', 2, 1024),
        event('A', 3, 2048),
        event('W', 2, 1024),
        event('A', 4, 1024)
    ));
    assert_eq!(blocks(&redis), ["1024 1535 100.64.1.2 0..60", "2048 2559 100.64.1.3 0..", "1024 1535 100.64.1.4 60.."]);
}

#[test]
fn mikrotik() {
    let redis = Redis::start();
    redis.replay(&log(&[
        (0, "gw dhcp,info lan1 assigned 192.0.2.1 to 02:00:0A:00:00:01"),
        (1, "gw lan1 assigned 192.0.2.2 for 02:00:0A:00:00:02 x deassigned 192.0.2.1 from 02:00:0A:00:00:01"),
        (2, "gw pppoe,ppp,info,account home3 logged in, 192.0.2.3 from 02:00:0A:00:00:03"),
        (3, "gw pppoe,ppp,info,account home4 logged in, 192.0.2.4"),
        (4, "gw pppoe,ppp,info,account home5 logged in, 0.0.0.0 from 02:00:0A:00:00:05"),
        (4, "gw dhcp,info VLAN 100 assigned 192.0.2.7 for 02:00:0A:00:00:07"),
        (4, "gw pppoe,ppp,info,account home 8 logged in, 192.0.2.8"),
        (5, "gw system,info,account user admin logged in from 192.0.2.6 via ssh"),
        (6, "other pppoe,ppp,info,account home4 logged out, 3 1000 9000 10 20"),
        (60, "gw dhcp,info lan1 deassigned 192.0.2.1 from 02:00:0A:00:00:01"),
        (61, "gw pppoe,ppp,info,account home3 logged out, 59 1000 9000 10 20 from 02:00:0A:00:00:03"),
        (90, "gw system,error,critical router was rebooted without proper shutdown"),
    ]));
    let wanted = [
        "192.0.2.1 02:00:0a:00:00:01 0..60",
        "192.0.2.2 02:00:0a:00:00:02 1..",
        "192.0.2.3 02:00:0a:00:00:03 home3 2..61",
        "192.0.2.4 home4 3..90",
        "192.0.2.7 02:00:0a:00:00:07 4..",
        "192.0.2.8 home 8 4..90",
    ];
    assert_eq!(leases(&redis, "ip 192.0.2.0/24"), wanted);
}

#[test]
fn the_late_end_of_a_ppp_session_leaves_the_next_one_running() {
    let redis = Redis::start();
    redis.replay(&log(&[
        (0, "gw pppoe,ppp,info,account home1 logged in, 192.0.2.1 from 02:00:0A:00:00:01"),
        (600, "gw pppoe,ppp,info,account home1 logged in, 192.0.2.2 from 02:00:0A:00:00:01"),
        (630, "gw pppoe,ppp,info,account home1 logged out, 630 1 1 1 1 from 02:00:0A:00:00:01"),
    ]));
    let wanted = ["192.0.2.1 02:00:0a:00:00:01 home1 0..630", "192.0.2.2 02:00:0a:00:00:01 home1 600.."];
    assert_eq!(leases(&redis, "ip 192.0.2.0/24"), wanted);
}

/// Of one session of one user.
fn record(second: i64, attributes: &str) -> String {
    let header = jiff::Timestamp::from_second(START + second).unwrap().strftime("%a %b %e %T %Y");
    let own = String::from_iter(attributes.split(", ").map(|attribute| format!("\t{attribute}\n")));
    let common = "\tUser-Name = \"home1\"\n\tAcct-Session-Id = \"1\"\n\tFramed-IP-Address = 192.0.2.9\n";
    format!("{header}\n{common}{own}\tTimestamp = {}\n\n", START + second)
}

#[test]
fn a_session_id_that_is_used_again_bridges_no_gap() {
    let redis = Redis::start();
    let update =
        |second, length| record(second, &format!("Acct-Status-Type = Interim-Update, Acct-Session-Time = {length}"));
    redis.replay(&[record(0, "Acct-Status-Type = Start"), update(300, 300), update(9300, 300)].concat());
    assert_eq!(verdict(&redis, "192.0.2.9", 200), "held home1");
    assert!(verdict(&redis, "192.0.2.9", 5000).starts_with("unconfirmed"));
}

#[test]
fn a_narrow_mask_routes_its_subnet_over_ppp_alone() {
    for (link, wanted) in [("Framed-Protocol = PPP", 1), ("NAS-Port-Type = Ethernet", 0)] {
        let redis = Redis::start();
        redis.replay(&record(0, &format!("Acct-Status-Type = Start, {link}, Framed-IP-Netmask = 255.255.255.248")));
        assert_eq!(leases(&redis, "ip 192.0.2.10"), ["192.0.2.8/29 home1 0.."][..wanted]);
    }
}

#[test]
fn a_block_that_is_older_than_its_inside_lease_is_unconfirmed() {
    let redis = Redis::start();
    redis.replay(&log(&[
        (0, &hook("srv", "100.64.0.7", "CN-1", 60, "-")),
        (100, "cgn JSERVICES_NAT_PORT_BLOCK_ALLOC: 100.64.0.7 -> 203.0.113.5:2048-2559"),
        (200, &hook("srv", "100.64.0.7", "CN-2", 600, "-")),
        (400, &hook("srv", "100.64.0.7", "CN-2", 600, "-")),
        (400, "cgn JSERVICES_NAT_PORT_BLOCK_RELEASE: 100.64.0.7 -> 203.0.113.5:2048-2559"),
    ]));
    assert_eq!(verdict(&redis, "203.0.113.5:2100", 300), "unconfirmed inside-changed CN-2");
}

#[test]
fn windows() {
    let redis = Redis::start();
    let text = "\t\tMicrosoft DHCP Service Activity Log\r\n\r\nEvent ID  Meaning\r\n10\tA new IP address was leased to a client.\r\n\
        ID,Date,Time,Description,IP Address,Host Name,MAC Address\r\n\
        00,06/17/11,00:00:00,Started,,,,,0,6,,,,,,,,,0\r\n\
        10,06/17/11,00:00:01,Assign,192.0.2.1,cpe,02000A000001\r\n\
        10,06/17/11,00:00:02,Assign,192.0.2.2,cpe,02000A000002,,12345,0,,,\r\n\
        10,06/17/11,00:00:03,Zuweisen,192.0.2.3,a,02000A000099,b,02000A000003,,12345,0,,,,0x4D,M,,,0x0104434E2D37,0\r\n\
        30,06/17/11,00:00:04,DNS Update Request,192.0.2.4,cpe,,,0,6,,,,,,,,,0\r\n\
        36,06/17/11,00:00:05,Packet dropped,192.0.2.5,,02000A000005,,0,6,,,,,,,,,0\r\n\
        17,06/17/11,00:00:06,DNS record not deleted,192.0.2.6,,,,0,6,,,,,,,,,0\r\n\
        16,06/17/11,00:00:30,Deleted,192.0.2.1,cpe,02000A000001,,0,6,,,,,,,,,0\r\n\
        02,06/17/11,00:01:00,Paused,,,,,0,6,,,,,,,,,0\r\n\
        10,06/17/11,00:02:00,Assign,192.0.2.7,cpe,02000A000007\r\n";
    redis.run(&["replay", "--strict", "--lease-time=10m", &redis.file("DhcpSrvLog-Fri.log", text)]).exits(0);
    let wanted = [
        "192.0.2.1 02:00:0a:00:00:01 1..30",
        "192.0.2.2 02:00:0a:00:00:02 2..602",
        "192.0.2.3 CN-7 02:00:0a:00:00:03 3..603",
        "192.0.2.7 02:00:0a:00:00:07 120..720",
    ];
    assert_eq!(leases(&redis, "ip 192.0.2.0/24"), wanted);
    assert_eq!([20, 90].map(|second| verdict(&redis, "192.0.2.3", second)), ["held CN-7", "unconfirmed hole CN-7"]);
}

fn inside(host: &str, number: u8, circuit: &str) -> String {
    hook(host, &format!("100.64.1.{number}"), circuit, 3600, "-")
}

#[test]
fn a_table_of_vyos_that_is_applied_again_replaces_itself() {
    let rule = |host, ports| {
        format!("nat1 cgnat: Internal host: 100.64.1.{host}, external host: 203.0.113.9, Port range: {ports}")
    };
    let redis = Redis::start();
    redis.replay(&log(&[
        (0, &inside("bng1", 2, "A")),
        (0, &inside("bng1", 3, "B")),
        (10, &rule(2, "1024-3023")),
        (10, &rule(3, "3024-5023")),
        (100, &rule(2, "1024-3023")),
        (100, &rule(3, "3024-5023")),
        (200, &rule(2, "1024-2023")),
        (200, &rule(3, "2024-3023")),
        (300, "nat1 cron[1]: alive"),
        (300, &inside("bng1", 2, "A")),
        (300, &inside("bng1", 3, "B")),
    ]));
    let at = |port: u16, second| verdict(&redis, &format!("203.0.113.9:{port}"), second);
    assert_eq!([at(2500, 50), at(2500, 150), at(4000, 150), at(2500, 250)], ["held A", "held A", "held B", "held B"]);
}

#[test]
fn the_port_and_the_protocol_pick_the_block() {
    let block = |protocol, host| {
        format!(
            "fw1 %ASA-6-305014: Allocated {protocol} block of ports for translation from in:100.64.1.{host} to out:203.0.113.9/1024-1535"
        )
    };
    let redis = Redis::start();
    let (first, second) = (inside("bng1", 2, "A"), inside("bng1", 3, "B"));
    let (tcp, udp) = (block("TCP", 2), block("UDP", 3));
    redis.replay(&log(&[(0, &first), (0, &second), (10, &tcp), (10, &udp), (99, &first), (99, "fw1 cron[1]: alive")]));
    for (target, wanted) in [
        ("203.0.113.9 --port 1100 --protocol tcp", "held A"),
        ("203.0.113.9:1535 --protocol UDP", "held B"),
        ("203.0.113.9:1100", "ambiguous overlap A B"),
        ("203.0.113.9 --protocol tcp", "ambiguous no-port 100.64.1.2"),
        ("203.0.113.9:1536", "no-data never-seen"),
        ("100.64.1.2:80", "held A"),
    ] {
        assert_eq!(verdict(&redis, target, 50), wanted, "{target}");
    }
    assert!(redis.run(&["ip", "100.64.1.2:80", "--at", "2011-06-17T00:00:50Z"]).stdout.contains("not needed"));
    redis.run(&["ip", "203.0.113.9:1", "--port", "2"]).exits(2).says("another is given");
    redis.run(&["ip", "203.0.113.9:1", "--protocol", "sctp"]).exits(2).says("not tcp, udp or icmp");
}

#[test]
fn one_inside_address_on_two_nodes_is_ambiguous() {
    let redis = Redis::start();
    let (first, second) = (inside("bng1", 2, "A"), inside("bng2", 2, "B"));
    let block = "cgn1 JSERVICES_NAT_PORT_BLOCK_ALLOC: 100.64.1.2 -> 203.0.113.9:1024-1535";
    let alive = "cgn1 cron[1]: alive";
    redis.replay(&log(&[(0, &first), (100, &second), (200, block), (400, &first), (500, &second), (600, alive)]));
    for second in [300, 450, 500] {
        let verdict = verdict(&redis, "203.0.113.9:1100", second);
        assert!(verdict.starts_with("ambiguous") && verdict.contains(" A") && verdict.contains(" B"), "{verdict}");
    }
}

#[test]
fn users_nodes_and_prefixes_are_listed() {
    let redis = Redis::start();
    redis.replay(&log(&[
        (0, &hook("bng1", "192.0.2.1", "port1", 60, "- user home%2B1 node olt1")),
        (1, &hook("bng1", "2001:db8:1:100::/56", "port1", 60, "- user home%2B1 node olt1")),
        (2, &hook("bng1", "2001:db8:1:200::/56", "port1", 60, "- user home2 node olt2")),
        (100, &hook("bng1", "2001:db8:1::/48", "port3", 60, "- user home3")),
    ]));
    let all = ["192.0.2.1 0..60", "2001:db8:1:100::/56 1..61", "2001:db8:1:200::/56 2..62", "2001:db8:1::/48 100..160"];
    for (question, wanted) in [
        ("user home+1", &[0, 1][..]),
        ("user home", &[]),
        ("circuit port1", &[0, 1, 2]),
        ("circuit port1 --node olt2", &[2]),
        ("ip 2001:db8:1:142::/64", &[1, 3]),
        ("ip 2001:db8:1:142::/120", &[1, 3]),
        ("ip 2001:db8:1:142::7", &[1, 3]),
        ("ip 2001:db8::/32", &[1, 2, 3]),
        ("ip 2001:db8:2::/48", &[]),
    ] {
        let wanted = Vec::from_iter(wanted.iter().map(|&index: &usize| all[index]));
        assert_eq!(history(&redis, question, "leases", &["ip"]), wanted, "{question}");
    }
}
