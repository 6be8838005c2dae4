"""What a server allows."""

from dataclasses import dataclass

from ..errors import InputError


@dataclass(frozen=True)
class Limits:
    upload_mb: float = 100
    """The largest request, in MiB."""
    arriving_mb: float = 2000
    """The most that a request may find of other uploads that are still arriving, in MiB."""
    unpacked_mb: float = 1000
    """The largest size of one job's structures once unpacked, in MiB."""
    queue: int = 100
    """The most unfinished refinements, and also the most other unfinished jobs."""
    minutes: float = 10
    """The longest run time of any job but a refinement."""
    refinement_minutes: float = 240
    """The longest run time of a refinement."""
    days: float = 30
    """How long a finished job is kept."""
    disk_mb: float = 10_000
    """The most space that all jobs' uploads and results take together, in MiB."""
    results_mb: float = 1000
    """The most space that one job's results take, in MiB."""
    downloads_mb: float = 1000
    """The most space that the copies of downloaded PDB entries take, in MiB."""
    memory_mb: float = 2000
    """The most memory that one worker takes, in MiB."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < 1e9:
                raise InputError(f"the limit {name.replace('_', '-')} must be above 0 and under a billion")
