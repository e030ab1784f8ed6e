//! What an operator says of a source.

use crate::coverage::{Coverage, Source};
use crate::lease::{SourceId, text};
use crate::store::Writer;
use crate::time::{self, Span, Time};
use anyhow::{Context, Result, ensure};

/// The one of `sources` that a person means.
pub(super) fn named<'a>(typed: &str, sources: &'a [Source]) -> Result<&'a Source> {
    let forms = text::stored_forms(typed.as_bytes());
    let source = forms.iter().find_map(|name| sources.iter().find(|source| source.name == *name));
    source.with_context(|| format!("there is no source `{}`. `leasedex sources` lists them", text::excerpt(typed)))
}

/// Notes that a source has not served `from` then on or, without a time, that it always has. Returns its name.
pub async fn retire(writer: &mut Writer, typed: &str, from: Option<Time>) -> Result<String> {
    let sources = writer.store().context("no Redis is named")?.sources().await?;
    let source = named(typed, &sources)?;
    let (name, last) = (text::shown(&source.name).into_owned(), source.span.map_or(Time::MIN, |span| span.to));
    ensure!(from.is_none_or(|from| from >= last), "{name} still had a lease line at {}", time::utc(last));
    let change = |source: &mut Source| match from {
        Some(from) => source.retired.add(Span { from: from.max(last + 1), ..Span::ALL }, 0),
        None => source.retired = Coverage::default(),
    };
    writer.take_turn(async |turn| turn.change_source(SourceId::of(&source.name), change).await).await?;
    Ok(name)
}
