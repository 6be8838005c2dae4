"use strict";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Turn Base64 text of compressed bytes into a Response, which can be read as JSON or as bytes.
function inflated(text, format = "gzip") {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream(format)));
}

function svgAddress(svg) {
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
}

// `picture` is an image or an SVG element. It is read at the click, since a chart may have been drawn anew.
function saveLink(picture, name) {
  const link = element("a", { href: "#", download: `${name}.svg`, className: "save" }, "Save as SVG");
  link.onclick = () => void (link.href = picture().src ?? svgAddress(picture()));
  return link;
}

function enhance(root) {
  enhanceTables(root);
  for (const figure of root.querySelectorAll("figure[data-name]")) {
    figure.querySelector("figcaption").append(" ", saveLink(() => figure.querySelector("img, svg"), figure.dataset.name));
  }
}

// Call `act` once the reader comes near an element, so that WebGL does not delay the opening of the page.
function whenNear(target, act) {
  new IntersectionObserver((entries, observer) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    act();
  }, { rootMargin: "400px" }).observe(target);
}

for (const section of document.querySelectorAll("main > section:not([hidden])")) {
  const link = element("a", { href: `#${section.id}` }, section.querySelector("h2").textContent);
  document.querySelector("nav").append(link);
}
enhance(document);
