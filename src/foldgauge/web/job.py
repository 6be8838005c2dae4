"""A job's record. With its folder, it is all that a restarted server needs."""

import secrets
import time
import unicodedata
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from ..io.files import write_file

RECORD, RESULTS, LOG, UNPACKED = "job.json", "results", "notices.txt", "chosen"
Kind = Literal["ensemble", "scores", "uncertainty", "comparison", "explanation", "clusters", "target"]
State = Literal["queued", "running", "done", "failed", "cancelled"]
_REFINEMENT_OPTIONS = {"ptls", "exhaustive", "column", "free-flag", "equilibration", "acquisition", "members"}


class Job(BaseModel):
    """A new field needs a default, so that earlier records still open. Any other change raises `format`."""

    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(16), pattern="^[0-9a-f]{32}$")
    kind: Kind
    title: str = ""
    preparation: str = Field(default="", description="How an ensemble that is the input was trimmed or refined.")
    parent: str | None = Field(default=None, description="The job that this one was made from.")
    pdb_id: str | None = None
    origin: str | None = Field(default=None, description="The service that the entry's files came from.")
    inputs: dict[str, list[str]] = Field(default={}, description="The files by their role.")
    chosen: list[str] = Field(default=[], description="The models of a comparison or an explanation.")
    options: dict[str, str] = Field(default={}, description="The options, as the command takes them.")
    one_thread: bool = Field(default=False, description="Whether it is run again so, because it took too much memory.")
    state: State = "queued"
    message: str | None = Field(default=None, description="Why the job failed.")
    created: float = Field(default_factory=time.time, description="This and `finished` are in seconds since 1970.")
    finished: float | None = None

    @property
    def refines(self) -> bool:
        return "reflections" in self.inputs

    @property
    def options_in_force(self) -> dict[str, str]:
        """One form serves for trimming and for refining, and an entry's files decide which options apply."""
        if self.kind != "ensemble" or not self.inputs:
            return self.options
        return {name: value for name, value in self.options.items() if (name in _REFINEMENT_OPTIONS) == self.refines}

    @property
    def selection(self) -> list[str]:
        """The part of the structure that counts, in words."""
        options = self.options_in_force
        return [f"{name} {options[name]}" for name in ("assembly", "chain", "residues") if name in options]

    @property
    def trimming(self) -> str:
        return f"trimmed at {self.options.get('threshold', 3.5)} Å"

    def save(self, folder: Path) -> None:
        write_file(folder / RECORD, self.model_dump_json(indent=1).encode())


def file_name(text: str) -> str:
    """A harmless name with the letters, accents and digits of any script, which is short enough for any file system."""
    kept = "".join(c if c in ".+-" or unicodedata.category(c)[0] in "LMN" else "_" for c in text.lstrip(".")[-100:])
    return kept.encode()[-200:].decode(errors="ignore").lstrip(".") or "file"
