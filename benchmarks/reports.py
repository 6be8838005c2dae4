"""How quickly a round's report opens and answers in Chromium, which here draws 3D without a graphics card."""

import statistics
import time

import harness  # noqa: F401  It puts the tests' helpers on the path.

# isort: split
from browser import opened

_SWITCH = """async ([address, state]) => {
  const [section, start] = [document.querySelector("#model"), performance.now()];
  const name = new URLSearchParams(address.slice(1)).get("model");
  location.hash = address;
  while (section.dataset[state] !== name) await new Promise((resolve) => setTimeout(resolve, 1));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""


def time_report(path):
    with opened(path) as page:
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].duration")
        print(f"The report has {path.stat().st_size / 1e6:.1f} MB, and opens in {loaded / 1000:.1f} s")
        start = time.perf_counter()
        page.locator("#units td a").first.click()
        page.locator("#model[data-shown]").wait_for()
        print(f"A unit opens in {time.perf_counter() - start:.2f} s")
        links = [link.get_attribute("href") for link in page.locator(".models td a[href*=model]").all()[:21]]
        page.locator("#model .viewer").scroll_into_view_if_needed()
        page.locator("#model[data-drawn]").wait_for()
        times = [page.evaluate(_SWITCH, [link, "drawn"]) for link in links[1:]]
        print(f"Another model, with its 3D view: median {statistics.median(times):.0f} ms, most {max(times):.0f} ms")
