"""Ensembles of one protein, and the error bars that they give to scores (Li et al. 2016)."""
