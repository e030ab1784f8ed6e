//! Whether the logs can be read, have recent lines, and are read in the right zone.

use super::findings::{Findings, Setup, length};
use crate::input;
use crate::source::{self, Progress, Seen, Untimed};
use crate::syslog::{Dater, Rejection, YearHint};
use crate::time::{self, MINUTE, Time};
use jiff::tz::TimeZone;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const TAIL_BYTES: u64 = 1 << 20;
/// No two zones are nearer to each other than this.
const ZONE_DISTANCE: Time = 14 * MINUTE;

/// What the end of a log shows.
#[derive(Default)]
struct Tail {
    modified: Time,
    /// The last line's time, and the zone that it was read in unless its stamp has an offset.
    last: Option<(Time, Option<TimeZone>)>,
    newest_grant: Option<Time>,
    grants: u64,
    rejected: u64,
    rejection: Option<Rejection>,
    untimed: Untimed,
}

/// Returns the time of the newest lease line.
pub(super) fn examine(setup: &Setup, findings: &mut Findings) -> Option<Time> {
    if setup.files.is_empty() {
        let advice = "Name them here, or set `files` in the settings file. A machine that only answers needs none";
        findings.warning("logs", "no logs are named, so none were checked", advice);
    }
    let mut newest = None;
    for pattern in setup.files.iter().filter(|pattern| *pattern != "-") {
        let mut paths: Vec<PathBuf> =
            glob::glob(pattern).into_iter().flatten().flatten().filter(|path| !path.is_dir()).collect();
        if paths.is_empty() || Path::new(pattern).exists() {
            paths = vec![pattern.into()];
        }
        let is_rotated = |path: &PathBuf| {
            let live = path.with_file_name(input::base_name(&path.file_name().unwrap_or_default().to_string_lossy()));
            live != *path && paths.contains(&live)
        };
        for path in paths.iter().filter(|path| !is_rotated(path)) {
            let name = input::shown_name(path);
            match tail(path, setup) {
                Ok(mut tail) => {
                    if let Some(complaint) = tail.untimed.complaint() {
                        findings.problem("logs", complaint, "Set `lease-time` in the settings file");
                    }
                    judge(&name, &tail, setup, findings);
                    newest = newest.max(tail.newest_grant);
                }
                Err(error) => {
                    let advice = match error.kind() {
                        io::ErrorKind::PermissionDenied => {
                            "Add the daemon's user to the log's group, which is often `adm`"
                        }
                        _ => "Check the path, and that the syslog daemon writes there",
                    };
                    findings.problem("logs", format!("cannot read {name}: {error}"), advice);
                }
            }
        }
    }
    newest
}

fn tail(path: &Path, setup: &Setup) -> io::Result<Tail> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let unpacked = input::unpack(File::open(path)?)?;
    let mut text = unpacked.bytes;
    if unpacked.is_plain && metadata.len() > TAIL_BYTES {
        let mut file = BufReader::new(File::open(path)?);
        file.seek(SeekFrom::Start(metadata.len() - TAIL_BYTES))?;
        file.skip_until(b'\n')?;
        text = Box::new(file);
    }
    let mut tail = Tail { modified: metadata.mtime(), ..Tail::default() };
    let mut dater = Dater::in_zones(setup.zones.in_file(path), YearHint::Before(tail.modified));
    // Which tells the two passes of the hour that repeats in autumn apart.
    dater.state.previous = Some(tail.modified);
    let (zones, name) = (dater.zones.clone(), input::shown_name(path));
    source::inspect(text, Progress::new(path, dater, &setup.wanted), |seen| match seen {
        Seen::Stamp(stamped) => {
            tail.last = Some((stamped.time, (!stamped.has_offset).then(|| zones.of(stamped.host).clone())))
        }
        Seen::Event(_, time, _) => {
            (tail.grants, tail.newest_grant) = (tail.grants + 1, tail.newest_grant.max(Some(time)))
        }
        Seen::Untimed(resource, fields, time, _) => tail.untimed.note(resource, fields, time, || name.clone()),
        Seen::Rejection(why) => (tail.rejected, tail.rejection) = (tail.rejected + 1, Some(why)),
    })?;
    Ok(tail)
}

fn judge(name: &str, tail: &Tail, setup: &Setup, findings: &mut Findings) {
    let Tail { grants, rejected, .. } = *tail;
    let look = "`leasedex replay --dry-run` names each. Correct the server's log format";
    match tail.rejection {
        Some(why) if grants == 0 => {
            findings.problem("logs", format!("{name}: its last lines are all rejected: {why}"), look)
        }
        Some(why) => {
            let finding = format!("{name}: {rejected} of its last {} lines are rejected: {why}", grants + rejected);
            findings.warning("logs", finding, look);
        }
        None => findings.ok("logs", format!("{name} can be read")),
    }
    let advice = "Check that the DHCP or RADIUS server logs its leases, and that they reach this file";
    match tail.newest_grant.map(|newest| (time::now() - newest).max(0)) {
        None => findings.warning("lines", format!("{name} has no lease line near its end"), advice),
        Some(age) if age > setup.silence => {
            findings.warning("lines", format!("{name}: its newest lease line is {} old", length(age)), advice);
        }
        Some(age) => findings.ok("lines", format!("{name}: its newest lease line is {} old", length(age))),
    }
    let Some((last, zone)) = &tail.last else { return };
    let (has_offset, zone, distance) =
        (zone.is_none(), zone.as_ref().map(time::zone_name).unwrap_or_default(), last - tail.modified);
    let side = if distance > 0 { "after" } else { "before" };
    let apart = format!("its last stamp lies {} {side} the time the file was written", length(distance.abs()));
    match (has_offset, distance.abs() < ZONE_DISTANCE) {
        (true, true) => findings.ok("zone", format!("{name}: its stamps have offsets")),
        (false, true) => findings.ok("zone", format!("{name}: its stamps fit {zone}")),
        (false, false) if distance.abs() <= 26 * time::HOUR => {
            let advice = "Set `timezone` to the zone of the stamps, or have syslog write RFC 3339 stamps";
            findings.problem("zone", format!("{name}: read in {zone}, {apart}"), advice);
        }
        _ => {
            findings.warning("zone", format!("{name}: {apart}"), "Unless the file is a copy, check the sender's clock")
        }
    }
}
