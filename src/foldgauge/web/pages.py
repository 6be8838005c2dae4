"""The HTML that the server sends: the page with its forms, and a finished job's report under its controls."""

from pathlib import Path

import jinja2
from fastapi.responses import HTMLResponse

from .forms import FORMS
from .limits import Limits


def forms_page(limits: Limits) -> str:
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    template: jinja2.Template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    return template.render(forms=FORMS, limits=limits)


def report_page(report: Path, identity: str) -> HTMLResponse:
    """The report is the page, and the job's controls are in a frame, so its links, history and printing work as ever.

    Its own policy, which is in its head, gains only that frame. It is not cached, or Back would show a deleted job.
    """
    style = "display: block; width: 100%; height: 18rem; border: 0"
    frame = f'<iframe title="This job" src="/jobs/{identity}/controls" style="{style}">'
    html = report.read_bytes().replace(b"default-src 'none';", b"default-src 'none'; frame-src 'self';", 1)
    html = html.replace(b"<body>", f"<body>{frame}</iframe>".encode(), 1)
    return HTMLResponse(
        html, headers={"Content-Security-Policy": "frame-ancestors 'none'", "Cache-Control": "no-store"}
    )
