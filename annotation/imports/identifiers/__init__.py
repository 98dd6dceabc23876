"""Finds what could identify someone in a text. `annotation.imports.masking` replaces it."""
