"""The benchmarks. `scripts/bench` runs them, and docs/performance.md has the method."""
