//! The many ways to write one line.

use crate::support::model::Line;
use fastrand::Rng;
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

#[derive(Clone, Copy, Debug)]
pub enum Stamps {
    Any,
    WithoutYear,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A whole line, which may lack a program.
pub fn spelled(rng: &mut Rng, time: i64, zone: &TimeZone, stamps: Stamps, message: &[u8]) -> Vec<u8> {
    if rng.u8(..10) == 0 {
        let host = pick(rng, &["", "bng1 ", "2001:db8::1 "]);
        return [format!("{} {host}", stamp(rng, time, zone, stamps)).as_bytes(), message, b"\n"].concat();
    }
    let header = header(rng, time, zone, stamps);
    let (open, close) = pick(rng, &[("", ""), ("", ""), (" ", ""), ("message repeated 3 times: [ ", "]")]);
    let (before, end) = (pick(rng, &["", "", "\0\0\0"]), pick(rng, &["\n", "\n", "\r\n"]));
    [[before, &header, open].concat().as_bytes(), message, close.as_bytes(), end.as_bytes()].concat()
}

pub fn with_program(rng: &mut Rng, time: i64, zone: &TimeZone, message: &[u8]) -> Vec<u8> {
    [header(rng, time, zone, Stamps::Any).as_bytes(), message, b"\n"].concat()
}

fn header(rng: &mut Rng, time: i64, zone: &TimeZone, stamps: Stamps) -> String {
    let host = pick(rng, &["bng1", "192.0.2.1", "2001:db8::1", "bng-1.example.net"]);
    if matches!(stamps, Stamps::Any) && rng.u8(..4) == 0 {
        let data = pick(rng, &["-", "[meta sequenceId=\"1\"]", r#"[a b="c\] \" d"][e f="DHCPUSER"]"#]);
        let (host, pid, bom) = (pick(rng, &[host, "-"]), pick(rng, &["12345", "-"]), pick(rng, &["", "\u{feff}"]));
        return format!("<13>1 {} {host} radiusd {pid} - {data} {bom}", with_offset(rng, time));
    }
    let (priority, stamp) = (pick(rng, &["", "", "<5>", "<191>"]), stamp(rng, time, zone, stamps));
    let host = if rng.u8(..5) == 0 { String::new() } else { format!("{host} ") };
    let level = pick(rng, &["", "", "user.notice ", "local7.info "]);
    let program = pick(rng, &["radiusd[12345]", "radiusd", "kea-dhcp4", "/usr/sbin/dhcpd[7]"]);
    format!("{priority}{stamp} {host}{level}{program}: ")
}

fn stamp(rng: &mut Rng, time: i64, zone: &TimeZone, stamps: Stamps) -> String {
    let forms = ["%b %e %T", "%b %d %T", "%b %d %T.123456", "%FT%T", "%F %T.999"];
    match rng.usize(..if matches!(stamps, Stamps::Any) { 8 } else { 3 }) {
        form @ ..5 => local(time, zone.clone(), forms[form]),
        _ => with_offset(rng, time),
    }
}

fn with_offset(rng: &mut Rng, time: i64) -> String {
    let zone = TimeZone::fixed(Offset::from_seconds(rng.i32(-48..=56) * 900).unwrap());
    match pick(rng, &["%FT%T%:z", "%FT%T.999999%:z", "%FT%T%z", "%FT%TZ"]) {
        form if form.ends_with('Z') => local(time, TimeZone::UTC, form),
        form => local(time, zone, form),
    }
}

pub fn local(time: i64, zone: TimeZone, form: &str) -> String {
    Timestamp::from_second(time).unwrap().to_zoned_datetime(zone).strftime(form).to_string()
}

/// A message for an address that only `number` has, and the line as it must be stored.
pub fn message(rng: &mut Rng, number: usize, time: i64) -> (Line, Vec<u8>) {
    let (v4, group) = (format!("10.0.{}.{}", number / 256, number % 256), number + 1);
    let (written_ip, ip) = match rng.u8(..5) {
        0 => (format!("2001:0DB8:0:0:0:0:0:{group:04X}"), format!("2001:db8::{group:x}")),
        1 => (format!("::ffff:{v4}"), v4),
        _ => (v4.clone(), v4),
    };
    let longest = "x".repeat(255);
    let names: [(&[u8], &str); 9] = [
        (b"CN-123456", "CN-123456"),
        (b"olt1 eth  1/1/03/04:835", "olt1%20eth%20%201/1/03/04:835"),
        (b"ON online Mac durations", "ON%20online%20Mac%20durations"),
        (b"a\xffb\x1b[2J 100%", "a%FFb%1B[2J%20100%25"),
        ("Zürich".as_bytes(), "Zürich"),
        (b"x: DHCPUSER \"y\"]", "x:%20DHCPUSER%20\"y\"]"),
        (longest.as_bytes(), &longest),
        (b"", "-"),
        (b"-", "-"),
    ];
    let [mut circuit, service, access] = [(); 3].map(|()| pick(rng, &names));
    if rng.u8(..10) == 0 {
        circuit = (pick(rng, &["unknown", "none"]).as_bytes(), "-");
    }
    let ((written_mac, mac), duration) = (mac(rng), pick(rng, &[1, 1800, 86_400, 4_294_967_295]));
    let message = [
        format!("DHCPUSER {written_ip} on ").as_bytes(),
        circuit.0,
        format!(" duration {duration} service-type ").as_bytes(),
        service.0,
        b" access-type ",
        access.0,
        format!(" mac {written_mac}").as_bytes(),
    ]
    .concat();
    let holder = [circuit.1.into(), service.1.into(), access.1.into(), mac];
    (Line { time, host: String::new(), ip, holder, duration }, message)
}

/// As written, and as stored.
fn mac(rng: &mut Rng) -> (String, String) {
    let bytes = [2, rng.u8(..), rng.u8(..32), rng.u8(..), rng.u8(..), rng.u8(..32)];
    let groups = bytes.map(|byte| format!("{byte:02x}"));
    let written = match rng.u8(..8) {
        0 => return (pick(rng, &["", "-"]).into(), "-".into()),
        1 => bytes.map(|byte| format!("{byte:x}")).join(":"),
        2 => groups.join("-").to_uppercase(),
        3 => Vec::from_iter(groups.chunks(2).map(<[String]>::concat)).join("."),
        4 => groups.concat(),
        5 => groups.join(":") + " vlan 7",
        _ => groups.join(":"),
    };
    (written, groups.join(":"))
}
