"""CAD-score (Olechnovič et al. 2013) is computed by its authors' library, which is an optional extra."""

import importlib
import importlib.util
from typing import Any

import numpy as np

from ..chemistry.components import COMPONENTS, POLYMER_ATOM_NAMES, POLYMERS, PROTEINS
from ..errors import UndefinedError
from ..kernels.types import Floats2
from ..pairing.comparison import Comparison
from ..structure.polymers import Polymers
from ..text import worded
from .measure import Measure, Score

LIBRARY = "cadscorelt"
IS_INSTALLED = importlib.util.find_spec(LIBRARY) is not None
NEEDS_EXTRA = worded("needs an extra: pip install 'foldgauge[cad]'")


def _balls(library: Any, unit: Polymers, xyz: Floats2) -> list[Any]:
    """Return the atoms under the target's names, with its residues numbered consecutively in one chain."""
    present = np.flatnonzero(~np.isnan(xyz[:, 0]) & unit.is_standard)
    residues = unit.atom_residues[present]
    names = POLYMER_ATOM_NAMES[unit.kind[residues], unit.atom_slots[present]].tolist()
    atoms = zip(residues.tolist(), names, unit.kind[residues], xyz[present].tolist(), strict=True)
    return [
        library.MolecularAtomBall("A", at, "", name, COMPONENTS[kind].name, name[0], *place)
        for at, name, kind, place in atoms
    ]


def _cad_score(comparison: Comparison, contacts: str) -> Score:
    if not IS_INSTALLED:
        raise UndefinedError(f"it {NEEDS_EXTRA}")
    library, unit = importlib.import_module(LIBRARY), comparison.target.unit
    computer = library.CADScoreComputer.init(subselect_contacts=contacts)
    try:
        computer.add_target_structure_from_atoms(_balls(library, unit, unit.coordinates), "target")
        computer.add_model_structure_from_atoms(_balls(library, unit, comparison.coordinates), "model")
        value = computer.get_cadscores_residue_residue_summarized_globally("target", "model").cadscore
    except RuntimeError:
        value = -1
    if value < 0:
        raise UndefinedError(f"{LIBRARY} finds no such contacts between residues")
    return Score(float(value))


def cad_aa(comparison: Comparison) -> Score:
    """CAD-score is 1 minus the share of the target's heavy-atom residue contact areas that the model gets wrong.

    Contacts of missing atoms are lost. Values are about 0.01 below those that CASP published, and more so for poor
    models.
    """
    return _cad_score(comparison, "[-min-sep 1]")


def cad_ss(comparison: Comparison) -> Score:
    """CAD_SS is `cad_aa` on the contacts between side chains. Values are about 0.03 above those that CASP published."""
    return _cad_score(comparison, "[-min-sep 1 -a1! [-aname N,CA,C,O] -a2! [-aname N,CA,C,O]]")


CAD_AA, CAD_SS = CAD_SCORES = tuple(
    Measure(
        name=compute.__name__,
        label=compute.__name__.upper(),
        meaning=f"The share of the target's contact area between {parts} that the model keeps.",
        compute=compute,
        bounds=(0, 1),
        decimals=3,
        # A result that was stored without the extra must not be reused once the extra is installed.
        revision=1 if IS_INSTALLED else 0,
        citation="Olechnovič et al. 2013",
        types=types,
    )
    for compute, parts, types in ((cad_aa, "residues", POLYMERS), (cad_ss, "side chains", PROTEINS))
)
