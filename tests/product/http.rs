//! HTTP and verdicts.
