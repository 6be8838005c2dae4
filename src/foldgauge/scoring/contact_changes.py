"""The contacts between chains that a model has kept, lost or made up."""

import contextlib
from typing import NamedTuple

import numpy as np

from ..errors import UndefinedError
from ..io.tables import Column, Row
from ..kernels.types import Ints2
from ..measures.dockq import DOCKQ, FNAT, FNONNAT, IRMSD, LRMSD, dockq_class
from ..measures.interfaces import model_contacts, require_chains, target_contacts
from ..pairing.comparison import Comparison
from ..structure.polymers import Polymers
from .interfaces import chains_of_sides, interface_rows
from .result import Result, measure_columns

_PLACE = {"chain": str, "number": int, "insertion": str, "residue": str}
CONTACT_COLUMNS = (
    *(Column(f"{name}_{side}", kind) for side in (1, 2) for name, kind in _PLACE.items()),
    *(Column("kind", str), Column("target_distance", float, 1), Column("model_distance", float, 1)),
)
INTERFACE_COLUMNS = (
    *(Column(name, str) for name in ("chain_1", "chain_2", "model_chain_1", "model_chain_2", "type", "dockq_class")),
    *measure_columns([DOCKQ]),
    *(Column(name, int) for name in ("contacts", "lost", "false")),
    *measure_columns([FNAT, FNONNAT, IRMSD, LRMSD]),
)


class ContactChanges(NamedTuple):
    """The contacts between two chains or sides. Each is a row with the unit's residue in the first and the second."""

    chain_1: str
    chain_2: str
    kept: Ints2
    lost: Ints2
    false: Ints2


def contact_changes(comparison: Comparison) -> list[ContactChanges]:
    """For each two sides that touch in the target or the model, in the file's order. Contacts are those of DockQ."""
    target, native = comparison.target, np.zeros(0, np.int64)
    try:
        require_chains(target)
        predicted = model_contacts(comparison)
    except UndefinedError:
        return []
    with contextlib.suppress(UndefinedError):
        native = target_contacts(target)
    sides, codes = chains_of_sides(target), np.union1d(native, predicted)
    names, places = ["+".join(chains) for chains in sides.values()], np.zeros(max(sides) + 1, np.int64)
    places[list(sides)] = np.arange(len(sides))
    pairs = np.column_stack(np.divmod(codes, len(target)))
    pairs = np.take_along_axis(pairs, places[target.sides()[pairs]].argsort(axis=1), axis=1)
    between, is_native, is_predicted = places[target.sides()[pairs]], np.isin(codes, native), np.isin(codes, predicted)
    found = []
    for first, second in np.unique(between, axis=0).tolist():
        is_here = (between == [first, second]).all(axis=1)
        kinds = (pairs[is_here & chosen] for chosen in (is_native & is_predicted, ~is_predicted, ~is_native))
        found.append(ContactChanges(names[first], names[second], *(kind[np.lexsort(kind.T[::-1])] for kind in kinds)))
    return found


def interface_change_rows(result: Result, changes: list[ContactChanges]) -> list[Row]:
    """An interface that only the model has gets no DockQ."""
    scored = {
        (row["chain_1"], row["chain_2"]): {**row, "dockq_class": dockq_class(row["dockq"])}
        for row in interface_rows(result)
    }
    return [
        {"chain_1": each.chain_1, "chain_2": each.chain_2, "contacts": 0, "lost": len(each.lost)}
        | {"false": len(each.false), **scored.get(each[:2], {})}
        for each in changes
    ]


def contact_rows(comparison: Comparison, changes: list[ContactChanges]) -> list[Row]:
    """A row for each lost or false contact."""
    unit, names, rows = comparison.target.unit, [column.name for column in CONTACT_COLUMNS], list[Row]()
    for each in changes:
        for kind, pairs in (("lost", each.lost), ("false", each.false)):
            for pair, partners in zip(pairs.tolist(), comparison.residue_map[pairs].tolist(), strict=True):
                model_distance = _closest(comparison.model, *partners) if min(partners) >= 0 else None
                cells = *unit.identify(pair[0]), *unit.identify(pair[1]), kind, _closest(unit, *pair), model_distance
                rows.append(dict(zip(names, cells, strict=True)))
    return rows


def _closest(structure: Polymers, first: int, second: int) -> float:
    """The least distance between two residues' heavy atoms."""
    spans = (slice(*structure.starts[residue : residue + 2]) for residue in (first, second))
    a, b = (structure.coordinates[atoms][structure.is_compared[atoms]] for atoms in spans)
    return float(np.sqrt(np.fmin.reduce(np.square(a[:, None] - b).sum(axis=2), axis=None)))
