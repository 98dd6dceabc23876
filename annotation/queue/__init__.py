"""Who labels what, and in which order. It makes items and slots, and leases them to members."""
