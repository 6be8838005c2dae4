"""Wording and names that messages and pages in all layers share."""

import itertools
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath

COMPRESSIONS = ("gz", "bz2", "xz", "zst")
_COMPRESSION = re.compile(rf"(?i)\.(?:{'|'.join(COMPRESSIONS)})(?=(?:#[0-9]+)?$)")
_WORD = re.compile(r"(?s)[\W_]?[^\W_]{1,10}|.")


WORDING = "FOLDGAUGE_WORDING"
"""The variable in which the web server gives its workers, and their processes, a JSON object of the page's words."""


def worded(text: str) -> str:
    """Text that names flags or commands, as the user should read it: on the web page, with its fields in their place.

    Pass only text from the source, never a user's. The longest phrase that has other words wins.
    """
    if not (words := json.loads(os.environ.get(WORDING, "{}"))):
        return text
    phrases = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(rf"(<code>)?({phrases})(?![\w-])(?(1)</code>)", lambda found: words[found[2]], text)


def abridged(names: Sequence[str], most: int) -> str:
    """The first `most` names with commas between them, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_names(paths: Sequence[str]) -> list[str]:
    """Give each model a distinct name: its file's name, after those folders that tell the models apart.

    A compression ending is left out unless two paths differ in nothing else. A repeated path gets a number.
    """
    plain = [_COMPRESSION.sub("", path) for path in paths]
    parts = (reversed(PurePath(path).parts) for path in (plain if len(set(plain)) == len(set(paths)) else paths))
    names = [""] * len(paths)
    for depth, level in enumerate(itertools.zip_longest(*parts, fillvalue="")):
        longer = [f"{part}/{name}".strip("/") for part, name in zip(level, names, strict=True)]
        if depth == 0 or len(set(longer)) > len(set(names)):
            names = longer
    return _numbered(names)


def cut_names(names: Sequence[str], width: int) -> list[str]:
    """Cut names to about `width` letters. The words that tell them apart always stay, so they remain distinct."""
    split = {name: tuple(_WORD.findall(name)) for name in names}
    followers = defaultdict[tuple[str, ...], set[tuple[str, ...]]](set)
    for words in split.values():
        for at in range(len(words) + 1):
            followers[words[:at]].add(words[at : at + 1])
    cut = [
        _cut(words, {at for at in range(len(words)) if len(followers[words[:at]]) > 1}, width)
        for words in split.values()
    ]
    labels = dict(zip(split, _numbered(cut), strict=True))
    return [labels[name] for name in names]


def _cut(words: Sequence[str], telling: set[int], width: int) -> str:
    """Keep the `telling` words, and then as many as fit of those that are nearest to them or to an end."""

    def joined(kept: set[int]) -> str:
        runs = itertools.groupby(range(len(words)), kept.__contains__)
        return "".join("".join(words[at] for at in run) if is_kept else "…" for is_kept, run in runs)

    def distance(at: int) -> float:
        """The word before a telling one comes first, as in `rank_1`."""
        return min(at + 1, len(words) - at, *(abs(at + 0.25 - other) for other in telling))

    if len(whole := "".join(words)) <= width:
        return whole
    kept = set(telling)
    for at in sorted(range(len(words)), key=distance):
        if {at - 1, at + 1} & {-1, *kept, len(words)} and len(joined(kept | {at})) <= width:
            kept.add(at)
    return joined(kept)


def _numbered(names: Iterable[str]) -> list[str]:
    """Add `(2)`, `(3)` and so on to repeated names."""
    counts, distinct = Counter[str](), dict[str, None]()
    for name in names:
        candidate = name
        while candidate in distinct:
            counts[name] += 1
            candidate = f"{name} ({counts[name] + 1})"
        distinct[candidate] = None
    return list(distinct)


def joined(names: Sequence[str], most: int) -> str:
    """Such as `a, b and c`, or as `abridged` if there are more than `most` names."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if 1 < len(names) <= most else abridged(names, most)
