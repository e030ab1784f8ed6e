//! A file's name: how it is shown, its date, and the log that it was rotated from.

use crate::lease::text;
use jiff::civil::Date;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const PACKED: [&str; 5] = [".gz", ".zst", ".xz", ".bz2", ".zstd"];

/// A file argument as messages give it.
pub fn shown_name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { text::shown_bytes(path.as_os_str().as_bytes()) }
}

/// The last date in `name`, written `20110618` or `2011-06-18`, with or without an hour after it.
pub fn date_in_name(name: &str) -> Option<Date> {
    let numbers: Vec<&str> = name.split(|letter: char| !letter.is_ascii_digit()).collect();
    (0..numbers.len()).rev().find_map(|first| {
        let digits = match numbers[first..] {
            [year, month, day, ..] if (year.len(), month.len(), day.len()) == (4, 2, 2) => [year, month, day].concat(),
            [whole, ..] if matches!(whole.len(), 8 | 10 | 12 | 14) => whole[..8].to_owned(),
            _ => return None,
        };
        Date::strptime("%Y%m%d", digits).ok().filter(|date| (1990..2100).contains(&date.year()))
    })
}

/// The name before rotation: `radius.log` for `radius.log.2.gz`, `radius.log-20110618`,
/// `radius.1.log` and `radius-2011-06-18.log`. `bng-2.log` and `192.0.2.1` are logs of their own.
pub fn base_name(name: &str) -> String {
    let name = unpacked_name(name);
    if let Some(base) = without_count(name).or_else(|| name.strip_suffix(".old")) {
        return base.to_owned();
    }
    let before_extension = name.rsplit_once('.').and_then(|(stem, extension)| Some((without_count(stem)?, extension)));
    before_extension.map_or_else(|| name.to_owned(), |(stem, extension)| format!("{stem}.{extension}"))
}

/// The name without `.gz` or the like.
pub fn unpacked_name(name: &str) -> &str {
    PACKED.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

fn without_count(name: &str) -> Option<&str> {
    let separators =
        |text: &str| text.rmatch_indices(['.', '-', '_']).map(|(separator, _)| separator).collect::<Vec<_>>();
    let is_date = |end: &str| {
        end.bytes().all(|byte| b"0123456789-_T".contains(&byte))
            && (date_in_name(end).is_some() || (end.len() == 10 && end.parse::<u32>().is_ok()))
    };
    let mut dates = separators(name).into_iter().filter(|&separator| is_date(&name[separator + 1..]));
    let separator =
        dates.clone().find(|&separator| date_in_name(&name[separator..]).is_some()).or_else(|| dates.next());
    let numbered = || {
        let (base, number) = name.rsplit_once('.')?;
        let is_number = |text: &str| text.parse::<u16>().is_ok();
        (is_number(number) && !base.rsplit('.').next().is_some_and(is_number)).then_some(base)
    };
    separator.map(|separator| &name[..separator]).or_else(numbered).filter(|base| !base.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_in_names() {
        for name in ["radius.log-20110618.gz", "radius-2011-06-18.log", "2011_06_18", "bng1.log-2011061823"] {
            assert_eq!(date_in_name(name), Some(Date::constant(2011, 6, 18)), "{name}");
        }
        for name in ["radius.log.2.gz", "radius.log-1308268800", "case-12345678.log", "radius.log-20111340"] {
            assert_eq!(date_in_name(name), None, "{name}");
        }
    }

    #[test]
    fn rotated_names() {
        let rotated = [
            "radius.log.1",
            "radius.log.12.gz",
            "radius.log-20110618.zst",
            "radius.log-2011-06-18",
            "radius.1.log",
            "radius-20110618.log.xz",
            "radius.log-20110618-1308355200",
            "radius.log-1308355200",
            "radius.log.gz",
        ];
        for name in rotated {
            assert_eq!(base_name(name), "radius.log", "{name}");
        }
        assert_eq!(base_name("bng-2-20110618.log"), "bng-2.log");
        for name in ["bng-2.log", "192.0.2.1", "192.0.2.1.log", "messages", "radius.log.bak"] {
            assert_eq!(base_name(name), name);
        }
    }
}
