"""Compressors, BinaryCIF, rare forms of mmCIF, and the formats that are named but not read."""

import bz2
import gzip
import importlib
import lzma
import re
import shutil

import gemmi
import msgpack
import numpy as np
import pytest
from biotite.structure.io import pdbx
from samples import MODEL, MODELS, TARGET, atom_lines, one_row, save

import foldgauge
from foldgauge import InputError, read_structure
from foldgauge.io import sources

pytestmark = pytest.mark.filterwarnings("ignore:Attribute .auth_")  # from Biotite
TEXT, CLEAN = gzip.decompress(MODEL.read_bytes()), read_structure(MODEL)
COMPRESSORS = {"bz2": bz2.compress, "xz": lzma.compress, "zst": importlib.import_module(sources.ZSTD).compress}


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_compressed_files(ending, tmp_path, monkeypatch):
    compress = COMPRESSORS[ending]
    files = {"a.pdb": compress(TEXT[:999]) + compress(TEXT[999:]), "b.pdb": compress(TEXT)[:-9], "c.json": b""}
    files |= {"d.pdb": compress(TEXT)[:12] + bytes(range(200)), "e.pdb": compress(TEXT + b" " * 10**6)}
    for name, content in files.items():
        (tmp_path / f"{name}.{ending}").write_bytes(content)
    monkeypatch.setattr(sources, "MAX_BYTES", 10**6)
    whole, cut, damaged, large = foldgauge.score(MODEL, tmp_path, measures="gdt_ts").to_dicts()
    assert (whole["matched"], whole["gdt_ts"]) == (len(CLEAN), 100)
    assert "cannot be unpacked" in cut["note"] and "cannot be unpacked" in damaged["note"]
    assert "larger than the limit" in large["note"]


def test_a_tar_archive_in_zstandard(tmp_path):
    with open(shutil.make_archive(tmp_path / "a", "tar", MODELS), "rb") as file:  # noqa: PTH123
        content = COMPRESSORS["zst"](file.read())
    (tmp_path / "a.tar.zst").write_bytes(content)
    packed, plain = (foldgauge.score(TARGET, path, measures="gdt_ts") for path in (tmp_path / "a.tar.zst", MODELS))
    assert sorted(packed["gdt_ts"]) == sorted(plain["gdt_ts"])
    (tmp_path / "a.tar.zst").write_bytes(content[:-20])
    assert foldgauge.score(TARGET, tmp_path / "a.tar.zst", measures="gdt_ts")["status"][-1] == "error"


@pytest.mark.parametrize(
    ("name", "bare"), [("m.pdb1.gz", "m"), ("m.v2.CIF.zst#3", "m.v2#3"), ("m.bcif", "m"), ("m.xz", "m"), ("m.x", "m.x")]
)
def test_names_without_endings(name, bare):
    assert sources.without_endings(name) == bare


def mmcif():
    entry = gemmi.read_structure(str(MODEL))
    entry.setup_entities()
    entry.info["_exptl.method"] = "X-RAY DIFFRACTION"
    entry.info["_struct.title"] = "Both ' and \" and\na second line"
    return entry.make_mmcif_document().as_string()


def binary_cif(path):
    text, binary = pdbx.CIFFile.deserialize(mmcif()), pdbx.BinaryCIFFile()
    pdbx.set_structure(binary, pdbx.get_structure(text, model=1, extra_fields=["b_factor", "occupancy"]))
    for name in ("exptl", "struct"):
        binary.block[name] = pdbx.BinaryCIFCategory({key: cell.as_array() for key, cell in text.block[name].items()})
    pdbx.compress(binary).write(path)
    return path


def test_binary_cif_from_biotite(tmp_path):
    structure = read_structure(binary_cif(tmp_path / "m.bcif"))
    assert (structure.sequence, structure.header.experiment) == (CLEAN.sequence, "xray")
    assert structure.number.tolist() == CLEAN.number.tolist()
    np.testing.assert_allclose(structure.xyz, CLEAN.xyz, atol=1e-3)


def test_damaged_binary_cif_raises_only_input_errors(rng, tmp_path):
    original = binary_cif(tmp_path / "m.bcif").read_bytes()
    for _ in range(100):
        damaged = np.frombuffer(original, np.uint8).copy()
        damaged[rng.integers(len(damaged), size=3)] = rng.integers(256, size=3)
        (tmp_path / "m.bcif").write_bytes(damaged.tobytes())
        assert "unexpected" not in "".join(foldgauge.score(CLEAN, tmp_path / "m.bcif", measures="rmsd_ca")["note"])


@pytest.mark.parametrize(
    ("rows", "cause"), [(2 * 10**9, "limit"), (5 * 10**6, "4,000,000 rows"), (5, "longer than its category")]
)
def test_binary_cif_cannot_swell_past_the_limit(rows, cause, tmp_path):
    encoding = [{"kind": "RunLength"}, {"kind": "ByteArray", "type": 3}]
    column = {"name": "id", "data": {"data": np.array([1, 2 * 10**9], "<i4").tobytes(), "encoding": encoding}}
    category = {"name": "_atom_site", "rowCount": rows, "columns": [column]}
    (tmp_path / "m.bcif").write_bytes(msgpack.packb({"dataBlocks": [{"categories": [category]}]}))
    with pytest.raises(InputError, match=cause):
        read_structure(tmp_path / "m.bcif")


def test_binary_cif_of_countless_empty_maps_is_refused(tmp_path):
    (tmp_path / "m.bcif").write_bytes(msgpack.packb({"dataBlocks": [[{}] * 1000] * 1000}))
    with pytest.raises(InputError, match="limit of 1,000,000 items"):
        read_structure(tmp_path / "m.bcif")


def test_differences_in_binary_cif_may_wrap_around(tmp_path):
    """Biotite 1.0 subtracts the origin in the values' own type, so numbers below the first one wrap around."""
    content = msgpack.unpackb(binary_cif(tmp_path / "m.bcif").read_bytes())
    (atoms,) = (each for each in content["dataBlocks"][0]["categories"] if each["name"] == "_atom_site")
    (column,) = (each for each in atoms["columns"] if each["name"] == "auth_seq_id")
    numbers = pdbx.BinaryCIFFile.read(tmp_path / "m.bcif").block["atom_site"]["auth_seq_id"].as_array(np.uint8)
    steps = np.diff(numbers - np.uint8(50), prepend=0).astype("<i4")
    encoding = [{"kind": "Delta", "origin": 50, "srcType": 4}, {"kind": "ByteArray", "type": 3}]
    column["data"] = {"data": steps.tobytes(), "encoding": encoding}
    (tmp_path / "m.bcif").write_bytes(msgpack.packb(content))
    assert read_structure(tmp_path / "m.bcif").number.tolist() == CLEAN.number.tolist()


def test_numbers_with_a_standard_uncertainty(tmp_path):
    text = re.sub(r"(?m)^ATOM.*", lambda row: re.sub(r"(\.[0-9]+) ", r"\1(12) ", row[0]), mmcif())
    np.testing.assert_array_equal(read_structure(save(tmp_path / "m.cif", [text])).xyz, CLEAN.xyz)


def test_an_atom_site_without_a_loop(tmp_path):
    values = {"label_atom_id": "CA", "label_comp_id": "ALA", "auth_seq_id": 7, "Cartn_x": 1, "Cartn_y": 2, "Cartn_z": 3}
    lines = ["data_x", *(f"_atom_site.{tag} {value}" for tag, value in values.items()), "_exptl.method 'SOLUTION NMR'"]
    structure = read_structure(save(tmp_path / "m.cif", lines))
    assert (structure.label(0), structure.ca.tolist(), structure.header.experiment) == ("ALA7", [[1, 2, 3]], "nmr")


def test_records_that_end_after_z_are_no_pqr(tmp_path):
    first, *rest = (line[:54] for line in atom_lines())
    assert len(read_structure(save(tmp_path / "m", [first[:38] + "  -0.300   1.850", *rest]))) == len(CLEAN)


ALIGNED_PQR = "\n".join(line[:54] + " -0.3000 1.8500" for line in atom_lines()).encode()


@pytest.mark.parametrize(
    ("name", "content", "word"),
    [
        ("m.pdb", ALIGNED_PQR, "PQR"),
        ("m.pdb", re.sub(rb" +", b"   ", ALIGNED_PQR), "PQR"),
        ("m.pqr", ALIGNED_PQR.replace(b"-0.3", b" 0.0"), "PQR"),
        ("m", b"title\n    1\n    1LYS      N    1   3.536   2.234  -1.198\n   1.0   1.0   1.0\n", "GROMACS"),
        ("m", b"\0\0\x07\xcb\0\0\0\x09", "XTC"),
        ("m", b"T\0\0\0CORD\1\0\0\0", "DCD"),
        ("m", msgpack.packb({"mmtfVersion": "1.0"}), "MMTF"),
        ("m", b"# a comment\n@<TRIPOS>MOLECULE\n", "MOL2"),
        ("m.xml.gz", gzip.compress(b'<?xml version="1.0"?>\n<PDBx:datablock>'), "PDBML"),
        ("m.mdcrd", b"title\n   1.000   2.000   3.000\n", "Amber"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(name, content, word, tmp_path):
    (tmp_path / name).write_bytes(content)
    row = one_row(TARGET, tmp_path / name)
    assert row["status"] == "error" and word in row["note"].rpartition(": ")[2]


def test_one_atom_without_a_loop_beside_a_block_without_atoms(tmp_path):
    values = {
        "label_atom_id": "CA",
        "label_comp_id": "GLY",
        "label_seq_id": 1,
        "Cartn_x": 1,
        "Cartn_y": 2,
        "Cartn_z": 3,
    }
    lines = ["data_a", *(f"_atom_site.{tag} {value}" for tag, value in values.items()), "data_b", "_chem_comp.id GLY"]
    assert read_structure(save(tmp_path / "m.cif", lines)).ca.tolist() == [[1, 2, 3]]
