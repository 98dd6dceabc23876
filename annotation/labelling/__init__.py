"""The annotator's side: the labelling screen, its API, and what happens to an answer."""
