"""CASP's names for models, units and groups."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from ..io.sources import without_endings

# These patterns suit Python and Polars. An `o` marks an oligomer, and a `u` the unrefined twin of a model.
_TAIL = (
    r"(?P<oligomer>o)?(?P<unrefined>(?:_[0-9]+)?u)?(?P<segment>_[0-9]+)?"
    r"(?:-(?P<domain>D[0-9]+))?(?P<late_segment>_[0-9]+)?$"
)
CASP_MODEL = (
    r"(?i)^(?P<target>[A-Z]{1,2}[0-9]{3,4}(?:s[0-9]+)?(?:v[0-9]+)?o?)TS(?P<group>[0-9]{1,4})_(?P<number>[0-9]{1,2})"
    + _TAIL
)
_TAKES_O = r"(?i)^[^H].*[0-9]$"  # T1109's oligomer is the target T1109o; a heteromer such as H1106 keeps its name
SERVER_MODEL = r"(?i)^(?P<group>.+)_TS(?P<number>[0-9]{1,2})" + _TAIL
_DOMAIN = re.compile(r"(?i)^(.+)-(D[0-9]+)$")
_REFINEMENT = re.compile(r"(?i)^(TR[0-9]{3}|R0[0-9]{3}|R10[0-9]{2})")  # From R1107 on, R stands for RNA.
_LOOKALIKES = str.maketrans("\N{HYPHEN}\N{EN DASH}\N{MINUS SIGN}", "---", "\N{ZERO WIDTH SPACE}\N{SOFT HYPHEN}")
LAST_RANKED_MODEL = 5  # CASP16 added a sixth, which its rankings leave out


class ModelName(NamedTuple):
    group: str
    number: int | None = None
    target: str | None = None
    domain: str | None = None
    is_server: bool = False


def stem(path: str) -> str:
    """A file's name without its folder and its structure ending."""
    return re.sub(r"(?i)\.ts$", "", without_endings(path.replace("\\", "/").rpartition("/")[2]))


def parse_model_name(path: str) -> ModelName:
    """`T0759TS044_1-D1` in its variants, a server's `Zhang-Server_TS1`, or else just a group's name."""
    name = stem(path)
    if found := re.match(CASP_MODEL, name):
        target = found["target"]
        if found["oligomer"] and re.match(_TAKES_O, target):
            target += "o"
        return ModelName(found["group"], int(found["number"]), target, found["domain"])
    if found := re.match(SERVER_MODEL, name):
        return ModelName(found["group"], int(found["number"]), None, found["domain"], is_server=True)
    group, domain = split_unit(name)
    return ModelName(group, domain=domain)


def parse_model_names(models: pl.Series) -> pl.DataFrame:
    """For a column: target, number and domain, whether the name is a segment's, and whether it may be ranked."""
    stems = models.str.extract(r"([^/\\]*?)(?:\.[a-zA-Z]+)*$")
    casp, server = (stems.str.extract_groups(pattern).struct.unnest() for pattern in (CASP_MODEL, SERVER_MODEL))
    part = {name: casp[name].fill_null(server[name]) for name in server.columns}
    number, target = part["number"].cast(pl.Int64), casp["target"]
    takes_o = casp["oligomer"].is_not_null() & target.str.contains(_TAKES_O)
    return pl.DataFrame(
        {
            "target": (target + "o").zip_with(takes_o, target),
            "number": number.fill_null(stems.str.extract("^([0-9]{1,2})$").cast(pl.Int64)),
            "domain": part["domain"].fill_null(stems.str.extract("(?i)-(D[0-9]+)$")),
            "segment": part["segment"].is_not_null() | part["late_segment"].is_not_null(),
            "ranked": (part["unrefined"].is_null() & (number <= LAST_RANKED_MODEL)).fill_null(True),
        }
    )


def casp_target(name: str) -> str | None:
    """A name such as `T1249v1o` without its version and the oligomer's mark; None if it is not CASP's."""
    found = re.fullmatch(r"([a-z]{1,2}[0-9]{3,4}(?:s[0-9]+)?)(?:v[0-9]+)?o?", name.lower())
    return found[1] if found else None


def part_name(unit: str, chain: str) -> str:
    """For one protein of a unit that has several."""
    return f"{unit}[{chain}]"


def whole_names(units: pl.Series) -> pl.Series:
    """Without what `part_name` adds."""
    return units.str.replace(r"\[[^\[]+\]$", "")


def split_unit(unit: str) -> tuple[str, str | None]:
    """The target and the domain, such as `D1`."""
    found = _DOMAIN.match(unit)
    return (found[1], found[2].upper()) if found else (unit, None)


def is_refinement(unit: str) -> bool:
    return bool(_REFINEMENT.match(unit))


def overlapping_units(units: Collection[str]) -> list[str]:
    """The whole targets and unions of domains (`-D12`, `-D0`) whose domains are among the units too."""
    domains: dict[str, set[str]] = {}
    for target, domain in map(split_unit, units):
        if domain and domain != "D0":
            domains.setdefault(target.lower(), set()).add(domain[1:])

    def overlaps(unit: str) -> bool:
        target, domain = split_unit(unit)
        present = domains.get(target.lower(), set())
        if domain in (None, "D0"):
            return bool(present)
        # Beside a tenth domain, D12 is the twelfth.
        digits = str(domain)[1:]
        return len(digits) > 1 and "10" not in present and bool(present & set(digits))

    return [unit for unit in units if overlaps(unit)]


def name_key(name: str) -> str:
    """The same for names that differ only in letter case, in how accents are stored, or in kinds of space or hyphen."""
    plain = name if name.isascii() else unicodedata.normalize("NFKC", name).translate(_LOOKALIKES)
    return " ".join(plain.lower().split())


def name_keys(names: pl.Series) -> pl.Series:
    distinct = names.drop_nulls().unique()
    return names.replace(distinct, pl.Series(map(name_key, distinct), dtype=pl.String))


def one_spelling(names: pl.Series) -> pl.Series:
    """Names with one key, all as the first of them is spelled."""
    distinct, first = names.drop_nulls().unique(maintain_order=True), dict[str, str]()
    spelled = pl.Series([first.setdefault(name_key(name), name) for name in distinct], dtype=pl.String)
    return names if spelled.equals(distinct) else names.replace(distinct, spelled)


def group_ids(groups: pl.Series) -> pl.Series:
    """Numbers with three digits, as CASP writes them: `43`, `43.0`, `043` and `043s` are all `043`."""
    distinct = groups.drop_nulls().unique(maintain_order=True)
    digits = distinct.str.extract(r"^0*([0-9]{1,4})(?:[sS]|[.,]0+)?$").str.zfill(3)
    return one_spelling(groups.replace(distinct, digits.fill_null(distinct)))
