"""The API's three forms, and how each becomes a job with its files."""

import json
import shutil
from pathlib import Path
from typing import Annotated, Literal

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field

from ..errors import InputError
from ..io.files import unused_name
from ..options import Pair
from ..structure.header import Experiment, entry_id
from .job import RESULTS, Job

Text = Annotated[str | None, Field(max_length=1000)]
# An option that takes paths must never be among these, since its text would name the server's files.
_SCORING_OPTIONS = ("measures", "chain", "residues", "assembly", "mapping", "pair", "superpose_on", "ligand")


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def options(self, *names: str) -> dict[str, str]:
        given = self.model_dump(include=set(names), exclude_none=True)
        return {name.replace("_", "-"): text for name, value in given.items() if (text := str(value).strip())}


class EnsembleForm(_Form):
    """Give one of `pdb_id`, `coordinates` and `job`."""

    pdb_id: Text = None
    coordinates: UploadFile | None = None
    reflections: UploadFile | None = None
    restraints: UploadFile | None = None
    job: Text = Field(
        default=None, description="A finished ensemble, to redo with another threshold or further pTLS values."
    )
    threshold: float | None = Field(
        default=None, gt=0, description="NMR: the largest CA or C3' distance that is kept, in Å."
    )
    mode: Literal["fast", "exhaustive"] | None = None
    ptls: Text = Field(default=None, description="X-ray: values from 0 to 1, with commas.")
    column: Text = None
    free_flag: Text = None
    equilibration: float | None = Field(default=None, ge=0)
    acquisition: float | None = Field(default=None, ge=1)
    members: int | None = Field(default=None, ge=2, le=1000)


class ScoresForm(_Form):
    """Give `target` or `job`."""

    target: UploadFile | None = None
    job: Text = Field(default=None, description="A finished ensemble, to score against.")
    models: list[UploadFile] = Field(description="Structure files, SDFs of docking poses, or archives of them.")
    ensemble: bool = Field(default=False, description="Score against each of the target's conformers, for error bars.")
    measures: Text = None
    chain: Text = None
    residues: Text = None
    assembly: Text = Field(default=None, description="The id of the target's biological assembly to build, usually 1.")
    mapping: Text = Field(default=None, description="The model's chain for some or all of the target's, as in R:A,P:B.")
    pair: Pair | None = Field(default=None, description="How residues are paired. `order` suits a redesigned sequence.")
    superpose_on: Text = Field(default=None, description="Add pose_rmsd, after a fit on these residues, such as B:.")
    ligand: Text = Field(default=None, description="The target's ligands that count, by name or id, as in ATP,A:301.")
    target_ligands: list[UploadFile] = Field(
        default=[], description="SDF, MOL or PDB files with the target's ligands, in place of those in its own file."
    )


class ComparisonForm(_Form):
    job: str = Field(description="Finished scores.")
    a: str = Field(max_length=1000, description="A model, as the scores name it.")
    b: str = Field(max_length=1000)
    experiment: Experiment | None = Field(
        default=None, description="This is needed if a single target's file does not say."
    )


def _store(job: Job, folder: Path, role: str, *uploads: UploadFile | None) -> None:
    used = set[str]()
    for upload in uploads:
        if upload and upload.filename:
            name = unused_name(upload.filename.encode("ascii", "replace").decode().lstrip(".") or "file", set())
            while name.lower() in used:  # The number goes in front, since the ending gives an archive's type.
                name = f"{len(used) + 1}_{name}"
            used.add(name.lower())
            (folder / role).mkdir(exist_ok=True)
            with (folder / role / name).open("wb") as file:
                shutil.copyfileobj(upload.file, file)
            job.inputs.setdefault(role, []).append(f"{role}/{name}")


def _inherit(job: Job, folder: Path, earlier: Job) -> None:
    """Copy the earlier job's inputs, so that either job can be deleted."""
    job.inputs, job.title = dict(earlier.inputs), earlier.title
    for role in earlier.inputs:
        shutil.copytree(_folder_of(earlier, folder) / role, folder / role)


def _folder_of(earlier: Job, folder: Path) -> Path:
    """Find the earlier job's folder from the scratch folder of the job that is being submitted."""
    return folder.parent.parent / earlier.id


def _name(upload: UploadFile | None) -> str:
    return (upload.filename or "")[-100:] if upload else ""


def fill_ensemble(job: Job, folder: Path, form: EnsembleForm, earlier: Job | None) -> None:
    if sum(map(bool, (form.pdb_id, _name(form.coordinates), earlier))) != 1:
        raise InputError("give either a PDB id or a file of coordinates")
    if not _name(form.coordinates) and (_name(form.reflections) or _name(form.restraints)):
        raise InputError("upload the coordinates together with the reflections")
    job.options = form.options("threshold", "ptls", "column", "free_flag", "equilibration", "acquisition", "members")
    if form.mode == "exhaustive":
        job.options["exhaustive"] = "true"
    if earlier and (form.threshold if earlier.refines else form.ptls):
        raise InputError("a threshold is for NMR ensembles, and pTLS for X-ray ones")
    if earlier:
        _inherit(job, folder, earlier)
        job.pdb_id, job.origin, job.options = earlier.pdb_id, earlier.origin, earlier.options | job.options
        runs = list(_folder_of(earlier, folder).glob(f"{RESULTS}/ptls_*"))
        for run in runs:
            shutil.copytree(run, folder / RESULTS / run.name)
        if runs:
            job.options["ptls"] = ",".join([*(run.name.removeprefix("ptls_") for run in runs), form.ptls or ""])
    elif form.pdb_id:
        job.title = job.pdb_id = entry_id(form.pdb_id)
    else:
        job.title = _name(form.coordinates)
        for role in ("coordinates", "reflections", "restraints"):
            _store(job, folder, role, getattr(form, role))


def fill_scores(job: Job, folder: Path, form: ScoresForm, earlier: Job | None) -> None:
    if bool(_name(form.target)) == bool(earlier):
        raise InputError("give either a target or a finished ensemble")
    job.title, job.options = _name(form.target), form.options(*_SCORING_OPTIONS)
    _store(job, folder, "target", form.target)
    _store(job, folder, "models", *form.models)
    _store(job, folder, "target_ligands", *form.target_ligands)
    if "models" not in job.inputs:
        raise InputError("give one or more models")
    if earlier:
        results = _folder_of(earlier, folder) / RESULTS
        if not json.loads((results / "summary.json").read_text()).get("fits", True):
            raise InputError("this ensemble fits its data worse than its input does. Try other values of pTLS first")
        (folder / "target").mkdir()
        shutil.copy(results / "ensemble.cif", folder / "target")
        job.title, job.inputs["target"] = earlier.title, ["target/ensemble.cif"]


def fill_comparison(job: Job, folder: Path, form: ComparisonForm, earlier: Job) -> None:
    _inherit(job, folder, earlier)
    job.chosen, job.options = [form.a, form.b], form.options("experiment")
    job.options |= {name: value for name, value in earlier.options.items() if name != "measures"}
