"""The server's API, limits and restarts, on a real server."""

import asyncio
import contextlib
import gzip
import http.client
import itertools
import json
import lzma
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from samples import ENSEMBLE, MODEL, MODELS, ROOT, ROUND, TARGET, atom_lines, in_chain, put, shifted
from servers import Archives, Server, coordinates_path, entry_text, members_of, tarred, zipped
from starlette.exceptions import HTTPException

import foldgauge
from foldgauge.io import downloads
from foldgauge.web import guard
from foldgauge.web.limits import Limits

PAIR = [("target", TARGET), ("models", MODEL)]
NEWER = "3" * 32  # a job of a later release
SHORT, ENDLESS = {"equilibration": 1, "acquisition": 2, "members": 10}, {"acquisition": 9000}


@pytest.fixture(scope="module")
def archives():
    with Archives() as archives:
        yield archives


@pytest.fixture(scope="module")
def server(archives, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    shutil.copytree(ROOT / "tests/data/jobs_v1", folder / "jobs")
    (folder / "jobs" / NEWER).mkdir()
    (folder / "jobs" / NEWER / "job.json").write_text(json.dumps({"format": 99, "id": NEWER, "finished": 1}))
    sizes = {"upload": 2, "arriving": 3, "unpacked": 5, "downloads": 0.01}
    limits = "--max.days=100000", *(f"--max.{name}-mb={size}" for name, size in sizes.items())
    with Server(folder / "jobs", archives.environment(folder / "downloads"), *limits) as server:
        yield server
    assert "Traceback" not in server.errors


@pytest.fixture
def start(archives, tmp_path):
    return lambda *options: Server(tmp_path / "jobs", archives.environment(tmp_path / "downloads"), *options)


def crystal_files(crystal):
    return list(zip(("coordinates", "reflections"), crystal, strict=True))


def rows(server, job):
    return server.ask("GET", f"/api/jobs/{job['id']}/rows").json()


def test_scores_are_the_library_s_and_two_can_be_compared(server):
    archive = zipped({"deep/aster.pdb.gz": (MODELS / "aster.pdb.gz").read_bytes()})
    files = [*PAIR, ("models", ("more.zip", archive)), ("models", ("broken.pdb", b"no atoms"))]
    job = server.run("scores", files, measures="gdt_ts,lddt")
    expected = foldgauge.score(TARGET, [MODEL, MODELS / "aster.pdb.gz"], measures="gdt_ts")["gdt_ts"].to_list()
    assert [row["gdt_ts"] for row in rows(server, job)] == [*expected, None]
    a, b, _ = (row["model"] for row in rows(server, job))
    compared = server.run("comparisons", job=job["id"], a=a, b=b, experiment="xray")
    assert [rows(server, compared)[0][letter] for letter in "ab"] == expected
    assert "B is models/more.zip/deep/aster.pdb.gz" in server.file(compared, "report.html").text
    assert "not one of the job's files" in server.run("comparisons", job=job["id"], a=a, b=str(MODEL))["message"]


@pytest.mark.parametrize("pair", [("dimer", "dimer"), ("single", "single")])
def test_a_comparison_is_on_the_chains_of_its_table(server, pair):
    single = atom_lines(TARGET)
    second = [put(put(line, 22, "Z"), 31, f"{float(line[30:38]) + 30:8.3f}") for line in single]
    texts = {"single": atom_lines(MODEL), "dimer": [*atom_lines(MODEL), "TER", *second]}
    kinds = [*pair, *[next(kind for kind in texts if kind != pair[0])] * 3]
    files = [("models", (f"{at}.pdb", "\n".join(texts[kind]).encode())) for at, kind in enumerate(kinds)]
    job = server.run("scores", [("target", ("t.pdb", "\n".join([*single, "TER", *second]).encode())), *files])
    compared = server.run("comparisons", job=job["id"], a="models/0.pdb", b="models/1.pdb", experiment="xray")
    assert rows(server, compared)[0]["a"] == rows(server, job)[0]["gdt_ts"]


def test_an_assembly_and_a_mapping_reach_every_job(server):
    header = ["REMARK 350 BIOMOLECULE: 1", "REMARK 350 APPLY THE FOLLOWING TO CHAINS: A"]
    for copy, row in itertools.product((1, 2), range(3)):
        turn = "".join(f"{row == column:10.6f}" for column in range(3))
        header.append(f"REMARK 350   BIOMT{row + 1}{copy:4}{turn}{30 * (copy - 1) * (row == 0):15.5f}")
    chain = in_chain(atom_lines(TARGET), "A")
    dimer = "\n".join([*chain, "TER", *in_chain(shifted(chain, 30), "B")]).encode()
    files = [("target", ("t.pdb", "\n".join([*header, *chain]).encode())), ("models", ("a.pdb", dimer))]
    job = server.run("scores", files, assembly="1", mapping="A:A", measures="rmsd_ca")
    (row,) = rows(server, job)
    assert (row["matched"], row["rmsd_ca"]) == (2 * 103, pytest.approx(0, abs=1e-3))
    compared = server.run("comparisons", job=job["id"], a="models/a.pdb", b="models/a.pdb", experiment="xray")
    assert rows(server, compared)[0]["a"] == 100
    members = [*header, *(line for _ in "12" for line in ("MODEL", *chain, "ENDMDL"))]
    files[0] = "target", ("t.pdb", "\n".join(members).encode())
    (row,) = rows(server, server.run("scores", files, assembly="1", mapping="A:B", residues="A:10-80", ensemble=True))
    assert (row["target_length"], row["note"]) == (2 * 71, "mapping A:B,A#2:A")


def test_a_design_is_paired_by_order_and_fitted_on_a_part(server):
    redesigned = [put(line, 18, "SER") for line in atom_lines(TARGET) if line[12:16] == " CA "]
    files = [("target", ("t.pdb.gz", TARGET.read_bytes())), ("models", ("m.pdb", "\n".join(redesigned).encode()))]
    assert rows(server, server.run("scores", files, pair=""))[0]["status"] == "error"
    (row,) = rows(server, server.run("scores", files, pair="order", superpose_on="1-50"))
    assert (row["gdt_ts"], row["pose_rmsd"]) == (100, pytest.approx(0, abs=1e-3))


def test_an_entry_is_trimmed_again_and_gives_error_bars(server, archives, tmp_path):
    archives.files[coordinates_path("1nmr")] = entry_text("SOLUTION NMR")
    first = server.run("ensembles", pdb_id="1NMR", mode="exhaustive")
    job = server.run("ensembles", job=first["id"], threshold=2)
    assert server.ask("DELETE", f"/api/jobs/{first['id']}").status_code == 204
    assert server.ask("GET", f"/api/jobs/{first['id']}").status_code == 404
    assert not (server.jobs / first["id"]).exists()
    expected = foldgauge.nmr_ensemble(ENSEMBLE, tmp_path, threshold=2).summary
    assert server.file(job, "summary.json").json()["residues"] == expected["residues"]
    model = ROUND / "models/chemokine/elm.pdb.gz"
    (row,) = rows(server, server.run("scores", [("models", model)], job=job["id"]))
    assert row["gdt_ts_sd"] == foldgauge.uncertainty(tmp_path, [model])["gdt_ts_sd"][0]
    assert not list(server.jobs.parent.glob("downloads/*/1nmr*"))  # It is over the limit for copies.


def test_the_oldest_downloads_make_room(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLDGAUGE_DOWNLOADS", str(tmp_path))
    names = ["notes/a.txt", "wwpdb/old.cif.gz", "pdb-redo/middle.mtz", "wwpdb/new.cif.gz"]
    for at, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, (at, at))
    downloads.trim_cache(250)
    assert [(tmp_path / name).exists() for name in names] == [True, False, True, True]


def test_a_crystal_by_id_gets_further_ptls_values(server, archives, crystal):
    archives.files[coordinates_path("1xry")] = gzip.compress(crystal[0].read_bytes())
    archives.files |= {f"/redo/db/1xry/1xry_final{path.suffix}": path.read_bytes() for path in crystal}
    first = server.run("ensembles", pdb_id="1xry", **SHORT)
    job = server.run("ensembles", job=first["id"], ptls="0.6")
    assert job["origin"] == "PDB-REDO" and "ptls_0.6/ensemble.cif" in job["files"]
    kept = [(server.jobs / j["id"] / "results/ptls_0.9/run.json").stat().st_mtime_ns for j in (first, job)]
    assert kept[0] == kept[1]
    trimmed = server.submit("ensembles", job=job["id"], threshold=1)
    other = server.post("ensembles", files_from=trimmed, without="coordinates", pdb_id="9zzz").json()
    assert "refined" in server.wait(trimmed)["heading"] and server.wait(other["id"])["heading"] == "Ensemble of 9zzz"


def test_wrong_input_says_what_to_do(server, archives, crystal):
    archives.files |= {coordinates_path("1cem"): entry_text("ELECTRON MICROSCOPY"), coordinates_path("1dwn"): 403}
    for kind, files, fields, advice in [
        ("ensembles", [], {"pdb_id": "9zzz"}, "Check the id"),
        ("ensembles", [], {"pdb_id": "1cem"}, "can still score"),
        ("ensembles", [], {"pdb_id": "1dwn"}, "Try again later"),
        ("ensembles", [("coordinates", crystal[0])], {}, "needs the reflections"),
        ("ensembles", [("coordinates", ("a.pdb", b"\x89PNG"))], {}, "a.pdb"),
        ("scores", PAIR, {"measures": "--help"}, "--help"),
        ("scores", [*PAIR, ("models", ("big.pdb.gz", gzip.compress(bytes(6 << 20))))], {}, "limit of 5 MiB"),
        ("scores", [*PAIR, ("models", ("big.tgz", tarred({"pae.json": bytes(6 << 20)})))], {}, "limit of 5 MiB"),
    ]:
        job = server.run(kind, files, **fields)
        assert job["state"] == "failed" and advice in job["message"] and str(server.jobs) not in job["message"]


def test_refusals_leave_nothing_behind(server):
    before = set(server.jobs.rglob("job.json"))
    for kind, files, fields, status, cause in [
        ("ensembles", [], {"pdb_id": "hello"}, 400, "no PDB id"),
        ("ensembles", [], {"mode": "fast"}, 400, "either"),
        ("ensembles", [], {"pdb_id": "1nmr", "threshold": "nan"}, 400, "threshold"),
        ("ensembles", [], {"pdb_id": "1nmr", "url": "x"}, 400, "url"),
        ("ensembles", [], {"job": "0" * 32}, 404, "no such job"),
        ("scores", PAIR[:1], {}, 400, "models"),
        ("scores", [], {"files_from": "1" * 32, "without": "model"}, 400, "no field for files"),
        ("explanations", [("topology", MODEL)], {"job": "1" * 32, "model": "models/b.pdb"}, 400, "topology"),
        ("scores", [PAIR[0], *[("models", ("m", b"x"))] * 1000], {}, 400, "1000"),
        ("scores", [*PAIR, ("models", ("big", bytes(2 << 20)))], {}, 413, "limit of 2 MiB"),
    ]:
        reply = server.post(kind, files, **fields)
        assert reply.status_code == status and cause in reply.json()["detail"]
    assert set(server.jobs.rglob("job.json")) == before


def test_uploads_that_are_still_arriving_are_limited(server):
    def begin(size):
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)
        connection.putrequest("POST", "/api/scores")
        connection.putheader("Content-Type", "multipart/form-data; boundary=b")
        connection.putheader("Transfer-Encoding", "chunked")
        body = b'--b\r\nContent-Disposition: form-data; name="models"; filename="m"\r\n\r\n' + bytes(size)
        connection.endheaders(b"%x\r\n%b\r\n" % (len(body), body))
        return connection

    def wait_for(status):
        deadline = time.monotonic() + 30
        while (reply := server.post("scores", measures="casp")).status_code != status:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return reply.json()["detail"]

    with contextlib.closing(begin(2 << 20)) as oversized, oversized.getresponse() as reply:
        assert reply.status == 413 and b"limit of 2 MiB" in reply.read()
    with contextlib.closing(begin(7 << 18)), contextlib.closing(begin(7 << 18)):
        assert "too many uploads" in wait_for(503)
    assert "give either a target" in wait_for(400)


def test_a_stalled_upload_is_ended(monkeypatch):
    monkeypatch.setattr(guard, "UPLOAD_SECONDS", 0)
    guarded = guard.Guard(lambda scope, receive, send: receive(), ["localhost"], Limits())
    request = {"type": "http", "method": "POST", "path": "/api/scores", "headers": [(b"host", b"localhost")]}
    with pytest.raises(HTTPException, match="408"), ThreadPoolExecutor(1) as pool:  # Playwright has this thread's loop.
        pool.submit(asyncio.run, guarded(request, asyncio.Event().wait, None)).result()


def test_names_stay_inside_the_job(server):
    names = ["../../up.pdb", "--report=x", "=1+1", "same.pdb", "SAME.pdb", "\u86cb" * 200, "..."]
    job = server.run("scores", [PAIR[0], *(("models", (n, MODEL.read_bytes())) for n in names)], measures="rmsd_ca")
    assert len(list((server.jobs / job["id"] / "models").iterdir())) == len(names)
    assert [(row["model"][:7], row["status"]) for row in rows(server, job)] == [("models/", "ok")] * len(names)
    assert server.file(job, "..%2Fjob.json").status_code == server.ask("GET", "/api/jobs").status_code == 404


def test_other_sites_are_turned_away(server):
    path = f"/api/jobs/{server.submit('scores', PAIR)}"
    for headers in [{"Origin": "http://localhost:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]:
        for method, route in [("GET", path), ("DELETE", path), ("POST", "/api/ensembles")]:
            assert server.ask(method, route, headers=headers).status_code == 403
    assert server.ask("GET", path, headers={"Host": "rebound.invalid"}).status_code == 400
    assert server.ask("GET", path, headers={"Origin": server.url}).status_code == 200
    assert server.ask("GET", path.removeprefix("/api"), headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
    assert "/api/scores" in server.ask("GET", "/openapi.json").json()["paths"]


def test_fifty_clients_score_while_a_refinement_runs(server, crystal):
    refining = server.submit("ensembles", crystal_files(crystal), **ENDLESS)
    server.wait(refining, lambda job: "R-free" in job["remark"])

    def client(number):
        return server.submit("scores", [PAIR[0], ("models", (f"{number}.pdb", MODEL.read_bytes()))], measures="gdt_ts")

    with ThreadPoolExecutor(50) as pool:
        ids = list(pool.map(client, range(50)))
    found = [(row["model"], row["status"]) for identity in ids for row in rows(server, server.wait(identity))]
    assert found == [(f"models/{number}.pdb", "ok") for number in range(50)]
    assert server.ask("GET", f"/api/jobs/{refining}").json()["state"] == "running"
    assert server.ask("POST", f"/api/jobs/{refining}/cancel").json()["state"] == "cancelled"


def test_a_killed_server_finishes_its_jobs_after_a_restart(start, crystal, command):
    with start() as server:
        done = server.run("scores", PAIR, measures="gdt_ts")
        table = server.file(done, "scores.tsv").content
        assert "another server" in command("serve", "--port=0", "--jobs", server.jobs).err
        ids = [server.submit("ensembles", crystal_files(crystal), **options) for options in (SHORT | ENDLESS, SHORT)]
        server.wait(ids[0], lambda job: "R-free" in job["remark"])
        ids += [server.submit("scores", PAIR, measures="gdt_ts") for _ in range(4)]
        server.process.kill()
    states = [json.loads((server.jobs / identity / "job.json").read_text())["state"] for identity in ids]
    assert states[:2] == ["running", "queued"]
    record = server.jobs / ids[0] / "job.json"  # The run that had to outlast the server can now be a short one.
    record.write_text(record.read_text().replace(f'"{ENDLESS["acquisition"]}"', '"2"'))
    with start() as server:
        assert [server.wait(identity)["state"] for identity in ids] == ["done"] * 6
        assert server.wait(done["id"]) == done and server.file(done, "scores.tsv").content == table
        stopped = server.submit("ensembles", crystal_files(crystal), **ENDLESS)
        server.wait(stopped, lambda job: "R-free" in job["remark"])
    assert server.process.returncode == 0
    assert json.loads((server.jobs / stopped / "job.json").read_text())["finished"] is None


def test_queue_run_time_and_retention(start, crystal):
    with start("--max.queue=1", "--max.refinement-minutes=0.02", f"--max.days={1 / 86_400}") as server:
        identity = server.submit("ensembles", crystal_files(crystal), **ENDLESS)
        refusal = server.post("ensembles", crystal_files(crystal))
        assert refusal.status_code == 503 and "limit of 1 jobs" in refusal.json()["detail"]
        assert "limit of 0.02 minutes" in server.wait(identity)["message"]
        deadline = time.monotonic() + 30
        while (server.jobs / identity).exists():
            assert time.monotonic() < deadline
            time.sleep(0.1)


def test_a_folder_of_format_1_opens(server):
    done, queued = "1" * 32, "2" * 32
    stored, fresh = (rows(server, server.wait(identity))[0] for identity in (done, queued))
    assert stored["rmsd_ca"] == pytest.approx(fresh["rmsd_ca"])
    job = server.wait(done)
    assert (job["heading"], job["settings"]["Measures"]) == ("Scores against a.pdb", "rmsd_ca")
    again = server.run("scores", files_from=done, **job["fields"])
    assert again["parent"] == done and rows(server, again)[0] == fresh
    assert (server.jobs / NEWER / "job.json").exists()


def test_docking_poses_are_scored_against_uploaded_ligands_and_never_against_the_server_s_files(server):
    receptor, poses = ROOT / "examples/ligand/dhfr.pdb.gz", ROOT / "examples/ligand/poses.sdf.gz"
    first = gzip.decompress(poses.read_bytes()).partition(b"$$$$")[0]
    files = [("target", receptor), ("models", poses)]
    job = server.run("scores", [*files, ("target_ligands", ("../a,{model}*.sdf", first))], measures="ligand")
    assert [row["ligand_rmsd"] < 1e-3 for row in rows(server, job)] == [True, False, False, False, False]
    assert server.file(job, "ligands.tsv").text.count("\n") == 6
    assert "has no ligand 'ATP'" in server.run("scores", files, ligand="ATP")["message"]
    for field in ("target_ligands", "model_ligands"):
        assert server.post("scores", files, **{field: poses}).status_code == 400


def test_a_user_s_text_is_not_taken_for_a_flag(server):
    job = server.run("scores", [PAIR[0], ("models", ("m.zip", zipped({"a --chain b.pdb": ENSEMBLE.read_bytes()})))])
    note = rows(server, job)[0]["note"]
    assert note.startswith("models/m.zip/a --chain b.pdb#1: ") and note.count("--") == 1 and "“Pair residues”" in note


def test_targets_and_ensembles_may_be_archives_or_several_files(server):
    members = {f"{at}.pdb": text for at, text in enumerate(members_of(ENSEMBLE)[:3])}
    model = "models", ROUND / "models/chemokine/elm.pdb.gz"
    job = server.run("scores", [("target", ("t.zip", zipped(members))), model])
    assert "tick “The target is an ensemble”" in job["message"]
    bars = server.run("scores", files_from=job["id"], ensemble=True)
    assert rows(server, bars)[0]["members"] == 3
    explained = server.run("explanations", job=bars["id"], model="models/elm.pdb.gz", measures="gdt_ts")
    assert "only its first file is used here: target/t.zip/0.pdb" in explained["notices"][0]
    job = server.run("scores", [("target", ("t.zip", zipped({"a/t.pdb": members["0.pdb"]})))], files_from=job["id"])
    assert rows(server, job)[0]["gdt_ts"] == foldgauge.score(ENSEMBLE, model[1])["gdt_ts"][0]
    job = server.run("ensembles", [("coordinates", member) for member in members.items()], residues="11-60")
    assert server.file(job, "summary.json").json()["members"] == 3 and "residues 11-60" in job["heading"]


def test_any_conformer_of_a_file_can_be_compared_and_explained(server):
    job = server.run("scores", [("target", ("t.pdb", members_of(ENSEMBLE)[0])), ("models", ENSEMBLE)], stride=4)
    _, a, b = rows(server, job)
    compared = server.run("comparisons", job=job["id"], a=a["model"], b=b["model"], experiment="nmr")
    assert [rows(server, compared)[0][letter] for letter in "ab"] == [a["gdt_ts"], b["gdt_ts"]]
    assert (
        f">{b['gdt_ts']:.2f}<"
        in server.file(server.run("explanations", job=job["id"], model=b["model"]), "report.html").text
    )


def test_models_ligands_come_from_files_that_are_named_after_them(server):
    receptor, poses = ROOT / "examples/ligand/dhfr.pdb.gz", ROOT / "examples/ligand/poses.sdf.gz"
    records = gzip.decompress(poses.read_bytes()).split(b"$$$$\n")
    files = [("target", receptor), *(("models", (f"m{at}.pdb.gz", receptor.read_bytes())) for at in (1, 10))]
    files += [("model_ligands", (f"m{at}_lig.sdf", record)) for at, record in zip((1, 10), records, strict=False)]
    found = [row["ligand_rmsd"] for row in rows(server, server.run("scores", files, measures="ligand"))]
    assert found == pytest.approx(foldgauge.score(receptor, poses, measures="ligand")["ligand_rmsd"][:2].to_list())


def test_jobs_share_their_files_and_one_over_a_limit_harms_no_other(start):
    text = "\n".join(atom_lines(MODEL))
    crowd = lzma.compress(f"MODEL\n{text}\nENDMDL\n".encode() * 100, preset=0) * 25
    padded = "models", ("padded.pdb", b"REMARK" + b" " * (9 << 20) + b"\n" + text.encode())
    with start("--max.disk-mb=16", "--max.memory-mb=700", "--max.results-mb=2", "--threads=2") as server:
        first = server.run("scores", [*PAIR, padded], measures="rmsd_ca")
        again = server.run("scores", files_from=first["id"], measures="rmsd_ca")
        assert again["state"] == "done"
        refusal = server.post("scores", [*PAIR, padded])
        assert refusal.status_code == 503 and "no disk space" in refusal.json()["detail"]
        server.ask("DELETE", f"/api/jobs/{first['id']}")
        # This would fit, but leave no room for the results of accepted jobs.
        assert server.post("scores", [*PAIR, ("models", ("m.pdb", bytes(6 << 20)))]).status_code == 503
        server.ask("DELETE", f"/api/jobs/{again['id']}")

        large = server.submit("ensembles", [("coordinates", ("crowd.pdb.xz", crowd))])
        beside = [server.submit("scores", [*PAIR, *more], measures="rmsd_ca") for more in ([padded], [])]
        assert "limit of 700 MiB of memory" in server.wait(large)["message"] and server.wait(large)["one_thread"]
        assert [server.wait(identity)["state"] for identity in beside] == ["done", "done"]
        wordy = server.run("ensembles", [("coordinates", ENSEMBLE)] * 3)
        assert "results passed the limit of 2 MiB" in wordy["message"]
        assert not (server.jobs / wordy["id"] / "results").exists()
