//! Mails, mailboxes, reports and archives.

use super::{HEADERS, column, filled, lookup, mail, rows, zipped};
use serde_json::{Value, json};

const ACNS: &str = "<?xml version=\"1.0\"?>\n<Infringement xmlns=\"http://www.acns.net/ACNS\">\n\
    <Case><ID>A-1</ID></Case><Complainant><Entity>Salt & Pepper</Entity></Complainant>\n\
    <Source>\n <TimeStamp>2011-06-17T06:25:00Z</TimeStamp>\n <IP_Address>10.0.0.1</IP_Address>\n <Port>4444</Port>\n\
    </Source>\n<Content><Item><TimeStamp>2011-06-17T07:00:00Z</TimeStamp></Item></Content>\n</Infringement>\n";
const ARF: &str = "Feedback-Type: abuse\nVersion: 1\nArrival-Date: Fri, 17 Jun 2011 08:25:00\n +0200\n\
    Source-IP: 10.0.0.1\nSource-Port: 4444\n";
const X_ARF: &str = "---\nReported-From: abuse@example.org\nDate: Fri, 17 Jun 2011 08:25:00 +0200\n\
    Source: 10.0.0.1\nSource-Port: 4444\nPort: 22\n";
const X_ARF_2: &str = r#"{"Version": "2", "Report": {"Date": "2011-06-17T06:25:00Z", "SourceIp": "10.0.0.1",
    "SourcePort": 4444, "DestinationIp": "10.0.0.9", "DestinationPort": 22}}"#;
const X_ARF_4: &str = r#"{"xarf_version": "4.0.0", "timestamp": "2011-06-17T06:25:00Z",
    "source_identifier": "10.0.0.1", "source_port": 4444, "protocol": "tcp"}"#;
const TABLE: &str = "timestamp,ip,port\n2011-06-17T06:25:00Z,10.0.0.1,4444\n";
const PROSE: (&str, &[u8]) = ("text/plain", b"We saw this from 10.0.0.9 at 2011-06-17 07:00:00 UTC.\n");

fn mailbox(mails: &[String]) -> String {
    mails.iter().map(|mail| format!("From abuse@example.org Fri Jun 17 07:00:00 2011\n{mail}\n")).collect()
}

fn answers(rows: &[Value]) -> Value {
    rows.iter().map(|row| json!([row["ip"], row["port"], row["time_utc"], row["circuit"]])).collect()
}

#[test]
fn each_kind_of_notice_is_answered_once_and_for_the_time_of_its_incident() {
    let html = format!("<html><p>Dear desk</p><pre>{}</pre>", ACNS.replace('&', "&amp;").replace('<', "&lt;"));
    let quoted = ACNS.replace('=', "=3D").replace("10.0.0.1", "10.0.=\n0.1");
    let with_acns = mail(&[("text/plain", ACNS.as_bytes()), ("application/xml; name=a.xml", ACNS.as_bytes())]);
    let archive = zipped(&[("feed.csv", TABLE.as_bytes()), ("__MACOSX/._feed.csv", b"\0\x05")]);
    let texts = [
        ACNS.into(),
        ACNS.replace("</", "</a:").replace("<Infringement xmlns", "<a:Infringement xmlns:a"),
        X_ARF_2.into(),
        format!("[{X_ARF_4}]"),
        format!("{HEADERS}Content-Transfer-Encoding: quoted-printable\n\nDear desk,\n\n{quoted}"),
        mail(&[("text/html", html.as_bytes())]),
        mail(&[PROSE, ("message/feedback-report", ARF.as_bytes()), ("message/rfc822", HEADERS.as_bytes())]),
        mail(&[PROSE, ("text/plain; name=report.txt", X_ARF.as_bytes())]),
        mail(&[("message/feedback-report", b"Feedback-Type: xarf\n"), ("application/json", X_ARF_2.as_bytes())]),
        mail(&[PROSE, ("text/csv; name=feed.csv", TABLE.as_bytes()), ("image/png", b"\x89PNG")]),
        mail(&[PROSE, ("application/zip; name=feed.csv.zip", &archive)]),
        mail(&[PROSE, ("message/rfc822", with_acns.as_bytes())]),
        with_acns,
    ];
    let redis = filled();
    for file in texts.map(Vec::from).into_iter().chain([archive]) {
        let expected = json!([["10.0.0.1", "4444", "2011-06-17T06:25:00Z", "CN-1"]]);
        assert_eq!(answers(&rows(&redis, &file, &[])), expected, "{}", file.escape_ascii());
    }
}

#[test]
fn a_notice_that_leaves_doubt_is_not_answered_from_the_mail_around_it() {
    let redis = filled();
    let twice = ACNS.replace("<Port>", "<IP_Address>10.0.0.9</IP_Address><Port>");
    for (report, cause) in [
        ("Feedback-Type: abuse\nSource-IP: 10.0.0.1\n", "the time is empty"),
        ("Feedback-Type: abuse\nArrival-Date: Fri, 17 Jun 2011 08:25:00 +0200\n", "the address is empty"),
        (&ACNS.replace("06:25:00Z", "06:25:00"), "no offset or zone"),
        (&ACNS.replace("10.0.0.1", "10.0.0.1<b/>9"), "is not an IPv4"),
        (&ACNS.replace("10.0.0.1", "1<b></b>10.0.0.1"), "is not an IPv4"),
        (&ACNS.replace("10.0.0.1", "1<b>10.0.0.1"), "is not an IPv4"),
        (&twice, "two addresses"),
        (&ACNS[..ACNS.find("<Port>").unwrap()], "no whole `Source`"),
        ("10.0.0.1 attacked us at 2011-06-17T06:25:00Z", "has no ACNS, ARF or X-ARF notice"),
    ] {
        let outcome = lookup(&redis, format!("{HEADERS}\n{report}"), &[]).exits(2).says(cause);
        assert!(!outcome.stdout.contains("CN-"), "{report}");
    }
}

#[test]
fn what_the_accused_or_a_cell_wrote_is_no_notice() {
    let (redis, other) = (filled(), ACNS.replace("10.0.0.1", "10.0.0.9"));
    let spam = format!("{HEADERS}\n{other}");
    let report = mail(&[("message/feedback-report", ARF.as_bytes()), ("message/rfc822", spam.as_bytes())]);
    let table = format!("ip,time,note\n10.0.0.1,1308291900,\"{}\"\n", other.replace('"', "'"));
    for file in [report, table] {
        assert_eq!(column(&rows(&redis, file, &[]), "circuit"), ["CN-1"]);
    }
}

#[test]
fn each_mail_of_a_mailbox_or_an_archive_has_its_rows_and_a_bad_one_stops_no_other() {
    let mails = [
        format!("{HEADERS}\nFrom our logs:\n{ACNS}"),
        mail(&[PROSE]),
        mail(&[("application/zip; name=cut.zip", b"PK\x03\x04")]),
        mail(&[("text/csv; name=feed.csv", format!("{TABLE}2011-06-17T06:45:00Z,10.0.0.1,1\n").as_bytes())]),
    ];
    let redis = filled();
    let of_mailbox = rows(&redis, mailbox(&mails), &[]);
    assert_eq!(column(&of_mailbox, "notice"), ["mail 1", "mail 2", "mail 3", "mail 4", "mail 4"]);
    assert_eq!(column(&of_mailbox, "reference"), ["A-1", "", "cut.zip", "feed.csv line 2", "feed.csv line 3"]);
    let names = ["1.eml", "2.eml", "3.eml", "4.eml"];
    let archive = zipped(&Vec::from_iter(names.into_iter().zip(mails.iter().map(String::as_bytes))));
    for rows in [of_mailbox, rows(&redis, archive, &[])] {
        assert_eq!(column(&rows, "circuit"), ["CN-1", "", "", "CN-1", "CN-2"]);
        let errors = column(&rows, "error");
        assert!(errors[1].contains("has no ACNS") && errors[2].contains("cannot be read"), "{errors:?}");
    }
}

#[test]
fn two_attached_tables_are_a_question() {
    let local = b"event_date,event_time,src_ip\n2011-06-17,08:45:00,10.0.0.1\n";
    let (redis, mail) =
        (filled(), mail(&[("text/csv; name=a.csv", local), ("text/csv; name=b.csv", TABLE.as_bytes())]));
    lookup(&redis, &mail, &[]).exits(2).says("both `a.csv` and `b.csv` hold a table, so choose with --sheet");
    assert_eq!(column(&rows(&redis, &mail, &["--sheet=b.csv"]), "circuit"), ["CN-1"]);
    let mails = mailbox(&[mail.clone(), mail]);
    assert_eq!(column(&rows(&redis, mails, &["--sheet=1", "--input-zone=Europe/Oslo"]), "circuit"), ["CN-2"; 2]);
}

#[test]
fn a_mail_with_an_odd_header_or_joined_to_another_has_its_row() {
    let (redis, good) = (filled(), mail(&[("text/plain", ACNS.as_bytes())]));
    for odd in ["", ">From abuse@example.org Fri Jun 17 07:00:00 2011\n", "X-Spam-Report: long\nand not folded\n"] {
        let odd = format!("{odd}{good}");
        let (last, first) = ([good.clone(), odd.clone()], [odd, good.clone()]);
        for file in [mailbox(&last), mailbox(&first), last.concat()] {
            let rows = rows(&redis, &file, &[]);
            assert_eq!(column(&rows, "notice"), ["mail 1", "mail 2"], "{file}");
            assert_eq!(column(&rows, "circuit"), ["CN-1"; 2], "{file}");
        }
    }
}

#[test]
fn a_report_or_a_table_that_follows_a_report_has_a_row_but_no_answer() {
    let other = X_ARF.replace("10.0.0.1", "10.0.0.9");
    let file = mail(&[
        ("text/plain; name=1.txt", X_ARF.as_bytes()),
        ("text/plain; name=again.txt", X_ARF.as_bytes()),
        ("text/plain; name=log.txt", b"Jun 17 08:25:00 sshd[1]: Failed password from 10.0.0.1\n"),
        ("text/plain; name=2.txt", other.as_bytes()),
        ("text/csv; name=more.csv", TABLE.as_bytes()),
    ]);
    let rows = rows(&filled(), file, &[]);
    assert_eq!(column(&rows, "reference"), ["", "2.txt", "more.csv"]);
    assert_eq!(column(&rows, "circuit"), ["CN-1", "", ""]);
    assert!(column(&rows, "error")[1..].iter().all(|error| error.contains("follows a report")));
}
