"""Feed a reader with atheris: `python scripts/fuzz.py TARGET [-max_total_time=600]`. `TARGETS` lists the targets.

Any exception but InputError is a fault. The first input of each kind of fault is saved as `fault-*` in the current
folder, and the run goes on. Kernels are compiled apart, with Numba's bounds checks on.
"""

import gzip
import importlib
import io
import json
import logging
import os
import pkgutil
import random
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import atheris
import msgpack
import numpy as np

SCRATCH = Path(tempfile.mkdtemp())
EXAMPLES = Path(__file__).parents[1] / "examples"
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(SCRATCH.parent / "foldgauge-checked-kernels")}

# Numba cannot compile instrumented functions, so the kernels are imported first.
import foldgauge.kernels  # noqa: E402
from foldgauge.errors import InputError  # noqa: E402

for module in pkgutil.walk_packages(foldgauge.kernels.__path__, "foldgauge.kernels."):
    importlib.import_module(module.name)
with atheris.instrument_imports(include=["foldgauge"]):
    import foldgauge.io.reading as reading
    from foldgauge.io import confidence_arrays, folder_record, predictors, trajectories, writing
    from foldgauge.io.samples import SideFiles
    from foldgauge.io.sources import Source
    from foldgauge.options import Options, Selection
    from foldgauge.ranking import columns, formula, lists, samples, tables
    from foldgauge.ranking.ema import estimates, truth
    from foldgauge.structure import assembly, ligands
    from foldgauge.structure.records import polymer_records
    from foldgauge.workflows.rounds.reading import read_round


def example(name):
    return Source(str(EXAMPLES / name)).read()


def saved(name, data):
    (SCRATCH / name).write_bytes(data)
    return SCRATCH / name


PDB = b"".join([line for line in example("round/targets/kunitz.pdb.gz").splitlines(True) if line[:4] == b"ATOM"][:25])
HETERO = b"HETATM" + example("ligand/dhfr.pdb.gz").partition(b"HETATM")[2]


def small_cif(copies=1):
    small = reading.parse(Source("x", PDB))[0].structure()
    return writing.mmcif_text(polymer_records(small, [small.coordinates] * copies, small.ca[:, 0])).encode()


def structure(data):
    header = reading.read_header(Source("x", data))
    _ = header.experiment, header.resolution, header.parents
    for model in reading.parse(Source("x.pdb1" if len(data) % 2 else "x", data)):
        built = model.structure()
        ligands.ligands_of(built, with_lone_residues=True)
        for name in built.header.assemblies:
            assembly.build_assembly(built, assembly.read_operators(built, name))


def structures():
    submission = b"PFRMAT TS\nMODEL 1\nPARENT N/A\n" + PDB + b"TER\nEND\nMODEL 2\n" + PDB
    return [(structure, seed) for seed in (PDB, small_cif(2), PDB + HETERO, submission)]


def ligand_file(data):
    for ligand in reading.read_ligands([Source("x.sdf", data)]):
        assert ligand.coordinates.shape == (len(ligand.elements), 3) and (ligand.bonds < len(ligand.elements)).all()


def ligand_files():
    """SDF, MOL in both versions, ligands in PDB files, and CASP's LG format."""
    poses = gzip.decompress((EXAMPLES / "ligand/poses.sdf.gz").read_bytes()).split(b"$$$$\n")
    rows = b"COUNTS 2 1,BEGIN ATOM,1 C 0 0 0 0,2 O 1.2 0 0 0,END ATOM,BEGIN BOND,1 2 1 2,END BOND".split(b",")
    v3000 = b"\nM  V30 ".join([b"\n\n\n  0  0 V3000", *rows]) + b"\nM  END"
    submission = b"PFRMAT LG\nMODEL 1\n" + PDB + b"LIGAND 1 A\nPOSE 1\n" + poses[0] + b"POSE 2\n" + v3000 + b"\nEND\n"
    return [*((ligand_file, seed) for seed in (b"$$$$\n".join(poses[:2]), HETERO, v3000)), (structure, submission)]


def binary_cif(data):
    """The first four bytes choose changes to the unpacked values, since few changed bytes leave MessagePack whole."""
    choices, content = random.Random(data[:4]), data[4:]
    try:
        tree = msgpack.unpackb(content)
    except ValueError:
        return structure(content)
    places = list(places_in(tree))
    odd = [None, True, -1, 0, 1, 2, 3, 4, 33, 2**31, 2**63, 0.5, 1e308, np.nan, "", "a b\n", b"", b"\xff" * 8, [], {}]
    for holder, key in choices.choices(places, k=choices.randrange(3)) if places else ():
        other, at = choices.choice(places)
        holder[key] = choices.choice(odd) if choices.random() < 0.6 else msgpack.unpackb(msgpack.packb(other[at]))
    return structure(msgpack.packb(tree))


def places_in(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places_in(tree[key])


def cif_files():
    """BinaryCIF, and the categories of ModelCIF's pLDDT and of ligands' bonds."""
    from biotite.structure.io import pdbx

    text, binary, stream = pdbx.CIFFile.deserialize(small_cif().decode()), pdbx.BinaryCIFFile(), io.BytesIO()
    pdbx.set_structure(binary, pdbx.get_structure(text, model=1, extra_fields=["b_factor"]))
    pdbx.compress(binary).write(stream)
    sites = "group_PDB label_atom_id label_comp_id label_asym_id label_seq_id Cartn_x Cartn_y Cartn_z B_iso_or_equiv"
    loops = {
        "ma_qa_metric": ["id type mode", "1 pLDDT local"],
        "ma_qa_metric_local": ["label_seq_id metric_id label_asym_id label_comp_id metric_value", "1 1 A GLY 80"],
        "chem_comp_bond": ["comp_id atom_id_1 atom_id_2 value_order", "LIG C1 O1 doub"],
        "atom_site": [sites, "ATOM CA GLY A 1 0 0 0 0", "HETATM C1 LIG B 1 3 0 0 0", "HETATM O1 LIG B 1 4.2 0 0 0"],
    }
    lines = ["data_x"]
    for category, (tags, *rows) in loops.items():
        lines += ["loop_", *(f"_{category}.{tag}" for tag in tags.split()), *rows]
    return [(binary_cif, b"seed" + stream.getvalue()), (structure, "\n".join(lines).encode())]


def beside(model, side_file):
    """A reader of this side file of a predictor's model."""

    def read(data):
        side_files = SideFiles()
        side_files.add(Source(f"run/{side_file}", data))
        side_files.add(Source("run/pae_ranked_0.json", b""))  # It shows that the folder is AlphaFold 2's.
        predictors.sort_out([Source(f"run/{model}")], side_files)

    return read


def pae(data):
    assert np.isfinite(confidence_arrays.read_pae(Source("x", data), 3)).all()


def plddt(data):
    assert len(confidence_arrays.read_plddt(Source("x", data), 3, 9)) in (3, 9)


def record(data):
    folder_record.read_record(saved(folder_record.RECORD_FILE, data).parent)


def side_files():
    """The predictors' PAE, pLDDT, summaries and rankings, and the record of an output folder."""

    def written(save, *array, **arrays):
        save(stream := io.BytesIO(), *array, **arrays)
        return stream.getvalue()

    arrays = {"pae": np.arange(9, dtype=np.float32).reshape(3, 3) / 4, "plddt": np.array([0.5, 0.25, 1e-5])}
    scores = {"ptm": 0.5, "iptm": 0.5, "aggregate_score": 0.5, "ranking_score": 0.5}
    text = json.dumps({key: array.tolist() for key, array in arrays.items()} | scores).encode()
    files = [text, written(np.savez, **arrays), written(np.savez_compressed, **arrays)]
    ranking = b'{"plddts": {"model_1_pred_0": 80.5}, "order": ["model_1_pred_0"]}'
    run = {"version": "1", "command": "assess", "settings": {}, "files": {"a": "0"}, "stored": ["b"]}
    return [
        *((read, seed) for read in (pae, plddt) for seed in (*files, written(np.save, arrays[read.__name__]))),
        (beside("pred.model_idx_0.cif", "scores.model_idx_0.npz"), written(np.savez, **scores)),
        (beside("a_unrelaxed_rank_001_model_1.pdb", "a_scores_rank_001_model_1.json"), text),
        (beside("fold_a_model_0.cif", "fold_a_summary_confidences_0.json"), text),
        (beside("ranked_0.pdb", "ranking_debug.json"), ranking),
        (beside("seed-1_sample-0/model.cif", "ranking_scores.csv"), b"seed,sample,ranking_score\n1,0,0.5\n"),
        (record, json.dumps({"format": 1, **run, "earlier": [run]}).encode()),
    ]


def frames(source):
    for model in trajectories.read_frames(source):
        assert model.fault or not np.isinf(model.structure().coordinates).any()


def simulation_files():
    """GRO, PSF, XTC, TRR and DCD."""
    import MDAnalysis

    universe = MDAnalysis.Universe(saved("t.pdb", PDB))
    universe.dimensions = [30, 30, 30, 90, 90, 90]
    seeds = {}
    for form in ("gro", "xtc", "trr", "dcd"):
        with MDAnalysis.Writer(str(SCRATCH / f"t.{form}"), len(universe.atoms)) as writer:
            for _ in range(2):
                writer.write(universe.atoms)
        seeds[form] = (SCRATCH / f"t.{form}").read_bytes()
    atoms = [f"{a.id:8} A    {a.resid:<4} {a.resname:4} {a.name:4} C      0.0   12.0   0" for a in universe.atoms]
    psf = "\n".join(["PSF\n\n       1 !NTITLE\n REMARKS\n", f"{len(atoms):8} !NATOM", *atoms, "\n       0 !NBOND\n"])

    def trajectory(form):
        return lambda data: frames(Source(f"x.{form}", data, topologies=() if form == "gro" else (Source("t", PDB),)))

    def topology(data):
        frames(Source(str(SCRATCH / "t.dcd"), topologies=(Source("t.psf", data),)))

    return [*((trajectory(form), seed) for form, seed in seeds.items()), (topology, psf.encode())]


def table_files():
    """Each kind of table, and CASP's QA format."""
    true = b"target,model,tm_score\nT1,a,0.9\nT1,b,0.5\nT2,T1024TS001_1,0.7\n"
    known = truth.read_truth([saved("true.csv", true)], "tm_score", (), [])
    measures = list(columns.quantities().values())
    rows = b"unit,group,number,gdt_ts,class,kind,name\nT1-D1,043,1,55.5,TBM,server,A\nT2,7,2,N/A,FM,human,B\n"
    sampled = b"unit,predictor,seed,sample,ranking_score,dockq,status,cluster\na,x,1,0,0.5,0.8,ok,c\nb,y,1,1,,,error,\n"
    qa = b"PFRMAT QA\nTARGET T1\nAUTHOR 1234\nMODEL 1\nQMODE 2\na 0.8 X 1.2\n3.4 5.6\nb 0.4 0.3 A17:0.9\nEND\n"

    def scores(path):
        tables.read_scores(path, measures, ["gdt_ts"])

    def estimated(path):
        estimates.read_estimates([path], known, [], None, (), [])

    seeds = [
        *((read, rows) for read in (scores, lists.read_units, lists.read_groups)),
        (scores, b"# Model GR# GDT_TS\n1 T0949TS043_1-D1 043s 55.5\n"),
        *((read, sampled) for read in (samples.read_samples, samples.read_clusters)),
        (lambda path: read_round(path, Selection(), Options()), b"target,model,predictor,seed,sample\na,b,c,1,2\n"),
        (lambda path: truth.read_truth([path], "tm_score", (), []), true),
        *((estimated, seed) for seed in (qa, true.replace(b"tm_score", b"mine"), b"model,method,estimate\na,x,1\n")),
    ]
    return [(lambda data, read=read: read(saved("table.tsv", data)), seed) for read, seed in seeds]


def formulas():
    seeds = b"gdt_ha + 0.2*molprobity - (lddt + rpf) / 2", b"casp11"
    return [(lambda data: formula.parse_formula(data.decode("latin-1")), seed) for seed in seeds]


# Each gives pairs of a reader and a sound input. The first byte of what is fuzzed chooses the reader.
TARGETS = {
    "structure": structures,
    "ligands": ligand_files,
    "cif": cif_files,
    "confidence": side_files,
    "trajectory": simulation_files,
    "table": table_files,
    "formula": formulas,
}


def main(name, *options):
    logging.disable()
    with warnings.catch_warnings(action="ignore"):
        cases, faults = TARGETS[name](), set()

    def attempt(data):
        try:
            cases[sum(data[:1]) % len(cases)][0](data[1:])
        except InputError:
            pass
        except BaseException as error:  # A panic of Polars is no Exception.
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := f"{name}-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}") not in faults:
                faults.add(kind)
                Path(f"fault-{kind}").write_bytes(data)
                traceback.print_exc()

    (SCRATCH / "corpus").mkdir()
    for at, (read, seed) in enumerate(cases):
        read(seed)  # This shows that the input is sound, and compiles the kernels before the clock starts.
        saved(f"corpus/{at}", bytes([at]) + seed)
    atheris.Setup([sys.argv[0], *options, str(SCRATCH / "corpus")], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
