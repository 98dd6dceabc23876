"""A study's settings, rounds, candidates and progress, with their pages and API."""
