"""lDDT with OpenStructure's newer checks, and in AlphaFold 3's style."""

import csv
import gzip
import itertools
import math

import numpy as np
import pytest
from samples import EXAMPLES, TARGET, moved, one_row

import foldgauge
from foldgauge.chemistry.components import data_rows
from foldgauge.measures.lddt import lddt
from foldgauge.measures.stereochemistry_ost import plausible_atoms_ost
from foldgauge.pairing.comparison import pair
from foldgauge.pairing.members import member_comparisons

HAIRPIN, REPRESSOR = EXAMPLES / "hairpin_nmr.pdb.gz", EXAMPLES / "repressor_nmr.pdb.gz"
RADII = {"C": 1.70, "N": 1.55, "O": 1.52, "P": 1.80, "S": 1.80}
SUGAR = {"P", "OP1", "OP2", "OP3", "O5'", "C5'", "C4'", "O4'", "C3'", "O3'", "C2'", "O2'", "C1'"}
EQUIVALENT = {"ASP": "OD1 OD2", "GLU": "OE1 OE2", "ARG": "NH1 NH2", "LEU": "CD1 CD2", "VAL": "CG1 CG2"}
EQUIVALENT |= dict.fromkeys(["PHE", "TYR"], "CD1 CD2 CE1 CE2")


@pytest.fixture(scope="module")
def hairpin():
    return foldgauge.read_structure(HAIRPIN).polymers


@pytest.fixture(scope="module")
def repressor():
    return foldgauge.read_structure(REPRESSOR).polymers


def named_atoms(structure):
    """For each residue, its scored atoms by name."""
    residues = [{} for _ in range(len(structure))]
    for atom in np.flatnonzero(structure.is_compared & ~np.isnan(structure.coordinates[:, 0])):
        residues[structure.atom_residues[atom]][structure.atoms["name"][atom].decode()] = int(atom)
    return residues


def measured(points):
    if len(points) == 2:
        return math.dist(*points)
    a, b = points[0] - points[1], points[2] - points[1]
    return math.degrees(math.acos(a @ b / math.hypot(*a) / math.hypot(*b)))


def naive_link(xyz, first, second, name):
    """The kind of the link between two residues, and its atoms by name."""
    if "O3'" in first:
        return "NA", second | {atom: first[atom] for atom in ("C3'", "O3'")}
    if name == "PRO":
        a, b, c, d = xyz[[first["CA"], first["C"], second["N"], second["CA"]]]
        name = "PRO_CIS" if np.cross(b - a, c - b) @ np.cross(c - b, d - c) > 0 else "PRO_TRANS"
    kind = name if name.startswith(("GLY", "PRO")) else "PEPTIDE"
    return kind, second | {atom: first[atom] for atom in ("CA", "C", "O")} | {"CA+": second["CA"]}


def naive_checks(structure):
    xyz, residues, table = structure.coordinates, named_atoms(structure), {}
    for kind, atoms, mean, sd in data_rows("ost_residues.tsv") + data_rows("ost_links.tsv"):
        table.setdefault((kind, atoms in ("C-N", "CA-C-N", "O-C-N", "C-N-CA")), []).append((atoms, mean, sd))
    names, tests = [structure.identify(i)[3] for i in range(len(structure))], []
    for i, atoms in enumerate(residues):
        tests += [(atoms, *row) for row in table[names[i], False]]
        if i and structure.chain[i] == structure.chain[i - 1]:
            kind, link = naive_link(xyz, residues[i - 1], atoms, names[i])
            ends, longest = (("O3'", "P"), 2.03) if kind == "NA" else (("C", "N"), 1.99)
            if math.dist(*xyz[[link[end] for end in ends]]) < longest:
                rows = table.get((kind, True), []) + ([] if kind == "GLY" else table.get((kind, False), []))
                tests += [(link, text.replace("C-N-CA", "C-N-CA+"), mean, sd) for text, mean, sd in rows]
    faulty, bonds = set(), set()
    for atoms, text, mean, sd in tests:
        if None not in (involved := [atoms.get(name) for name in text.split("-")]):
            bonds.add(frozenset(involved))
            if abs(measured(xyz[involved]) - float(mean)) > 12 * float(sd):
                faulty.update(involved)
    labels = {atom: name for atoms in residues for name, atom in atoms.items()}
    for a, b in np.argwhere(np.triu(np.linalg.norm(xyz[:, None] - xyz, axis=2) < 2.2, 1)).tolist():
        if a in labels and b in labels and frozenset([a, b]) not in bonds:
            limit = 1.03 if labels[a] == labels[b] == "SG" else RADII[labels[a][0]] + RADII[labels[b][0]] - 1.5
            faulty.update([a, b] if math.dist(xyz[a], xyz[b]) < limit else [])
    kept = set()
    for atoms in residues:
        backbone = {atoms[name] for name in atoms.keys() & (SUGAR if "C3'" in atoms else {"N", "CA", "C", "O"})}
        kept |= set() if faulty & backbone else backbone if faulty & {*atoms.values()} else {*atoms.values()}
    return kept


def shaken(structure, rng, share, size):
    noise = rng.normal(0, size, structure.coordinates.shape) * (rng.random((len(structure.atoms), 1)) < share)
    return structure.with_coordinates(structure.coordinates + noise)


def edited(structure, edit):
    """The structure after `edit` has changed its rows of [position, atom, residue name, number, chain, element]."""
    rows = []
    for residue, atoms in enumerate(named_atoms(structure)):
        chain, number, _, name = structure.identify(residue)
        rows += [[structure.coordinates[at], atom, name, number, chain, atom[0]] for atom, at in atoms.items()]
    *columns, elements = zip(*edit(rows), strict=True)
    return foldgauge.Structure.from_arrays(*columns, elements=elements).polymers


def removed(structure, **options):
    kept = set(plausible_atoms_ost(structure, **options).tolist())
    residues = enumerate(named_atoms(structure))
    return {(structure.number[i], name) for i, atoms in residues for name, atom in atoms.items() if atom not in kept}


@pytest.mark.parametrize(("share", "size"), [(1, 0.06), (0.05, 0.3), (0.03, 3)])
@pytest.mark.parametrize("path", [HAIRPIN, REPRESSOR, TARGET], ids=["rna", "protein and dna", "protein"])
def test_checks_equal_their_naive_twin(path, share, size, rng):
    structure = shaken(foldgauge.read_structure(path).polymers, rng, share, size)
    expected = naive_checks(structure)
    assert 0 < len(expected) < structure.is_compared.sum()
    assert set(plausible_atoms_ost(structure).tolist()) == expected


def test_sound_structures_keep_their_atoms_wherever_they_lie(hairpin, rng):
    row = one_row(hairpin, moved(hairpin, rng), measures="lddt,lddt_ost,lddt_multi,lddt_af3")
    assert [row[name] for name in ("lddt", "lddt_ost", "lddt_multi", "lddt_af3")] == [1, 1, 1, 1]
    assert not removed(moved(hairpin, rng))


def test_nucleic_acids_bring_the_newer_checks_and_proteins_keep_the_classic_ones(repressor, rng):
    model, measures = shaken(repressor, rng, 0.05, 0.3), "lddt,lddt_ost,lddt_multi,lddt_unchecked"
    row = one_row(repressor, model, measures=measures)
    assert row["lddt"] == row["lddt_ost"] == row["lddt_multi"] < row["lddt_unchecked"]
    assert "% of the model's atoms for clashes" in row["note"]
    protein = one_row(repressor, model, measures=measures, chain=repressor.chain_names[0])
    assert protein["lddt"] == protein["lddt_multi"] != protein["lddt_ost"]


def test_faulty_atoms_of_the_target_leave_the_score(hairpin, rng):
    target = shaken(hairpin, rng, 0.02, 2)
    row = one_row(target, hairpin, measures="lddt,lddt_unchecked")
    assert row["lddt"] > 0.999 > row["lddt_unchecked"]
    assert "% of the target's atoms" in row["note"]
    row = one_row(shaken(hairpin, rng, 1, 0.6), hairpin, measures="lddt,lddt_unchecked")
    assert row["lddt"] is None
    assert "remove all of the target's atoms" in row["note"]


def test_each_member_of_an_ensemble_is_checked_by_itself(hairpin, rng):
    members, model = [shaken(hairpin, rng, 0.02, 2), hairpin], shaken(hairpin, rng, 1, 0.03)
    alone = [one_row(member, model, measures="lddt")["lddt"] for member in members]
    target = foldgauge.Target(members)
    comparisons = member_comparisons(pair(target, model))
    assert [lddt(member).value for member in comparisons] == pytest.approx(alone)


@pytest.mark.parametrize("order", [1, -1])
def test_a_model_may_break_only_where_the_member_does(hairpin, order):
    xyz = hairpin.coordinates.copy()
    xyz[hairpin.starts[6] :] += 50
    broken = hairpin.with_coordinates(xyz)
    members = [hairpin, broken][::order]
    alone = [one_row(member, broken, measures="lddt")["lddt"] for member in members]
    comparisons = member_comparisons(pair(foldgauge.Target(members), broken))
    assert [lddt(member).value for member in comparisons] == pytest.approx(alone)
    cut = foldgauge.Target([broken, broken], residues=f"{hairpin.number[6]}-{hairpin.number[-1]}")
    assert [lddt(member).value for member in member_comparisons(pair(cut, broken))] == [1, 1]


def test_residues_outside_the_unit_take_part_in_clashes(hairpin):
    xyz, first, last = hairpin.coordinates.copy(), named_atoms(hairpin)[1], hairpin.number[-1]
    xyz[hairpin.starts[len(hairpin) - 1] :] += xyz[first["C4'"]] - hairpin.ca[-1] + 0.3
    row = one_row(hairpin, hairpin.with_coordinates(xyz), measures="lddt,lddt_unchecked", residues=f"1-{last - 1}")
    assert row["lddt"] < 0.95
    assert row["lddt_unchecked"] == 1


def test_a_chain_break_is_a_fault_only_between_the_targets_consecutive_numbers(hairpin):
    numbers = hairpin.number
    assert not removed(hairpin.take(numbers != numbers[5]), by_number=True)
    xyz = hairpin.coordinates.copy()
    xyz[hairpin.starts[6] :] += 50
    broken = hairpin.with_coordinates(xyz)
    assert not removed(broken)
    assert {number for number, _ in removed(broken, by_number=True)} == {numbers[5], numbers[6]}
    row = one_row(hairpin, broken, measures="lddt,lddt_unchecked")
    assert row["lddt"] < row["lddt_unchecked"]
    renumbered = edited(broken, lambda rows: [[*row[:3], row[3] + 100, *row[4:]] for row in rows])
    assert one_row(hairpin, renumbered, measures="lddt")["lddt"] == pytest.approx(row["lddt_unchecked"])


@pytest.mark.parametrize(("element", "clashes"), [("C", True), ("BR", False)])
def test_a_modified_nucleotide_clashes_only_with_other_residues(hairpin, element, clashes):
    residue = hairpin.sequence.index("c", 2)
    atoms, number, xyz = named_atoms(hairpin), hairpin.number[residue], hairpin.coordinates

    def modified(position):
        def edit(rows):
            last = max(i for i, row in enumerate(rows) if row[3] == number)
            rows.insert(last + 1, [position, f"{element}M", "C", number, rows[last][4], element])
            return [[*row[:2], "5MC" if row[3] == number else row[2], *row[3:]] for row in rows]

        return edited(hairpin, edit)

    assert not removed(modified(xyz[atoms[residue]["C5"]] + 0.3))
    lost = removed(modified(xyz[atoms[0]["C5"]] + 0.1))
    assert {at for at, _ in lost} == ({number, hairpin.number[0]} if clashes else set())
    assert not {name for _, name in lost} & SUGAR


def test_inosine_has_restraints(hairpin):
    number = hairpin.number[hairpin.sequence.index("g", 2)]

    def inosine(shift):
        def change(position, atom, name, at, *rest):
            return [position + shift * (at == number and atom == "O6"), atom, "I" if at == number else name, at, *rest]

        return edited(hairpin, lambda rows: [change(*row) for row in rows if (row[1], row[3]) != ("N2", number)])

    assert not removed(inosine(0))
    assert {at for at, _ in removed(inosine(60))} == {number}


def test_a_modified_amino_acid_without_all_its_parents_atoms_ends_at_cb():
    protein = foldgauge.read_structure(TARGET).polymers
    number = protein.number[protein.sequence.index("K", 2)]

    def renamed(lacking):
        def edit(rows):
            kept = [row for row in rows if (row[1], row[3]) != (lacking, number)]
            return [[*row[:2], "MLY" if row[3] == number else row[2], *row[3:]] for row in kept]

        return edited(protein, edit)

    assert removed(renamed("")) == removed(protein)
    assert removed(renamed("NZ")) - removed(protein) == {(number, atom) for atom in ("CG", "CD", "CE")}


@pytest.mark.parametrize(("distance", "lost"), [(2.03, 0), (1.2, 0), (1.0, 2)])
def test_two_cysteines_may_come_close(distance, lost):
    xyz = [[-3.3, 0, 0], [0, 0, 0], [distance + 3.3, 0, 0], [distance, 0, 0]]
    cysteines = foldgauge.Structure.from_arrays(xyz, ["CA", "SG"] * 2, "CYS", [1, 1, 9, 9])
    assert len(removed(cysteines.polymers)) == lost


def naive_af3(target, model):
    x, y, pairs = model.coordinates.copy(), target.coordinates, []
    for residue, atoms in enumerate(named_atoms(target)):
        names = "OP1 OP2" if "OP1" in atoms else EQUIVALENT.get(target.identify(residue)[3], "")
        pairs.append(np.array([atoms[name] for name in names.split()], int).reshape(-1, 2))
    present = target.is_compared & ~np.isnan(x[:, 0] + y[:, 0])
    fixed = np.setdiff1d(np.flatnonzero(present), np.concatenate(pairs))
    x, y = x - x[fixed].mean(axis=0), y - y[fixed].mean(axis=0)
    u, _, v = np.linalg.svd(x[fixed].T @ y[fixed])
    x = x @ u @ v
    for atoms in pairs:
        if ((x[atoms[:, ::-1]] - y[atoms]) ** 2).sum() < ((x[atoms] - y[atoms]) ** 2).sum():
            x[atoms] = x[atoms[:, ::-1]]
    in_model, in_target = (np.linalg.norm(xyz[present, None] - xyz[present], axis=2) for xyz in (x, y))
    radii = np.array([30 if letter.islower() else 15 for letter in target.sequence])[target.atom_residues[present]]
    errors = abs(in_model - in_target)[(in_target < radii[:, None]) & (in_target > 0)]
    return np.mean([errors < tolerance for tolerance in (0.5, 1, 2, 4)])


def test_af3_style_equals_its_naive_twin(repressor, rng):
    xyz = moved(shaken(repressor, rng, 1, 1), rng).coordinates.copy()
    xyz[(rng.random(len(xyz)) < 0.1) & ~repressor.is_backbone] = np.nan
    model = repressor.with_coordinates(xyz)
    found = one_row(repressor, model, measures="lddt_af3")["lddt_af3"]
    assert found == pytest.approx(naive_af3(repressor, model), abs=1e-5)


def test_af3_style_has_strict_tolerances():
    def structure(distance):
        xyz = [[-distance / 2, 0, 0], [distance / 2, 0, 0], [0, 90, 0]]
        return foldgauge.Structure.from_arrays(xyz, ["CA", "CA", "ZN"], ["GLY", "GLY", "ZN"], [1, 2, 3])

    row = one_row(structure(4), structure(5), measures="lddt_af3")
    assert row["lddt_af3"] == 0.5


def test_af3_style_agrees_with_pxmeter(data):
    """The values are PXMeter 1.1.1's, without D:DT32, which has no C3'. Of alternate positions it takes the first."""
    folder = data / "assemblies/8e3r"
    target = foldgauge.read_structure(folder / "8e3r-assembly1.cif.gz").conformer(b"A")
    table = foldgauge.score(target, [folder / f"protenix_{i}.cif.gz" for i in range(4)], measures="lddt_af3")
    assert table["lddt_af3"].to_list() == pytest.approx([0.851795, 0.842937, 0.842647, 0.844732], abs=1e-5)


def test_restraints_are_openstructures(data):
    with gzip.open(data / "nucleic/geometry_targets.tsv.gz", "rt") as file:
        rows = itertools.islice(csv.reader(file, delimiter="\t"), 1, None)
        expected = [[name, atoms.replace(" ", "-"), *values] for name, atoms, *values in rows if "OXT" not in atoms]
    assert sorted(row for row in expected if row[0] != "MSE") == sorted(data_rows("ost_residues.tsv"))


@pytest.mark.parametrize("folder", ["nucleic", "assemblies"])
def test_agreement_with_openstructure(data, folder):
    """Where the scores without checks agree, the two programs have paired the same atoms."""
    with (data / folder / "expected.tsv").open() as file:
        rows, compared = list(csv.DictReader(file, delimiter="\t")), 0
    for row in rows:
        found = one_row(
            data / row["target"], data / row["model"], measures="lddt_ost,lddt_unchecked,ilddt", chain="all"
        )
        if abs(found["lddt_unchecked"] - float(row["lddt_no_checks"])) < 2e-4:
            compared += 1
            assert found["lddt_ost"] == pytest.approx(float(row["lddt"]), abs=2e-4), row["model"]
            if "NA" in row.get("kind", ""):
                assert found["ilddt"] == pytest.approx(float(row["ilddt"]), abs=2e-4), row["model"]
    assert compared >= len(rows) - 6
