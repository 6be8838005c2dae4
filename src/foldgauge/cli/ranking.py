"""The ranking options that `rank` and `assess` share, and how both print a ranking."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ..io.tables import Format, is_readable, write_frame
from ..ranking.options import RankingSettings

if TYPE_CHECKING:
    from ..ranking.ranking import Ranking


@Parameter(name="*", group="Ranking")
@dataclass(frozen=True)
class RankingFlags(RankingSettings):
    classes: Annotated[str | None, Parameter(name="--class")] = None  # Python reserves the word.


DEFAULT_FLAGS = RankingFlags()


def print_ranking(ranking: "Ranking", output: Path | None, form: Format | None) -> None:
    from ..ranking.winners import winner_sentences

    if is_readable(output, form):
        write_frame(ranking.overview(), output, form)
        logging.getLogger("foldgauge").warning("%s", " ".join(winner_sentences(ranking)))
    else:
        write_frame(ranking.table, output, form)
