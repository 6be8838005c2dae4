// What all forms do: show the options in force, keep an earlier job's files, submit, and show mistakes.

import { post } from "./api.js";
import { $, abridged, element, showFault } from "./dom.js";

const EXAMPLE_MODELS = ["aster", "birch", "cedar", "dahlia", "elm"].map((file) => ["models", file]);
const EXAMPLES = {
  scores: [["target", "chemokine_nmr"], ...EXAMPLE_MODELS],
  clusters: EXAMPLE_MODELS,
  ensemble: [["coordinates", "chemokine_nmr"]],
};

const labelOf = (input) => $("b", input.closest("label")).textContent;

export function addHidden(form, name, value) {
  form.append(element("input", { type: "hidden", name, value }));
}

function shownValue(input) {
  if (input.type !== "file") return input.value.trim() && (input.selectedOptions?.[0].text ?? input.value);
  return abridged([...input.files].map((file) => file.name), 1) || $(`[data-kept=${input.name}] span`, input.form)?.textContent;
}

export function showOptionsInForce(form) {
  const inForce = [...form.querySelectorAll(".more :is(input, select)")].filter(shownValue);
  const text = inForce.map((input) => `${labelOf(input)}: ${shownValue(input)}`).join("; ");
  $(".more summary span", form)?.replaceChildren(text && ` in force: ${text}`);
}

export function fill(form, values) {
  for (const [name, value] of Object.entries(values)) {
    const input = form.elements[name];
    if (input) input[input.type === "checkbox" ? "checked" : "value"] = value;
  }
  showOptionsInForce(form);
}

// New models are added to those that are kept, and any other upload takes their place.
export function keepFiles(form, job) {
  addHidden(form, "files_from", job.id);
  for (const input of form.querySelectorAll("[data-files]")) {
    const names = job.inputs[input.name]?.map((path) => path.split("/").pop());
    if (!names) continue;
    const remove = element("button", { type: "button", ariaLabel: `Remove the earlier ${labelOf(input)}` }, "Remove");
    const kept = element("p", { className: "kept" }, "Already uploaded: ", element("span", {}, abridged(names, 3)), " ", remove);
    if (input.dataset.files === "many") kept.append(element("small", {}, "New files are added to these. A name that is taken gets a number in front."));
    kept.dataset.kept = input.name;
    input.closest("label").after(kept);
    const drop = () => {
      addHidden(form, "without", input.name);
      kept.remove();
    };
    remove.onclick = () => {
      drop();
      input.focus();
      input.dispatchEvent(new Event("change", { bubbles: true }));
    };
    if (input.dataset.files !== "many") input.addEventListener("change", drop, { once: true });
  }
  showOptionsInForce(form);
}

function showMistakes(form, error) {
  const faults = Object.entries(error.fields ?? {}).filter(([name]) => form.elements[name]?.labels?.length);
  const text = faults.map(([name, fault]) => `“${labelOf(form.elements[name])}”: ${fault.replace(/^Input/, "it")}`).join(". ");
  showFault($(".fault", form), text || error.message);
  for (const [name] of faults.reverse()) {
    const input = form.elements[name];
    input.ariaInvalid = "true";
    input.closest("details")?.setAttribute("open", "");
    input.focus();
  }
}

async function submit(form, readFields) {
  const upload = $(".upload", form);
  if (!upload.hidden) return;
  const showProgress = ({ loaded, total }) => {
    Object.assign($("progress", upload), { max: total, value: loaded });
    $("span", upload).textContent = `Sent ${(loaded / 2 ** 20).toFixed(1)} of ${(total / 2 ** 20).toFixed(1)} MiB`;
  };
  $(".fault", form).textContent = "";
  $("span", upload).textContent = "Sending";
  $("progress", upload).removeAttribute("value");
  for (const input of form.elements) input.ariaInvalid = null;
  upload.hidden = false;
  try {
    if (form.a && form.a.value === form.b.value) throw new Error("A and B are the same model. Choose two different ones.");
    const fields = (await readFields()).filter(([, value]) => (value instanceof File ? value.name : value.trim()));
    top.location.assign(`/jobs/${(await post(form.action, fields, showProgress)).id}`);
  } catch (error) {
    upload.hidden = true;
    showMistakes(form, error);
  }
}

async function exampleField([name, file]) {
  return [name, new File([await (await fetch(`/static/example/${file}.pdb.gz`)).blob()], `${file}.pdb.gz`)];
}

export function enhance(form) {
  form.onsubmit = (event) => {
    event.preventDefault();
    submit(form, () => [...new FormData(form)]);
  };
  form.oninput = form.onchange = () => showOptionsInForce(form);
  $("[data-example]", form)?.addEventListener("click", () => submit(form, () => Promise.all(EXAMPLES[form.id].map(exampleField))));
  addEventListener("pageshow", () => {
    $(".upload", form).hidden = true;
    showOptionsInForce(form); // After Back, the browser has filled the form again.
  });
}
