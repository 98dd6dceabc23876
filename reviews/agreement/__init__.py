"""How far annotators agree: the coefficients, the Agreement and Annotators pages, and alerts on drift."""
