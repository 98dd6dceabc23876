"""Tells owners of what cannot wait: an annotator's flag that a writer may be at risk."""
