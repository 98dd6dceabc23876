"""What a trained classifier is made of: its snapshot of labels, its recipe, its stored version and its scores.

The jobs and pages that train one are in `modelserve.training`.
"""
