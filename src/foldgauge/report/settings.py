"""The settings of a run, in the words of a page's footer."""

from collections.abc import Mapping

from ..measures.catalogue import BY_NAME

_WORDS = {
    "models": "models that count",
    "method": "standardisation",
    "servers": "servers only",
    "classes": "unit classes",
    "no_landscapes": "without landscapes",
    "draw_members": "resample members",
    "search": "GDT search",
    "protocol": "MolProbity protocol",
    "pair": "pairing of residues",
    "mapping": "chain mapping",
    "stride": "frame stride",
    "min_plddt": "least pLDDT",
    "min_coverage": "least share of models estimated",
    "min_best": "least best score",
    "qa_score": "estimate judged",
    "sd_table": "table of SDs",
    "ptls": "pTLS",
    "b_factor": "B-factor column",
}


def settings_text(settings: Mapping[str, object]) -> str:
    """Such as `measures = GDT_TS, lDDT; servers only = no`."""
    parts = []
    for name, value in settings.items():
        items = value if isinstance(value, list) else [value]
        texts = [("yes" if item else "no") if isinstance(item, bool) else str(item) for item in items]
        if name in ("measure", "measures"):
            texts = [BY_NAME[part].label if part in BY_NAME else part for part in ",".join(texts).split(",")]
        if any(texts):
            parts.append(f"{_WORDS.get(name, name.replace('_', ' '))} = {', '.join(texts)}")
    return "; ".join(parts)
