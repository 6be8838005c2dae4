"""The fields of every form. The page, the API's checks, a job's settings and the words in messages come from here."""

from typing import Annotated, Any, Literal, cast

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field

from ..options import Pair, Protocol, Search
from ..structure.header import Experiment

Text = Annotated[str, Field(max_length=1000)] | None
Files = list[UploadFile]


def _shown(
    label: str, hint: str = "", example: str = "", *, default: Any = None, limits: Any = None, **page: Any
) -> Any:
    """Declare a field of the page. It is under "More options" unless it is `main`, and may have `choices`.

    Of `files` it takes `one`, a `set` that is replaced as a whole, or `many`, to which a later job can add.
    """
    extra: dict[str, Any] = {"example": example, "main": False, "choices": {}, "files": ""} | page
    return Field(default, title=label, description=hint or None, json_schema_extra=extra, **(limits or {}))


def _files(label: str, hint: str, files: str, *, main: bool = False) -> Any:
    return _shown(label, hint, default=[], files=files, main=main, limits={"max_length": 1} if files == "one" else None)


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    files_from: Text = Field(default=None, description="A job whose files this one takes, so that none is sent again.")
    without: list[str] = Field(default=[], description="The fields whose files are not taken from that job.")
    names: Literal["ascii", "unicode"] = Field(default="ascii", description="The letters that file names keep.")

    @classmethod
    def shown(cls) -> dict[str, dict[str, Any]]:
        """Describe the fields of the page, with those for files first."""
        fields = {
            name: {"label": field.title, "hint": field.description, **cast(dict[str, Any], field.json_schema_extra)}
            for name, field in cls.model_fields.items()
            if field.title
        }
        return dict(sorted(fields.items(), key=lambda item: not (item[1]["files"] and item[1]["main"])))

    def uploads(self) -> dict[str, Files]:
        roles = [name for name, field in self.shown().items() if field["files"]]
        return {role: [upload for upload in getattr(self, role) if upload.filename] for role in roles}

    def options(self) -> dict[str, str]:
        """The options as the command takes them. None of them may take a path, which would name the server's files."""
        names = {name for name, field in self.shown().items() if not field["files"]} - _NOT_OPTIONS
        given = self.model_dump(include=names, exclude_none=True)
        texts = {name: f"{value:.15g}" if isinstance(value, float) else str(value) for name, value in given.items()}
        return {name.replace("_", "-"): text.strip() for name, text in texts.items() if text.strip()}


_NOT_OPTIONS = {"pdb_id", "mode", "ensemble", "a", "b", "model"}


class _Part(Form):
    chain: Text = _shown("Chains", "such as A, or R,P, or H+L,A; empty for those that the models have", main=True)
    residues: Text = _shown("Residues", "such as 12-45,60-99 or A:12-45; empty for all", main=True)


class _Assembly(Form):
    assembly: Text = _shown("Biological assembly", "its id in the file's header, usually 1")


class _Topology(Form):
    topology: Files = _files("Topology", "a PDB, mmCIF, GRO or PSF file that names a trajectory's atoms", "one")


class _Stride(Form):
    stride: int | None = _shown("Stride", "take only every so many frames, or models of a file", "1", limits={"ge": 1})


class _Pairing(Form):
    pair: Pair | None = _shown(
        "Pair residues",
        "by order suits a redesigned sequence",
        choices={"": "as fits one molecule", "order": "by order", "number": "by number", "sequence": "by sequence"},
    )
    search: Search | None = _shown("GDT search", choices={"": "as CASP's", "thorough": "thorough"})


class _Scoring(_Stride, _Pairing, _Assembly, _Part):
    mapping: Text = _shown("Chain mapping", "target:model, as in R:A,P:B; empty to have it found")
    superpose_on: Text = _shown("Superpose on", "adds the pose's RMSD after a fit on these residues, such as B:")
    ligand: Text = _shown("Ligands that count", "by name or id, as in ATP,A:301; empty for those that a model has")
    protocol: Protocol | None = _shown("MolProbity", choices={"": "as it runs today", "casp": "as it ran for CASP"})
    measures: Text = _shown("Measures", "casp, backbone, interface, nucleic, ligand, all, or names with commas")


class ScoresForm(_Topology, _Scoring):
    """Give `target` or `job`."""

    target: Files = _files("Target", "PDB or mmCIF; for an ensemble also several files or an archive", "set", main=True)
    models: Files = _files(
        "Models", "files, a zip or tar archive such as a predictor's, or an SDF of docking poses", "many", main=True
    )
    job: Text = Field(default=None, description="A finished ensemble, to score against.")
    ensemble: bool = _shown("The target is an ensemble", "score against each conformer", default=False, main=True)
    target_ligands: Files = _files("Target's ligands", "SDF, MOL or PDB files, in place of those in its file", "set")
    model_ligands: Files = _files("Models' ligands", "SDF, MOL or PDB files, such as m1_lig.sdf for m1.pdb", "set")


class ClustersForm(_Topology, _Stride, _Pairing, _Part):
    models: Files = _files("Models", "files, a trajectory, or an archive such as a predictor's", "many", main=True)
    measure: Literal["rmsd_ca", "tm_score", "gdt_ts", "lddt", "lddt_ca", "dockq"] | None = _shown(
        "Measure",
        choices={"": "CA RMSD", "tm_score": "TM-score", "gdt_ts": "GDT_TS", "lddt": "lDDT"}
        | {"lddt_ca": "CA lDDT", "dockq": "DockQ"},
        main=True,
    )
    threshold: float | None = _shown("Threshold", "two models that score this well are neighbours; 2 Å by RMSD")
    min_plddt: float | None = _shown("Lowest pLDDT", "leave out residues below this, such as 70")


class EnsembleForm(_Topology, _Stride, _Assembly, _Part):
    """Give one of `pdb_id`, `coordinates` and `job`."""

    pdb_id: Text = _shown("PDB id", "such as 2AXD or pdb_00002axd; or upload the files", main=True)
    coordinates: Files = _files("Coordinates", "PDB or mmCIF: one file, several or an archive", "set", main=True)
    reflections: Files = _files("Reflections", "for a crystal: MTZ or mmCIF", "one", main=True)
    job: Text = Field(default=None, description="A finished ensemble, to trim or to refine at further pTLS values.")
    threshold: float | None = _shown(
        "Threshold", "trim residues that differ by more than this, in Å", "3.5", limits={"gt": 0}
    )
    mode: Literal["fast", "exhaustive"] | None = _shown(
        "X-ray mode", choices={"": "fast: pTLS 0.9, or less if R-free needs it", "exhaustive": "exhaustive"}
    )
    ptls: Text = _shown("pTLS", "X-ray: values from 0 to 1, with commas")
    restraints: Files = _files("Ligand restraints", "X-ray: a CIF file", "one")
    column: Text = _shown("Data column", "X-ray: empty to have it chosen")
    free_flag: Text = _shown("Free set", "X-ray: LABEL=VALUE; empty to have it chosen")
    equilibration: float | None = _shown("Equilibration", "X-ray: in averaging times", "10", limits={"ge": 0})
    acquisition: float | None = _shown("Acquisition", "X-ray: in averaging times", "20", limits={"ge": 1})
    members: int | None = _shown("Members", "X-ray: how many to keep", "200", limits={"ge": 2, "le": 1000})


class _OfScored(_Scoring):
    job: Text = Field(default=None, description="Finished scores, whose files and options are taken.")


class ComparisonForm(_OfScored):
    """Give `job` or `files_from`."""

    a: str = _shown("Model A", default=..., limits={"max_length": 1000}, main=True, models=True)
    b: str = _shown("Model B", default=..., limits={"max_length": 1000}, main=True, models=True)
    experiment: Experiment | None = _shown(
        "Target's experiment",
        "chooses the published error bars of a single structure",
        choices={"": "as its file says", "xray": "X-ray", "nmr": "NMR"},
        main=True,
    )


class ExplanationForm(_OfScored):
    """Give `job` or `files_from`."""

    model: str = _shown("Model", default=..., limits={"max_length": 1000}, main=True, models=True)
    epsilon: float | None = _shown("Domain tolerance", "in Å; a smaller value finds more domains", "3")


class TargetForm(Form):
    target: Files = _files("Target", "", "set")


FORMS: dict[str, type[Form]] = {
    "scores": ScoresForm,
    "uncertainty": ScoresForm,
    "clusters": ClustersForm,
    "ensemble": EnsembleForm,
    "comparison": ComparisonForm,
    "explanation": ExplanationForm,
    "target": TargetForm,
}
"""The form of each kind of job."""
