// A form marked `data-filters` asks for its page as one types, and swaps in all that follows it.

import { LatestRequest } from "./latest.js";

const request = new LatestRequest();

/** @param {HTMLFormElement} form */
function addressOf(form) {
  const url = new URL(form.getAttribute("action") ?? location.pathname, location.href);

  for (const [name, value] of new FormData(form)) {
    url.searchParams.append(name, String(value));
  }
  return url;
}

/** @param {Element} element */
function siblingsAfter(element) {
  const siblings = [...(element.parentElement?.children ?? [])];
  return siblings.slice(siblings.indexOf(element) + 1);
}

/**
 * The form itself stays, and so do the focus and the caret.
 * @param {Element} shown The form, or one of its ancestors.
 * @param {Element} fetched The same element of the new page.
 * @returns {Element[]} What was put in.
 */
function replaceWhatFollows(shown, fetched) {
  if (shown.matches("main") || !shown.parentElement || !fetched.parentElement) return [];

  for (const old of siblingsAfter(shown)) {
    old.remove();
  }
  const added = siblingsAfter(fetched);
  shown.after(...added);

  return [...added, ...replaceWhatFollows(shown.parentElement, fetched.parentElement)];
}

/** The boxes in the page's tables. */
function tickBoxes() {
  return [...document.querySelectorAll("input")].filter((input) => input.matches("table [type=checkbox][name]"));
}

/**
 * Swaps the new list in. A row that it still has keeps its tick.
 * @param {HTMLFormElement} form
 * @param {Element} fetchedForm
 */
function replaceList(form, fetchedForm) {
  const ticked = new Set(tickBoxes().flatMap((box) => (box.checked ? [box.value] : [])));
  const added = replaceWhatFollows(form, fetchedForm);

  for (const box of tickBoxes()) {
    box.checked ||= ticked.has(box.value);
  }
  return added;
}

/** @param {HTMLFormElement} form */
function warnOfFailure(form) {
  if (form.nextElementSibling?.matches(".not-filtered")) return;

  const warning = document.createElement("p");
  warning.className = "notice warning not-filtered";
  warning.role = "alert";
  warning.textContent = "The list below is not filtered as you asked. Use the form's button to try again.";
  form.after(warning);
}

/** @param {Element[]} added */
async function startIslandsIn(added) {
  const islands = added.flatMap((element) => [...element.querySelectorAll("leptos-island")]);

  if (islands.length > 0 && document.querySelector("script[src$='/boot.js']")) {
    const { startIslands } = await import("./boot.js");
    await startIslands(islands);
  }
}

/** @param {HTMLFormElement} form */
async function filter(form) {
  const url = addressOf(form);

  try {
    const page = await request.fetchHtml(url);
    if (!page) return;

    const fetchedForm = page.querySelector("form[data-filters]");
    if (!fetchedForm) {
      // A short list needs no filter, and has no form.
      location.assign(url);
      return;
    }

    history.replaceState(null, "", url);
    await startIslandsIn(replaceList(form, fetchedForm));
  } catch {
    warnOfFailure(form);
  }
}

for (const form of document.forms) {
  if (form.matches("[data-filters]")) {
    form.addEventListener("input", () => filter(form));
    form.addEventListener("submit", () => request.cancel());
  }
}
