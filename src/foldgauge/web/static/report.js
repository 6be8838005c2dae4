// Shows the command's report as part of the page. The page's address keeps the report's view.

import { $ } from "./dom.js";

const frame = $("iframe");

export function printReport() {
  frame.contentWindow.print();
}

// Resolves to the report's text.
export function showReport(url) {
  return new Promise((resolve) => {
    frame.onload = () => {
      const { contentDocument: report, contentWindow: inner } = frame;
      $("h1", report).hidden = true;
      new ResizeObserver(() => (frame.style.height = `${report.documentElement.offsetHeight + 20}px`)).observe(report.body);
      // The frame's views are already in the history, so Back needs no entries of the page.
      inner.addEventListener("hashchange", () => history.replaceState(null, "", location.pathname + inner.location.hash));
      onhashchange = () => location.hash !== inner.location.hash && inner.location.replace(url + (location.hash || "#"));
      resolve($("main", report).textContent);
    };
    Object.assign(frame, { src: url + location.hash, hidden: false });
  });
}
