"""The experimental structure that models are scored against."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from ..errors import InputError
from ..io.ligand_files import files_of
from ..io.reading import read_ligands, read_structures
from ..kernels.types import Ints, Mask
from ..options import Selection, SelectionKeywords
from ..structure.assembly import build_assembly, read_operators
from ..structure.conversion import converted
from ..structure.ensemble import Ensemble
from ..structure.ligands import Ligand, ligands_of, named_ligands, with_ligands
from ..structure.others import MAX_LIGANDS, describe_names, describe_others, ligand_residues
from ..structure.polymers import Polymers
from ..structure.selection import chain_groups, empty_ranges, listed_chains, residue_mask, with_chains
from ..structure.structure import Structure, chain_label
from .memo import Memo
from .residues import are_copies


class Target(Memo):
    """A structure cut to one assessment unit. It keeps what the measures derive from it, so reuse it across calls.

    Parameters
    ----------
    source : path, Structure, sequence of Structure, or Ensemble
        Several structures, or the models of one file, are the conformers of an ensemble.
    **selection
        `chain`, `residues`, `assembly`, `ligand` and `target_ligands`, as in `score`.

    Attributes
    ----------
    conformers : tuple of Structure
        With all their chains and residues. Scores are against the first, unless they are taken over an ensemble.
    selection : Selection
        The keywords that were given.
    whole : Structure
        The chosen chains uncut. Models are paired with these, so that a cut cannot mislead an alignment.
    unit : Structure
        The residues that are scored, with columns that cover nucleotides too, as in `Structure.polymers`. `kept` has
        their indices in `whole`.
    is_fixed : bool
        Whether all the unit's chains count. Otherwise a model is scored on those that it has a counterpart for.
    composition : tuple of int, or None
        If all models are to be scored on so many copies of each molecule, each copy as one of `entities()`.
    wanted_ligands : tuple of int, or None
        The indices into `ligands()` of those that count for every model. If None, those count that a model has.
    ligand_copies : mapping of int to int
        For wanted ligands on which a round has voted, how many copies a model needs at most.
    member_of : tuple of Target and int, or None
        For a member cut to an ensemble's unit, that ensemble and the member's place, where its ligands are found.

    Examples
    --------
    >>> import foldgauge
    >>> target = foldgauge.Target("examples/chemokine_nmr.pdb.gz", residues="11-60")
    >>> len(target), len(target.conformers)
    (50, 12)
    """

    conformers: tuple[Polymers, ...]
    selection: Selection
    whole: Polymers
    kept: Ints
    unit: Polymers
    is_fixed: bool
    composition: tuple[int, ...] | None = None
    wanted_ligands: tuple[int, ...] | None = None
    ligand_copies: Mapping[int, int] = {}
    member_of: "tuple[Target, int] | None" = None

    def __init__(
        self,
        source: str | os.PathLike[str] | Structure | Sequence[Structure] | Ensemble,
        **selection: Unpack[SelectionKeywords],
    ) -> None:
        chosen = Selection(**selection)
        loaded = read_structures(source) if isinstance(source, str | os.PathLike) else converted(source)
        given = list(loaded) if isinstance(loaded, Sequence | Ensemble) else [loaded]
        if not given or not all(isinstance(conformer, Structure) for conformer in given):
            raise InputError("a target is a path or one or more Structures; foldgauge.arrays takes coordinates")
        conformers = [conformer.polymers for conformer in given]
        if chosen.target_ligands is not None:  # They lie in the frame of one conformer, so the others do not get them.
            added = read_ligands(files_of(conformers[0].name, chosen.target_ligands))
            conformers[0] = with_ligands(conformers[0], added)
        whole = conformers[0] if chosen.chain is None else with_chains(conformers[0], chosen.chain)
        if chosen.assembly is not None:
            operators = read_operators(whole, chosen.assembly)
            conformers = [build_assembly(conformer, operators) for conformer in (whole, *conformers[1:])]
            whole = conformers[0]
        is_fixed = bool(chosen.chain is not None or chosen.assembly or ":" in (chosen.residues or ""))
        cut = _cut(whole.in_standard_order() if is_fixed else whole, chosen)
        is_fixed |= len(cut["unit"].chain_names) == 1
        super().__init__(conformers=tuple(conformers), selection=chosen, is_fixed=is_fixed, **cut)
        if chosen.ligand is not None:
            vars(self)["wanted_ligands"] = named_ligands(self.ligands(), chosen.ligand, whole.name)

    def __len__(self) -> int:
        return len(self.unit)

    def __repr__(self) -> str:
        return f"<Target {self.unit.name!r}: {len(self)} residues, chains {self.unit.chain_names}>"

    @property
    def is_ensemble(self) -> bool:
        return len(self.conformers) > 1

    @property
    def path(self) -> str:
        """The name of its file, which is that of its first conformer without the number."""
        return self.conformers[0].name.removesuffix("#1" if self.is_ensemble else "")

    @property
    def is_complex(self) -> bool:
        return len(self.unit.chain_names) > 1

    @property
    def may_be_complex(self) -> bool:
        """Whether some model may be scored on several chains."""
        return self.is_complex and (self.composition is None or len(self.composition) > 1)

    @property
    def is_scored(self) -> Mask:
        """For each residue of `whole`, whether it is in the unit."""
        return self.derived(_is_scored)

    def ligands(self) -> tuple[Ligand, ...]:
        """The ligands of the whole target, whichever chains are scored."""
        return self.derived(_ligands)

    @property
    def has_ligands(self) -> bool:
        """Whether the target, or the ensemble of which it is a member, has ligands. No bonds are sought for this."""
        return 0 < len(ensemble_or_self(self).derived(_ligand_residues)) <= MAX_LIGANDS

    def with_ligands(self, indices: Iterable[int]) -> "Target":
        """The target on which these of `ligands()` count for every model, and no others."""
        return self._replace(wanted_ligands=tuple(sorted(set(indices))))

    def in_standard_order(self) -> "Target":
        """The searches of GDT and TM-score start from runs of residues, so the chains' order would show in scores."""
        return self if self.is_fixed or self.composition is not None else self.derived(_in_standard_order)

    def on_chains(self, chains: tuple[int, ...]) -> "Target":
        """The target on which just these of the unit's chains count. This one must be in standard order."""
        return self.derived(_on_chains, chains)

    def on_named_chains(self, names: Sequence[str]) -> "Target":
        """The target of a comparison whose unit has these chains."""
        if self.is_fixed:
            return self
        ordered = self.in_standard_order()
        return ordered.on_chains(tuple(map(ordered.unit.chain_names.index, names)))

    def on_residues(self, residues: Mask) -> "Target":
        """The target on which just these of the unit's residues count. Its chains must be fixed."""
        return self._replace(kept=self.kept[residues], unit=self.unit.take(residues))

    def with_composition(self, composition: tuple[int, ...]) -> "Target":
        """The target on which every model is scored with these copies of its molecules."""
        return self if self.is_fixed else self.in_standard_order()._replace(composition=composition)

    def entities(self) -> list[int]:
        """For each chain of the unit in standard order, the first chain that has its sequence."""
        return self.in_standard_order().derived(_entities)

    def composition_of(self, chains: Iterable[str]) -> tuple[int, ...]:
        """The composition that these of the unit's chains have."""
        names = self.in_standard_order().unit.chain_names
        return tuple(sorted(self.entities()[names.index(name)] for name in chains))

    def sides(self) -> Ints:
        """For each residue of the unit its side of the interfaces: its chain, or the first of those joined as H+L."""
        return self.derived(_sides)

    def chain_list(self) -> str:
        """The unit's chains in the file's order, with commas."""
        return self.derived(_chain_list)

    def chain_order(self) -> list[int]:
        """The unit's chains as the file lists them."""
        places = {name: at for at, name in enumerate(self.unit.chain_names)}
        return [places[name] for name in self.conformers[0].chain_names if name in places]

    def chains(self) -> list["Target"]:
        """One target for each chain of the unit."""
        return [self] if len(self.whole.chain_names) == 1 else self.derived(_split)

    def notices(self) -> Iterator[str]:
        """What a user should know of how the target was read."""
        whole, chain, first = self.whole, self.selection.chain, self.conformers[0]
        ligands = self.derived(_ligand_residues).tolist()
        if len(ligands) > MAX_LIGANDS:
            yield f"The target has more than the limit of {MAX_LIGANDS:,} ligands, so none of them is scored."
        elif ligands and (chain is None or self.is_complex) and not self.selection.target_ligands:
            names = describe_names(first.identify(residue)[3] for residue in ligands)
            yield f"The target's ligands count only in the ligand measures: {names}."
        if (chain is None or self.is_complex) and (others := describe_others(first, with_ligands=False)):
            yield f"Left out of the target: {others}."
        if len(whole.chain_names) > 1 == len(self.unit.chain_names):
            yield f"Only chain {chain_label(self.unit.chain_names[0])} of the target has these residues."
        elif cut := [chain_label(name) for name in whole.chain_names if name not in self.unit.chain_names]:
            yield f"Chains of the target without these residues are left out: {', '.join(cut)}."
        left_out = [name for name in first.chain_names if name not in whole.chain_names]
        for listed in listed_chains(chain) if chain else ():
            if namesakes := [name for name in left_out if name.startswith(f"{listed}#")]:
                yield f"Further chains of the target have the id {listed} and are left out: {', '.join(namesakes)}."
        if empty := empty_ranges(whole, self.selection.residues):
            yield f"The target has no residue in {', '.join(empty)}."


def ensemble_or_self(target: Target) -> Target:
    """The target that says which ligands count, which for a member is its ensemble."""
    return target.member_of[0] if target.member_of else target


def _cut(whole: Polymers, selection: Selection) -> dict[str, Any]:
    whole = whole if len(whole) == len(whole.residues) else whole.take(slice(None))
    kept = np.flatnonzero(residue_mask(whole, selection.residues, selection.assembly is not None))
    return {"whole": whole, "kept": kept, "unit": whole if len(kept) == len(whole) else whole.take(kept)}


def _ligand_residues(target: Target) -> Ints:
    return ligand_residues(target.conformers[0])


def _ligands(target: Target) -> tuple[Ligand, ...]:
    return ligands_of(target.conformers[0])


def _is_scored(target: Target) -> Mask:
    return np.bincount(target.kept, minlength=len(target.whole)) > 0


def _in_standard_order(target: Target) -> Target:
    return target._replace(**_cut(target.whole.in_standard_order(), target.selection))


def _on_chains(target: Target, chains: tuple[int, ...]) -> Target:
    places = {name: at for at, name in enumerate(target.whole.chain_names)}
    residues = [target.whole.chain_residues[places[target.unit.chain_names[chain]]] for chain in chains]
    cut = _cut(target.whole.take(np.concatenate(residues)), target.selection)
    return target._replace(is_fixed=True, composition=None, **cut)


def _split(target: Target) -> list[Target]:
    return [target.on_chains((chain,)) for chain in range(len(target.unit.chain_names))]


def _entities(target: Target) -> list[int]:
    chains, firsts, entities = [part.whole for part in target.chains()], list[int](), []
    for index, chain in enumerate(chains):
        entities.append(next((first for first in firsts if are_copies(chains[first], chain)), index))
        firsts += [index] if entities[-1] == index else []
    return entities


def _sides(target: Target) -> Ints:
    groups = {name: group[0] for group in chain_groups(target.selection.chain or "") for name in group}
    # In an assembly, the second copy of H is on one side with the second copy of L.
    ids = ((name, "") if name in groups else name.partition("#")[::2] for name in target.unit.chain_names)
    keys = [(groups.get(name, name), copy) for name, copy in ids]
    first = {key: at for at, key in reversed(list(enumerate(keys)))}
    return np.array([first[key] for key in keys])[target.unit.chain]


def _chain_list(target: Target) -> str:
    return ",".join(chain_label(target.unit.chain_names[chain]) for chain in target.chain_order())
