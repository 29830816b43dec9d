// Numbers a log's lines, and marks the one that the address names, as in `#stdout-12`.
// The numbers are one piece of generated text, so a long log gains no elements.

import { lineAt } from "./log-text.js";

export class LogLines {
  #count = 0;

  /**
   * @param {HTMLPreElement} pane
   * @param {string} stream
   */
  constructor(pane, stream) {
    this.pane = pane;
    this.prefix = `#${stream}-`;

    pane.addEventListener("click", (event) => this.#linkClickedNumber(event));
    addEventListener("hashchange", () => this.showLinked());
  }

  /** Lines have numbers only where the text starts with the file's first. */
  number() {
    const text = this.pane.textContent ?? "";
    const count = this.pane.hasAttribute("data-from-start") ? lineAt(text, text.length - 1) : 0;
    if (count === this.#count) return;

    this.#count = count;
    this.pane.dataset.numbers = Array.from({ length: count }, (_, index) => index + 1).join("\n");
    this.#markLinked();
  }

  /**
   * The address of a line, if lines have numbers.
   * @param {number} line
   */
  linkTo(line) {
    return line >= 1 && line <= this.#count ? this.prefix + line : undefined;
  }

  showLinked() {
    const line = this.#markLinked();
    if (!line) return;

    const { lineHeight, paddingTop } = getComputedStyle(this.pane);
    this.reveal(parseFloat(paddingTop) + (line - 1) * parseFloat(lineHeight));
  }

  /**
   * Scrolls the pane and the page, as far as is needed to see a line.
   * @param {number} top The line's distance from the top of the pane's content.
   */
  reveal(top) {
    const { pane } = this;
    pane.scrollTop = top - pane.clientHeight / 2;

    const onScreen = pane.getBoundingClientRect().top + top - pane.scrollTop;
    if (onScreen < innerHeight * 0.15 || onScreen > innerHeight * 0.9) {
      scrollBy(0, onScreen - innerHeight / 2);
    }
  }

  #markLinked() {
    const line = Number(location.hash.slice(this.prefix.length));
    const isLinked = this.linkTo(line) === location.hash;

    this.pane.style.setProperty("--linked-line", isLinked ? String(line) : "");
    return isLinked ? line : undefined;
  }

  /** @param {MouseEvent} event */
  #linkClickedNumber({ target, clientX, clientY }) {
    const { pane } = this;
    const box = pane.getBoundingClientRect();
    const isOnNumbers = target === pane && clientX - box.left < parseFloat(getComputedStyle(pane, "::before").width);

    const { lineHeight, paddingTop } = getComputedStyle(pane);
    const top = clientY - box.top + pane.scrollTop - parseFloat(paddingTop);
    const link = this.linkTo(Math.ceil(top / parseFloat(lineHeight)));
    if (!isOnNumbers || !link) return;

    history.replaceState(null, "", link);
    this.#markLinked();
  }
}
