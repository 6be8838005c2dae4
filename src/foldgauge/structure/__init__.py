"""Protein structures, and the files they come in."""
