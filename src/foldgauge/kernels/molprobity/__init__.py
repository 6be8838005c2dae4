"""Kernels of the MolProbity analysis.

They share one flat layout of atoms. A *part* is an amino acid, a nucleotide's backbone, or the base that follows that
backbone. Each part has 32 places: a block for its heavy atoms, in their slots, and a block for its hydrogens. All other
heavy atoms follow. An empty place has NaN coordinates.
"""
