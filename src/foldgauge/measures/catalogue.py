"""Every measure, and the named sets of them."""

import re
from collections.abc import Collection, Iterable

from ..errors import InputError
from ..pairing.target import Target
from .alignment import ALIGNED
from .cad import CAD_AA, CAD_SS
from .confidence import ASE, QSE
from .distances import CODM, CONTS, FLEXE
from .dockq import DOCKQ, DOCKQ_WAVE, FNAT, FNONNAT, ICS_WEIGHTED, IPS_WEIGHTED, IRMSD, LRMSD
from .gdc import GDC_ALL, GDC_SC
from .gdt import GDT_HA, GDT_TS
from .inf import INF
from .interfaces import ICS, IPS
from .lcs import LCS, LGA_S3
from .lddt import ILDDT, LDDT, LDDT_CA, LDDT_MULTI, LDDT_OST, LDDT_UNCHECKED
from .lddt_af3 import LDDT_AF3
from .ligands import LIGAND, OF_LIGANDS
from .measure import Measure
from .molprobity.score import MOLPROBITY
from .pose import POSE_RMSD
from .posebusters import PB_VALID
from .qs import QS_BEST, QS_GLOBAL, QS_SCORE
from .rmsd import RMSD_4A, RMSD_ALL, RMSD_BACKBONE, RMSD_CA, RMSD_ML
from .rpf import RPF
from .sov import SOV
from .sphere_grinder import SPHERE_GRINDER
from .tm import MAXSUB, TM_SCORE
from .torsions import BACKBONE_TORSIONS, SIDE_CHAIN_TORSIONS

Measures = str | Measure | Iterable[str | Measure]

CASP = (GDT_TS, GDT_HA, GDC_SC, GDC_ALL, LDDT, SPHERE_GRINDER, RPF, TM_SCORE, RMSD_CA, RMSD_ALL, *MOLPROBITY)
INTERFACE = (DOCKQ, QS_SCORE, ICS, IPS, ILDDT)
BETWEEN_CHAINS = (*INTERFACE, FNAT, IRMSD, LRMSD, QS_GLOBAL, QS_BEST, DOCKQ_WAVE, FNONNAT, ICS_WEIGHTED, IPS_WEIGHTED)
CATALOGUE = (
    *CASP,
    LDDT_CA,
    LDDT_UNCHECKED,
    LDDT_MULTI,
    RMSD_4A,
    RMSD_ML,
    RMSD_BACKBONE,
    MAXSUB,
    *LCS,
    LGA_S3,
    CAD_AA,
    ASE,
    *BETWEEN_CHAINS,
    LDDT_OST,
    LDDT_AF3,
    *INF,
    *OF_LIGANDS,
    PB_VALID,
    QSE,
    BACKBONE_TORSIONS,
    SIDE_CHAIN_TORSIONS,
    *ALIGNED,
    CONTS,
    CODM,
    FLEXE,
    SOV,
    CAD_SS,
    POSE_RMSD,
)
SETS = {
    "casp": CASP,
    "backbone": (GDT_TS, GDT_HA, TM_SCORE, RMSD_CA, LDDT_CA),
    "interface": INTERFACE,
    "nucleic": INF,
    "ligand": LIGAND,
    "all": tuple(measure for measure in CATALOGUE if measure is not POSE_RMSD),  # `superpose_on` adds that one.
}
BY_NAME = {measure.name: measure for measure in CATALOGUE}


def resolve(measures: Measures, *, applicable: Collection[str] = ()) -> tuple[Measure, ...]:
    """Measures from their names, the names of sets, a comma-separated list of either, or `Measure` objects.

    The default set `casp` includes the `applicable` sets, which `applicable_sets` finds for a target.
    """
    chosen: dict[str, Measure] = {}
    further = [measure for name, members in SETS.items() if name in applicable for measure in members]
    for item in [measures] if isinstance(measures, str | Measure) else measures:
        for measure in [item] if isinstance(item, Measure) else _named(item, further):
            if chosen.setdefault(measure.name, measure) is not measure:
                raise InputError(f"two different measures are named {measure.name}")
    if not chosen:
        raise InputError("no measure was named")
    return tuple(chosen.values())


def applicable_sets(target: Target) -> frozenset[str]:
    """The sets that join the default one, since some model of this target may be scored on what they measure."""
    scored = [target] if target.composition is None else [target.chains()[at] for at in target.composition]
    applies = {"interface": target.may_be_complex, "nucleic": any(part.unit.has_nucleotides for part in scored)}
    applies["ligand"] = target.has_ligands
    return frozenset(name for name in applies if applies[name])


def are_built_in(measures: Iterable[Measure]) -> bool:
    """Only these can be computed in other processes, since a user's own may depend on this one."""
    return all(measure in CATALOGUE for measure in measures)


def _named(text: str, further: list[Measure]) -> list[Measure]:
    found: list[Measure] = []
    for typed in re.findall(r"[^\s,;]+", text):
        name = typed.lower().replace("-", "_")
        if name not in SETS and name not in BY_NAME:
            raise InputError(f"no measure is named {typed!r}; choose from {', '.join([*SETS, *BY_NAME])}")
        found += SETS.get(name) or [BY_NAME[name]]
        found += further if name == "casp" else ()
    return found
