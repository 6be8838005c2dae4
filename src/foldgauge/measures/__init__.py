"""The measures, each declared beside its function and listed in `catalogue`."""
