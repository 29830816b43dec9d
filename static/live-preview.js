// Shows Markdown as the server draws it, beside the text area in which it is typed.

import { messageIn } from "./post.js";
import { attachStyledRoot } from "./style-sheets.js";

const DEBOUNCE_MS = 300;
const RETRY_MS = 5000;

/**
 * Resolves to the text's HTML, or else to why there is none.
 * @param {HTMLTextAreaElement} textarea
 * @returns {Promise<{html?: string, failure?: string, mayPass?: boolean}>}
 */
async function draw({ form, value }) {
  if (!form || value.trim() === "") return { html: '<p class="hint">Nothing to preview yet.</p>' };

  const body = new URLSearchParams({ text: value, csrf_token: String(new FormData(form).get("csrf_token")) });
  if (form.dataset.system !== undefined) {
    body.set("system", form.dataset.system);
  }

  const unanswered = { failure: "The portal does not answer. Your text is still here.", mayPass: true };
  try {
    const response = await fetch("/live/preview", { method: "POST", body });
    if (response.ok) return await response.json();
    if (response.status >= 500 || response.status === 429) return unanswered;

    // A proxy's own refusal is no page of the portal.
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fallback = response.status === 413 ? "The text is too large." : "The portal refused the text.";
    const hasLapsed = response.status === 403;
    return { failure: hasLapsed ? "Your sign-in has ended, or has changed." : (messageIn(page) ?? fallback) };
  } catch {
    return unanswered;
  }
}

/**
 * @param {HTMLElement} prose
 * @param {string} html The server has made it safe.
 */
function show(prose, html) {
  prose.innerHTML = html;

  // These work only on a page that is saved.
  for (const control of prose.querySelectorAll("[data-copy], a[href^='/jobs/new?script=']")) {
    control.remove();
  }
  // Following a link must not leave the form.
  for (const link of prose.querySelectorAll("a")) {
    link.target = "_blank";
  }
}

/**
 * The page's own way to an anchor does not reach into a shadow root.
 * @param {ShadowRoot} root
 */
function followAnchorsIn(root) {
  root.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a[href^='#']") : null;
    if (!(link instanceof HTMLAnchorElement)) return;

    event.preventDefault();
    root.getElementById(decodeURIComponent(link.hash.slice(1)))?.scrollIntoView({ block: "nearest" });
  });
}

/** @param {HTMLElement} pane */
async function startPreview(pane) {
  const textarea = pane.parentElement?.querySelector("textarea");
  if (!textarea) return;

  pane.innerHTML = `<p class="caption" aria-hidden="true">Preview</p>
    <p class="notice warning" role="status"></p>
    <div role="group" aria-label="Preview" tabindex="0"></div>`;
  const [, notice, host] = pane.children;

  // In a shadow root, the text's ids and the switches of its tabs are no part of the form.
  const root = await attachStyledRoot(host, "portal.css");
  const prose = root.appendChild(document.createElement("div"));
  prose.className = "prose";
  followAnchorsIn(root);

  pane.parentElement?.addEventListener("editor-scroll", (event) => {
    host.scrollTop = /** @type {CustomEvent<number>} */ (event).detail * (host.scrollHeight - host.clientHeight);
  });

  let timer = 0;
  let drawnText = textarea.value;
  let isDrawing = false;

  /** @param {number} delay */
  const updateAfter = (delay) => {
    clearTimeout(timer);
    timer = setTimeout(update, delay);
  };

  // One request at a time, as a diagram can take seconds.
  const update = async () => {
    if (isDrawing) return updateAfter(DEBOUNCE_MS);

    isDrawing = true;
    const text = textarea.value;
    const { html, failure, mayPass } = await draw(textarea);
    isDrawing = false;

    notice.textContent = failure ? `The preview is out of date. ${failure}` : "";
    if (html !== undefined) {
      show(prose, html);

      // What is added at the end would otherwise grow out of sight.
      if (text !== drawnText && text.startsWith(drawnText.trimEnd())) {
        host.scrollTop = host.scrollHeight;
      }
      drawnText = text;
    }
    if (mayPass) {
      updateAfter(RETRY_MS);
    }
  };

  textarea.addEventListener("input", () => updateAfter(DEBOUNCE_MS));
  void update();
}

// A system's form has many texts, and most of them are folded away.
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      void startPreview(/** @type {HTMLElement} */ (target));
    }
  },
  { rootMargin: "100%" },
);

for (const pane of document.querySelectorAll(".live-preview")) {
  observer.observe(pane);
}
