"""The measures that a table of scores may have: ours, and those that only CASP's tables have."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..measures.catalogue import CATALOGUE
from ..measures.measure import Measure


@dataclass(frozen=True)
class Quantity:
    name: str
    label: str
    higher_is_better: bool = True
    decimals: int = 2


_PUBLISHED = [
    Quantity("cad_ss", "CAD_SS"),
    Quantity("qcs", "QCS"),
    Quantity("conts", "ContS"),
    Quantity("al0_p", "AL0_P"),
    Quantity("al4_p", "AL4_P"),
    Quantity("lga_s", "LGA_S"),
    Quantity("sov", "SOV"),
    Quantity("codm", "CoDM"),
    Quantity("dfm", "DFM", False),
    Quantity("flexe", "FlexE", False),
    Quantity("dipdiff", "DipDiff", decimals=3),
    Quantity("backbone_torsions", "Backbone torsion error", False, 3),
    Quantity("side_chain_torsions", "Side-chain torsion error", False, 3),
    Quantity("rellg", "reLLG"),
    Quantity("rellg_const", "reLLG, constant B"),
]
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
    "ase": "qse",
    "dipdiff": "model_dipdiff",
    "backbone_torsions": "model_bbscore",
    "side_chain_torsions": "model_scscore",
}
ALIASES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}


def quantities(extra: Iterable[Measure] = ()) -> dict[str, Quantity]:
    ours = (Quantity(m.name, m.label, m.higher_is_better, m.decimals) for m in (*CATALOGUE, *extra))
    return {quantity.name: quantity for quantity in (*_PUBLISHED, *ours)}
