"""Editing a study's codebook, version by version, without losing an answer."""
