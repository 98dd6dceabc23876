"""Who is in a study, and what each role may do there."""
