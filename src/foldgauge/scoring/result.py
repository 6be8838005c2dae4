"""One model's scores, and the tables and files made from them."""

import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..chemistry.components import UNKNOWN
from ..errors import InputError, UndefinedError
from ..io.outputs import require_replaceable
from ..io.tables import Column, Row
from ..io.writing import StructureText, structure_text
from ..kernels.types import Floats, Ints
from ..measures.assignment import NO_SHARED_LIGAND
from ..measures.catalogue import resolve
from ..measures.confidence import plddt_profile
from ..measures.gdt import CURVE_CUTOFFS, GdtFits, final_superposition, gdt_fits
from ..measures.interface_confidence import InterfaceConfidence
from ..measures.lddt import LDDT_MULTI
from ..measures.measure import PROTEIN_ONLY, Measure, Score
from ..measures.pose import POSE_RMSD
from ..measures.rmsd import ca_distances
from ..pairing.comparison import Comparison
from ..pairing.members import member_comparisons
from ..structure.polymers import Polymers
from ..structure.records import NO_B_FACTOR, ligands_beside
from .models import Batch, source_files

DISTANCE = "ca_distance"
CHAINS = Column("chains", str)
STATUS_COLUMNS = (Column("model", str), Column("status", str), Column("note", str))
_TRANSFORM = [f"r{row}{column}" if column < 4 else f"t{row}" for row in (1, 2, 3) for column in (1, 2, 3, 4)]
CURVE_COLUMNS = (
    Column("model", str),
    Column("cutoff"),
    Column("count", int),
    Column("percent"),
    *map(Column, _TRANSFORM),
)


def measure_columns(measures: Sequence[Measure]) -> list[Column]:
    return [Column(measure.name, float, measure.decimals) for measure in measures]


def score_columns(measures: Sequence[Measure]) -> list[Column]:
    return [*STATUS_COLUMNS, Column("target_length", int), Column("matched", int), *measure_columns(measures), CHAINS]


def residue_columns(measures: Sequence[Measure]) -> list[Column]:
    place = [Column("chain", str), Column("number", int), Column("insertion", str), Column("residue", str)]
    values = measure_columns([measure for measure in measures if measure.per_residue])
    return [
        Column("model", str),
        *place,
        Column("model_number", int),
        Column(DISTANCE),
        *values,
        Column("model_chain", str),
        Column("plddt", float, 2),
    ]


@dataclass(frozen=True)
class Result:
    """One model's scores, as `score_each` yields them.

    Attributes
    ----------
    model, status, note : str
        The model's name, `ok` or `error`, and the `note` of its row in the table of `score`.
    comparison : Comparison or None
        None if the model could not be scored. `note` then says why.
    scores : mapping of str to Score
        By the measure's name. An undefined measure is absent.
    reasons : mapping of str to str
        Why each undefined measure has no value.
    """

    model: str
    note: str = ""
    comparison: Comparison | None = None
    scores: Mapping[str, Score] = field(default_factory=dict)
    reasons: Mapping[str, str] = field(default_factory=dict)
    _pairs: InterfaceConfidence | None = None
    """Set only by `confidence`, for its table of chain pairs."""

    def __repr__(self) -> str:
        return f"<Result {self.row()}>"

    @property
    def status(self) -> str:
        return "error" if self.comparison is None else "ok"

    def row(self) -> Row:
        """The row of the score table."""
        row: dict[str, object] = {"model": self.model, "status": self.status, "note": self.note}
        if self.comparison is not None:
            target, matched = self.comparison.target, None if self.comparison.pose else len(self.comparison.matched)
            row |= {"target_length": len(target), "matched": matched, "members": len(target.conformers)}
            row["chains"] = target.chain_list()
        return row | {name: score.value for name, score in self.scores.items()}

    def residue_rows(self) -> list[Row]:
        """A row for each residue of the target."""
        if self.comparison is None or self.comparison.pose:
            return []
        unit, residue_map, mapping = (
            self.comparison.target.unit,
            self.comparison.residue_map,
            self.comparison.chain_mapping(),
        )
        profiles = {DISTANCE: ca_distances(self.comparison)}
        profiles |= {name: score.per_residue for name, score in self.scores.items() if score.per_residue is not None}
        profiles["plddt"] = plddt_profile(self.comparison)
        columns = {
            "model": [self.model] * len(unit),
            "chain": [unit.chain_names[chain] for chain in unit.chain],
            "number": unit.number.tolist(),
            "insertion": np.strings.decode(unit.insertion, "latin-1").tolist(),
            "residue": [unit.identify(residue)[3] for residue in range(len(unit))],
            "model_number": np.where(
                residue_map >= 0, self.comparison.model.number[residue_map], np.array(None)
            ).tolist(),
            "model_chain": [mapping[unit.chain_names[chain]] for chain in unit.chain],
        }
        columns |= {name: [None if math.isnan(v) else v for v in values.tolist()] for name, values in profiles.items()}
        rows: list[Row] = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        return [rows[at] for chain in self.comparison.target.chain_order() for at in unit.chain_residues[chain]]

    def gdt_fits(self) -> GdtFits:
        """The GDT curve: the count at each of 20 cutoffs, and the superposition behind it."""
        return gdt_fits(self.compared(), CURVE_CUTOFFS)

    def curve_rows(self) -> list[Row]:
        if self.comparison is None or self.comparison.pose:
            return []
        fits = self.gdt_fits()
        points = zip(fits.cutoffs, fits.counts.tolist(), fits.percent.tolist(), fits.transforms.tolist(), strict=True)
        names = [column.name for column in CURVE_COLUMNS]
        return [dict(zip(names, [self.model, *point, *transform], strict=True)) for *point, transform in points]

    def write_superposed(self, stem: str | os.PathLike[str], b_factor: str = DISTANCE) -> Path:
        """Write the model in the target's frame to `stem` plus `.pdb`, or `.cif` if PDB cannot hold it.

        Polymers, ligands and ions are kept. The B-factor column has `ca_distance` or a per-residue measure, and
        -1 where there is no value.
        """
        file, comparison = self.superposed(b_factor), self.compared()
        require_replaceable([f"{os.fspath(stem)}{file.ending}"], source_files([comparison.target, comparison.model]))
        return file.write(stem)

    def superposed(self, b_factor: str) -> StructureText:
        comparison = self.compared()
        model, values = comparison.model_with_ligands(), np.full(len(comparison.model), NO_B_FACTOR)
        profile = np.nan_to_num(self._profile(b_factor), nan=NO_B_FACTOR)
        values[comparison.residue_map[comparison.matched]] = profile[comparison.matched]
        if not comparison.pose:
            model = model.with_coordinates(comparison.derived(final_superposition).apply(model.coordinates))
        order = _file_order(model, comparison.file_chains)
        return structure_text(model.take(order), values[order], ligands_beside(model, model.chain_names))

    def compared(self) -> Comparison:
        """The comparison. For a model that could not be scored, this raises its error."""
        if self.comparison is None:
            raise InputError(self.note)
        return self.comparison

    def _profile(self, name: str) -> Floats:
        comparison, measure = self.compared(), profile_measure(name)
        if measure is None:
            return ca_distances(comparison)
        try:
            return np.asarray((self.scores.get(measure.name) or measure.score(comparison)).per_residue)
        except UndefinedError:
            return np.full(len(comparison.target), np.nan)


def _file_order(model: Polymers, names: Sequence[str]) -> Ints:
    """The polymers' residues, with their chains in this order. The pieces of a split chain go by their numbers."""
    places = {name: at for at, name in enumerate(names)}

    def place(residues: Ints) -> tuple[bool, int, int]:
        first = residues[0]
        name = model.chain_names[model.chain[first]]  # Joined chains are named like A+B.
        return model.kind[first] > UNKNOWN, places.get(name, places.get(name.partition("+")[0], 0)), model.number[first]

    chains = model.chain_residues[: len(model.chain_names)]
    return np.concatenate(sorted(chains, key=place) if names else chains)


def long_rows(
    batch: Batch[Result], rows_of: Callable[[Result], list[Row]], *, log_reasons: bool = False
) -> Iterator[Row]:
    """A table with several rows a model has no status, so a model that failed is logged.

    With `log_reasons`, so is the note of a model whose rows have undefined values.
    """
    for row, rows, has_reasons in batch.map(lambda result: (result.row(), rows_of(result), bool(result.reasons))):
        if row["status"] == "error":
            logging.getLogger("foldgauge").warning("%s", row["note"])
        elif log_reasons and rows and has_reasons:
            logging.getLogger("foldgauge").warning("%s: %s", row["model"], row["note"])
        yield from rows


def profile_measure(name: str) -> Measure | None:
    """The measure whose per-residue values go by this name; None for the CA distance."""
    choices = {measure.name: measure for measure in resolve("all") if measure.per_residue}
    if name.lower() not in (DISTANCE, *choices):
        raise InputError(f"{name!r} has no per-residue values; choose from {', '.join([DISTANCE, *choices])}")
    return choices.get(name.lower())


def varies(measure: Measure) -> bool:
    """Whether a measure has a value for each member of an ensemble."""
    return measure.needs_target and measure.name not in (LDDT_MULTI.name, POSE_RMSD.name)


def evaluate(name: str, comparison: Comparison, measures: Sequence[Measure], *, over_members: bool = False) -> Result:
    """Compute the measures for one paired model. Every command's scores come from here.

    With `over_members` and an ensemble as the target, a score is the mean over the members, and is undefined if it is
    undefined against any of them.
    """
    over_members = over_members and comparison.target.is_ensemble
    found: dict[str, list[Score]] = {measure.name: [] for measure in measures}
    reasons: dict[str, str] = {}
    for member in member_comparisons(comparison) if over_members else [comparison]:
        for measure in measures:
            if measure.name not in reasons and (member is comparison or varies(measure)):
                try:
                    found[measure.name].append(score := measure.score(member))
                    if not math.isfinite(score.value):
                        raise UndefinedError("the value is not finite")
                except UndefinedError as error:
                    reasons[measure.name] = str(error)
    scores = {
        measure.name: _mean(found[measure.name]) if over_members and varies(measure) else found[measure.name][0]
        for measure in measures
        if measure.name not in reasons
    }
    remarks = {name: score.remark for name, score in scores.items()}
    return Result(name, row_note(comparison.notes, remarks, reasons), comparison, scores, reasons)


def row_note(notes: Iterable[str | None], remarks: Mapping[str, str | None], reasons: Mapping[str, str]) -> str:
    """The `note` of a row of scores. Each measure has a remark, which may be empty, or a reason."""
    names = [name for name, remark in remarks.items() if remark == PROTEIN_ONLY]
    texts = [f"{remark} in {', '.join(names)}" if remark == PROTEIN_ONLY else remark for remark in remarks.values()]
    if remarks.keys() - reasons.keys():
        # Most models of a protein leave out the crystal's buffer molecules, which is not worth a note.
        reasons = {name: why for name, why in reasons.items() if why != NO_SHARED_LIGAND}
    return note_of(notes, texts, reasons)


def _mean(scores: list[Score]) -> Score:
    values = np.array([score.value for score in scores])
    return Score(float(values.mean()), None, scores[0].remark, values)


def note_of(notes: Iterable[str | None], remarks: Iterable[str | None], reasons: Mapping[str, str]) -> str:
    """A row's `note`: how the model was read and paired, the measures' remarks, and why some are undefined."""
    distinct = dict.fromkeys(reasons.values())
    undefined = [f"no {', '.join(name for name in reasons if reasons[name] == why)}: {why}" for why in distinct]
    return "; ".join(filter(None, [*notes, *dict.fromkeys(remarks), *undefined]))
