"""The routes: one page, and the JSON API that it uses."""

import contextlib
import importlib.metadata
import itertools
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeVar

import fastapi
import polars as pl
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import Field

from ..errors import InputError
from ..text import short_names
from . import wording
from .forms import ClustersForm, ComparisonForm, EnsembleForm, ExplanationForm, Form, ScoresForm, TargetForm
from .guard import Guard
from .job import LOG, RESULTS, Job, Kind
from .limits import Limits
from .pages import forms_page, report_page
from .queue import FullError, Queue
from .submissions import Submission

_STATIC = Path(__file__).with_name("static")
_MULTIPART = fastapi.Form(media_type="multipart/form-data")
_MOST_NOTICES = 50
AnyForm = TypeVar("AnyForm", bound=Form)


class Status(Job):
    ahead: int = Field(description="How many unfinished jobs are before this one.")
    done: int = Field(description="How far a running job is, out of `total` if that is known.")
    total: int | None
    remark: str
    notices: list[str]
    files: list[str] = Field(description="The names of the results, which are served under `files/`.")
    heading: str
    settings: dict[str, str] = Field(description="The files and options, by their labels on the page.")
    fields: dict[str, str] = Field(description="The options, by the names of their fields.")


def create_app(queue: Queue, names: Collection[str]) -> FastAPI:
    # FastAPI's documentation pages are off, because they load scripts from other hosts.
    app = FastAPI(title="foldgauge", version=importlib.metadata.version("foldgauge"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, names=names, limits=queue.limits)
    app.mount("/static", StaticFiles(directory=_STATIC, follow_symlink=True))
    html = forms_page(queue.limits)

    @app.exception_handler(InputError)
    @app.exception_handler(FullError)
    def refuse(request: Request, error: Exception) -> JSONResponse:
        full = isinstance(error, FullError)
        return JSONResponse({"detail": str(error)}, 503 if full else 400, {"Retry-After": "60"} if full else None)

    @app.exception_handler(RequestValidationError)
    def refuse_form(request: Request, error: RequestValidationError) -> JSONResponse:
        faults = {"".join(map(str, fault["loc"][1:2])): fault["msg"] for fault in error.errors()[:5]}
        detail = "; ".join(f"{name}: {fault}" for name, fault in faults.items())
        return JSONResponse({"detail": detail, "fields": faults}, 400)

    def find(identity: str) -> Job:
        if job := queue.jobs.get(identity):
            return job
        raise HTTPException(404, f"there is no such job. Jobs are deleted after {queue.limits.days:g} days")

    def finished(identity: str, *kinds: Kind) -> Job:
        job = find(identity)
        if job.state != "done" or job.kind not in kinds:
            raise HTTPException(409, f"this needs a finished job of the kind {' or '.join(kinds)}")
        return job

    def submit(kind: Kind, form: AnyForm, fill: Callable[[Submission, AnyForm], None], *builds_on: Kind) -> Job:
        if (identity := getattr(form, "job", None)) and form.files_from:
            raise InputError("give either job or files_from")
        if unknown := set(form.without) - form.uploads().keys():
            raise InputError(f"without: this form has no field for files that is called {min(unknown)[:100]}")
        earlier = finished(identity, *builds_on) if identity else find(form.files_from) if form.files_from else None
        with queue.submitting(job := Job(kind=kind, parent=earlier.id if earlier else None)) as folder:
            fill(Submission(job, folder, earlier, queue.folder / (job.parent or job.id)), form)
        return job

    def results(job: Job) -> dict[str, Path]:
        folder = queue.folder / job.id / RESULTS
        paths = sorted(folder.rglob("*")) if job.state == "done" else []
        named = {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
        return {name: path for name, path in named.items() if "/." not in f"/{name}"}

    @app.get("/", include_in_schema=False)
    @app.get("/jobs/{id}/controls", include_in_schema=False)
    def page() -> HTMLResponse:
        return HTMLResponse(html)

    @app.get("/jobs/{id}", include_in_schema=False)
    def job_page(id: str) -> HTMLResponse:
        if (job := queue.jobs.get(id)) and (report := results(job).get("report.html")):
            return report_page(report, job.id)
        return HTMLResponse(html, headers={"Cache-Control": "no-store"})

    @app.get("/api/limits")
    def limits() -> Limits:
        return queue.limits

    @app.post("/api/ensembles", status_code=202)
    def make_ensemble(form: Annotated[EnsembleForm, _MULTIPART]) -> Job:
        """Trim an ensemble, or refine an X-ray one."""
        return submit("ensemble", form, Submission.ensemble, "ensemble")

    @app.post("/api/scores", status_code=202)
    def score(form: Annotated[ScoresForm, _MULTIPART]) -> Job:
        """Score models against a target, or with error bars against an ensemble."""
        return submit("uncertainty" if form.job or form.ensemble else "scores", form, Submission.scores, "ensemble")

    @app.post("/api/comparisons", status_code=202)
    def compare(form: Annotated[ComparisonForm, _MULTIPART]) -> Job:
        """Is one of two scored models really better?"""
        return submit("comparison", form, Submission.of_chosen, "scores", "uncertainty")

    @app.post("/api/explanations", status_code=202)
    def explain(form: Annotated[ExplanationForm, _MULTIPART]) -> Job:
        """Where and why is one scored model wrong?"""
        return submit("explanation", form, Submission.of_chosen, "scores", "uncertainty")

    @app.post("/api/clusters", status_code=202)
    def cluster(form: Annotated[ClustersForm, _MULTIPART]) -> Job:
        """Compare models with each other, without a target."""
        return submit("clusters", form, Submission.clusters)

    @app.post("/api/targets", status_code=202)
    def list_contents(form: Annotated[TargetForm, _MULTIPART]) -> Job:
        """List a target's chains, ranges, assemblies and ligands in `target.json`. The job is kept for ten minutes."""
        return submit("target", form, Submission.target)

    @app.get("/api/jobs/{id}")
    def status(id: str) -> Status:
        job, notices = find(id), []
        if job.state != "failed":
            with contextlib.suppress(FileNotFoundError), (queue.folder / id / LOG).open(encoding="utf-8") as log:
                lines = itertools.islice(log, _MOST_NOTICES)
                notices = [
                    line.strip()[:2000] for line in lines if not line.endswith(f"{RESULTS}{os.sep}report.html\n")
                ]
        done, total, remark = queue.progress.get(id, (0, None, ""))
        ahead = queue.ahead(job) if job.state == "queued" else 0
        return Status(
            **dict(job),
            ahead=ahead,
            done=done,
            total=total,
            remark=remark,
            notices=notices,
            files=list(results(job)),
            heading=wording.heading(job),
            settings=wording.settings(job),
            fields=wording.fields(job),
        )

    @app.get("/api/jobs/{id}/rows")
    def rows(id: str) -> list[dict[str, Any]]:
        """Return the table of a finished scoring, comparison or clustering."""
        job = finished(id, "scores", "uncertainty", "comparison", "clusters")
        return pl.read_csv(results(job)[f"{job.kind}.tsv"], separator="\t", infer_schema_length=None).to_dicts()

    @app.get("/api/jobs/{id}/models")
    def models(id: str) -> dict[str, str]:
        """Return the models that can be compared or explained, each with its short name. Docking poses cannot."""
        table = rows(finished(id, "scores", "uncertainty").id)
        names = short_names([row["model"] for row in table])
        return {row["model"]: name for row, name in zip(table, names, strict=True) if row["matched"]}

    @app.get("/api/jobs/{id}/files/{name:path}", response_class=FileResponse)
    def download(id: str, name: str) -> FileResponse:
        if not (path := results(find(id)).get(name)):
            raise HTTPException(404, "the job has no such file")
        if name == "report.html":  # The report has a stricter policy in its head.
            return FileResponse(path, headers={"Content-Security-Policy": "frame-ancestors 'self'"})
        return FileResponse(path, filename=path.name)

    @app.post("/api/jobs/{id}/cancel")
    def cancel(id: str) -> Job:
        queue.cancel(find(id))
        return find(id)

    @app.delete("/api/jobs/{id}", status_code=204)
    def delete(id: str) -> None:
        """Cancel the job, and remove its uploads and results."""
        queue.delete(find(id))

    return app
