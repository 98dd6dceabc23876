"""One way to reach a language model, whether it is on this worker or behind an endpoint."""
