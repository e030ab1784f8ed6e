//! Checks of the keys, the settings and the memory.
