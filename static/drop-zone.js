// Says which files a drop zone holds. Its input covers it, so the browser itself takes clicks, keys and drops.

const MAX_NAMED_FILES = 3;

/** @param {EventTarget | null} target */
function zoneInput(target) {
  return target instanceof HTMLInputElement && target.matches(".drop > input") ? target : undefined;
}

/** @param {File[]} files */
function describe(files) {
  const folder = files[0]?.webkitRelativePath.split("/")[0];
  if (folder) return `${folder}, with ${files.length === 1 ? "1 file" : `${files.length} files`}`;

  const names = files.slice(0, MAX_NAMED_FILES).map((file) => file.name);
  const others = files.length - names.length;
  return names.join(", ") + (others > 0 ? ` and ${others} more` : "");
}

/** @param {HTMLInputElement | undefined} input */
function showChosen(input) {
  const zone = input?.parentElement;
  if (!zone) return;

  zone.dataset.chosen = describe([...(input.files ?? [])]);
}

/**
 * @param {Event} event
 * @param {boolean} isOver
 */
function markDrag({ target }, isOver) {
  zoneInput(target)?.parentElement?.classList.toggle("dragged-over", isOver);
}

// Files may have been chosen before this script ran, or before the page was left.
function showAllChosen() {
  document.querySelectorAll(".drop > input").forEach((input) => showChosen(zoneInput(input)));
}

document.addEventListener("change", ({ target }) => showChosen(zoneInput(target)));
document.addEventListener("dragenter", (event) => markDrag(event, true));
document.addEventListener("dragleave", (event) => markDrag(event, false));
document.addEventListener("drop", (event) => markDrag(event, false));
addEventListener("pageshow", showAllChosen);
showAllChosen();
