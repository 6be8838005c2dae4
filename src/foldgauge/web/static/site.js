// One page serves the start and every job.

import { offerContents } from "./contents.js";
import { $ } from "./dom.js";
import { enhance } from "./forms.js";
import { showJob } from "./job.js";

for (const form of document.forms) enhance(form);
const scores = $("#scores");
scores.addEventListener("change", (event) => event.target.name === "target" && offerContents(scores));

const id = location.pathname.match(/^\/jobs\/([^/]+)/)?.[1];
if (id) showJob(id);
else {
  $("#start").hidden = false;
  addEventListener("pageshow", (event) => event.persisted || offerContents(scores)); // Back may restore the chosen file.
}
