// Style sheets that load only where they are used.

/**
 * Resolves once the sheet has loaded. If it never does, the caller's part of the page stays as it was.
 * @param {ParentNode} parent
 * @param {string} sheet The name of a file beside this one.
 * @returns {Promise<unknown>}
 */
export function loadStyleSheet(parent, sheet) {
  const link = document.createElement("link");
  link.rel = "stylesheet";
  link.href = new URL(sheet, import.meta.url).href;

  return new Promise((resolve) => {
    link.onload = resolve;
    parent.append(link);
  });
}

/**
 * Gives an element a shadow root with a style sheet of its own.
 * @param {Element} host
 * @param {string} sheet
 */
export async function attachStyledRoot(host, sheet) {
  const root = host.attachShadow({ mode: "open" });

  await loadStyleSheet(root, sheet);
  return root;
}
