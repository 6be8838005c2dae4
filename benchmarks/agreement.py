"""Compare with CASP's published scores. Needs the reference data; see docs/agreement.md."""

import gzip

import polars as pl
from harness import DATA

import foldgauge
from foldgauge.measures.cad import IS_INSTALLED
from foldgauge.measures.catalogue import BY_NAME


def score_pairs(pairs, **options):
    groups = pairs.partition_by("target_file")
    tables = [
        foldgauge.score(DATA / g["target_file"][0], [DATA / f for f in g["model_file"]], **options) for g in groups
    ]
    return pl.concat(groups), pl.concat(tables)


def report(what, errors):
    worst = errors[errors.abs().arg_max()]
    print(f"{what:34} n {len(errors)}  bias {errors.mean():+.4f}  mean {errors.abs().mean():.4f}  worst {worst:+.3f}")


def molprobity(pairs):
    reference = pl.read_csv(DATA / "molprobity.tsv", separator="\t")
    ours = foldgauge.validate([DATA / file for file in reference["model_file"]])
    for name in ours.columns[3:]:
        report(f"{name}, against cctbx", ours[name] - reference[name])
    pairs = pairs.with_columns(pl.col("^casp_.*$").cast(pl.Float64, strict=False))
    pairs = pairs.filter(pl.col("round") != "casp12", pl.col("casp_molprobity").is_finite())
    published, cut = score_pairs(pairs, measures="molprobity,rama_favored", protocol="casp")
    whole = foldgauge.validate([DATA / file for file in published["model_file"]], protocol="casp")
    apart = [(table["rama_favored"] - published["casp_rama_favored"]).abs() for table in (cut, whole)]
    errors = [table["molprobity"] - published["casp_molprobity"] for table in (cut, whole)]
    chosen = errors[0].zip_with(apart[0] <= apart[1], errors[1])
    report("molprobity, casp protocol", chosen)
    older = (apart[0] > apart[1]) & (published["round"] == "casp13")
    report("  CASP13 models scored whole", chosen.filter(older))
    report("  the others", chosen.filter(~older))
    report("  the closer of cut and whole", errors[0].zip_with(errors[0].abs() <= errors[1].abs(), errors[1]))


def cad(pairs):
    pairs = pairs.filter(round="casp13")
    texts = (gzip.decompress(path.read_bytes()).decode() for path in DATA.glob("casp13/tables/*"))
    tables = [[line.split() for line in text.splitlines() if line.strip()] for text in texts]
    values = {row[1]: row[header.index("CAD_AA")] for header, *rows in tables for row in rows}
    published, ours = score_pairs(pairs, measures="cad_aa")
    theirs = published["model"].replace_strict(values, default=None).cast(pl.Float64, strict=False)
    report(
        f"cad_aa (r {pl.select(pl.corr(ours['cad_aa'], theirs)).item():.3f})", (ours["cad_aa"] - theirs).drop_nulls()
    )


def other_columns():
    pairs = pl.read_csv(DATA / "columns.tsv", separator="\t", infer_schema_length=None)
    names = [name for name in pairs.columns if name in BY_NAME and (IS_INSTALLED or name != "cad_ss")]
    published, scores = score_pairs(pairs, measures=names)
    for name in names:
        correlation = pl.select(pl.corr(scores[name], published[name])).item()
        report(f"{name} (r {correlation:.4f})", (scores[name] - published[name]).drop_nulls())


if __name__ == "__main__":
    pairs = pl.read_csv(DATA / "pairs.tsv", separator="\t", infer_schema_length=None)
    published, ours = score_pairs(pairs)
    for name in (column for column in ours.columns[5:] if column in published.columns):
        report(name, ours[name] - published[name])
    for later in (True, False):
        errors = (ours["tm_score"] - published["tm_score"]).filter((published["round"] != "casp12") == later)
        report(f"tm_score, {'CASP13 and 14' if later else 'CASP12'}", errors)
    errors = score_pairs(pairs, measures="gdt_ts", search="thorough")[1]["gdt_ts"] - published["gdt_ts"]
    report(f"gdt_ts, thorough ({(errors > -0.011).mean():.1%} not below)", errors)
    molprobity(pairs)
    other_columns()
    if IS_INSTALLED:
        cad(pairs)
    domains = pl.read_csv(DATA / "casp11/T0759.tsv", separator="\t")
    for domain, residues in (("D1", "12-45"), ("D2", "46-107")):
        models = [DATA / file for file in domains["model_file"]]
        scores = foldgauge.score(DATA / "casp11/targets/T0759.pdb.gz", models, residues=residues, measures="gdt_ts")
        report(f"gdt_ts, T0759-{domain}", scores["gdt_ts"] - domains[f"gdt_ts_{domain}"])
