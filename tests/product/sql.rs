//! The move from SQL.
