"""Has responders talk to simulated seekers, after RLVER (arXiv 2507.03112). The emotion that this measures is a
simulation's, and no person's."""
