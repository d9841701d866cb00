"""The figures in docs/audience-results.md."""
