"""The server, as a visitor with Chromium and as 50 programs see it."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import DATA, MODELS, ROOT, TARGET

sys.path.append(str(ROOT / "tests"))


def web(folder):
    from browser import opened
    from servers import Server

    models = sorted(MODELS.iterdir())[:20]
    nmr = DATA / "nmr/2axd.pdb.gz" if DATA.is_dir() else ROOT / "examples/chemokine_nmr.pdb.gz"
    pair = [("target", TARGET), ("models", models[0])]
    with Server(folder / "jobs", {}) as server:
        server.run("scores", pair)
        with opened(server.url) as page:
            for form, fields in [
                ("ensemble", {"coordinates": nmr}),
                ("scores", {"target": TARGET, "models": models}),
            ] * 2:
                page.goto(server.url)
                for name, files in fields.items():
                    page.set_input_files(f"#{form} [name={name}]", files)
                start = time.perf_counter()
                page.click(f"#{form} .main")
                page.frame_locator("iframe").locator("#state", has_text="Done").wait_for()
                print(f"From click to the {form} on screen: {time.perf_counter() - start:.1f} s")
        if not DATA.is_dir():
            return
        crystal = [("coordinates", DATA / "xray/3k0n.pdb.gz"), ("reflections", DATA / "xray/3k0n.mtz.gz")]
        server.wait(server.submit("ensembles", crystal), lambda job: "R-free" in job["remark"])

        def client(_):
            identity, waits = server.submit("scores", pair), []
            while True:
                server.ask("GET", f"/jobs/{identity}")
                start = time.perf_counter()
                job = server.ask("GET", f"/api/jobs/{identity}").json()
                waits.append(time.perf_counter() - start)
                if job["finished"]:
                    return job["state"], waits
                time.sleep(1)

        start = time.perf_counter()
        with ThreadPoolExecutor(50) as pool:
            states, waits = zip(*pool.map(client, range(50)), strict=True)
        print(
            f"50 clients during a refinement: {states.count('done')} done in {time.perf_counter() - start:.0f} s; "
            f"95% of replies within {1e3 * np.quantile(np.concatenate(waits), 0.95):.0f} ms"
        )


CASES = [web]
