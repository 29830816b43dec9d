// Sends the upload form's files one at a time, with progress.

/**
 * Resolves to why it failed, or to nothing.
 * @param {HTMLFormElement} form
 * @param {File} file
 * @param {(sent: number) => void} onProgress
 * @returns {Promise<string | undefined>}
 */
async function send(form, file, onProgress) {
  const body = new FormData(form);
  body.set("file", file);
  if (file.size > Number(form.dataset.limit)) return "It is larger than the limit. Copy it with scp or rsync.";
  // Better to know before a long upload than after it.
  const known = await fetch(`${form.dataset.files}${encodeURIComponent(`/${file.name}`)}`, { method: "HEAD" }).catch(() => null);
  if (known?.ok && !body.has("replace")) return "It exists already. Tick the box to replace it.";

  const request = Object.assign(new XMLHttpRequest(), { responseType: "document" });
  request.upload.onprogress = ({ loaded }) => onProgress(loaded);
  request.open("POST", form.action);
  await new Promise((ended) => {
    request.onloadend = ended;
    request.send(body);
  });
  if (request.status === 200 && new URL(request.responseURL).pathname === "/files") return undefined;
  const page = request.status >= 400 ? request.responseXML : null;
  return page?.querySelector("main h1 + p")?.textContent ?? "The connection broke, or your sign-in has ended.";
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.matches(".upload")) return;
  const [progress, output, button] = [form.querySelector("progress"), form.querySelector("output"), form.querySelector("button")];
  if (!progress || !output || !button) return;
  event.preventDefault();
  const files = new FormData(form).getAll("file").filter((file) => file instanceof File);
  const failures = [];
  [button.disabled, progress.hidden] = [true, false];
  for (const file of files) {
    [progress.max, progress.value, output.textContent] = [Math.max(file.size, 1), 0, `Sending ${file.name}…`];
    const failure = await send(form, file, (sent) => (progress.value = sent));
    if (failure) failures.push(`${file.name} was not uploaded. ${failure}`);
  }
  if (failures.length === 0) return location.reload();
  if (failures.length < files.length) failures.push("The others were: reload the page to see them.");
  [button.disabled, progress.hidden, output.textContent] = [false, true, failures.join(" ")];
});
