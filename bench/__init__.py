"""The benchmark: `make bench`, or `make bench ONLY="burst idle"`. See docs/performance.md."""
