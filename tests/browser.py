"""Open our pages in Chromium, and notice any console error or request."""

import contextlib
import functools
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Only 3D views need the emulated graphics card. To draw whole pages with it would take several times as long.
SOFTWARE_WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-gpu-compositing"]


_running = contextlib.ExitStack()


@functools.cache
def _chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not on the PATH")
    playwright = _running.enter_context(sync_playwright())
    _running.callback(_chromium.cache_clear)
    return playwright.chromium.launch(executable_path=path, args=QUIET + SOFTWARE_WEBGL)


def close_chromium():
    _running.close()


@contextlib.contextmanager
def opened(place, *, may_refuse=False):
    """`place` is a file, or the address of a server. If that `may_refuse`, a reply of 400 or 404 is no fault."""
    url, faults = place if isinstance(place, str) else place.as_uri(), []
    with _chromium().new_page() as page:
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda r: r.url.startswith(("data:", "blob:", url)) or faults.append(r.url))
        page.goto(url)
        yield page
    faults = [fault for fault in faults if not (may_refuse and re.search("a status of 40[04]", str(fault)))]
    assert faults == [], faults


def show_view(page, title=None, section="section:not(#ligands)"):
    """Scroll to the packed views, choose one, and check that its figure and its 3D view are drawn."""
    page.locator(f"{section} .views").scroll_into_view_if_needed()
    if title:
        page.locator(f"{section} .views select").select_option(label=title)
    views = page.locator(f"{section} .views[data-shown]")
    while not views.count() or (title and views.get_attribute("data-shown") != title):
        page.wait_for_timeout(50)
    assert views.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    assert_drawn(views)


def show_model(page, name=None):
    """Wait for the section of a model, by default of the one that is chosen, and check that its 3D view is drawn."""
    section = page.locator("#model[data-shown]")
    section.locator(".viewer").scroll_into_view_if_needed()
    wait_for_model(page, name or section.get_attribute("data-shown"), "drawn")
    assert_drawn(section)
    return section


def wait_for_model(page, name, state="shown"):
    expect(page.locator("#model")).to_have_attribute(f"data-{state}", name, timeout=30_000)


def assert_drawn(place):
    assert len(place.locator("canvas").screenshot()) > 10_000  # a blank picture packs into far less
