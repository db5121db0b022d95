"""Exact branch-and-bound over regions of the sphere and over supports."""
