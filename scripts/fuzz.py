"""Feed a reader with atheris: `python scripts/fuzz.py structure|sdf|table|formula [-max_total_time=600]`.

Any exception but InputError is a fault. Kernels are compiled apart, with Numba's bounds checks on.
"""

import contextlib
import gzip
import importlib
import logging
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

import atheris

SCRATCH = Path(tempfile.mkdtemp())
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(SCRATCH / "kernels")}

# Numba cannot compile instrumented functions, so the kernels are imported first.
import foldgauge.kernels  # noqa: E402
from foldgauge.errors import InputError  # noqa: E402

for module in pkgutil.walk_packages(foldgauge.kernels.__path__, "foldgauge.kernels."):
    importlib.import_module(module.name)
with atheris.instrument_imports(include=["foldgauge"]):
    import foldgauge.io.reading as reading
    from foldgauge.io import sources, writing
    from foldgauge.ranking import formula, lists, tables
    from foldgauge.structure import assembly, ligands
    from foldgauge.structure.records import polymer_records


def structure(data):
    header = reading.read_header(sources.Source("x", data))
    _ = header.experiment, header.resolution, header.parents
    for model in reading.parse(sources.Source("x.pdb1" if len(data) % 2 else "x", data)):
        built = model.structure()
        ligands.ligands_of(built, with_lone_residues=True)
        for name in built.header.assemblies:
            assembly.build_assembly(built, assembly.read_operators(built, name))


def sdf(data):
    for ligand in reading.read_ligands([sources.Source("x.sdf", data)]):
        assert ligand.coordinates.shape == (len(ligand.elements), 3) and (ligand.bonds < len(ligand.elements)).all()


def table(data):
    (SCRATCH / "table.tsv").write_bytes(data[1:])
    [tables.read_scores, lists.read_units, lists.read_groups][sum(data[:1]) % 3](SCRATCH / "table.tsv")


def seeds():
    text = gzip.decompress((Path(__file__).parents[1] / "examples/round/targets/kunitz.pdb.gz").read_bytes())
    pdb = b"".join([line for line in text.splitlines(True) if line.startswith(b"ATOM")][:25])
    small = reading.parse(sources.Source("x", pdb))[0].structure()
    cif = writing.mmcif_text(polymer_records(small, [small.coordinates] * 2, small.ca[:, 0])).encode()
    rows = b"unit,group,number,gdt_ts,class,kind,name\nT1-D1,043,1,55.5,TBM,server,A\nT2,7,2,N/A,FM,human,B\n"
    examples = Path(__file__).parents[1] / "examples/ligand"
    poses = gzip.decompress((examples / "poses.sdf.gz").read_bytes()).split(b"$$$$\n")
    hetero = b"HETATM" + gzip.decompress((examples / "dhfr.pdb.gz").read_bytes()).partition(b"HETATM")[2]
    v3000 = b"COUNTS 2 1,BEGIN ATOM,1 C 0 0 0 0,2 O 1.2 0 0 0,END ATOM,BEGIN BOND,1 2 1 2,END BOND".split(b",")
    submission = b"PFRMAT LG\nMODEL 1\n" + pdb + b"LIGAND 1 A\nPOSE 1\n" + poses[0] + b"END\n"
    return {
        "sdf": [b"$$$$\n".join(poses[:2]), hetero, b"\nM  V30 ".join([b"\n\n\n  0  0 V3000", *v3000]) + b"\nM  END"],
        "structure": [
            pdb,
            cif,
            pdb + hetero,
            submission,
            b"PFRMAT TS\nMODEL 1\nPARENT N/A\n" + pdb + b"TER\nEND\nMODEL 2\n" + pdb,
        ],
        "table": [*(bytes([n]) + rows for n in range(3)), b"\0# Model GR# GDT_TS\n1 T0949TS043_1-D1 043s 55.5\n"],
        "formula": [b"gdt_ha + 0.2*molprobity - (lddt + rpf) / 2", b"casp11"],
    }


def main(name, *options):
    read = {
        "structure": structure,
        "sdf": sdf,
        "table": table,
        "formula": lambda data: formula.parse_formula(data.decode("latin-1")),
    }

    def attempt(data):
        with contextlib.suppress(InputError):
            read[name](data)

    (SCRATCH / "corpus").mkdir()
    for at, seed in enumerate(seeds()[name]):
        (SCRATCH / f"corpus/{at}").write_bytes(seed)
    logging.disable()
    atheris.Setup([sys.argv[0], *options, str(SCRATCH / "corpus")], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
