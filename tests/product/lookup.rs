//! Bulk lookup.
