"""Writes a study out as JSON Lines, tables, training data or a whole archive, and restores an archive. `formats.py`
lists the formats."""
