//! Bulk lookup: a table of addresses and times, or a file of notices, comes back with an answer on each row.

mod added;
mod columns;
mod file;
mod header;
mod moment;
mod names;
mod notices;
mod options;
mod preview;
mod prose;
mod question;
mod questions;
mod summary;
mod totals;
mod zones;

pub use added::ADDED;
pub use moment::in_order;
pub use options::{Choice, DateOrder, Options, PerColumn};
pub use preview::Preview;
pub use question::Question;
pub use summary::Summary;

use crate::lease::text;
use crate::query::{self, When};
use crate::store::Store;
use crate::table::{BadTable, Sink, TooLarge};
use added::{BOOLEANS, added_cells};
use anyhow::{Result, bail, ensure};
use file::File;
use question::Entry;
use std::io::Read;
use totals::Totals;

const BATCH_ROWS: usize = 16 << 10;
const BATCH_BYTES: usize = 8 << 20;

/// A file whose questions have been found.
pub struct Lookup {
    file: File,
    max_rows: Option<u64>,
    /// Where they are written in the place of the rows.
    totals: Option<Totals>,
}

impl Lookup {
    /// A file that is at fault gives a [`BadTable`] or a [`TooLarge`].
    pub fn open(file: impl Read + Send + 'static, options: &Options) -> Result<Lookup> {
        let file = File::open(file, options)?;
        if let Some(doubt) = file.columns.doubts.first() {
            bail!(BadTable::of(doubt));
        }
        Ok(Lookup { file, max_rows: options.max_rows, totals: options.by_customer.then(Totals::default) })
    }

    /// Says what is read.
    pub fn described(&self) -> String {
        let File { described, sheets, sheet, .. } = &self.file;
        let sheet = sheet.map(|place| format!("`{}`: ", text::shown_bytes(sheets[place].as_bytes())));
        sheet.unwrap_or_default() + described
    }

    /// Writes each row with its answer. `asking` is told of each batch of questions before they are
    /// asked, and may refuse. A fault in the file is a [`BadTable`], after the rows above it.
    pub async fn answer(
        mut self,
        store: &Store,
        answering: &query::Options,
        out: &mut dyn Sink,
        mut asking: impl FnMut(&[Question]) -> Result<()> + Send,
    ) -> Result<Summary> {
        let own = self.file.names.len();
        if self.totals.is_none() {
            out.header(&self.file.names.iter().map(Vec::as_slice).chain(ADDED.map(str::as_bytes)).collect::<Vec<_>>())?;
            for (column, _) in (own..).zip(ADDED).filter(|(_, name)| BOOLEANS.contains(name)) {
                out.mark_as_boolean(column);
            }
        }
        let mut summary = Summary::default();
        loop {
            let mut entries = Vec::new();
            let has_more = self.fill(&mut entries);
            summary.rows += entries.len() as u64;
            if let Some(most) = self.max_rows {
                ensure!(summary.rows <= most, TooLarge(format!("the table has more than {most} rows")));
            }
            let questions: Vec<Question> = entries.iter().flat_map(|entry| &entry.question).copied().collect();
            asking(&questions)?;
            let asked: Vec<_> = questions.iter().map(|question| (question.target, When::At(question.time))).collect();
            let mut answers = query::ask_about_addresses(store, &asked, answering).await?.into_iter();
            for Entry { row, question } in entries {
                let asked = question.as_ref().ok().copied();
                let answer = question.and_then(|_| {
                    let answer = answers.next().expect("each question has an answer");
                    Ok(answer.inspect_err(|_| summary.damaged += 1)?)
                });
                summary.count(&row, &answer);
                if let Some(totals) = &mut self.totals {
                    totals.add(asked, answer.ok());
                    continue;
                }
                let added = added_cells(answer);
                let cells = (0..own).map(|column| row.cells.get(column).unwrap_or_default());
                out.numbered_row(row.line, &Vec::from_iter(cells.chain(added.iter().map(String::as_bytes))))?;
            }
            if !matches!(has_more, Ok(true)) {
                self.totals.map(|totals| totals.write(out)).transpose()?;
                out.finish()?;
                return Ok(has_more.map(|_| summary)?);
            }
        }
    }

    fn fill(&mut self, entries: &mut Vec<Entry>) -> Result<bool, BadTable> {
        let mut bytes = 0;
        while entries.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            let Some(entry) = self.file.entries.next().transpose()? else { return Ok(false) };
            let cells = &entry.row.cells;
            bytes += cells.as_slice().len() + cells.len().max(self.file.names.len()) * size_of::<usize>();
            entries.push(entry);
        }
        Ok(true)
    }
}
