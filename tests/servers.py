"""A real `foldgauge serve`, and a stand-in for the archives. Both listen on loopback only."""

import gzip
import http.server
import io
import os
import re
import subprocess
import sys
import tarfile
import threading
import time
import zipfile

import gemmi
import requests
from samples import ENSEMBLE


class Archives(http.server.ThreadingHTTPServer):
    """`files` maps a path to its content, to an HTTP status, or to a list of these for successive requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.asked = {}, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def environment(self, downloads):
        address = f"http://127.0.0.1:{self.server_port}"
        return {
            "FOLDGAUGE_PDB_URL": f"{address}/wwpdb",
            "FOLDGAUGE_PDB_REDO_URL": f"{address}/redo/",
            "FOLDGAUGE_DOWNLOADS": str(downloads),
            "no_proxy": "127.0.0.1",
        }

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        reply = self.server.files.get(self.path, 404)
        reply = reply.pop(0) if isinstance(reply, list) else reply
        status, body = (reply, b"") if isinstance(reply, int) else (200, reply)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def coordinates_path(code):
    return f"/wwpdb/pub/pdb/data/structures/divided/mmCIF/{code[1:3]}/{code}.cif.gz"


def reflections_path(code):
    return f"/wwpdb/pub/pdb/data/structures/divided/structure_factors/{code[1:3]}/r{code}sf.ent.gz"


def extended_path(code, ending=".cif.gz"):
    return f"/wwpdb/pub/wwpdb/pdb/data/entries/{code[1:3]}/pdb_0000{code}/structures/pdb_0000{code}{ending}"


class Server:
    def __init__(self, jobs, environment, *options):
        self.jobs = jobs
        self.process = subprocess.Popen(
            [sys.executable, "-m", "foldgauge", "serve", "--port=0", f"--jobs={jobs}", *options],
            env=os.environ | environment,
            stderr=subprocess.PIPE,
            text=True,
        )
        while "Serving at" not in (line := self.process.stderr.readline()):
            assert line, "the server did not start"
        self.url = re.search(r"http://127\.0\.0\.1:\d+", line)[0]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        # The stream ends only when every process that inherited it has.
        self.errors = self.process.communicate(timeout=20)[1]

    def ask(self, method, path, **keywords):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, timeout=60, **keywords)

    def post(self, kind, files=(), **fields):
        """`files` are pairs of a field and a path, or of a field and a name with content."""
        parts = [(field, file if isinstance(file, tuple) else (file.name, file.read_bytes())) for field, file in files]
        return self.ask("POST", f"/api/{kind}", files=parts + [(k, (None, str(v))) for k, v in fields.items()])

    def submit(self, kind, files=(), **fields):
        reply = self.post(kind, files, **fields)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def wait(self, identity, until=lambda job: job["finished"]):
        deadline = time.monotonic() + 240
        while not until(job := self.ask("GET", f"/api/jobs/{identity}").json()):
            assert not job["finished"] and time.monotonic() < deadline, job
            time.sleep(0.05)
        return job

    def run(self, kind, files=(), **fields):
        return self.wait(self.submit(kind, files, **fields))

    def file(self, job, name):
        return self.ask("GET", f"/api/jobs/{job['id']}/files/{name}")


def entry_text(method):
    """The example ensemble as the archive would send it."""
    structure = gemmi.read_structure(str(ENSEMBLE))
    structure.setup_entities()
    structure.info["_exptl.method"] = method
    return gzip.compress(structure.make_mmcif_document().as_string().encode(), 1)


def members_of(path):
    """Each model of a compressed PDB file, as the content of a file."""
    return [b"MODEL" + model for model in gzip.decompress(path.read_bytes()).split(b"\nMODEL")[1:]]


def tarred(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as packed:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            packed.addfile(member, io.BytesIO(content))
    return archive.getvalue()


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return archive.getvalue()
