//! The README and the docs: their commands run, what they show is what comes out, and their links lead somewhere.

use crate::support::binary::Outcome;
use crate::support::server::Redis;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let paths = ["*.md", "docs/*.md"].map(|pattern| glob::glob(&format!("{PROJECT}/{pattern}")).unwrap());
    paths
        .into_iter()
        .flatten()
        .map(Result::unwrap)
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Each command of a page's shell blocks, with the output that is shown after it.
fn commands(page: &str) -> Vec<(&str, String)> {
    let mut commands: Vec<(&str, String)> = Vec::new();
    for (language, block) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        for line in block.lines() {
            match (language, line.strip_prefix("$ ")) {
                ("sh", _) => commands.push((line, String::new())),
                ("console", Some(command)) => commands.push((command, String::new())),
                ("console", None) => commands.last_mut().unwrap().1 += &format!("{line}\n"),
                _ => {}
            }
        }
    }
    commands
}

/// A folder with the files that the manual's commands name.
fn example_files() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let fixtures = Path::new(PROJECT).join("fixtures");
    std::os::unix::fs::symlink(&fixtures, folder.path().join("fixtures")).unwrap();
    for (name, fixture) in [("radius.log.1", "radius-20110617.log"), ("radius.log", "radius-20110618.log")] {
        let log = fs::read_to_string(fixtures.join(fixture)).unwrap();
        let dated = log.lines().map(|line| format!("2011-06-{}T{}Z{}\n", &line[4..6], &line[7..15], &line[15..]));
        fs::write(folder.path().join(name), dated.collect::<String>()).unwrap();
    }
    fs::copy(folder.path().join("radius.log"), folder.path().join("syslog")).unwrap();
    let accounting = folder.path().join("freeradius/radacct/192.0.2.10");
    let record = "Thu Jun 16 10:00:00 2011\n\tAcct-Status-Type = Start\n\tAcct-Session-Id = \"1\"\n\tUser-Name = \"user-1\"\n\
                  \tFramed-IP-Address = 192.0.2.77\n\tTimestamp = 1308218400\n\n";
    fs::create_dir_all(&accounting).unwrap();
    fs::write(accounting.join("detail-20110616"), record).unwrap();
    let table = "198.51.100.7,CN-7,1308200000,1308201800,Internet,DSL,02:00:00:00:00:07\n";
    fs::write(folder.path().join("leases.csv"), table).unwrap();
    folder
}

#[test]
fn commands_run_and_print_what_is_shown() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_leasedex")).parent().unwrap();
    let mut compared = 0;
    for (path, page) in pages() {
        let (redis, folder) = (Redis::start(), example_files());
        if !page.contains("$ leasedex replay fixtures") {
            redis.replay_files(&["17", "18"].map(|day| format!("{PROJECT}/fixtures/radius-201106{day}.log"))).exits(0);
        }
        for (line, shown) in commands(&page) {
            if let Some(name) = line.strip_prefix("cat ").filter(|_| !shown.is_empty()) {
                fs::write(folder.path().join(name), shown).unwrap();
                continue;
            }
            let Some((before, arguments)) = line.split_once("leasedex ") else { continue };
            if !before.is_empty() && !before.ends_with("| ") && before != "sudo " {
                continue;
            }
            // These never end, or need what is not here, so only their arguments are checked.
            let is_only_parsed = !before.is_empty() || arguments.starts_with("run") || arguments.starts_with("serve");
            let help = if is_only_parsed { " --help" } else { "" };
            let arguments = arguments.split(" #").next().unwrap().replace("/var/log/", "");
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", &format!("exec 2>&1; leasedex {arguments}{help}")]).current_dir(&folder).env_clear();
            shell.env("PATH", format!("{}:/usr/bin:/bin", binaries.display())).env("TZ", "UTC");
            let outcome = Outcome::of(shell.env("LEASEDEX_CONFIG", "/dev/null").env("LEASEDEX_REDIS", redis.url()));
            let context = format!("{}: {line}\n{}", path.display(), outcome.stdout);
            assert_eq!(outcome.code > 1, line.contains("exits with 2"), "{context}");
            // The counters are of the present moment.
            if !shown.is_empty() && !is_only_parsed && !arguments.starts_with("counters") {
                assert!(outcome.stdout.starts_with(&shown), "{context}");
                compared += 1;
            }
        }
    }
    assert!(compared >= 4, "only {compared} outputs were found");
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name("").join(file) };
            assert!(target.exists(), "{}: {link}", path.display());
            if !part.is_empty() {
                let text = fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|heading| anchor(heading) == part), "{}: {link}", path.display());
            }
        }
    }
}
