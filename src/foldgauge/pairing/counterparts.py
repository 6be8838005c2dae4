"""Which of a model's chains can stand for which of a target's, by their sequences."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..chemistry.components import UNKNOWN
from ..errors import InputError
from ..kernels.types import Floats2, Mask, Mask2
from ..options import Options, Pair
from ..structure.polymers import Polymers
from ..structure.recent import Recent
from ..structure.selection import chain_index
from ..structure.structure import chain_label
from .memo import Value
from .pieces import recut
from .residues import Pairing, are_of_one_type, pair_residues, pairing_key
from .stretches import chain_breaks
from .target import Target
from .unlike import pair_anyhow, pair_chains, pair_peptide

# Geometry adds at most 1 to a whole mapping, so sequence always comes first. One match outweighs two lesser ones.
REFUSED, _POSSIBLE, _EQUAL_LENGTH, _SIMILAR, _BEST = -np.inf, 2.0, 6.0, 16.0, 40.0
_KEPT_PAIRINGS, _KEPT_VALUES = 500, 64

Pairings = list[list[Pairing | None]]


@dataclass(frozen=True)
class Counterparts:
    """Rows are the chains of the target's unit, and columns the model's."""

    target: Target
    model: Polymers
    """With its chains in standard order, and joined or split where the target's chains call for it."""
    pairings: Pairings
    """Of the target's uncut chains."""
    scores: Floats2
    """What each pair of chains earns in a mapping. It is negative where they cannot be paired."""
    _shared: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def shared(self, function: Callable[..., Value], *arguments: Hashable) -> Value:
        """Return `function(self, *arguments)`, which serves all models that have this layout and these pairings.

        Of the model, the function may use only `chains`, `residues` and their views. Its value must not be changed.
        """
        key = (function, *arguments)
        value = self._shared[key] if key in self._shared else function(self, *arguments)
        if len(self._shared) < _KEPT_VALUES:
            self._shared[key] = value
        return value

    def on_chains(self, rows: Sequence[int]) -> "Counterparts":
        """The same for a target of only these chains, which all count."""
        return Counterparts(self.target.on_chains(tuple(rows)), self.model, *self.shared(_on_rows, tuple(rows)))


_WithoutModel = tuple[Pairings, Floats2, dict[Hashable, Any]]


def _on_rows(found: Counterparts, rows: tuple[int, ...]) -> _WithoutModel:
    return [found.pairings[row] for row in rows], found.scores.take(rows, axis=0), {}


def find_counterparts(target: Target, model: Polymers, options: Options) -> Counterparts:
    """`target` must be in standard order. In that order, a tie falls the same way whatever the chains' names."""
    model = model.in_standard_order() if len(model.chain_names) > 1 else model
    recent, key = target.derived(_recent_counterparts, options), (model.layout_key, chain_breaks(model))
    if known := recent.get(key):
        return Counterparts(target, model, *known)
    found = _find_counterparts(target, model, options)
    if found.model is model:  # Otherwise its chains were joined or split, which may depend on where they lie.
        recent.put(key, (found.pairings, found.scores, found._shared), len(model.atoms))
    return found


def _recent_counterparts(target: Target, options: Options) -> Recent[Hashable, _WithoutModel]:
    return Recent()


def _find_counterparts(target: Target, model: Polymers, options: Options) -> Counterparts:
    rule: Pair = "sequence" if options.pair == "sequence" else "auto"
    model, chains, pairings = _with_fitting_chains(target, model, rule)
    has_match = any(pairing and pairing.is_same_molecule for row in pairings for pairing in row)
    # The chain may be joined to one that is not scored, as a binder to its target.
    if may_be_joined := not has_match and bool(target.derived(_unselected_chains)):
        model, chains, _ = _with_fitting_chains(target.derived(_whole_file), model, "auto")
    if may_be_joined or options.pair != rule:
        pairings = _pair_all(target, chains, options.pair)
    if not all(any(pairing and pairing.is_same_molecule for pairing in row) for row in pairings):
        _pair_leftovers(target, chains, pairings, options.pair)
    scores = _scores(target, chains, pairings)
    if options.mapping:
        _obey(target, model, chains, pairings, scores, options)
    return Counterparts(target, model, pairings, scores)


def _with_fitting_chains(target: Target, model: Polymers, rule: Pair) -> tuple[Polymers, list[Polymers], Pairings]:
    """The model with its chains ending where the target's do, those chains, and their pairings."""
    pairings = _pair_all(target, chains := model.split(), rule)
    for _ in range(2):  # A chain may need both joining and splitting.
        if not (cut := recut(target, model, chains, pairings)):
            break
        model = cut.in_standard_order()
        pairings = _pair_all(target, chains := model.split(), rule)
    return model, chains, pairings


def _whole_file(target: Target) -> Target:
    return Target(target.conformers[0], chain="all")


def _known_pairings(target: Target) -> tuple[list[bytes], dict[tuple[bytes, bytes, Pair], Pairing | None]]:
    return [pairing_key(chain.whole) + chain.kept.tobytes() for chain in target.chains()], {}


def _pair_all(target: Target, chains: Sequence[Polymers], rule: Pair) -> Pairings:
    """Chains that are numbered alike, as copies and a predictor's models mostly are, are aligned once."""
    if len(chains) == len(target.chains()) == 1 and chains[0].kind.tobytes() == target.whole.kind.tobytes():
        return [[pair_chains(target.chains()[0].whole, chains[0], target.chains()[0].is_scored, rule)]]
    (keys, kept), model_keys = target.derived(_known_pairings), [pairing_key(chain) for chain in chains]
    known, pairings = kept.copy(), Pairings()
    for part, key in zip(target.chains(), keys, strict=True):
        for chain, model_key in zip(chains, model_keys, strict=True):
            if (key, model_key, rule) not in known:
                known[key, model_key, rule] = pair_chains(part.whole, chain, part.is_scored, rule)
        pairings.append([known[key, model_key, rule] for model_key in model_keys])
    if len(kept) < _KEPT_PAIRINGS:
        kept.update(known)
    return pairings


def _unselected_chains(target: Target) -> list[Polymers]:
    """One of each of the chains in the target's file that are not scored."""
    chains = target.conformers[0].split()
    return list({pairing_key(c): c for c in chains if c.chain_names[0] not in target.unit.chain_names}.values())


def _pair_leftovers(target: Target, chains: Sequence[Polymers], pairings: Pairings, rule: Pair) -> None:
    """Only chains that match no other by sequence may be paired on weaker grounds, and a peptide among them is."""
    matches = np.array([[bool(pairing and pairing.is_same_molecule) for pairing in row] for row in pairings])
    others, known = target.derived(_unselected_chains), dict[bytes, bool]()
    for chain in chains:
        if (key := pairing_key(chain)) not in known:
            known[key] = any(pair_residues(other, chain) for other in others)
    is_taken = np.array([known[pairing_key(chain)] for chain in chains]) | matches.any(axis=0)
    for part, row, matched in zip(target.chains(), pairings, matches, strict=True):
        for column, chain in enumerate(chains):
            if matched.any() or is_taken[column]:
                row[column] = row[column] if matched[column] else None
            elif row[column] is None and rule != "number" and is_taken.any():
                row[column] = pair_peptide(part.whole, chain)
            elif rule == "auto" and len(pairings) > 1 and not is_taken.any() and len(chain) != len(part.whole):
                row[column] = None  # Numbers alone do not make a stranger one chain of a complex.
    unpaired = [at for at, row in enumerate(pairings) if not any(row)]
    free = [at for at in np.flatnonzero(~is_taken).tolist() if not any(row[at] for row in pairings)]
    if rule != "auto" and len(unpaired) == len(free) == 1:  # The user's rule has only these two chains left to pair.
        whole, chain = target.chains()[unpaired[0]].whole, chains[free[0]]
        pairings[unpaired[0]][free[0]] = pair_anyhow(whole, chain, rule) if are_of_one_type(whole, chain) else None


def _scores(target: Target, chains: Sequence[Polymers], pairings: Pairings) -> Floats2:
    parts, scores = target.chains(), np.full((len(pairings), len(chains)), REFUSED)
    for row, (part, candidates) in enumerate(zip(parts, pairings, strict=True)):
        has_match = any(pairing and pairing.is_same_molecule for pairing in candidates)
        for column, pairing in enumerate(candidates):
            if pairing is None or pairing.residue_map[part.kept].max() < 0:
                continue
            if pairing.is_same_molecule:
                scores[row, column] = _BEST
            elif not has_match:
                level = _EQUAL_LENGTH if len(part.whole) == len(chains[column]) else _POSSIBLE
                scores[row, column] = level + pairing.identical / pairing.paired
    is_mutated = target.unit.has_nucleotides or any(
        pairing and pairing.different for row in pairings for pairing in row
    )
    if is_mutated and max((is_best := scores == _BEST).sum(axis=0).max(), is_best.sum(axis=1).max()) > 1:
        scores[is_best & _has_closer_match([part.whole for part in parts], chains, pairings)] = _SIMILAR
    return scores


def _has_closer_match(chains: Sequence[Polymers], model_chains: Sequence[Polymers], pairings: Pairings) -> Mask2:
    """Whether either of two chains has another partner with fewer mutations, as among paralogues.

    Another sugar counts as a mutation here.
    """
    # For each chain and each possible partner, which of the chain's residues are paired, and which are mutated.
    of_target = [np.zeros((2, len(model_chains), len(chain)), bool) for chain in chains]
    of_model = [np.zeros((2, len(chains), len(chain)), bool) for chain in model_chains]
    for i, row in enumerate(pairings):
        for a, pairing in enumerate(row):
            if pairing and pairing.is_same_molecule:
                paired = np.flatnonzero(pairing.residue_map >= 0)
                chain, other, partners = chains[i], model_chains[a], pairing.residue_map[paired]
                are_known = (chain.symbols[paired] != UNKNOWN) & (other.symbols[partners] != UNKNOWN)
                marks = [np.ones(len(paired), bool), are_known & (chain.kind[paired] != other.kind[partners])]
                of_target[i][:, a, paired] = of_model[a][:, i, partners] = marks
    beaten = np.array([_beaten(*marks) for marks in of_target]) | np.array([_beaten(*marks) for marks in of_model]).T
    return np.asarray(beaten)


def _beaten(paired: Mask2, mutated: Mask2) -> Mask:
    """Partners are compared on the residues that both have, since a copy may lack the very residue that differs."""
    faults = mutated.astype(np.float64) @ paired.T
    return np.asarray((faults > faults.T).any(axis=1))


def scored_pairs(target: Target, options: Options) -> dict[str, str]:
    """The pairs of `mapping` whose target chain is scored. One that the target's file lacks is an error."""
    scored = set(map(chain_label, target.unit.chain_names))
    for name in options.chain_pairs.keys() - scored:
        chain_index(target.conformers[0], name)
    return {name: wanted for name, wanted in options.chain_pairs.items() if name in scored}


def _obey(
    target: Target, model: Polymers, chains: Sequence[Polymers], pairings: Pairings, scores: Floats2, options: Options
) -> None:
    """Allow the chains that `mapping` names only each other, whatever their sequences."""
    reserved = np.zeros(len(chains), bool)
    labels = [chain_label(name) for name in model.chain_names]
    for name, wanted in scored_pairs(target, options).items():
        row = chain_index(target.unit, name)
        # A chain that was split has several pieces of its name, and one that was joined is named like A+B.
        named = [at for at, label in enumerate(labels) if wanted in (label, *label.split("+"))]
        if not (free := [column for column in named or [chain_index(model, wanted)] if not reserved[column]]):
            raise InputError(f"{model.name}: the mapping uses its chain {wanted} twice, but that holds one molecule")
        column, part = max(free, key=scores[row].__getitem__), target.chains()[row]
        if part.whole.has_nucleotides != chains[column].has_nucleotides:
            raise InputError(f"{model.name}: the mapping {name}:{wanted} pairs a protein with a nucleic acid")
        if scores[row, column] < 0:
            pairings[row][column] = pairing = pair_chains(
                part.whole, chains[column], part.is_scored, options.pair
            ) or pair_anyhow(part.whole, chains[column], options.pair)
            if pairing.residue_map[part.kept].max() < 0:
                raise InputError(f"{model.name}: its chain {wanted} has none of the scored residues of chain {name}")
        scores[row], scores[:, column] = REFUSED, REFUSED
        scores[row, column], reserved[column] = _BEST, True
