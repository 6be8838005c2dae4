"""Kernels of the MolProbity analysis.

They share one flat layout of atoms. Each residue has 32 places: a block for its heavy atoms, in their slots, and a
block for its hydrogens. All other heavy atoms follow. An empty place has NaN coordinates.
"""
