"""How each form becomes a job with its files."""

import json
import shutil
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fastapi import UploadFile

from ..errors import InputError
from ..structure.header import entry_id
from ..text import abridged
from .disk import share
from .forms import ClustersForm, ComparisonForm, EnsembleForm, ExplanationForm, Form, ScoresForm, TargetForm
from .job import RESULTS, Job, file_name

_UNTRIMMED = "as given, without trimming"


@dataclass(frozen=True)
class Submission:
    """A new job, the scratch folder that gets its files, and the earlier job that it builds on."""

    job: Job
    folder: Path
    earlier: Job | None
    earlier_folder: Path

    def ensemble(self, form: EnsembleForm) -> None:
        job, earlier, uploads = self.job, self.earlier, form.uploads()
        job.options = form.options() | ({"exhaustive": "true"} if form.mode == "exhaustive" else {})
        if not (form.job and earlier):
            self._gather(form, "coordinates")
        if sum(map(bool, (form.pdb_id, job.inputs.get("coordinates") or uploads["coordinates"], form.job))) != 1:
            raise InputError("give either a PDB id or a file of coordinates")
        if "coordinates" not in job.inputs and (job.inputs or any(uploads.values())):
            raise InputError("upload the coordinates together with the reflections")
        if form.pdb_id:
            job.title = job.pdb_id = entry_id(form.pdb_id)
            job.preparation = ""
        elif form.job and earlier:
            self._continue_ensemble(form, earlier)

    def _continue_ensemble(self, form: EnsembleForm, earlier: Job) -> None:
        job = self.job
        if form.ptls and (form.threshold or not earlier.refines):
            raise InputError("further values of pTLS are for an X-ray ensemble that is not trimmed")
        if form.threshold and earlier.refines:
            return self._take_ensemble(earlier, "coordinates")
        self._inherit(earlier, earlier.inputs)
        job.pdb_id, job.origin, job.options = earlier.pdb_id, earlier.origin, earlier.options | job.options
        if runs := list(self.earlier_folder.glob(f"{RESULTS}/ptls_*")):
            for run in runs:
                shutil.copytree(run, self.folder / RESULTS / run.name, copy_function=share)
            values = [*(run.name.removeprefix("ptls_") for run in runs), form.ptls]
            job.options["ptls"] = ",".join(filter(None, values))

    def scores(self, form: ScoresForm) -> None:
        self.job.options = form.options()
        self._gather(form, "target")
        if bool(form.job) == ("target" in self.job.inputs):
            raise InputError("give either a target or a finished ensemble. Without a target, use “Cluster models”")
        self._require("models")
        if form.job and self.earlier:
            self._take_ensemble(self.earlier, "target")
        elif self.job.preparation in ("", _UNTRIMMED):
            is_prepared = self.job.inputs["target"] == ["target/ensemble.cif"]  # The name of what `ensemble` writes.
            self.job.preparation = _UNTRIMMED if form.ensemble and not is_prepared else ""

    def clusters(self, form: ClustersForm) -> None:
        self.job.options = form.options()
        self._gather(form, "models")
        self._require("models")
        self.job.title, self.job.preparation = abridged([Path(path).name for path in self.job.inputs["models"]], 2), ""

    def target(self, form: TargetForm) -> None:
        self._gather(form, "target")
        self._require("target")

    def of_chosen(self, form: ComparisonForm | ExplanationForm) -> None:
        job, earlier = self.job, self.earlier
        if not earlier or "target" not in earlier.inputs or "models" not in earlier.inputs:
            raise InputError("give the job that scored the models")
        self._inherit(earlier, earlier.inputs)
        job.chosen = [form.a, form.b] if isinstance(form, ComparisonForm) else [form.model]
        inherited = {name: value for name, value in earlier.options.items() if form.job and name != "measures"}
        job.options = inherited | form.options()

    def _require(self, role: str) -> None:
        if role not in self.job.inputs:
            raise InputError("give one or more models" if role == "models" else f"give a {role}")

    def _gather(self, form: Form, named_by: str) -> None:
        """Take the files that are kept from the earlier job, and then the uploads. One role gives the job its title."""
        uploads, fields = form.uploads(), form.shown()
        if form.files_from and self.earlier:
            replaced = [role for role in uploads if uploads[role] and fields[role]["files"] != "many"]
            self._inherit(self.earlier, uploads.keys() - {*form.without, *replaced})
        for role, files in uploads.items():
            self._store(role, files, form.names)
        if names := [(upload.filename or "")[-100:] for upload in uploads[named_by]]:
            self.job.title, self.job.preparation = abridged(names, 1), ""

    def _store(self, role: str, uploads: list[UploadFile], letters: str) -> None:
        used = {Path(path).name.lower() for path in self.job.inputs.get(role, [])}
        for upload in uploads:
            name = upload.filename or ""
            name = (
                unicodedata.normalize("NFC", name) if letters == "unicode" else name.encode("ascii", "replace").decode()
            )
            name = file_name(name)
            while name.lower() in used:  # The number goes in front, since the ending gives an archive's type.
                name = f"{len(used) + 1}_{name}"
            used.add(name.lower())
            (self.folder / role).mkdir(exist_ok=True)
            with (self.folder / role / name).open("xb") as file:  # A file that exists may be another job's too.
                shutil.copyfileobj(upload.file, file)
            self.job.inputs.setdefault(role, []).append(f"{role}/{name}")

    def _inherit(self, earlier: Job, roles: Iterable[str]) -> None:
        self.job.title, self.job.preparation = earlier.title, earlier.preparation
        for role in [role for role in earlier.inputs if role in roles]:
            shutil.copytree(self.earlier_folder / role, self.folder / role, copy_function=share)
            self.job.inputs[role] = list(earlier.inputs[role])

    def _take_ensemble(self, earlier: Job, role: str) -> None:
        summary = json.loads((self.earlier_folder / RESULTS / "summary.json").read_text())
        if not summary.get("fits", True):
            raise InputError("this ensemble fits its data worse than its input does. Try other values of pTLS first")
        (self.folder / role).mkdir()
        share(self.earlier_folder / RESULTS / "ensemble.cif", self.folder / role / "ensemble.cif")
        self.job.title, self.job.inputs[role] = earlier.title, [f"{role}/ensemble.cif"]
        step = f"refined at pTLS {summary['ptls']:g}" if earlier.refines else earlier.trimming
        self.job.preparation = ", ".join(filter(None, [earlier.preparation, *earlier.selection, step]))
