"""Trajectories as models and as ensembles. MDAnalysis writes them, and the same frames are saved as PDB files."""

import gzip
import importlib.util
import itertools
import shutil
import struct
import tracemalloc
from pathlib import Path

import MDAnalysis
import numpy as np
import polars as pl
import pytest
import scipy.linalg
from samples import ENSEMBLE, REPRESSOR, atom_lines, in_chain, number, one_row, put, save

import foldgauge
from foldgauge import InputError
from foldgauge.ensembles import ensemble as reading
from foldgauge.ensembles import spread
from foldgauge.io import topologies
from foldgauge.io.sources import Source
from foldgauge.io.trajectories import read_frames
from foldgauge.structure.periodic import Molecules

pytestmark = pytest.mark.filterwarnings("ignore:::MDAnalysis")

ALL = atom_lines(ENSEMBLE)
SIZE = len(ALL) // 12
LINES = in_chain(ALL[:SIZE], "A")
# Rounded to XTC's and GRO's precision, so that every format holds the same numbers.
FRAMES = np.array([[float(line[at : at + 8]) for at in (30, 38, 46)] for line in ALL]).reshape(12, -1, 3).round(2)
SOLVENT = [
    "HETATM 9001  OW  SOL W 901       1.000   1.000   1.000  1.00  0.00           O",
    "HETATM 9002  HW1 SOL W 901       2.000   1.000   1.000  1.00  0.00           H",
    "HETATM 9003 NA    NA I 902       9.000   9.000   9.000  1.00  0.00          NA",
]
DODECAHEDRON = [90, 90, 90, 60, 60, 90]
EDGES = MDAnalysis.lib.mdamath.triclinic_vectors(DODECAHEDRON, np.float64)


def placed(lines, xyz):
    return [put(line, 31, "{:8.3f}{:8.3f}{:8.3f}".format(*atom)) for line, atom in zip(lines, xyz, strict=True)]


def write(name, frames, topology="top.pdb", box=None):
    universe = MDAnalysis.Universe(topology, to_guess=())

    def each():
        for xyz in frames:
            universe.atoms.positions, universe.dimensions = xyz, box
            yield universe.atoms

    if name.endswith(".gro"):
        Path(name).write_text("".join(atoms.write("one.gro") or Path("one.gro").read_text() for atoms in each()))
    else:
        with MDAnalysis.Writer(name, len(universe.atoms)) as writer:
            for atoms in each():
                writer.write(atoms)
    return name


def saved(folder, lines, frames):
    Path(folder).mkdir()
    return [save(Path(folder, f"{at}.pdb"), placed(lines, xyz)) for at, xyz in enumerate(frames, 1)]


def wrapped(frames):
    return (frames @ np.linalg.inv(EDGES) % 1) @ EDGES


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "top.pdb", LINES)


@pytest.mark.parametrize("ending", ["xtc", "trr", "dcd", "gro"])
def test_a_frame_scores_as_its_file_does(ending):
    lines = LINES + SOLVENT
    frames = np.concatenate([FRAMES[:5], np.tile([[1, 1, 1], [2, 1, 1], [9, 9, 9.0]], (5, 1, 1))], axis=1)
    name = write(f"md.{ending}", frames, save(Path("wet.pdb"), lines))
    found = foldgauge.score("top.pdb", name, topology="wet.pdb", stride=2)
    assert found["model"].to_list() == [f"{name}#{at}" for at in (1, 3, 5)]
    assert found.drop("model").equals(foldgauge.score("top.pdb", saved("files", lines, frames[::2])).drop("model"))
    assert not [file for file in Path().iterdir() if file.name.startswith(".")]


def test_every_kind_of_topology_serves():
    write("md.dcd", FRAMES[:2]), write("top.gro", FRAMES[5:6])
    foldgauge.read_structure("top.pdb").to_gemmi().make_mmcif_document().write_file("heavy.cif")
    atoms = [
        f"{at:8} PROA {number(x):<4} {x[17:20]:4} {x[12:16].strip():4} C    0.0 12.0 0" for at, x in enumerate(LINES, 1)
    ]
    save(Path("top.psf"), ["PSF", "", "       1 !NTITLE", "* made", "", f"{len(atoms):8} !NATOM", *atoms, ""])
    expected = foldgauge.read_structure(saved("files", LINES, FRAMES[1:2])[0])
    for topology in ("top.gro", "top.psf", "{folder}/top.pdb"):
        frame = foldgauge.read_structures("md.dcd", topology=topology)[1]
        assert np.array_equal(frame.xyz, expected.xyz, equal_nan=True) and frame.sequence == expected.sequence
    first = foldgauge.read_structure("heavy.cif")
    write(
        "heavy.trr",
        [first.coordinates[~np.isnan(first.coordinates[:, 0])]],
        save(Path("h.pdb"), first.to_gemmi().make_pdb_string().splitlines()),
    )
    assert one_row("top.pdb", "heavy.trr", topology="heavy.cif")["gdt_ts"] == 100


def test_a_topology_keeps_its_residue_numbers_and_insertion_codes():
    write("md.dcd", FRAMES[:1])
    clean, first = foldgauge.read_structure("top.pdb"), number(LINES[0])
    tagged = [f"{number(x) - first - 2:5}{x[17:20]:5}{x[12:16].strip():>5}" for x in LINES]
    save(Path("top.gro"), ["title", str(len(LINES)), *tagged, "0 0 0"])
    (frame,) = foldgauge.read_structures("md.dcd", topology="top.gro")
    assert frame.number.tolist() == (clean.number - first - 2).tolist()
    labels = {first + 1: f"{first}A", first + 2: f"{first}B"}
    atoms = [f"{at:8}      {labels.get(number(x), number(x)):<4} {x[17:20]} {x[12:16]} C" for at, x in enumerate(LINES)]
    save(Path("top.psf"), ["PSF", f"{len(atoms):8} !NATOM", *atoms])
    (frame,) = foldgauge.read_structures("md.dcd", topology="top.psf")
    assert [frame.identify(at)[1:3] for at in range(3)] == [(first, ""), (first, "A"), (first, "B")]


def write_dcd(frames, cell=None, order="<", fixed=0):
    """A file in CHARMM's layout. The first `fixed` atoms are stored in the first frame alone."""

    def record(form, *values):
        size = struct.calcsize(order + form)
        return struct.pack(f"{order}i{form}i", size, *values, size)

    atoms, controls = frames.shape[1], [len(frames), 1, 1, *[0] * 5, fixed, 0, cell is not None, *[0] * 8]
    records = [record("4s20i", b"CORD", *controls, 36), record("i80s", 1, b"*"), record("i", atoms)]
    if fixed:
        records.append(record(f"{atoms - fixed}i", *range(fixed + 1, atoms + 1)))
    for at, xyz in enumerate(frames):
        records += [] if cell is None else [record("6d", *cell)]
        records += [record(f"{len(axis)}f", *axis) for axis in xyz[fixed if at else 0 :].T]
    Path("md.dcd").write_bytes(b"".join(records))
    return "md.dcd"


def test_a_dcd_frame_has_the_limit_of_atoms(monkeypatch):
    monkeypatch.setattr(topologies, "MAX_RECORDS", SIZE - 1)
    with pytest.raises(InputError, match=f"it states {SIZE:,} atoms"):
        foldgauge.read_structures(write_dcd(FRAMES[:1]), topology=save(Path("top.pdb"), LINES))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", [{}, {"fixed": 40}, {"fixed": 40, "cell": [90, 0, 90, 0, 0, 90]}])
def test_the_layouts_of_dcd(layout, order):
    frames = FRAMES[:5].copy()
    frames[:, :40] = frames[0, :40]
    found = foldgauge.read_structures(write_dcd(frames, order=order, **layout), topology="top.pdb", stride=2)
    for frame, file in zip(found, saved("files", LINES, frames[::2]), strict=True):
        np.testing.assert_array_equal(frame.xyz, foldgauge.read_structure(file).xyz)


@pytest.mark.parametrize("angles", [(60, 90, 60), (109.47, 109.47, 109.47), (60, 60, 60), (90, 90, 120), (90, 80, 90)])
@pytest.mark.parametrize("form", ["shape", "cosines", "degrees"])
def test_each_form_of_a_dcd_box_makes_a_protein_whole(angles, form):
    """CHARMM's edges are the symmetric root of the metric tensor. NAMD's and OpenMM's first edge lies along x."""
    edges = MDAnalysis.lib.mdamath.triclinic_vectors([80, 85, 90, *angles], np.float64)
    alpha, beta, gamma = angles if form == "degrees" else np.cos(np.radians(angles))
    cell = [80, gamma, 85, beta, alpha, 90]
    if form == "shape":
        edges = scipy.linalg.sqrtm(edges @ edges.T)
        cell = edges[np.tril_indices(3)]
    split = ((FRAMES[:1] - FRAMES[0].mean(axis=0)) @ np.linalg.inv(edges) % 1) @ edges
    row = one_row(saved("files", LINES, FRAMES[:1])[0], write_dcd(split, cell), topology="top.pdb")
    assert row["rmsd_ca"] < 0.002


def test_a_damaged_header_costs_no_other_model(monkeypatch):
    for ending, at in (("dcd", 4), ("xtc", 4), ("trr", 64)):  # the word CORD, and the count of atoms
        data = Path(write(f"md.{ending}", FRAMES[:1])).read_bytes()
        Path(f"md.{ending}").write_bytes(data[:at] + bytes(4) + data[at + 4 :])
    rows = foldgauge.score("top.pdb", ["md.dcd", "md.xtc", "md.trr", "top.pdb"], topology="top.pdb", measures="rmsd_ca")
    assert all("damaged" in note for note in rows["note"][:3]) and rows["status"][3] == "ok"
    save(Path("large.psf"), ["PSF", "2000000000 !NATOM", ""])
    assert "limit" in one_row("top.pdb", write("md.dcd", FRAMES[:1]), topology="large.psf")["note"]
    monkeypatch.setattr(Molecules, "__init__", None)
    rows = foldgauge.score("top.pdb", ["md.dcd", "top.pdb"], topology="top.pdb", measures="rmsd_ca")
    assert rows["status"].to_list() == ["error", "ok"] and "md.dcd: unexpected failure" in rows["note"][0]


@pytest.mark.parametrize("ending", ["xtc", "trr"])
def test_damage_inside_a_frame_is_found_before_it_is_decoded(ending, rng):
    """The library's decoders would overwrite memory on most of these files."""
    sound = np.fromfile(write(f"md.{ending}", FRAMES[:2]), np.uint8)
    second = len(Path(write(f"one.{ending}", FRAMES[:1])).read_bytes())
    for _ in range(40):
        data, at = sound.copy(), second + rng.integers(60, 600 if ending == "xtc" else 68)
        data[at : at + 200] = rng.integers(256, size=200)
        data.tofile(f"md.{ending}")
        first, damaged = read_frames(Source(f"md.{ending}", topologies=(Source("top.pdb"),)))
        assert not first.fault and "damaged" in damaged.fault


def test_copies_are_mapped_in_each_frame_and_made_whole(caplog):
    lines = LINES + in_chain(LINES, "B") + in_chain(LINES, "C")
    places = [FRAMES[0], FRAMES[1] @ np.diag([-1, -1, 1]) + [0, 0, 22], FRAMES[2] + [24, 0, 0]]
    frames = np.array([np.concatenate(order) for order in itertools.permutations(places)])
    files = saved("files", lines, frames)
    expected = foldgauge.score(files[0], files, measures="gdt_ts,rmsd_ca,lddt,dockq")
    assert expected["note"].n_unique() == 6
    write("md.trr", wrapped(frames), files[0], DODECAHEDRON)
    found = foldgauge.score(files[0], "md.trr", measures="gdt_ts,rmsd_ca,lddt,dockq", topology=files[0])
    assert found["note"].equals(expected["note"]) and "made whole" in caplog.text
    assert found[:, 5:9].to_numpy() == pytest.approx(expected[:, 5:9].to_numpy(), abs=0.003)
    # The members of a simulation keep their chains, so these frames differ, unlike the files.
    table = foldgauge.compare_ensembles("files", ["files", "md.trr"], topology=files[0])
    assert table["pairwise_rmsd"][0] < 0.01 < 5 < table["pairwise_rmsd"][1]
    assert "differ in their chain mapping" in table["note"][0] and "The reference: members differ" in caplog.text
    # So does one chain, although another copy is more like the start in most frames.
    table = foldgauge.compare_ensembles("md.trr", "md.trr", topology=files[0], chain="A")
    assert table["diversity"][0] > 0.01 and table["note"][0].count("left out") == 1
    matrix = foldgauge.rmsd_matrix("md.trr", topology=files[0], stride=2)
    assert matrix == pytest.approx(foldgauge.rmsd_matrix(files[::2]), abs=0.003)


def test_the_order_of_members_decides_no_draw():
    members = foldgauge.read_structures(ENSEMBLE)
    table = foldgauge.compare_ensembles(members[:4], {"forth": members[4:], "back": members[:3:-1]})
    assert table.row(0)[1:] == pytest.approx(table.row(1)[1:])


def test_a_protein_on_dna_is_made_whole_in_a_file_without_chain_ids():
    lines = atom_lines(REPRESSOR)
    lines = lines[: len(lines) // len(foldgauge.read_structures(REPRESSOR))]
    xyz = np.array([[float(line[at : at + 8]) for at in (30, 38, 46)] for line in lines])
    write("md.gro", [wrapped(xyz - xyz.mean(axis=0))], save(Path("complex.pdb"), lines), DODECAHEDRON)
    row = one_row("complex.pdb", "md.gro", measures="rmsd_ca,dockq")
    assert row["matched"] == row["target_length"] == 73 and row["rmsd_ca"] < 0.01 and row["dockq"] > 0.98


def test_a_ligand_goes_with_its_protein_and_a_placeholder_is_no_box():
    whole = foldgauge.read_structure(ENSEMBLE.with_name("ligand") / "dhfr.pdb.gz")
    whole = whole.take(np.array([whole.chains[at].type != "water" for at in whole.residues["chain"]]))
    xyz = whole.coordinates - whole.ca.mean(axis=0)
    shifts = Molecules(whole).made_whole(wrapped(xyz), EDGES) - xyz
    assert len(whole.residues) > len(whole) and (np.nanstd(shifts, axis=0) < 1e-6).all()
    write("md.xtc", FRAMES[:1], box=[10, 10, 10, 90, 90, 90])
    assert one_row("top.pdb", "md.xtc", topology="top.pdb")["rmsd_ca"] < 0.01


def test_a_split_protein_without_a_box_is_reported():
    write("md.dcd", (FRAMES[:3] + np.array([0, 40, 40])) % 80)
    rows = (
        foldgauge.score("top.pdb", "md.dcd", topology="top.pdb"),
        foldgauge.ensemble_stats("md.dcd", topology="top.pdb"),
    )
    assert all("split across a periodic box" in table["note"][0] for table in rows)


@pytest.mark.parametrize("ending", ["xtc", "trr", "dcd", "gro"])
def test_a_last_frame_that_is_cut_short_costs_only_itself(ending, caplog):
    file = Path(write(f"md.{ending}", FRAMES[:3]))
    file.write_bytes(file.read_bytes()[:-200])
    rows = foldgauge.score("top.pdb", file, topology="top.pdb")
    assert rows["status"].to_list() == ["ok", "ok", "error"] and "cut short" in rows["note"][2]
    assert foldgauge.ensemble_stats(file, topology="top.pdb")["members"][0] == 2 and "cut short" in caplog.text


@pytest.mark.parametrize("ending", ["xtc", "trr"])
def test_a_frame_of_another_size_ends_a_trajectory(ending):
    large, small = (
        write(f"a.{ending}", FRAMES[:1]),
        write(f"b.{ending}", FRAMES[:1, :-9], save(Path("b.pdb"), LINES[:-9])),
    )
    for order in itertools.permutations([large, small]):
        Path(f"md.{ending}").write_bytes(b"".join(Path(name).read_bytes() for name in order))
        rows = foldgauge.score("top.pdb", f"md.{ending}", topology="top.pdb,b.pdb")
        assert rows["status"].to_list() == ["ok", "error"] and "another size" in rows["note"][1]


@pytest.mark.parametrize("atoms", [5, 999_997])
def test_a_gro_file_of_short_lines_takes_little_memory(atoms):
    foldgauge.read_structure(write("first.gro", FRAMES[:1]))
    Path("short.gro").write_text(f"title\n{atoms}\n" + "x\n" * 1_000_000)
    tracemalloc.start()
    with pytest.raises(InputError, match="damaged"):
        foldgauge.read_structure("short.gro")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6


def test_the_count_in_a_header_is_not_trusted():
    data = Path(write("md.dcd", FRAMES[:3])).read_bytes()
    for count in (1, 500):
        Path("md.dcd").write_bytes(data[:8] + count.to_bytes(4, "little") + data[12:])
        assert len(foldgauge.read_structures("md.dcd", topology="top.pdb")) == 3


def test_faults_name_their_remedy(monkeypatch):
    write("md.xtc", FRAMES[:1]), write("nm.dcd", FRAMES[:1] / 10), write("nan.trr", FRAMES[:1] * np.nan)
    save(Path("short.pdb"), LINES[:-1]), save(Path("same.pdb"), LINES)
    for ending in ("xtc", "trr", "dcd", "gro"):
        Path(f"junk.{ending}").write_bytes(b"junk" * 100)
    cases = [
        ("md.xtc", None, "--topology"),
        ("md.xtc", "short.pdb", f"have {SIZE:,} atoms, but short.pdb has {SIZE - 1:,}"),
        ("md.xtc", "top.pdb,same.pdb", "both top.pdb and same.pdb"),
        ("md.xtc", "absent.pdb", "absent.pdb: no such file"),
        ("md.xtc", "nm.dcd", "names no atoms"),
        ("nm.dcd", "top.pdb", "format's unit"),
        ("nan.trr", "top.pdb", "not a number"),
        *((f"junk.{ending}", "top.pdb", "damaged") for ending in ("xtc", "trr", "dcd", "gro")),
    ]
    for model, topology, words in cases:
        assert words in one_row("top.pdb", model, topology=topology)["note"]
    assert one_row("top.pdb", "md.xtc", topology=["short.pdb", "top.pdb"])["status"] == "ok"
    with pytest.raises(InputError, match="stride"):
        foldgauge.score("top.pdb", "md.xtc", stride=0)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "foldgauge[trajectories]" in one_row("top.pdb", "md.xtc", topology="top.pdb")["note"]


def test_memory_does_not_grow_with_the_frames():
    one = Path(write("one.xtc", FRAMES[:1])).read_bytes()
    Path("md.xtc").write_bytes(one * 600)
    one_row("top.pdb", "one.xtc", topology="top.pdb", measures="rmsd_ca")
    tracemalloc.start()
    count = sum(1 for _ in foldgauge.score_each("top.pdb", "md.xtc", topology="top.pdb", measures="rmsd_ca", threads=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 600 and peak < 150 * FRAMES[0].nbytes


def test_every_command_takes_a_trajectory(command, monkeypatch):
    Path("run").mkdir()
    write("run/md.xtc", FRAMES), shutil.copy("top.pdb", "run/topology.pdb")
    shutil.make_archive("packed", "zip", "run", "md.xtc")
    Path("md.xtc.gz").write_bytes(gzip.compress(Path("run/md.xtc").read_bytes()))
    flags = "--topology", "run/topology.pdb", "--stride", 4
    for words in (
        ["score", "top.pdb"],
        ["validate"],
        ["cluster", "-o", "clusters"],
        ["align", "top.pdb"],
        ["uncertainty", "run"],
    ):
        done = command(*words, "run", *flags)
        assert [row["model"] for row in done.rows] == ["run/md.xtc#1", "run/md.xtc#5", "run/md.xtc#9"], done.err
    for words in (["stats", "packed.zip"], ["compare", "run", "md.xtc.gz"], ["nmr", "run", "-o", "out"]):
        assert command("ensemble", *words, *flags).rows[0]["members"] == "3"
    assert [row["model"][-2:] for row in command("score", "top.pdb", ENSEMBLE, *flags).rows] == ["#1", "#5", "#9"]
    monkeypatch.setattr(reading, "MAX_MEMBERS", 5)
    assert "--stride" in command("ensemble", "stats", "run", *flags[:2]).err


def test_the_store_counts_the_topology_by_content():
    write("md.xtc", FRAMES[:3]), shutil.copy("top.pdb", "same.pdb")
    save(Path("other.pdb"), in_chain(LINES, "B"))
    manifest = pl.DataFrame({"target": "top.pdb", "model": "md.xtc", "group": "md"})
    options = {"measures": "gdt_ts", "formula": "gdt_ts", "landscapes": False}
    runs = [("top.pdb", 1), ("same.pdb", 1), ("other.pdb", 1), ("top.pdb", 2)]
    done = [foldgauge.assess(manifest, "out", topology=name, stride=stride, **options) for name, stride in runs]
    assert [run.computed for run in done] == [1, 0, 1, 1]
    expected = foldgauge.score("top.pdb", "md.xtc", topology="top.pdb", stride=2)
    assert done[3].scores["model", "gdt_ts"].equals(expected["model", "gdt_ts"])


def test_the_order_of_members_does_not_matter():
    files = saved("members", LINES, FRAMES[:4])
    save(files[1], [line for line in placed(LINES, FRAMES[1]) if number(line) > number(LINES[0]) + 3])
    rows = []
    for turn in range(4):
        Path(f"order{turn}").mkdir()
        for at, file in enumerate(files):
            shutil.copy(file, f"order{turn}/{(at + turn) % 4}_{file.name}")
        row = foldgauge.ensemble_stats(f"order{turn}").row(0, named=True)
        assert row["central_file"].startswith(f"order{turn}/{row['central'] - 1}_")
        rows.append([row["central_file"][-5:], *(row[c] for c in ("residues", "self_gdt_mean", "min_gdt"))])
    assert rows == 4 * rows[:1]
    for name in ("0_dimer.pdb", "9_dimer.pdb"):
        dimer = save(Path("order0", name), LINES + in_chain(placed(LINES, FRAMES[5] + 30), "B"))
        with pytest.raises(InputError, match=r"lacks chain B of order0/._dimer"):
            foldgauge.ensemble_stats("order0")
        assert foldgauge.ensemble_stats("order0", chain="A")["members"][0] == 5
        dimer.unlink()


def test_the_race_finds_the_member_that_all_pairs_do(rng, monkeypatch):
    """The members come from two states, of which one is only a little commoner."""
    first, *_, last = (member.select(residues="11-40") for member in foldgauge.read_structures(ENSEMBLE))
    states = np.stack([first.coordinates, last.coordinates * 1.3])[(np.arange(120) < 58).astype(int)]
    ensemble = foldgauge.Ensemble(first, states + rng.normal(0, 0.6, states.shape))
    expected = spread.spread(ensemble)
    monkeypatch.setattr(spread, "ALL_PAIRS", 10)
    assert spread.spread(ensemble) == expected


def test_the_measures_between_ensembles_have_their_definitions():
    """The twin uses Biotite's fit and lDDT, SciPy's matrix root, and every matching."""
    import biotite.structure as biotite
    from scipy.linalg import sqrtm

    members = foldgauge.read_structures(ENSEMBLE)
    row = foldgauge.compare_ensembles(members[:6], {"rest": members[6:]}).row(0, named=True)
    start = members[0].ca
    a, b = np.split(biotite.superimpose(start, np.stack([member.ca for member in members]))[0].astype(float), 2)
    covariances = [[np.cov(xyz[:, atom].T, bias=True) for xyz in (a, b)] for atom in range(len(start))]
    variance = np.mean([np.trace(p + q - 2 * sqrtm(p @ q)).real for p, q in covariances])
    plane = np.linalg.svd((a - a.mean(axis=0)).reshape(6, -1))[2][:2].T / len(start) ** 0.5
    points = a.reshape(6, -1) @ plane, b.reshape(6, -1) @ plane
    native, *shares = (
        (np.linalg.norm(x[:, None] - x[:, :, None], axis=3) < 8).mean(axis=0) for x in (start[None], a, b)
    )
    weak, transient = [(native == 1) & (s < 0.9) for s in shares], [(native == 0) & (s > 0.1) for s in shares]
    traces = [atoms[atoms.atom_name == "CA"] for atoms in (member.to_biotite() for member in members)]
    lddt = np.array([[biotite.lddt(target, model) for model in traces] for target in traces])
    closest = [min(biotite.rmsd(x, biotite.superimpose(x, y)[0]) for y in b) for x in a]
    expected = {
        "pairwise_rmsd": np.mean([biotite.rmsd(x, y) for x in b for y in b]),
        "rmsf_r": np.corrcoef(*(biotite.rmsf(xyz.mean(axis=0), xyz) for xyz in (a, b)))[0, 1],
        "rmwd": np.sqrt(biotite.rmsd(a.mean(axis=0), b.mean(axis=0)) ** 2 + variance),
        "pca_w2": min(np.square(points[0] - order).sum() / 6 for order in itertools.permutations(points[1])) ** 0.5,
        "weak_contacts": np.all(weak, axis=0).sum() / np.any(weak, axis=0).sum(),
        "transient_contacts": np.all(transient, axis=0).sum() / np.any(transient, axis=0).sum(),
        "precision": lddt[:6, 6:].max(axis=0).mean(),
        "recall": lddt[:6, 6:].max(axis=1).mean(),
        "diversity": (1 - lddt[6:, 6:]).sum() / 30,
        "coverage": np.mean(np.less(closest, 3)),
        "k_recall": np.mean(closest),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=2e-4)


def test_odd_ensembles_are_compared_as_far_as_they_can_be(command):
    save(Path("short.pdb"), [line for line in LINES if number(line) > number(LINES[0]) + 3])
    done = command(
        "ensemble", "compare", ENSEMBLE, "short.pdb", ENSEMBLE.with_name("hairpin_nmr.pdb.gz"), "--atoms", "heavy"
    )
    single, other = done.rows
    assert (done.status, single["status"], other["status"]) == (1, "ok", "error")
    assert single["rmsf_r"] == single["diversity"] == "" and "residues are in every member" in single["note"]
    assert foldgauge.compare_ensembles("top.pdb", ENSEMBLE).select("pca_w2", "recall").row(0) == (None, 1)


@pytest.fixture
def kinase():
    if not (package := importlib.util.find_spec("MDAnalysisTests")):
        pytest.skip("the trajectories of adenylate kinase are in the package MDAnalysisTests, which has 60 MB")
    return Path(package.origin).with_name("data")


def test_adenylate_kinase_has_the_values_of_alphaflows_and_bioemus_scripts(kinase):
    topology, states = kinase / "adk.psf", [kinase / "adk_open.pdb", kinase / "adk_closed.pdb"]
    samples = {"second": foldgauge.read_structures(kinase / "adk_dims2.dcd", topology=topology)[:98]}
    table = foldgauge.compare_ensembles(kinase / "adk_dims.dcd", samples, start=states[0], topology=topology)
    expected = {"reference_pairwise_rmsd": 2.774, "pairwise_rmsd": 2.801, "rmsf_r": 0.985, "rmwd": 0.782}
    expected |= {"rmwd_translation": 0.663, "rmwd_variance": 0.415, "pca_w2": 0.215, "joint_pca_w2": 0.231}
    expected |= {"pc_similarity": 0.987, "weak_contacts": 0.705, "transient_contacts": 0.535, "reference_members": 98}
    assert table.select(*expected).row(0, named=True) == pytest.approx(expected, abs=5e-4)
    closest = [foldgauge.compare_ensembles(state, samples)["k_recall"][0] for state in states]
    assert closest == pytest.approx([0.523, 0.517], abs=5e-4)


def test_adenylate_kinase_in_water_is_made_whole(kinase):
    universe = MDAnalysis.Universe(kinase / "adk_oplsaa.tpr", shutil.copy(kinase / "adk_oplsaa.xtc", "md.xtc"))
    protein = universe.select_atoms("protein")
    expected = [protein.unwrap(reference=None)[protein.names == "CA"] for _ in universe.trajectory]
    for name, topology in [("adk_oplsaa.xtc", "adk_oplsaa.gro"), ("adk_oplsaa.trr", "adk_oplsaa.pdb")]:
        frames = foldgauge.read_structures(kinase / name, topology=kinase / topology)
        assert np.ptp([frame.ca for frame in frames] - np.array(expected), axis=1).max() < 0.02
