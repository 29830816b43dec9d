// Small comforts for every page. Each page works without them.

import "./chart.js";
import "./docs.js";
import "./import.js";
import "./unsaved.js";
import "./upload.js";

// These load only on a page that has their element.
if (document.querySelector("[data-libraries] .code-editor")) void import("./editor.js");
if (document.querySelector(".live-preview")) void import("./live-preview.js");
if (document.querySelector(".drop")) void import("./drop-zone.js");
if (document.querySelector("log-search")) void import("./log.js");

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

/** @param {Element | null} clicked A popover that contains this element stays open. */
function closePopovers(clicked) {
  for (const popover of document.querySelectorAll(".popover[open]")) {
    if (!popover.contains(clicked)) {
      popover.removeAttribute("open");
    }
  }
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;

  closePopovers(target);

  const copyButton = target.closest("[data-copy]");
  if (copyButton) {
    void copyTextBefore(copyButton);
  }
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;

  const focusedPopover = document.activeElement?.closest(".popover");
  focusedPopover?.querySelector("summary")?.focus();
  closePopovers(null);
});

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
