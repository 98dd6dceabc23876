"""How far a judge can be trusted, by the measures that people are held to. `summary.py` works the figures out, and
`page.py` lays them out."""
