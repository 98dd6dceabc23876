"""One responder against another: on held-out prompts, and on questions of fact."""
