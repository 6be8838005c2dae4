"""The table with a row for each model and interface."""

import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Unpack

from ..errors import UndefinedError
from ..io.tables import Column, Row, frame
from ..measures.dockq import DOCKQ, FNAT, FNONNAT, IRMSD, LRMSD, interfaces
from ..measures.interfaces import ICS, IPS
from ..options import ScoringKeywords, split_keywords
from ..pairing.target import Target
from ..pairing.unlike import LONGEST_PEPTIDE
from ..structure.structure import chain_label
from .batch import read_target, start_scoring
from .models import Model, Models
from .result import Result, long_rows, measure_columns

if TYPE_CHECKING:
    import polars as pl

_PARTS = (DOCKQ, FNAT, IRMSD, LRMSD, ICS, IPS, FNONNAT)
_NAMES = ("model", "chain_1", "chain_2", "model_chain_1", "model_chain_2")
INTERFACE_COLUMNS = (
    *(Column(name, str) for name in _NAMES),
    Column("contacts", int),
    *measure_columns(_PARTS),
    Column("type", str),
)
_TYPES = ("protein", "peptide", "rna", "dna")


class _Entity(NamedTuple):
    name: str
    """The name of its first copy."""
    length: int
    """The most residues that a copy has."""
    type: str


def score_interfaces(
    target: Target | Model, models: Models, *, threads: int | None = None, **options: Unpack[ScoringKeywords]
) -> "pl.DataFrame":
    """Score models against a target, interface by interface.

    Parameters
    ----------
    target, models, threads, **options
        As in `score`.

    Returns
    -------
    polars.DataFrame
        A row for each model and each two chains that touch in the target, with DockQ and its parts, ICS and IPS. A
        model that cannot be scored is only logged.

    Examples
    --------
    >>> import foldgauge
    >>> target = "examples/benchmark/natives/ldh_dimer.pdb.gz"
    >>> foldgauge.score_interfaces(target, target).select("chain_1", "chain_2", "fnat", "type").rows()
    [('A', 'B', 1.0, 'protein-protein')]
    """
    selection, chosen = split_keywords(options)
    _, results = start_scoring(read_target(target, selection), models, DOCKQ, chosen, threads)
    return frame(INTERFACE_COLUMNS, long_rows(results, interface_rows))


def molecule_types(types: Iterable[str]) -> list[str]:
    """Each once, in the order in which names such as `protein-dna` have them."""
    return sorted(set(types), key=_TYPES.index)


def chains_of_sides(target: Target) -> dict[int, list[str]]:
    """The names of the chains on each of `target.sides()`, all in the file's order."""
    sides: dict[int, list[str]] = {}
    for chain in target.chain_order():
        side = int(target.sides()[target.unit.chain_residues[chain][0]])
        sides.setdefault(side, []).append(target.unit.chain_names[chain])
    return sides


def interface_rows(result: Result, whole: Target | None = None) -> list[Row]:
    """For each two chains that touch in the target, in the file's order.

    The key `interface` names the two molecules, each by its first copy. If the `whole` target is given, of which the
    model may have been scored on a part, that name and the `type` are the same for every model.
    """
    if result.comparison is None or result.comparison.pose:
        return []
    target, mapping = result.comparison.target, result.comparison.chain_mapping()
    sides = chains_of_sides(target)
    place, rows = {side: at for at, side in enumerate(sides)}, dict[tuple[int, int], Row]()
    with contextlib.suppress(UndefinedError):
        for interface in interfaces(result.comparison):
            a, b = sorted(interface.chains, key=place.__getitem__)
            model_sides = [[mapped for name in sides[side] if (mapped := mapping[name]) is not None] for side in (a, b)]
            names = ("+".join(chains) if chains else None for chains in (sides[a], sides[b], *model_sides))
            values = {name: getattr(interface, name) for name in ("contacts", *(part.name for part in _PARTS))}
            entities = (whole or target).derived(_entities)
            described = _described(sorted(sorted(entities[name] for name in sides[side]) for side in (a, b)))
            rows[place[a], place[b]] = dict(zip(_NAMES, (result.model, *names), strict=True)) | values | described
    return [rows[key] for key in sorted(rows)]


def _described(sides: list[list[_Entity]]) -> dict[str, str]:
    types = [molecule_types(entity.type for entity in side) for side in sides]
    if types == [["protein"]] * 2 and min(sum(entity.length for entity in side) for side in sides) <= LONGEST_PEPTIDE:
        types[1] = ["peptide"]
    return {
        "type": "-".join(map("+".join, sorted(types, key=lambda side: list(map(_TYPES.index, side))))),
        "interface": ":".join("+".join(entity.name for entity in side) for side in sides),
    }


def _entities(target: Target) -> dict[str, _Entity]:
    """Each chain's molecule."""
    ordered, copies = target.in_standard_order(), dict[int, list[int]]()
    for chain, first in enumerate(target.entities()):
        copies.setdefault(first, []).append(chain)
    names, found = ordered.unit.chain_names, dict[str, _Entity]()
    for first, chains in copies.items():
        name, length = min(names[at] for at in chains), max(len(ordered.chains()[at].whole) for at in chains)
        entity = _Entity(chain_label(name), length, ordered.unit.chains[first].type)
        found |= {names[at]: entity for at in chains}
    return found
