"use strict";

// Undo `packed` in ranking/portraits.py, and return the rows of whole numbers.
async function unpackedRows(text, count) {
  const bytes = new Uint8Array(await inflated(text, "deflate").arrayBuffer());
  const size = bytes.length / 2;
  return d3.range(count).map((row) => {
    let value = 0;
    return d3.range((row * size) / count, ((row + 1) * size) / count).map((at) => {
      const step = bytes[at] | (bytes[size + at] << 8);
      return (value += (step >> 1) ^ -(step & 1));
    });
  });
}

async function unpackedProfiles(text) {
  const [distance, lddt, plddt, domain, isInterface] = await unpackedRows(text, 5);
  const known = (values, scale) => values.map((value) => (value < 0 ? NaN : value / scale));
  return { distance: known(distance, 10), lddt: known(lddt, 1), plddt: known(plddt, 1), domain, isInterface };
}

// Return the PDB text of a target or a model, and the residue of each of its atoms.
async function unpackedAtoms(target, text) {
  const rows = await unpackedRows(text, 3);
  const present = d3.range(target.lines.length).filter((at) => rows.some((row) => row[at] !== (row[at - 1] ?? 0)));
  const lines = present.map((at) => {
    const place = rows.map((row) => (row[at] / 10).toFixed(1).padStart(8)).join("");
    return target.lines[at].slice(0, 30) + place + target.lines[at].slice(54);
  });
  return { pdb: lines.join("\n"), residues: present.map((at) => target.atom_residues[at]) };
}

function addCartoon(viewer, { pdb, residues }) {
  const model = viewer.addModel(pdb, "pdb");
  model.selectedAtoms({}).forEach((atom, at) => (atom.residue = residues[at]));
  return model;
}
