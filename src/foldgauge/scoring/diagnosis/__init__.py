"""Where and how a model is wrong. It is quick enough to be done for every model of a round."""

from dataclasses import dataclass

from ...kernels.types import Ints
from ...pairing.comparison import Comparison
from .domains import EPSILON, RigidBodies, rigid_bodies
from .segments import Segment, find_segments
from .sentences import describe

REVISION = 2  # raised whenever a diagnosis changes, so that stored ones are made anew


@dataclass(frozen=True)
class Diagnosis:
    """A model's errors. Residues are given by their indices in `comparison.target.unit`.

    Attributes
    ----------
    sentences : list of str
        The summary. It names no file.
    bodies : RigidBodies
        The rigid domains with their fits and hinges.
    segments : list of Segment
        What is missing or wrong even when each domain is fitted by itself, in the order of the residues.
    """

    sentences: list[str]
    bodies: RigidBodies
    segments: list[Segment]

    @property
    def domains(self) -> Ints:
        """Each residue's rigid domain, where 0 is the largest, or -1."""
        return self.bodies.members


def diagnose(comparison: Comparison, epsilon: float = EPSILON) -> Diagnosis:
    """Diagnose a model once. A residue counts as right if its domain's fit brings it within `epsilon` Å."""
    return comparison.derived(_diagnose, epsilon)


def _diagnose(comparison: Comparison, epsilon: float) -> Diagnosis:
    polymers = comparison.receptor or comparison  # Docking poses share their receptor.
    bodies = polymers.derived(rigid_bodies, epsilon)
    segments = [] if comparison.pose else find_segments(comparison, bodies)
    return Diagnosis(describe(comparison, bodies, segments), bodies, segments)
