"""Build a biological assembly by the operators in a file's header."""

from dataclasses import replace

import gemmi
import numpy as np

from ..errors import InputError
from ..kernels.jit import Floats2
from .assemble import distinct_names
from .reading import is_mmcif
from .sources import Source
from .structure import Structure

MAX_RESIDUES = 130_000  # about as many atoms as one model may have

Operators = list[tuple[set[str], Floats2]]
"""Author chain ids, and the 4 by 4 matrix that places a copy of them."""


def read_operators(source: Source, name: str) -> Operators:
    """From REMARK 350 or from `pdbx_struct_assembly_gen`."""
    data = source.read()
    try:
        entry = gemmi.read_structure_string(
            data, format=gemmi.CoorFormat.Mmcif if is_mmcif(data) else gemmi.CoorFormat.Pdb
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{source.name}: its assemblies cannot be read ({error})") from None
    assemblies = {assembly.name: assembly for assembly in entry.assemblies} if len(entry) else {}
    if name not in assemblies:
        raise InputError(f"{source.name} has no assembly {name}; it has {', '.join(assemblies) or 'none'}")
    # mmCIF lists molecules. A water or ligand must not bring in the protein whose author id it shares.
    entry.setup_entities()
    authors = {residue.subchain: chain.name for chain in entry[0] for residue in chain.get_polymer()}
    operators: Operators = []
    for generator in assemblies[name].generators:
        chains = {*generator.chains, *(authors[own] for own in generator.subchains if own in authors)}
        for operator in generator.operators:
            matrix = np.eye(4)
            matrix[:3, :3], matrix[:3, 3] = operator.transform.mat.tolist(), operator.transform.vec.tolist()
            if not (np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=0.01) and np.isfinite(matrix).all()):
                raise InputError(f"{source.name}: operator {operator.name} of assembly {name} is no rigid motion")
            operators.append((chains, matrix))
    return operators


def build_assembly(structure: Structure, operators: Operators) -> Structure:
    """The second copy of chain A is named `A#2`. `sites` stay those of the file."""
    ids = [name.partition("#")[0] for name in structure.chain_names]
    members = [np.flatnonzero(structure.chain == index) for index in range(len(ids))]
    copies = [(index, matrix) for chains, matrix in operators for index, own in enumerate(ids) if own in chains]
    sizes = [len(members[index]) for index, _ in copies]
    if not copies:
        raise InputError(f"{structure.name}: the assembly has none of the chains {', '.join(ids)}")
    if sum(sizes) > MAX_RESIDUES:
        raise InputError(f"{structure.name}: the assembly has {sum(sizes):,} residues; the limit is {MAX_RESIDUES:,}")
    return replace(
        structure.take(np.concatenate([members[index] for index, _ in copies])),
        chain_names=distinct_names([ids[index].encode("latin-1") for index, _ in copies]),
        chain=np.repeat(np.arange(len(copies)), sizes),
        xyz=np.concatenate([structure.xyz[members[index]] @ m[:3, :3].T + m[:3, 3] for index, m in copies]),
    )
