"""`foldgauge measures`"""

from ..io.tables import Column, open_table
from .options import FormatOption, OutputOption, check_outputs

_COLUMNS = [
    Column(name, str) for name in ("measure", "label", "sets", "range", "better", "per_residue", "citation", "meaning")
]


def measures(*, format: FormatOption = None, output: OutputOption = None) -> None:
    """List the measures, with their scales and the sets they belong to."""
    from ..measures.catalogue import CATALOGUE, SETS

    check_outputs(output, format)
    with open_table(_COLUMNS, output, format) as add:
        for measure in CATALOGUE:
            sets = " ".join(name for name, members in SETS.items() if measure in members)
            better, local = "higher" if measure.higher_is_better else "lower", "yes" if measure.per_residue else "no"
            cells = (
                measure.name,
                measure.label,
                sets,
                measure.range_text,
                better,
                local,
                measure.citation,
                measure.meaning,
            )
            add({column.name: cell for column, cell in zip(_COLUMNS, cells, strict=True)})
