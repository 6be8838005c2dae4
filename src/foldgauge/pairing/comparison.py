"""A model paired with a target, which is all that a measure sees."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from ..errors import InputError, UndefinedError
from ..kernels.atoms import gather
from ..kernels.types import Floats2, Floats3, Ints
from ..options import Options
from ..structure.ligands import Ligand, ligands_of, with_ligands
from ..structure.others import MAX_LIGANDS, ligand_residues
from ..structure.polymers import Polymers
from ..structure.structure import Structure, chain_label
from ..text import worded
from .atoms import pair_atoms
from .chains import choose_chains, map_chains, residue_map_of
from .counterparts import Counterparts, find_counterparts
from .memo import Memo, Value
from .notes import pairing_notes
from .residues import LEAST_IDENTITY, are_of_one_type
from .stretches import is_blank
from .target import Target

REVISION = 5  # raised whenever reading or pairing changes a score, so that stored results are computed anew
NO_PROTEIN = "only proteins have this measure"
_TWIN_SLACK = 0.1  # of a chain's length


class Poses(Memo):
    """Docking poses that are scored together, since a kernel's call costs more than its work on one pose."""

    ligands: tuple[Ligand, ...]


class Comparison(Memo):
    """A model paired with a target, which is all that a measure sees.

    Attributes
    ----------
    target, model, options : Target, Structure, Options
        The target on the chains that this model is scored on, the model, and how the two are paired and scored.
    notes : tuple of str
        How the two were paired, and what was left out.
    residue_map : array of int
        For each residue of `target.unit`, the index of the model's residue, or -1.
    matched : array of int
        The indices of the unit's residues that the model has.
    atom_map : array of int
        For each atom of the unit, the index of the model's atom, or -1. OXT and the like are not paired.
    coordinates : array of shape (atoms, 3)
        The model's, in the order of `target.unit.coordinates`, with NaN where the model has no such atom.
    pose : Ligand or None
        A docking pose. `model` is then the target's own receptor, without any ligand.
    counterparts : Counterparts or None
        Which of the model's chains can stand for which of all the target's, if that is how the two were paired.
    receptor : Comparison or None
        For a docking pose, the comparison of the receptor alone. All poses share it, and what is derived from it.
    file_chains : tuple of str
        The model's chains in the order in which they were read. It is empty if `model` has kept that order.
    """

    target: Target
    model: Polymers
    options: Options
    notes: tuple[str, ...]
    residue_map: Ints
    matched: Ints
    atom_map: Ints
    coordinates: Floats2
    counterparts: Counterparts | None = None
    pose: Ligand | None = None
    receptor: "Comparison | None" = None
    file_chains: tuple[str, ...] = ()
    _origin: "Comparison | None" = None
    _block: "Comparison | None" = None
    _poses: tuple[Ligand, ...] = ()

    def __init__(
        self, target: Target, model: Structure, residue_map: Ints, options: Options, notes: Iterable[str] = ()
    ) -> None:
        unit, model, matched = target.unit, model.polymers, (residue_map >= 0).nonzero()[0]
        atom_map = pair_atoms(unit, model, residue_map)
        maps = {"residue_map": residue_map, "matched": matched, "atom_map": atom_map}
        given = {"target": target, "model": model, "options": options, "notes": tuple(notes)}
        super().__init__(**given, **maps, coordinates=gather(model.coordinates, atom_map))

    @property
    def xyz(self) -> Floats3:
        """`coordinates` of the amino acids, shaped like `target.unit.xyz`."""
        return self.derived_of_model(_in_slots)

    def against(self, conformer: Target) -> "Comparison":
        """The comparison with a target that differs from this one in its coordinates alone."""
        receptor = self.receptor and self.receptor.against(conformer)
        return self._replace(target=conformer, counterparts=None, receptor=receptor, _origin=self, _block=None)

    def of_proteins(self) -> "Comparison":
        """The comparison on the target's proteins, with the same pairs. Raises `UndefinedError` if there are none."""
        return self.derived(_of_proteins) if self.target.unit.has_nucleotides else self

    def derived_of_model(self, function: Callable[..., Value], *arguments: Hashable) -> Value:
        """As `derived`, for what does not depend on the target's coordinates, and so serves all its conformers."""
        return (self._origin or self).derived(function, *arguments)

    def model_ligands(self) -> tuple[Ligand, ...]:
        """The model's ligands. Raises `UndefinedError` if they are more than the limit."""
        return (self.pose,) if self.pose else self._poses or self.derived_of_model(_model_ligands)

    @property
    def is_block(self) -> bool:
        """Whether each of `model_ligands()` is a docking pose, and so a model by itself."""
        return bool(self._poses)

    def derived_in_block(self, function: Callable[..., Sequence[Value]], *arguments: Hashable) -> Value:
        """As `derived`, for a function that gives a value for each pose of a block, or one for any other model."""
        block = self._block or self
        return block.derived(function, *arguments)[block._poses.index(self.pose) if self._block else 0]

    def model_with_ligands(self) -> Polymers:
        """`model`, to which a docking pose is added as a residue."""
        return with_ligands(self.model, [self.pose]) if self.pose else self.model

    def ca_pairs(self) -> tuple[Floats2, Floats2]:
        """The matched CA and C3' atoms of the model and of the target."""
        return self.derived(_ca_pairs)

    def chain_mapping(self) -> dict[str, str | None]:
        """For each chain of the unit, in the file's order, the model's chain or None."""
        unit, names = self.target.unit, self.model.chain_names
        found = dict(
            zip(unit.chain[self.matched].tolist(), self.model.chain[self.residue_map[self.matched]], strict=True)
        )
        return {unit.chain_names[i]: names[found[i]] if i in found else None for i in self.target.chain_order()}


def _model_ligands(comparison: Comparison) -> tuple[Ligand, ...]:
    if len(ligand_residues(comparison.model)) > MAX_LIGANDS:
        raise UndefinedError(f"the model has more than the limit of {MAX_LIGANDS:,} ligands")
    return ligands_of(comparison.model, with_lone_residues=True)


def _in_slots(comparison: Comparison) -> Floats3:
    return comparison.target.unit.in_slots(comparison.coordinates)


def _of_proteins(comparison: Comparison) -> Comparison:
    target = comparison.target
    if not (proteins := tuple(at for at, chain in enumerate(target.unit.chains) if chain.type == "protein")):
        raise UndefinedError(NO_PROTEIN)
    target = target.on_chains(proteins)
    if (residue_map := comparison.residue_map[: len(target)]).max() < 0:
        raise UndefinedError("the model has none of the target's proteins")
    return Comparison(target, comparison.model, residue_map, comparison.options)


def _ca_pairs(comparison: Comparison) -> tuple[Floats2, Floats2]:
    unit = comparison.target.unit
    atoms = unit.ca_atoms[comparison.matched]
    return gather(comparison.coordinates, atoms), gather(unit.coordinates, atoms)


def pair(
    target: Target, model: Structure | Ligand, options: Options = Options(), poses: Poses | None = None
) -> Comparison:
    """Pair a model with a target. The result depends on these two and the options alone.

    Unless the target's chains are fixed, the comparison's target has just those that the model is scored on.
    A ligand is a docking pose in the target's own receptor, which is paired only once. It may be one of `poses`.
    """
    if isinstance(model, Ligand):
        receptor = target.derived(_receptor, options)
        return receptor._replace(pose=model, receptor=receptor, _block=poses and poses.derived(_block, receptor))
    model = model.polymers
    found = everything = find_counterparts(target.in_standard_order(), model, options)
    if not target.is_fixed and (rows := choose_chains(found)):
        found = found.on_chains(rows)
    columns = tuple(map_chains(found).tolist())
    if max(columns) < 0 or not (target.is_fixed or rows):
        raise _no_counterpart(found, options)
    if not target.is_fixed:
        everything.shared(_require_no_twins, tuple(rows), columns)
    residue_map = found.shared(residue_map_of, columns)
    notes = pairing_notes(target, model, found, columns, residue_map, options)
    comparison = Comparison(found.target, found.model, residue_map, options, [*notes, *model.header.ligand_notes])
    return comparison._replace(counterparts=everything, file_chains=() if found.model is model else model.chain_names)


def _block(poses: Poses, receptor: Comparison) -> Comparison:
    return receptor._replace(receptor=receptor, _poses=poses.ligands)


def _receptor(target: Target, options: Options) -> Comparison:
    receptor = target.conformers[0].take(slice(None))
    return pair(target, receptor, replace(options, mapping=None))._replace(notes=())


def _no_counterpart(found: Counterparts, options: Options) -> InputError:
    name, target = found.model.name, found.target
    if target.composition is not None and (found.scores >= 0).any():
        wanted = ", ".join(chain_label(target.unit.chain_names[row]) for row in sorted(set(target.composition)))
        return InputError(f"{name}: it has none of the molecules that all models are scored on (chain {wanted})")
    if any(map(any, found.pairings)):
        return InputError(f"{name}: the model has none of the target's residues {target.selection.residues or ''}")
    if not are_of_one_type(target.unit, found.model):
        return InputError(f"{name}: it is {_types(found.model)}, but the target is {_types(target.unit)}")
    if options.pair != "auto":
        return InputError(
            f"{name}: no chain pairs by {options.pair}; say which belong together with {worded('--mapping')}"
        )
    molecule = "molecule" if target.unit.has_nucleotides else "protein"
    return InputError(
        f"{name}: not the target's {molecule} (neither by number nor by sequence are {LEAST_IDENTITY:.0%} of the "
        "paired residues identical). "
        + worded(f"For a redesigned sequence give --pair order; `foldgauge align` compares different {molecule}s")
    )


def _types(structure: Polymers) -> str:
    return " and ".join(name if name == "protein" else name.upper() for name in sorted(structure.types))


def _require_no_twins(found: Counterparts, rows: Sequence[int], columns: Sequence[int]) -> None:
    """Two leftover chains of one length are likely a design and its new sequence, which must not be left out."""
    has_spare = sum(column >= 0 for column in columns) < found.scores.shape[1]
    spare = [
        chain
        for at, chain in enumerate(found.model.split() if has_spare else ())
        if at not in columns and not any(pairings[at] for pairings in found.pairings)
    ]
    paired = {row for row, column in zip(rows, columns, strict=True) if column >= 0}
    for (row, part), chain in itertools.product(enumerate(found.target.chains()), spare):
        # A designed chain has no sequence to tell by, and may have gained a tag or lost an end.
        is_near = abs(len(chain) - len(part.whole)) <= _TWIN_SLACK * len(chain)
        is_twin = len(chain) == len(part.whole) or (is_near and is_blank(part.whole))
        if row not in paired and is_twin and are_of_one_type(part.whole, chain):
            raise InputError(
                f"{found.model.name}: its chain {chain_label(chain.chain_names[0])} of {len(chain)} residues may stand "
                f"for the target's chain {chain_label(part.whole.chain_names[0])} of {len(part.whole)}, "
                "but has another sequence. "
                + worded("Pair them with --pair order, or choose the target's chains with --chain")
            )
