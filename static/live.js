// Keeps a `live-part` current. Each event of its stream is the part's new HTML.

import { patchChildren } from "./patch.js";

const RECONNECT_MS = 5000;

class LivePart extends HTMLElement {
  /** @type {EventSource | undefined} */
  #source;
  #timer = 0;

  connectedCallback() {
    this.#refresh();
    this.#timer = window.setInterval(this.#refresh, RECONNECT_MS);
    document.addEventListener("visibilitychange", this.#refresh);
  }

  // A filter puts another part in this one's place.
  disconnectedCallback() {
    this.#source?.close();
    clearInterval(this.#timer);
    document.removeEventListener("visibilitychange", this.#refresh);
  }

  // A hidden tab gives its connection back. After an HTTP error, a browser does not try again by itself.
  #refresh = () => {
    if (document.hidden) {
      this.#source?.close();
    } else if (!this.#source || this.#source.readyState === EventSource.CLOSED) {
      this.#open();
    }
  };

  #open() {
    this.#source = new EventSource(this.dataset.stream ?? "");
    this.#source.addEventListener("message", ({ data }) => this.#show(JSON.parse(data)));
    this.#source.addEventListener("error", () => this.#warn());
  }

  /** @param {string} html */
  #show(html) {
    const [status, content] = this.children;
    const fresh = document.createElement("template");
    fresh.innerHTML = html;

    const hadFocus = content.contains(document.activeElement);
    patchChildren(content, fresh.content);
    status.replaceChildren();

    // What had the focus can go, as a job's row does when it no longer fits the filter.
    if (hadFocus && !content.contains(document.activeElement)) {
      this.tabIndex = -1;
      this.focus({ preventScroll: true });
    }
  }

  #warn() {
    const [status] = this.children;
    if (status.hasChildNodes()) return;

    const warning = document.createElement("p");
    warning.className = "notice warning";
    warning.textContent = this.dataset.warning ?? "";
    status.append(warning);
  }
}

customElements.define("live-part", LivePart);
