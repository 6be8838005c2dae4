"""The ligand measures, against OpenStructure's values and naive twins."""

import csv
import gzip
import itertools
import math
from dataclasses import replace

import naive_ligands as naive
import numpy as np
import pytest
from samples import EXAMPLES, MODEL, TARGET, moved, one_row, rotation, without_atoms

import foldgauge
from foldgauge.measures import ligands as measures
from foldgauge.measures.assignment import NO_MATCH
from foldgauge.measures.catalogue import resolve
from foldgauge.pairing.comparison import pair
from foldgauge.pairing.ligands import candidates_of, predicted_copies
from foldgauge.pairing.symmetries import OTHER_BONDS, match_graphs
from foldgauge.scoring.ligands import ligand_rows
from foldgauge.scoring.result import evaluate
from foldgauge.structure.ligands import Ligand, ligands_of, with_ligands

DHFR, PREDICTED, POSES = (EXAMPLES / "ligand" / name for name in ("dhfr.pdb.gz", "model.pdb.gz", "poses.sdf.gz"))
NAMES = ["ligand_rmsd", "lddt_pli", "lddt_lp", "lddt_pli_classic", "pocket_rmsd"]
CRYSTAL = foldgauge.read_structure(DHFR)
PROTEIN, (DRUG,) = CRYSTAL.take(slice(None)), ligands_of(CRYSTAL)
CENTRE = DRUG.coordinates.mean(axis=0)


def molecule(elements, bonds, place=CENTRE, name="LIG"):
    """Its atoms lie on a helix, since only stated bonds count."""
    turns = np.arange(len(elements))
    xyz = place + np.column_stack([np.cos(turns), np.sin(turns), 0.3 * turns])
    return Ligand(name, name, np.array(elements), xyz, np.array(bonds, np.int64).reshape(-1, 2))


def ion(place, element=30):
    return molecule([element], [], place, "ZN")


def chain_bonds(size):
    return list(itertools.pairwise(range(size)))


def part(ligand, atoms):
    """The ligand with just these atoms, in this order."""
    places = np.full(len(ligand.elements), -1)
    places[atoms] = range(len(atoms))
    bonds = places[ligand.bonds]
    return Ligand(ligand.id, ligand.name, ligand.elements[atoms], ligand.coordinates[atoms], bonds[bonds.min(1) >= 0])


def shuffled(ligand, rng):
    ligand = part(ligand, rng.permutation(len(ligand.elements)))
    return replace(ligand, id=f"L{rng.integers(10**9)}", name="UNL", bonds=rng.permutation(ligand.bonds))


def shifted(ligand, by):
    return replace(ligand, coordinates=ligand.coordinates + by)


def shaken(structure, rng, size):
    return structure.with_coordinates(structure.coordinates + rng.normal(0, size, structure.coordinates.shape))


def oligomer(copies, names="ABCDEFGHIJKLMNOPQRST"):
    """A chain of PROTEIN for each set of coordinates."""
    residues = PROTEIN.residues[np.tile(PROTEIN.atom_residues, len(copies))]
    columns = np.tile(PROTEIN.atoms["name"], len(copies)).astype(str), residues["name"].astype(str), residues["number"]
    chains = np.repeat(list(names)[: len(copies)], len(PROTEIN.atoms))
    return foldgauge.Structure.from_arrays(np.concatenate(copies), *columns, chains)


def around_drug(count, rng):
    """Coordinates of chains that overlap, and all touch the drug."""
    return [(PROTEIN.coordinates - CENTRE) @ rotation(rng).T + CENTRE for _ in range(count)]


def scores(target, model, **options):
    row = one_row(target, model, measures=NAMES, **options)
    return {name: row[name] for name in [*NAMES, "note"]}


def test_openstructures_values(data):
    with (data / "ligands/expected.tsv").open() as table:
        expected = list(csv.DictReader(table, delimiter="\t"))
    columns = {
        "ligand_rmsd": "rmsd",
        "lddt_pli": "lddt_pli",
        "lddt_lp": "lddt_lp",
        "lddt_pli_classic": "lddt_pli_classic",
    }
    for (target, model, *files), group in itertools.groupby(expected, lambda row: list(row.values())[:4]):
        target_files, model_files = ([data / name for name in text.split(";") if name] or None for text in files)
        model, model_files = (model_files[0], None) if model == target else (data / model, model_files)
        options = {"target_ligands": target_files, "model_ligands": model_files, "threads": 1}
        result = next(foldgauge.score_each(data / target, model, measures=NAMES, **options))
        rows, references = ligand_rows(result, resolve(NAMES)), list(group)
        # The table was made without a glycan's sugars, and without a partial match for a histidine that lacks OXT.
        rows = rows[3:] if "7n0a" in target else [row for row in rows if row["name"] != "HIS"]
        for name, column in columns.items():
            values = sorted(row[name] for row in rows if row[name] is not None)
            assert values == pytest.approx(sorted(float(r[column]) for r in references if r[column]), abs=1.1e-4), model
        found, known = candidates_of(result.comparison), [row for row in references if row["rmsd"]]
        fits, sites = measures.ligand_fits(result.comparison), set()
        for at, fit in fits.items():
            match = found.target.matches(result.comparison.model_ligands()[fit.model_ligand]).found[at]
            sites.add((len(match.symmetries), len(fit.residue_map), round(match.coverage, 4)))
        assert {(int(r["symmetries"]), int(r["site_residues"]), float(r["coverage"] or 1)) for r in known} <= sites


def test_symmetries_are_those_of_a_naive_search(rng):
    partial = 0
    for _ in range(150):
        size = rng.integers(1, 12)
        bonds = [(atom, rng.integers(atom)) for atom in range(1, size)]
        bonds += [rng.choice(size, 2, replace=False) for _ in range(rng.integers(3) if size > 2 else 0)]
        whole = molecule(rng.choice([6, 6, 6, 8], size), sorted({(min(bond), max(bond)) for bond in bonds}))
        ligand = part(whole, range(size - rng.integers(3) if size > 9 else size))
        other = replace(whole, elements=rng.permutation(whole.elements)) if rng.random() < 0.3 else whole
        match = match_graphs(ligand, other := shuffled(other, rng))
        found = (
            [] if isinstance(match, str) else [match.model_atoms(at).tolist() for at in range(len(match.symmetries))]
        )
        assert sorted(found) == naive.symmetries(ligand, other)
        partial += bool(found) and match.coverage < 1
    assert partial > 5


def test_graphs_that_refined_colours_cannot_tell_apart():
    ring = [(atom, (atom + 1) % 6) for atom in range(6)]
    crossed = molecule([6] * 6, [*ring, (0, 3), (1, 4), (2, 5)])
    prism = molecule([6] * 6, [*ring, (0, 2), (3, 5), (1, 4)])
    assert [len(match_graphs(graph, graph).symmetries) for graph in (crossed, prism)] == [72, 12]
    assert match_graphs(crossed, prism) == OTHER_BONDS


def test_searches_that_would_explode_end_with_a_reason(rng):
    star = molecule([26] + [8] * 12, [(0, atom) for atom in range(1, 13)])
    assert "10,000 symmetries" in scores(*[with_ligands(PROTEIN, [star])] * 2)["note"]
    # Every way to exchange the 14 arms fails only at the end of the tail.
    arms = [(0, atom) for atom in range(1, 15)] + [(atom, atom + 14) for atom in range(1, 15)]
    tail = [(0, 29), (29, 30), (30, 31), (31, 32)]
    ligand = molecule([26] + [6] * 28 + [7, 7, 7, 8], [*arms, *tail])
    assert "too long" in match_graphs(ligand, molecule([26] + [6] * 28 + [7, 7, 7, 7, 8], [*arms, *tail, (32, 33)]))
    assert "pieces" in match_graphs(*[molecule([6, 6, 6], [(0, 1)])] * 2)


def test_buffer_molecules_are_no_parts_of_a_ligand():
    ring = [*chain_bonds(6), (5, 0), (4, 6), (6, 7), (0, 8), (1, 9), (2, 10), (3, 11)]
    glucose = molecule([6] * 5 + [8, 6] + [8] * 5, ring)
    glycerol, glycol = part(glucose, [0, 1, 2, 8, 9, 10]), part(glucose, [9, 1, 0, 5, 4, 6, 7])
    lipid = molecule([8] + [6] * 17, chain_bonds(18))
    assert match_graphs(glycerol, glucose) == match_graphs(glycol, glucose) == ""
    assert match_graphs(part(lipid, range(1, 13)), lipid) == match_graphs(glucose, part(glucose, range(11))) == ""
    assert match_graphs(part(glucose, [*range(8), 9, 10, 11]), glucose).coverage == 11 / 12


def test_a_leaving_atom_or_a_large_resolved_part_matches():
    alanine = molecule([7, 6, 6, 8, 6, 8], [(0, 1), (1, 2), (2, 3), (1, 4), (2, 5)])
    assert match_graphs(part(alanine, range(5)), alanine).coverage == 5 / 6
    linked = molecule([*DRUG.elements, *[6] * 40], [*DRUG.bonds.tolist(), *chain_bonds(67)[26:]])
    assert match_graphs(DRUG, linked).coverage == 27 / 67


@pytest.mark.parametrize("case", ["monomer", "trimer", "too few chains", "unresolved atoms", "rna"])
def test_scores_are_those_of_the_naive_twins(case, rng):
    polymers, ligand = PROTEIN, DRUG
    if case == "rna":
        polymers = foldgauge.read_structure(EXAMPLES / "hairpin_nmr.pdb.gz").polymers.take(slice(None))
        ligand = shifted(DRUG, polymers.ca.mean(axis=0) - CENTRE)
    elif case in ("trimer", "too few chains"):
        polymers = oligomer(copies := around_drug(3, rng))
    model = oligomer(copies[:2]) if case == "too few chains" else polymers
    model = model if case == "rna" else without_atoms(model, rng, 0.05)
    model = moved(shaken(with_ligands(model, [shuffled(shifted(ligand, 0.7), rng)]), rng, 0.6), rng)
    if case == "unresolved atoms":
        ligand = part(ligand, np.flatnonzero(np.bincount(ligand.bonds.ravel()) > 1))
    sides = naive.chains_of(polymers), ligand, naive.chains_of(model), *ligands_of(model)
    found = scores(with_ligands(polymers, [ligand]), model)
    assert found["ligand_rmsd"] == pytest.approx(naive.rmsd(*sides))
    assert found["pocket_rmsd"] == pytest.approx(naive.rmsd(*sides, in_pocket=True))
    assert found["lddt_pli"] == pytest.approx(naive.lddt_pli(*sides))
    assert found["lddt_pli_classic"] == pytest.approx(naive.lddt_pli(*sides, with_added=False))


def test_contacts_with_a_chain_outside_the_site_count_against_a_model(rng):
    intruder = around_drug(1, rng)[0]
    target = with_ligands(oligomer([PROTEIN.coordinates, PROTEIN.coordinates + 90]), [DRUG])
    model = with_ligands(oligomer([PROTEIN.coordinates, intruder]), [DRUG])
    distances = naive.cdist(PROTEIN.coordinates, DRUG.coordinates), naive.cdist(intruder, DRUG.coordinates)
    contacts, added = ((side[PROTEIN.is_standard] < 6).sum() for side in distances)
    assert [scores(target, model)[name] for name in NAMES[1::2]] == pytest.approx([contacts / (contacts + added), 1])
    assert scores(CRYSTAL, model)["lddt_pli"] == 1


def test_order_and_names_change_no_score(rng):
    copies = [PROTEIN.coordinates + shift for shift in (0, 18, 36)]
    ligands = [shifted(DRUG, shift) for shift in (0, 18, 36)] + [ion(place + 2) for place in PROTEIN.ca[::20]]
    model_copies = [xyz + rng.normal(0, 0.4, xyz.shape) for xyz in copies]
    poses = [shifted(ligand, rng.normal(0, 0.7, ligand.coordinates.shape)) for ligand in ligands[1:-2]]

    def permuted(chains, molecules):
        polymers = oligomer([chains[at] for at in rng.permutation(3)], rng.permutation(list("ABCXYZ")))
        return with_ligands(polymers, [shuffled(molecules[at], rng) for at in rng.permutation(len(molecules))])

    first, *others = (scores(permuted(copies, ligands), permuted(model_copies, poses)) for _ in range(6))
    for other in others:
        assert [other[name] for name in NAMES] == pytest.approx([first[name] for name in NAMES], abs=1e-9)


def test_too_many_chain_mappings_are_chosen_by_superposition(rng):
    copies = around_drug(9, rng)
    target, model = (with_ligands(oligomer(chains), [DRUG]) for chains in (copies, copies[::-1]))
    found = scores(target, moved(model, rng))
    assert [found[name] for name in NAMES] == pytest.approx([0, 1, 1, 1, 0], abs=1e-5)
    assert "too many chain mappings" in found["note"]


def test_a_site_is_found_on_chains_that_are_not_scored():
    target = with_ligands(oligomer([PROTEIN.coordinates + 90, PROTEIN.coordinates]), [DRUG])
    assert scores(target, PREDICTED, chain="A", residues="1-20")["lddt_pli"] == scores(DHFR, PREDICTED)["lddt_pli"]


def test_leaving_out_a_named_ligand_never_pays():
    zinc = ion(DRUG.coordinates[0])
    target, hard = with_ligands(PROTEIN, [DRUG, zinc]), shifted(DRUG, 3)
    both, easy, far, neither = (
        scores(target, with_ligands(PROTEIN, ligands), ligand="TQD,ZN")
        for ligands in ([hard, zinc], [zinc], [shifted(DRUG, 99), zinc], [])
    )
    assert both["ligand_rmsd"] == pytest.approx(math.sqrt(27) / 2)
    for row in (easy, far):
        assert [row[name] for name in NAMES] == [None, 0.5, 0.5, 0.5, None]
        assert DRUG.id in row["note"]
    assert [neither[name] for name in NAMES] == [None, 0, 0, 0, None]
    assert scores(target, with_ligands(PROTEIN, [zinc]))["lddt_pli"] == 1


def test_only_the_copies_on_scored_chains_are_required():
    target = with_ligands(oligomer([PROTEIN.coordinates, PROTEIN.coordinates + 90]), [DRUG, shifted(DRUG, 90)])
    assert [scores(target, CRYSTAL, ligand="TQD", chain=chain)["lddt_pli"] for chain in (None, "all")] == [1, 0.5]


def test_the_table_says_why_a_ligand_is_not_assigned(command, tmp_path):
    zinc, place = ion(PROTEIN.ca[100] + 2), PROTEIN.ca[50] + 2
    ligands = [DRUG, zinc, ion(place), ion(place + 1, 12), ion(CENTRE + 99, 20)]
    broken = replace(DRUG, bonds=np.array(chain_bonds(27)))
    target, model = with_ligands(PROTEIN, ligands), with_ligands(PROTEIN, [broken, zinc, ligands[-1]])
    notes = foldgauge.score_ligands(target, model)["note"].to_list()
    assert notes[:4] == [OTHER_BONDS, "", "the model has too few copies of it", NO_MATCH]
    assert "no residue within 4 Å" in notes[4]
    assert OTHER_BONDS in one_row(target, model, measures="ligand")["note"]
    assert sorted(predicted_copies(pair(foldgauge.Target(target), model))) == [0, 1, 2, 4]
    path = tmp_path / "ligands.tsv"
    assert command("score", DHFR, POSES, "--per-ligand", path).status == 0
    header, *rows = path.read_text().splitlines()
    assert header.split() == ["model", "ligand", "name", "atoms", "model_ligand", "note", *NAMES[:3]]
    assert len(rows) == 5


def test_the_default_set_has_ligand_columns_only_for_a_target_with_a_ligand():
    assert one_row(DHFR, PREDICTED)["lddt_pli"] > 0
    assert "lddt_pli" not in one_row(TARGET, MODEL)
    for model in (PROTEIN, with_ligands(PROTEIN, [ion(CENTRE)])):
        row = one_row(DHFR, model)
        assert row["lddt_pli"] is None
        assert "ligand" not in row["note"]
    assert "none of the target's ligands" in scores(DHFR, PROTEIN)["note"]


def test_a_docking_pose_is_scored_as_it_would_be_alone(tmp_path):
    """A long file's poses are scored in blocks. Here they are of several molecules, and one record is broken."""
    records = gzip.decompress(POSES.read_bytes()).split(b"$$$$\n")[:-1]
    records += [records[0].replace(b" N  ", b" S  ", 1), records[1][:400] + b"\n"]
    (tmp_path / "few.sdf").write_bytes(few := b"$$$$\n".join([*records, b""]))
    (tmp_path / "many.sdf").write_bytes(few * 30)
    target = with_ligands(oligomer([PROTEIN.coordinates, PROTEIN.coordinates + 90]), [shifted(DRUG, 90), DRUG])
    alone, together = (foldgauge.score(target, tmp_path / name, measures=NAMES) for name in ("few.sdf", "many.sdf"))
    assert alone["ligand_rmsd"].count() == 5
    assert together.select("status", *NAMES).rows() == alone.select("status", *NAMES).rows() * 30


def test_the_fit_gives_the_rmsd(rng):
    comparison = pair(foldgauge.Target(DHFR), moved(foldgauge.read_structure(PREDICTED), rng))
    (fit,), (pose,) = measures.ligand_fits(comparison).values(), comparison.model_ligands()
    deviations = fit.superposition.apply(pose.coordinates[fit.atoms]) - DRUG.coordinates
    assert math.sqrt(np.square(deviations).sum(axis=1).mean()) == pytest.approx(scores(DHFR, PREDICTED)["ligand_rmsd"])


@pytest.mark.parametrize("ligand", [None, "TQD"])
@pytest.mark.parametrize("is_pose", [False, True])
def test_members_of_an_ensemble_need_the_ligand(ligand, is_pose, rng):
    members = [CRYSTAL, moved(shaken(CRYSTAL, rng, 0.2), rng), with_ligands(PROTEIN.take(slice(5, None)), [DRUG])]
    pose = shifted(DRUG, 0.5)
    model = with_ligands(PROTEIN, [pose])

    def over(conformers):
        comparison = pair(foldgauge.Target(conformers, ligand=ligand), pose if is_pose else model)
        return evaluate("model", comparison, resolve(NAMES), over_members=True)

    result, singly = over(members), [scores(member, model) for member in members]
    for name in NAMES:
        assert result.scores[name].members == pytest.approx([row[name] for row in singly])
    assert all("lacks" in over([CRYSTAL, PROTEIN]).reasons[name] for name in NAMES)
