//! What a file turns out to be: a table, notices, or only text.

use super::columns::Columns;
use super::notices;
use super::options::{Doubt, Options};
use super::question::Entry;
use super::questions::Questions;
use crate::notice::{self, Notice};
use crate::table::{BadTable, Sheet};
use anyhow::{Result, bail};
use std::io::Read;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Table,
    Workbook,
    Notices,
    Text,
}

/// A file that could be read. It can be answered unless its columns have doubts.
pub(super) struct File {
    pub kind: Kind,
    /// The names of those to choose from, and the place of the one that is read.
    pub sheets: Vec<String>,
    pub sheet: Option<usize>,
    pub names: Vec<Vec<u8>>,
    pub columns: Columns,
    pub described: String,
    pub entries: Box<dyn Iterator<Item = Result<Entry, BadTable>> + Send>,
    /// All that there is of [`Kind::Text`].
    pub prose: String,
}

impl File {
    pub fn open(file: impl Read + Send + 'static, options: &Options) -> Result<File> {
        let mut notices = notice::read(file, options.max_rows.is_some())?;
        match &mut notices[..] {
            [notice] if notice.incidents.is_empty() => File::of_sheets(std::mem::take(notice), options),
            [Notice { incidents, sheets, .. }]
                if incidents.len() == 1 && incidents[0].kind.is_empty() && sheets.is_empty() =>
            {
                bail!(BadTable(incidents.remove(0).fault.unwrap_or_default()))
            }
            _ => Ok(File {
                names: notices::NAMES.map(Vec::from).into(),
                columns: notices::columns(),
                described: format!(
                    "the incidents of {} notice{}",
                    notices.len(),
                    if notices.len() == 1 { "" } else { "s" }
                ),
                entries: Box::new(notices::entries(notices, options.clone()).map(Ok)),
                ..File::empty(Kind::Notices)
            }),
        }
    }

    fn of_sheets(Notice { mut sheets, mut prose, .. }: Notice, options: &Options) -> Result<File> {
        let is_workbook = sheets.iter().any(|(_, sheet)| matches!(sheet, Sheet::Cells(_)));
        let mut file = File::empty(if is_workbook { Kind::Workbook } else { Kind::Table });
        if is_workbook || sheets.len() > 1 {
            file.sheets = sheets.iter().map(|(name, _)| name.clone()).collect();
        }
        match Questions::choose(&mut sheets, options) {
            Ok(Some((place, table))) => {
                file.sheet = (!file.sheets.is_empty()).then_some(place);
                (file.names, file.columns, file.described) =
                    (table.names.clone(), table.columns.clone(), table.described());
                file.entries = Box::new(table);
            }
            Ok(None) => {
                prose.extend(sheets.iter().map(|(_, sheet)| sheet.first_text() + "\n"));
                if prose.trim().is_empty() {
                    bail!(BadTable::of("the table is empty"));
                }
                let text = "this is no table of addresses and times, and has no ACNS, ARF or X-ARF notice. \
                    A table needs a header that names the columns `ip` and `time`";
                file = File { prose, ..File::empty(Kind::Text) };
                file.columns.doubts.push(Doubt { needs: None, text: text.into() });
            }
            Err(doubt) => file.columns.doubts.push(doubt),
        }
        Ok(file)
    }

    fn empty(kind: Kind) -> File {
        File {
            kind,
            sheets: Vec::new(),
            sheet: None,
            names: Vec::new(),
            columns: Columns::default(),
            described: String::new(),
            entries: Box::new(std::iter::empty()),
            prose: String::new(),
        }
    }
}
