// Marks in the editor what the composer's checks have listed below it.

import { ViewPlugin, keymap, lintGutter, nextDiagnostic, setDiagnostics } from "./codemirror.js";

/**
 * @param {HTMLElement} item Its parts are a badge, a message, and perhaps the button of a fix.
 * @param {import("./codemirror.js").EditorView} view
 */
function diagnosticOf(item, view) {
  const { doc } = view.state;
  const { from, to } = doc.line(Math.min(Math.max(Number(item.dataset.line), 1), doc.lines));
  const [badge, message] = item.children;
  const fix = item.querySelector("button");

  return {
    from,
    to,
    severity: badge.matches(".bad") ? /** @type {const} */ ("error") : /** @type {const} */ ("warning"),
    message: (message.textContent ?? "").replace(/^Line \d+: /, ""),
    actions: fix ? [{ name: fix.textContent ?? "", apply: () => fix.click() }] : [],
  };
}

/** @param {Element} list */
export function problemsFrom(list) {
  const follower = ViewPlugin.define((view) => {
    function mark() {
      const items = [...list.querySelectorAll("li")].filter((item) => item.dataset.line);
      const diagnostics = items.map((item) => diagnosticOf(item, view));
      view.dispatch(setDiagnostics(view.state, diagnostics));
    }

    const observer = new MutationObserver(mark);
    observer.observe(list, { subtree: true, childList: true, characterData: true, attributes: true });
    setTimeout(mark);

    return {
      // A line can be replaced, and lose its mark, while the list stays the same.
      update: ({ docChanged }) => docChanged && setTimeout(mark),
      destroy: () => observer.disconnect(),
    };
  });

  return [follower, lintGutter(), keymap.of([{ key: "F8", run: nextDiagnostic }])];
}
