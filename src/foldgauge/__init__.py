"""CASP's scores for predicted protein structures.

Names are imported on first use, so that the command pays only for what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import arrays as arrays
    from .analysis.density import density as density
    from .analysis.landscape import rmsd_matrix as rmsd_matrix
    from .analysis.ranking import Ranking as Ranking
    from .analysis.ranking import rank as rank
    from .ensembles.forms import crystal_forms as crystal_forms
    from .ensembles.significance import compare as compare
    from .ensembles.significance import compare_scores as compare_scores
    from .ensembles.spread import ensemble_stats as ensemble_stats
    from .ensembles.uncertainty import uncertainty as uncertainty
    from .entries import pdb_ensemble as pdb_ensemble
    from .errors import InputError as InputError
    from .errors import UndefinedError as UndefinedError
    from .measures.catalogue import CATALOGUE as CATALOGUE
    from .measures.measure import Measure as Measure
    from .measures.measure import Score as Score
    from .pairing.comparison import Comparison as Comparison
    from .pairing.target import Target as Target
    from .refinement import xray_ensemble as xray_ensemble
    from .report.ensembles import nmr_ensemble as nmr_ensemble
    from .report.progress import progress as progress
    from .report.round import write_round_report as write_round_report
    from .report.target import landscape as landscape
    from .rounds.assess import Assessment as Assessment
    from .rounds.assess import assess as assess
    from .rounds.study import study as study
    from .scoring.alignment import align as align
    from .scoring.batch import score as score
    from .scoring.batch import score_each as score_each
    from .scoring.batch import score_residues as score_residues
    from .scoring.conformers import superpose_ml as superpose_ml
    from .scoring.result import Result as Result
    from .scoring.validation import validate as validate
    from .scoring.validation import validate_details as validate_details
    from .structure.reading import read_structure as read_structure
    from .structure.reading import read_structures as read_structures
    from .structure.structure import Structure as Structure

_MODULES = {
    "analysis.density": ["density"],
    "analysis.landscape": ["rmsd_matrix"],
    "analysis.ranking": ["Ranking", "rank"],
    "ensembles.forms": ["crystal_forms"],
    "ensembles.significance": ["compare", "compare_scores"],
    "ensembles.spread": ["ensemble_stats"],
    "ensembles.uncertainty": ["uncertainty"],
    "entries": ["pdb_ensemble"],
    "errors": ["InputError", "UndefinedError"],
    "measures.catalogue": ["CATALOGUE"],
    "measures.measure": ["Measure", "Score"],
    "pairing.comparison": ["Comparison"],
    "pairing.target": ["Target"],
    "refinement": ["xray_ensemble"],
    "report.ensembles": ["nmr_ensemble"],
    "report.progress": ["progress"],
    "report.round": ["write_round_report"],
    "report.target": ["landscape"],
    "rounds.assess": ["Assessment", "assess"],
    "rounds.study": ["study"],
    "scoring.alignment": ["align"],
    "scoring.batch": ["score", "score_each", "score_residues"],
    "scoring.conformers": ["superpose_ml"],
    "scoring.result": ["Result"],
    "scoring.validation": ["validate", "validate_details"],
    "structure.reading": ["read_structure", "read_structures"],
    "structure.structure": ["Structure"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted([*_HOMES, "arrays"])


def __getattr__(name: str) -> Any:
    if name == "arrays":
        return importlib.import_module(".arrays", __name__)
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'foldgauge' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
