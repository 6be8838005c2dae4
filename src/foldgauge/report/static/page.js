"use strict";

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function saveLink(href, name) {
  return element("a", { href, download: `${name}.svg`, textContent: "Save as SVG" });
}

function enhance(root) {
  enhanceTables(root);
  for (const image of root.querySelectorAll("img[data-name]")) {
    image.parentElement.querySelector("figcaption").append(" ", saveLink(image.src, image.dataset.name));
  }
}

for (const section of document.querySelectorAll("main > section")) {
  const link = element("a", { href: `#${section.id}`, textContent: section.querySelector("h2").textContent });
  document.querySelector("nav").append(link);
}
enhance(document);
