"""One conformer of a molecular structure, as read-only tables of chains, residues and atoms."""

import itertools
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..chemistry.components import LETTERS, NAMES, PROTEINS, STANDARD_SIZES, TRACE_SLOTS, MoleculeType
from ..errors import InputError
from ..kernels.atoms import gather, slot_atoms
from ..kernels.types import Floats2, Floats3, Ints, Ints2, Mask
from ..options import Selection
from .header import Header
from .recent import Recent
from .views import Layout, LayoutView, View, shared_layout

if TYPE_CHECKING:
    import gemmi
    from biotite.structure import AtomArray

    from .ligands import Ligand
    from .polymers import Polymers

Value = TypeVar("Value")
Table = NDArray[np.void]

_NUMBERS = [(name, "i4") for name in ("chain", "number", "component", "size")]
RESIDUE = np.dtype([("name", "S8"), *_NUMBERS, ("insertion", "S1")], True)
ALTERNATE = np.dtype(
    [("atom", "i8"), ("xyz", "f8", (3,)), ("occupancy", "f4"), ("b_factor", "f4"), ("altloc", "S1")], True
)
NO_ALTERNATES = np.zeros(0, ALTERNATE)


class Chain(NamedTuple):
    name: str
    """The author's id. A second polymer chain with the id A is named `A#2`."""
    type: MoleculeType = "protein"
    label: str = ""
    """mmCIF's `label_asym_id`."""
    ligand: "Ligand | None" = None
    """If the chain is one ligand from a molfile or a separate file, that ligand as it was read, with its bonds."""

    @property
    def author_id(self) -> str:
        return re.sub("#[0-9]+$", "", self.name)


_cuts = Recent[Hashable, tuple[tuple[Chain, ...], Table, Ints]]()


@dataclass(frozen=True, eq=False, repr=False)
class Structure:
    """The heavy atoms of one model: its amino acids chain by chain, then its nucleotides, then all other residues.

    `len(structure)` and the columns `chain`, `number`, `insertion`, `kind`, `xyz`, `ca` and `sequence` are views of
    the amino acids, each of which has a CA atom. Those of `structure.polymers` go on with the nucleotides. Make a
    structure with `read_structure`, `from_arrays`, `from_biotite` or `from_gemmi`.

    Parameters
    ----------
    name : str
        The name that tables and messages show.
    chains : tuple of Chain
        Each chain's `name`, molecule `type` and mmCIF `label`.
    residues, atoms : structured arrays
        A row for each residue and each atom.
    coordinates : array of shape (atoms, 3)
        In Å, with NaN for the standard atoms that a residue lacks.
    alternates : structured array, optional
        The alternate positions that were not chosen.
    header : Header, optional
        The experiment, the crystal and the assemblies.

    Examples
    --------
    >>> import foldgauge
    >>> structure = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz")
    >>> len(structure), structure.xyz.shape, structure.sequence[:10]
    (71, (71, 14, 3), 'DYKDDDDKLK')
    """

    name: str
    chains: tuple[Chain, ...]
    residues: Table
    """The columns `name`, `number`, `insertion`, `size`, and `chain` and `component` as indices."""
    atoms: Table
    """The columns `name`, `element`, `occupancy`, `b_factor` and `altloc`. Atom k of residue r is `starts[r] + k`."""
    coordinates: Floats2
    """Of shape (atoms, 3), in Å. A residue has all its component's atoms, with NaN for those that are absent."""
    alternates: Table = field(default_factory=lambda: NO_ALTERNATES)
    """The positions that were not chosen, sorted by `atom`, with their `xyz`, `occupancy`, `b_factor` and `altloc`."""
    header: Header = field(default_factory=Header)
    _viewed: ClassVar[frozenset[MoleculeType]] = PROTEINS
    _viewed_kinds: ClassVar[int] = len(NAMES)

    if TYPE_CHECKING:
        _layout: Layout = field(init=False)

    def __post_init__(self) -> None:
        key: Any = type(self), tuple(self.chains), self.residues.tobytes()
        layout = shared_layout(key, len(self.atoms))
        vars(self).update(layout.views, _layout=layout)
        if self.coordinates.shape != (len(self.atoms), 3) or self.starts[-1] != len(self.atoms):
            raise InputError(
                f"{self.name}: its residues have {self.starts[-1]} atoms and its table of atoms {len(self.atoms)}, "
                f"but its coordinates have the shape {self.coordinates.shape}"
            )
        for table in (self.residues, self.atoms, self.coordinates, self.alternates):
            table.setflags(write=False)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(getattr(self, column.name) for column in fields(self))

    def __len__(self) -> int:
        return len(self.kind)

    def __repr__(self) -> str:
        return f"<Structure {self.name!r}: {len(self.polymers)} residues, chains {self.polymers.chain_names}>"

    def __bool__(self) -> bool:
        return True

    @staticmethod
    def from_arrays(
        coordinates: ArrayLike,
        atom_names: ArrayLike,
        residue_names: ArrayLike,
        residue_numbers: ArrayLike,
        chains: ArrayLike = "A",
        *,
        insertion_codes: ArrayLike | None = None,
        elements: ArrayLike | None = None,
        b_factors: ArrayLike | None = None,
        occupancies: ArrayLike | None = None,
        altlocs: ArrayLike | None = None,
        hetero: ArrayLike | None = None,
        name: str = "structure",
    ) -> "Structure":
        """Make a structure from columns over atoms, by the rules that apply to a file's atom records.

        Each column has a value for every atom, or is one value for all. A residue's atoms must stand together.

        Parameters
        ----------
        coordinates : array of shape (atoms, 3)
            In Å. An atom with NaN is missing.
        atom_names, residue_names : array of str
            As in the PDB, such as `CA` and `GLY`, with up to 8 characters.
        residue_numbers : array of int
        chains : array of str
            The chain ids, with up to 16 characters.
        insertion_codes, altlocs : array of str, optional
            One character each, or empty.
        elements : array of str, optional
            By default they follow from the atom names.
        b_factors, occupancies : array of float, optional
            By default NaN and 1. A model's pLDDT goes into `b_factors`.
        hetero : array of bool, optional
            True for HETATM records. This tells a free amino acid from a residue of the chain.
        name : str
            The name that tables and messages show.

        Returns
        -------
        Structure

        Raises
        ------
        InputError
            If lengths differ, a name is too long, a coordinate is infinite, or no residue has a CA or C3' atom.

        Examples
        --------
        >>> import foldgauge
        >>> trace = foldgauge.Structure.from_arrays([[0, 0, 0], [3.8, 0, 0]], "CA", ["GLY", "MSE"], [1, 2])
        >>> trace, trace.sequence
        (<Structure 'structure': 2 residues, chains ('A',)>, 'GM')
        """
        from .conversion import from_columns

        return from_columns(
            name,
            coordinates,
            atom_names=atom_names,
            residue_names=residue_names,
            residue_numbers=residue_numbers,
            chains=chains,
            insertion_codes=insertion_codes,
            elements=elements,
            b_factors=b_factors,
            occupancies=occupancies,
            altlocs=altlocs,
            hetero=hetero,
        )

    @staticmethod
    def from_biotite(atoms: "AtomArray", *, name: str = "structure") -> "Structure":
        """Make a structure from all the molecules of one Biotite model.

        Parameters
        ----------
        atoms : biotite.structure.AtomArray
            Its `box` and the annotations `b_factor`, `occupancy`, `altloc_id` and `label_asym_id` are used if it
            has them. An `AtomArrayStack` raises `InputError`.
        name : str
            The name that tables and messages show.

        Returns
        -------
        Structure

        Examples
        --------
        >>> import foldgauge, gzip
        >>> from biotite.structure.io.pdb import PDBFile
        >>> with gzip.open("examples/round/targets/kunitz.pdb.gz", "rt") as file:
        ...     atoms = PDBFile.read(file).get_structure(model=1, extra_fields=["b_factor"])
        >>> len(foldgauge.Structure.from_biotite(atoms))
        71
        """
        from .conversion import from_biotite

        return from_biotite(atoms, name)

    @staticmethod
    def from_gemmi(source: "gemmi.Structure | gemmi.Model", *, model: int = 0, name: str | None = None) -> "Structure":
        """Make a structure from all the molecules of one gemmi model.

        Parameters
        ----------
        source : gemmi.Structure or gemmi.Model
            A `gemmi.Structure` also gives its method, resolution, cell, space group and assemblies.
        model : int
            Which model of a `gemmi.Structure`, counted from 0.
        name : str, optional
            The name that tables and messages show. By default it is gemmi's.

        Returns
        -------
        Structure

        Examples
        --------
        >>> import foldgauge, gemmi
        >>> third = foldgauge.Structure.from_gemmi(gemmi.read_structure("examples/chemokine_nmr.pdb.gz"), model=2)
        >>> third.name
        'chemokine_nmr'
        """
        from .conversion import from_gemmi

        return from_gemmi(source, model, name)

    def to_biotite(self, *, alternates: bool = True) -> "AtomArray":
        """Give the heavy atoms of all molecules to Biotite, which must be installed.

        Parameters
        ----------
        alternates : bool
            Whether an atom has a row for each of its positions, as with Biotite's `altloc="all"`. If false, it has
            only the position that is scored, which is what most of Biotite's functions expect.

        Returns
        -------
        biotite.structure.AtomArray
            With `b_factor` and `occupancy`, and with `altloc_id`, `label_asym_id` and `box` if the structure has
            them. Biotite holds coordinates as 32-bit floats.

        Examples
        --------
        >>> import foldgauge
        >>> atoms = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz").to_biotite()
        >>> atoms.atom_name[:4].tolist()
        ['N', 'CA', 'C', 'O']
        """
        from .conversion import to_biotite

        return to_biotite(self, alternates)

    def to_gemmi(self) -> "gemmi.Structure":
        """Give the heavy atoms of all molecules to gemmi, with their alternate positions.

        Returns
        -------
        gemmi.Structure
            With one model and this structure's header, ready to be written as PDB or mmCIF.

        Examples
        --------
        >>> import foldgauge
        >>> entry = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz").to_gemmi()
        >>> entry[0][0][0].name
        'ASP'
        """
        from .conversion import to_gemmi

        return to_gemmi(self)

    def select(self, *, chain: str | None = None, residues: str | None = None) -> Self:
        """Cut the structure by the text that `Target` takes.

        Parameters
        ----------
        chain : str, optional
            The author's ids of polymer chains, as in `"R,P"`. Other molecules stay if they have one of these ids.
        residues : str, optional
            Ranges of the author's numbers, as in `"12-45,60-99"` or `"R:30-130,P:7-36"`. Only polymers stay.

        Returns
        -------
        Structure
            With the same name and header.

        Raises
        ------
        InputError
            If the structure lacks a chain, or has none of the residues.

        Examples
        --------
        >>> import foldgauge
        >>> structure = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz")
        >>> structure.select(residues="1-3,10").number.tolist()
        [1, 2, 3, 10]
        """
        from .selection import residue_mask, with_chains

        chosen = Selection(chain=chain, residues=residues)
        whole = self if chosen.chain is None else with_chains(self, chosen.chain)
        return whole if chosen.residues is None else whole.take(residue_mask(whole.polymers, chosen.residues, False))

    @property
    def layout_key(self) -> Hashable:
        """It is equal for structures of one class that have the same `chains` and `residues`."""
        return self._layout.key

    def derived_of_layout(self, function: Callable[[Self], Value]) -> Value:
        """Return `function(self)`, which may use only `chains`, `residues` and their views, and may be shared."""
        derived = self._layout.derived
        return derived[function] if function in derived else derived.setdefault(function, function(self))  # type: ignore[no-any-return]

    @LayoutView
    def starts(self) -> Ints:
        """Each residue's first atom, and at the end the number of atoms."""
        starts = np.zeros(len(self.residues) + 1, np.int64)
        np.add.accumulate(self.residues["size"], out=starts[1:])
        return starts

    @LayoutView
    def atom_residues(self) -> Ints:
        """Each atom's residue."""
        return np.arange(len(self.residues)).repeat(self.residues["size"])

    @LayoutView
    def is_standard(self) -> Mask:
        """Whether each atom is one of its component's, and no further one such as OXT or a ligand's atom."""
        ends = self.starts[:-1] + STANDARD_SIZES[self.residues["component"]]
        return np.asarray(np.arange(len(self.atoms)) < ends[self.atom_residues])

    @LayoutView
    def chain_names(self) -> tuple[str, ...]:
        """The names of the protein chains."""
        return tuple(chain.name for chain in self.chains if chain.type in self._viewed)

    @LayoutView
    def kind(self) -> Ints:
        components = self.residues["component"].astype(np.int64)
        return components if components[-1] < self._viewed_kinds else components[components < self._viewed_kinds]

    @LayoutView
    def chain(self) -> Ints:
        """An index into `chain_names`."""
        return self.residues["chain"][: len(self)].astype(np.int64)

    @LayoutView
    def number(self) -> Ints:
        """The author's residue number."""
        return self.residues["number"][: len(self)].astype(np.int64)

    @LayoutView
    def insertion(self) -> NDArray[np.bytes_]:
        return self.residues["insertion"][: len(self)].copy()

    @LayoutView
    def slots(self) -> Ints2:
        """For each amino acid the atom in each of 14 slots, or -1 where its kind has no such slot."""
        return slot_atoms(self.starts, self.kind[self.kind < len(NAMES)], STANDARD_SIZES)

    @View
    def xyz(self) -> Floats3:
        """Of shape (amino acids, 14, 3), with NaN where a slot has no atom."""
        return self.in_slots(self.coordinates)

    @LayoutView
    def ca_atoms(self) -> Ints:
        return np.asarray(self.starts[: len(self)] + TRACE_SLOTS[self.kind])

    @View
    def ca(self) -> Floats2:
        return gather(self.coordinates, self.ca_atoms)

    @property
    def sequence(self) -> str:
        return "".join(LETTERS[kind] for kind in self.kind)

    def in_slots(self, coordinates: Floats2) -> Floats3:
        """Arrange coordinates of this structure's atoms like `xyz`."""
        return gather(coordinates, self.slots.ravel()).reshape(*self.slots.shape, 3)

    def label(self, residue: int) -> str:
        """A residue as people write it, such as `HIS87`."""
        _, number, insertion, name = self.identify(residue)
        return f"{name}{number}{insertion}"

    def identify(self, residue: int) -> tuple[str, int, str, str]:
        """A residue's chain, number, insertion code and name. A modified amino acid goes by its parent's name."""
        name, chain, number, component, _, insertion = self.residues[residue].item()
        name = NAMES[component] if component < len(NAMES) else name.decode("latin-1")
        return self.chains[chain].name, number, insertion.decode("latin-1"), name

    def atoms_of(self, residues: Ints) -> Ints:
        """The atoms of these residues, in their order."""
        return index_ranges(self.starts[residues], self.starts[residues + 1])

    def take(self, residues: Ints | Mask | slice) -> Self:
        """The structure cut to these residues. A slice chooses among the first `len(self)`.

        The residues of a chain must stay together, the amino acids in front, and the nucleotides next.
        """
        chosen = np.arange(len(self))[residues] if isinstance(residues, slice) else np.asarray(residues)
        kept: Ints = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64, copy=False)
        key, alternates = (self.layout_key, kept.tobytes()), self.alternates
        chains, table, atoms = _cuts.get(key) or _cuts.put(key, self._cut(kept), len(self.atoms))
        if len(alternates):
            first, last = alternates["atom"].searchsorted([atoms, atoms + 1])
            alternates = alternates.take(index_ranges(first, last))
            alternates["atom"] = np.repeat(np.arange(len(atoms)), last - first)
        coordinates = self.coordinates.take(atoms, axis=0)
        return type(self)(self.name, chains, table, self.atoms.take(atoms), coordinates, alternates, self.header)

    def _cut(self, kept: Ints) -> tuple[tuple[Chain, ...], Table, Ints]:
        """The chains, the residues and the indices of the atoms that `take` keeps."""
        table, begins = self.residues.take(kept), np.ones(len(kept), bool)
        begins[1:] = table["chain"][1:] != table["chain"][:-1]
        chains = tuple(self.chains[index] for index in table["chain"][begins].tolist())
        table["chain"] = begins.cumsum() - 1
        return chains, table, self.atoms_of(kept)

    def with_coordinates(self, coordinates: Floats2) -> Self:
        """The same atoms in other places, without alternate positions."""
        return replace(self, coordinates=np.array(coordinates, np.float64, order="C"), alternates=NO_ALTERNATES)

    def conformer(self, altloc: bytes) -> Self:
        """The atoms at the positions with this alternate location id or with none.

        A residue that lacks the id keeps its standard atoms, so that the bonds through it stay.
        """
        rows, coordinates = self.atoms.copy(), self.coordinates.copy()
        alternates = self.alternates[np.isin(self.alternates["altloc"], [b"", altloc])][::-1]
        holders = [*np.flatnonzero(rows["altloc"] == altloc), *alternates["atom"][alternates["altloc"] == altloc]]
        has_id = np.isin(self.atom_residues, self.atom_residues[holders])
        displaced = ~np.isin(rows["altloc"], [b"", altloc]) & (has_id | ~self.is_standard)
        coordinates[displaced], alternates = np.nan, alternates[displaced[alternates["atom"]]]
        coordinates[alternates["atom"]] = alternates["xyz"]
        for column in ("occupancy", "b_factor", "altloc"):
            rows[column][alternates["atom"]] = alternates[column]
        return replace(self, atoms=rows, coordinates=coordinates, alternates=NO_ALTERNATES)

    @LayoutView
    def chain_residues(self) -> list[Ints]:
        """The residues of each of `chains`."""
        bounds = self.residues["chain"].searchsorted(np.arange(len(self.chains) + 1)).tolist()
        return list(itertools.starmap(np.arange, itertools.pairwise(bounds)))

    @View
    def polymers(self) -> "Polymers":
        """The same structure, whose length and columns cover its nucleotides too, with C3' in the place of CA."""
        from .polymers import Polymers

        return Polymers(
            self.name, self.chains, self.residues, self.atoms, self.coordinates, self.alternates, self.header
        )


def index_ranges(starts: Ints, stops: Ints) -> Ints:
    """The numbers from each start up to its stop, joined."""
    sizes = stops - starts
    ends = sizes.cumsum()
    return np.asarray((stops - ends).repeat(sizes) + np.arange(ends[-1] if len(ends) else 0))


def chain_label(name: str) -> str:
    return name or "(blank)"
