"""Each job at its usual size and at ten times that, on bent copies of the example proteins."""

import contextlib
import logging
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from harness import FOLDGAUGE, ROOT, bent, flat, process, save, seconds, tiled

import foldgauge
from foldgauge.io.writing import pdb_text
from foldgauge.structure.records import polymer_records

sys.path.append(str(ROOT / "tests"))

EXAMPLES = ROOT / "examples/round"
FACTORS = (1, 10)


def example(name, copies=1):
    return tiled(foldgauge.read_structure(EXAMPLES / f"targets/{name}.pdb.gz"), copies)


def models_of(structure, count, folder):
    """CASP's names, for groups of five models."""
    rng = np.random.default_rng(count)
    for k in range(count):
        name = f"{folder.name}TS{k // 5 + 1:03}_{k % 5 + 1}"
        save(folder / name, structure, bent(structure, rng.lognormal(0.7, 0.7), rng))
    return folder


def ensemble_of(structure, count, path):
    rng = np.random.default_rng(count)
    path.parent.mkdir(parents=True, exist_ok=True)
    members = [bent(structure, 0.6, rng) for _ in range(count)]
    path.write_text(
        "EXPDTA    SOLUTION NMR\n" + pdb_text(polymer_records(structure, [flat(structure, xyz) for xyz in members]))
    )
    return path


def round_of(units, folder, members=1):
    for k in range(units):
        structure = example(("mdh", "cytochrome", "telomere")[k % 3])
        ensemble_of(structure, members, folder / f"targets/T{k:04}.pdb")
        models_of(structure, 100 + k, folder / f"models/T{k:04}")
    return folder


def jobs(folder, factor):
    """A name, the library's function, the command's words, their arguments, and any form of the web page."""
    protein, long, out = example("telomere"), example("telomere", factor), folder / "out"
    target, models = save(folder / "target.pdb", protein), models_of(protein, 100 * factor, folder / "T0001")
    wide, few = save(folder / "long.pdb", long), models_of(long, 100, folder / "T0002")
    nmr, many = (ensemble_of(protein, n, folder / f"{n}.pdb") for n in (20, 20 * factor))
    archives = {own: Path(shutil.make_archive(own, "zip", own)) for own in (models, few)}
    count, size, members = f"{100 * factor:,} models", f"{len(long):,} residues", f"{20 * factor} members"
    yield f"score, {count}", foldgauge.score, "score", [target, models], {"target": target, "models": archives[models]}
    yield f"score, {size}", foldgauge.score, "score", [wide, few], {"target": wide, "models": archives[few]}
    yield f"validate, {count}", foldgauge.validate, "validate", [models], None
    yield f"align, {count}", foldgauge.align, "align", [save(folder / "other.pdb", example("mdh")), models], None
    yield f"landscape, {count}", foldgauge.landscape, "landscape", [target, models, out], None
    yield f"ensemble nmr, {members}", foldgauge.nmr_ensemble, "ensemble nmr", [many, out], {"coordinates": many}
    form = {"target": nmr, "models": archives[models], "ensemble": (None, "true")}
    yield f"uncertainty, {count}", foldgauge.uncertainty, "uncertainty", [nmr, models], form
    yield f"compare, {members}", foldgauge.compare, "compare", [many, *sorted(models.iterdir())[:2]], None
    yield f"assess, {5 * factor} units", foldgauge.assess, "assess", [round_of(5 * factor, folder / "a"), out], None
    yield f"study, {2 * factor} units", foldgauge.study, "study", [round_of(2 * factor, folder / "s", 20), out], None


def sizes(folder):
    from servers import Server

    logging.getLogger("foldgauge").setLevel(logging.ERROR)
    process(FOLDGAUGE, "warmup")
    with Server(folder / "jobs", {}) as server:
        server.run("ensembles", [("coordinates", ROOT / "examples/chemokine_nmr.pdb.gz")])
        for factor in FACTORS:
            out = folder / f"{factor}/out"
            for name, function, words, arguments, form in jobs(out.parent, factor):

                def call(function=function, arguments=arguments, out=out):
                    function(*arguments)
                    with contextlib.suppress(FileNotFoundError):
                        shutil.rmtree(out)

                library = seconds(call, 2 if factor == 1 else 1)
                options = [word for own in arguments for word in (["-o", own] if own == out else [own])]
                wall, cpu, peak = process(FOLDGAUGE, *words.split(), *options)
                shutil.rmtree(out, ignore_errors=True)
                line = f"{name}: library {library:.2f} s; command {wall:.1f} s ({cpu:.1f} s of CPU), {peak:.0f} MB"
                if form:
                    start = time.perf_counter()
                    server.run("scores" if "models" in form else "ensembles", list(form.items()))
                    line += f"; web {time.perf_counter() - start:.1f} s"
                print(line, flush=True)


CASES = [sizes]
