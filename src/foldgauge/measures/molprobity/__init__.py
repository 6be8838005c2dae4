"""MolProbity: hydrogens, clashes, torsions and C-beta deviations (Williams et al. 2018)."""
