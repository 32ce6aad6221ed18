"""The benchmark: `make bench`, or `make bench ONLY="burst waiting"`. See docs/performance.md."""
