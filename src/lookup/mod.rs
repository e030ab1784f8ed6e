//! Bulk lookup: a table of addresses and times, answered row by row.
