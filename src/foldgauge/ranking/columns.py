"""The measures that a table of scores may have: those of the catalogue, and those that only CASP's tables have."""

from collections.abc import Iterable
from dataclasses import replace

from ..measures.catalogue import CATALOGUE
from ..measures.measure import Measure, not_computed

# No free program computes these, so a preset runs without those that the scores lack.
PUBLISHED_ONLY = {
    measure.name: measure
    for measure in (
        Measure(
            name="qcs",
            label="QCS",
            meaning="How well the lengths, angles and contacts of the secondary structure match the target's.",
            bounds=(0, 100),
        ),
        Measure(
            name="lga_s",
            label="LGA_S",
            meaning="The likeness to the target after a superposition by shape alone, as LGA gives it.",
            bounds=(0, 100),
        ),
        Measure(
            name="dfm",
            label="DFM",
            meaning="The energy that it takes to deform the model into the target.",
            bounds=(0, None),
            higher_is_better=False,
        ),
        Measure(
            name="dipdiff",
            label="DipDiff",
            meaning="The model's score for plausible backbone geometry less the target's.",
            bounds=(-1, 1),
            decimals=3,
        ),
        Measure(
            name="rellg",
            label="reLLG",
            meaning="How useful the model and its error estimates would be in molecular replacement.",
            bounds=(0, 100),
        ),
        Measure(
            name="rellg_const",
            label="reLLG, constant B",
            meaning="How useful the model would be in molecular replacement, without its error estimates.",
            bounds=(0, 100),
        ),
    )
}
_SPELLINGS = {
    "rmsd_ca": "rms_ca",
    "rmsd_all": "rms_all",
    "tm_score": "tmscore",
    "sphere_grinder": "sphgr spg sg spheregrinder",
    "molprobity": "molprb_score molprob molp",
    "clashscore": "molprb_clash mp_clash clash",
    "rotamer_outliers": "molprb_rotout mp_rotout",
    "rama_outliers": "molprb_ramout mp_ramout",
    "rama_favored": "molprb_ramfv mp_ramfv rama_favoured",
    "cad_aa": "cad",
    "dipdiff": "model_dipdiff",
    "backbone_torsions": "model_bbscore",
    "side_chain_torsions": "model_scscore",
}
ALIASES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}


def quantities(extra: Iterable[Measure] = ()) -> dict[str, Measure]:
    """Return the measures by name, without their functions, so that rankings and their figures can be pickled."""
    measures = *PUBLISHED_ONLY.values(), *CATALOGUE, *extra
    return {measure.name: replace(measure, compute=not_computed) for measure in measures}
