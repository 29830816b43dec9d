// Searches a log as it is shown, also while it grows.

import { LogLines } from "./log-lines.js";
import { findAll, lineAt, rangesOf } from "./log-text.js";

const MAX_MATCHES = 2000;

const CONTROLS = `
  <output aria-live="polite"></output>
  <a hidden></a>
  <input type="search" placeholder="Search" autocomplete="off" spellcheck="false">
  <button type="button" class="previous" aria-label="Previous match" disabled></button>
  <button type="button" class="next" aria-label="Next match" disabled></button>`;

/**
 * The ranges that the style sheet paints under this name. An old browser has none, and still goes to each match.
 * @param {string} name
 */
function highlightNamed(name) {
  if (!CSS.highlights) return new Set();

  const highlight = new Highlight();
  CSS.highlights.set(name, highlight);
  return highlight;
}

const allMatches = highlightNamed("log-match");
const currentMatches = highlightNamed("log-current");

class LogSearch {
  /** @type {{from: number, to: number}[]} */
  #matches = [];
  /** @type {StaticRange[]} */
  #ranges = [];
  #current = 0;

  /**
   * @param {HTMLElement} bar
   * @param {HTMLPreElement} pane
   */
  constructor(bar, pane) {
    const stream = bar.dataset.stream ?? "";
    bar.innerHTML = CONTROLS;

    this.pane = pane;
    this.lines = new LogLines(pane, stream);
    this.count = /** @type {HTMLOutputElement} */ (bar.querySelector("output"));
    this.link = /** @type {HTMLAnchorElement} */ (bar.querySelector("a"));
    this.field = /** @type {HTMLInputElement} */ (bar.querySelector("input"));
    this.buttons = [...bar.querySelectorAll("button")];
    this.field.ariaLabel = stream === "stderr" ? "Search the errors" : "Search the output";
  }

  start() {
    const [previous, next] = this.buttons;
    previous.addEventListener("click", () => this.#goTo(this.#current - 1));
    next.addEventListener("click", () => this.#goTo(this.#current + 1));

    this.field.addEventListener("input", () => {
      this.#find();
      this.#goTo(0);
    });
    this.field.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") {
        this.#goTo(this.#current + (shiftKey ? -1 : 1));
      }
    });

    const observer = new MutationObserver(() => {
      this.lines.number();
      this.#find();
    });
    observer.observe(this.pane, { subtree: true, childList: true, attributeFilter: ["data-from-start"] });

    this.lines.number();
    this.lines.showLinked();
  }

  #find() {
    for (const range of this.#ranges) {
      allMatches.delete(range);
      currentMatches.delete(range);
    }

    this.#matches = findAll(this.pane.textContent ?? "", this.field.value, MAX_MATCHES);
    this.#ranges = rangesOf(this.pane, this.#matches);
    this.#ranges.forEach((range) => allMatches.add(range));
    this.#choose(this.#current < this.#matches.length ? this.#current : 0);
  }

  /** @param {number} index */
  #choose(index) {
    const total = this.#matches.length;
    this.#ranges.forEach((range) => currentMatches.delete(range));
    this.#current = index;

    const noMatch = this.field.value ? "No matches" : "";
    const count = total > 0 ? `${index + 1} of ${total}${total === MAX_MATCHES ? "+" : ""}` : noMatch;
    // Writing the same words again would have them read out with each new line of the log.
    if (this.count.textContent !== count) {
      this.count.textContent = count;
    }
    for (const button of this.buttons) {
      button.disabled = total === 0;
    }

    const line = total > 0 ? lineAt(this.pane.textContent ?? "", this.#matches[index].from) : 0;
    const address = this.lines.linkTo(line);
    this.link.hidden = !address;
    this.link.href = address ?? "";
    this.link.textContent = `Line ${line}`;

    if (total > 0) {
      currentMatches.add(this.#ranges[index]);
    }
  }

  /** @param {number} index It wraps around at both ends. */
  #goTo(index) {
    const total = this.#matches.length;
    if (total === 0) return;
    this.#choose((index + total) % total);

    const { startContainer, startOffset, endContainer, endOffset } = this.#ranges[this.#current];
    const range = new Range();
    range.setStart(startContainer, startOffset);
    range.setEnd(endContainer, endOffset);

    const { pane } = this;
    const match = range.getBoundingClientRect();
    const frame = pane.getBoundingClientRect();
    const right = match.right - frame.left + pane.scrollLeft;

    pane.scrollLeft = right < pane.clientWidth ? 0 : right - pane.clientWidth * 0.75;
    this.lines.reveal(match.top - frame.top + pane.scrollTop);
  }
}

for (const bar of document.querySelectorAll("log-search")) {
  const pane = bar.closest(".output")?.querySelector("pre");
  if (bar instanceof HTMLElement && pane) {
    new LogSearch(bar, pane).start();
  }
}
