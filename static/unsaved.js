// Asks before a page is left with unsaved text, or with anything marked `data-unsaved`.

/** @type {Set<EventTarget | null>} */
const editedFields = new Set();

/** @type {SubmitEvent | undefined} */
let lastSubmit;

/** @param {Element} field */
function isChanged(field) {
  if (!editedFields.has(field)) return false;

  if (field instanceof HTMLSelectElement) {
    const defaultIndex = [...field.options].findIndex((option) => option.defaultSelected);
    return field.selectedIndex !== Math.max(defaultIndex, 0);
  }
  if (field instanceof HTMLInputElement && ["checkbox", "radio"].includes(field.type)) {
    return field.checked !== field.defaultChecked;
  }
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
    return field.value !== field.defaultValue;
  }
  return false;
}

/** @param {Element} field */
function holdsText(field) {
  const isText = field instanceof HTMLTextAreaElement || (field instanceof HTMLInputElement && field.type === "text");
  return isText && field.value.trim() !== "";
}

/** @param {HTMLFormElement} form */
function isUnsaved(form) {
  const isBeingSent = lastSubmit?.target === form && !lastSubmit.defaultPrevented;
  if (isBeingSent) return false;

  // The composer keeps drafts of its own.
  if (form.matches(".composer")) return false;

  const fields = [...form.querySelectorAll("input, textarea, select")];
  if (form.querySelector("#refusal")) return fields.some(holdsText);

  const isEditor = form.matches(".record") || form.querySelector("textarea") !== null;
  if (!isEditor) return false;

  const cameBack = "answersAForm" in document.body.dataset;
  return fields.some(isChanged) || (cameBack && fields.some(holdsText));
}

document.addEventListener("input", (event) => {
  editedFields.add(event.target);
  lastSubmit = undefined;
});

document.addEventListener("submit", (event) => {
  lastSubmit = event;
});

window.addEventListener("beforeunload", (event) => {
  const forms = [...document.forms].filter((form) => form.matches("main [method=post]"));
  if (document.querySelector("[data-unsaved]") || forms.some(isUnsaved)) {
    event.preventDefault();
  }

  lastSubmit = undefined;
});
