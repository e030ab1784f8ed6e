//! Writes a made-up DHCP log for the benchmarks, and the leases that it must give.
//!
//! Subscribers renew at half their lease time, so 90,000 of them write 100 lines a second. The file
//! needs only `std`: it builds in seconds with `rustc -O`, and shares no code with what it checks.

use std::collections::{HashMap, VecDeque};
use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

const USAGE: &str = "usage: make_log [--OPTION VALUE]...
  --lines 100000        --subscribers 90000     --seed 1
  --churn 0.005         the share of renewals that start a new lease instead
  --other 0             the share of lines that are other messages
  --start 1308268800    Unix time
  --network 10.0.0.0    IPv4 or IPv6
  --circuit CN-         what comes before a circuit's number
  --header rfc3164      or priority, busybox, short-precise, short-iso, rfc3339, rfc5424
  --summer-until 0      a Unix time: stamps are UTC+2 before it, and UTC+1 from then on
  --into FOLDER         write files there, not to standard output
  --files 1             how many, cut between seconds
  --leases FILE         write the leases there, as CSV";

const DURATION: u64 = 1800;
const LONGEST_ABSENCE: u64 = 3600;
/// Longer than any wait between two lines of a subscriber.
const WHEEL: u64 = 8192;
const SERVICES: [&str; 10] =
    ["Internet", "Internet", "Internet", "Internet", "Internet", "Internet", "IPTV", "IPTV", "IPTV", "VoIP"];
const ACCESS_TYPES: [&str; 4] = ["DSL", "DSL", "FTTH", "Cable"];
const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const OTHER_MESSAGE: &str = "Login OK: [subscriber@example.net] (from client bng1 port 0 cli 02-00-0A-04-05-06)\n";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Options(HashMap<String, String>);

impl Options {
    fn parse() -> Result<Self> {
        let words: Vec<String> = std::env::args().skip(1).collect();
        let pair = |pair: &[String]| match pair {
            [name, value] if name.starts_with("--") && USAGE.contains(&format!("{name} ")) => {
                Ok((name[2..].to_owned(), value.clone()))
            }
            _ => Err(USAGE.into()),
        };
        words.chunks(2).map(pair).collect::<Result<_>>().map(Options)
    }

    fn get<T: FromStr>(&self, name: &str, default: T) -> Result<T> {
        let parse = |text: &String| text.parse().map_err(|_| format!("--{name} cannot be {text}").into());
        self.0.get(name).map_or(Ok(default), parse)
    }
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    fn chance(&mut self, share: f64) -> bool {
        (self.next() as f64) < share * u64::MAX as f64
    }

    fn mac(&mut self) -> String {
        self.next().to_be_bytes()[..6].iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
    }
}

struct Subscriber {
    circuit: String,
    service: &'static str,
    access: &'static str,
    mac: String,
    address: usize,
    /// Empty when the next line starts a lease.
    message: String,
    /// The place of its lease in [`Network::leases`].
    lease: usize,
}

struct Lease {
    address_and_circuit: String,
    types_and_mac: String,
    start: u64,
    stop: u64,
}

struct Network {
    random: Random,
    churn: f64,
    addresses: Vec<String>,
    free: VecDeque<usize>,
    latest: Vec<Option<usize>>,
    leases: Vec<Lease>,
    /// Who is due at each second, modulo [`WHEEL`].
    due: Vec<Vec<Subscriber>>,
}

impl Network {
    fn new(options: &Options, start: u64) -> Result<Self> {
        let (mut random, count) = (Random(options.get("seed", 1)?), options.get("subscribers", 90_000_u64)?.max(1));
        let (network, circuit) =
            (options.get("network", "10.0.0.0".to_owned())?, options.get("circuit", "CN-".to_owned())?);
        let address = |number: u64| -> Result<String> {
            Ok(match network.parse::<Ipv4Addr>() {
                Ok(first) => Ipv4Addr::from(u32::from(first) + number as u32).to_string(),
                // Spread over the host half, as a DHCPv6 server's are.
                Err(_) => Ipv6Addr::from(network.parse::<Ipv6Addr>()?.to_bits() | u128::from(Random(number).next()))
                    .to_string(),
            })
        };
        let addresses = (1..=count + count / 10 + 1).map(address).collect::<Result<Vec<_>>>()?;
        let mut order: Vec<usize> = (0..addresses.len()).collect();
        order.sort_by_cached_key(|_| random.next());
        let free = order.split_off(count as usize).into();
        let mut due: Vec<Vec<Subscriber>> = (0..WHEEL).map(|_| Vec::new()).collect();
        for address in order {
            let subscriber = Subscriber {
                circuit: format!("{circuit}{}", 100_000 + random.below(count * 2)),
                service: SERVICES[random.below(10) as usize],
                access: ACCESS_TYPES[random.below(4) as usize],
                mac: random.mac(),
                address,
                message: String::new(),
                lease: 0,
            };
            due[((start + random.below(DURATION / 2)) % WHEEL) as usize].push(subscriber);
        }
        let (churn, latest) = (options.get("churn", 0.005)?, vec![None; addresses.len()]);
        Ok(Network { random, churn, addresses, free, latest, leases: Vec::new(), due })
    }

    /// Hands the messages of one second to `log`, until it wants no more.
    fn second(&mut self, now: u64, mut log: impl FnMut(&str) -> io::Result<bool>) -> io::Result<()> {
        for mut subscriber in std::mem::take(&mut self.due[(now % WHEEL) as usize]) {
            let mut wait = DURATION / 2 + self.random.below(4);
            if self.random.chance(self.churn) && self.change(&mut subscriber) {
                wait = DURATION + 1 + self.random.below(LONGEST_ABSENCE);
            } else {
                if subscriber.message.is_empty() {
                    self.start_lease(&mut subscriber, now);
                }
                self.leases[subscriber.lease].stop = now + DURATION;
                if !log(&subscriber.message)? {
                    break;
                }
            }
            self.due[((now + wait) % WHEEL) as usize].push(subscriber);
        }
        Ok(())
    }

    /// Ends a lease by a new address (70%), a new MAC (10%) or an absence. Says whether it is an absence.
    fn change(&mut self, subscriber: &mut Subscriber) -> bool {
        subscriber.message.clear();
        match self.random.below(10) {
            0..7 => {
                self.free.push_back(subscriber.address);
                subscriber.address = self.free.pop_front().unwrap_or(subscriber.address);
            }
            7 => subscriber.mac = self.random.mac(),
            _ => return true,
        }
        false
    }

    fn start_lease(&mut self, subscriber: &mut Subscriber, now: u64) {
        let Subscriber { circuit, service, access, mac, address, message, lease } = subscriber;
        if let Some(latest) = self.latest[*address].replace(self.leases.len()) {
            self.leases[latest].stop = self.leases[latest].stop.min(now);
        }
        let address = &self.addresses[*address];
        *lease = self.leases.len();
        self.leases.push(Lease {
            address_and_circuit: format!("{address},{circuit}"),
            types_and_mac: format!("{service},{access},{mac}"),
            start: now,
            stop: now,
        });
        *message = format!(
            "DHCPUSER {address} on {circuit} duration {DURATION} service-type {service} access-type {access} mac {mac}\n"
        );
    }

    fn write_leases(&self, path: &str) -> io::Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        for Lease { address_and_circuit, types_and_mac, start, stop } in &self.leases {
            writeln!(out, "{address_and_circuit},{start},{stop},{types_and_mac}")?;
        }
        out.flush()
    }
}

/// The year, month and day of a Unix time.
fn date(time: u64) -> (u64, usize, u64) {
    // Any four years from 1970 to 2099 have 1,461 days.
    let (mut year, mut month, mut days) = (1970 + time / 86_400 / 1461 * 4, 0, time / 86_400 % 1461);
    loop {
        let is_leap = year.is_multiple_of(4);
        let length = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        if days < length {
            return (year, month + 1, days + 1);
        }
        days -= length;
        (year, month) = if month == 11 { (year + 1, 0) } else { (year, month + 1) };
    }
}

/// A header in two parts. Where the second is not empty, microseconds go between them.
fn header(form: &str, now: u64, offset_hours: u64) -> Result<(String, String)> {
    let local = now + offset_hours * 3600;
    let (year, month, day) = date(local);
    let clock = format!("{:02}:{:02}:{:02}", local / 3600 % 24, local / 60 % 60, local % 60);
    let (short, full) =
        (format!("{} {day:2} {clock}", MONTHS[month - 1]), format!("{year}-{month:02}-{day:02}T{clock}"));
    let (offset, sender) = (format!("+{offset_hours:02}"), "192.0.2.1 radiusd[12345]: ");
    Ok(match form {
        "rfc3164" => (format!("{short} {sender}"), String::new()),
        "priority" => (format!("<30>{short} {sender}"), String::new()),
        "busybox" => (format!("{short} bng1 daemon.info radiusd[12345]: "), String::new()),
        "short-precise" => (format!("{short}."), format!(" {sender}")),
        "short-iso" => (format!("{full}{offset}00 {sender}"), String::new()),
        "rfc3339" => (format!("{full}."), format!("{offset}:00 {sender}")),
        "rfc5424" => (format!("<30>1 {full}."), format!("{offset}:00 192.0.2.1 radiusd 12345 - - ")),
        _ => return Err(USAGE.into()),
    })
}

fn write_line(out: &mut impl Write, (before, after): &(String, String), micros: u64, message: &str) -> io::Result<()> {
    out.write_all(before.as_bytes())?;
    if !after.is_empty() {
        out.write_all(&[100_000, 10_000, 1000, 100, 10, 1].map(|unit| b'0' + (micros / unit % 10) as u8))?;
        out.write_all(after.as_bytes())?;
    }
    out.write_all(message.as_bytes())
}

fn write_log(options: &Options) -> Result<()> {
    let (lines, files) = (options.get("lines", 100_000_u64)?, options.get("files", 1_u64)?);
    let (form, other) = (options.get("header", "rfc3164".to_owned())?, options.get("other", 0.0)?);
    let (mut now, summer_until) = (options.get("start", 1_308_268_800)?, options.get("summer-until", 0)?);
    let mut network = Network::new(options, now)?;
    let (mut written, mut random) = (0, Random(network.random.next()));
    for file in 1..=files {
        let out: Box<dyn Write> = match options.0.get("into") {
            Some(folder) => Box::new(File::create(format!("{folder}/part{file:03}.log"))?),
            None => Box::new(io::stdout().lock()),
        };
        let mut out = BufWriter::with_capacity(1 << 20, out);
        while written < lines * file / files {
            let offset_hours = u64::from(summer_until > 0) + u64::from(now < summer_until);
            let (header, mut micros) = (header(&form, now, offset_hours)?, 0);
            network.second(now, |message| {
                loop {
                    let is_other = written + 1 < lines && random.chance(other);
                    micros += 1 + random.below((1_000_000 - micros) / 50 + 1);
                    micros = micros.min(999_999);
                    write_line(&mut out, &header, micros, if is_other { OTHER_MESSAGE } else { message })?;
                    written += 1;
                    if !is_other {
                        return Ok(written < lines);
                    }
                }
            })?;
            now += 1;
        }
        out.flush()?;
    }
    Ok(options.0.get("leases").map_or(Ok(()), |path| network.write_leases(path))?)
}

fn main() -> std::process::ExitCode {
    let Err(error) = Options::parse().and_then(|options| write_log(&options)) else {
        return std::process::ExitCode::SUCCESS;
    };
    eprintln!("{error}");
    std::process::ExitCode::FAILURE
}
