"""The options of a ranking. The commands take their flags, defaults and help from `RankingSettings`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from ..errors import InputError

if TYPE_CHECKING:
    from ..io.sheets import SheetSource

Models = Literal["first", "best"]
Method = Literal["z", "density"]
EMA_FORMULA = "0.5*pearson + 0.5*spearman + auroc + loss"


@dataclass(frozen=True)
class RankingSettings:
    formula: str | None = None
    """A preset (casp10 to casp16), a measure, or a weighted sum such as "gdt_ha + 0.2*molprobity". Default: casp11
    for single chains, casp15_multimer for complexes, and casp16_rna for nucleic acids."""
    models: Models = "first"
    """Count each group's first model, or its best."""
    method: Method = "z"
    """Measure each model against its unit's mean, as CASP does, or against the upper mode of the density."""
    servers: bool = False
    """Rank only the servers, among themselves and on all units."""
    floor: float | None = None
    """The least Z-score, which a missing model gets too. Default: -2, or the preset's."""
    units: Path | None = None
    """A table of the units to rank."""
    groups: Path | None = None
    """A table of the groups' numbers, names and kinds (human or server)."""
    classes: str | None = None
    """Rank only the units of these classes, with commas."""
    seed: int = 0
    """The seed of the bootstraps."""
    higher_is_better: str | None = None
    """Your columns in the formula for which higher is better, with commas."""
    lower_is_better: str | None = None
    """Your columns in the formula for which lower is better, with commas."""

    def __post_init__(self) -> None:
        if self.models not in ("first", "best"):
            raise InputError(f"models must be first or best, not {self.models!r}")
        if self.method not in ("z", "density"):
            raise InputError(f"method must be z or density, not {self.method!r}")
        if self.floor is not None and not -100 <= self.floor <= 0:
            raise InputError(f"the floor must be from -100 to 0, not {self.floor}")
        if self.seed < 0:
            raise InputError("the seed must not be negative")


class RankingOptions(TypedDict, total=False):
    """The fields of `RankingSettings`, as the library takes them: a table may be a data frame, and names a list."""

    formula: str | None
    models: Models
    method: Method
    servers: bool
    floor: float | None
    units: "SheetSource | Sequence[str] | None"
    groups: "SheetSource | None"
    classes: str | Sequence[str]
    seed: int
    higher_is_better: str | Sequence[str]
    lower_is_better: str | Sequence[str]
