"""The kinds of target and of interface by which a benchmark is broken down."""

from ..io.tables import Row
from ..pairing.target import Target
from ..pairing.unlike import LONGEST_PEPTIDE
from ..structure.structure import chain_label
from .chains import Composition
from .interfaces import interface_rows
from .result import Result


def category_of(target: Target, composition: Composition) -> str:
    """`monomer`, `homomer`, `heteromer`, or `peptide` for a heteromer with a chain of up to 40 residues."""
    if len(set(composition)) == 1:
        return "monomer" if len(composition) == 1 else "homomer"
    chains = target.in_standard_order().chains()
    return "peptide" if any(len(chains[at].whole) <= LONGEST_PEPTIDE for at in composition) else "heteromer"


def typed_interface_rows(target: Target, result: Result) -> list[Row]:
    """The rows of `interface_rows`, with each interface's `type`, and its two proteins as `interface`.

    A protein goes by the first of its copies in the whole `target`, so its name is the same for every model.
    """
    proteins, rows = target.derived(_proteins), list[Row]()
    for row in interface_rows(result):
        sides = sorted(sorted(proteins[name] for name in str(row[side]).split("+")) for side in ("chain_1", "chain_2"))
        has_peptide = min(sum(length for _, length in side) for side in sides) <= LONGEST_PEPTIDE
        name = ":".join("+".join(chain for chain, _ in side) for side in sides)
        rows.append({"interface": name, "type": "protein-peptide" if has_peptide else "protein-protein", **row})
    return rows


def _proteins(target: Target) -> dict[str, tuple[str, int]]:
    """For each chain, the name of its protein and the most residues that a copy of that has."""
    ordered = target.in_standard_order()
    copies: dict[int, list[tuple[str, int]]] = {}
    for protein, name, chain in zip(target.entities(), ordered.unit.chain_names, ordered.chains(), strict=True):
        copies.setdefault(protein, []).append((name, len(chain.whole)))
    return {
        name: (chain_label(min(found)[0]), max(length for _, length in found))
        for found in copies.values()
        for name, _ in found
    }
