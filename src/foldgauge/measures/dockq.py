"""DockQ and its parts (Basu and Wallner 2016), for each interface and as means over a complex."""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import UndefinedError
from ..kernels.fits import fitted_rmsd
from ..kernels.interfaces import overlap
from ..kernels.types import Ints, Ints2
from ..pairing.comparison import Comparison
from ..pairing.target import Target
from .interfaces import CONTACT, model_contacts, target_contacts
from .measure import Measure, Score

INTERFACE = 10.0  # Å between heavy atoms of the target
IRMSD_SCALE, LRMSD_SCALE = 1.5, 8.5  # Å
DOCKQ_CLASSES = {"incorrect": 0.0, "acceptable": 0.23, "medium": 0.49, "high": 0.80}  # the least DockQ of each class

_ByChains = dict[tuple[int, int], Ints]


@dataclass(frozen=True)
class Interface:
    """Two chains or sides that touch in the target.

    An RMSD is None where the model has too little to fit, and `fnonnat` where the two do not touch in the model.
    """

    chains: tuple[int, int]
    contacts: int
    fnat: float
    fnonnat: float | None
    irmsd: float | None
    lrmsd: float | None
    ics: float
    ips: float

    @property
    def dockq(self) -> float:
        parts = (self.irmsd, IRMSD_SCALE), (self.lrmsd, LRMSD_SCALE)
        return (self.fnat + sum(1 / (1 + (rmsd / scale) ** 2) for rmsd, scale in parts if rmsd is not None)) / 3


def dockq_class(dockq: float) -> str:
    """The CAPRI class that a DockQ stands for: incorrect, acceptable, medium or high (Basu and Wallner 2016)."""
    return [name for name, least in DOCKQ_CLASSES.items() if dockq >= least][-1]


def _by_chains(target: Target, pairs: Ints) -> _ByChains:
    chain, count = target.sides(), len(target.unit.chain_names)
    codes = chain[pairs // len(target)] * count + chain[pairs % len(target)]
    return {divmod(code, count): pairs[codes == code] for code in sorted(set(codes.tolist()))}


class _Native(NamedTuple):
    """What one interface of the target is compared by."""

    contacts: Ints
    near: Ints2
    """The two residues of each pair within 10 Å."""
    patch: Ints
    """The backbone atoms of those residues."""
    fits: list[tuple[Ints, Ints]]
    """The backbone atoms of the receptor and of the ligand."""


def _native(target: Target) -> dict[tuple[int, int], _Native]:
    native, near = (_by_chains(target, target_contacts(target, cutoff)) for cutoff in (CONTACT, INTERFACE))
    sizes, found = np.bincount(target.sides()), {}
    backbones = [_backbone(target, np.flatnonzero(target.sides() == side)) for side in range(len(sizes))]
    for chains, contacts in native.items():
        pairs = np.array(np.divmod(near[chains], len(target)))
        # Of two chains of one length either is the receptor, so that their order in the file does not matter.
        fits = [(backbones[a], backbones[b]) for a, b in (chains, chains[::-1]) if sizes[a] >= sizes[b]]
        found[chains] = _Native(contacts, pairs, _backbone(target, pairs.ravel()), fits)
    return found


def _backbone(target: Target, residues: Ints) -> Ints:
    """The backbone atoms of the residues, which may be repeated."""
    atoms = target.unit.atoms_of(np.bincount(residues).nonzero()[0])
    return atoms[target.unit.is_backbone[atoms]]


def _rmsd(comparison: Comparison, fitted: Ints, measured: Ints) -> float | None:
    rmsd = fitted_rmsd(comparison.coordinates, comparison.target.unit.coordinates, fitted, measured)
    return None if math.isnan(rmsd) else rmsd


def interfaces(comparison: Comparison) -> list[Interface]:
    return comparison.derived(_interfaces)


def _interfaces(comparison: Comparison) -> list[Interface]:
    target, found = comparison.target, []
    native, predicted = target.derived(_native), _by_chains(target, model_contacts(comparison))
    for chains, (contacts, near, patch, fits) in native.items():
        if len(comparison.matched) < len(target) and (partners := comparison.residue_map[near]).min() < 0:
            patch = _backbone(target, near.compress(partners.min(axis=0) >= 0, axis=1).ravel())
        lrmsds, found_contacts = [_rmsd(comparison, *fit) for fit in fits], predicted.get(chains, contacts[:0])
        shared, ics, ips = overlap(contacts, found_contacts, len(target))
        found.append(
            Interface(
                chains,
                contacts=len(contacts),
                fnat=shared / len(contacts),
                fnonnat=1 - shared / len(found_contacts) if len(found_contacts) else None,
                irmsd=_rmsd(comparison, patch, patch),
                lrmsd=min((rmsd for rmsd in lrmsds if rmsd is not None), default=None),
                ics=ics,
                ips=ips,
            )
        )
    return found


def interface_mean(comparison: Comparison, part: str) -> Score:
    """The mean over the pairs of chains that touch in the target.

    An interface that the model lacks has DockQ and fnat 0, and is left out of the RMSDs and of fnonnat. Unlike the
    DockQ program, this keeps mutated residues, takes the lower LRMSD where two chains have one length, and does not
    give the best fnonnat, 0, to chains that the model has apart.
    """
    values = [value for interface in interfaces(comparison) if (value := getattr(interface, part)) is not None]
    if not values:
        raise UndefinedError("the model has none of the target's interfaces")
    return Score(sum(values) / len(values))


def weighted_mean(comparison: Comparison, part: str) -> Score:
    """The mean over the target's interfaces, each weighted by its contacts in the target.

    An interface that the model lacks counts as 0 and keeps its weight. This is OpenStructure's DockQ-wave, and ICS and
    IPS as CASP had them up to CASP15.
    """
    found = interfaces(comparison)
    values, weights = [getattr(each, part) for each in found], [each.contacts for each in found]
    return Score(float(np.average(values, weights=weights)))


def _declare(
    name: str, label: str, meaning: str, *, highest: float | None = 1, higher_is_better: bool = True
) -> Measure:
    return Measure(
        name=name,
        label=label,
        meaning=meaning,
        compute=functools.partial(interface_mean, part=name),
        bounds=(0, highest),
        higher_is_better=higher_is_better,
        decimals=3,
        citation="Basu and Wallner 2016",
        types=POLYMERS,
    )


DOCKQ, FNAT = (
    _declare(
        "dockq",
        "DockQ",
        "The quality of an interface from its contacts and two RMSDs, as a mean over the target's interfaces.",
    ),
    _declare("fnat", "fnat", "The share of the target's contacts across an interface that the model has."),
)
FNONNAT = _declare(
    "fnonnat",
    "fnonnat",
    "The share of the model's contacts across an interface that the target lacks.",
    higher_is_better=False,
)
IRMSD = _declare(
    "irmsd",
    "iRMSD (Å)",
    "The RMSD of the backbone within 10 Å of the other chain.",
    highest=None,
    higher_is_better=False,
)
LRMSD = _declare(
    "lrmsd",
    "LRMSD (Å)",
    "The RMSD of the shorter chain's backbone after a fit of the longer chain.",
    highest=None,
    higher_is_better=False,
)
DOCKQ_WAVE, ICS_WEIGHTED, IPS_WEIGHTED = (
    replace(
        DOCKQ,
        name=name,
        label=label,
        meaning=f"The mean {averaged} of the target's interfaces, each weighted by its contacts.",
        compute=functools.partial(weighted_mean, part=part),
        citation=citation,
    )
    for name, label, part, averaged, citation in [
        ("dockq_wave", "DockQ-wave", "dockq", "DockQ", "Studer et al. 2023"),
        ("ics_weighted", "ICS, weighted", "ics", "F1 score of contacts", "Lafita et al. 2018"),
        ("ips_weighted", "IPS, weighted", "ips", "overlap of residues", "Lafita et al. 2018"),
    ]
)
