"""Which values of pTLS are refined, and which run is chosen.

The rule is that of Li et al. 2016: take the largest pTLS at which R-free still gains on the input's, because its
members differ about as little as the crystal forms of one protein do.
"""

from collections.abc import Iterable, Iterator, Mapping

from .runs import Run

SEED_SPREAD = 0.005  # about how far another seed moves R-free
# The default tries these values in turn, each unless a run at or above it has more than this gain in R-free. It leaves
# out 1, at which the members of this variant are nearly rigid.
DEFAULT_PTLS = {0.9: 0.0, 0.8: 0.0, 0.6: -SEED_SPREAD}
EXHAUSTIVE_PTLS = (0.0, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0)  # as in Li et al. 2016


def gain(run: Run) -> float:
    """Return how much lower the ensemble's R-free is than the input's."""
    return float(run.figures["start_r_free"] - run.figures["r_free"])


def best_run(runs: Iterable[Run]) -> Run:
    """Return the run of the largest pTLS that gains, or the one with the lowest R-free if none does."""
    return max(runs, key=lambda run: (gain(run) > 0, min(gain(run), 0), run.figures["ptls"]))


def default_values(runs: Mapping[float, Run]) -> Iterator[float]:
    """Yield the next pTLS to try, while the caller adds each finished run to `runs`."""
    for ptls, enough in DEFAULT_PTLS.items():
        if not any(gain(run) > enough for value, run in runs.items() if value >= ptls):
            yield ptls
