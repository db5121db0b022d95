"""Summaries of a result, as text, HTML, LaTeX and a data frame."""
