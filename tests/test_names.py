"""Models keep distinct names when paths are shortened and labels are cut."""

import pytest

from foldgauge.text import cut_names, short_names


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ([], []),
        (["/a/b/m.pdb.gz"], ["m.pdb"]),
        (["a/m.cif.zst#1", "a/m.cif.zst#2", "b/n.pdb"], ["m.cif#1", "m.cif#2", "n.pdb"]),
        (["/run/11/out/m.cif", "/run/22/out/m.cif"], ["11/m.cif", "22/m.cif"]),
        (["a/m.pdb", "a/m.pdb.gz"], ["m.pdb", "m.pdb.gz"]),
        (["a/m", "a/m", "a/m (2)", "a/m"], ["m", "m (2)", "m (2) (2)", "m (3)"]),
    ],
)
def test_short_names(paths, names):
    assert short_names(paths) == names


@pytest.mark.parametrize(
    "pattern",
    [
        "fold_2024_05_13_receptor_with_peptide_seed_{}_model_{}.cif",
        "receptor_unrelaxed_rank_00{}_alphafold2_multimer_v3_model_{}_seed_000.pdb",
        "{}/a_very_long_name_of_a_job_that_goes_on_and_on_{}",
        "x" * 40 + "{}" + "y" * 40 + "{}" + "z" * 40,
    ],
)
def test_cut_names_keep_what_differs(pattern):
    digits = [(first, second) for first in "678" for second in "19"]
    labels = cut_names([pattern.format(*pair) for pair in digits], 26)
    assert len(set(labels)) == len(digits)
    for label, (first, second) in zip(labels, digits, strict=True):
        assert len(label) <= 26
        assert second in label.partition(first)[2]


def test_names_that_fit_are_not_cut():
    assert cut_names(["a", "", "a", "b" * 26], 26) == ["a", "", "a", "b" * 26]
