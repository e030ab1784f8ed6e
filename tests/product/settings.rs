//! Settings and errors.
