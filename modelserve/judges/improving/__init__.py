"""Learns from a judge's errors: a search for a better prompt, and proposed edits to the codebook."""
