"""Say in sentences who ranks first, how sure that is, and what it rests on."""

from typing import TYPE_CHECKING

import numpy as np

from ..kernels.types import Mask
from ..stats import bootstrap
from ..text import counted, joined

if TYPE_CHECKING:
    from .ranking import Ranking

_NAMED = 8


def winner_sentences(ranking: "Ranking", who: str = "group", unit: str = "unit") -> list[str]:
    """Return the verdict, and then what it rests on. `who` and `unit` are the words for a group and a unit.

    The verdict comes from the same resamples as the tiers, the intervals of ranks and the column `wins_all`.
    """
    table, entry = ranking.table, ranking.rules.entry
    if not table["rank"].count():
        return [f"No {who} has a rank."]
    is_first, lacks = (table["rank"] == 1).to_numpy(), table["missing"].to_numpy() > 0
    labels = table["name"].fill_null(table["group"])

    def named(chosen: Mask) -> str:
        return joined(labels.filter(chosen).to_list(), _NAMED)

    is_tie = is_first.sum() > 1
    verdict = f"{named(is_first)} {'tie for first place' if is_tie else 'ranks first'}."
    basis = f"This rests on the sums over {counted(len(ranking.units), unit)}"
    if count := table["missing"].sum():
        basis += f", in which a missing {entry} gets the floor ({count:,} in all, of {named(lacks)})"
    if is_first.all():
        return [verdict, f"{basis}."]
    if table["tier"].has_nulls():
        return [verdict, f"{basis}. It takes {bootstrap.FEWEST_UNITS} {unit}s to tell whether a lead is chance."]

    sums, subject = ranking.resampled_sums, "They" if is_tie else "It"
    is_beaten = np.all([bootstrap.wins_of(sums, at) >= bootstrap.CONFIDENCE for at in range(is_first.sum())], axis=0)
    is_rival = ~is_first & ~is_beaten
    if is_rival.any():
        verdict += f" {subject} cannot be told apart from {named(is_rival)}."
    else:
        verdict += f" {subject} {'beat' if is_tie else 'beats'} every other {who}."
    sentences = [verdict, f"{basis}. To beat a {who} is to have the higher sum in 95% of the resamples of the {unit}s."]
    if (is_lower := is_rival & (table["tier"] > 1).to_numpy()).any():
        sentences.append(f"The first tier ends at the first {who} that is beaten, so it leaves out {named(is_lower)}.")
    if lacks.any() and not is_tie:
        common = ranking.head_to_head.filter(group=table["group"][0])["wins"].to_numpy()
        wins = np.concatenate([[np.nan], common, np.full(len(table) - 1 - len(common), np.nan)])
        differs = lacks | lacks[0]
        if (ahead := differs & is_rival & (wins >= bootstrap.CONFIDENCE)).any():
            sentences.append(
                f"On only the {unit}s that both have, {named(is_first)} is clearly ahead of {named(ahead)}, "
                f"but that leaves out the missing {entry}s."
            )
        if (behind := differs & is_beaten & (wins < bootstrap.CONFIDENCE)).any():
            sentences.append(
                f"The lead over {named(behind)} rests on missing {entry}s: "
                f"it is not clear on only the {unit}s that both have."
            )
    return sentences
