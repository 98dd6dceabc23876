"""How far a judge can be trusted, by the measures that people are held to."""
