//! From a file of any kind to its notices, through whatever is packed or attached inside it.

use super::incident::Incident;
use super::mail::{self, Part};
use super::{acns, arf, xarf};
use crate::table::{self, Allowance, BadTable, Quoting, Sheet, Start, decoded};
use anyhow::{Result, bail, ensure};
use std::io::{self, Cursor, Read};
use zip::ZipArchive;

/// Mails and archives inside each other.
const MOST_LAYERS: usize = 8;
/// What a part, a file or a report counts as, however short it is.
const ITEM_BYTES: usize = 512;
const ZIP: &[u8] = b"PK\x03\x04";
const OLD_OFFICE: &[u8] = b"\xd0\xcf\x11\xe0";

/// A mail with all that is attached to it, or a file by itself.
#[derive(Default)]
pub struct Notice {
    /// Where it is in the file: `mail 3`, or its name in an archive.
    pub place: String,
    pub from: String,
    pub subject: String,
    pub incidents: Vec<Incident>,
    /// What may be tables, with their names.
    pub sheets: Vec<(String, Sheet)>,
    /// What its sender wrote for people, without a mail's headers.
    pub prose: String,
}

/// At least one. Only a text that is neither mail nor report is left to be read as it comes, and so may have any
/// size. `is_bounded` puts that under the limit too.
pub fn read(file: impl Read + Send + 'static, is_bounded: bool) -> Result<Vec<Notice>> {
    let (mut unpacker, mut notice) = (Unpacker::default(), Notice::default());
    unpacker.file(Box::new(file), Within { name: "", layers: 0, is_in_mail: false, is_bounded }, &mut notice)?;
    if unpacker.notices.is_empty() {
        unpacker.notices.push(notice);
    }
    Ok(unpacker.notices)
}

#[derive(Default)]
struct Unpacker {
    allowance: Allowance,
    /// Each mail of a mailbox, and each file of an archive.
    notices: Vec<Notice>,
}

/// Where a file lies.
#[derive(Clone, Copy)]
struct Within<'a> {
    name: &'a str,
    layers: usize,
    is_in_mail: bool,
    is_bounded: bool,
}

impl Within<'_> {
    fn inside(self, name: &str) -> Within<'_> {
        Within { name, layers: self.layers + 1, is_in_mail: self.is_in_mail, is_bounded: true }
    }
}

impl Unpacker {
    fn file(&mut self, mut file: Box<dyn Read + Send>, within: Within, notice: &mut Notice) -> Result<()> {
        ensure!(within.layers <= MOST_LAYERS, BadTable(format!("it is packed or attached over {MOST_LAYERS} deep")));
        let mut magic = Vec::new();
        file.by_ref().take(4).read_to_end(&mut magic).map_err(BadTable::of)?;
        let file = Cursor::new(magic.clone()).chain(file);
        match &magic[..] {
            ZIP => return self.whole(file).and_then(|bytes| self.zip(&bytes, within, notice)),
            OLD_OFFICE => bail!(BadTable::of("this is in an old format of Office. Save it as .xlsx, CSV or .eml")),
            _ => {}
        }
        let mut start = Start::read(file)?;
        if mail::is_mail(start.sample()) {
            let text = self.whole(start.into_text())?;
            return self.mailbox(&text, within, notice);
        }
        // A table's cell may quote a notice, and steers nothing.
        let is_table = || start.rows(Quoting::Doubled).iter().any(|(_, row)| row.has_address());
        let is_json = xarf::is_json(start.sample());
        let has_reports = is_json || (!written_out(&decoded(start.sample())).is_empty() && !is_table());
        if has_reports || within.is_bounded {
            let bytes = self.whole(start.into_text())?;
            if has_reports {
                return self.text(&decoded(&bytes), is_json, notice);
            }
            start = Start::of_text(bytes);
        }
        notice.sheets.push((within.name.into(), Sheet::Text(start)));
        Ok(())
    }

    fn whole(&mut self, file: impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.allowance.copy(file, &mut bytes).map(|()| bytes)
    }

    fn text(&mut self, text: &str, is_json: bool, notice: &mut Notice) -> Result<()> {
        // Before they are read, as a few bytes of text make an incident that takes far more.
        let marks = if is_json { &["{"][..] } else { &["Infringement", "Source", "-Type:"] };
        self.allowance.spend(marks.iter().map(|mark| text.matches(mark).count() * ITEM_BYTES / 2).sum())?;
        let incidents = if is_json { xarf::incidents(text)? } else { written_out(text) };
        if incidents.is_empty() {
            notice.prose.extend([text, "\n"]);
        }
        notice.incidents.extend(incidents);
        Ok(())
    }

    fn zip(&mut self, bytes: &[u8], within: Within, notice: &mut Notice) -> Result<()> {
        let unreadable = |error| BadTable(format!("the archive or workbook cannot be read: {error}"));
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
        self.allowance.spend(archive.len() * ITEM_BYTES)?;
        let has = |name| archive.index_for_name(name).is_some();
        if has("xl/workbook.xml") {
            for index in 0..archive.len() {
                self.allowance.copy(archive.by_index(index).map_err(unreadable)?, &mut io::sink())?;
            }
            notice.sheets.extend(table::read_workbook(bytes, &mut self.allowance)?);
            return Ok(());
        } else if has("[Content_Types].xml") || has("mimetype") {
            let advice = "this is a document, or a workbook of another kind. Save its table as .xlsx or CSV";
            bail!(BadTable::of(advice));
        }
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(unreadable)?;
            let name = decoded(entry.name_raw()).into_owned();
            // Folders, and what macOS adds to each file.
            if name.rsplit('/').next().is_none_or(|last| last.is_empty() || last.starts_with('.')) {
                continue;
            }
            let bytes = self.whole(entry)?;
            if within.is_in_mail {
                self.attached(bytes, within.inside(&name), notice)?;
            } else {
                let (mut own, before) = (Notice { place: name.clone(), ..Notice::default() }, self.notices.len());
                self.attached(bytes, within.inside(&name), &mut own)?;
                if self.notices.len() == before || !own.incidents.is_empty() {
                    self.notices.push(own);
                }
            }
        }
        Ok(())
    }

    /// One that cannot be read stops no other.
    fn attached(&mut self, bytes: Vec<u8>, within: Within, notice: &mut Notice) -> Result<()> {
        let read = self.file(Box::new(Cursor::new(bytes)), within, notice);
        noting_fault(read, within.name, notice)
    }

    fn mailbox(&mut self, text: &[u8], within: Within, outer: &mut Notice) -> Result<()> {
        for (index, mail) in mail::split(text).into_iter().enumerate() {
            self.allowance.spend(mail::most_parts(mail) * ITEM_BYTES)?;
            let place = format!("{} mail {}", within.name, index + 1).trim_start().into();
            let mut notice = Notice { place, ..Notice::default() };
            let read = self.mail(mail, Within { is_in_mail: true, ..within }, &mut notice);
            noting_fault(read, "", &mut notice)?;
            if within.is_in_mail {
                outer.incidents.extend(notice.incidents);
                outer.sheets.extend(notice.sheets);
                outer.prose += &notice.prose;
            } else {
                self.notices.push(notice);
            }
        }
        Ok(())
    }

    fn mail(&mut self, mail: &[u8], within: Within, notice: &mut Notice) -> Result<()> {
        let mail = mail::read(mail)?;
        (notice.from, notice.subject) = (mail.from, mail.subject);
        let mut is_reported = false;
        for part in mail.parts {
            let (before, is_own) =
                (notice.incidents.len(), !matches!(&part, Part::File { bytes, .. } if is_packed(bytes)));
            match part {
                // What follows a report is its evidence, which the accused wrote. Only more JSON is more reports.
                Part::File { name, bytes } if is_reported && !xarf::is_json(&bytes) => {
                    self.evidence(name, bytes, notice)?;
                }
                Part::Body(text) if is_reported => self.evidence("text".into(), text.into(), notice)?,
                Part::Body(text) => self.text(&text, false, notice)?,
                Part::File { name, bytes } => self.attached(bytes, within.inside(&name), notice)?,
            }
            is_reported |= is_own && notice.incidents[before..].iter().any(|incident| incident.kind.ends_with("ARF"));
        }
        // A notice comes in the text, again in the HTML, and attached.
        let mut seen = hashbrown::HashSet::new();
        notice.incidents.retain(|incident| seen.insert(incident.clone()));
        Ok(())
    }

    /// It is never answered. But what may as well be more of the sender's incidents gets a row that says so.
    fn evidence(&mut self, name: String, bytes: Vec<u8>, notice: &mut Notice) -> Result<()> {
        if mail::is_mail(&bytes) {
            return Ok(());
        }
        let mut own = Notice::default();
        self.text(&decoded(&bytes), false, &mut own)?;
        let may_have_more = own.incidents.len() > 1
            || own.incidents.iter().any(|incident| !notice.incidents.contains(incident))
            || bytes.starts_with(ZIP)
            || Start::of_text(bytes).rows(Quoting::Doubled).iter().any(|(_, row)| row.has_address());
        if may_have_more {
            let why = "this part follows a report, so it may be evidence that the accused wrote. \
                If it has more incidents, save it and look it up";
            notice.incidents.push(Incident { reference: name, fault: Some(why.into()), ..Incident::default() });
        }
        Ok(())
    }
}

/// Whether the reports in it are those of other mails and files.
fn is_packed(file: &[u8]) -> bool {
    file.starts_with(ZIP) || mail::is_mail(file)
}

fn written_out(text: &str) -> Vec<Incident> {
    [arf::incidents(text), acns::incidents(text)].concat()
}

/// Turns a fault of one mail or file into a row of its own. A limit still ends all.
fn noting_fault(read: Result<()>, name: &str, notice: &mut Notice) -> Result<()> {
    let Err(error) = read else { return Ok(()) };
    let BadTable(fault) = error.downcast()?;
    notice.incidents.push(Incident { reference: name.into(), fault: Some(fault), ..Incident::default() });
    Ok(())
}
