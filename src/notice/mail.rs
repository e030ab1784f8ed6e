//! Mails and mailboxes, down to their parts.

use crate::table::{BadTable, decoded};
use mailparse::{MailHeaderMap, ParsedMail};
use memchr::memmem;

const MAIL_BYTES: usize = 32 << 20;
const HEADERS: [&str; 8] =
    ["From", "To", "Subject", "Received", "Return-Path", "Message-ID", "MIME-Version", "Content-Type"];
/// The starts of the types of parts that hold neither a table nor a report.
const UNREAD: [&str; 8] = [
    "image/",
    "audio/",
    "video/",
    "application/pdf",
    "application/pgp",
    "application/pkcs7",
    "application/x-pkcs7",
    "text/rfc822-headers",
];

pub(super) struct Mail {
    pub from: String,
    pub subject: String,
    pub parts: Vec<Part>,
}

pub(super) enum Part {
    /// What a person reads, or an ARF report.
    Body(String),
    File {
        name: String,
        bytes: Vec<u8>,
    },
}

/// Whether `text` starts with a mail's headers, or with the `From ` line of a mailbox.
pub(super) fn is_mail(text: &[u8]) -> bool {
    let is_header = |line: &[u8]| line.starts_with(b" ") || line.starts_with(b"\t") || header_name(line).is_some();
    has_envelope(text) || (head(text).all(is_header) && has_headers(text))
}

/// Whether a mail's headers are among the lines of the first paragraph, whatever else is.
fn has_headers(text: &[u8]) -> bool {
    let is_known = |name: &&[u8]| HEADERS.iter().any(|one| name.eq_ignore_ascii_case(one.as_bytes()));
    head(text).filter_map(header_name).filter(is_known).count() >= 2 && head(text).any(|line| line.contains(&b'@'))
}

fn head(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    without_envelope(text).split(|&byte| byte == b'\n').take(1000).take_while(|line| !line.trim_ascii().is_empty())
}

fn header_name(line: &[u8]) -> Option<&[u8]> {
    let name = &line[..memchr::memchr(b':', line)?];
    name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)).then_some(name)
}

/// `From sender Fri Jun 17 07:00:00 2011`, as no sentence begins.
fn has_envelope(text: &[u8]) -> bool {
    let Some(rest) = text.trim_ascii_start().strip_prefix(b"From ") else { return false };
    let line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let words = Vec::from_iter(line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).take(5));
    let date = words.get(1..).unwrap_or_default().join(&b' ');
    jiff::fmt::strtime::BrokenDownTime::parse_prefix("%a %b %d %H:%M", date).is_ok()
}

fn without_envelope(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_start();
    memchr::memchr(b'\n', text).filter(|_| text.starts_with(b"From ")).map_or(text, |end| &text[end + 1..])
}

/// The mails of a mailbox, or the one that `text` is.
pub(super) fn split(text: &[u8]) -> Vec<&[u8]> {
    let mut starts = vec![0];
    let text = text.trim_ascii_start();
    if text.starts_with(b"From ") {
        // Not every program escapes a `From ` in a mail's own text.
        starts.extend(memmem::find_iter(text, b"\nFrom ").map(|end| end + 1).filter(|&at| is_mail(&text[at..])));
    }
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    let mut mails = Vec::new();
    for (&start, end) in starts.iter().zip(ends) {
        let mut rest = without_envelope(&text[start..end]);
        // Where files were joined, the next mail stands after the last part, where no reader of mail looks.
        while let Some(end) = end_of_parts(rest).filter(|&end| has_headers(&rest[end..])) {
            mails.push(&rest[..end]);
            rest = without_envelope(&rest[end..]);
        }
        mails.push(rest);
    }
    mails
}

fn end_of_parts(mail: &[u8]) -> Option<usize> {
    let kind = mailparse::parse_headers(&mail[..mail.len().min(MAIL_BYTES)]).ok()?.0.get_first_value("Content-Type")?;
    let last = format!("\n--{}--", mailparse::parse_content_type(&kind).params.get("boundary")?);
    memmem::find(mail, last.as_bytes()).map(|start| start + last.len())
}

/// No mail has more parts than lines that could divide them.
pub(super) fn most_parts(mail: &[u8]) -> usize {
    1 + memmem::find_iter(mail, b"\n--").count()
}

pub(super) fn read(mail: &[u8]) -> Result<Mail, BadTable> {
    if mail.len() > MAIL_BYTES {
        return Err(BadTable(format!(
            "the mail is over {} MiB. Save its attachment, and look that up",
            MAIL_BYTES >> 20
        )));
    }
    let unreadable = |error| BadTable(format!("the mail cannot be read: {error}"));
    let mail = mailparse::parse_mail(mail).map_err(unreadable)?;
    let header = |name| mail.headers.get_first_value(name).unwrap_or_default();
    let is_read = |part: &&ParsedMail| !UNREAD.iter().any(|start| part.ctype.mimetype.starts_with(start));
    let leaves = mail.parts().filter(|part| part.subparts.is_empty()).filter(is_read);
    let parts = leaves.map(part).collect::<Result<_, _>>().map_err(unreadable)?;
    Ok(Mail { from: header("From"), subject: header("Subject"), parts })
}

fn part(part: &ParsedMail) -> Result<Part, mailparse::MailParseError> {
    let name = part.get_content_disposition().params.remove("filename");
    let name = name.or_else(|| part.ctype.params.get("name").cloned());
    let text = || match part.ctype.params.contains_key("charset") {
        true => part.get_body(),
        false => part.get_body_raw().map(|bytes| decoded(&bytes).into()),
    };
    Ok(match (part.ctype.mimetype.as_str(), name) {
        ("text/html", _) => Part::Body(without_markup(&text()?)),
        ("text/plain", None) | ("message/feedback-report", _) => Part::Body(text()?),
        (_, name) => Part::File { name: name.unwrap_or_else(|| "attachment".into()), bytes: part.get_body_raw()? },
    })
}

/// Enough of HTML's text to find a notice or an address in it.
fn without_markup(html: &str) -> String {
    let mut text = String::new();
    for piece in html.split_inclusive('>') {
        let (words, tag) = piece.rsplit_once('<').unwrap_or((piece, ""));
        let words = words.replace("&nbsp;", " ");
        text += quick_xml::escape::unescape(&words).as_deref().unwrap_or(&words);
        let name = tag.trim_start_matches('/').split(|letter: char| !letter.is_ascii_alphanumeric()).next();
        match name.unwrap_or_default().to_ascii_lowercase().as_str() {
            "br" | "p" | "div" | "tr" | "li" => text.push('\n'),
            "" | "a" | "b" | "i" | "u" | "em" | "strong" | "span" | "font" | "wbr" => {}
            _ => text.push(' '),
        }
    }
    text
}
