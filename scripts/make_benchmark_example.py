"""Write `examples/benchmark/` from the example proteins and from Debian's `theseus-examples` package.

The predictions are generated: each is its target with the torsions disturbed and the chains moved. Their confidences
are made from their true errors, with noise.
"""

import io
import json
import sys
import tarfile
from pathlib import Path

import numpy as np
from make_examples import EXAMPLES, SOURCE, disturbed, write
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from foldgauge import read_structure
from foldgauge.chemistry.components import CA, C, N
from foldgauge.io.writing import mmcif_text
from foldgauge.structure.records import polymer_records

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from oligomers import joined, monomer, symmetric
from samples import changed

SEEDS, SAMPLES = (1, 2), 2
WITH_PAE, MISSING = "helix_peptide", ("two", "ldh_dimer")
GENERATED = "data_generated\n# Generated: not a real prediction\n"


def targets():
    """Yield each target's name, its chains and how it was made."""
    chemokine, cytochrome, kunitz, telomere = map(monomer, ("chemokine", "cytochrome", "kunitz", "telomere"))
    yield "chemokine", [chemokine], "Heavy atoms cut from 2SDF"
    yield "cytochrome", [cytochrome], "Heavy atoms cut from 1CIH"
    for name, entry, span in (("mdh_dimer", "1mld", slice(70)), ("ldh_dimer", "1i0z", slice(20, 90))):
        chains = [read_structure(SOURCE / f"ldh/{entry}_{chain}.pdb.gz").take(span) for chain in "AB"]
        yield name, chains, f"Heavy atoms cut from chains A and B of {entry.upper()}"
    yield "kunitz_trimer", symmetric(kunitz.take(slice(10, 66)), "C3"), "Made from 1ADZ: not a real complex"
    for name, entry, whole, spans in (
        ("split_telomere", "1S40", telomere, [(0, 75), (78, 135)]),
        ("split_ldh", "1A5Z", monomer("ldh"), [(0, 62), (70, 120)]),
        (WITH_PAE, "1CIH", cytochrome, [(0, 84), (89, 103)]),
    ):
        yield name, [whole.take(slice(*span)) for span in spans], f"Made by cutting {entry} in two: not a real complex"


def predicted(chains, error, rng):
    """Disturb each chain and put it back in place. Then move all but the first, and draw them out of any clash."""
    placed = []
    for chain in chains:
        xyz, centre = disturbed(chain, 1.2 * error, rng), chain.ca.mean(axis=0)
        xyz = xyz - xyz[:, CA].mean(axis=0)
        turn, shift = Rotation.align_vectors(chain.ca - centre, xyz[:, CA])[0], centre
        if placed:
            turn = Rotation.from_rotvec(rng.normal(0, 5 * error, 3), degrees=True) * turn
            shift = centre + rng.normal(0, 0.5 * error, 3)
        xyz = xyz @ turn.as_matrix().T + shift
        if placed:
            others = KDTree(atoms(np.concatenate(placed)))
            outwards = centre - others.data.mean(axis=0)
            while (others.query(atoms(xyz))[0] < 2).sum() > 5:
                xyz += 0.3 * outwards / np.linalg.norm(outwards)
        placed.append(xyz)
    return np.concatenate(placed).round(2)  # The third decimal would only make the archives larger.


def atoms(xyz):
    return xyz[~np.isnan(xyz[..., 0])]


def in_residue_frames(xyz):
    """Return every CA as seen from the backbone frame of every residue."""
    along = xyz[:, C] - xyz[:, CA]
    normal = np.cross(along, xyz[:, N] - xyz[:, CA])
    axes = np.stack([along, normal, np.cross(along, normal)], axis=1)
    axes /= np.linalg.norm(axes, axis=2, keepdims=True)
    return np.einsum("iab,ijb->ija", axes, xyz[None, :, CA] - xyz[:, None, CA])


def confidence(target, xyz, rng):
    """Return pLDDT, PAE, pTM and ipTM, from the true aligned errors times a random factor for the whole prediction."""
    native, model = in_residue_frames(target.xyz), in_residue_frames(xyz)
    errors = np.linalg.norm(model - native, axis=2)
    pae = (0.8 + rng.lognormal(0, 0.3) * gaussian_filter(errors, 1)).clip(max=31.75).round(1)
    is_near, is_between = np.linalg.norm(native, axis=2) < 15, target.chain[:, None] != target.chain
    neighbours = (np.linalg.norm(model, axis=2) < 12).sum(axis=1)  # Real pLDDT rises towards the core.
    plddt = 70 * np.mean(1 / (1 + (pae / 4) ** 2), axis=1, where=is_near) + 35 * neighbours / neighbours.max()
    plddt += rng.normal(3, 1, len(pae))
    terms = 1 / (1 + (pae / (1.24 * np.cbrt(len(pae) - 15) - 1.8)) ** 2)
    iptm = np.mean(terms, axis=1, where=is_between).max() if is_between.any() else None
    return {"plddt": plddt.clip(20, 98).round(), "pae": pae, "ptm": terms.mean(axis=1).max(), "iptm": iptm}


def sample(chains, error, rng):
    """Return a prediction's confidences, with its `model` as mmCIF text. Each chain is numbered from 1."""
    target, xyz = joined(chains), predicted(chains, error, rng)
    found = confidence(target, xyz, rng)
    numbers = np.concatenate([np.arange(1, len(chain) + 1) for chain in chains])
    model = changed(target, xyz=xyz, number=numbers, insertion=np.full(len(target), ""))
    records = polymer_records(model, (), found["plddt"])
    return found | {"model": mmcif_text(records, GENERATED), "records": records}


def alphafold3_files(job, seeds):
    """Yield the paths and contents of a job in AlphaFold 3's layout."""
    scores, models = ["seed,sample,ranking_score"], {}
    for seed, samples in seeds.items():
        for at, found in enumerate(samples):
            name, ptm, iptm = f"seed-{seed}_sample-{at}", found["ptm"], found["iptm"]
            stem, score = f"{job}/{name}/{job}_{name}", 0.8 * (iptm or ptm) + 0.2 * ptm
            summary = {"ptm": round(ptm, 2), "iptm": iptm and round(iptm, 2), "ranking_score": round(score, 2)}
            scores.append(f"{seed},{at},{score:.6f}")
            models[score] = found["model"]
            yield f"{stem}_model.cif", found["model"]
            yield f"{stem}_summary_confidences.json", json.dumps(summary | {"has_clash": 0.0})
            if job == WITH_PAE:
                residues, atom_residues = found["records"].residues, found["records"].residue
                full = {
                    "atom_chain_ids": [residues[index].chain for index in atom_residues],
                    "atom_plddts": found["plddt"][atom_residues].tolist(),
                    "pae": found["pae"].tolist(),
                    "token_chain_ids": [residue.chain for residue in residues],
                    "token_res_ids": [residue.number for residue in residues],
                }
                yield f"{stem}_confidences.json", json.dumps(full)
    yield f"{job}/{job}_model.cif", models[max(models)]
    yield f"{job}/{job}_ranking_scores.csv", "\n".join(scores) + "\n"


def boltz_files(job, seeds):
    """Yield the paths and contents of a job in Boltz's layout, with one run for each seed."""

    def score(found):
        return (4 * found["plddt"].mean() / 100 + (found["iptm"] or found["ptm"])) / 5

    for seed, samples in seeds.items():
        for at, found in enumerate(sorted(samples, key=score, reverse=True)):
            folder, name = f"seed_{seed}/predictions/{job}", f"{job}_model_{at}"
            summary = {"confidence_score": score(found), "ptm": found["ptm"], "iptm": found["iptm"] or 0.0}
            summary["complex_plddt"] = found["plddt"].mean() / 100
            yield f"{folder}/{name}.cif", found["model"]
            yield f"{folder}/confidence_{name}.json", json.dumps({key: round(x, 6) for key, x in summary.items()})
            if job == WITH_PAE:
                for key, values in (("pae", found["pae"]), ("plddt", found["plddt"] / 100)):
                    np.savez(buffer := io.BytesIO(), **{key: values.astype(np.float32)})
                    yield f"{folder}/{key}_{name}.npz", buffer.getvalue()


def write_archive(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:xz") as archive:
        for name, content in files:
            data, member = content.encode() if isinstance(content, str) else content, tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


# predictor: its layout, and the size of its errors
PREDICTORS = {"one": (alphafold3_files, 1.0), "two": (boltz_files, 2.0)}


def main():
    rng, files = np.random.default_rng(17), {predictor: [] for predictor in PREDICTORS}
    for job, chains, remark in targets():
        target, difficulty = joined(chains), rng.lognormal(0.2, 0.5)
        write(EXAMPLES / f"benchmark/natives/{job}.pdb.gz", [target], remark)
        for predictor, (layout, error) in PREDICTORS.items():
            if (predictor, job) != MISSING:
                errors = difficulty * error * rng.lognormal(0, 0.4, (len(SEEDS), SAMPLES))
                samples = [[sample(chains, size, rng) for size in sizes] for sizes in errors]
                files[predictor] += layout(job, dict(zip(SEEDS, samples, strict=True)))
    for predictor, contents in files.items():
        write_archive(EXAMPLES / f"benchmark/{predictor}/generated.tar.xz", contents)


if __name__ == "__main__":
    main()
