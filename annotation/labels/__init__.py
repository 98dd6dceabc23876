"""How labels other than people's answers are stored: decisions, raters' suggestions, and measures."""
