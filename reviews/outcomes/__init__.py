"""The Measures page, which asks whether the conversations helped. It sets a study's measures beside whatever
outcomes the study has."""
