"""From a round's files to its scores, its ranking and its report."""

import logging
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import polars as pl
from filelock import FileLock

from ..analysis.pool import listing
from ..analysis.ranking import Ranking, RankingOptions, make_rules, rank_by
from ..analysis.sheets import SheetSource
from ..errors import InputError
from ..measures.catalogue import BY_NAME, Measures, resolve
from ..pairing.comparison import Options, Protocol, Search
from ..report.round import write_round_report
from ..table import write_frame
from .cluster import workers
from .layout import read_round
from .run import Progress, Scorer, Shard
from .store import Store

_log = logging.getLogger("foldgauge")
_RANKED_FILES = ("ranking.tsv", "head_to_head.tsv", "report.html")


@dataclass(frozen=True)
class Assessment:
    scores: pl.DataFrame = field(repr=False)
    ranking: Ranking | None
    """None for a shard."""
    not_assessed: dict[str, str]
    """Files that belong to no unit and units without models, each with the reason."""
    computed: int
    reused: int
    """How many pairs of a file and a unit were scored now, and how many were in the store."""


def assess(
    round: SheetSource,
    output: str | os.PathLike[str],
    *,
    measures: Measures = "casp",
    search: Search = "casp",
    protocol: Protocol = "current",
    threads: int | None = None,
    cluster: str | None = None,
    shard: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[RankingOptions],
) -> Assessment:
    """Score and rank a round (a folder or a manifest), and write the tables and the report into `output`.

    Only what `output` has not stored yet is computed. `cluster` is a Dask scheduler's address. `shard`, as `"2/8"`,
    only stores that share of the scores; a last run without it gathers them. The other keywords are `rank`'s.
    """
    out, chosen, settings, share = Path(output), resolve(measures), Options(search, protocol), _shard(shard)
    rules = make_rules(options, chosen)
    lacking = [name for name in rules.formula.weights if name not in [measure.name for measure in chosen]]
    if foreign := [name for name in lacking if name not in BY_NAME]:
        raise InputError(f"the formula needs {', '.join(foreign)}, which foldgauge does not compute")
    if lacking:
        _log.warning("Also scoring %s, which the formula needs.", ", ".join(lacking))
    chosen, round_ = resolve([*chosen, *lacking]), read_round(round)
    (out / "store").mkdir(parents=True, exist_ok=True)
    scorer = Scorer(round_, Store(out / "store", "scores"), chosen, settings)
    with workers(threads, cluster) as pool:
        scorer.run(pool, share, progress)
    scores, strays = scorer.table(), round_.strays
    if shard:
        return Assessment(scores, None, strays, scorer.computed, scorer.reused)

    predicted = set(scores["unit"].unique())
    strays |= {f"unit {unit.name}": "it has no models" for unit in round_.units if unit.name not in predicted}
    for reason in dict.fromkeys(strays.values()):
        _log.warning("Not assessed (%s): %s.", reason, listing([name for name in strays if strays[name] == reason]))
    if not (scores["status"] == "ok").any():
        raise InputError(f"no model could be scored{'; the first: ' + scores['note'][0] if len(scores) else ''}")
    # Two runs may share the folder, and the tables should all come from one of them.
    with FileLock(out / "store/writing.lock"):
        write_frame(scores, out / "scores.tsv")
        for name in _RANKED_FILES:
            (out / name).unlink(missing_ok=True)
        ranking = rank_by(scores, rules)
        write_frame(ranking.table, out / "ranking.tsv")
        write_frame(ranking.head_to_head, out / "head_to_head.tsv")
        write_round_report(ranking, out / "report.html", scores=scores, not_assessed=strays)
    return Assessment(scores, ranking, strays, scorer.computed, scorer.reused)


def _shard(text: str | None) -> Shard:
    found = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text or "1/1")
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"the shard must be I/N with I from 1 to N, such as 2/8, not {text!r}")
    return Shard(int(found[1]), int(found[2]))
