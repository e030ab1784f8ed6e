//! Tests that drive the real binary against a real redis-server. One program, so that it links once.

mod replay;
mod support;
