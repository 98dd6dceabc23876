"""The arithmetic of learning from few labels. It knows nothing of Django or of torch."""
