"use strict";

// The address says what is open: `#group=G`, `#unit=U`, or `#unit=U&model=M`. A page of one target has only `#model=M`.
const parametersOf = (address) => new URLSearchParams(address.includes("=") ? address.slice(address.indexOf("#") + 1) : "");
const keyOf = (view) => ["group", "unit"].filter((kind) => view.has(kind)).map((kind) => `${kind} ${view.get(kind)}`)[0] ?? "";

const packedParts = new Map([...document.querySelectorAll("script[data-address]")].map((script) => [keyOf(parametersOf(script.dataset.address)), script]));
const opened = document.querySelector("#opened");
const modelSection = new ModelSection(document.querySelector("#model"));
const overviewTitle = document.title;
let current = { key: null };

const presentVisit = () => ({ scrollY, model: modelSection.model?.name });
const rememberVisit = () => history.replaceState(presentVisit(), "");

// Change some parts of the address, and leave the page scrolled as it is.
function go(changes, { replace = false } = {}) {
  const view = new URLSearchParams({ ...Object.fromEntries(parametersOf(location.hash)), ...changes });
  rememberVisit();
  history[replace ? "replaceState" : "pushState"]({ scrollY }, "", `#${view}`);
  route(false);
}

// Unpack a group or a unit. Its markup comes from the same templates as the rest of the page.
async function openPart(key) {
  const script = packedParts.get(key);
  const part = script ? await inflated(script.textContent).json() : {};
  if (key !== current.key) return null;
  document.body.classList.toggle("has-opened", key !== "");
  opened.innerHTML = part.markup ?? "";
  if (key && !script) opened.append(element("p", { className: "missing" }, `This report has no ${key}. `, element("a", { href: "#" }, "Go to the overview")));
  const root = key ? opened : document.querySelector("main");
  const rows = [...root.querySelectorAll(".models tbody tr")];
  part.models?.forEach((model, at) => Object.assign(model, { row: rows[at], marks: [rows[at]] }));
  linkPoints(root, part.models ?? []);
  enhance(opened);
  if (part.chart) showChart(opened.querySelector(".by-unit"), part.chart.title, unitChart(part.chart));
  return part;
}

// A point of a figure names its model when it is pointed at. The keyboard reaches the models through the table.
function linkPoints(root, models) {
  const byName = new Map(models.map((model) => [model.name, model]));
  for (const link of root.querySelectorAll("svg a")) {
    const title = document.createElementNS(link.namespaceURI, "title");
    title.textContent = parametersOf(link.href.baseVal).get("model");
    link.prepend(title);
    link.removeAttribute("target");
    link.tabIndex = -1;
    byName.get(title.textContent)?.marks.push(link);
  }
}

async function route(mayScroll = true) {
  const [address, view, visit] = [location.hash, parametersOf(location.hash), history.state];
  const key = keyOf(view);
  const isNewPart = key !== current.key;
  if (isNewPart) current = { key, part: null };
  const part = await (current.part ??= openPart(key));
  if (address !== location.hash || !part) return;
  // A link to a section leaves the model as it is, and Back or reload bring back the one that was shown there.
  const kept = !key && !view.has("model") && part.models?.find(({ name }) => name === (visit ?? presentVisit()).model);
  const asked = part.models?.find(({ name }) => name === view.get("model"));
  const model = asked || kept || part.models?.[0];
  modelSection.find(".unknown").hidden = !view.has("model") || Boolean(asked);
  for (const mark of document.querySelectorAll(".selected")) mark.classList.remove("selected");
  for (const mark of model?.marks ?? []) mark.classList.add("selected");
  document.title = [asked?.name, part.name, overviewTitle].filter(Boolean).join(" · ");
  modelSection.root.hidden ||= !model;
  if (model) await modelSection.show(part, model, view.get("colour") ?? modelSection.controls.colour.value);
  if (address !== location.hash) return;
  if (mayScroll) scrollToView(visit?.scrollY, view.has("model") && model ? modelSection.root : key ? opened : null);
  rememberVisit();
}

// Back and reload return to where the reader was. A link leads to what it opened, which also takes the focus.
function scrollToView(place, target) {
  target?.focus({ preventScroll: true });
  if (place !== undefined) scrollTo(0, place);
  else if (target && target !== opened) target.scrollIntoView();
  else (document.getElementById(location.hash.slice(1)) ?? document.body).scrollIntoView();
}

history.scrollRestoration = "manual";
addEventListener("scrollend", rememberVisit);
addEventListener("click", (event) => {
  const link = event.target.closest("a:not([download])");
  if (!link) return;
  // A link to the present address changes nothing by itself, but should still lead to its view.
  if ((link.href.baseVal ?? link.getAttribute("href")) !== location.hash) rememberVisit();
  else history.replaceState(null, ""), route();
}, { capture: true });
addEventListener("hashchange", () => route());
route();
