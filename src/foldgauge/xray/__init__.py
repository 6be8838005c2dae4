"""X-ray ensembles by time-averaged refinement, a variant of Burnley et al. 2012."""
