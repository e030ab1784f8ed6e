//! The lease rule.
