// Sends an import with progress, and without the parts of a checkout that are no pages.

import { post, refusalOf } from "./post.js";

/** Hidden files but for those of menus, and the folders of other programs. */
const LEFT_OUT = /\/(\.(?!pages|nav\.)|node_modules\/|site-packages\/)/;

/** @param {HTMLFormElement} form */
function bodyOf(form) {
  const body = new FormData(form);
  const files = body.getAll("file").filter((entry) => entry instanceof File);
  const wanted = files.filter((file) => file.name && !LEFT_OUT.test(file.webkitRelativePath));

  body.delete("file");
  for (const file of wanted) {
    body.append("file", file, file.webkitRelativePath || file.name);
  }
  return { body, bytes: wanted.reduce((sum, file) => sum + file.size, 0) };
}

/**
 * Resolves to why the import failed, or to nothing once the page shows its report.
 * @param {HTMLFormElement} form
 * @param {HTMLProgressElement} progress
 * @param {HTMLOutputElement} output
 */
async function sendImport(form, progress, output) {
  const { body, bytes } = bodyOf(form);
  if (bytes > Number(form.dataset.limit)) {
    const mebibytes = Math.round(Number(form.dataset.limit) / 2 ** 20);
    return `This is larger than the limit of ${mebibytes} MiB. Import it with hpc-portal import, or raise limits.import_bytes.`;
  }

  const request = await post(form.action, body, (sentBytes, allBytes) => {
    progress.max = allBytes;
    progress.value = sentBytes;
    output.textContent = "Sending the files…";

    if (sentBytes === allBytes) {
      progress.removeAttribute("value");
      output.textContent = "Converting the pages. A large Sphinx site takes a minute.";
    }
  });

  const report = request.responseXML?.querySelector("main:has(form.import)");
  if (request.status !== 200 || !report) return refusalOf(request);

  document.querySelector("main")?.replaceWith(report);
  scrollTo(0, 0);
  return undefined;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.matches(".import")) return;

  const progress = form.querySelector("progress");
  const output = form.querySelector("output");
  const button = form.querySelector("button");
  if (!progress || !output || !button) return;

  event.preventDefault();
  button.disabled = true;
  progress.hidden = false;
  output.className = "hint";

  const failure = await sendImport(form, progress, output);

  button.disabled = false;
  progress.hidden = true;
  output.textContent = failure ?? "";
  output.className = "notice error";
});
