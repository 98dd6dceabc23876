"""The arithmetic of learning from few labels: ridge regression, calibration and query strategies.

It works on NumPy arrays, and imports neither Django nor torch.
"""
