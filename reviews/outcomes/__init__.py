"""Did the conversations help? A study's measures, beside whatever outcomes it has."""
