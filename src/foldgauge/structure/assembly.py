"""Build a biological assembly by the operators in a file's header."""

import functools
import itertools
import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ..chemistry.components import NUCLEIC_ACIDS, POLYMERS
from ..errors import InputError
from ..kernels.types import Floats2
from .assemble import with_distinct_names
from .header import Generator
from .polymers import Polymers
from .structure import Structure

MAX_RESIDUES = 130_000  # about as many atoms as one model may have
_MAX_FACTORS = 8  # The PDB's products have two or three.

Operators = list[tuple[set[str], Floats2]]
"""Chain ids, and the 4 by 4 matrix that places a copy of these chains. In mmCIF the ids are `label_asym_id`s."""


def read_operators(structure: Structure, assembly: str) -> Operators:
    """The operators that copy the structure's chains. An assembly that is too large is refused before they are made."""
    if structure.header.is_assembly:
        raise InputError(f"{structure.name} is an assembly already, so choose none")
    assemblies, subject = structure.header.assemblies, f"{structure.name}: assembly {assembly}"
    if assembly not in assemblies:
        raise InputError(f"{structure.name} has no assembly {assembly}; it has {', '.join(assemblies) or 'none'}")
    sizes = Counter[str | None]()
    for chain_id, residues in zip(_chain_ids(structure), structure.chain_residues, strict=True):
        sizes[chain_id] += len(residues)
    operators: Operators = []
    total = 0
    for generator in assemblies[assembly]:
        if size := sum(sizes[chain_id] for chain_id in generator.chains):
            factors = _factors(generator, subject)
            total += size * math.prod(map(len, factors))
            if total > MAX_RESIDUES:
                raise InputError(f"{subject} has at least {total:,} residues; the limit is {MAX_RESIDUES:,}")
            # The last factor of a product is applied first.
            operators += [(generator.chains, functools.reduce(np.matmul, m)) for m in itertools.product(*factors)]
    for _, matrix in operators:
        if not (np.isfinite(matrix).all() and np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=0.01)):
            raise InputError(f"{structure.name}: an operator of assembly {assembly} is no rigid motion")
    return operators


def _factors(generator: Generator, subject: str) -> list[list[Floats2]]:
    """The matrices in each pair of brackets of the generator's expression."""
    factors: list[list[Floats2]] = []
    for factor in re.findall(r"[^()]+", "".join(generator.expression.split())) or [""]:
        factors.append([])
        for item in factor.split(","):
            ends = re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", item)
            names = range(int(ends[1]), int(ends[2]) + 1) if ends and item not in generator.matrices else ()
            for name in map(str, names or [item]):
                if name not in generator.matrices:
                    raise InputError(f"{subject} needs the operator {name[:20]!r}, which the file does not define")
                factors[-1].append(generator.matrices[name])
            if math.prod(map(len, factors)) > MAX_RESIDUES:
                raise InputError(f"{subject} has more copies than the limit of {MAX_RESIDUES:,} residues allows")
        if len(factors) > _MAX_FACTORS:
            raise InputError(f"{subject} is a product of more than {_MAX_FACTORS} lists of operators")
    return factors


def _chain_ids(structure: Structure) -> list[str | None]:
    """The id by which operators name each chain. Waters have none, and a ligand from another file has its host's."""
    ids = [chain.label or chain.author_id if chain.type != "water" else None for chain in structure.chains]
    hosts = {chain.author_id: name for chain, name in zip(structure.chains[::-1], ids[::-1], strict=True)}
    return [hosts[chain.name] if chain.ligand else name for chain, name in zip(structure.chains, ids, strict=True)]


def build_assembly(structure: Polymers, operators: Operators) -> Polymers:
    """The second copy of chain A is named `A#2`. Waters and alternate positions are left out."""
    chains, members = structure.chains, structure.chain_residues
    ids = _chain_ids(structure)
    copies = [(index, matrix) for named, matrix in operators for index, name in enumerate(ids) if name in named]
    copies.sort(key=lambda copy: (chains[copy[0]].type != "protein", chains[copy[0]].type not in NUCLEIC_ACIDS))
    sizes = [len(members[index]) for index, _ in copies]
    if not copies or chains[copies[0][0]].type not in POLYMERS:
        raise InputError(f"{structure.name}: the assembly has none of the chains {', '.join(structure.chain_names)}")
    if sum(sizes) > MAX_RESIDUES:
        raise InputError(f"{structure.name}: the assembly has {sum(sizes):,} residues; the limit is {MAX_RESIDUES:,}")
    moved = [structure.coordinates[structure.atoms_of(members[at])] @ m[:3, :3].T + m[:3, 3] for at, m in copies]
    built = structure.take(np.concatenate([members[index] for index, _ in copies]))
    residues = built.residues.copy()
    residues["chain"] = np.repeat(np.arange(len(copies)), sizes)
    named = with_distinct_names(chains[index]._replace(name=chains[index].author_id) for index, _ in copies)
    return replace(built.with_coordinates(np.concatenate(moved)), chains=named, residues=residues)
