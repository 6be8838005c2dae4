"""Read an MTZ or structure-factor mmCIF file, and choose its amplitudes and its free set."""

import re
import tempfile
from pathlib import Path

import gemmi
import numpy as np

from ..errors import InputError
from ..io.sources import Source
from ..kernels.types import Floats, Mask
from ..text import worded
from .intensities import expected_intensities, french_wilson, l_statistic
from .reflections import Reflections

TWINNED_L = 0.44  # the L statistic of a twin fraction of about 0.15
FEWEST_FREE, LARGEST_FREE_SHARE = 50, 0.3
MAX_REFLECTIONS = 5_000_000
# These are MTZ's types for a value and its sigma, in order of preference. The last two come as Friedel pairs.
_OBSERVED = {"F": "Q", "J": "Q", "G": "L", "K": "M"}
_USUAL_NAMES = ("FP", "FOBS", "F-OBS", "F", "FMEAN", "IMEAN", "IOBS", "I-OBS", "I")
_CALCULATED = re.compile(r"(?i)^(FC|F-?MODEL|FWT|DELFWT|2?FOFCWT)")
_FREE_NAMES = re.compile(r"(?i)free|^test|^flag")
_STATUS = "status"
_TEST_RANGE, _LEAST_SIGNAL = (10.0, 2.0), 3.0  # Å, and a shell's mean I/sigma, for the twinning test


def read_reflections(source: Source, column: str | None = None, free_flag: str | None = None) -> Reflections:
    """`column` names the amplitudes or intensities, and `free_flag` is `LABEL`, `VALUE` or `LABEL=VALUE`."""
    mtz, name = _table(source), source.name
    if not mtz.cell.is_crystal() or not mtz.cell.volume > 0 or mtz.spacegroup is None:
        raise InputError(f"{name}: it has no unit cell or space group")
    if len(mtz.batches):
        raise InputError(f"{name}: the reflections are unmerged; merge them first")
    if not 0 < mtz.nreflections <= MAX_REFLECTIONS or not (np.abs(np.asarray(mtz.array)[:, :3]) < 2000).all():
        raise InputError(
            f"{name}: it has {mtz.nreflections:,} reflections, and needs 1 to {MAX_REFLECTIONS:,} with usable indices"
        )
    mtz.ensure_asu()
    values, sigmas, labels, squared = _observations(mtz, name, column)
    hkl, operations = mtz.make_miller_array(), mtz.spacegroup.operations()
    measured = np.isfinite(values) & (sigmas > 0 if squared else values > 0) & hkl.any(axis=1)
    usable = np.flatnonzero(measured & ~operations.systematic_absences(hkl))
    usable = usable[np.unique(hkl[usable], axis=0, return_index=True)[1]]
    hkl, values, sigmas = np.ascontiguousarray(hkl[usable]), values[usable], np.nan_to_num(sigmas[usable])
    free, flag = _free_set(mtz, name, free_flag, usable)
    d = mtz.cell.calculate_d_array(hkl).astype(float)
    epsilon = operations.epsilon_factor_without_centering_array(hkl).astype(float)
    centric = np.asarray(operations.centric_flag_array(hkl), bool)
    if squared:
        values, sigmas = french_wilson(values, sigmas, expected_intensities(values, epsilon, d), centric)
    intensities, signal = values**2 / epsilon, values / np.maximum(2 * sigmas, 1e-9)
    _refuse_twin(name, hkl[~centric], intensities[~centric], signal[~centric], d[~centric])
    what = f"intensities {labels}, by French-Wilson" if squared else f"amplitudes {labels}"
    choice = f"{len(hkl):,} reflections to {d.min():.2f} Å: {what}; free set {flag} ({free.mean():.1%})"
    return Reflections(mtz.cell.parameters, mtz.spacegroup.xhm(), hkl, values, free, choice)


def _table(source: Source) -> gemmi.Mtz:
    data = source.read()
    try:
        if not data.startswith(b"MTZ "):
            blocks = [block for block in gemmi.as_refln_blocks(gemmi.cif.read_string(data)) if block]
            if not blocks:
                raise ValueError("it has no refln loop")
            if not blocks[0].cell.is_crystal() or blocks[0].spacegroup is None:
                raise InputError(f"{source.name}: it has no unit cell or space group")
            return _converted(blocks[0])
        with tempfile.TemporaryDirectory() as folder:  # gemmi reads MTZ only from a file.
            Path(folder, "reflections.mtz").write_bytes(data)
            return gemmi.read_mtz_file(str(Path(folder, "reflections.mtz")))
    except InputError:
        raise
    except (RuntimeError, ValueError, IndexError, OverflowError, MemoryError, OSError) as error:
        cause = re.sub(r":? ?\S*reflections\.mtz", "", str(error))[:100]
        raise InputError(f"{source.name}: it is not a readable MTZ or structure-factor mmCIF file ({cause})") from None


def _converted(block: gemmi.ReflnBlock) -> gemmi.Mtz:
    """Convert to MTZ, and keep the free set of `_refln.status`, which gemmi drops if there are also numbered flags."""
    mtz = gemmi.CifToMtz().convert_block_to_mtz(block)
    if status := block.block.find_values("_refln.status"):
        marks = [{"f": 1, "o": 0}.get(status.str(row).lower(), np.nan) for row in range(len(status))]
        mtz.add_column(_STATUS, "I").array[:] = marks
    return mtz


def _observations(mtz: gemmi.Mtz, name: str, wanted: str | None) -> tuple[Floats, Floats, str, bool]:
    """Return the values, their sigmas, their columns' labels, and whether they are intensities."""
    columns, table = list(mtz.columns), np.asarray(mtz.array, float)
    types = "".join(column.type for column in columns) + "  "
    candidates = [at for at in range(len(columns)) if types[at] in _OBSERVED and np.isfinite(table[:, at]).any()]
    if wanted:
        chosen = [at for at in candidates if columns[at].label.lower() == wanted.split(",")[0].strip().lower()]
    else:
        chosen = [at for at in candidates if not _CALCULATED.match(columns[at].label)]
        chosen = [
            at for at in chosen if types[at + 1] == _OBSERVED[types[at]] or columns[at].label.upper() in _USUAL_NAMES
        ]
        chosen.sort(key=lambda at: (list(_OBSERVED).index(types[at]), columns[at].label.upper() not in _USUAL_NAMES))
    if not chosen:
        offered = ", ".join(columns[at].label for at in candidates) or "none"
        raise InputError(
            f"{name}: it has no column {wanted or 'of amplitudes or intensities'}; "
            f"{worded('--column')} takes one of: {offered}"
        )
    at = chosen[0]
    has_sigma, squared = types[at + 1] == _OBSERVED[types[at]], types[at] in "JK"
    if squared and not has_sigma:
        raise InputError(f"{name}: the intensities {columns[at].label} have no sigmas")
    mates = [at, at + 2] if types[at] in "GK" and types[at + 2 : at + 4] == types[at : at + 2] else [at]
    values = table[:, mates]
    sigmas = table[:, [mate + 1 for mate in mates]] if has_sigma else np.zeros_like(values)
    # An unmeasured mate is NaN, or in some files 0 with a sigma of 0.
    measured = np.isfinite(values) & ((sigmas > 0) | (values != 0))
    count = np.where(measured.any(axis=1), measured.sum(axis=1), np.nan)
    mean = np.where(measured, values, 0).sum(axis=1) / count
    error = np.sqrt(np.where(measured, sigmas**2, 0).sum(axis=1)) / count
    return mean, error, " and ".join(columns[mate].label for mate in mates), squared


def _free_set(mtz: gemmi.Mtz, name: str, wanted: str | None, usable: np.ndarray) -> tuple[Mask, str]:
    """Choose the free set. Of two flag values the rarer marks it, as in CNS and Phenix. Of more, 0 does, as in CCP4.

    An mmCIF file's status overrules that guess, since it states which reflections the model's refinement left out.
    """
    found = re.fullmatch(r"\s*(?:(?P<label>.*?[A-Za-z].*?)\s*(?:=\s*|$))?(?P<value>-?[0-9]{1,9})?\s*", wanted or "")
    if not found:
        raise InputError(f"{worded('--free-flag')} must be LABEL, VALUE or LABEL=VALUE, not {wanted!r}")
    flags = [column for column in mtz.columns if column.type == "I"]
    label = (found["label"] or "").lower()
    chosen = [
        column for column in flags if (column.label.lower() == label if label else _FREE_NAMES.search(column.label))
    ]
    if not chosen:
        offered = (
            f"; choose with {worded('--free-flag')} from: {', '.join(column.label for column in flags)}"
            if flags
            else ""
        )
        raise InputError(f"{name}: it has no free set (no column of R-free flags){offered}")
    marks = np.asarray(chosen[0].array)[usable]
    values, counts = np.unique(marks[marks >= 0], return_counts=True)
    value = int(found["value"]) if found["value"] else int(values[counts.argmin()]) if len(values) == 2 else 0
    free, flag = marks == value, f"{chosen[0].label} = {value}"
    if not wanted and (status := mtz.column_with_label(_STATUS)):
        stated = np.asarray(status.array)[usable]
        if (stated == 1).sum() >= FEWEST_FREE and (stated == ~free).any():
            free, flag = stated == 1, f"{_STATUS} = f"
    if not FEWEST_FREE <= free.sum() <= LARGEST_FREE_SHARE * len(free):
        raise InputError(
            f"{name}: it has no free set, since {flag} marks {free.sum():,} of {len(free):,} reflections; "
            f"it needs {FEWEST_FREE} or more and at most {LARGEST_FREE_SHARE:.0%}; see {worded('--free-flag')}"
        )
    return free, flag


def _refuse_twin(name: str, hkl: np.ndarray, intensities: Floats, signal: Floats, d: Floats) -> None:
    """Noise also evens out intensities, so only shells with a clear signal are tested."""
    shells = np.array_split(np.argsort(-d), 20)
    clear = [
        shell
        for shell in shells
        if len(shell) and signal[shell].mean() > _LEAST_SIGNAL and d[shell].max() > _TEST_RANGE[1]
    ]
    tested = np.concatenate(clear) if clear else np.zeros(0, int)
    tested = tested[d[tested] < _TEST_RANGE[0]]
    statistic = l_statistic(hkl[tested], intensities[tested])
    if statistic is not None and statistic < TWINNED_L:
        raise InputError(
            f"{name}: the crystal is twinned (the L-test gives {statistic:.3f}, where 0.5 is untwinned and 0.375 "
            "a perfect twin), and twinned data cannot be refined"
        )
