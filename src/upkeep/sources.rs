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

/// When a source did not serve.
#[derive(Clone, Copy)]
pub enum Absence {
    From(Time),
    BeforeItsLogs,
    Never,
}

/// Returns the source's name.
pub async fn note_absence(writer: &mut Writer, typed: &str, absence: Absence) -> Result<String> {
    let store = writer.store().context("no Redis is named")?.clone();
    let sources = store.sources().await?;
    let source = named(typed, &sources)?;
    let (name, logged) = (text::shown(&source.name).into_owned(), source.span.unwrap_or(Span::at(Span::ALL.from)));
    if let Absence::From(from) = absence {
        ensure!(from >= logged.to, "{name} still had a lease line at {}", time::utc(logged.to));
    }
    let change = |source: &mut Source| match absence {
        Absence::From(from) => source.retired.add(Span { from: from.max(logged.to + 1), ..Span::ALL }, 0),
        Absence::BeforeItsLogs => source.retired.add(Span { to: Span::ALL.from.max(logged.from - 1), ..Span::ALL }, 0),
        Absence::Never => source.retired = Coverage::default(),
    };
    writer.take_turn(async |turn| turn.change_source(SourceId::of(&source.name), change).await).await?;
    if source.span.is_none() && matches!(absence, Absence::From(_)) {
        // All its lines are forgotten, and none are to come in their place.
        let pools = Vec::from_iter(store.pools().await?.into_iter().map(|(name, _)| name));
        writer.change_all_pools(&pools, |pool| pool.drop_source(SourceId::of(&source.name))).await?;
    }
    Ok(name)
}
