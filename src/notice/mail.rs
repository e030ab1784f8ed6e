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

/// Whether `text` starts with a mail's headers, perhaps below the `From ` line of a mailbox.
pub(super) fn is_mail(text: &[u8]) -> bool {
    let lines = without_envelope(text).split(|&byte| byte == b'\n').take(1000);
    let (mut known, mut has_address) = (0, false);
    for line in lines.take_while(|line| !line.trim_ascii().is_empty()) {
        has_address |= line.contains(&b'@');
        let name = memchr::memchr(b':', line).map(|colon| &line[..colon]);
        match name.filter(|name| name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))) {
            Some(name) => known += usize::from(HEADERS.iter().any(|one| name.eq_ignore_ascii_case(one.as_bytes()))),
            None if line.starts_with(b" ") || line.starts_with(b"\t") => {}
            None => return false,
        }
    }
    known >= 2 && has_address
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
    starts.iter().zip(ends).map(|(&start, end)| without_envelope(&text[start..end])).collect()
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
