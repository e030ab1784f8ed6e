//! Reading a URL strictly: a misspelt `at` must not turn into a question about now.

use super::failure::Failure;
use super::limits;
use crate::lease::text;
use crate::time::{self, typed};
use axum::http::Uri;
use jiff::tz::TimeZone;
use percent_encoding::percent_decode_str;
use std::borrow::Cow;
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Copy, ToSchema)]
#[schema(rename_all = "lowercase")]
pub enum Format {
    Json,
    Csv,
}

/// The parameters that the OpenAPI document lists for `T`.
pub fn names<T: IntoParams>() -> Vec<String> {
    T::into_params(|| None).into_iter().map(|parameter| parameter.name).collect()
}

/// All that follows `/api/v1/KIND/`, slashes too. A circuit need not be UTF-8.
pub fn value_in(uri: &Uri) -> Cow<'_, [u8]> {
    percent_encoding::percent_decode_str(uri.path().splitn(5, '/').nth(4).unwrap_or_default()).into()
}

/// Names and values, still encoded.
pub struct Parameters<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Parameters<'a> {
    pub fn of(uri: &'a Uri, known: &[String]) -> Result<Self, Failure> {
        let mut pairs: Vec<(&str, &str)> = Vec::new();
        for pair in uri.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            if !known.iter().any(|known| known == name) {
                let name: String = text::shown(name).chars().take(40).collect();
                return Err(Failure::bad_request(format!("`{name}` is not a parameter. Use {}", known.join(", "))));
            } else if pairs.iter().any(|(other, _)| *other == name) {
                return Err(Failure::bad_request(format!("`{name}` is given twice")));
            }
            pairs.push((name, value));
        }
        Ok(Parameters(pairs))
    }

    fn encoded(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(other, _)| *other == name).map(|&(_, value)| value)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.encoded(name).map(decoded)
    }

    pub fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        self.encoded(name).map(|encoded| percent_decode_str(&encoded.replace('+', " ")).collect())
    }

    /// The value as `parse` reads it. An empty value is none.
    pub fn parsed<T>(&self, name: &str, parse: impl Fn(&str) -> anyhow::Result<T>) -> Result<Option<T>, Failure> {
        let parsed = self.text(name).filter(|text| !text.is_empty()).map(|text| parse(&text)).transpose();
        parsed.map_err(|error| Failure::bad_request(error.context(name.to_owned())))
    }

    pub fn flag(&self, name: &str) -> Result<bool, Failure> {
        match self.text(name).map(|text| text.to_lowercase()).as_deref() {
            Some("" | "true" | "1" | "yes") => Ok(true),
            None | Some("false" | "0" | "no") => Ok(false),
            _ => Err(Failure::bad_request(format!("{name}: write true or false"))),
        }
    }

    /// A `+` in a URL is a space, but people paste offsets with it. So where the text is no time,
    /// and a `+` stands between a time of day and a digit, it is a sign.
    pub fn time(&self, name: &str, zone: &TimeZone) -> Option<String> {
        let encoded = self.encoded(name)?;
        let has_clock = |text: &str| {
            text.contains(':') || text.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b'T')
        };
        let is_time = |text: &str| typed::span(text, Some(zone), time::now()).is_ok();
        let signed = around_sign(encoded).filter(|(before, _)| has_clock(before));
        let signed = signed.map(|(before, after)| format!("{before}+{after}")).filter(|signed| is_time(signed));
        let spaced = decoded(encoded);
        Some(signed.filter(|_| !is_time(&spaced)).unwrap_or(spaced))
    }

    pub fn zone(&self, name: &str) -> Result<Option<TimeZone>, Failure> {
        let signed = self.encoded(name).and_then(around_sign).map(|(before, after)| format!("{before}+{after}"));
        self.parsed(name, |spaced| typed::zone(signed.as_deref().unwrap_or(spaced)))
    }

    pub fn format(&self) -> Result<Option<Format>, Failure> {
        self.parsed("format", |format| match format {
            "json" => Ok(Format::Json),
            "csv" => Ok(Format::Csv),
            _ => anyhow::bail!("write json or csv"),
        })
    }

    /// The case reference for the audit log.
    pub fn case(&self) -> Result<Option<String>, Failure> {
        self.parsed("case", |case| {
            anyhow::ensure!(case.len() <= limits::CASE_BYTES, "it is longer than {} bytes", limits::CASE_BYTES);
            Ok(text::shown_bytes(case.trim().as_bytes()))
        })
    }
}

fn decoded(encoded: &str) -> String {
    percent_decode_str(&encoded.replace('+', " ")).decode_utf8_lossy().into_owned()
}

/// The text before and after the last bare `+` that a digit follows.
fn around_sign(encoded: &str) -> Option<(String, String)> {
    let sign = encoded.as_bytes().windows(2).rposition(|pair| pair[0] == b'+' && pair[1].is_ascii_digit())?;
    Some((decoded(&encoded[..sign]), decoded(&encoded[sign + 1..])))
}
