"""Say how a model was paired, what was left out, and what looks wrong."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..chemistry.components import COMPONENTS, NAMES, NUCLEIC_ACIDS, STANDARD_SIZES, UNKNOWN
from ..errors import UndefinedError
from ..kernels.residues import TERMINAL_OXYGENS
from ..kernels.screening import long_steps, may_be_mirrored
from ..kernels.types import Ints
from ..options import Options
from ..structure.others import describe_names, describe_others
from ..structure.polymers import Polymers
from ..structure.selection import chain_prefix, residue_ranges
from ..structure.structure import chain_label
from ..structure.superposition import least_squares
from ..text import abridged
from .chains import residue_map_of
from .counterparts import Counterparts
from .plddt import plddt
from .stretches import placeholders
from .target import Target

_LISTED = 10
_LEAST_MIRRORED, _MIRROR_GAIN = 8, 0.5  # residues; the share of the RMSD that mirroring may leave
_LEAST_BOX, _BOX_SLACK = 20.0, 4.5  # Å
_TERMINAL_OXYGENS = {name.encode() for name in TERMINAL_OXYGENS}


def pairing_notes(
    given: Target, model: Polymers, found: Counterparts, columns: tuple[int, ...], residue_map: Ints, options: Options
) -> list[str]:
    """`given` and `model` are as the user gave them. `columns` are the model's chains for those of `found.target`."""
    return [
        *found.shared(_layout_notes, given, model.chain_names, columns, bool(options.mapping)),
        *left_out(model, with_ligands=not given.has_ligands),
        *_cautions(found, residue_map),
    ]


def _layout_notes(
    found: Counterparts, given: Target, file_chains: tuple[str, ...], columns: tuple[int, ...], has_mapping: bool
) -> list[str]:
    return [
        *_chain_notes(given, file_chains, found, columns, has_mapping),
        *_split_notes(found.model),
        *_sugar_notes(given, found, columns),
        *_residue_notes(found, columns, found.shared(residue_map_of, columns)),
    ]


def left_out(model: Polymers, *, with_ligands: bool = True) -> list[str]:
    """The note on the model's molecules that are not scored, if it has any."""
    return [f"left out: {others}"] if (others := describe_others(model, with_ligands=with_ligands)) else []


def _listed(items: Iterable[str]) -> str:
    return abridged(list(items), _LISTED)


def _chains(names: Sequence[str]) -> str:
    return f"{'chains' if len(names) > 1 else 'chain'} {', '.join(map(chain_label, names))}"


def _split_notes(model: Polymers) -> Iterator[str]:
    if len(set(model.chain_names)) < len(model.chain_names):
        split = sorted(name for name, count in Counter(model.chain_names).items() if count > 1)
        yield f"model {_chains(split)} split into its molecules"


def _sugar_notes(given: Target, found: Counterparts, columns: tuple[int, ...]) -> Iterator[str]:
    if given.unit.has_nucleotides and found.model.has_nucleotides:
        paired = {name for name, column in zip(found.target.unit.chain_names, columns, strict=True) if column >= 0}
        lacking = {chain.type for chain in given.unit.chains if chain.name not in paired} & NUCLEIC_ACIDS
        spare = {chain.type for at, chain in enumerate(found.model.chains) if at not in columns} & NUCLEIC_ACIDS
        if lacking and spare and lacking.isdisjoint(spare):
            yield f"only a mapping pairs the model's {spare.pop().upper()} with the target's {lacking.pop().upper()}"


def _chain_notes(
    given: Target, file_chains: Sequence[str], found: Counterparts, columns: tuple[int, ...], has_mapping: bool
) -> Iterator[str]:
    names, model_names = found.target.unit.chain_names, found.model.chain_names
    if len(given.unit.chain_names) == len(file_chains) == 1 and not has_mapping:
        return
    mapping = {names[row]: model_names[columns[row]] for row in found.target.chain_order() if columns[row] >= 0}
    unscored = [name for name in given.unit.chain_names if name not in names]
    places = {name: at for at, name in enumerate(file_chains)}
    spare = sorted(set(model_names) - set(mapping.values()), key=lambda name: (places.get(name, -1), name))
    if len(names) == 1 and not has_mapping:
        for side, used, others in (("target", names[0], unscored), ("model", mapping[names[0]], spare)):
            if others:
                yield f"{side} chain {chain_label(used)} used, {', '.join(map(chain_label, others))} left out"
    else:
        yield "mapping " + ",".join(":".join(map(chain_label, pair)) for pair in mapping.items())
        if missing := [names[row] for row in found.target.chain_order() if columns[row] < 0]:
            yield f"the model lacks target {_chains(missing)}"
        if unscored:
            yield f"target {_chains(unscored)} left out"
        if spare:
            yield f"model {_chains(spare)} left out"
    if joined := [name for name in mapping.values() if name not in places]:
        yield f"model {_chains(joined)} joined from pieces"


def _residue_notes(found: Counterparts, columns: tuple[int, ...], residue_map: Ints) -> Iterator[str]:
    unit, model, parts = found.target.unit, found.model, found.target.chains()
    used = [
        (row, column, own) for row, column in enumerate(columns) if column >= 0 and (own := found.pairings[row][column])
    ]
    if any(pairing.basis == "sequence" and pairing.is_same_molecule for *_, pairing in used):
        yield "paired by sequence"
    for row, column, pairing in used if unit.has_nucleotides else ():
        if pairing.basis == "sequence" and _has_other_register(parts[row].whole, model, column, pairing.residue_map):
            name = chain_label(unit.chain_names[row])
            yield f"chain {name} is a repeat that pairs as well elsewhere, so number the model as the target is"
    leftovers: list[tuple[Ints, Ints]] = []
    is_changed, differs = np.zeros(len(unit), bool), (residue_map >= 0) & (model.kind[residue_map] != unit.kind)
    for row, column, pairing in used:
        residues, model_residues = unit.chain_residues[row], model.chain_residues[column]
        if (
            pairing.identical == pairing.paired
            and pairing.paired in (len(parts[row].whole), len(model_residues))
            and pairing.is_same_molecule
            and not (unit.has_nucleotides and differs[residues].any())
        ):
            continue
        whole, chain = parts[row].whole, model.take(model_residues)
        is_blank = placeholders(whole) | placeholders(chain)[pairing.residue_map]
        if not pairing.is_same_molecule:
            why = (
                "has no sequence"
                if is_blank.all()
                else f"has {pairing.identical} of {pairing.paired} residues identical"
            )
            yield f"chain {chain_label(unit.chain_names[row])} {why}, and is paired by {pairing.basis}"
        elif blank := np.count_nonzero(
            is_blank
            & (pairing.residue_map >= 0)
            & (chain.kind[pairing.residue_map] != whole.kind)
            & (whole.symbols != UNKNOWN)
        ):
            yield f"{blank} placeholder residues of chain {chain_label(unit.chain_names[row])} paired with others"
        is_changed[residues] = ~is_blank[parts[row].kept] & (pairing.is_same_molecule or pairing.different <= _LISTED)
        unpaired = (
            residues[residue_map[residues] < 0],
            np.delete(model_residues, pairing.residue_map[pairing.residue_map >= 0]),
        )
        if all(map(len, unpaired)):
            leftovers.append(unpaired)
    if is_changed.any():
        changed = np.flatnonzero(is_changed & differs).tolist()
        if listed := _listed(
            f"{chain_prefix(unit, at)}{unit.label(at)}>{COMPONENTS[model.kind[residue_map[at]]].name}" for at in changed
        ):
            yield f"mutations: {listed}"
    if leftovers:
        in_target, in_model = (np.concatenate(side) for side in zip(*leftovers, strict=True))
        yield f"unpaired: target {_ranges(unit, in_target)} and model {_ranges(model, in_model)}"


def _has_other_register(chain: Polymers, model: Polymers, column: int, residue_map: Ints) -> bool:
    """Whether the paired stretch of either strand occurs in that strand a second time."""
    paired, model_kinds = np.flatnonzero(residue_map >= 0), model.symbols[model.chain_residues[column]]
    for kinds, places in ((chain.symbols, paired), (model_kinds, residue_map[paired])):
        sequence = kinds.astype(np.uint8).tobytes()
        stretch = sequence[places.min() : places.max() + 1]
        if sequence.find(stretch) != sequence.rfind(stretch):
            return True
    return False


def _ranges(structure: Polymers, residues: Ints) -> str:
    return _listed(residue_ranges(structure, residues))


def _cautions(found: Counterparts, residue_map: Ints) -> Iterator[str]:
    target, model = found.target, found.model
    is_predicted, is_split, modified = target.derived(_findings)
    if is_predicted and _looks_experimental(model):
        yield "the target looks like a prediction and the model like an experiment, so they may be swapped"
    if _fits_mirrored(model, target.unit, residue_map):
        yield "the model looks like the target's mirror image, which lDDT cannot tell from it"
    for side, where in (("target", is_split), ("model", box_crossing(model))):
        if where:
            yield f"the {side} looks split across a periodic box after {where}; make its chains whole first"
    if modified := [*modified, *_modified(model, residue_map)]:
        yield f"only the parent's atoms are compared in {_listed(dict.fromkeys(modified))}"
    if (unit := target.unit).has_nucleotides:
        is_plain = (residue_map >= 0) & ~model.is_modified[residue_map]
        extended = unit.residues["name"][: len(unit)][unit.is_modified & unit.has_further_atoms & is_plain]
        if names := describe_names(name.decode("latin-1") for name in extended.tolist()):
            yield f"the model has plain nucleotides for {names}, whose further atoms count as missing"


def _findings(target: Target) -> tuple[bool, str, list[str]]:
    unit = target.unit
    return _looks_predicted(target.conformers[0]), box_crossing(unit), _modified(unit, np.arange(len(unit)))


def _is_model_cif(structure: Polymers) -> bool:
    return b"\n_ma_" in structure.header.text


def _looks_predicted(structure: Polymers) -> bool:
    with contextlib.suppress(UndefinedError):
        if _is_model_cif(structure) or len(plddt(structure)):
            return not _looks_experimental(structure)
    return False


def _looks_experimental(structure: Polymers) -> bool:
    method = None if _is_model_cif(structure) or not structure.header.text else structure.header.method
    return method is not None and not any(word in method for word in ("THEORETICAL", "PREDICT"))


def _fits_mirrored(model: Polymers, unit: Polymers, residue_map: Ints) -> bool:
    if not may_be_mirrored(model.ca, unit.ca, residue_map, _MIRROR_GAIN):
        return False
    ca, target_ca = model.ca[residue_map[residue_map >= 0]], unit.ca[residue_map >= 0]
    plain, mirrored = (least_squares(xyz, target_ca).squared_distances(xyz, target_ca).mean() for xyz in (ca, -ca))
    return bool(len(ca) >= _LEAST_MIRRORED and mirrored < _MIRROR_GAIN**2 * plain and plain > 1)


def box_crossing(structure: Polymers) -> str:
    """The first residue whose neighbour lies a whole box further on: along an axis, or by the edges of the cell."""
    residues = long_steps(structure.ca, structure.chain, structure.number, _LEAST_BOX)
    if not len(residues):
        return ""
    steps = structure.ca[residues + 1] - structure.ca[residues]
    if cell := structure.header.cell:
        import gemmi

        edges = np.array(gemmi.UnitCell(*cell).orth.mat.tolist()).T
        crosses = np.linalg.norm(steps - (steps @ np.linalg.inv(edges)).round() @ edges, axis=1) < _BOX_SLACK
    else:
        crosses = np.sort(np.abs(steps))[:, 1] < _BOX_SLACK
    first = residues[crosses.argmax()]
    # A broken model has long steps in all directions, and one of them may fit by chance.
    return chain_prefix(structure, first) + structure.label(first) if crosses.mean() >= 0.5 and crosses.any() else ""


def _modified(structure: Polymers, residues: Ints) -> list[str]:
    """The names of those of the amino acids (-1 is passed over) that have further atoms besides a terminal oxygen."""
    return [
        name
        for at, name, further in structure.derived_of_layout(_extended)
        if set(structure.atoms["name"][further].tolist()) - _TERMINAL_OXYGENS and at in residues
    ]


def _extended(structure: Polymers) -> list[tuple[int, str, slice]]:
    """The amino acids that have further atoms and not their parent's name: index, name and those atoms."""
    count, names = len(structure), structure.residues["name"]
    starts, ends = structure.starts[:count] + STANDARD_SIZES[structure.kind], structure.starts[1 : count + 1]
    return [
        (at, names[at].decode("latin-1"), slice(starts[at], ends[at]))
        for at in ((starts < ends) & (structure.kind <= UNKNOWN)).nonzero()[0].tolist()
        if names[at] != NAMES[structure.kind[at]].encode()
    ]
