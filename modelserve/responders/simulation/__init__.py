"""Simulated seekers, after RLVER (arXiv 2507.03112). They measure a simulation's mood, and no person's."""
