"use strict";

function addLayer(viewer, layer, isTarget) {
  const gradient = { prop: "b", gradient: "linear", min: 0, max: layer.top, colors: ["#0072b2", "#f0e442", "#d55e00"] };
  const models = layer.pdb.split("ENDMDL").filter((text) => text.includes("ATOM")).map((text) => viewer.addModel(text, "pdb"));
  for (const model of models) styleCartoon(model, layer.top ? { colorscheme: gradient } : { color: layer.colour }, layer.thin);
  if (layer.ligand) models.push(addLigand(viewer, layer.ligand, layer.colour, isTarget));
  if (layer.site) models.push(addMolecule(viewer, layer.site, layer.colour, 0.06));
  return models;
}

// Return the function that moves the camera to the layers.
function showLayers(viewer, layers, controls) {
  viewer.clear();
  // A pose may lie far from the site, so a pocket's view takes in the site and all the ligands that are shown.
  const [isPocket, framed] = [Boolean(layers[0].ligand), new Set()];
  const frame = () => (isPocket ? viewer.zoomTo({ model: [viewer.getModel(1), ...framed] }).zoom(0.9) : viewer.zoomTo({ model: 0 }));
  for (const layer of layers) {
    const models = addLayer(viewer, layer, layer === layers[0]);
    const tick = element("input", { type: "checkbox", checked: layer.shown });
    const apply = () => {
      for (const model of models) tick.checked ? model.show() : model.hide();
      if (layer.ligand) framed[tick.checked ? "add" : "delete"](models[0]);
    };
    tick.onchange = () => {
      apply();
      if (isPocket) frame();
      viewer.render();
    };
    apply();
    controls.append(element("label", {}, tick, swatch(layer.colour), layer.label));
  }
  frame();
  viewer.render();
  return frame;
}

// One residue is marked at a time: by pointing at the figure, moving the slider, or clicking in the 3D view.
function linkTrack(viewer, { span, labels, centres }, image, controls) {
  const slider = element("input", { type: "range", max: labels.length - 1, value: 0, ariaLabel: "Residue" });
  const [text, cursor, frame] = [element("output"), element("span", { hidden: true }), element("div", { className: "track" })];
  image.replaceWith(frame);
  frame.append(image, cursor);
  controls.append(element("label", {}, "Residue ", slider, " ", text));
  const mark = (at) => {
    if (!(at in labels)) return;
    slider.value = at;
    text.value = slider.ariaValueText = labels[at];
    cursor.hidden = false;
    cursor.style.left = `${100 * (span[0] + ((span[1] - span[0]) * (at + 0.5)) / labels.length)}%`;
    const [x, y, z] = centres[at];
    markPlace(viewer, { x, y, z });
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
  const [choice, image, caption, controls] = ["select", "img", "figcaption", ".layers"].map((part) => root.querySelector(part));
  const started = new Promise((resolve) => whenNear(root, () => resolve(openViewer(root, () => frame()))));
  let frame;
  choice.onchange = async () => {
    const chosen = choice.selectedIndex;
    const { markup, view } = await inflated(root.querySelectorAll("script")[chosen].textContent).json();
    if (chosen !== choice.selectedIndex) return;
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(new Blob([markup], { type: "image/svg+xml" }));
    image.hidden = false;
    caption.replaceChildren(view.caption, " ", saveLink(() => image, view.title));
    const viewer = await started;
    if (chosen !== choice.selectedIndex) return;
    controls.replaceChildren();
    if (viewer) frame = showLayers(viewer, view.layers, controls);
    if (view.track) linkTrack(viewer, view.track, image, controls);
    root.dataset.shown = view.title;
  };
  choice.onchange();
}
