"""Statistics as pure functions on arrays, with no Django. Most return an `Estimate`, and docs/statistics.md gives
the rules."""
