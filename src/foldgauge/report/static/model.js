"use strict";

// The section that shows one model of a unit: its scores, what is wrong with it, its charts and its 3D view.
class ModelSection {
  constructor(root) {
    this.root = root;
    this.find = (selector) => root.querySelector(selector);
    this.controls = this.find("form").elements;
    this.choice = this.find(".chooser select");
    this.slider = this.find("input[type=range]");
    this.choice.onchange = () => go({ model: this.choice.value });
    for (const button of root.querySelectorAll("button[data-step]")) {
      const stepped = () => this.unit.models.at((this.choice.selectedIndex + Number(button.dataset.step)) % this.choice.length);
      button.onclick = () => go({ model: stepped().name });
    }
    this.find("form").onchange = ({ target }) => {
      if (target.name === "colour") go({ model: this.model.name, colour: target.value }, { replace: true });
      else this.showScene();
    };
    this.slider.oninput = () => this.mark(this.slider.valueAsNumber);
    for (const figure of root.querySelectorAll(".along")) {
      figure.addEventListener("input", ({ target }) => target.value !== null && this.mark(target.value));
    }
    whenNear(this.find(".spatial"), () => {
      this.scene = new Scene(root, (residue) => this.mark(residue));
      this.showScene();
    });
  }

  async show(unit, model, colour) {
    if (unit !== this.unit) {
      const options = () => unit.models.map(({ name }) => new Option(name, name));
      this.choice.replaceChildren(...options());
      this.controls.other.replaceChildren(new Option("No other model", ""), ...options());
    }
    const { portrait } = model;
    Object.assign(this, { unit, model, profiles: null });
    const [target, profiles] = portrait ? await Promise.all([this.targetOf(portrait), unpackedProfiles(portrait.profiles)]) : [];
    if (model !== this.model) return;
    Object.assign(this, { target, profiles });
    this.root.hidden = false;
    this.showText();
    if (portrait) {
      this.showCharts();
      this.offerControls(colour);
    }
    this.root.dataset.shown = model.name;
    await this.showScene();
  }

  async targetOf({ chains }) {
    const target = this.unit.targets[chains];
    target.cartoon ??= await unpackedAtoms(target, target.atoms);
    target.chainOf ??= target.chains.flatMap(({ first, last }, at) => Array(last - first + 1).fill(at));
    target.chains.forEach((chain, at) => (chain.colour = PALETTE[at % PALETTE.length]));
    return target;
  }

  // The scores are those of the model's row in the unit's table, so that they are formatted in one place.
  showText() {
    const { model, find } = this;
    this.choice.value = model.name;
    find(".chooser").hidden = this.choice.length === 1;
    find("h2 span").textContent = ` ${model.name}`;
    const headings = model.row.closest("table").tHead.rows[0].cells;
    const cells = [...model.row.cells].slice(1).filter((cell) => cell.textContent);
    find("dl").replaceChildren(...cells.map((cell) => {
      const { textContent, title } = headings[cell.cellIndex];
      const className = cell.textContent.length > 24 ? "long" : "";
      return element("div", { className }, element("dt", { title }, textContent), element("dd", {}, ...cell.cloneNode(true).childNodes));
    }));
    find(".sentences").replaceChildren(...(model.portrait?.sentences ?? []).map((text) => element("li", {}, text)));
    find(".first-member").hidden = !this.target?.is_ensemble;
    find(".pictures").hidden = !model.portrait;
    find(".spatial").hidden = !model.portrait?.atoms;
    find(".left-out").hidden = !model.is_cut;
    find(".command").hidden = !model.command;
    find(".command code").textContent = model.command;
  }

  showCharts() {
    const { unit, model, target, profiles } = this;
    const name = [unit.name, model.name].filter(Boolean).join(", ");
    const [distances, local, curves] = this.root.querySelectorAll(".pictures figure");
    const top = d3.nice(0, Math.max(d3.max(profiles.distance) ?? 0, 4), 4)[1];
    const distance = { label: "Distance from the target (Å)", colour: VERMILION, values: profiles.distance };
    showChart(distances, `Error of ${name}`, residueChart(target, [distance], top, model.portrait.segments));
    const series = [{ label: "lDDT (%)", colour: BLUE, values: profiles.lddt }];
    if (profiles.plddt.some(Number.isFinite)) series.push({ label: "pLDDT", colour: "#a86f00", values: profiles.plddt });
    showChart(local, `Local accuracy of ${name}`, residueChart(target, series, 100));
    const leader = unit.models.find(({ portrait }) => portrait?.chains === model.portrait.chains);
    const shown = new Set([leader, model]);
    this.find(".leader").textContent = leader === model ? "" : ` The dashed line is ${leader.name}, the best on the same chains.`;
    showChart(curves, `GDT curve of ${name}`, gdtChart(target.cutoffs, [...shown].map(({ portrait }) => portrait.curve)));
  }

  offerControls(colour) {
    const { controls, unit, model, target, profiles } = this;
    const offered = { error: true, plddt: profiles.plddt.some(Number.isFinite), chain: true, domain: profiles.domain.includes(0) };
    for (const option of controls.colour.options) option.disabled = !offered[option.value];
    controls.colour.value = offered[colour] === true ? colour : "error";
    for (const [at, { portrait }] of unit.models.entries()) {
      controls.other.options[at + 1].disabled = !portrait?.atoms || portrait.chains !== model.portrait.chains;
    }
    if (controls.other.selectedOptions[0].disabled) controls.other.value = "";
    controls.other.parentElement.hidden = unit.models.length === 1;
    controls.ligands.parentElement.hidden = !target.ligands.length && !model.portrait.ligands.length;
    controls.interfaces.parentElement.hidden = target.chains.length === 1;
    controls.interfaces.checked &&= target.chains.length > 1;
    this.slider.max = target.residues.length - 1;
    this.find("output").value = "";
  }

  async showScene() {
    const { model, target, profiles, scene } = this;
    if (!scene?.viewer || !profiles || !model.portrait.atoms) return;
    const other = this.unit.models[this.controls.other.selectedIndex - 1];
    const unpacked = async ({ portrait }) => ({ ...portrait, atoms: await unpackedAtoms(target, portrait.atoms) });
    const parts = await Promise.all([unpacked(model), other ? unpacked(other) : null]);
    if (model !== this.model) return;
    scene.show(target, profiles, ...parts);
    this.root.dataset.drawn = model.name;
  }

  mark(residue) {
    if (!this.profiles) return; // Another model is being unpacked.
    const { distance, lddt, plddt } = this.profiles;
    const values = [[distance, (value) => `${value.toFixed(1)} Å off`], [lddt, (value) => `lDDT ${value}%`], [plddt, (value) => `pLDDT ${value}`]];
    const known = values.filter(([profile]) => Number.isFinite(profile[residue])).map(([profile, text]) => text(profile[residue]));
    this.slider.value = residue;
    this.find("output").value = this.slider.ariaValueText = `${this.target.residues[residue]}: ${known.join(", ") || "not in the model"}`;
    if (this.model.portrait.atoms) this.scene?.mark(residue);
  }
}
