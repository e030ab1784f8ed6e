//! Checking the keys against each other, and repairing them.
