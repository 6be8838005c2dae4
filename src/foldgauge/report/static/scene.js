"use strict";

const PALETTE = document.querySelector("#model").dataset.palette.split(" ");
const TARGET_COLOUR = "#b4b4b4";
const ANCHORS = ["CA", "O3'"];
const INTERFACE_KEY = [["Right", GREEN], ["Only in the model", VERMILION], ["Only in the target", "#444444"]];

function binned(values, edges, key) {
  return { key, indexOf: (residue) => (Number.isNaN(values[residue]) ? -1 : d3.bisectRight(edges, values[residue])) };
}

// Each colouring has a key of labels with their colours, and gives a residue's index into that key.
const COLOURINGS = {
  error: (target, { distance }) => binned(distance, [1, 2, 4, 8], [
    ["Under 1 Å", BLUE], ["1 to 2", "#56b4e9"], ["2 to 4", "#f0e442"], ["4 to 8", ORANGE], ["8 Å or more", "#b2182b"],
  ]),
  plddt: (target, { plddt }) => binned(plddt, [50, 70, 90], [
    ["Under 50", "#ff7d45"], ["50 to 70", "#ffdb13"], ["70 to 90", "#65cbf3"], ["90 or more", "#0053d6"],
  ]),
  chain: ({ chains, chainOf }) => ({
    key: chains.map(({ name, colour }) => [`Chain ${name}`, colour]),
    indexOf: (residue) => chainOf[residue],
  }),
  domain: (target, { domain }) => ({
    key: d3.range(d3.max(domain) + 1).map((at) => [`Domain ${at + 1}`, PALETTE[at % PALETTE.length]]),
    indexOf: (residue) => domain[residue],
  }),
};

function showKey(place, key) {
  place.replaceChildren(...key.map(([label, colour]) => element("span", {}, swatch(colour), label)));
}

// The 3D view of a model on its target. The target's cartoon and the camera stay while the models change.
class Scene {
  constructor(root, onResidue) {
    Object.assign(this, { root, onResidue, controls: root.querySelector("form").elements, added: [] });
    this.viewer = openViewer(root, () => this.frame());
  }

  frame() {
    this.viewer.zoomTo({ model: this.targetCartoon }).zoom(0.95);
  }

  // `model` and `other` have atoms and ligands. `other` is a second model, or null.
  show(target, profiles, model, other) {
    const { viewer, controls } = this;
    for (const part of this.added) viewer.removeModel(part);
    if (target !== this.target) this.replaceTarget(target);
    const [cartoon, ligands] = [addCartoon(viewer, model.atoms), controls.ligands.checked];
    const { key, indexOf } = COLOURINGS[controls.colour.value](target, profiles);
    styleCartoon(cartoon, { colorfunc: ({ residue }) => key[indexOf(residue)]?.[1] ?? GREY });
    cartoon.setClickable({}, true, ({ residue }) => this.onResidue(residue));
    showKey(this.root.querySelector(".key"), key);
    this.added = [cartoon, ...(ligands ? model.ligands.map((ligand) => addLigand(viewer, ligand, GREEN)) : [])];
    if (other) {
      this.added.push(addCartoon(viewer, other.atoms));
      styleCartoon(this.added.at(-1), { color: PURPLE });
      if (ligands) this.added.push(...other.ligands.map((ligand) => addLigand(viewer, ligand, PURPLE)));
    }
    if (controls.interfaces.checked) this.added.push(this.addInterfaces(cartoon, profiles.isInterface));
    showKey(this.root.querySelector(".interface-key"), controls.interfaces.checked ? INTERFACE_KEY : []);
    this.targetCartoon[controls.target.checked ? "show" : "hide"]();
    for (const part of this.targetLigands) part[ligands && controls.target.checked ? "show" : "hide"]();
    markPlace(viewer, null);
  }

  replaceTarget(target) {
    const { viewer } = this;
    viewer.removeAllModels();
    this.target = target;
    this.targetCartoon = addCartoon(viewer, target.cartoon);
    styleCartoon(this.targetCartoon, { color: TARGET_COLOUR });
    this.targetLigands = target.ligands.map((ligand) => addLigand(viewer, ligand, "#555555", true));
    this.frame();
  }

  // A ball marks each residue that touches another chain: on the model if it does so there, and else on the target.
  addInterfaces(cartoon, isInterface) {
    const native = new Set(this.target.interface);
    const balls = (model, indexOf) => model.selectedAtoms({ atom: ANCHORS }).flatMap(({ x, y, z, residue }) => {
      const colour = INTERFACE_KEY[indexOf(residue)]?.[1];
      return colour ? [{ x, y, z, elem: "C", style: { sphere: { radius: 1.1, color: colour } } }] : [];
    });
    const marks = this.viewer.addModel();
    marks.addAtoms([
      ...balls(cartoon, (residue) => (isInterface[residue] ? Number(!native.has(residue)) : -1)),
      ...balls(this.targetCartoon, (residue) => (native.has(residue) && !isInterface[residue] ? 2 : -1)),
    ]);
    return marks;
  }

  mark(residue) {
    markPlace(this.viewer, this.added[0]?.selectedAtoms({ atom: ANCHORS }).find((atom) => atom.residue === residue));
  }
}
