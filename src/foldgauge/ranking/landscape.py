"""How one target's models relate to it and to each other (Modi et al. 2016, Figures 9 to 13)."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.types import Floats
from ..measures.gdt import CURVE_CUTOFFS, final_superposition, gdt_fits
from ..measures.rmsd import rmsd_ca, rmsd_ml
from ..pairing.comparison import Comparison, pair
from ..pairing.target import Target
from ..scoring.pairs import rmsd_matrix
from ..stats.density import density
from ..stats.mds import classical_mds
from .pockets import Pocket
from .portraits import Portrait, lddt_profile, portrait

MAX_MAPPED = 3000  # models; the map's time grows with their square and cube
_STRIPS = 20
TARGET, BEST = "target", "best model"


@dataclass(frozen=True)
class Sketch:
    """What a landscape needs of one model."""

    chains: tuple[str, ...]
    """The target's chains that the model is scored on."""
    gdt_ts: float
    rmsd_ml: float
    """NaN for under three residues, and so is `rmsd_ca`."""
    rmsd_ca: float
    curve: Floats
    lddt: Floats
    ca: NDArray[np.float32]
    """In the target's order and frame."""


def sketch(comparison: Comparison) -> Sketch:
    """If this is called before the measures, they share its GDT search."""
    return comparison.derived(_sketch)


def pictures(comparison: Comparison) -> tuple[Sketch, Portrait]:
    """All that a page needs of one model beside its scores."""
    return sketch(comparison), portrait(comparison)


def _sketch(comparison: Comparison) -> Sketch:
    unit, fits = comparison.target.unit, gdt_fits(comparison, CURVE_CUTOFFS)
    ml, plain = (rmsd(comparison).value if len(comparison.matched) >= 3 else math.nan for rmsd in (rmsd_ml, rmsd_ca))
    ca = comparison.derived(final_superposition).apply(comparison.coordinates[unit.ca_atoms]).astype(np.float32)
    return Sketch(unit.chain_names, fits.gdt_ts, ml, plain, fits.percent, lddt_profile(comparison), ca)


class Sample:
    """A seeded random sample of the sketches that are added, by their positions. It always holds the best."""

    def __init__(self) -> None:
        self._kept: list[tuple[int, Sketch]] = []
        self._best: tuple[int, Sketch] | None = None
        self._random, self._seen = random.Random(0), 0

    def add(self, position: int, drawn: Sketch) -> None:
        self._seen += 1
        if self._best is None or drawn.gdt_ts > self._best[1].gdt_ts:
            self._best = position, drawn
        if len(self._kept) < MAX_MAPPED:
            self._kept.append((position, drawn))
        elif (slot := self._random.randrange(self._seen)) < MAX_MAPPED:
            self._kept[slot] = position, drawn

    def sketches(self) -> dict[int, Sketch]:
        return dict(sorted(dict([*self._kept, self._best] if self._best else []).items()))


@dataclass(frozen=True)
class Landscape:
    """Plain lists, so that it can be stored as JSON. Those with an entry for each model follow `positions`."""

    positions: list[int]
    gdt_ts: list[float]
    rmsd_ml: list[float]
    rmsd_ca: list[float]
    mds: list[list[float]]
    curves: list[list[float]]
    target_mds: list[float]
    variance_shares: list[float]
    marks: dict[str, int]
    """Indices into those lists, by role."""
    strip_models: list[int]
    strips: list[list[float]]
    numbers: list[int]
    chains: list[str] = field(default_factory=list)
    """Each residue's chain, if there are several."""
    pockets: list[Pocket] = field(default_factory=list)
    """In a round, those of a unit with ligand scores."""


def make_landscape(whole: Target, sketches: dict[int, Sketch], threads: int | None = None) -> Landscape:
    """Models with under three residues are left out. The others must have one composition."""
    usable = {at: model for at, model in sketches.items() if not math.isnan(model.rmsd_ml)}
    if not usable:
        raise InputError("no model has three or more of the target's residues")
    counts = Counter(model.chains for model in usable.values())
    usual = max(counts, key=counts.__getitem__)
    unit = whole.on_named_chains(usual).unit
    target = Target(unit, chain="all")
    copies = {chains: pair(target, whole.on_named_chains(chains).unit) for chains in counts if chains != usual}
    models = [_carried(model, copies.get(model.chains)) for model in usable.values()]
    scores = np.array([model.gdt_ts for model in models])
    matrix = rmsd_matrix(np.stack([unit.ca, *(model.ca for model in models)]), threads)
    # Two partial models without common residues are as far apart as their ways to the target add up to.
    coordinates, shares = classical_mds(np.where(np.isnan(matrix), matrix[0] + matrix[:, :1], matrix))
    points, marks = coordinates[:, :2].round(4).tolist(), _marks(scores)
    spaced = np.argsort(-scores, kind="stable")[np.linspace(0, len(scores) - 1, _STRIPS).round().astype(int)]
    strips = sorted({*spaced.tolist(), *marks.values()}, key=lambda at: (-scores[at], at))
    return Landscape(
        positions=list(usable),
        gdt_ts=scores.tolist(),
        rmsd_ml=[model.rmsd_ml for model in models],
        rmsd_ca=[model.rmsd_ca for model in models],
        mds=points[1:],
        curves=[model.curve.round(1).tolist() for model in models],
        target_mds=points[0],
        variance_shares=shares.round(6).tolist(),
        marks=marks,
        strip_models=strips,
        strips=[models[at].lddt.round(2).tolist() for at in strips],
        numbers=unit.number.tolist(),
        chains=[unit.chain_names[chain] for chain in unit.chain] if len(unit.chain_names) > 1 else [],
    )


def _carried(model: Sketch, copies: Comparison | None) -> Sketch:
    """Carry a model that was scored on other copies of the target's chains over to the usual ones."""
    if copies is None:
        return model
    places, present = copies.residue_map, copies.residue_map >= 0
    ca = np.where(present[:, None], copies.derived(final_superposition).apply(model.ca[places].astype(float)), np.nan)
    return replace(model, lddt=np.where(present, model.lddt[places], np.nan), ca=ca.astype(np.float32))


def mode_names(modes: Sequence[float]) -> list[str]:
    return ["lower", "upper"] if len(modes) == 2 else ["single"]


def mode_column(scores: pl.Series) -> pl.Series:
    """Which mode each score belongs to."""
    curve = density(scores)
    names = mode_names(curve.modes)
    return (scores >= (curve.split or 0)).replace_strict({False: names[0], True: names[-1]}, default=None)


def _marks(scores: Floats) -> dict[str, int]:
    modes = density(scores).modes
    nearest = {
        f"{name} mode": int(np.abs(scores - mode).argmin()) for name, mode in zip(mode_names(modes), modes, strict=True)
    }
    return {BEST: int(scores.argmax())} | (dict(reversed(nearest.items())) if len(scores) > 2 else {})
