"""When the processes that are foldgauge's own look for garbage."""

import gc


def defer_first_collection() -> None:
    """Numba's import makes very many objects that live to the end, and not searching them saves a fifth of a short run.

    Later collections must be frequent, since a target that is no longer needed refers to itself and holds large arrays.
    """
    gc.set_threshold(200_000)
    gc.callbacks.append(lambda phase, counts: gc.set_threshold(10_000))
