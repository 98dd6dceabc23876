"""The model workers as the site sees them: the Workers page, the self-check, and the engine's errors as refusals."""
