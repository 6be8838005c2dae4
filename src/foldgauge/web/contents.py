"""What a target has to choose from, which the page offers beside its form."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..io.reading import parse
from ..io.sources import find_sources
from ..pairing.target import Target
from ..structure.polymers import Polymers
from ..structure.structure import chain_label

_MOST = 200  # chains, ligands or ranges of a chain


def contents(path: str) -> dict[str, Any]:
    sources = find_sources(path, tally={})
    models = parse(next(sources))
    files = 1 + sum(1 for _ in sources)
    target = Target(models[0].structure())
    try:
        assemblies = list(target.unit.header.assemblies)
    except InputError:  # A damaged header matters only to those who ask for an assembly.
        assemblies = []
    return {
        "files": files,
        "conformers": len(models) if files == 1 else files,
        "chains": [_chain(target.unit, at) for at in range(len(target.unit.chain_names))[:_MOST]],
        "assemblies": assemblies[:_MOST],
        "ligands": [{"id": ligand.id, "name": ligand.name} for ligand in target.ligands()[:_MOST]],
    }


def _chain(structure: Polymers, index: int) -> dict[str, Any]:
    numbers = structure.number[structure.chain == index]
    runs = np.split(numbers, np.flatnonzero(~np.isin(np.diff(numbers), (0, 1))) + 1)
    return {
        "name": chain_label(structure.chain_names[index]),
        "type": structure.chains[index].type,
        "residues": len(numbers),
        "ranges": ["-".join(map(str, dict.fromkeys(run[[0, -1]].tolist()))) for run in runs[:_MOST]],
    }
