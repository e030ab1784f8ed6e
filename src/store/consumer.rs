//! Reading the feed.
