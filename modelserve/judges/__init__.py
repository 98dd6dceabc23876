"""Judges: language models that answer codebook questions. Their prompts, examples, job, forms and pages."""
