"""The command that does a job, in the job's folder.

Paths start with their role's folder and options are joined to their values, so no text can pass for a flag.
"""

import itertools
import sys
from pathlib import Path

from ..errors import InputError
from ..io.downloads import experiment_of
from ..io.files import unused_name
from ..io.reading import parse
from ..io.sources import ARCHIVES, Source, find_sources
from ..io.writing import mmcif_text
from ..options import Options
from ..scoring.models import Batch, with_frames
from ..structure.records import all_records
from ..structure.structure import Structure
from .job import RESULTS, UNPACKED, Job, file_name

OPTIONAL_TABLES = {"per-interface": Path(RESULTS, "interfaces.tsv"), "per-ligand": Path(RESULTS, "ligands.tsv")}


def command(job: Job) -> list[str]:
    files, output = job.inputs, [f"--output={RESULTS}"]
    if job.kind in ("scores", "uncertainty", "comparison"):
        output = [f"--output={RESULTS}/{job.kind}.tsv", f"--report={RESULTS}/report.html"]
    match job.kind:
        case "scores":
            start = ["score", _single_target(job), *files["models"]]
            output += [f"--{name}={path}" for name, path in OPTIONAL_TABLES.items()]
        case "uncertainty":
            start = ["uncertainty", as_one(job, "target"), *files["models"]]
        case "comparison":
            start = ["compare", as_one(job, "target"), *(_as_file(job, name) for name in job.chosen)]
        case "explanation":
            (name,) = job.chosen
            path, number = (name, 1) if _is_file(job, name) else _locate(job, name)[:2]
            start = ["explain", _single_target(job), path, f"--model-number={number}"]
        case "clusters":
            start = ["cluster", *files["models"]]
        case _:
            start = _ensemble(job)
    options = job.options_in_force | _file_options(job)
    return [*start, *output, *(f"--{name}={value}" for name, value in options.items())]


def as_one(job: Job, role: str) -> str:
    """The path of the role's file, or of the folder if there are several."""
    return role if len(job.inputs[role]) > 1 else job.inputs[role][0]


def _file_options(job: Job) -> dict[str, str]:
    """Stored names have no comma, and nothing that could make them a pattern."""
    roles = ["restraints"] if job.refines else ["target_ligands", "model_ligands", "topology"]
    options = {role.replace("_", "-"): ",".join(job.inputs[role]) for role in roles if role in job.inputs}
    models = job.inputs.get("models", [])
    if "model-ligands" in options and (len(models) > 1 or models[0].lower().endswith(ARCHIVES)):
        options["model-ligands"] = "model_ligands/{name}*"
    return options


def _ensemble(job: Job) -> list[str]:
    coordinates = as_one(job, "coordinates")
    first, *others = itertools.islice(find_sources(coordinates, tally={}), 2)
    experiment = None if first.trajectory_format else experiment_of(first)
    if not job.refines:
        if experiment == "xray" and not others and len(parse(first)) == 1:
            raise InputError("this is a crystal structure, so its ensemble needs the reflections. Upload them with it")
        return ["ensemble", "nmr", coordinates]
    if experiment == "nmr":
        raise InputError("this is an NMR structure, which needs no reflections. Upload it alone")
    if others:
        raise InputError("a refinement starts from one structure, and the coordinates are several files")
    return ["ensemble", "xray", _on_disk(first), *job.inputs["reflections"]]


def _single_target(job: Job) -> str:
    """An explanation takes the first file of an ensemble, as the command takes the first conformer of a file."""
    first, *others = itertools.islice(find_sources(as_one(job, "target"), tally={}), 2)
    if others and job.kind == "scores":
        raise InputError(
            "the target is several structure files. If they are the conformers of one structure, tick “The target is "
            "an ensemble”. Otherwise upload just the one to score against"
        )
    if others:
        print(f"The target is an ensemble, and only its first file is used here: {first.name}.", file=sys.stderr)
    return _on_disk(first)


def _on_disk(source: Source) -> str:
    """The path of an upload, or of a copy of an archive's member."""
    is_member = source.content is not None or source.fault
    return _written(source.name, source.stored()) if is_member else source.name


def _is_file(job: Job, name: str) -> bool:
    """Whether a model's name in the table of scores is a path that commands read: an upload, or an archive's member."""
    uploads = filter(name.startswith, job.inputs["models"])
    names = (source.name for path in uploads for source in find_sources(path, tally={}))
    return ".." not in name.split("/") and name in names  # On Windows, `..` would lead out of the archive.


def _as_file(job: Job, name: str) -> str:
    """The path of a scored model. One of a file's several models is written to a file of its own."""
    if _is_file(job, name):
        return name
    *_, model = _locate(job, name)
    return _written(f"{name}.cif", mmcif_text(all_records(model)).encode("latin-1"))


def _locate(job: Job, name: str) -> tuple[str, int, Structure]:
    """Find the upload that has a model, the model's number among those there, and the model."""
    options = Options(topology=_file_options(job).get("topology"), stride=int(job.options.get("stride", 1)))
    for path in filter(name.startswith, job.inputs["models"]):
        models = with_frames(path, options)
        found = Batch(lambda other, model: model if other == name else None, lambda *_: None, models, 1, quiet=True)
        for number, model in enumerate(found, 1):
            if model:
                return path, number, model
    raise InputError(f"{name} is not one of the job's files")


def _written(name: str, content: bytes) -> str:
    """The copy keeps the folders of its name, since they may be all that tells two models apart."""
    path = Path(UNPACKED, *map(file_name, name.split("/")[1:]))
    path.parent.mkdir(parents=True, exist_ok=True)
    used = {other.name.lower() for other in path.parent.iterdir()}
    path = path.with_name(unused_name(path.name, used)) if path.exists() else path
    path.write_bytes(content)
    return path.as_posix()
