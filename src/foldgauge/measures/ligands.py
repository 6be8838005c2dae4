"""Where ligands lie: OpenStructure's BiSyRMSD, lDDT-LP and lDDT-PLI, and AlphaFold 3's pocket-aligned RMSD."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import UndefinedError
from ..kernels.ligands import CONTACT, assign, best_lddt_plis, least_rmsds
from ..kernels.records import PACKED_ATOM
from ..kernels.sites import groups_within
from ..kernels.types import Floats2, Ints, Ints2, Mask2
from ..pairing.comparison import Comparison
from ..pairing.ligands import Candidates, Copies, TargetLigands, candidates_of, paired_receptor
from ..pairing.sites import POCKET_RADIUS, SHELL_RADIUS, SITE_RADIUS, Site
from ..pairing.symmetries import Match
from ..pairing.target import Target
from ..structure.ligands import Ligand
from ..structure.superposition import Superposition
from .assignment import Assigned, Assignment, OverLigands
from .lddt import lddt_unchecked
from .measure import Measure

CHAIN_RADIUS = 25.0  # Å from the model's ligand
MAX_MAPPINGS, _FEWEST_MAPPINGS = 5040, 24  # for one pair of ligands
_WORK, _WORK_OF_FIT = 500_000_000, 1000  # in pairs of atoms; all of it takes about half a second
_NOT_EXHAUSTIVE = "a ligand's site has too many chain mappings to try all, so superpositions chose them"
_FAR = f"the model has none of its site within {CHAIN_RADIUS:.0f} Å of the ligand"


class LigandFit(NamedTuple):
    """What lies behind a ligand's RMSD."""

    model_ligand: int
    """An index into `Comparison.model_ligands()`."""
    atoms: Ints
    """For each atom of the target's ligand, the atom of the model's ligand."""
    superposition: Superposition
    """It carries the model onto the target."""
    residue_map: Ints
    """For each residue of the site, the model's residue in `PairedReceptor.model`, or -1."""


def ligand_fits(comparison: Comparison) -> dict[int, LigandFit]:
    """The fit behind `ligand_rmsd` for each assigned ligand, by its index into `Target.ligands()`."""
    found, fit = comparison.derived_in_block(_rmsds, False)
    return {row: fit(found, row) for row in found.pairs}


def _most_mappings(found: Candidates, match: Match) -> int:
    work = len(found.coverages) * found.width * (_WORK_OF_FIT + match.choices.size)
    return min(max(_WORK // work, _FEWEST_MAPPINGS), MAX_MAPPINGS)


def _assignments(
    found: Candidates, values: Floats2, sign: int, is_partial: Mask2, obstacle: Callable[[Site], str], out_of_reach: str
) -> list[Assignment]:
    """One for each model among the candidates."""
    spans = [slice(first, first + found.width) for first in range(0, max(len(found.columns), 1), found.width)]
    assignments = [Assignment(found, values, span, {}, obstacle, out_of_reach) for span in spans]
    for place, column in assign(sign * values, found.coverages, found.width).tolist() if found.kinds else ():
        remark = _NOT_EXHAUSTIVE if is_partial.item(place, column) else ""
        if (coverage := found.coverages.item(place, column)) < 1 and not remark:
            remark = _part_remark(found.target.ligands[found.target.rows[place]], coverage)
        pair = Assigned(found.columns[column], values.item(place, column), remark)
        assignments[column // found.width].pairs[found.target.rows[place]] = pair
    return assignments


def _part_remark(ligand: Ligand, coverage: float) -> str:
    """One surplus atom, such as a sugar's leaving oxygen, is routine. More may be an analogue, and not the ligand."""
    size = len(ligand.elements)
    if (model_size := round(size / coverage)) <= size + 1:
        return ""
    return f"ligand {ligand.id} matches only {size} of the {model_size} atoms of the model's ligand"


def _without_site(site: Site) -> str:
    return "" if len(site.binding.rows) else f"the target has no residue within {SITE_RADIUS:.0f} Å of it"


def _without_pocket(site: Site) -> str:
    return (
        "" if len(site.pocket.rows) >= 3 else f"no chain has three CA or C1' atoms within {POCKET_RADIUS:.0f} Å of it"
    )


def _without_contacts(site: Site) -> str:
    return "" if site.contacts else f"the target has no residue within {CONTACT:.0f} Å of it"


def _rmsds(comparison: Comparison, in_pocket: bool) -> list[tuple[Assignment, Callable[[Assignment, int], LigandFit]]]:
    found = candidates_of(comparison)
    target, details = found.target, dict[int, list[tuple[Copies, Match, Ints2, Ints2, Floats2]]]()
    values, is_partial = np.full(found.coverages.shape, np.nan), np.zeros(found.coverages.shape, bool)
    for copies in found.kinds:
        paired = paired_receptor(comparison, target)
        unit, model, near = paired.receptor.target.unit, paired.model, paired.chains_near(copies.poses, CHAIN_RADIUS)
        for place, match in copies.matches:
            site, ligand = target.site(target.rows[place]), target.ligands[target.rows[place]]
            frame = site.pocket if in_pocket else site.binding
            starts, mappings, partial = paired.mappings(site, frame.chains, near, _most_mappings(found, match))
            rmsds, chosen, transforms = least_rmsds(
                ligand.coordinates, copies.poses, match.pairs, match.choices, starts, mappings, frame.rows,
                unit.coordinates, unit.starts, model.coordinates, model.starts, paired.maps,
            )  # fmt: skip
            values[place].put(copies.columns, rmsds)
            is_partial[place].put(copies.columns, partial)
            details.setdefault(target.rows[place], []).append((copies, match, mappings, chosen, transforms))
    assignments = _assignments(found, values, 1, is_partial, _without_pocket if in_pocket else _without_site, _FAR)

    def fit(assignment: Assignment, row: int) -> LigandFit:
        model_ligand, rows = assignment.pairs[row].model_ligand, target.site(row).binding.rows
        column = found.columns.index(model_ligand, assignment.span.start)
        copies, match, mappings, chosen, transforms = next(kind for kind in details[row] if column in kind[0].columns)
        at = copies.columns.index(column)
        chains = mappings[chosen[at, 0]][rows[:, 1]]
        residue_map = np.where(chains >= 0, paired.maps[chains, rows[:, 0]], -1)
        return LigandFit(model_ligand, match.model_atoms(chosen[at, 1]), Superposition(transforms[at]), residue_map)

    return [(assignment, fit) for assignment in assignments]


def ligand_rmsd(comparison: Comparison) -> Assignment:
    """BiSyRMSD: a ligand's RMSD after a fit on the CA and C3' atoms of the residues within 4 Å of it in the target.

    It is the least over the ligand's symmetries and over the mappings of the site's chains.
    """
    return comparison.derived_in_block(_rmsds, False)[0]


def pocket_rmsd(comparison: Comparison) -> Assignment:
    """As `ligand_rmsd`, with the fit on the CA and C1' atoms within 10 Å, of the chain that has most of them."""
    return comparison.derived_in_block(_rmsds, True)[0]


def lddt_lp(comparison: Comparison) -> Assignment:
    """The lDDT among the residues of a ligand's site, without checks, under the mapping behind `ligand_rmsd`."""
    found, fit = comparison.derived_in_block(_rmsds, False)
    receptor = comparison.receptor or comparison  # Docking poses share the value.

    def value(row: int) -> float:
        return receptor.derived(_site_lddt, found.candidates.target, row, tuple(fit(found, row).residue_map.tolist()))

    return found.with_values(value)


def _site_target(target: TargetLigands, row: int) -> Target:
    return Target(target.receptor().target.unit.take(target.site(row).binding.rows[:, 0]))


def _site_lddt(comparison: Comparison, target: TargetLigands, row: int, residue_map: tuple[int, ...]) -> float:
    site, model = target.derived(_site_target, row), paired_receptor(comparison, target).model
    try:
        return lddt_unchecked(Comparison(site, model, np.array(residue_map), comparison.options)).value
    except UndefinedError:  # The site is one residue, and so has no distances.
        return 0.0


def _plis(comparison: Comparison, with_added: bool) -> list[Assignment]:
    found = candidates_of(comparison)
    target = found.target
    values, is_partial = np.full(found.coverages.shape, np.nan), np.zeros(found.coverages.shape, bool)
    for copies in found.kinds:
        paired = paired_receptor(comparison, target)
        receptor, model, near = paired.receptor, paired.model, paired.chains_near(copies.poses, SHELL_RADIUS)
        unit = receptor.target.unit
        shells = groups_within(model.coordinates, model.starts[: len(model) + 1], copies.poses, SHELL_RADIUS)
        for place, match in copies.matches:
            site, ligand = target.site(target.rows[place]), target.ligands[target.rows[place]]
            starts, mappings, partial = paired.mappings(site, site.chains, near, _most_mappings(found, match))
            scores = best_lddt_plis(
                ligand.coordinates, copies.poses, match.pairs, match.choices, starts, mappings, site.contacts,
                with_added, site.all_chains, paired.allowed, *shells, model.chain, paired.residues,
                receptor.coordinates, unit.starts, unit.atoms.view(PACKED_ATOM), receptor.twins,
                model.coordinates, model.starts, model.atoms.view(PACKED_ATOM),
            )  # fmt: skip
            values[place].put(copies.columns, scores)
            is_partial[place].put(copies.columns, partial)
    return _assignments(found, values, -1, is_partial, _without_contacts, "it has no contacts")


def lddt_pli(comparison: Comparison) -> Assignment:
    """The lDDT of the distances under 6 Å between a ligand and the polymers, in the target or in the model.

    It is the highest over the ligand's symmetries and over the mappings of the chains around it. No checks are made.
    """
    return comparison.derived_in_block(_plis, True)


def lddt_pli_classic(comparison: Comparison) -> Assignment:
    """As `lddt_pli`, of the target's contacts alone, as in CASP15 and FoldBench."""
    return comparison.derived_in_block(_plis, False)


def _declare(
    assignment: Callable[[Comparison], Assignment], label: str, meaning: str, citation: str = "Robin et al. 2023"
) -> Measure:
    is_rmsd = assignment.__name__.endswith("rmsd")
    return Measure(
        name=assignment.__name__,
        label=label,
        meaning=meaning,
        compute=OverLigands(assignment, None if is_rmsd else 0.0),
        bounds=(0, None if is_rmsd else 1),
        higher_is_better=not is_rmsd,
        decimals=3 if is_rmsd else 4,
        citation=citation,
        types=POLYMERS | {"ligand"},
    )


LIGAND = (
    _declare(
        ligand_rmsd,
        "Ligand RMSD (Å)",
        "How far the ligand's atoms lie from the target's after a fit of the binding site.",
    ),
    _declare(
        lddt_pli,
        "lDDT-PLI",
        "The share of distances under 6 Å between ligand and polymer that are kept, false contacts included.",
    ),
    _declare(lddt_lp, "lDDT-LP", "The share of the distances among the binding site's residues that are kept."),
)
OF_LIGANDS = (
    *LIGAND,
    _declare(
        lddt_pli_classic,
        "lDDT-PLI, classic",
        "The share of the target's distances under 6 Å between ligand and polymer that are kept.",
    ),
    _declare(
        pocket_rmsd,
        "Pocket-aligned RMSD (Å)",
        "How far the ligand's atoms lie from the target's after a fit of the backbone within 10 Å.",
        "Abramson et al. 2024",
    ),
)
