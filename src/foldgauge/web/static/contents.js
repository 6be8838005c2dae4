// Offers the chains, ranges, assemblies and ligands of the target that a form has.

import { call, finished, post } from "./api.js";
import { $, abridged, counted, element, sentence } from "./dom.js";

const TYPES = { rna: "RNA", dna: "DNA" };

async function contentsOf(fields) {
  const { id } = await post("/api/targets", fields);
  try {
    const job = await finished(id);
    if (job.message) throw new Error(job.message);
    return await call(`/api/jobs/${id}/files/target.json`);
  } finally {
    call(`/api/jobs/${id}`, "DELETE");
  }
}

function chainChoices(form, chains) {
  const boxes = chains.map(({ name }) => element("input", { type: "checkbox", value: name }));
  const named = () => form.chain.value.split(/[\s,;+]+/);
  form.chain.oninput = () => boxes.forEach((box) => (box.checked = named().includes(box.value)));
  form.chain.oninput();
  return chains.map((chain, at) => {
    boxes[at].onchange = () => (form.chain.value = boxes.filter((box) => box.checked).map((box) => box.value).join(","));
    const facts = `${TYPES[chain.type] ?? chain.type}, ${counted(chain.residues, "residue")}: ${abridged(chain.ranges, 6)}`;
    return element("label", { className: "tick" }, boxes[at], " ", element("b", {}, `Chain ${chain.name}`), " ", element("small", {}, facts));
  });
}

function suggestions(input, values) {
  const id = `${input.form.id}-${input.name}`;
  input.setAttribute("list", id);
  return element("datalist", { id }, ...values.map((value) => element("option", { value })));
}

function described(form, { chains, conformers, assemblies, ligands }) {
  const names = [...new Set(ligands.map((ligand) => ligand.name))];
  const facts = [
    conformers > 1 && `It has ${conformers} conformers.`,
    names.length && `Ligands: ${abridged(names, 8)}.`,
    assemblies.length && `Assemblies: ${abridged(assemblies, 8)}.`,
  ];
  const ranges = chains.flatMap((chain) => chain.ranges.map((range) => (chains.length > 1 ? `${chain.name}:${range}` : range)));
  return [
    element("div", { className: "chains" }, ...chainChoices(form, chains)),
    element("small", {}, facts.filter(Boolean).join(" ")),
    suggestions(form.residues, ranges),
    suggestions(form.assembly, assemblies),
    suggestions(form.ligand, [...names, ...ligands.map((ligand) => ligand.id)]),
  ];
}

export async function offerContents(form) {
  const kept = $("[data-kept=target]", form) ? [["files_from", form.files_from.value]] : [];
  const fields = [...kept, ...[...form.elements.target.files].map((file) => ["target", file])];
  const place = element("div", {}); // An answer that comes too late goes into an element that is no longer shown.
  $(".contents", form).replaceChildren(place);
  if (!fields.length) return;
  place.append(element("small", {}, "Reading its chains."));
  try {
    const contents = await contentsOf(fields);
    if (!place.isConnected) return;
    place.replaceChildren(...described(form, contents));
    if (contents.files > 1 && !kept.length) form.ensemble.checked = true;
  } catch (error) {
    place.replaceChildren(element("small", {}, `Its chains cannot be listed. ${sentence(error.message)}`));
  }
}
