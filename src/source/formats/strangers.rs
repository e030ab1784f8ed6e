//! What a file that gave no event seems to be.

use crate::syslog;
use regex::bytes::RegexBuilder;

const READ_THE_LOG: &str = "which has only the present state, and is no history. Replay the server's log instead";
const FLOWS: &str = "which leasedex does not keep. Have the NAT log its blocks of ports, or import its fixed table";

/// A sign in any line, what the file then is, and why it is refused if it is.
const KNOWN: [(&str, &str, &str); 10] = [
    (r#"^(lease [\d.]+|ia-[nt]a ".*"|ia-pd ".*") \{|^# .* dhcpd\.leases\(5\)"#, "dhcpd's lease file", READ_THE_LOG),
    ("^address,(hwaddr|duid),", "Kea's lease file", READ_THE_LOG),
    (
        r"^\d+ ([[:xdigit:]]{2}:){5}[[:xdigit:]]{2} [\d.]+ \S+ \S+\s*$|^duid \S+\s*$",
        "dnsmasq's lease file",
        READ_THE_LOG,
    ),
    (
        r"ORIG: SRC=|\[(NEW|DESTROY)\] +(tcp|udp) |RT_FLOW_SESSION_|JSERVICES_SESSION_|\[Sessionbased|-30501[12]: |lsn_event=|NAT-6-NAT_TRANSLATION",
        "a log of single flows",
        FLOWS,
    ),
    (r"(?i)acctstarttime|^ip,first_port,|^ip,circuit,", "a table, for `leasedex import`", ""),
    (r"^\s+(Packet-Type = Access-|User-Password = )", "FreeRADIUS's log of logins, not of accounting", ""),
    (r"Auth: .*Login (OK|incorrect)", "FreeRADIUS's own log, which has no addresses. Its `detail` files have", ""),
    (r"^\s+Acct-Status-Type = ", "RADIUS accounting, with no session that has an address", ""),
    (r"DHCP[46]_[A-Z]", "Kea's log, with no lease line. Its `leases` logger must be at INFO", ""),
    (r"^\s*[\[{]", "JSON, which needs a pattern in the settings", ""),
];

#[derive(Clone, Debug)]
pub struct Stranger {
    /// A sentence about it.
    pub seems: String,
    /// Whether it has leases or flows, which could be taken to have been indexed.
    pub is_refused: bool,
}

impl Stranger {
    /// From the `start` of its text.
    pub fn of(start: &[u8]) -> Stranger {
        let start = start.strip_prefix(syslog::BOM).unwrap_or(start);
        let shows =
            |sign| RegexBuilder::new(sign).unicode(false).multi_line(true).build().is_ok_and(|it| it.is_match(start));
        let has_stamp = || start.split(|&byte| byte == b'\n').any(|line| syslog::header(line).is_some());
        let seems = match KNOWN.iter().find(|(sign, ..)| shows(sign)) {
            Some((_, what, "")) => format!("It seems to be {what}"),
            Some((_, what, why)) => return Stranger { seems: format!("It is {what}, {why}"), is_refused: true },
            None if start.trim_ascii().is_empty() => "It is empty".into(),
            None if start.contains(&b'\r') && !start.contains(&b'\n') => {
                "Its lines end in CR alone: save it with LF or CRLF".into()
            }
            None if has_stamp() => "It seems to be a log of other messages, or in a format that needs a pattern".into(),
            None => {
                "It has no time stamp that can be read, so it is no log, or in a format that needs a pattern".into()
            }
        };
        Stranger { seems, is_refused: false }
    }
}
