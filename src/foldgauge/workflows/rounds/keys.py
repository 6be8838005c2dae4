"""The keys under which a round's results are stored."""

import functools
from collections.abc import Iterable
from dataclasses import replace

from ...measures.measure import Measure
from ...options import Options
from ...pairing import comparison
from ...parallel.store import digest, key_parts


def score_key(target_key: str, content: str, options: Options) -> str:
    """The key of a file's scores, from the digest of its content. Each measure's revision is in its columns' names."""
    return digest(target_key, content, f"{comparison.REVISION} {_settings(options)}")


@functools.lru_cache(maxsize=256)
def _settings(options: Options) -> str:
    settings = replace(options, model_ligands=None, topology=None, stride=1)  # These count as content.
    return " ".join(map(str, key_parts(settings)))


def result_key(revision: int, inputs: Iterable[bytes | str], measures: Iterable[Measure]) -> str:
    """The key of a result that is made from these inputs and measures. Revisions count once they have been raised."""
    revisions = {"pairing": comparison.REVISION} | {measure.name: measure.revision for measure in measures}
    return digest(str(revision), *inputs, *(f"{name}@{number}" for name, number in revisions.items() if number != 1))
