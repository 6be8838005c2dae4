"""Padded batches in the atom14 and atom37 layouts score as files do."""

import gemmi
import numpy as np
import pytest
from samples import EXAMPLES, MODELS, ROUND, TARGET

import foldgauge
from foldgauge import InputError, arrays

# AlphaFold's orders of residue types, of atom37, and of each type's side chain in atom14.
TYPES = "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL UNK".split()  # noqa: SIM905
ATOM37 = (  # noqa: SIM905
    "N CA C CB O CG CG1 CG2 OG OG1 SG CD CD1 CD2 ND1 ND2 OD1 OD2 SD CE CE1 CE2 CE3 NE NE1 NE2 OE1 OE2 CH2 NH1 NH2 OH "
    "CZ CZ2 CZ3 NZ OXT"
).split()
SIDE_CHAINS = (  # noqa: SIM905
    "CB,CB CG CD NE CZ NH1 NH2,CB CG OD1 ND2,CB CG OD1 OD2,CB SG,CB CG CD OE1 NE2,CB CG CD OE1 OE2,,"
    "CB CG ND1 CD2 CE1 NE2,CB CG1 CG2 CD1,CB CG CD1 CD2,CB CG CD CE NZ,CB CG SD CE,CB CG CD1 CD2 CE1 CE2 CZ,CB CG CD,"
    "CB OG,CB OG1 CG2,CB CG CD1 CD2 NE1 CE2 CE3 CZ2 CZ3 CH2,CB CG CD1 CD2 CE1 CE2 CZ OH,CB CG1 CG2,"
).split(",")
ATOM14 = {name: f"N CA C O {atoms}".split() for name, atoms in zip(TYPES, SIDE_CHAINS, strict=True)}
DIMER = EXAMPLES / "benchmark/natives/ldh_dimer.pdb.gz"
NATIVE = foldgauge.read_structure(TARGET)
BATCH = np.stack([foldgauge.read_structure(path).xyz for path in sorted(MODELS.iterdir())])
QUICK = "lddt_unchecked,gdt_ts,rmsd_all"


def padded(path, width, length=None):
    """A file's amino acids as gemmi reads them, with rubbish wherever there is no atom."""
    entry = gemmi.read_structure(str(path))
    entry.remove_alternative_conformations()
    for residue in (residue for chain in entry[0] for residue in chain if residue.name == "AIB"):
        residue.name = "ALA"
    rows = [(chain.name, residue) for chain in entry[0] for residue in chain if residue.name in TYPES]
    length = length or len(rows) + 7
    xyz, mask = np.resize([np.inf, np.nan, 0, 5], (length, width, 3)), np.zeros((length, width), bool)
    types, chains, numbers, plddt = np.full(length, -1), np.full(length, "?"), np.zeros(length), np.zeros(length)
    names = dict.fromkeys(TYPES, ATOM37) if width == 37 else ATOM14
    for row, (chain, residue) in enumerate(rows):
        types[row], chains[row], numbers[row] = TYPES.index(residue.name), chain, residue.seqid.num
        plddt[row] = residue.get_ca().b_iso
        for atom in residue:
            if atom.name in names[residue.name]:
                slot = names[residue.name].index(atom.name)
                xyz[row, slot], mask[row, slot] = atom.pos.tolist(), True
    given = {"residue_types": types, "chains": chains, "residue_numbers": numbers, "plddt": plddt}
    return {"model": xyz, "model_mask": mask, **given}


def stacked(samples):
    return {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}


def assert_equal(scores, table):
    names = table.columns[5:-1]
    assert list(scores.values)[: len(names)] == names
    for name in names:
        assert scores[name] == pytest.approx(table[name].to_numpy(), abs=1e-4, nan_ok=True), name


@pytest.mark.parametrize("width", [14, 37])
def test_a_target_for_each_sample(width):
    pairs = [
        (ROUND / f"targets/{name}.pdb.gz", ROUND / f"models/{name}/cedar.pdb.gz") for name in ("cytochrome", "kunitz")
    ]
    targets, models = (stacked([padded(path, width, 110) for path in paths]) for paths in zip(*pairs, strict=True))
    measures = "gdt_ts,gdc_all,lddt,lddt_ost,rmsd_all,cad_aa"
    scores = arrays.score(targets["model"], target_mask=targets["model_mask"], **models, measures=measures)
    for at, (target, model) in enumerate(pairs):
        row = foldgauge.score(target, model, measures=measures).row(0, named=True)
        assert {name: scores[name][at] for name in scores.values} == pytest.approx({n: row[n] for n in scores.values})
        profile = foldgauge.score_residues(target, model, measures="lddt")["lddt"].to_numpy()
        assert scores.per_residue["lddt"][at] == pytest.approx(
            [*profile, *[np.nan] * (110 - len(profile))], nan_ok=True
        )


@pytest.mark.parametrize(
    ("target", "models"),
    [
        ("glp1r_6x18/6x18.cif.gz", "glp1r_6x18/[a-c]*"),
        ("colabfold_7w72/7w72.pdb.gz", "colabfold_7w72/*rank_001*"),
        ("protenix_5sbj/5sbj-assembly1.cif.gz", "protenix_5sbj/*sample_?.cif.gz"),
    ],
)
def test_modern_predictions(data, target, models):
    target, paths = foldgauge.Target(data / "modern" / target), sorted((data / "modern").glob(models))
    measures = "gdt_ts,lddt,rmsd_all,tm_score,interface"
    scores = arrays.score(target, **stacked([padded(path, 37, 520) for path in paths]), measures=measures)
    assert_equal(scores, foldgauge.score(target, paths, measures=measures))


def test_a_modern_complex_with_the_target_as_an_array(data):
    path = data / "modern/glp1r_6x18/af3_fold_glp_1r_and_glp_1_model_0.cif.gz"
    measures, model = "gdt_ts,lddt,rmsd_all,interface", foldgauge.read_structure(path)
    # The entry has a mutation at 260, which two arrays with one sequence cannot have.
    native = foldgauge.Target(data / "modern/glp1r_6x18/6x18.cif.gz", residues="R:1-259,R:261-500,P:1-50")
    (result,) = foldgauge.score_each(native, path, measures=measures)
    paired, given = result.comparison, padded(path, 14, len(model))
    assert np.array_equal(paired.model.ca, model.ca)
    target = np.full(model.xyz.shape, np.nan)
    target[paired.residue_map] = paired.target.unit.xyz
    scores = arrays.score(target, **given, measures=measures)
    assert scores.values == pytest.approx({name: score.value for name, score in result.scores.items()})


def test_copies_with_different_unresolved_residues_are_exchanged():
    native = foldgauge.read_structure(DIMER)
    rows = np.arange(len(native))
    masks = {"target_mask": (rows > 8) & (rows // 10 != 9), "model_mask": rows >= 0}
    for numbers in (None, rows):
        model = np.roll(native.xyz, len(native) // 2, axis=0)
        given = {"chains": native.chain, "residue_numbers": numbers, "measures": "rmsd_all"}
        assert arrays.score(native.xyz, model, native.kind, **masks, **given)["rmsd_all"] < 1e-4


def test_plddt(data):
    target, model = data / "modern/glp1r_6x18/6x18.cif.gz", data / "modern/glp1r_6x18/af2_AF-P43220-F1-model_v4.pdb.gz"
    scores = arrays.score(target, **padded(model, 14), measures="ase", chain="R")
    assert scores["ase"] == pytest.approx(foldgauge.score(target, model, measures="ase", chain="R")["ase"][0])


def test_symmetric_atoms_and_copies_of_a_chain_are_exchanged(rng):
    native = foldgauge.read_structure(DIMER)
    half = len(native) // 2
    assert np.array_equal(native.kind[:half], native.kind[half:])
    model = native.xyz + rng.normal(0, 0.5, (len(native), 1, 3)) * (native.chain == 0)[:, None, None]
    exchanged = np.roll(model, half, axis=0)
    aspartates = native.kind == TYPES.index("ASP")
    exchanged[aspartates, 6:8] = exchanged[aspartates, 7:5:-1]
    given = {"chains": native.chain + 1, "measures": "lddt_unchecked,dockq,qs_score"}
    scores = arrays.score(native.xyz, [model, exchanged], native.kind, **given)
    structure = native.with_coordinates(model[native.slots >= 0])
    row = foldgauge.score(native, structure, measures=given["measures"]).row(0, named=True)
    for name, values in scores.values.items():
        assert values == pytest.approx([row[name]] * 2)
    assert scores.notes.tolist() == ["mapping 1:1,2:2", "mapping 1:2,2:1"]
    first, second = scores.per_residue["lddt_unchecked"]
    assert second == pytest.approx(np.roll(first, half))
    order = np.arange(len(native)).reshape(2, -1).T.ravel()
    given["chains"] = given["chains"][order].astype(str).astype(object)
    assert arrays.score(native.xyz[order], model[order], native.kind[order], **given)["dockq"] == scores["dockq"][0]


def test_a_model_that_lacks_a_chain_is_scored_on_all():
    native = foldgauge.read_structure(DIMER)
    scores = arrays.score(
        native.xyz, native.xyz, native.kind, model_mask=native.chain, chains=native.chain, measures=QUICK
    )
    assert scores["gdt_ts"] == pytest.approx(50)


def test_bad_samples_are_nan_with_a_reason(caplog):
    targets, models, types = np.tile(NATIVE.xyz, (11, 1, 1, 1)), BATCH[[0] * 11], np.tile(NATIVE.kind, (11, 1))
    mask, numbers = ~np.isnan(targets[..., 0]), np.tile(NATIVE.number, (11, 1))
    models[1, 5, 2, 0], models[2, 5, 2, 0], models[3], targets[4] = np.inf, np.nan, models[3] / 10, targets[4] / 10
    types[5, 3], numbers[6, 50:], mask[7], models[8, :, 5:] = 21, numbers[6, :53], False, 0
    targets[9, 90:] = 1.5
    models[10, :, 3:5] = models[10, :, 4:2:-1]
    models[10, NATIVE.kind == TYPES.index("GLY"), 3] = NATIVE.ca[NATIVE.kind == TYPES.index("GLY")]
    scores = arrays.score(
        targets, models, types, target_mask=mask, model_mask=mask, residue_numbers=numbers, measures=QUICK
    )
    reasons = ["inf in C of", "nan in C of", "nanometres", "nanometres", "has 21", "give chains", "no residue", "zeros"]
    for note, reason in zip(scores.notes[1:], [*reasons, "coincide", "CB in the place of O"], strict=True):
        assert reason in note
    assert scores.failed.tolist() == [False] + [True] * 10
    assert np.isnan(scores["gdt_ts"][1:]).all()
    assert scores["gdt_ts"][0] == foldgauge.score(TARGET, MODELS, measures="gdt_ts")["gdt_ts"][0]
    assert "10 of 11 samples" in caplog.text


@pytest.mark.parametrize("has_mask", [True, False])
def test_another_alphabet_is_noticed(has_mask):
    alphabetical = np.array(["ACDEFGHIKLMNPQRSTVWY".index(letter) for letter in NATIVE.sequence])
    mask = ~np.isnan(NATIVE.xyz[..., 0]) if has_mask else None
    with pytest.raises(InputError, match="residue_types"):
        arrays.score(np.nan_to_num(NATIVE.xyz), BATCH, alphabetical, target_mask=mask, measures=QUICK)


@pytest.mark.parametrize("kind", [None, "GLY", "UNK"])
def test_untrained_models_are_scored_by_position(kind, rng):
    native = foldgauge.read_structure(DIMER)
    types = native.kind if kind is None else np.full(len(native), TYPES.index(kind))
    models = [rng.normal(0, spread, native.xyz.shape) for spread in (0, 0.01, 0.17, 1, 30)]
    models[0] += native.xyz[0, np.minimum(np.arange(14), 3)] - native.ca[0]
    for chains in (None, native.chain):
        scores = arrays.score(
            native.xyz, models, types, chains=chains, mapping="0:0" if chains is not None else None, measures="lddt_ca"
        )
        assert scores["lddt_ca"] == pytest.approx(arrays.lddt(native.ca, np.array(models)[:, :, 1]))


@pytest.mark.parametrize("motif", [[7], [20], [7, 14, 14]])
def test_a_sequence_that_says_little_does_not_move_residues(motif):
    rows = np.arange(len(NATIVE))
    exists, has = (rows > 11) & (rows // 10 != 6), rows < 91
    backbone = np.where(np.arange(14)[:, None] < 4, BATCH[2], np.nan)
    expected = arrays.lddt(NATIVE.ca, np.where(has[:, None], BATCH[2, :, 1], np.nan), mask=exists)
    masks = {"target_mask": exists, "model_mask": has[:, None] & (np.arange(14) < 4)}
    for chains in (None, rows // 70):
        target = np.where(np.isnan(backbone), np.nan, NATIVE.xyz)
        scores = arrays.score(target, backbone, np.resize(motif, 103), **masks, chains=chains, measures="lddt_ca")
        assert scores["lddt_ca"] == pytest.approx(expected)


def test_what_could_mislead_is_noted(rng):
    models = [(NATIVE.xyz + rng.normal(0, 1, NATIVE.xyz.shape)) / 10, NATIVE.xyz.copy()]
    models[1][40:] = np.nan
    shrunken, partial = arrays.score(NATIVE.xyz, models, NATIVE.kind, measures="rmsd_ca").notes
    assert "neighbouring CA atoms are 0.4" in shrunken
    assert partial == "the model lacks 63 of the target's residues"


def test_leading_axes_and_threads():
    expected = foldgauge.score(TARGET, MODELS, measures=QUICK)["gdt_ts"].to_numpy()
    targets = np.stack([NATIVE.xyz, BATCH[0]])
    for threads in (1, 3):
        scores = arrays.score(targets[:, None], [BATCH, BATCH], NATIVE.kind, measures=QUICK, threads=threads)
        assert scores["gdt_ts"][0] == pytest.approx(expected)
        assert scores["gdt_ts"][1, 0] == 100
    assert arrays.score(NATIVE.xyz, BATCH[0], NATIVE.kind, measures=QUICK)["gdt_ts"].shape == ()
    assert arrays.score(NATIVE.xyz, BATCH[:0], NATIVE.kind, measures=QUICK)["gdt_ts"].shape == (0,)
    with pytest.raises(InputError, match=r"\[:, None\]"):
        arrays.score(targets, [BATCH[:2], BATCH[:2]], NATIVE.kind)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": BATCH[:, :, 1]}, "must have the shape"),
        ({"residue_types": np.eye(21)[NATIVE.kind]}, "residue_types must have the shape"),
        ({"target_mask": np.arange(103) < 90}, "give a model_mask"),
        ({"model_mask": np.full(103, -1e9)}, "only 0 and 1"),
        ({"model_mask": np.ones((103, 37))}, "model_mask must have the shape"),
        ({"target": TARGET, "target_mask": np.ones(103)}, "is for an array"),
        ({"target": NATIVE.xyz / 10}, "multiply"),
        ({"target": NATIVE.xyz / 4}, "give target and model in Å"),
        ({"measures": "ldt"}, "no measure is named"),
    ],
)
def test_input_that_does_not_fit(change, message):
    with pytest.raises(InputError, match=message):
        arrays.score(**{"target": NATIVE.xyz, "model": BATCH, "residue_types": NATIVE.kind} | change)


class Tensor:
    """As much of a PyTorch tensor as matters. NumPy can take it only once it is detached and of 32 bits."""

    def __init__(self, values, size=2, is_detached=False):
        self.values, self.size, self.is_detached = values, size, is_detached

    def detach(self):
        return Tensor(self.values, self.size, True)

    def cpu(self):
        return self

    def is_floating_point(self):
        return True

    def element_size(self):
        return self.size

    def float(self):
        return Tensor(self.values, 4, self.is_detached)

    def __array__(self, dtype=None, copy=None):
        assert self.is_detached
        assert self.size == 4
        return self.values


def test_tensors_are_taken_as_they_are_and_left_unchanged():
    models = BATCH.copy()
    models.flags.writeable = False
    expected = foldgauge.score(TARGET, MODELS, measures=QUICK)
    assert_equal(arrays.score(Tensor(NATIVE.xyz), Tensor(models), NATIVE.kind, measures=QUICK), expected)
    traces = [Tensor(model[:, 1]) for model in models]
    assert arrays.gdt_ts(Tensor(NATIVE.ca), traces) == pytest.approx(expected["gdt_ts"].to_numpy())
