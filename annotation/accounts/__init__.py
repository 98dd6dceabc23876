"""Signing in: passwords, invitations, API tokens, OpenID Connect and Prolific."""
