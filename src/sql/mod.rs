//! The move from an SQL table: import, export and comparison.
