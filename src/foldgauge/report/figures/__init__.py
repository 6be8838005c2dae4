"""Matplotlib figures, one file per subject."""
