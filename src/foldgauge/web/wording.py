"""What the page says: in place of flags and commands, and of a job's settings."""

from pathlib import PurePosixPath

from ..text import abridged
from .forms import FORMS
from .job import Job

_FIELDS = {name: field for form in FORMS.values() for name, field in form.shown().items()}
_FLAGS = {f"--{name.replace('_', '-')}": f"“{field['label']}”" for name, field in _FIELDS.items()}
WORDS = _FLAGS | {
    "give --pair order": f"set {_FLAGS['--pair']} to “by order”",
    "them with --pair order": f"them by setting {_FLAGS['--pair']} to “by order”",
    "--experiment xray or nmr": _FLAGS["--experiment"],
    "--exhaustive": f"The exhaustive {_FLAGS['--mode']}",
    "--per-interface": "the download interfaces.tsv",
    "--per-ligand": "the download ligands.tsv",
    "--model-number": "“Edit and run again”",
    "run <code></code>": "use “Explain a model” at the top of the job's page.<code hidden></code>",
    " in this page's folder": ", after you have downloaded it and both structures into one folder",
    "run again with fewer --threads": "send less",
    "pip install": "the server's operator can add",
    "Give it to `foldgauge score` as a model of": f"Upload it under {_FLAGS['--models']} as",
    "`foldgauge align` compares different": "this page does not compare different",
    "`foldgauge uncertainty` uses all": f"tick {_FLAGS['--ensemble']} to use all",
    "`foldgauge ensemble nmr` removes": "“Make an ensemble” removes",
    "`foldgauge compare` can use": "after plain scores, “Compare two models” can use",
    "run <code>foldgauge uncertainty ensemble.cif MODEL...</code>": "use “Score models against it”.",
}
"""The page's words for those of the command line, as `text.worded` takes them."""

_HEADINGS = {
    "ensemble": "Ensemble of",
    "scores": "Scores against",
    "uncertainty": "Error bars against",
    "comparison": "Two models of",
    "explanation": "Explanation of {} against",
    "clusters": "Clusters of",
    "target": "Chains of",
}


def heading(job: Job) -> str:
    """Name the job by its target, and by what was done to that."""
    start = _HEADINGS[job.kind].format(*(PurePosixPath(name).name for name in job.chosen))
    parts = [f"{start} {job.title}", job.preparation, *job.selection]
    if job.kind == "ensemble" and job.inputs and not job.refines:
        parts.append(job.trimming)
    return ", ".join(filter(None, parts))


def fields(job: Job) -> dict[str, str]:
    """The values that the job's form had."""
    values = {name.replace("-", "_"): value for name, value in job.options.items()}
    if values.pop("exhaustive", None):
        values["mode"] = "exhaustive"
    if job.kind == "uncertainty":
        values["ensemble"] = "true"
    if job.pdb_id:
        values["pdb_id"] = job.pdb_id
    return dict(zip(("model",) if job.kind == "explanation" else ("a", "b"), job.chosen, strict=False)) | values


def settings(job: Job) -> dict[str, str]:
    """The job's files, and the options that it was given, by the labels of their fields."""
    values = {
        role: abridged([PurePosixPath(path).name for path in paths], 3)
        for role, paths in sorted(job.inputs.items(), key=lambda item: item[0] != "target")
        if not (role == "models" and job.chosen)
    }
    for name, value in fields(job).items():
        text = value.removeprefix("models/") if _FIELDS[name].get("models") else value
        values[name] = "yes" if name == "ensemble" else _FIELDS[name]["choices"].get(value, text)
    for flag in job.options.keys() - job.options_in_force.keys():
        use = "a refinement" if job.refines else "trimming"
        values["mode" if flag == "exhaustive" else flag.replace("-", "_")] += f" (not used in {use})"
    return {_FIELDS[name]["label"]: value for name, value in values.items()}
