// Asks the server about what is being typed. Only the answer to the last question counts.

const PAUSE_MS = 150;

export class LatestRequest {
  #controller = new AbortController();

  cancel() {
    this.#controller.abort();
  }

  /**
   * Waits for a pause in the typing, then fetches HTML. It throws if the server does not give it.
   * @param {string | URL} url
   * @returns {Promise<Document | undefined>} Nothing, if a later call has taken this one's place.
   */
  async fetchHtml(url) {
    this.cancel();
    this.#controller = new AbortController();
    const { signal } = this.#controller;

    try {
      await new Promise((resume) => setTimeout(resume, PAUSE_MS));
      const response = await fetch(url, { signal, redirect: "error", headers: { accept: "text/html" } });
      if (!response.ok) {
        throw new Error(`the server answered ${response.status}`);
      }

      return new DOMParser().parseFromString(await response.text(), "text/html");
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    }
  }
}
