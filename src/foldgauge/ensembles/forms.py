"""Measure how much one protein or nucleic acid differs between its crystal forms, as a control for ensembles."""

import itertools
import logging
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from ..errors import InputError
from ..io.reading import parse
from ..io.sources import Source, find_sources
from ..io.tables import Column, Row, frame
from ..measures.gdt import gdt_fits
from ..pairing.residues import pair_residues
from ..pairing.structural import pair_by_structure
from ..pairing.target import Target
from ..parallel.workers import ordered_map
from ..scoring.models import as_text
from ..structure.header import Header
from ..structure.polymers import Polymers
from ..structure.structure import chain_label

SAME_MOLECULE = 0.9  # of the longer chain, paired and identical
COLUMNS = [
    Column("protein", int),
    *(Column(name, str) for name in ("a", "b", "space_group_a", "space_group_b")),
    *(Column(name, int) for name in ("forms", "aligned")),
    *(Column(name, float, 2) for name in ("gdt_ts", "min_gdt")),
    *(Column(name, str) for name in ("status", "note")),
]
_log = logging.getLogger("foldgauge")


@dataclass(frozen=True)
class _Form:
    chain: Polymers
    header: Header
    note: str


def _read(source: Source) -> _Form | Row:
    try:
        structure = parse(source)[0].structure()
        if structure.header.experiment != "xray" or not structure.header.space_group:
            raise InputError(f"{source.name}: it is no crystal structure with a space group")
    except InputError as error:
        return {"a": as_text(source.name), "status": "error", "note": as_text(str(error))}
    chain = max(structure.polymers.split(), key=lambda chain: (not chain.has_nucleotides, len(chain)))
    note = f"chain {chain_label(chain.chain_names[0])} of {as_text(source.name)}"
    return _Form(chain, structure.header, note if len(structure.polymers.chain_names) > 1 else "")


def _are_one_molecule(a: Polymers, b: Polymers) -> bool:
    least = SAME_MOLECULE * max(len(a), len(b))
    return min(len(a), len(b)) >= least and bool((pairing := pair_residues(a, b)) and pairing.identical >= least)


def _compare(forms: tuple[_Form, _Form]) -> Row:
    a, b = forms
    comparison = pair_by_structure(Target(a.chain), b.chain)
    aligned = len(comparison.matched)
    names = {"a": as_text(a.chain.name), "b": as_text(b.chain.name), "note": "; ".join(filter(None, [a.note, b.note]))}
    groups = {"space_group_a": a.header.space_group, "space_group_b": b.header.space_group, "status": "ok"}
    return names | groups | {"aligned": aligned, "gdt_ts": gdt_fits(comparison).gdt_ts * len(a.chain) / aligned}


def crystal_forms(
    structures: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *, threads: int | None = None
) -> pl.DataFrame:
    """Compare the crystal forms of each molecule, each form being its space group's best-resolved structure.

    Parameters
    ----------
    structures : path, or an iterable of paths
        Files, folders or archives of crystal structures. A structure stands for its longest protein chain, or without
        one for its longest strand.
    threads
        As in `score`.

    Returns
    -------
    polars.DataFrame
        A row for each pair of forms of one molecule, which `protein` numbers. `gdt_ts` is over the residues that a
        structural alignment pairs, and `min_gdt` is the molecule's lowest.

    Examples
    --------
    >>> import foldgauge, gemmi
    >>> entry = gemmi.read_structure("examples/round/targets/cytochrome.pdb.gz")
    >>> entry.cell = gemmi.UnitCell(40, 40, 90, 90, 90, 90)
    >>> for name, group in [("a.pdb", "P 43"), ("b.pdb", "P 21 21 21")]:
    ...     entry.spacegroup_hm = group
    ...     entry.write_pdb(name)
    >>> foldgauge.crystal_forms(["a.pdb", "b.pdb"]).select("a", "b", "gdt_ts").rows()
    [('a.pdb', 'b.pdb', 100.0)]
    """
    paths = [structures] if isinstance(structures, str | os.PathLike) else structures
    read = list(ordered_map(_read, (source for path in paths for source in find_sources(path)), threads))
    molecules: list[list[_Form]] = []
    readable = [form for form in read if isinstance(form, _Form)]
    for form in sorted(readable, key=lambda form: form.header.resolution or math.inf):
        same = next((forms for forms in molecules if _are_one_molecule(forms[0].chain, form.chain)), None)
        if same is None:
            molecules.append([form])
        elif better := [other for other in same if other.header.space_group == form.header.space_group]:
            notice = "%s is left out: %s is as well resolved or better in its space group."
            _log.warning(notice, form.chain.name, better[0].chain.name)
        else:
            same.append(form)
    rows: list[Row] = []
    for number, forms in enumerate((forms for forms in molecules if len(forms) > 1), 1):
        pairs = list(ordered_map(_compare, itertools.combinations(forms, 2), threads))
        lowest = min(pair["gdt_ts"] for pair in pairs)
        rows += [{"protein": number, "forms": len(forms), "min_gdt": lowest, **pair} for pair in pairs]
    if not rows:
        raise InputError("no molecule among the structures has two crystal forms")
    for forms in (forms for forms in molecules if len(forms) == 1):
        _log.warning("%s is its molecule's only crystal form.", forms[0].chain.name)
    return frame(COLUMNS, [*rows, *(row for row in read if not isinstance(row, _Form))])
