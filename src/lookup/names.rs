//! What the name of a column says that it holds.

use crate::table::words;

const IP: [&str; 8] = ["ip", "ips", "ipv4", "ipv6", "ipaddress", "ipaddr", "srcip", "sourceip"];
const ADDRESS: [&str; 7] = ["address", "addr", "src", "source", "srcaddr", "sourceaddress", "host"];
const SOURCE: [&str; 7] = ["src", "source", "srcip", "sourceip", "srcport", "sourceport", "sport"];
const DESTINATION: [&str; 9] =
    ["dst", "dest", "destination", "target", "victim", "dstip", "destip", "dstaddr", "httphost"];
const ACCUSED: [&str; 5] = ["attacker", "offender", "abuser", "infringer", "suspect"];
const PORT: [&str; 4] = ["port", "srcport", "sourceport", "sport"];
const TIME: [&str; 10] =
    ["time", "timestamp", "datetime", "ts", "when", "epoch", "unixtime", "seen", "firstseen", "lastseen"];
const DATE: [&str; 2] = ["date", "day"];

pub(super) struct Name {
    pub text: String,
    words: Vec<String>,
    joined: String,
}

impl Name {
    pub fn new(text: &str) -> Self {
        let words = words(text);
        Name { text: text.into(), joined: words.concat(), words }
    }

    pub fn has(&self, any: &[&str]) -> bool {
        self.words.iter().any(|word| any.contains(&word.as_str()))
    }

    /// Whether it is one of `any`, whatever its case and its spaces.
    pub fn is(&self, any: &[&str]) -> bool {
        any.contains(&self.joined.as_str())
    }

    /// Whether a user who types `typed` means it.
    pub fn answers_to(&self, typed: &str) -> bool {
        self.text == typed || (!self.words.is_empty() && words(typed) == self.words)
    }

    pub fn is_a_sentence(&self) -> bool {
        self.words.len() > 5
    }

    pub fn says_ip(&self) -> bool {
        self.has(&IP) && !self.says_port()
    }

    /// A weaker sign, which counts only where no column says `ip`.
    pub fn says_address(&self) -> bool {
        self.is(&ADDRESS)
    }

    /// Its cells may be addresses or host names.
    pub fn says_accused(&self) -> bool {
        matches!(self.owner()[..], [who] | [who, "host" | "hostname"] if ACCUSED.contains(&who)) && !self.says_port()
    }

    pub fn says_source(&self) -> bool {
        self.has(&SOURCE)
    }

    pub fn says_destination(&self) -> bool {
        self.has(&DESTINATION) || self.is(&DESTINATION)
    }

    /// `ip_port` is a port, and `IP:port` an address with one.
    pub fn says_port(&self) -> bool {
        self.has(&PORT) && !self.text.contains([':', '/', '&', '+']) && !self.has(&["and", "with"])
    }

    /// Whose address or port it is: `offender` for `Offender IP`, and nothing for `IP address`.
    pub fn owner(&self) -> Vec<&str> {
        let is_general = |word: &&str| IP.contains(word) || ["address", "addr", "port", "number"].contains(word);
        self.words.iter().map(String::as_str).filter(|word| !is_general(word)).collect()
    }

    pub fn says_time(&self) -> bool {
        self.has(&TIME) && !self.says_zone() && !self.has(&["offset"])
    }

    pub fn says_date(&self) -> bool {
        self.has(&DATE) && !self.says_time()
    }

    /// `Time (UTC)` or `Date`, but not `Date received`.
    pub fn is_plain_time(&self) -> bool {
        self.words.iter().all(|word| [&TIME[..], &DATE, &["utc", "gmt"]].iter().any(|any| any.contains(&word.as_str())))
    }

    /// A bare `offset` may as well be a clock's error.
    pub fn says_zone(&self) -> bool {
        self.has(&["zone", "timezone", "tz"]) || (self.has(&["offset"]) && self.has(&["utc", "gmt"]))
    }

    pub fn says_half(&self) -> bool {
        self.has(&["ampm", "meridiem", "meridian"]) || (self.has(&["am"]) && self.has(&["pm"]))
    }
}
