"""Say who got the interfaces of complexes right, by the classes of DockQ."""

from collections.abc import Sequence

import polars as pl

from ..measures.dockq import DOCKQ_CLASSES, dockq_class
from ..text import counted, joined

_RIGHT = DOCKQ_CLASSES["acceptable"]
_MARK = f"a DockQ of {_RIGHT} or more"
_NAMED = 5


def interface_verdict(names: Sequence[str], values: Sequence[float | None]) -> str:
    """Judge the models of one complex by their DockQ. The text is empty if none has one."""
    scored = [(name, value) for name, value in zip(names, values, strict=True) if value is not None]
    if not scored:
        return ""
    best, right = max(value for _, value in scored), sum(value >= _RIGHT for _, value in scored)
    leaders = [name for name, value in scored if value == best]
    subject, has = joined(leaders, _NAMED), "has" if len(leaders) == 1 else "have"
    quality = f"a DockQ of {best:.3f} ({dockq_class(best)})"
    if len(scored) == 1:
        return f"{subject} has the interface {'right' if right else 'wrong'}, with {quality}."
    if not right:
        return f"No model has the interface right. {subject} {has} the closest, with {quality}."
    return (
        f"{subject} {has} the best interface, with {quality}. "
        f"{right:,} of {len(scored):,} models {'has' if right == 1 else 'have'} it right, with {_MARK}."
    )


def class_counts(models: pl.DataFrame) -> pl.DataFrame:
    """Count each group's complexes in each class, with the best group first.

    `models` has a `group`, a `unit` and a `dockq` for every group and complex, which is null where a model is missing.
    """
    classes = pl.col("dockq").map_elements(dockq_class, pl.String)
    groups = models.with_columns(quality=classes).group_by("group", maintain_order=True)
    counts = groups.agg(
        right_interfaces=(pl.col("dockq") >= _RIGHT).sum(),
        **{f"dockq_{name}": (pl.col("quality") == name).sum() for name in reversed(DOCKQ_CLASSES)},
        without_dockq=pl.col("dockq").null_count(),
    )
    return counts.sort("right_interfaces", "dockq_high", "dockq_medium", descending=True, maintain_order=True)


def interfaces_verdict(models: pl.DataFrame, who: str = "group") -> str:
    """Say who has the most interfaces right, for the `models` that `class_counts` takes."""
    if (total := models["unit"].n_unique()) == 1:
        return interface_verdict(models["group"].to_list(), models["dockq"].to_list())
    counts, complexes = class_counts(models), f"{total:,} complexes"
    if not (most := counts["right_interfaces"][0]):
        return f"No {who} has the interface right, with {_MARK}, in any of the {complexes}."
    leaders = counts.filter(right_interfaces=most)["group"].to_list()
    text = (
        f"{joined(leaders, _NAMED)} {'has' if len(leaders) == 1 else 'each have'} the interface right, with {_MARK}, "
    )
    text += f"in {most:,} of {complexes}"
    if len(leaders) < len(counts):
        text += f", and the next {who} in {counts['right_interfaces'][len(leaders)]:,}"
    unsolved = total - models.filter(pl.col("dockq") >= _RIGHT)["unit"].n_unique()
    return f"{text}. In {counted(unsolved, 'unit')}, no {who} has it right." if unsolved else f"{text}."
