"use strict";

const NUCLEOTIDES = ["A", "C", "G", "U", "DA", "DC", "DG", "DT"];
const MARK_COLOUR = "#cc79a7";
const TURNS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Start the 3D view of the macro `viewer`, or return null. `frame` moves the camera to what the view should show.
function openViewer(root, frame) {
  const box = root.querySelector(".viewer");
  if (!document.createElement("canvas").getContext("webgl2")) {
    box.parentElement.replaceWith(element("p", { className: "missing" }, "The 3D view needs a browser with WebGL."));
    return null;
  }
  const viewer = $3Dmol.createViewer(box, { backgroundColor: "white", cartoonQuality: 5 });
  const upright = viewer.getView();
  const actions = { "+": () => viewer.zoom(1.25), "-": () => viewer.zoom(0.8), 0: () => frame(viewer.setView(upright)) };
  actions["="] = actions["+"];
  for (const button of root.querySelectorAll("button[data-key]")) button.onclick = actions[button.dataset.key];
  box.onkeydown = (event) => {
    const [x, y] = TURNS[event.key] ?? [];
    if (event.ctrlKey || event.metaKey || event.altKey || (x === undefined && !(event.key in actions))) return;
    event.preventDefault();
    if (x === undefined) actions[event.key]();
    else if (event.shiftKey) viewer.translateScene(20 * x, -20 * y);
    else viewer.rotate(15 * (x + y), x ? "vy" : "vx");
  };
  box.addEventListener("pointerdown", () => box.focus({ preventScroll: true }));
  // The wheel scrolls the page. With Ctrl, which a pinch on a touchpad also sends, it zooms.
  box.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), { capture: true, passive: true });
  return viewer;
}

// A ribbon needs the oxygens that orient it. A trace shows no bases, so even thin strands get a ribbon.
function styleCartoon(model, colour, isThin) {
  const has = (...names) => model.selectedAtoms({ atom: names }).length > 0;
  const cartoon = (isRibbon) => ({
    cartoon: { style: isRibbon ? "oval" : "trace", thickness: isThin ? 0.15 : 0.4, ...colour },
  });
  model.setStyle({}, cartoon(has("O") && !isThin));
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
  model.setStyle({}, { stick: { radius, colorfunc } });
  model.setStyle({ predicate: (atom) => !atom.bonds.length }, { sphere: { ...ball, colorfunc } });
  return model;
}

// The target's ion is large and clear, so that a model's ion shows inside it.
function addLigand(viewer, molecule, colour, isTarget) {
  return addMolecule(viewer, molecule, colour, 0.22, isTarget ? { radius: 0.9, opacity: 0.6 } : undefined);
}

function swatch(colour) {
  const patch = element("span", { className: "swatch" });
  patch.style.background = colour;
  return patch;
}

function markPlace(viewer, centre) {
  viewer?.removeAllShapes();
  if (centre) viewer?.addSphere({ center: centre, radius: 1.6, color: MARK_COLOUR });
  viewer?.render();
}
