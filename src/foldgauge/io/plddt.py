"""Put a prediction's pLDDT into the B-factor column, where the predictor wrote it elsewhere."""

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.types import Floats, Mask
from ..structure.header import Header
from ..structure.structure import Table
from ..structure.tokens import begins_residue, record_tokens
from .confidence_arrays import read_plddt

LEAST_MEDIAN = 20.0  # Predictors give a disordered chain more, and error estimates in Å are mostly less.


def percent_factor(values: NDArray[np.floating]) -> float:
    """pLDDT is written from 0 to 1 or from 0 to 100."""
    return 1.0 if (values > 1).any() else 100.0


def is_constant(values: NDArray[np.floating]) -> bool:
    """Whether no two of the values that are not blank differ."""
    return not np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf)


def column_fault(values: NDArray[np.floating], header: Header) -> str:
    """Why the CA and C3' atoms' B-factors cannot be pLDDT, whatever else speaks for it. Empty if they can."""
    if is_constant(values) or np.isnan(values).any():
        return "is blank or constant"
    if values.min() < 0 or values.max() > 100:
        return "leaves the range 0 to 100"
    if not header.is_from_predictor and np.median(values) * percent_factor(values) < LEAST_MEDIAN:
        return "is mostly below 20, as error estimates in Å are"
    return ""


def _is_trace(records: Table) -> Mask:
    """The CA atoms of amino acids, or without any the C3' atoms. Ligands such as ATP have a C3' too."""
    is_ca = (records["name"] == b"CA") & (records["residue"] != b"CA")
    return np.asarray(is_ca if is_ca.any() else (records["name"] == b"C3'") & ~records["hetero"].astype(bool))


def with_plddt(records: Table, header: Header) -> Table:
    """The atom records with pLDDT from ModelCIF's table or the side file, unless their B-factors can be pLDDT.

    A side file is read only if the column is constant and there is no table. `may_need_plddt_file` relies on that.
    """
    if not header.states_plddt or not column_fault(records["b_factor"][_is_trace(records)], header):
        return records
    if header.has_local_metrics:
        values = _from_table(records, header)
    elif header.prediction and header.prediction.plddt_file and is_constant(records["b_factor"]):
        tokens = record_tokens(records)
        values = read_plddt(header.prediction.plddt_file, int(tokens[-1]) + 1, len(records))
        values = values if len(values) == len(records) else values[tokens]
    else:
        return records
    filled = records.copy()
    filled["b_factor"] = values * percent_factor(values)
    return filled


def _from_table(records: Table, header: Header) -> Floats:
    """Records keep no `label_seq_id`, so a chain takes the table's rows in order if all residue names agree."""
    begins = begins_residue(records)
    residues, values = records[begins], np.full(begins.sum(), np.nan)
    for label, (names, chain_values) in header.local_plddt().items():
        is_in_chain = residues["molecule"] == label.encode()
        if residues["residue"][is_in_chain].tolist() == [name.upper().encode() for name in names]:
            values[is_in_chain] = chain_values
    by_record: Floats = values[begins.cumsum() - 1]
    if np.isnan(by_record[_is_trace(records)]).any():
        raise InputError("the table ma_qa_metric_local does not give a pLDDT for each of the model's residues")
    return by_record
