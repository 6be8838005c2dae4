// The page of one job: its state, its settings, its result, and the forms that build on it.

import { call, finished } from "./api.js";
import { offerContents } from "./contents.js";
import { $, counted, element, showFault } from "./dom.js";
import { addHidden, fill, keepFiles } from "./forms.js";

const FORM_OF = { scores: "scores", uncertainty: "scores", clusters: "clusters", ensemble: "ensemble", comparison: "compare", explanation: "explain" };
const NOT_OFFERED = /^figures\/|^foldgauge\.json$|\/(run\.json|ensemble\.pdb(\.gz)?)$/;

const fail = (error) => showFault($("#fault"), error.message);
const isScored = (row) => row.status === "ok";

function state(job) {
  if (job.state === "queued") return job.ahead ? `Waiting behind ${counted(job.ahead, "other job")}.` : "Starting.";
  if (job.state !== "running") return { done: "Fetching the result.", failed: "Failed.", cancelled: "Cancelled." }[job.state];
  if (job.pdb_id && !job.origin) return "Downloading the entry.";
  if (job.inputs.reflections) return `Refining, ${job.done}% done. ${job.remark}`;
  return job.done ? `Running. Scored ${counted(job.done, "model")} so far.` : "Running.";
}

function outcome(job, rows) {
  const failed = rows.filter((row) => row.status === "error").length;
  if (failed && failed === rows.length) return "Failed: no model could be scored.";
  if (failed) return `Done, but ${failed} of ${counted(rows.length, "model")} could not be scored.`;
  return job.origin ? `Done, with the files of ${job.origin}.` : "Done.";
}

function showState(text) {
  if ($("#state").textContent !== text) $("#state").textContent = text; // Screen readers speak every change.
}

function showNotices(notices) {
  $("#notices").replaceChildren(...notices.map((notice) => element("li", {}, notice)));
}

function show(job) {
  $("#job").hidden = false;
  $("#fault").textContent = "";
  $("h1").textContent = job.heading;
  document.title = `${job.heading} · foldgauge`;
  showState(state(job));
  const settings = [...Object.entries(job.settings), ["Other options", "the defaults"]];
  $("#settings").replaceChildren(...settings.map(([label, value]) => element("div", {}, element("dt", {}, `${label}: `), element("dd", {}, value))));
  showNotices(job.notices);
  $("#progress").hidden = $("#cancel").hidden = Boolean(job.finished);
  if (job.total) Object.assign($("#progress"), { max: job.total, value: job.done });
  const expiry = new Date((job.finished + document.body.dataset.days * 86400) * 1000);
  $("#expiry").textContent = job.finished
    ? `This link lasts until ${expiry.toLocaleDateString("en-GB", { dateStyle: "long" })}. Anyone who has it can see and delete the job${job.parent ? ", and the one that it was made from" : ""}.`
    : "You can close this page and come back to its link.";
}

async function showParent(id) {
  const parent = id && (await call(`/api/jobs/${id}`).catch(() => null));
  if (parent) $("#parent").append("Made from ", element("a", { href: `/jobs/${id}`, target: "_top" }, parent.heading), ".");
  else if (id) $("#parent").append("The job that it was made from is deleted.");
}

function open(form) {
  for (const other of $("#panels").children) other.hidden = other !== form;
  for (const button of document.querySelectorAll("[data-opens]")) button.ariaExpanded = String(button.dataset.opens === form?.id);
  if (form?.id === "scores" && !$(".contents > *", form)) offerContents(form);
}

// Returns the form, which a button now opens and closes.
function offer(id, button = $(`[data-opens=${id}]`)) {
  const form = $(`#${id}`);
  $("#panels").append(form);
  button.dataset.opens = id;
  button.hidden = false;
  button.onclick = () => {
    open(form.hidden ? form : null);
    $("input, select", form).focus();
  };
  open(null);
  return form;
}

function offerModels(form, job, models, values) {
  for (const [at, choice] of form.querySelectorAll("[data-models]").entries()) {
    choice.append(...Object.entries(models).map(([model, name]) => new Option(name, model)));
    choice.selectedIndex = at;
  }
  addHidden(form, "files_from", job.id);
  fill(form, values);
}

const rowsOf = (job) => (job?.state === "done" && /scores|uncertainty|clusters/.test(job.kind) ? call(`/api/jobs/${job.id}/rows`) : []);

// The models of the scores that a job goes back to, or none if those have been deleted.
async function scoredModels(job) {
  if (!job.chosen.length) return call(`/api/jobs/${job.id}/models`);
  return job.parent ? call(`/api/jobs/${job.parent}`).then(scoredModels).catch(() => ({})) : {};
}

async function offerEditing(job) {
  const form = offer(FORM_OF[job.kind], $("#edit"));
  for (const introduction of form.querySelectorAll("h2, h2 + p, [data-example]")) introduction.remove();
  if (job.chosen.length) {
    offerModels(form, job, { ...Object.fromEntries(job.chosen.map((model) => [model, model])), ...(await scoredModels(job)) }, job.fields);
  } else {
    fill(form, job.fields);
    keepFiles(form, job.pdb_id ? { ...job, inputs: {} } : job);
    if (job.pdb_id) for (const role of Object.keys(job.inputs)) addHidden(form, "without", role); // The id gives them.
  }
  return form;
}

async function offerNextSteps(job) {
  if (job.kind === "ensemble") {
    for (const id of ["against", "retrim", ...(job.inputs.reflections ? ["further"] : [])]) addHidden(offer(id), "job", job.id);
    fill($("#retrim"), { threshold: job.fields.threshold ?? "3.5" });
    $("#further").ptls.required = $("#retrim").threshold.required = true;
  } else if (job.kind === "scores" || job.kind === "uncertainty") {
    const models = await scoredModels(job);
    const names = Object.keys(models);
    if (names.length) offerModels(offer("explain"), job, models, { ...job.fields, measures: "" });
    $("[data-opens=explain]").addEventListener("click", () => {
      // Until its address names a model, the report shows the best one.
      const viewed = new URLSearchParams(top.location.hash.slice(1)).get("model") ?? $("#model", top.document)?.dataset.shown;
      $("#explain").model.value = names.find((model) => models[model] === viewed) ?? $("#explain").model.value;
    });
    if (names.length > 1) offerModels(offer("compare"), job, models, { ...job.fields, measures: "" });
  }
}

function showDownloads(job) {
  const folder = `/api/jobs/${job.id}/files`;
  const links = job.files.filter((name) => !NOT_OFFERED.test(name)).map((name) => element("a", { href: `${folder}/${encodeURI(name)}`, download: "" }, name));
  $("#downloads").replaceChildren("Download: ", ...links);
  $("#downloads").hidden = false;
}

// A finished job's address gives its report, with this page in a frame above it.
async function fitAboveReport(job) {
  document.body.className = "framed";
  new ResizeObserver(() => (frameElement.style.height = `${document.documentElement.offsetHeight + 1}px`)).observe(document.body);
  if (top.document.readyState === "loading") await new Promise((resolve) => top.addEventListener("DOMContentLoaded", resolve));
  $("h1", top.document).hidden = true;
  top.document.title = document.title;
  const text = $("main", top.document).textContent;
  showNotices(job.notices.filter((notice) => !text.includes(notice)));
}

export async function showJob(id) {
  open(null);
  $("#cancel").onclick = () => call(`/api/jobs/${id}/cancel`, "POST").catch(fail);
  $("#delete").onclick = () => {
    if (confirm("Delete this job's uploads and results?")) call(`/api/jobs/${id}`, "DELETE").then(() => top.location.replace("/"), fail);
  };
  // Back may bring the page from the browser's memory, although the job has been deleted since.
  addEventListener("pageshow", (event) => event.persisted && call(`/api/jobs/${id}`).catch(() => top.location.reload()));
  try {
    let linked;
    const job = await finished(id, (job) => {
      show(job);
      linked ??= showParent(job.parent);
    }, fail);
    if (frameElement) fitAboveReport(job);
    else if (job.files.includes("report.html")) return location.replace(`/jobs/${id}`);
    const rows = await rowsOf(job);
    const form = await offerEditing(job);
    if (job.state === "done") {
      showDownloads(job);
      await offerNextSteps(job);
      showState(outcome(job, rows));
    }
    const mistake = job.message ?? (rows.length && !rows.some(isScored) ? rows[0].note : null);
    if (mistake) {
      open(form);
      form.prepend($(".fault", form));
      showFault($(".fault", form), mistake);
    }
  } catch (error) {
    $("#job").hidden = error.status === 404;
    fail(error);
  }
}
