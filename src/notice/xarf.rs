//! X-ARF as JSON: versions 1 to 3 with their `Report`, and version 4.

use super::incident::{Field, Incident};
use crate::table::BadTable;
use serde::Deserialize;

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "Report")]
    report: Option<Report>,
    xarf_version: Option<Scalar>,
    report_id: Option<Scalar>,
    source_identifier: Option<Scalar>,
    source_port: Option<Scalar>,
    protocol: Option<Scalar>,
    timestamp: Option<Scalar>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Report {
    #[serde(rename = "ReporterCaseID")]
    reporter_case_id: Option<Scalar>,
    source_ip: Option<Scalar>,
    source_port: Option<Scalar>,
    transport_protocol: Option<Scalar>,
    date: Option<Scalar>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
}

/// A table's first cell may have a bracket or a brace too, but no quote after it.
pub(super) fn is_json(start: &[u8]) -> bool {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|&&byte| byte == b'[');
    marks.next() == Some(&b'{') && marks.next() == Some(&b'"')
}

/// Of one report, an array of them, or one after another. Other JSON has none.
pub(super) fn incidents(json: &str) -> Result<Vec<Incident>, BadTable> {
    let documents: Result<Vec<Document>, _> = match json.trim_start().starts_with('[') {
        true => serde_json::from_str(json),
        false => serde_json::Deserializer::from_str(json).into_iter().collect(),
    };
    let documents = documents.map_err(|error| BadTable(format!("the JSON cannot be read as X-ARF: {error}")))?;
    let is_report = |document: &Document| document.report.is_some() || document.xarf_version.is_some();
    Ok(if documents.iter().any(is_report) { documents.into_iter().map(incident).collect() } else { Vec::new() })
}

fn incident(document: Document) -> Incident {
    let values = match document {
        Document { report: Some(old), .. } => {
            [old.reporter_case_id, old.source_ip, old.source_port, old.transport_protocol, old.date]
        }
        new => [new.report_id, new.source_identifier, new.source_port, new.protocol, new.timestamp],
    };
    let mut incident = Incident::new("X-ARF");
    let fields = [Field::Reference, Field::Address, Field::Port, Field::Protocol, Field::Time];
    for (field, value) in fields.into_iter().zip(values) {
        match value {
            Some(Scalar::Text(text)) => incident.set(field, &text),
            Some(Scalar::Number(number)) => incident.set(field, &number.to_string()),
            None => {}
        }
    }
    incident
}
