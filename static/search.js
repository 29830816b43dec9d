// The search box in the masthead: "/" goes to it, and it suggests as one types.

import { LatestRequest } from "./latest.js";

const form = /** @type {HTMLFormElement} */ (document.querySelector(".masthead .search"));
const input = /** @type {HTMLInputElement} */ (form.querySelector("input"));
const panel = document.createElement("div");
const request = new LatestRequest();

/** @param {Node[]} nodes */
function show(nodes) {
  panel.replaceChildren(...nodes);
  panel.hidden = nodes.length === 0;

  const hasOptions = panel.querySelector("#suggestions") !== null;
  input.ariaExpanded = String(hasOptions);
  input.removeAttribute("aria-activedescendant");
}

function hide() {
  request.cancel();
  show([]);
}

function failureMessage() {
  const message = document.createElement("p");
  message.className = "hint";
  message.role = "status";
  message.textContent = "Suggestions are not available now. Press Enter to search.";
  return message;
}

async function suggest() {
  if (input.value.trim() === "") {
    hide();
    return;
  }

  try {
    const found = await request.fetchHtml(`/live/search?${new URLSearchParams({ q: input.value })}`);
    if (found) {
      show([...found.body.children]);
    }
  } catch {
    show([failureMessage()]);
  }
}

function selectedOption() {
  return panel.querySelector("a[aria-selected=true]");
}

/** @param {1 | -1} step */
function moveSelection(step) {
  const options = [...panel.querySelectorAll("[role=option]")];
  const index = options.findIndex((option) => option === selectedOption());
  const next = index < 0 && step < 0 ? options.at(-1) : options.at((index + step) % options.length);
  if (!next) return;

  selectedOption()?.removeAttribute("aria-selected");
  next.ariaSelected = "true";
  next.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", next.id);
}

/** @param {KeyboardEvent} event */
function steer(event) {
  const selected = selectedOption();

  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    moveSelection(event.key === "ArrowDown" ? 1 : -1);
  } else if (event.key === "Enter" && selected instanceof HTMLElement) {
    event.preventDefault();
    selected.click();
  } else if (event.key === "Escape" && !panel.hidden) {
    event.preventDefault();
    hide();
  }
}

/** @param {KeyboardEvent} event */
function isShortcut(event) {
  // The path reaches into an editor's shadow root.
  const [target] = event.composedPath();
  const isTyping = target instanceof HTMLElement && (target.isContentEditable || target.matches("input, select, textarea"));

  return event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey;
}

panel.className = "suggestions";
form.append(panel);
input.role = "combobox";
input.ariaKeyShortcuts = "/";
input.setAttribute("aria-controls", "suggestions");
show([]);

input.addEventListener("input", suggest);
input.addEventListener("focus", suggest);
input.addEventListener("blur", hide);
input.addEventListener("keydown", steer);

// The box keeps the focus, or the list would go before the click has landed.
panel.addEventListener("mousedown", (event) => event.preventDefault());
// A link to a part of this page loads nothing, so the list would stay.
panel.addEventListener("click", () => setTimeout(() => input.blur()));

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;

  event.preventDefault();
  input.focus();
  input.select();
});
