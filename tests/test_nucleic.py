"""RNA, DNA and their complexes: how they are read and paired, and their scores beside other programs'."""

import csv
import gzip
import itertools
import math

import numpy as np
import polars as pl
import pytest
from samples import EXAMPLES, in_chain, number, one_row, put, renumbered, rotation, save, shifted

import foldgauge
from foldgauge import read_structure
from foldgauge.structure.superposition import tm_scale

HAIRPIN, REPRESSOR = EXAMPLES / "hairpin_nmr.pdb.gz", EXAMPLES / "repressor_nmr.pdb.gz"
MEASURES = "gdt_ts,lddt_unchecked,lddt_ca,tm_score,rmsd_ca,rmsd_all,dockq,qs_score,ics"
BASES = {"A": "ADE", "C": "CYT", "G": "GUA", "U": "URA", "T": "THY"}


def conformers(path):
    blocks = gzip.decompress(path.read_bytes()).decode().split("ENDMDL")[:-1]
    return [[line for line in block.splitlines() if line.startswith("ATOM")] for block in blocks]


RNA, COMPLEX = conformers(HAIRPIN), conformers(REPRESSOR)


def chain(lines, name):
    return [line for line in lines if line[21] == name]


def is_nucleotide(line):
    return len(line[17:20].strip()) < 3


def named(lines, name_of):
    """With each nucleotide's name made from its base and whether it is the first or last of its chain."""
    ends = {key: list(map(number, group)) for key, group in itertools.groupby(lines, lambda line: line[21])}

    def end(line):
        return {ends[line[21]][0]: "5", ends[line[21]][-1]: "3"}.get(number(line), "")

    return [put(line, 18, f"{name_of(line[19], end(line)):>3}") if is_nucleotide(line) else line for line in lines]


def old_atoms(lines):
    old = {" OP1": " O1P", " OP2": " O2P", " C7 ": " C5M"}
    return [put(line, 13, old.get(line[12:16], line[12:16].replace("'", "*"))) for line in lines]


@pytest.fixture
def values(tmp_path):
    def call(target, model, measures=MEASURES, **options):
        row = one_row(save(tmp_path / "t.pdb", target), save(tmp_path / "m.pdb", model), measures=measures, **options)
        assert row["status"] == "ok", row["note"]
        return pytest.approx({name: row[name] for name in ["matched", "target_length", *measures.split(",")]}, abs=1e-6)

    return call


def test_a_plain_structure_keeps_its_views_of_the_amino_acids():
    structure = read_structure(REPRESSOR)
    assert (len(structure), structure.xyz.shape, structure.chain_names) == (51, (51, 14, 3), ("A",))
    assert structure.polymers.sequence == structure.sequence + "aattgtgagcg" + "cgctcacaatt"
    assert [each.type for each in structure.polymers.chains[:3]] == ["protein", "dna", "dna"]
    assert read_structure(HAIRPIN).polymers.sequence == "ggcacuucggugcc"


FORMS = {
    "old atom names": lambda lines, prefix: old_atoms(lines),
    "one letter": lambda lines, prefix: old_atoms(named(lines, lambda base, end: base)),
    "Amber": lambda lines, prefix: named(lines, lambda base, end: prefix + base + end),
    "CHARMM": lambda lines, prefix: old_atoms(named(lines, lambda base, end: BASES[base])),
    "renumbered": lambda lines, prefix: renumbered(lines, lambda n: n + 100),
    "nucleic acids first": lambda lines, prefix: sorted(lines, key=lambda line: not is_nucleotide(line)),
    "one chain id": lambda lines, prefix: in_chain(lines, "A"),
    "HETATM": lambda lines, prefix: [put(line, 1, "HETATM") if is_nucleotide(line) else line for line in lines],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("lines", "prefix"), [(RNA, "R"), (COMPLEX, "D")], ids=["RNA", "complex"])
def test_other_ways_to_write_a_file_give_the_same_scores(form, lines, prefix, values):
    expected = values(lines[0], lines[1])
    assert values(lines[0], FORMS[form](lines[1], prefix)).expected == expected
    assert values(FORMS[form](lines[0], prefix), lines[1]).expected == expected


def test_a_simulation_without_chain_ids_or_gaps_in_its_numbers(values):
    counter, lines = itertools.count(1), []
    for _, residue in itertools.groupby(COMPLEX[1], lambda line: line[21:26]):
        at = next(counter)
        lines += in_chain(renumbered(residue, lambda _, at=at: at), " ")
    assert values(COMPLEX[0], lines).expected == values(COMPLEX[0], COMPLEX[1])


def test_a_missing_phosphorus_ends_no_chain(tmp_path):
    lines = [line for line in RNA[0] if (number(line), line[12:16]) != (7, " P  ")]
    assert len(read_structure(save(tmp_path / "m.pdb", lines)).polymers.chain_names) == 1


def with_methyl(lines, name="OMG", at=9):
    """Residue 9 is a G. It gets another name, HETATM records and a methyl group."""
    own = [put(put(line, 1, "HETATM"), 18, name) for line in lines if number(line) == at]
    own += shifted([put(put(line, 13, " CM2"), 77, " C") for line in own if line[12:16] == " O2'"], 1.4)
    return [*(line for line in lines if number(line) < at), *own, *(line for line in lines if number(line) > at)]


@pytest.mark.parametrize("hetero_last", [False, True])
def test_the_atoms_of_a_modified_nucleotide_pair_by_name(hetero_last, tmp_path, values):
    target = sorted(with_methyl(RNA[0]), key=lambda line: hetero_last and line.startswith("HETATM"))
    assert read_structure(save(tmp_path / "read.pdb", target)).polymers.sequence == "ggcacuucggugcc"
    assert values(target, with_methyl(RNA[0], "XYZ")).expected["lddt_unchecked"] == 1
    # A model with the plain G lacks the methyl group, and so all its distances.
    xyz, residues = (
        np.array([[float(line[k : k + 8]) for k in (30, 38, 46)] for line in target]),
        [*map(number, target)],
    )
    tested = (np.linalg.norm(xyz - xyz[:, None], axis=2) < 15) & np.not_equal.outer(residues, residues)
    lost = 2 * tested[[line[12:16] for line in target].index(" CM2")].sum() / tested.sum()
    assert values(target, RNA[0]).expected["lddt_unchecked"] == pytest.approx(1 - lost, abs=1e-5)


def test_a_note_names_the_modifications_that_the_model_lacks(tmp_path):
    modified, plain = save(tmp_path / "modified.pdb", with_methyl(RNA[0])), save(tmp_path / "plain.pdb", RNA[0])
    assert "plain nucleotides for OMG" in one_row(modified, plain, measures="lddt")["note"]
    assert not one_row(modified, modified, measures="lddt")["note"]


def test_a_modified_nucleotide_whose_name_begins_with_d_may_be_dna(tmp_path):
    """DDG is the dideoxyguanosine that ends a primer."""
    lines = [put(line, 18, "DDG") if number(line) == 11 else line for line in chain(COMPLEX[0], "B")]
    assert read_structure(save(tmp_path / "m.pdb", lines)).polymers.types == {"dna"}


def test_a_strand_with_other_sugars_is_the_same_molecule(tmp_path, values):
    """Half of the residues have 2'-fluoro or 2'-deoxy sugars, as the pyrimidines of an aptamer do."""
    renamed = [put(line, 18, line[19] + "FZ") if line[19] in "CU" else line for line in RNA[0]]
    fluoro = [put(line, 13, " F2'") if line[12:20] in (" O2' CFZ", " O2' UFZ") else line for line in renamed]
    assert read_structure(save(tmp_path / "read.pdb", fluoro)).polymers.types == {"rna"}
    deoxy = [line for line in fluoro if line[12:16] != " F2'"]
    for target in (fluoro, deoxy):
        assert values(target, renumbered(RNA[0], lambda n: n + 3), "rmsd_ca").expected["matched"] == 14


def test_dna_that_is_predicted_as_rna_gets_a_note_and_pairs_by_its_bases(tmp_path, values):
    rna = [put(line, 19, " " + line[19].replace("T", "U")) if is_nucleotide(line) else line for line in COMPLEX[0]]
    cut = renumbered([line for line in chain(COMPLEX[0], "B") if number(line) > 2], lambda n: n - 2)
    assert values(chain(COMPLEX[0], "A") + cut, rna, "rmsd_ca", mapping="B:B").expected["rmsd_ca"] < 1e-3
    assert "the model's RNA with the target's DNA" in one_row(tmp_path / "t.pdb", tmp_path / "m.pdb")["note"]


def test_a_model_may_break_where_the_target_does(values):
    stem = renumbered([line for line in RNA[0] if not 5 < number(line) < 10], lambda n: n if n < 6 else n - 4)
    assert values(stem, stem, "lddt").expected["lddt"] == 1
    # Where the target is whole, the break costs the residues on both sides of it.
    broken = [line for line in RNA[0] if number(line) < 8] + shifted([x for x in RNA[0] if number(x) >= 8], 3)
    found = values(RNA[0], broken, "lddt,lddt_unchecked").expected
    assert found["lddt"] < 0.8 * found["lddt_unchecked"]


def test_of_two_duplexes_the_chosen_strands_are_paired_with_each_other(tmp_path):
    """Each of the target's duplexes has one of the model's strands exactly."""
    strands = [(0, "B", 0), (1, "C", 0), (2, "B", 60), (0, "C", 60)]
    lines = [
        in_chain(shifted(chain(COMPLEX[at], name), by), to) for (at, name, by), to in zip(strands, "ABCD", strict=True)
    ]
    model = chain(COMPLEX[0], "B") + shifted(chain(COMPLEX[0], "C"), 3)
    row = one_row(save(tmp_path / "t.pdb", list(itertools.chain(*lines))), save(tmp_path / "m.pdb", model))
    assert row["chains"] in ("A,B", "C,D")


def test_a_free_nucleotide_is_a_ligand(tmp_path):
    free = [put(put(line, 1, "HETATM"), 18, "GMP") for line in RNA[0] if number(line) == 9]
    structure = read_structure(save(tmp_path / "m.pdb", RNA[0] + renumbered(shifted(free, 4), lambda _: 15)))
    assert (len(structure.polymers), structure.chains[-1].type) == (14, "ligand")


def test_phosphate_oxygens_are_exchangeable(values):
    other = {" OP1": " OP2", " OP2": " OP1"}
    assert values(RNA[0], [put(x, 13, other.get(x[12:16], x[12:16])) for x in RNA[0]]).expected["lddt_unchecked"] == 1


def strand(sequence, xyz, name="A", first=1, prefix="D"):
    """A trace of C3' atoms."""
    return [
        f"ATOM  {at:5}  C3' {prefix + base:>3} {name}{at:4}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00"
        for at, base, (x, y, z) in zip(itertools.count(first), sequence, xyz)
    ]


def walk(rng, length):
    steps = rng.normal([1, 0, 0], 1, (length, 3))
    return np.cumsum(6 * steps / np.linalg.norm(steps, axis=1, keepdims=True), axis=0)


def test_a_repeat_is_paired_by_its_numbers_and_otherwise_gets_a_note(rng, tmp_path, values):
    sequence, xyz = "GTCA" * 8 + "G", walk(rng, 33)
    target = strand(sequence[13:21], xyz[13:21], first=14)
    assert values(target, strand(sequence, xyz), "rmsd_ca").expected["rmsd_ca"] < 1e-3
    row = one_row(tmp_path / "t.pdb", save(tmp_path / "m.pdb", strand(sequence, xyz, first=101)))
    assert "chain A is a repeat that pairs as well elsewhere" in row["note"]


def test_the_strands_of_a_palindrome_are_told_apart_by_the_protein(values):
    def palindrome(lines):
        """Both strands get one sequence and numbering, and keep their sugars and phosphates."""
        kept = [line for line in lines if not is_nucleotide(line) or "'" in line[12:16] or "P" in line[12:16]]
        return [put(line, 20, "CGCGAATTCGC"[number(line) - 1]) if is_nucleotide(line) else line for line in kept]

    target, model = palindrome(COMPLEX[0]), palindrome(COMPLEX[1])
    exchanged = chain(model, "A") + in_chain(chain(model, "C"), "B") + in_chain(chain(model, "B"), "C")
    assert values(target, exchanged).expected == values(target, model, mapping="A:A,B:B,C:C")


def test_the_mapping_has_the_best_lddt_at_30_angstroms(rng, tmp_path):
    for _ in range(10):
        sequence = "".join(rng.choice(list("ACGU"), 12))
        target = [walk(rng, 12) @ rotation(rng) + rng.normal(0, 6, 3) for _ in range(4)]
        model = [xyz + rng.normal(0, 5, 3) for xyz in target]
        for name, strands in (("t", target), ("m", model)):
            lines = [line for xyz, to in zip(strands, "ABCD", strict=True) for line in strand(sequence, xyz, to, 1, "")]
            save(tmp_path / name, lines)
        (result,) = foldgauge.score_each(tmp_path / "t", tmp_path / "m", measures="rmsd_ca", chain="all")

        def lddt(order, target=target, model=model):
            sides = np.concatenate(target), np.concatenate([model[at] for at in order])
            native, found = (np.linalg.norm(xyz - xyz[:, None], axis=2) for xyz in sides)
            return (np.abs(native - found)[native < 30, None] < [0.5, 1, 2, 4]).mean()

        chosen = ["ABCD".index(name) for name in result.comparison.chain_mapping().values()]
        assert lddt(chosen) >= max(map(lddt, itertools.permutations(range(4)))) - 1e-3


def test_chains_map_only_within_one_kind_of_polymer(rng, tmp_path):
    """A guide RNA has the sequence of the DNA strand that it displaces."""
    sequence, rna, dna = "GACGCAGGCAGCAACGGACU", walk(rng, 20), walk(rng, 20) + 10
    target = save(tmp_path / "t", strand(sequence, rna, "R", 1, "") + strand(sequence.replace("U", "T"), dna, "D"))
    model = save(tmp_path / "m", strand(sequence, dna, "X", 1, "") + strand(sequence.replace("U", "T"), rna, "Y"))
    for rule in ("auto", "number", "order", "sequence"):
        assert "mapping R:X,D:Y" in one_row(target, model, pair=rule)["note"]
    protein = save(tmp_path / "p", chain(COMPLEX[0], "A"))
    assert "it is protein, but the target is DNA and RNA" in one_row(target, protein, pair="order")["note"]
    assert "pairs a protein with a nucleic acid" in one_row(target, protein, mapping="R:A")["note"]


def test_one_deoxy_sugar_does_not_make_a_guide_the_dna_strand(rng, tmp_path):
    sequence, rna, dna = "GACGCAGGCAGCAACGGACG", walk(rng, 20), walk(rng, 20) + 10
    guide = [put(line, 19, "D") if number(line) == 5 else line for line in strand(sequence, rna, "R", 1, "R")]
    model = save(tmp_path / "m", strand(sequence, dna, "X", 1, "R") + strand(sequence, rna, "Y"))
    assert "model chain X used" in one_row(save(tmp_path / "t", guide), model)["note"]


def test_a_short_strand_is_not_found_in_a_long_one_by_chance(rng, tmp_path):
    sequence = "".join(rng.choice(list("ACGU"), 1500))
    target = save(tmp_path / "t", strand(sequence[700:706], walk(rng, 6), first=2001, prefix=""))
    assert one_row(target, save(tmp_path / "m", strand(sequence, walk(rng, 1500) / 9, prefix="")))["status"] == "error"


def test_measures_for_proteins_cover_the_protein_alone_and_say_so(tmp_path):
    names = ["gdc_sc", "gdc_all", "sphere_grinder", "rpf", "rama_favored"]
    target, model = save(tmp_path / "t", COMPLEX[0]), save(tmp_path / "m", COMPLEX[1])
    whole, protein = one_row(target, model, measures=names), one_row(target, model, measures=names, chain="A")
    assert [whole[name] for name in names] == [protein[name] for name in names]
    assert f"only the protein counts in {', '.join(names)}" in whole["note"]
    rows = foldgauge.score_residues(target, model, measures="gdc_all,lddt")
    assert rows.filter(pl.col("gdc_all").is_not_null())["chain"].unique().to_list() == ["A"]
    assert rows["lddt"].null_count() == 0 and rows["residue"][-1] == "DT"
    row = one_row(target, model, measures="gdc_all,gdt_ts", chain="B,C")
    assert row["gdc_all"] is None and "no gdc_all: only proteins have this measure" in row["note"]


def test_a_model_without_the_nucleic_acid_is_scored_as_a_protein(values):
    protein = [chain(lines, "A") for lines in COMPLEX]
    assert values(COMPLEX[0], protein[1], "lddt,gdt_ts").expected == values(*protein[:2], "lddt,gdt_ts")
    assert values(COMPLEX[0], protein[1], "dockq", chain="all").expected["dockq"] == 0


def test_interfaces_have_a_type_and_weights(tmp_path, command):
    target, model = save(tmp_path / "t", COMPLEX[0]), save(tmp_path / "m", COMPLEX[1])
    table = tmp_path / "interfaces.tsv"
    (row,) = command("score", target, model, "--per-interface", table, "--measures", "ics_weighted,ips_weighted").rows
    rows = pl.read_csv(table, separator="\t")
    assert rows["type"].to_list() == ["protein-dna", "protein-dna", "dna-dna"]
    for name in ("ics", "ips"):
        assert float(row[f"{name}_weighted"]) == pytest.approx(np.average(rows[name], weights=rows["contacts"]))


def test_the_scale_of_tm_score_is_that_of_us_align():
    scales = [tm_scale(length, nucleic=True) for length in (5, 11, 12, 15, 16, 19, 20, 23, 24, 29, 100)]
    assert scales == pytest.approx([0.3, 0.3, 0.4, 0.4, 0.5, 0.5, 0.6, 0.6, 0.7, 0.7, 0.6 * math.sqrt(99.5) - 2.5])


@pytest.fixture
def round_(tmp_path):
    """An RNA, a complex and its protein, with the other conformers as the models of two groups."""
    units = {"rna": RNA, "complex": COMPLEX, "protein": [chain(lines, "A") for lines in COMPLEX]}
    for unit, lines in units.items():
        for path, at in (("targets", 0), ("one", 1), ("two", 2)):
            (tmp_path / path).mkdir(exist_ok=True)
            save(tmp_path / path / f"{unit}.pdb", lines[at])
    rows = [(f"targets/{unit}.pdb", f"{group}/{unit}.pdb", group) for unit in units for group in ("one", "two")]
    pl.DataFrame(rows, ["target", "model", "group"], orient="row").write_csv(tmp_path / "manifest.csv")
    return tmp_path


def test_a_benchmark_has_a_category_for_each_kind(round_):
    done = foldgauge.benchmark(
        round_ / "targets", {name: round_ / name for name in ("one", "two")}, output=round_ / "o"
    )
    categories = set(done.summary["category"])
    assert categories == {"all", "monomer", "rna", "protein-dna complex", "protein-dna", "dna-dna"}
    assert done.failures.is_empty()


def test_each_unit_is_ranked_by_the_preset_of_its_kind(round_):
    done = foldgauge.assess(round_ / "manifest.csv", round_ / "out", landscapes=False, threads=1)
    single = {"tm_score": 0.3, "gdt_ts": 0.3, "lddt": 0.4}
    weights = {
        "rna": single,
        "complex": {name: 0.3 * w for name, w in single.items()} | dict.fromkeys(["ics", "ips", "ilddt"], 0.7 / 3),
    }
    for unit, weighted in weights.items():
        first, second = done.scores.filter(unit=unit).sort("group").to_dicts()
        # Two models lie 1/√2 standard deviations from their mean. The weights of casp11 sum to 4.2.
        expected = 4.2 * sum(w * np.sign(first[name] - second[name]) for name, w in weighted.items()) / math.sqrt(2)
        assert done.ranking.counted.filter(unit=unit, group="one")["z"].item() == pytest.approx(expected)
    again = foldgauge.rank(round_ / "out/scores.tsv")
    assert again.table["sum_z"].to_list() == pytest.approx(done.ranking.table["sum_z"].to_list())


def references(data, folder, measures, **options):
    with (data / folder / "expected.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            yield row, one_row(data / row["target"], data / row["model"], measures=measures, **options)


def test_nucleic_acids_agree_with_openstructure_us_align_and_casp(data):
    columns = {"lddt_unchecked": "lddt_no_checks", "lddt_ca": "bb_lddt", "tm_score": "tm"}
    columns |= {"rmsd_ca": "rms_c3", "rmsd_all": "rms_all"}
    gdt_errors = []
    for row, found in references(data, "nucleic", [*columns, "gdt_ts"]):
        if "PZ1/" in row["model"]:  # Its strands are copies, and the reference's RMSD keeps them in the file's order.
            assert found["rmsd_all"] < float(row["rms_all"]) + 0.002
            row["rms_all"] = ""
        for measure, column in columns.items():
            assert not row[column] or found[measure] == pytest.approx(float(row[column]), abs=0.002), row["model"]
        gdt_errors += [abs(found["gdt_ts"] - float(row["pub_gdt_ts"]))] if row["pub_gdt_ts"] else []
    assert len(gdt_errors) > 20 and np.mean(gdt_errors) < 2


def test_complexes_agree_with_openstructure(data):
    columns = {"qs_best": "qs_best", "ics": "ics_trimmed", "ips": "ips_trimmed", "dockq": "dockq_ave"}
    for row, found in references(data, "assemblies", columns.keys(), chain="all"):
        if "ost_example" not in row["model"]:  # There OpenStructure's mapping is not the best one.
            for measure, column in columns.items():
                within = 0.02 if measure == "dockq" else 0.003
                assert found[measure] == pytest.approx(float(row[column]), abs=within), (row["model"], measure)
