// Requests to the server. An error that is `passing` may go away by itself.

function answer(status, body) {
  if (status >= 200 && status < 300) return body;
  const message = body?.detail ?? (status ? `The server answered with status ${status}.` : "The server is not answering.");
  throw Object.assign(new Error(message), { fields: body?.fields, status, passing: !status || status >= 500 });
}

export async function call(url, method = "GET") {
  const reply = await fetch(url, { method, cache: "no-store" }).catch(() => answer(0));
  return answer(reply.status, await reply.json().catch(() => null));
}

// Only XMLHttpRequest tells how much of an upload has been sent.
export async function post(url, fields, onprogress) {
  const most = Number(document.body.dataset.uploadMb);
  if (fields.reduce((sum, [, value]) => sum + (value.size ?? 0), 0) > most * 2 ** 20) {
    throw new Error(`The upload is over the limit of ${most} MiB. Compress it, or send fewer files.`);
  }
  const body = new FormData();
  for (const [name, value] of [...fields, ["names", "unicode"]]) body.append(name, value);
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  request.upload.onprogress = onprogress;
  request.open("POST", url);
  request.send(body);
  await new Promise((resolve) => (request.onloadend = resolve));
  return answer(request.status, request.response);
}

// Asks for a job until it has finished, more slowly as time goes by.
export async function finished(id, show, showPassing) {
  for (let pause = 30; ; pause = Math.min(pause * 1.1, 1000)) {
    try {
      const job = await call(`/api/jobs/${id}`);
      show?.(job);
      if (job.finished) return job;
    } catch (error) {
      if (!(error.passing && showPassing)) throw error;
      showPassing(error);
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
