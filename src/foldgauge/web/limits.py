"""What a server allows."""

from dataclasses import dataclass, fields

from ..errors import InputError


@dataclass(frozen=True)
class Limits:
    upload_mb: float = 100
    """Of one request, in MiB."""
    unpacked_mb: float = 1000
    """Of one job's structures once unpacked, in MiB."""
    queue: int = 100
    """Unfinished jobs of each sort: refinements, and all others."""
    minutes: float = 10
    """Run time of any job but a refinement."""
    refinement_minutes: float = 240
    """Run time of a refinement."""
    days: float = 30
    """How long a finished job is kept."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            if not 0 < getattr(self, name) < 1e9:
                raise InputError(f"the limit {name.replace('_', '-')} must be above 0 and under a billion")
