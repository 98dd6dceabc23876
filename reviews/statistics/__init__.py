"""Pure functions on arrays. Each returns an `Estimate`; docs/statistics.md gives the rules."""
