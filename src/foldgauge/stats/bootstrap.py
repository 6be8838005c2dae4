"""How sure a ranking is: paired comparisons, intervals of ranks, and tiers.

Matrices have a row for each group and a column for each unit, with NaN where a group has no value.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from ..kernels.types import Floats, Floats2, Ints, Ints2

DRAWS = 1000
CONFIDENCE = 0.95
FEWEST_UNITS = 5  # With fewer, winning every unit by chance is likelier than 5%, and a bootstrap says nothing.
MOST_RESAMPLED_UNITS = 500  # With more common units, a pair's bootstrap is replaced by its normal limit.
_TIE = 1e-9
_CELLS = 4_000_000  # A matrix of at most this many cells is made at a time.


@contextlib.contextmanager
def reproducible() -> Iterator[None]:
    """Run with BLAS on one thread, since the last digits of a matrix product depend on how it is split."""
    with threadpool_limits(1, "blas"):
        yield


@dataclass(frozen=True)
class Estimate:
    """A mean over units has a 95% t-interval and a two-sided p-value against 0. Each is NaN where undefined."""

    count: Floats
    mean: Floats
    sd: Floats

    def interval(self, lowest: float, highest: float) -> tuple[Floats, Floats]:
        """Return the interval, clipped to the possible means. The true mean is among them, so no confidence is lost."""
        with np.errstate(all="ignore"):
            counts, which = np.unique(self.count, return_inverse=True)
            half = special.stdtrit(counts - 1, (1 + CONFIDENCE) / 2)[which] * self.sd / np.sqrt(self.count)
        return np.clip(self.mean - half, lowest, highest), np.clip(self.mean + half, lowest, highest)

    @property
    def p_value(self) -> Floats:
        with np.errstate(all="ignore"):
            t = np.where((np.abs(self.mean) < _TIE) & (self.count > 1), 0, self.mean / self.sd * np.sqrt(self.count))
            return np.asarray(2 * special.stdtr(self.count - 1, -np.abs(t)))


def _estimate(count: Floats, total: Floats, squares: Floats) -> Estimate:
    with np.errstate(all="ignore"):
        mean = total / count
        sd = np.sqrt(np.maximum(squares - total * mean, 0) / (count - 1))
    return Estimate(count, mean, np.where(count > 1, sd, np.nan))


def means(values: Floats2) -> Estimate:
    count = (~np.isnan(values)).sum(axis=1).astype(float)
    return _estimate(count, np.nansum(values, axis=1), np.nansum(values**2, axis=1))


def differences(values: Floats2) -> Estimate:
    """Estimate the row's group minus the column's for each pair of groups, over their common units."""
    has = (~np.isnan(values)).astype(float)
    # Taking out each unit's level changes no difference, and keeps the sums of squares small.
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum(has.sum(axis=0), 1))
    total, squares = centred @ has.T, np.square(centred) @ has.T
    return _estimate(has @ has.T, total - total.T, squares + squares.T - 2 * centred @ centred.T)


def _resamples(rng: np.random.Generator, draws: int, units: int) -> Floats2:
    """Count how often each unit comes up in each draw with replacement."""
    picks = rng.integers(units, size=(draws, units)) + units * np.arange(draws)[:, None]
    return np.bincount(picks.ravel(), minlength=draws * units).reshape(draws, units).astype(float)


def _share_of_wins(margins: Floats2) -> Floats:
    """Return the share of positive margins along the last axis. A tie counts as half."""
    return np.asarray(((margins > _TIE).sum(axis=-1) + (margins >= -_TIE).sum(axis=-1)) / (2 * margins.shape[-1]))


def paired_wins(values: Floats2, paired: Estimate, seed: int) -> Floats2:
    """Return the share of resamples of each pair's common units in which the row's group has the higher sum."""
    with np.errstate(all="ignore"):
        limit = special.ndtr(np.where(np.abs(paired.mean) < _TIE, 0, paired.mean / paired.sd * np.sqrt(paired.count)))
    wins = np.where(paired.count > MOST_RESAMPLED_UNITS, limit, np.nan)
    first, second = np.nonzero(np.triu((paired.count >= FEWEST_UNITS) & (paired.count <= MOST_RESAMPLED_UNITS), 1))
    common = paired.count[first, second].astype(np.int64)
    for units in np.unique(common).tolist():
        # Pairs with as many common units share their draws, so that a pair's result does not depend on the others.
        weights, pairs = _resamples(np.random.default_rng([seed, units]), DRAWS, units), np.flatnonzero(common == units)
        for part in np.array_split(pairs, len(pairs) * max(DRAWS, values.shape[1]) // _CELLS + 1):
            margins = values[first[part]] - values[second[part]]
            share = _share_of_wins(margins[~np.isnan(margins)].reshape(-1, units) @ weights.T)
            wins[first[part], second[part]], wins[second[part], first[part]] = share, 1 - share
    return wins


def resampled_sums(values: Floats2, rng: np.random.Generator, draws: int) -> Floats2:
    """Return each group's sum (rows) over each resample of all units (columns). No value may be NaN."""
    units = values.shape[1]
    sizes = [len(part) for part in np.array_split(np.arange(draws), min(draws * units // _CELLS + 1, draws))]
    return np.hstack([values @ _resamples(rng, size, units).T for size in sizes])


def mean_interval(values: Floats2, seed: int) -> Floats2:
    """Return the low and the high end of a 95% interval of each row's mean.

    It is a percentile bootstrap with the wider tails of Student's t, without which few units get too narrow an
    interval. With under `FEWEST_UNITS` it is the t-interval, which the caller cuts to the scale.
    """
    estimate = means(values)
    ends = np.array(estimate.interval(-np.inf, np.inf))
    for units in np.unique(estimate.count[estimate.count >= FEWEST_UNITS]).astype(int).tolist():
        # Rows with as many units share their draws, so that a row's result does not depend on the others.
        rows = values[estimate.count == units]
        sums = resampled_sums(rows[~np.isnan(rows)].reshape(-1, units), np.random.default_rng([seed, units]), DRAWS)
        tail = special.ndtr(special.stdtrit(units - 1, (1 - CONFIDENCE) / 2) * np.sqrt(units / (units - 1)))
        ends[:, estimate.count == units] = np.quantile(sums, [tail, 1 - tail], axis=1) / units
    return np.array([np.minimum(ends[0], estimate.mean), np.maximum(ends[1], estimate.mean)])


def rate_interval(rates: Floats, count: Floats) -> Floats2:
    """Return the ends of Wilson's 95% interval. A bootstrap would give a rate of 0 or 1 an interval of no width."""
    with np.errstate(all="ignore"):
        prior = special.ndtri((1 + CONFIDENCE) / 2) ** 2 / count
        half = np.sqrt(prior * rates * (1 - rates) + prior**2 / 4)
        low, high = (rates + prior / 2 + [-half, half]) / (1 + prior)
    return np.array([np.clip(low, 0, rates), np.clip(high, rates, 1)])


def ranks(sums: Floats2) -> Ints2:
    """Rank the sums within each column, from 1 for the highest. Equal sums share the better rank."""
    return np.column_stack([1 + np.searchsorted(np.sort(-column), -column - _TIE) for column in sums.T])


def rank_interval(sums: Floats2) -> Ints2:
    """Return the low and the high end of each group's 95% interval of ranks."""
    tail, drawn = (1 - CONFIDENCE) / 2, ranks(sums)
    return np.array(
        [np.quantile(drawn, tail, axis=1, method="lower"), np.quantile(drawn, 1 - tail, axis=1, method="higher")]
    )


def wins_of(sums: Floats2, group: int) -> Floats:
    """Return, for each group, the share of the resamples in which the given one has the higher sum."""
    return _share_of_wins(sums[group] - sums)


def tiers(sums: Floats2) -> Ints:
    """Number the tiers of ranked groups. A new tier starts at a group that the leader beats in 95% of resamples."""
    leader, tier = 0, np.ones(len(sums), np.int64)
    for group in range(1, len(sums)):
        if _share_of_wins(sums[leader] - sums[group]) >= CONFIDENCE:
            leader = group
            tier[group:] += 1
    return tier
