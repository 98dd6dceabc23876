"""Can a model name the emotion that the writer named? After EXPRESS (arXiv 2509.09593)."""
