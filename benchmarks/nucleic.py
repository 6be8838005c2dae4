"""Nucleic acids and complexes beside `peppr`, `pxmeter` and `dockq-rs` from PyPI, and one of a ribosome's size.

The peers are run by the Python in `PEERS_PYTHON`, which is best an environment of their own.
"""

import csv
import gzip

import numpy as np
from harness import DATA, FOLDGAUGE, peer, process, report, seconds

import foldgauge
from foldgauge.structure.records import all_records

COPIES = 20
# Each prints the best seconds for one model. Imports and the reading of the target are left out.
DOCKQ_RS = """
import sys, timeit, dockq_rs
target, models = sys.argv[1], sys.argv[2:]
# Allowing mismatches makes it try more mappings, so it gets no more than it needs. It reports a failure in its result.
for allowed in (0, 1, 3, 10, 99):
    run = lambda files: dockq_rs.score_one_vs_many(target, files, allowed_mismatches=allowed)
    if (result := run(models[:1])[0])["ok"]:
        break
assert result["ok"], result["error"]
print(min(timeit.repeat(lambda: run(models), number=1, repeat=3)) / len(models))
"""
PEPPR = """
import sys, timeit, warnings, peppr
from peppr.cli import _load_system
from pathlib import Path
warnings.simplefilter("ignore")
target = _load_system(Path(sys.argv[2]))
def run():
    metrics = [peppr.GlobalLDDTScore(backbone_only=False), peppr.MonomerRMSD(2), peppr.MonomerTMScore()]
    metrics += [peppr.DockQScore()] if sys.argv[1] == "complex" else []
    evaluator = peppr.Evaluator(metrics, min_sequence_identity=0.8)
    evaluator.feed("one", target, _load_system(Path(sys.argv[3])))
    evaluator.tabulate_metrics()
print(min(timeit.repeat(run, number=1, repeat=2)))
"""
PXMETER = """
import logging, sys, timeit, warnings
warnings.simplefilter("ignore")
logging.disable()
from pxmeter.configs.run_config import RUN_CONFIG
from pxmeter.eval import evaluate
metric = RUN_CONFIG.metric
metric.calc_clashes = metric.calc_rmsd = metric.calc_pb_valid = False
metric.lddt.calc_backbone_lddt = metric.lddt.calc_lddt_pli = False
print(min(timeit.repeat(lambda: evaluate(*sys.argv[1:]), number=1, repeat=2)))
"""


def pairs(folder, kind):
    """The first model of each target, and the target, as mmCIF files of their polymers that every program reads."""
    with (DATA / kind / "expected.tsv").open() as table:
        firsts = {row["target"]: row["model"] for row in reversed(list(csv.DictReader(table, delimiter="\t")))}
    for target, model in reversed(firsts.items()):
        name, paths = target.split("/")[1], []
        for side, path in (("target", target), ("model", model)):
            structure = foldgauge.read_structure(DATA / path).polymers
            entry = structure.take(slice(None)).with_coordinates(structure.take(slice(None)).coordinates).to_gemmi()
            entry.setup_entities()
            for number, entity in enumerate(entry.entities, 1):
                entity.name = str(number)  # PXMeter needs numbers.
            entry.assign_label_seq_id(force=True)
            paths.append(folder / f"{name}_{side}.cif")
            entry.make_mmcif_document().write_file(str(paths[-1]))
        yield name, *paths


def beside(program, script, arguments, name, target, model, measures, copies=COPIES):
    """Report one pair, and return the ratio. A peer that fails on the pair has none."""
    theirs = peer(script, *arguments)
    ours = seconds(lambda: foldgauge.score(target, [model] * copies, measures=measures, chain="all", threads=1), 4)
    report(f"{name}, {measures}", ours / copies, theirs, program)
    return theirs and theirs / (ours / copies)


def summarise(ratios):
    if found := [ratio for ratio in ratios if ratio]:
        print(f"median {np.median(found):.1f}x, from {min(found):.1f}x to {max(found):.1f}x, of {len(found)} pairs")


def dockq_rs(folder):
    summarise(
        beside("dockq-rs", DOCKQ_RS, [target, *[model] * COPIES], name, target, model, "dockq")
        for name, target, model in pairs(folder, "assemblies")
    )


def peppr_polymers(folder):
    same = "lddt_unchecked,rmsd_ca,tm_score"
    summarise(
        beside("peppr", PEPPR, [role, target, model], name, target, model, measures)
        for kind, role, measures in (("nucleic", "single", same), ("assemblies", "complex", f"{same},dockq"))
        for name, target, model in pairs(folder, kind)
    )


def pxmeter(folder):
    """PXMeter reads the target for each model, and so does foldgauge here."""
    summarise(
        beside("PXMeter", PXMETER, [target, model], name, target, model, "lddt_af3,dockq", copies=1)
        for name, target, model in pairs(folder, "assemblies")
    )


def ribosome(folder):
    """Three strands that are made of real RNAs, and 52 different proteins. The model is renamed and renumbered."""
    rng = np.random.default_rng(0)
    rnas = [foldgauge.read_structure(DATA / f"nucleic/{name}/{name}.pdb.gz") for name in ("R1128", "R1189", "R1107")]
    proteins = (foldgauge.read_structure(path) for path in sorted(DATA.glob("casp1[234]/targets/*")))
    distinct = {protein.sequence[5:25]: protein for protein in proteins if len(protein.chain_names) == 1}
    chains = [[rnas[at] for at in rng.integers(3, size=count)] for count in (23, 11, 1)]
    chains += [[protein.take(slice(160))] for protein in list(distinct.values())[:52]]
    places, columns = iter(rng.permutation(list(np.ndindex(5, 5, 4)))), []
    for chain, parts in enumerate(chains):
        first = 1
        for part in parts:
            records = all_records(part.polymers.take(slice(1, None)), alternates=False)
            xyz = records.models[0][:, :3] - part.polymers.ca.mean(axis=0) + 45 * next(places)
            residues = [records.residues[at].name for at in records.residue]
            columns.append((xyz, records.name, residues, first + records.residue, np.full(len(xyz), chain)))
            first += len(records.residues)
    xyz, names, residues, numbers, chain = map(np.concatenate, zip(*columns, strict=True))
    moved = xyz + np.sin(xyz @ rng.normal(0, 0.05, (3, 12))) @ rng.normal(0, 0.5, (12, 3))
    for side, coordinates, ids, shift in (("target", xyz, np.arange(55), 0), ("model", moved, rng.permutation(55), 7)):
        order = np.argsort(ids[chain], kind="stable")
        given = coordinates, names, residues, numbers + shift, np.strings.add("C", ids[chain].astype(str))
        entry = foldgauge.Structure.from_arrays(*(column[order] for column in given)).to_gemmi()
        (folder / f"{side}.cif.gz").write_bytes(gzip.compress(entry.make_mmcif_document().as_string().encode(), 1))
    for measures in ("casp", "all"):
        wall, _, memory = process(FOLDGAUGE, "score", *sorted(folder.iterdir(), reverse=True), "--measures", measures)
        print(f"{len(xyz):,} atoms in {len(chains)} chains, {measures}: {wall:.1f} s, {memory:.0f} MB")


CASES = [dockq_rs, peppr_polymers, pxmeter, ribosome] if DATA.is_dir() else []
