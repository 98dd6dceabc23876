"""Training classifiers and managing their versions: the jobs, when they start, and the Models pages and API."""
