"""The tables of a structure hold every molecule of a file."""

import pickle
import tracemalloc

import gemmi
import numpy as np
import pytest
from samples import ENSEMBLE, MODEL, TARGET, atom_lines, number, put, save

import foldgauge
from foldgauge import InputError, read_structure
from foldgauge.chemistry.components import COMPONENTS

LINES = atom_lines(MODEL)


def record(name, residue, chain, number, x, altloc=" ", occupancy=1.0):
    place = f"{name:<4}{altloc}{residue:>3} {chain}{number:4}"
    return f"HETATM    1 {place}    {x:8.3f}{90:8.3f}{90:8.3f}{occupancy:6.2f} 20.00"


def present(structure, residue):
    atoms = structure.atoms_of(np.array([residue]))
    return [name.decode() for name in structure.atoms["name"][atoms][~np.isnan(structure.coordinates[atoms, 0])]]


def test_every_kind_of_molecule_is_kept(tmp_path):
    serine = next(number(line) for line in LINES if line[17:20] in ("SER", "THR"))
    lines = [
        put(line, 18, {"SER": "SEP", "THR": "TPO"}[line[17:20]]) if number(line) == serine else line for line in LINES
    ]
    last = max(at for at, line in enumerate(lines) if number(line) == serine)
    lines[last + 1 : last + 1] = [put(lines[last], 13, name) for name in (" P  ", " O1P", " HA ")]
    others = [record(" O", "HOH", "W", 1, 0), record(" H1", "HOH", "W", 1, 1), record(" O", "HOH", "W", 1, 5)]
    others += [record("ZN", "ZN", "Z", 1, 10), *(record(" C", "UNL", "L", 1, 20 + 1.5 * at) for at in range(3))]
    others += [record(name, "DC", "N", 1, 30 + at) for at, name in enumerate([" O1P", " C3*", " O2", " O3*"])]
    others += [record(name, "5CM", "N", 2, 34.6 + at) for at, name in enumerate([" P", " C3'", " C2'", " C1'", " CM5"])]
    structure = read_structure(save(tmp_path / "all.pdb", lines + others))

    assert np.array_equal(structure.xyz, read_structure(MODEL).xyz, equal_nan=True)
    assert present(structure, int(np.flatnonzero(structure.number == serine)[0]))[-2:] == ["P", "O1P"]
    found = [
        (*structure.identify(at)[::3], COMPONENTS[structure.residues["component"][at]].type, present(structure, at))
        for at in range(len(structure), len(structure.residues))
    ]
    assert found == [
        ("N", "DC", "dna", ["OP1", "C3'", "O3'", "O2"]),
        ("N", "5CM", "dna", ["P", "C3'", "C2'", "C1'", "CM5"]),
        ("W", "HOH", "water", ["O"]),
        ("W", "HOH", "water", ["O"]),
        ("Z", "ZN", "ion", ["ZN"]),
        ("L", "UNL", "ligand", ["C", "C", "C"]),
    ]
    assert structure.atoms["element"][-4:].tolist() == [b"ZN", b"C", b"C", b"C"]


def test_alternate_positions_follow_their_atoms(tmp_path, rng):
    others = [record(" C1", "LIG", "L", 1, x, altloc, q) for x, altloc, q in ((1, "A", 0.3), (2, "B", 0.7))]
    structure = read_structure(save(tmp_path / "m.pdb", LINES + others))
    kept = [*np.flatnonzero(rng.random(len(structure)) < 0.5), len(structure)]
    for own in (structure, structure.take(kept), pickle.loads(pickle.dumps(structure))):
        assert [conformer.coordinates[-1, 0] for conformer in (own, own.conformer(b"A"), own.conformer(b"B"))] == [
            2,
            1,
            2,
        ]


@pytest.mark.parametrize(
    "name",
    [
        "modern/glp1r_6x18/6x18.cif.gz",
        "xray/5orl.pdb.gz",
        "assemblies/8e3r/8e3r-assembly1.cif.gz",
        "assemblies/1hq1/target.pdb.gz",
    ],
)
def test_no_heavy_atom_of_a_real_entry_is_lost(data, name):
    entry = gemmi.read_structure(str(data / name))
    entry.remove_hydrogens()
    structure = read_structure(data / name)
    has_place = ~np.isnan(structure.coordinates[:, 0])
    elements = structure.atoms["element"]
    rows = [*zip(structure.coordinates[has_place], elements[has_place], strict=True)]
    rows += zip(structure.alternates["xyz"], elements[structure.alternates["atom"]], strict=True)
    expected = [(*np.round(own.atom.pos.tolist(), 3), own.atom.element.name.upper()) for own in entry[0].all()]
    assert sorted((*xyz.round(3), element.decode()) for xyz, element in rows) == sorted(expected)


def test_the_header_is_read(data):
    header = read_structure(data / "crystal_forms/1aki.pdb.gz").header
    assert (header.experiment, header.resolution, header.space_group) == ("xray", 1.5, "P 21 21 21")
    assert header.cell == pytest.approx((59.062, 68.451, 30.517, 90, 90, 90))
    # CASP's targets keep only a few remarks, and this one is in P 1.
    header = read_structure(data / "casp13/targets/T0987-D1.pdb.gz").header
    assert (header.experiment, header.resolution) == ("xray", 1.4)
    assert list(read_structure(data / "modern/glp1r_6x18/6x18.cif.gz").header.assemblies) == ["1"]


def test_nothing_can_be_changed():
    target = foldgauge.Target(TARGET)
    for owner, name in ((target, "unit"), (target.unit, "name"), (target.selection, "chain")):
        with pytest.raises(AttributeError):
            setattr(owner, name, None)
    for array in (target.unit.coordinates, target.unit.xyz, target.unit.ca, target.unit.number):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(InputError, match=r"shape \(3, 3\)"):
        target.unit.with_coordinates(np.zeros((3, 3)))


def test_splitting_into_chains_takes_memory_in_proportion(tmp_path):
    def peak(count):
        piece = [line for line in LINES if number(line) <= 5]
        structure = read_structure(save(tmp_path / "m.pdb", piece * count))
        tracemalloc.start()
        assert len(structure.polymers.split()) == count
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(400) < 15 * peak(40)


def test_a_trimmed_ensemble_needs_no_folder(tmp_path):
    kept, written = foldgauge.nmr_ensemble(ENSEMBLE), foldgauge.nmr_ensemble(ENSEMBLE, tmp_path)
    assert kept.summary == written.summary
    assert kept.ensemble.coordinates.shape == (12, len(kept.ensemble.structure.atoms), 3)
    model = ENSEMBLE.parent / "round/models/chemokine/aster.pdb.gz"
    tables = [foldgauge.uncertainty(source, model)["lddt_mean"][0] for source in (kept.ensemble, tmp_path)]
    assert tables[0] == pytest.approx(tables[1], abs=1e-3)
