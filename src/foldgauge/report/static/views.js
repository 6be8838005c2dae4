"use strict";

const NUCLEOTIDES = ["A", "C", "G", "U", "DA", "DC", "DG", "DT"];

async function unpack(script) {
  const bytes = Uint8Array.from(atob(script.textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function openViewer(box) {
  const canDraw = document.createElement("canvas").getContext("webgl2");
  if (canDraw) return $3Dmol.createViewer(box, { backgroundColor: "white" });
  box.className = "missing";
  box.textContent = "The 3D view needs a browser with WebGL.";
  return null;
}

// A ribbon needs the oxygens that orient it. A trace shows no bases, so even thin strands get a ribbon.
function styleLayer(layer, model) {
  const has = (...names) => model.selectedAtoms({ atom: names }).length > 0;
  const gradient = { prop: "b", gradient: "linear", min: 0, max: layer.top, colors: ["#0072b2", "#f0e442", "#d55e00"] };
  const colour = layer.top ? { colorscheme: gradient } : { color: layer.colour };
  const cartoon = (isRibbon) => ({
    cartoon: { style: isRibbon ? "oval" : "trace", thickness: layer.thin ? 0.15 : 0.4, ...colour },
  });
  model.setStyle({}, cartoon(has("O") && !layer.thin));
  model.setStyle({ resn: NUCLEOTIDES }, cartoon(has("OP2", "C5'")));
}

// The atoms come with their bonds, so the viewer guesses none. An atom without any, such as an ion, is a ball.
function addMolecule(viewer, { elements, coordinates, bonds }, colour, radius, ball = { radius: 2.5 * radius }) {
  const atoms = coordinates.map(([x, y, z], index) => ({ elem: elements[index], x, y, z, index, bonds: [], bondOrder: [] }));
  for (const [a, b, order] of bonds) {
    for (const [atom, other] of [[a, b], [b, a]]) {
      atoms[atom].bonds.push(other);
      atoms[atom].bondOrder.push(order);
    }
  }
  const model = viewer.addModel();
  model.addAtoms(atoms);
  const colorfunc = ({ elem }) => (elem === "C" || atoms.length === 1 ? colour : $3Dmol.elementColors.Jmol[elem] ?? colour);
  const style = () => {
    model.setStyle({}, { stick: { radius, colorfunc } });
    model.setStyle({ predicate: (atom) => !atom.bonds.length }, { sphere: { ...ball, colorfunc } });
  };
  return { model, style };
}

// The target's ion is large and clear, so that a model's ion shows inside it.
function addLayer(viewer, layer, isTarget) {
  const models = layer.pdb.split("ENDMDL").filter((text) => text.includes("ATOM")).map((text) => viewer.addModel(text, "pdb"));
  const parts = models.map((model) => ({ model, style: () => styleLayer(layer, model) }));
  if (layer.ligand) parts.push(addMolecule(viewer, layer.ligand, layer.colour, 0.22, isTarget ? { radius: 0.9, opacity: 0.6 } : undefined));
  if (layer.site) parts.push(addMolecule(viewer, layer.site, layer.colour, 0.06));
  return parts;
}

function showLayers(viewer, layers, controls) {
  controls.replaceChildren();
  viewer.clear();
  // A pose may lie far from the site, so a pocket's view takes in the site and all the ligands that are shown.
  const [isPocket, framed] = [Boolean(layers[0].ligand), new Set()];
  const frame = () => (isPocket ? viewer.zoomTo({ model: [viewer.getModel(1), ...framed] }).zoom(0.9) : viewer.zoomTo({ model: 0 }));
  for (const layer of layers) {
    const parts = addLayer(viewer, layer, layer === layers[0]);
    const tick = element("input", { type: "checkbox", checked: layer.shown });
    const apply = () => {
      for (const { model, style } of parts) tick.checked ? style() : model.setStyle({}, {});
      if (layer.ligand) framed[tick.checked ? "add" : "delete"](parts[0].model);
    };
    tick.onchange = () => {
      apply();
      if (isPocket) frame();
      viewer.render();
    };
    apply();
    const swatch = element("span", { className: "swatch" });
    swatch.style.background = layer.colour;
    controls.appendChild(element("label")).append(tick, swatch, layer.label);
  }
  frame();
  viewer.render();
}

// One residue is marked at a time: by pointing at the figure, moving the slider, or clicking in the 3D view.
function linkTrack(viewer, { span, labels, centres }, image, controls) {
  const slider = element("input", { type: "range", max: labels.length - 1, value: 0, ariaLabel: "Residue" });
  const [text, cursor, frame] = [element("output"), element("span", { hidden: true }), element("div", { className: "track" })];
  image.replaceWith(frame);
  frame.append(image, cursor);
  controls.appendChild(element("label")).append("Residue ", slider, " ", text);
  const mark = (at) => {
    if (!(at in labels)) return;
    slider.value = at;
    text.value = slider.ariaValueText = labels[at];
    cursor.hidden = false;
    cursor.style.left = `${100 * (span[0] + ((span[1] - span[0]) * (at + 0.5)) / labels.length)}%`;
    const [x, y, z] = centres[at];
    viewer?.removeAllShapes().addSphere({ center: { x, y, z }, radius: 1.6, color: "#cc79a7" });
    viewer?.render();
  };
  slider.oninput = () => mark(slider.valueAsNumber);
  image.onpointermove = image.onpointerdown = ({ offsetX }) =>
    mark(Math.floor(((offsetX / image.width - span[0]) / (span[1] - span[0])) * labels.length));
  viewer?.setClickable({}, true, ({ x, y, z }) => {
    const distances = centres.map(([a, b, c]) => Math.hypot(a - x, b - y, c - z));
    mark(distances.indexOf(Math.min(...distances)));
  });
  viewer?.render();
}

for (const root of document.querySelectorAll(".views")) {
  const [choice, image, caption] = ["select", "img", "figcaption"].map((tag) => root.querySelector(tag));
  let viewer;
  choice.onchange = async () => {
    const chosen = choice.selectedIndex;
    const view = await unpack(root.querySelectorAll("script")[chosen]);
    if (chosen !== choice.selectedIndex) return;
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(new Blob([view.figure], { type: "image/svg+xml" }));
    image.hidden = false;
    caption.replaceChildren(view.caption, " ", saveLink(image.src, view.title));
    if (viewer === undefined) viewer = openViewer(root.querySelector(".viewer"));
    if (viewer) showLayers(viewer, view.layers, root.querySelector(".layers"));
    if (view.track) linkTrack(viewer, view.track, image, root.querySelector(".layers"));
    root.dataset.shown = view.title;
  };
  // Nothing is unpacked, and WebGL is not started, until the reader gets here.
  new IntersectionObserver(([entry], observer) => {
    if (!entry.isIntersecting) return;
    observer.disconnect();
    choice.onchange();
  }, { rootMargin: "400px" }).observe(root);
}
