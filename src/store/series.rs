//! Reading the counters.
