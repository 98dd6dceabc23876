"""One way to reach a language model, whether it runs on this worker or behind an endpoint. Start at `client.py`."""
