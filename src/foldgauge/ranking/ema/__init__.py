"""Estimates of model accuracy (CASP's EMA category): read them, match them to true scores, and grade them."""
