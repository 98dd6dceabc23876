"""Masks the words with which seekers name their feelings, and has models guess them."""
