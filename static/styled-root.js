// A shadow root with a style sheet of its own.

/**
 * Resolves once the sheet has loaded. If it never does, the caller's part of the page stays as it was.
 * @param {Element} host
 * @param {string} sheet The name of a file beside this one.
 * @returns {Promise<ShadowRoot>}
 */
export function attachStyledRoot(host, sheet) {
  const root = host.attachShadow({ mode: "open" });
  const link = document.createElement("link");
  link.rel = "stylesheet";
  link.href = new URL(sheet, import.meta.url).href;

  return new Promise((resolve) => {
    link.onload = () => resolve(root);
    root.append(link);
  });
}
