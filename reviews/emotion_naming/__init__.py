"""Scores how well models and people guess the word with which a writer named their feeling, after EXPRESS
(arXiv 2509.09593). `modelserve.emotion_naming` builds the masked sets and runs the models."""
