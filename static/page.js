// Small comforts for every page. Each page works without them.

import "./docs.js";
import "./import.js";
import "./popovers.js";
import "./search.js";
import "./unsaved.js";
import "./upload.js";

// These load only on a page that has their element.
if (document.querySelector("[data-libraries] .code-editor")) void import("./editor.js");
if (document.querySelector(".live-preview")) void import("./live-preview.js");
if (document.querySelector("live-part")) void import("./live.js");
if (document.querySelector(".drop")) void import("./drop-zone.js");
if (document.querySelector("form.upload")) void import("./folder-upload.js");
if (document.querySelector("[data-include], [data-refresh-part]")) void import("./parts.js");
if (document.querySelector(".job-use")) void import("./job-use.js");
if (document.querySelector("log-search")) void import("./log.js");
if (document.querySelector("[data-filters]")) void import("./filters.js");
if (document.querySelector("[data-sortable]")) void import("./tables.js");

// Charts are often far down a page, and their library is as large as the rest of it.
const chartWatcher = new IntersectionObserver((entries) => {
  if (entries.some((entry) => entry.isIntersecting)) {
    chartWatcher.disconnect();
    void import("./chart.js");
  }
});
for (const chart of document.querySelectorAll("[data-libraries] [data-chart]")) {
  chartWatcher.observe(chart);
}

const COPY_FEEDBACK_MS = 2000;

/**
 * Leaves out the date if it is today, and the year if it is this year.
 * @param {Date} moment
 * @param {string | undefined} timeZone
 */
function formatTime(moment, timeZone) {
  const now = new Date();

  /** @param {Intl.DateTimeFormatOptions} parts */
  function isSameAsNow(parts) {
    const partsInZone = { ...parts, timeZone };
    return moment.toLocaleDateString("en", partsInZone) === now.toLocaleDateString("en", partsInZone);
  }

  /** @type {Intl.DateTimeFormatOptions} */
  const options = { hour: "2-digit", minute: "2-digit", timeZoneName: "short", timeZone };
  if (!isSameAsNow({ year: "numeric", month: "numeric", day: "numeric" })) {
    options.month = "short";
    options.day = "numeric";
  }
  if (!isSameAsNow({ year: "numeric" })) {
    options.year = "numeric";
  }

  return moment.toLocaleString(undefined, options);
}

/** Shows its `datetime` in the page's time zone, or else in the viewer's. */
class LocalTime extends HTMLElement {
  static observedAttributes = ["datetime"];

  attributeChangedCallback() {
    const moment = new Date(this.getAttribute("datetime") ?? "");
    const timeZone = document.body.dataset.zone || undefined;
    const text = formatTime(moment, timeZone);

    // A shadow root leaves alone the text that Leptos owns.
    const root = this.shadowRoot ?? this.attachShadow({ mode: "open" });
    root.textContent = text;
  }
}

customElements.define("local-time", LocalTime);

/**
 * Of a session at a prompt, only the commands are copied.
 * @param {Element} source
 */
function textToCopy(source) {
  const copy = /** @type {Element} */ (source.cloneNode(true));

  for (const part of copy.querySelectorAll(".prompt, .printed")) {
    part.remove();
  }
  return copy.textContent?.replace(/\n+$/, "") ?? "";
}

/** @param {Element} button */
async function copyTextBefore(button) {
  const source = button.previousElementSibling;
  if (!source) return;

  try {
    await navigator.clipboard.writeText(textToCopy(source));
    button.textContent = "Copied";
  } catch {
    // There is no clipboard over plain HTTP.
    getSelection()?.selectAllChildren(source);
    button.textContent = "Press Ctrl+C";
  }

  setTimeout(() => {
    button.textContent = "Copy";
  }, COPY_FEEDBACK_MS);
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;

  const copyButton = target.closest("[data-copy]");
  if (copyButton) {
    void copyTextBefore(copyButton);
  }
});

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement) || !("tickAll" in target.dataset)) return;

  for (const tick of target.closest("table")?.querySelectorAll("input") ?? []) {
    tick.checked = target.checked;
  }
});

// A dialog that acts on the ticked jobs says how many they are. The event does not bubble.
document.addEventListener(
  "toggle",
  ({ target }) => {
    const line = target instanceof Element && target.querySelector("[data-tick-count]");
    if (!(line instanceof HTMLElement)) return;

    const count = line.closest("form")?.querySelectorAll("tbody input:checked").length ?? 0;
    line.textContent = `You have ticked ${count === 1 ? "1 job" : `${count} jobs`}.`;
    line.hidden = false;
  },
  { capture: true },
);

// What a reader has folded away stays so.
for (const fold of document.querySelectorAll("details")) {
  const name = fold.dataset.remember;
  if (!name) continue;

  fold.open = localStorage.getItem(`folded:${name}`) !== "true";
  fold.addEventListener("toggle", () => localStorage.setItem(`folded:${name}`, String(!fold.open)));
}

// On a shared computer, the next person must not find this one's draft.
if (location.pathname === "/auth/signed-out") {
  localStorage.clear();
  sessionStorage.clear();
}

// A refused form comes back at the address that it was sent to. Reloading should show its page, not send it again.
const address = document.body.dataset.address;
if (address) {
  history.replaceState(null, "", address);
}
