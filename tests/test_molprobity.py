"""MolProbity's analysis: against cctbx, Reduce and Probe, against a naive twin, and on experimental files."""

import gzip
import itertools
import json

import numpy as np
import polars as pl
import pytest
from base_annotation import as_pseudouridine
from samples import (
    EXAMPLES,
    MODELS,
    ROOT,
    ROUND,
    TARGET,
    atom_lines,
    in_chain,
    number,
    one_row,
    put,
    renumbered,
    save,
    shifted,
)

import foldgauge
from foldgauge.chemistry.components import NAMES
from foldgauge.kernels.molprobity.spheres import MARGIN, close_pairs, index_spheres
from foldgauge.measures.molprobity.atom_types import atom_types
from foldgauge.measures.molprobity.clashes import find_clashes

MODEL = MODELS / "elm.pdb.gz"
LINES = atom_lines(MODEL)
HAIRPIN, REPRESSOR = EXAMPLES / "hairpin_nmr.pdb.gz", EXAMPLES / "repressor_nmr.pdb.gz"
COLUMNS = ["molprobity", "clashscore", "rama_favored", "rama_outliers", "rotamer_outliers", "cbeta_outliers"]


def validated(path, **options):
    (row,) = foldgauge.validate(path, **options).to_dicts()
    return row


def values(row):
    return [row[column] for column in COLUMNS]


def clash_list(path):
    details = foldgauge.validate_details(path).filter(kind="clash")
    return {frozenset([row[:2], row[2:]]) for row in details["number", "atom", "other_number", "other_atom"].rows()}


def hetero(at, residue, name, xyz):
    return f"HETATM 9999 {name} {residue} Z{at:4}    {xyz[0]:8.3f}{xyz[1]:8.3f}{xyz[2]:8.3f}  1.00  0.00"


def test_scores_agree_with_cctbx(data):
    reference = pl.read_csv(data / "molprobity.tsv", separator="\t")
    validated_rows = foldgauge.validate([data / file for file in reference["model_file"]])
    for column, limit in zip(COLUMNS, [0.015, 0.6, 0.01, 0.01, 0.15, 0.01], strict=True):
        assert validated_rows[column].null_count() == 0
        assert (validated_rows[column] - reference[column]).abs().mean() <= limit, column


def test_details_agree_with_reduce_probe_and_cctbx(data):
    files = pl.read_csv(data / "molprobity.tsv", separator="\t")["model_file"]
    references = sorted((data / "molprobity").glob("*.H.pdb.gz"))
    assert references
    for path in references:
        name = path.name.removesuffix(".H.pdb.gz")
        model = data / next(file for file in files if file.replace("/", "_").endswith(f"_{name}.gz"))
        table = pl.read_csv(path.with_name(f"{name}.clashes.tsv.gz"), separator="\t")
        expected = {frozenset([row[:2], row[2:]]) for row in table["resid1", "atom1", "resid2", "atom2"].rows()}
        assert len(clash_list(model) ^ expected) <= max(2, 0.03 * len(expected)), name

        verdicts = pl.read_csv(path.with_name(f"{name}.residues.tsv.gz"), separator="\t").filter(verdict="OUTLIER")
        outliers = foldgauge.validate_details(model).filter(pl.col("kind") != "clash")
        assert {(kind[:4], at) for kind, at in outliers["kind", "number"].rows()} == {
            (kind[:4], at) for kind, at in verdicts["kind", "resid"].rows()
        }

        lines = [line for line in gzip.decompress(path.read_bytes()).decode().splitlines() if line.startswith("ATOM")]
        placed = {(number(line), line[12:16].strip()): [float(line[k : k + 8]) for k in (30, 38, 46)] for line in lines}
        clashes = find_clashes(foldgauge.read_structure(model), "current", with_others=True)
        assert clashes.atoms == pytest.approx(len(placed), abs=1)
        xyz, types = clashes.conformers[0].xyz, clashes.conformers[0].types
        for atom in np.flatnonzero(~np.isnan(xyz[:, 0]) & (types < 2)):  # hydrogens on carbon never move
            _, at, _, _, name = clashes.describe(atom)
            assert np.abs(xyz[atom] - placed[at, name]).max() < 0.005


def test_casp_protocol_gives_the_published_scores_of_casp14(data):
    pairs = pl.read_csv(data / "pairs.tsv", separator="\t", infer_schema=False).filter(round="casp14").to_dicts()
    validated_rows = [
        one_row(data / p["target_file"], data / p["model_file"], measures="molprobity", protocol="casp") for p in pairs
    ]
    assert (
        np.mean(
            [abs(row["molprobity"] - float(p["casp_molprobity"])) for row, p in zip(validated_rows, pairs, strict=True)]
        )
        < 0.03
    )


def naive_clashes(xyz, types, parents, kinds):
    """Probe's rule, dot by dot."""
    radius, covalent, donor, acceptor, charge = kinds.table[types].T
    distance, hydrogen = np.linalg.norm(xyz[:, None] - xyz, axis=2), parents >= 0
    slack = distance - covalent - covalent[:, None]
    bonded = (slack > -0.6) & (slack <= 0.2) & ~hydrogen & ~hydrogen[:, None]
    bonded[hydrogen, parents[hydrogen]] = bonded[parents[hydrogen], hydrogen] = True
    clashing, bonding = set(), set()
    for a in range(len(xyz)):
        near = np.flatnonzero(distance[a] <= radius[a] + radius + 0.5)
        reached = [near == a]
        for _ in range(4):
            reached.append(reached[-1] | bonded[np.ix_(near, near)][reached[-1]].any(axis=0))
        excluded = np.where(hydrogen[a] | hydrogen[near], reached[4], reached[3])
        hiding, others = near[excluded & (near != a)], near[~excluded]
        normals = kinds.dots[types[a]].T.astype(float)
        dots = xyz[a] + radius[a] * normals
        shown = (np.linalg.norm(dots[:, None] - xyz[hiding], axis=2) > radius[hiding]).all(axis=1)
        distances = np.linalg.norm(dots[shown, None] - xyz[others], axis=2) - radius[others]
        probes = (dots + 0.25 * normals)[shown, None]
        distances[~(np.linalg.norm(probes - xyz[others], axis=2) <= radius[others] + 0.25)] = np.inf
        for k, b in enumerate(others):
            nearest = distances[distances.argmin(axis=1) == k, k]
            pairs = (donor[a] * acceptor[b] or acceptor[a] * donor[b]) and charge[a] * charge[b] <= 0
            allowed = (0.8 if charge[a] * charge[b] < 0 else 0.6) if pairs else 0
            clashing |= {frozenset([a, b])} if (nearest + allowed <= -0.4).any() else set()
            bonding |= {frozenset([a, b])} if pairs and ((-allowed <= nearest) & (nearest <= 0)).any() else set()
    return clashing - bonding


@pytest.mark.parametrize(
    ("path", "noise", "protocol"),
    [
        (ROUND / "models/kunitz/elm.pdb.gz", 0, "current"),
        (ROUND / "models/kunitz/elm.pdb.gz", 0.15, "current"),
        (HAIRPIN, 0.15, "nuclear"),
    ],
)
def test_dots_equal_their_naive_twin(path, noise, protocol):
    """Noise stretches and breaks bonds, so that the shortcuts for bonded neighbours do not all apply."""
    model = foldgauge.read_structure(path)
    model = model.with_coordinates(np.random.default_rng(1).normal(model.coordinates, noise))
    clashes = find_clashes(model, protocol, with_others=True)
    (conformer,) = clashes.conformers
    present = np.flatnonzero(~np.isnan(conformer.xyz[:, 0]))
    parents = np.where(conformer.parents < 0, -1, np.searchsorted(present, conformer.parents))[present]
    expected = naive_clashes(conformer.xyz[present], conformer.types[present], parents, atom_types(protocol))
    assert len(expected) > 30
    assert set(map(frozenset, np.searchsorted(present, clashes.pairs).tolist())) == expected


@pytest.mark.parametrize("gap", [0.25, -0.4])
def test_close_pairs_equal_their_naive_twin(gap):
    random = np.random.default_rng(2)
    xyz, types = random.normal(0, 0.8, (1500, 3)).cumsum(axis=0) + 5000, random.integers(0, 3, 1500)
    xyz[random.random(1500) < 0.3] = np.nan
    radii = np.array([1.0, 1.8, np.nan])
    rows, boxes, _ = index_spheres(xyz, types, radii)
    pairs, finished = close_pairs(rows, boxes, gap, np.zeros(1500, np.int64))
    gaps = np.linalg.norm(xyz[:, None] - xyz, axis=2) - radii[types] - radii[types, None]
    found = np.zeros(gaps.shape, bool)
    found[np.divmod(pairs, 1 << 32)] = True
    assert finished and found.sum() == len(pairs) and not np.triu(found).any()
    assert found[np.tril(gaps <= gap, -1)].all() and gaps[found].max() < gap + 2 * MARGIN


def test_a_misnamed_amide_is_flipped_back_under_the_casp_protocol(tmp_path):
    swap = {"OD1": "ND2", "ND2": "OD1"}
    lines = atom_lines(ROUND / "targets/mdh.pdb.gz")
    wrong = [put(line, 14, swap.get(line[13:16], line[13:16])) if line[17:20] == "ASN" else line for line in lines]
    right, wrong = save(tmp_path / "right", lines), save(tmp_path / "wrong", wrong)
    assert validated(wrong)["clashscore"] > validated(right)["clashscore"] + 2
    assert validated(wrong, protocol="casp")["clashscore"] < validated(right, protocol="casp")["clashscore"] + 1


def test_hydrogens_occupancies_and_repeats_in_the_file_change_nothing(tmp_path):
    hydrogens = [put(put(line, 13, "1HB "), 77, "  ") for line in shifted(LINES, 0.9) if line[13:15] == "CB"]
    lines = sorted([put(line, 55, "  0.00") for line in LINES] + hydrogens + shifted(LINES[-1:], 1), key=number)
    assert values(validated(save(tmp_path / "m", lines))) == values(validated(MODEL))


def test_distant_chains_add_up_and_overlapping_ones_clash(tmp_path):
    apart, touching = (
        save(tmp_path / str(x), in_chain(LINES, "A") + in_chain(shifted(LINES, x), "B")) for x in (200, 6)
    )
    assert values(validated(apart)) == pytest.approx(values(validated(MODEL)))
    assert validated(touching)["clashscore"] > 2 * validated(MODEL)["clashscore"]


def test_score_judges_the_model_cut_to_the_target(tmp_path):
    piece = save(tmp_path / "piece", [line for line in LINES if 20 <= number(line) <= 70])
    assert values(one_row(TARGET, MODEL, residues="20-70")) == values(validated(piece)) != values(validated(MODEL))


def test_alternate_conformers_never_meet(tmp_path):
    def conformers(at, letters, atoms):
        chosen = [line for line in LINES if number(line) == at and line[12:16].strip() in atoms]
        return chosen, [put(put(line, 17, letter), 55, "  0.60") for letter in letters for line in chosen]

    (old_a, new_a), (old_b, new_b) = conformers(20, "AB", ["CA", "CB", "CG1", "CG2"]), conformers(40, "ABC", ["OG"])
    lines = sorted([line for line in LINES if line not in old_a + old_b] + new_a + new_b, key=number)
    assert values(validated(save(tmp_path / "m", lines))) == values(validated(MODEL))


def test_waters_and_ligands(tmp_path):
    sound = atom_lines(ROUND / "targets/chemokine.pdb.gz")
    clean = find_clashes(foldgauge.read_structure(save(tmp_path / "clean", sound)), "current", with_others=True)

    def with_pair(residue, name):
        pair = [hetero(k, residue, name, (200 + 2.1 * k, 0, 0)) for k in (1, 2)]
        return validated(save(tmp_path / "m", sound + pair))["clashscore"]

    clashes, atoms = len(clean.pairs), clean.atoms
    assert with_pair("LIG", " C1 ") == pytest.approx(1000 * (clashes + 1) / (atoms + 2))
    assert with_pair("HOH", " O  ") == pytest.approx(1000 * clashes / atoms)  # a short hydrogen bond
    assert with_pair(" ZN", "ZN  ") == pytest.approx(1000 * clashes / (atoms + 2))


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [((1, 2), {(1, 2)}), ((1, 2, 3), set()), ((1, 2, 4), {(1, 2), (1, 4)}), ((1, 2, 3, 4), {(1, 4)})],
)
def test_two_atoms_on_one_metal_do_not_clash(chosen, expected, tmp_path):
    """The expected pairs are those of Probe 2.21."""
    atoms = {
        1: ("LIG", " S1 ", (201.45, 1.785, 0)),
        2: ("LIG", " S1 ", (198.55, 1.785, 0)),
        3: (" ZN", "ZN  ", (200, 0, 0)),
        4: ("LIG", " C1 ", (204.15, 1.785, 0)),
    }
    details = foldgauge.validate_details(save(tmp_path / "m", LINES + [hetero(at, *atoms[at]) for at in chosen]))
    pairs = details.filter(kind="clash", chain="Z")["number", "other_number"].rows()
    assert {tuple(sorted(pair)) for pair in pairs} == expected


@pytest.mark.parametrize("torsion", [60, 180, 300])
def test_a_metal_displaces_any_one_hydrogen_of_a_lysine(torsion, tmp_path):
    at = next(number(line) for line in LINES if line[17:20] == "LYS")
    lysine = [line for line in LINES if number(line) == at]
    places = {line[12:16].strip(): np.array([float(line[k : k + 8]) for k in (30, 38, 46)]) for line in lysine}
    along = (places["NZ"] - places["CE"]) / np.linalg.norm(places["NZ"] - places["CE"])
    out = np.cross(along, np.cross(places["CD"] - places["CE"], along))
    out, angle = out / np.linalg.norm(out), np.radians(torsion)
    site = places["NZ"] + 2.1 * (along / 3 + 0.943 * (np.cos(angle) * out + np.sin(angle) * np.cross(along, out)))
    free, bound = (
        find_clashes(foldgauge.read_structure(save(tmp_path / name, lysine + zinc)), "current", with_others=True)
        for name, zinc in (("free", []), ("bound", [hetero(1, " ZN", "ZN  ", site)]))
    )
    assert bound.atoms == free.atoms  # The zinc comes, and one hydrogen goes.


def test_refined_crystal_structures_have_few_clashes(data):
    table = foldgauge.validate([data / f"xray/{entry}.pdb.gz" for entry in ("4xof", "6o2h", "8dyz")])
    assert table["clashscore"].max() < 3
    assert "NO3" in table["note"][1]


@pytest.mark.parametrize("atoms", [["CA"], ["N", "CA", "C", "O"], ["N", "CA", "C", "O", "CB"]])
def test_models_without_side_chains_keep_their_other_scores(atoms, tmp_path):
    row = one_row(TARGET, save(tmp_path / "m", [line for line in LINES if line[12:16].strip() in atoms]))
    assert (row["status"], row["molprobity"], row["clashscore"]) == ("ok", None, None)
    assert row["gdt_ts"] == one_row(TARGET, MODEL)["gdt_ts"]
    assert "no whole side chain" in row["note"]


@pytest.mark.parametrize("size", [0.0, 0.1, 0.3, 0.6])
def test_collapsed_models_are_scored_or_refused(size, tmp_path):
    shrunk = [put(line, 31, "".join(f"{size * float(line[k : k + 8]):8.3f}" for k in (30, 38, 46))) for line in LINES]
    lines = itertools.chain(*(renumbered(shrunk, lambda n, copy=copy: n + 103 * copy) for copy in range(6)))
    row = validated(save(tmp_path / "m", list(lines)))
    assert row["status"] == "ok"
    assert row["clashscore"] > 100 if row["clashscore"] is not None else "clashscore" in row["note"]


def test_command(command, tmp_path):
    done = command("validate", MODEL, tmp_path / "absent", "--details", tmp_path / "details.csv", "--protocol", "casp")
    assert (done.status, list(done.rows[0])) == (1, ["model", "status", "note", *COLUMNS])
    assert float(done.rows[0]["molprobity"]) == validated(MODEL, protocol="casp")["molprobity"]
    assert pl.read_csv(tmp_path / "details.csv").filter(kind="clash")["value"].min() >= 0.4


@pytest.mark.parametrize("methyls", [{}, {"VAL CG1": "CG2", "VAL CG2": "CG1", "LEU CD1": "CD2", "LEU CD2": "CD1"}])
def test_d_amino_acids_are_judged_as_mirror_images(methyls, tmp_path):
    """The wwPDB's dictionary names the methyl groups of DVA and DLE the other way round than a mirror does."""
    d_names = "DAL DAR DSG DAS DCY DGN DGL GLY DHI DIL DLE DLY MED DPN DPR DSN DTH DTR DTY DVA UNK"
    names = dict(zip(NAMES, d_names.split(), strict=True))
    mirrored = [put(line, 31, f"{-float(line[30:38]):8.3f}") for line in LINES]
    mirrored = [put(line, 14, methyls.get(f"{line[17:20]} {line[13:16]}", line[13:16])) for line in mirrored]
    renamed = save(tmp_path / "d", [put(line, 18, names[line[17:20]]) for line in mirrored])
    columns = "rama_favored", "rama_outliers", "rotamer_outliers", "cbeta_outliers"
    left, right, wrong = foldgauge.validate([MODEL, renamed, save(tmp_path / "l", mirrored)])[columns].rows()
    assert right == pytest.approx(left) and wrong[3] == 100


@pytest.mark.parametrize("protocol", ["current", "casp"])
@pytest.mark.parametrize("name", ["hairpin_nmr", "repressor_nmr"])
def test_clashes_of_nucleic_acids_agree_with_reduce_and_probe(name, protocol):
    expected = json.loads((ROOT / "tests/data/nucleic.json").read_text())[name][protocol]
    model = foldgauge.read_structure(EXAMPLES / f"{name}.pdb.gz")
    details = foldgauge.validate_details(model, protocol=protocol).filter(kind="clash")
    atoms = details["chain", "number", "atom", "other_chain", "other_number", "other_atom"].rows()
    found = [" ".join(sorted("{}{}:{}".format(*atom) for atom in (row[:3], row[3:]))) for row in atoms]
    assert sorted(found) == expected["clashes"]
    clashscore = 1000 * len(found) / expected["atoms"]
    assert validated(model, protocol=protocol)["clashscore"] == pytest.approx(clashscore)
    assert one_row(model, model, measures="clashscore", protocol=protocol)["clashscore"] == pytest.approx(clashscore)


def test_casp_protocol_gives_the_published_clashscores_of_nucleic_acids(data):
    table = pl.read_csv(data / "nucleic/expected.tsv", separator="\t").filter(pl.col("pub_source").str.contains("CASP"))
    found = foldgauge.validate([data / file for file in table["model"]], protocol="casp")["clashscore"]
    assert found.null_count() == 0 and (found - table["pub_clashscore"]).abs().mean() < 0.3


def test_nucleic_acids_alone_have_only_a_clashscore():
    hairpin = foldgauge.read_structure(HAIRPIN)
    for row in (validated(hairpin), one_row(hairpin, hairpin)):
        assert [column for column in COLUMNS if row[column] is not None] == ["clashscore"]
        assert "only proteins have this measure" in row["note"]
    trace = foldgauge.Structure.from_arrays(hairpin.polymers.ca, "C3'", "G", hairpin.polymers.number)
    assert "no whole nucleotide" in validated(trace)["note"]


def test_the_score_of_a_complex_has_all_clashes_in_validate_and_the_protein_s_in_score():
    complex_ = foldgauge.read_structure(REPRESSOR)
    whole, protein, scored = validated(complex_), validated(complex_.select(chain="A")), one_row(complex_, complex_)
    assert values(whole)[2:] == values(protein)[2:] == values(scored)[2:]
    assert (scored["molprobity"], scored["clashscore"]) == (protein["molprobity"], whole["clashscore"])
    clash_term = 0.426 * (np.log1p(whole["clashscore"]) - np.log1p(protein["clashscore"]))
    assert whole["molprobity"] == pytest.approx(protein["molprobity"] + clash_term)
    assert values(one_row(complex_, complex_, chain="A")) == values(protein)


def test_modified_nucleotides_get_the_hydrogens_that_they_have_room_for():
    def hydrogens(structure, residue):
        clashes = find_clashes(structure, "current", with_others=True)
        atoms = map(clashes.describe, np.flatnonzero(~np.isnan(clashes.conformers[0].xyz[:, 0])))
        return {name for _, at, _, _, name in atoms if at == residue and name[0] == "H"}

    hairpin = foldgauge.read_structure(HAIRPIN)
    plain = hydrogens(hairpin, 7)
    assert plain == {"H5'", "H5''", "H4'", "H3'", "H2'", "HO2'", "H1'", "H3", "H5", "H6"}
    assert hydrogens(as_pseudouridine(hairpin, 7), 7) == plain - {"H5"} | {"H1"}
    atoms = hairpin.to_biotite()
    oxygen, carbon = (atoms[(atoms.res_id == 7) & (atoms.atom_name == name)] for name in ("O2'", "C2'"))
    methyl = oxygen.copy()
    methyl.coord, methyl.atom_name[:], methyl.element[:] = 2 * oxygen.coord - carbon.coord, "CM2", "C"
    atoms = atoms[atoms.res_id <= 7] + methyl + atoms[atoms.res_id > 7]
    atoms.res_name[atoms.res_id == 7] = "OMU"
    assert hydrogens(foldgauge.Structure.from_biotite(atoms), 7) == plain - {"HO2'"}
