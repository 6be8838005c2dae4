"""Ensembles of one molecule or complex, and the error bars that they give to scores (Li et al. 2016)."""
