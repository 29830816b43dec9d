// Sending a form with progress, which `fetch` cannot report.

/**
 * Resolves when the request has ended, however it went.
 * @param {string} url
 * @param {FormData} body
 * @param {(sentBytes: number, allBytes: number) => void} onProgress
 * @returns {Promise<XMLHttpRequest>}
 */
export function post(url, body, onProgress) {
  const request = new XMLHttpRequest();
  request.responseType = "document";
  request.upload.onprogress = (event) => onProgress(event.loaded, event.total);
  request.open("POST", url);

  return new Promise((resolve) => {
    request.onloadend = () => resolve(request);
    request.send(body);
  });
}

/**
 * What the page that refused a form says.
 * @param {XMLHttpRequest} request
 */
export function refusalOf(request) {
  const errorPage = request.status >= 400 ? request.responseXML : null;
  return messageIn(errorPage) ?? "The connection broke, or your sign-in has ended.";
}

/** @param {Document | null} errorPage */
export function messageIn(errorPage) {
  const message = errorPage?.querySelector("#refusal") ?? errorPage?.querySelector("main h1 + p");
  return message?.textContent ?? undefined;
}
