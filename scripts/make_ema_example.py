"""Write `examples/ema`: the true scores of the example round's models, and three simple estimates of them."""

from pathlib import Path

import polars as pl

import foldgauge

EXAMPLES = Path(__file__).parents[1] / "examples"
ROUND, OUT = EXAMPLES / "round", EXAMPLES / "ema"


def consensus(model, others, measure):
    """The model's mean score with each of the other models as its target."""
    return sum(foldgauge.score(other, model, measures=measure)[measure][0] for other in others) / len(others)


def main():
    (OUT / "qa").mkdir(parents=True, exist_ok=True)
    scores, estimates = [], []
    for folder in sorted((ROUND / "models").iterdir()):
        target, models, records = folder.name, sorted(folder.iterdir()), []
        for model in models:
            name, others = model.name.partition(".")[0], [other for other in models if other != model]
            true = foldgauge.score(ROUND / f"targets/{target}.pdb.gz", model, measures="tm_score,lddt,rmsd_ca")
            row = {"target": target, "model": name}
            scores.append(row | true.select("tm_score", "lddt", "rmsd_ca").row(0, named=True))
            molprobity = foldgauge.validate(model)["molprobity"][0]
            estimates.append(row | {"TM-consensus": consensus(model, others, "tm_score"), "MolProbity": molprobity})
            records.append(f"{name} {consensus(model, others, 'lddt'):.3f}")
        header = ["PFRMAT QA", f"TARGET {target}", "AUTHOR lDDT-consensus", "METHOD Mean lDDT to the other models"]
        (OUT / f"qa/{target}.qa").write_text("\n".join([*header, "MODEL 1", "QMODE 1", *records, "END\n"]))
    pl.DataFrame(scores).write_csv(OUT / "scores.tsv", separator="\t", float_precision=3)
    pl.DataFrame(estimates).write_csv(OUT / "estimates.csv", float_precision=3)


if __name__ == "__main__":
    main()
