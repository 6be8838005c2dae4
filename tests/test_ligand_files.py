"""Ligands get from every kind of file to the target and the comparison. Biotite's SDF reader is the reference."""

import gzip
import io
import pickle
import re

import numpy as np
import pytest
from biotite.structure.io import mol, pdbx
from samples import EXAMPLES

import foldgauge
from foldgauge import InputError, Target
from foldgauge.io.reading import read_ligands
from foldgauge.io.sources import Source
from foldgauge.measures import posebusters
from foldgauge.structure.bonds import bonds_by_distance
from foldgauge.structure.ligands import symbols_of

TARGET, POSES = EXAMPLES / "ligand/dhfr.pdb.gz", EXAMPLES / "ligand/poses.sdf.gz"
LINES = gzip.decompress(TARGET.read_bytes()).decode().splitlines()
PROTEIN = [line for line in LINES if line.startswith("ATOM") and int(line[22:26]) <= 35]
HETERO = [line for line in LINES if line.startswith("HETATM")]
CONECT = [line for line in LINES if line.startswith("CONECT")]
RECORDS = gzip.decompress(POSES.read_bytes()).decode().split("$$$$\n")[:-1]
MOLECULES = [mol.MOLFile.read(io.StringIO(record)).get_structure() for record in RECORDS]
BONDS = {(a, b): order for a, b, order in MOLECULES[0].bonds.as_array().tolist()}
ZINC = "HETATM 9000 ZN    ZN A 400       0.000   0.000   3.000  1.00  0.00          ZN"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, *parts):
    text = "\n".join(part if isinstance(part, str) else "\n".join(part) for part in parts)
    with open(name, "w") as file:  # noqa: PTH123
        file.write(text + "\n")
    return name


def moved(lines, shift):
    return [f"{line[:30]}{float(line[30:38]) + shift:8.3f}{line[38:]}" for line in lines]


def graph(ligand):
    return [symbol.upper() for symbol in symbols_of(ligand.elements)], sorted(map(sorted, ligand.bonds.tolist()))


def assert_is_pose(ligand, number=0, *, at_its_place=True):
    assert graph(ligand) == (MOLECULES[number].element.tolist(), sorted(map(list, BONDS)))
    assert not at_its_place or np.allclose(ligand.coordinates, MOLECULES[number].coord, atol=1e-4)


def results(models, **options):
    return list(foldgauge.score_each(saved("t.pdb", PROTEIN, HETERO), models, measures="rmsd_ca", **options))


def changed(change):
    return [change(line) for line in HETERO]


@pytest.mark.parametrize(
    "lines",
    [
        HETERO,
        changed(lambda line: line[:66]),
        changed(lambda line: "ATOM  " + line[6:]),
        changed(lambda line: line.replace("TQD", "UNK")),
        changed(lambda line: f"ATOM  {line[6:13]}{line[13]}   UNL     1{line[26:]}"),
        changed(lambda line: f"{line[:13]}X{line[14:]}"),
        [*HETERO, f"{HETERO[0][:13]}H1 {moved(HETERO, 1)[0][16:77]}H"],
        [
            *(f"{line[:16]}A{line[17:54]}  0.40{line[60:]}" for line in moved(HETERO, 0.7)),
            *changed(lambda line: f"{line[:16]}B{line[17:54]}  0.60{line[60:]}"),
        ],
        [*HETERO, *CONECT[:9]],
    ],
    ids=["plain", "no elements", "ATOM", "UNK", "repeated names", "odd names", "hydrogen", "altloc", "some CONECT"],
)
def test_a_ligand_is_found_however_it_is_written(lines):
    (ligand,) = Target(saved("t.pdb", PROTEIN, "TER", lines)).ligands()
    assert_is_pose(ligand, at_its_place=False)
    assert ligand.coordinates[0, 0] == float(HETERO[0][30:38])


def test_stated_bonds_hold_in_a_pose_that_is_torn_apart():
    torn = [*moved(HETERO[:5], 9), *HETERO[5:]]
    atoms = foldgauge.read_structure(saved("t.pdb", PROTEIN, torn, CONECT, "END")).to_biotite()
    atoms.bonds = type(MOLECULES[0].bonds)(len(atoms) - len(HETERO)) + MOLECULES[0].bonds
    pdbx.set_structure(file := pdbx.CIFFile(), atoms)
    file.write("t.cif")
    for name in ("t.pdb", "t.cif"):
        (ligand,) = Target(name).ligands()
        assert dict(zip(map(tuple, ligand.bonds.tolist()), ligand.orders.tolist(), strict=True)) == BONDS


@pytest.mark.parametrize(
    ("table", "bonds", "orders"),
    [
        ('loop_ {0}comp_id {0}atom_id_1 {0}atom_id_2 {0}value_order\nL_1 C1 "O1\'" DOUB', [[0, 1]], [2]),
        ('loop_\n{0}atom_id_2\n{0}comp_id\n{0}atom_id_1\nC1 GLY CA\n# A comment\nc1 l_1 "o1\'"', [[0, 1]], None),
        ("{0}comp_id L_1\n{0}atom_id_1 C1\n{0}atom_id_2 O1'\n{0}value_order trip", [[0, 1]], [3]),
        ("{0}comp_id L_1\n{0}atom_id_1 C1\n{0}atom_id_2 ?", [], None),
    ],
)
@pytest.mark.parametrize("following", ["", "_entry.id one", "loop_\n_entity.id\n1"])
def test_each_file_has_the_bonds_of_its_table(table, bonds, orders, following):
    """The two atoms are too far apart for a bond by distance."""
    columns = "group_PDB label_atom_id label_comp_id auth_asym_id auth_seq_id Cartn_x Cartn_y Cartn_z".split()  # noqa: SIM905
    atoms = ["ATOM CA GLY A 1 0 0 0", "HETATM C1 L_1 B 1 5 0 0", "HETATM O1' L_1 B 1 9 0 0"]
    header = ["data_t", table.format("_chem_comp_bond."), following]
    (ligand,) = Target(saved("t.cif", header, "loop_", [f"_atom_site.{tag}" for tag in columns], atoms)).ligands()
    assert (ligand.bonds.tolist(), None if ligand.orders is None else ligand.orders.tolist()) == (bonds, orders)


def test_bonds_by_distance_withstand_distortion(rng):
    (ligand,) = read_ligands([Source("x", RECORDS[0].encode())])
    for xyz in (
        ligand.coordinates * 0.85,
        ligand.coordinates * 1.15,
        ligand.coordinates + rng.normal(0, 0.08, (27, 3)),
    ):
        assert bonds_by_distance(ligand.elements, xyz).tolist() == graph(ligand)[1]
    # In an iron-sulfur cube each iron is bonded to three sulfurs, although the irons are only 2.7 Å apart.
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    bonds = bonds_by_distance(np.repeat([26, 16], 4), np.vstack([0.96 * corners, -1.28 * corners]))
    assert bonds.tolist() == [[iron, 4 + sulfur] for iron in range(4) for sulfur in range(4) if iron != sulfur]


def test_copies_ions_and_free_amino_acids():
    free = [f"HETATM{line[6:22]} 500{line[26:]}" for line in moved(PROTEIN, 60) if int(line[22:26]) == 2]
    cap, water = (f"{ZINC[:12]} {text} A 600{ZINC[26:66]}" for text in ("N   NH2", "O   HOH"))
    target = Target(saved("t.pdb", PROTEIN, HETERO, moved(HETERO, 30), ZINC, free, cap, water), ligand="tqd,A:400")
    assert [(ligand.id, ligand.name) for ligand in target.ligands()] == [
        *[("A:301", "TQD"), ("A:301#2", "TQD"), ("A:500", free[0][17:20]), ("A:400", "ZN")]
    ]
    assert target.wanted_ligands == (0, 1, 3)
    assert pickle.loads(pickle.dumps(target.with_ligands([2]))).wanted_ligands == (2,)
    assert list(target.notices())[1] == "Left out of the target: NH2."
    with pytest.raises(InputError, match=r"no ligand 'ATP'; it has TQD \(A:301\), TQD \(A:301#2\)"):
        Target("t.pdb", ligand="ATP")
    (result,) = results(saved("m.pdb", PROTEIN, [f"ATOM  {line[6:21]}B{line[22:]}" for line in free]))
    assert [len(ligand.elements) for ligand in result.comparison.model_ligands()] == [len(free)]


@pytest.mark.parametrize("version", ["V2000", "V3000"])
def test_files_beside_a_structure_replace_its_ligands(version):
    (file := mol.MOLFile()).set_structure(MOLECULES[1], version=version)
    file.write("a.mol")
    saved("b.pdb", moved(HETERO, 30), CONECT)
    target = Target(saved("t.pdb", PROTEIN, ZINC), target_ligands=["a.mol", "b.pdb", POSES], residues="5-20")
    ligands = pickle.loads(pickle.dumps(target)).ligands()
    assert [ligand.id for ligand in ligands] == ["a.mol", "b.pdb", *(f"poses.sdf#{at}" for at in range(1, 6))]
    assert_is_pose(ligands[0], 1)
    assert_is_pose(ligands[1], at_its_place=False)
    assert_is_pose(ligands[-1], 4)
    assert len(target.conformers[0].to_biotite()) == len(PROTEIN) + 7 * len(HETERO)
    assert [ligand.name for ligand in read_ligands([Source(str(TARGET))])] == ["TQD"]


def test_an_assembly_copies_ligands_but_not_onto_themselves():
    header = ["REMARK 350 BIOMOLECULE: 1", "REMARK 350 APPLY THE FOLLOWING TO CHAINS: A"]
    for copy, matrix in enumerate([np.eye(3), np.diag([-1, -1, 1])], 1):
        header += [
            f"REMARK 350   BIOMT{i + 1}{copy:4}{''.join(f'{v:10.6f}' for v in matrix[i])}{0:15.5f}" for i in range(3)
        ]
    inside = Target(saved("t.pdb", header, PROTEIN, HETERO, ZINC), assembly="1").ligands()
    assert [ligand.id for ligand in inside] == ["A:301", "A:400", "A:301#2"]
    first, second = Target("t.pdb", assembly="1", target_ligands=saved("a.sdf", RECORDS[0])).ligands()
    assert_is_pose(first)
    assert (second.id, graph(second)) == ("a.sdf#2", graph(first))
    assert np.allclose(second.coordinates, first.coordinates * [-1, -1, 1])


def test_each_model_gets_only_its_ligands(command):
    models = [saved(f"m_{number}.pdb", PROTEIN) for number in (1, 10, 2)]
    saved("m_1_a.sdf", RECORDS[0])
    saved("m_10_a.sdf", RECORDS[1])
    first, tenth, second = results(models, model_ligands="{model}*.sdf")
    assert_is_pose(*first.comparison.model_ligands(), 0)
    assert_is_pose(*tenth.comparison.model_ligands(), 1)
    assert (second.status, second.note) == ("error", "m_2*.sdf: no file has such a name")
    assert all("several models" in result.note for result in results(models, model_ligands="{folder}/m_1_a.sdf"))
    with pytest.raises(InputError, match="the same files for 3 models"):
        results(models, model_ligands="m_1_a.sdf")
    (result,) = results(saved("two.pdb", "MODEL", PROTEIN, "MODEL", PROTEIN), model_ligands="m_1_a.sdf")
    assert "can fit only one" in result.note
    assert "overlap, as alternative poses do" in results(models[0], model_ligands=POSES)[0].note
    for option in ("--model-ligands={model}*.sdf", "--target-ligands=m_1_a.sdf"):
        assert "would replace the input" in command("score", "t.pdb", ".", option, "-o=m_1_a.sdf", "--format=tsv").err


def test_a_stored_key_follows_the_content_of_ligand_files():
    def key(record):
        source = Source(saved("m.pdb", PROTEIN), ligand_files=(Source(saved("a.sdf", record)),))
        return source.in_memory().key_parts()

    assert key(RECORDS[0]) == key(RECORDS[0]) != key(RECORDS[1])


def test_casp_ligand_submissions():
    receptor = ["PARENT N/A", *PROTEIN, "TER"]
    first = ["MODEL 1", *receptor, "LIGAND 001 TQD", "POSE 1", "LSCORE 0.8", RECORDS[2], "POSE 2", RECORDS[0], "END"]
    second = ["MODEL 2", *receptor, "LIGAND 1 A", RECORDS[0][:900], "LIGAND 2 B", RECORDS[3], "AFFNTY 3 aa", "END"]
    one, two = results(saved("T1LG001_1", "PFRMAT LG", "TARGET T1", first, second))
    assert_is_pose(*one.comparison.model_ligands(), 2)
    assert_is_pose(*two.comparison.model_ligands(), 3)
    assert one.note == "the first of 2 poses of LIGAND 001 counts"
    assert two.note.startswith("left out LIGAND 1, line") and two.scores["rmsd_ca"].value < 1e-6


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_sdf_holds_poses_that_have_no_polymer_scores(newline, tmp_path):
    (tmp_path / "p.sdf").write_text(
        "".join(f"{text}> <cost>\n$5\n\n$$$$\n" for text in RECORDS) + "\n", newline=newline
    )
    found = results("p.sdf")
    assert [result.model for result in found] == [f"p.sdf#{at}" for at in range(1, 6)]
    for number, result in enumerate(found):
        assert_is_pose(*result.comparison.model_ligands(), number)
        assert result.comparison.pose.bonds is found[0].comparison.pose.bonds
        assert result.reasons == {"rmsd_ca": "a docking pose has no polymer of its own"}
        assert result.residue_rows() == result.curve_rows() == []
    assert [result.model for result in results(".")] == ["./t.pdb"]
    with pytest.raises(InputError, match="no polymer"):
        Target("p.sdf")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: text[:700] + "\n", "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: text.replace(" 27 29", " 27 28"), "more atoms or bonds"),
        (lambda text: text.replace(" 27 29", " 27 30"), "fewer atoms or bonds"),
        (lambda text: text.replace(" 27 29", " 26 29"), "does not join"),
        (lambda text: text.replace(" 27 29", " xx 29"), "counts line"),
        (lambda text: text.replace(" C ", " Q ", 1), "line 5 of the record: the element"),
        (lambda text: re.sub(r"\d\.\d{4}", "   nan", text, count=1), "coordinate"),
        (lambda text: re.sub(r"[ \d-]{5}\.\d{4}", "    0.0000", text), "coordinates are zero"),
        (lambda text: text + text, "several molecules"),
        (lambda text: re.sub(r".{10}(?= [CNO]  )", "    0.0000", text.replace("3D", "2D")), "2D drawing"),
    ],
)
def test_a_broken_record_spoils_no_other(damage, reason):
    broken, sound = results(saved("p.sdf", f"{damage(RECORDS[0])}$$$$\n{RECORDS[1]}$$$$"))
    assert broken.status == "error" and broken.note.startswith("p.sdf#1") and reason in broken.note
    assert_is_pose(sound.comparison.pose, 1)


def test_another_form_of_a_polymers_residue_is_no_ligand():
    residue = [line for line in PROTEIN if int(line[22:26]) == 5]
    forms = [f"{line[:16]}A{line[17:]}" for line in residue] + [f"{line[:16]}BALA{line[20:]}" for line in residue[:5]]
    start, drug = PROTEIN.index(residue[0]), [f"{line[:16]}A{line[17:]}" for line in HETERO]
    target = Target(saved("t.pdb", PROTEIN[:start], forms, PROTEIN[start + len(residue) :], drug))
    assert [ligand.name for ligand in target.ligands()] == ["TQD"]


def test_a_larger_analogue_is_not_scored_in_silence():
    (drug,) = Target(TARGET).ligands()
    ends = np.flatnonzero(np.bincount(drug.bonds.ravel()) == 1)[:3]
    core = [line for at, line in enumerate(HETERO) if at not in ends]
    table = foldgauge.score(saved("t.pdb", PROTEIN, core), saved("p.sdf", RECORDS[0]), measures="ligand")
    assert table["note"].item() == "ligand A:301 matches only 24 of the 27 atoms of the model's ligand"


def test_limits():
    record = "\n\n\n  1  0  0  0  0  0            999 V2000\n    0.0000    0.0000    0.0000 Zn\nM  END\n$$$$\n"
    with pytest.raises(InputError, match="limit of 1,000 ligands"):
        Target(TARGET, target_ligands=saved("many.sdf", record * 1001))
    assert "limit of 100,000 records" in results(saved("many.sdf", record * 100_001))[0].note
    large = "\n\n\n  0  0 V3000\nM  V30 COUNTS 1000 0\nM  END"
    assert "limit of 999 atoms" in results(saved("large.sdf", large))[0].note


def test_real_ligands_have_the_atoms_that_openstructure_counts(data):
    cases = {"7n0a/7n0a_ref.cif.gz": [14, 14, 11, 14, 14, 14, 6], "ost_example/reference.cif.gz": [10, 38, 38]}
    for name, sizes in cases.items():
        assert [len(ligand.elements) for ligand in Target(data / "ligands" / name).ligands()] == sizes


@pytest.mark.skipif(not posebusters.IS_INSTALLED, reason="it needs the extra `posebusters`")
def test_posebusters_agrees_with_its_own_reading_of_the_files():
    from posebusters import PoseBusters
    from rdkit import Chem

    def pose(source, name, shift):
        """The example's dimethoxybenzene, whose conformers are quickly made."""
        whole = Chem.RWMol(Chem.MolFromMolBlock(source))
        kept = whole.GetSubstructMatch(Chem.MolFromSmiles("COc1ccccc1OC"))
        for atom in sorted(set(range(whole.GetNumAtoms())) - set(kept), reverse=True):
            whole.RemoveAtom(atom)
        Chem.SanitizeMol(whole)
        whole.GetConformer().SetPositions(whole.GetConformer().GetPositions() + shift)
        saved(f"{name}.pdb", [line for line in Chem.MolToPDBBlock(whole).splitlines() if line.startswith("HETATM")])
        return saved(f"{name}.sdf", Chem.MolToMolBlock(whole) + "$$$$")

    receptor = saved("r.pdb", [line for line in LINES if line.startswith("ATOM")])
    poses = [pose(RECORDS[0], "near", 0), pose(RECORDS[0], "clashing", [0, 0, 3])]
    table = PoseBusters("dock").bust(poses, mol_cond=receptor)
    expected = [(float(row.all()), ";".join(row.index[~row])) for _, row in table.iterrows()]
    assert [valid for valid, _ in expected] == [1, 0]

    def judged(models, **options):
        return foldgauge.score_ligands(receptor, models, measures="pb_valid", threads=1, **options)

    assert judged(poses, target_ligands="near.sdf")["pb_valid", "pb_failed"].rows() == expected
    without_orders = judged(receptor, target_ligands="near.sdf", model_ligands="clashing.pdb")
    assert without_orders["pb_valid", "pb_failed"].rows() == expected[1:]
    assert "needs bond orders" in judged(receptor, target_ligands="near.pdb", model_ligands="clashing.pdb")["note"][0]


@pytest.mark.parametrize("smiles", ["C[S+](C)C", "C[S+](C)[O-]", "C[Se+](C)C", "C[N+](C)(C)C"])
def test_a_pose_without_charges_is_judged_as_posebusters_judges_the_charged_one(smiles, caplog):
    from posebusters import PoseBusters
    from rdkit import Chem
    from rdkit.Chem import rdDistGeom

    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
    molecule = Chem.RemoveHs(molecule)
    conformer = molecule.GetConformer()
    conformer.SetPositions(conformer.GetPositions() + MOLECULES[0].coord[:7].mean(axis=0))
    receptor = saved("r.pdb", [line for line in LINES if line.startswith("ATOM")])
    passed = PoseBusters("dock").bust(molecule, mol_cond=receptor).iloc[0]
    assert passed["internal_energy"]
    caplog.clear()
    pose = saved("pose.pdb", [line for line in Chem.MolToPDBBlock(molecule).splitlines() if line.startswith("HETATM")])
    files = {"target_ligands": saved("t.sdf", Chem.MolToMolBlock(molecule) + "$$$$"), "model_ligands": pose}
    table = foldgauge.score_ligands(receptor, receptor, measures="pb_valid", threads=1, **files)
    assert table["pb_failed"].to_list() == [";".join(passed.index[~passed])]
    assert "UFFTYPER" not in caplog.text


def test_a_round_follows_the_content_of_ligand_files(tmp_path):
    for folder in ("targets", "models/t", "ligands"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("targets/t.pdb", "models/t/a.pdb", "models/t/b.pdb"):
        saved(name, PROTEIN)

    def rmsds(**poses):
        for name, number in poses.items():
            saved(f"ligands/{name}.sdf", RECORDS[number])
        files = {"target_ligands": "ligands/t.sdf", "model_ligands": "ligands/{name}.sdf"}
        options = {"measures": "gdt_ts,ligand_rmsd", "formula": "gdt_ts", "landscapes": False}
        return foldgauge.assess(".", "out", **files, **options).scores["ligand_rmsd"].to_list()

    apart = np.sqrt(((MOLECULES[0].coord - MOLECULES[1].coord) ** 2).sum(axis=1).mean())
    assert rmsds(t=0, a=0, b=1) == pytest.approx([0, apart], abs=1e-4)
    assert rmsds(a=1) == pytest.approx([apart, apart], abs=1e-4)
    assert rmsds(t=1) == pytest.approx([0, 0], abs=1e-4)
