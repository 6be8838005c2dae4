"""Score arrays, for instance in a training loop's validation step.

`score` gives any measure for padded batches in the atom14 or atom37 layout. The other functions take bare coordinates.
All take NumPy, PyTorch and JAX arrays.
"""

from .bare import gdt_fits, gdt_ha, gdt_ts, lddt, lddt_per_residue, tm_score
from .padded import BatchScores, score

__all__ = ["BatchScores", "gdt_fits", "gdt_ha", "gdt_ts", "lddt", "lddt_per_residue", "score", "tm_score"]
