"""Each model's sketch and portrait as the store keeps them, so that a landscape needs no model to be read again."""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...measures.gdt import GDT_TS
from ...measures.lddt import LDDT
from ...measures.ligands import LIGAND
from ...measures.rmsd import RMSD_ML
from ...pairing.comparison import Comparison
from ...parallel.store import Store
from ...ranking.landscape import Sketch, sketch
from ...ranking.portraits import portrait
from ...scoring import diagnosis
from .keys import result_key

REVISION = 1
MEASURES = (GDT_TS, LDDT, RMSD_ML, *LIGAND)  # which the pictures are made from
_ARRAYS = {"curve": "<f8", "lddt": "<f8", "ca": "<f4"}


def picture_store(folder: Path) -> Store:
    return Store(folder, "pictures")


def keep_pictures(store: Store, records: list[Any]) -> None:
    """Store the `pictures` that a task's records have."""
    pictures = [picture for record in records for picture in record.get("pictures", ())]
    store.add(pl.DataFrame(pictures, {"key": str, "data": str}))


def picture_keys(key: str, index: int) -> tuple[str, str]:
    """The keys of a sketch and of a portrait, from the key of a file's scores and the model's index in it."""
    revisions = result_key(REVISION, [f"diagnosis {diagnosis.REVISION}"], MEASURES)[:8]
    return f"{key}#{index} sketch {revisions}", f"{key}#{index} portrait {revisions}"


def picture_records(key: str, index: int, comparison: Comparison) -> list[dict[str, object]]:
    """If this is called before the measures, they share its work."""
    fields = vars(sketch(comparison))
    arrays = {name: base64.b64encode(fields[name].astype(kind).tobytes()).decode() for name, kind in _ARRAYS.items()}
    values = fields | arrays, portrait(comparison)
    return [{"key": k, "data": json.dumps(value)} for k, value in zip(picture_keys(key, index), values, strict=True)]


def stored_sketch(data: str) -> Sketch:
    fields: dict[str, Any] = json.loads(data)
    fields |= {name: np.frombuffer(base64.b64decode(fields[name]), kind) for name, kind in _ARRAYS.items()}
    fields |= {"chains": tuple(fields["chains"]), "ca": fields["ca"].reshape(-1, 3)}
    return Sketch(**fields)
