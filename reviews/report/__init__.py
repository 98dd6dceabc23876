"""The report: the methods and every page of figures as one HTML file, with its tables as CSV and LaTeX."""
