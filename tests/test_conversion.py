"""Structures from and to arrays, Biotite and gemmi, with those libraries' own readers as the reference."""

import gzip

import gemmi
import numpy as np
import pytest
from biotite.structure.io import pdb, pdbx
from samples import ENSEMBLE, MODEL, TARGET

import foldgauge
from foldgauge import InputError, Structure, read_structure
from foldgauge.io.writing import mmcif_text, pdb_text
from foldgauge.structure.records import all_records

# DNA; ligands, a modified residue and altlocs; altlocs in mmCIF; a complex by electron microscopy.
ENTRIES = [
    "assemblies/8e3r/8e3r-assembly1.cif.gz",
    "xray/5orl.pdb.gz",
    "xray/1l2h.cif.gz",
    "modern/glp1r_6x18/6x18.cif.gz",
]
TRACE = {
    "coordinates": [[0, 0, 0], [3.8, 0, 0]],
    "atom_names": "CA",
    "residue_names": ["GLY", "ALA"],
    "residue_numbers": [1, 2],
}


def read_biotite(path, model=1):
    options = {"model": model, "altloc": "all", "extra_fields": ["b_factor", "occupancy"]}
    with gzip.open(path, "rt") as file:
        if ".cif" in path.name:
            return pdbx.get_structure(pdbx.CIFFile.read(file), **options)
        return pdb.PDBFile.read(file).get_structure(**options)


def heavy_atoms(entry):
    return sorted(
        (
            *(at.chain.name, str(at.residue.seqid), at.residue.name, at.residue.het_flag),
            *(at.atom.name, at.atom.element.name, at.atom.altloc, *at.atom.pos.tolist()),
            *(round(at.atom.occ, 2), round(at.atom.b_iso, 2)),
        )
        for at in entry[0].all()
        if not at.atom.is_hydrogen()
    )


def scores(target, model, **options):
    measures = ["gdt_ts", "lddt", "tm_score", "rmsd_ca", "molprobity"]
    table = foldgauge.score(target, model, measures=measures, **options).drop("model")
    assert set(table["status"]) == {"ok"}
    return table.rows()


@pytest.mark.parametrize("name", ENTRIES)
def test_round_trips_and_foreign_readers_give_the_same_scores(name, data, rng):
    original = read_structure(data / name)
    target = original.with_coordinates(original.coordinates + rng.normal(0, 0.5, original.coordinates.shape))
    copies = [
        original.to_biotite(),
        original.to_gemmi(),
        read_biotite(data / name),
        gemmi.read_structure(str(data / name)),
    ]
    expected, *found = scores(target, [original, *copies])
    assert found == [expected] * 4


@pytest.mark.parametrize("name", ENTRIES)
def test_every_heavy_atom_is_exported_and_written(name, data):
    original, expected = read_structure(data / name), heavy_atoms(gemmi.read_structure(str(data / name)))
    assert heavy_atoms(original.to_gemmi()) == expected
    assert heavy_atoms(Structure.from_biotite(original.to_biotite()).to_gemmi()) == expected
    for render in (pdb_text, mmcif_text):
        assert heavy_atoms(gemmi.read_structure_string(render(all_records(original)))) == expected
    single = original.to_biotite(alternates=False)
    assert len(single) == len({(*atom[:3], atom[4]) for atom in expected})


@pytest.mark.parametrize("name", ENTRIES)
def test_the_header_is_kept(name, data):
    original, entry = read_structure(data / name), gemmi.read_structure(str(data / name))
    for copy in (Structure.from_gemmi(entry), Structure.from_gemmi(original.to_gemmi())):
        for field in ("method", "resolution", "cell", "space_group"):
            assert getattr(copy.header, field) == getattr(original.header, field)
        for assembly in original.header.assemblies:
            built = [foldgauge.Target(one, assembly=assembly).unit.ca for one in (copy, original)]
            assert np.array_equal(*built)
    assert Structure.from_biotite(original.to_biotite()).header.cell == original.header.cell


def test_several_models_count_as_in_a_file():
    expected = scores(ENSEMBLE, ENSEMBLE)
    for loaded in (read_biotite(ENSEMBLE, None), gemmi.read_structure(str(ENSEMBLE))):
        assert scores(loaded, loaded) == expected
        assert len(foldgauge.Target(loaded).conformers) == len(expected)
    assert scores(ENSEMBLE, Structure.from_gemmi(loaded, model=2)) == scores(ENSEMBLE, loaded[2]) == [expected[2]]


def test_arrays_keep_full_precision_and_skip_missing_atoms(rng):
    atoms = read_biotite(MODEL)
    xyz = atoms.coord + rng.normal(0, 1e-3, atoms.coord.shape)
    xyz[atoms.res_id == atoms.res_id[0]] = np.nan
    made = Structure.from_arrays(xyz, np.strings.lower(atoms.atom_name), atoms.res_name, atoms.res_id)
    assert np.array_equal(made.ca, xyz[atoms.atom_name == "CA"][1:])
    assert np.array_equal(Structure.from_gemmi(made.to_gemmi()).coordinates, made.coordinates, equal_nan=True)


def test_long_chain_names_survive():
    made = Structure.from_arrays(**TRACE, chains="receptor_chain#2")
    for copy in (Structure.from_biotite(made.to_biotite()), Structure.from_gemmi(made.to_gemmi())):
        assert copy.chain_names == ("receptor_chain#2",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"residue_numbers": [1, 2, 3]}, "residue_numbers has 3 values, but coordinates has 2 atoms"),
        ({"chains": ["A"]}, "chains has 1 values, but coordinates has 2 atoms"),
        ({"coordinates": np.zeros((1, 2, 3))}, r"\(atoms, 3\), not \(1, 2, 3\)"),
        ({"coordinates": [[0, 0, 0], [0, np.inf, 0]]}, "index 1 has the coordinate inf"),
        ({"coordinates": np.full((2, 3), np.nan)}, "no amino-acid residue"),
        ({"residue_numbers": [1, 2.5]}, "2.5, which is not a whole number"),
        ({"residue_numbers": ["1", "1A"]}, "residue_numbers must be an array of numbers"),
        ({"atom_names": "CARBONALPHA"}, "'CARBONALPHA'; give at most 8"),
        ({"chains": "Å"}, "ASCII"),
        ({"insertion_codes": "AB"}, "at most 1"),
        ({"residue_names": "HOH"}, "no amino-acid residue"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        Structure.from_arrays(**TRACE | change)


def test_wrong_objects_are_refused():
    with pytest.raises(InputError, match="not AtomArrayStack"):
        Structure.from_biotite(read_biotite(ENSEMBLE, None))
    with pytest.raises(InputError, match="not str"):
        Structure.from_gemmi("model.pdb")
    with pytest.raises(InputError, match="has 0 models"):
        foldgauge.score(TARGET, gemmi.Structure())


def test_select_cuts_as_gemmi_does(data):
    path = data / "modern/glp1r_6x18/6x18.cif.gz"
    entry, whole = gemmi.read_structure(str(path)), read_structure(path)
    assert heavy_atoms(whole.select(chain="R,P").to_gemmi()) == heavy_atoms(
        gemmi.Selection("//R,P").copy_structure_selection(entry)
    )
    cut = whole.select(residues="R:30-130")
    assert heavy_atoms(cut.to_gemmi()) == heavy_atoms(gemmi.Selection("//R/30-130").copy_structure_selection(entry))
    with pytest.raises(InputError, match="no chain Z"):
        whole.select(chain="Z")
