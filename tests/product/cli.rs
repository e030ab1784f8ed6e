//! Flags, variables and the settings file.

use crate::support::binary::{Outcome, leasedex};
use std::collections::BTreeSet;
use std::process::Command;

const EXAMPLE: &str = include_str!("../../config/leasedex.toml");

/// Runs `command` with a settings file that holds `settings`.
fn with_settings(command: &mut Command, settings: impl AsRef<[u8]>) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("leasedex.toml");
    std::fs::write(&path, settings).unwrap();
    Outcome::of(command.env("LEASEDEX_CONFIG", path))
}

#[test]
fn the_example_names_every_setting_with_a_valid_value() {
    let refusal = with_settings(&mut leasedex(&["--version"]), "colour = 1").exits(2).says("unknown key `colour`");
    let known: BTreeSet<&str> = refusal.stderr.trim().split_once("The keys are ").unwrap().1.split(", ").collect();
    let uncommented = EXAMPLE
        .lines()
        .map(|line| line.strip_prefix('#').filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(line));
    let all = Vec::from_iter(uncommented).join("\n");
    let table: toml::Table = all.parse().unwrap();
    assert_eq!(BTreeSet::from_iter(table.keys().map(String::as_str)), known);
    with_settings(&mut leasedex(&["--version"]), all).exits(0);
}

#[test]
fn the_example_sets_only_the_log_and_a_years_retention() {
    let active: toml::Table = "files = ['/var/log/dhcpuser.log']\nretention = '365d'".parse().unwrap();
    assert_eq!(EXAMPLE.parse::<toml::Table>().unwrap(), active);
}

/// A dry run, whose summary names the zone.
fn replay() -> Command {
    leasedex(&["replay", "--dry-run", concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/radius-20110618.log")])
}

#[test]
fn a_flag_wins_over_a_variable_over_the_file_over_the_default() {
    let (mut command, file) = (replay(), "timezone = 'Asia/Tokyo'");
    with_settings(command.env("TZ", "Europe/Lisbon"), "").exits(0).says("Zone:   Europe/Lisbon");
    with_settings(&mut command, file).exits(0).says("Zone:   Asia/Tokyo");
    with_settings(command.env("LEASEDEX_TIMEZONE", "Asia/Dubai"), file).exits(0).says("Zone:   Asia/Dubai");
    with_settings(command.args(["--timezone", "-05:00"]), file).exits(0).says("Zone:   UTC-05");
}

#[test]
fn lists_and_numbers_reach_the_command() {
    let names_circuit =
        |command: &mut Command, file| with_settings(command, file).exits(0).stdout.contains("cn:CN-123456");
    assert!(names_circuit(&mut replay(), "program = ['dhcpd', 'radiusd']"));
    assert!(!names_circuit(&mut replay(), "program = 'dhcpd'"));
    assert!(names_circuit(replay().args(["--program", "radiusd"]), "program = ['dhcpd']"));
    assert!(!names_circuit(&mut replay(), "no_circuit = ['CN-1', 'CN-123456']"));
    with_settings(&mut replay(), "year = 2009").exits(0).says("Dates:  2009-06-18");
}

#[test]
fn a_switch_in_the_file_can_be_turned_off_by_its_variable() {
    let renewals = |command: &mut Command, file| {
        with_settings(command.arg("--feed"), file).exits(0).stdout.contains("renewed\\\"")
    };
    assert!(!renewals(&mut replay(), ""));
    assert!(renewals(&mut replay(), "feed-renewals = true"));
    assert!(!renewals(replay().env("LEASEDEX_FEED_RENEWALS", "no"), "feed-renewals = true"));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let text = "\u{feff}# Zürich\r\ntimezone = \"Europe/Zurich\"\r\n";
    for bytes in [text.into(), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))] {
        with_settings(&mut replay(), bytes).exits(0).says("Zone:   Europe/Zurich");
    }
}

#[test]
fn a_mistake_names_the_file_the_key_and_the_fix() {
    let mistakes = [
        ("retension = '365d'", "unknown key `retension`"),
        ("[leasedex]\nretention = '365d'", "unknown key `leasedex`"),
        ("dry-run = true", "unknown key `dry-run`"),
        ("retention = 365", "`retention`: add a unit, as in 365d"),
        ("retention = '1y'", "in days, such as 365d"),
        ("silence = 0", "`silence`: it must be at least a second"),
        ("timezone = 'Europe/Atlantis'", "`timezone`: `Europe/Atlantis` is not a zone"),
        ("format = 'xml'", "`format`: write one of table, json, csv"),
        ("year = [2011]", "`year`: write a string, a whole number"),
        ("feed-keep = '1h'\nfeed_keep = '2h'", "`feed-keep` is set twice"),
        ("\ntimezone = Europe/Berlin", ":2: this is not TOML"),
    ];
    for (file, cause) in mistakes {
        assert_eq!(with_settings(&mut replay(), file).exits(2).says("leasedex.toml").says(cause).stdout, "");
    }
    Outcome::of(replay().args(["--config", "missing.toml"]))
        .exits(2)
        .says("cannot read the settings file missing.toml");
}
