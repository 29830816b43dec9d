// Shows CodeMirror in place of a text area. The text area stays the form's field, and the two follow each other.

import {
  EditorState,
  EditorView,
  bracketMatching,
  defaultKeymap,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  history,
  historyKeymap,
  insertNewlineKeepIndent,
  isolateHistory,
  keymap,
  lineNumbers,
  search,
  searchKeymap,
} from "./codemirror.js";
import { scriptCompletion } from "./editor-completion.js";
import { colours, languageOfFile } from "./editor-languages.js";
import { problemsFrom } from "./editor-problems.js";
import { attachStyledRoot } from "./style-sheets.js";

/** Spaces that look like the usual one, and that a shell takes for letters. */
const ODD_SPACES = /[\u00a0\u2000-\u200a\u202f\u3000]/;

/** Tab is not among them, so it leaves the editor. Enter leaves the spaces around the cursor alone. */
const KEYS = [{ key: "Enter", run: insertNewlineKeepIndent }, ...defaultKeymap, ...historyKeymap, ...searchKeymap];

/**
 * The editor makes two kinds of change itself. Typing over a selection, Chromium would copy its colours into an inline
 * style, which the content security policy forbids. Given several lines at once, as by dictation, it can lose a line
 * break elsewhere in a long text.
 */
const insertingItself = EditorView.domEventHandlers({
  beforeinput(event, view) {
    // The editor's own selection can lag behind the browser's. Only in Chromium has a shadow root this method.
    const selected = /** @type {Partial<Document>} */ (view.root).getSelection?.();
    const range = selected?.rangeCount ? selected.getRangeAt(0) : undefined;
    if (event.inputType !== "insertText" || !event.data || view.composing || !range) return false;
    if (range.collapsed && !event.data.includes("\n")) return false;

    const from = view.posAtDOM(range.startContainer, range.startOffset);
    const to = view.posAtDOM(range.endContainer, range.endOffset);
    const insert = view.state.toText(event.data);

    const selection = { anchor: from + insert.length };
    view.dispatch({ changes: { from, to, insert }, selection, userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

/** Tells the page how far down the text is scrolled, from 0 to 1, so that a preview can follow. */
const tellingOfScrolls = EditorView.domEventObservers({
  scroll(_event, { scrollDOM }) {
    const detail = scrollDOM.scrollTop / Math.max(scrollDOM.scrollHeight - scrollDOM.clientHeight, 1);
    scrollDOM.dispatchEvent(new CustomEvent("editor-scroll", { detail, bubbles: true, composed: true }));
  },
});

/**
 * The one replacement that makes `after` of `before`. The cursor keeps its place outside of it.
 * @param {string} before
 * @param {string} after
 */
function changeBetween(before, after) {
  const shorter = Math.min(before.length, after.length);

  let sameAtStart = 0;
  while (sameAtStart < shorter && before[sameAtStart] === after[sameAtStart]) {
    sameAtStart++;
  }

  let sameAtEnd = 0;
  while (sameAtStart + sameAtEnd < shorter && before.at(-1 - sameAtEnd) === after.at(-1 - sameAtEnd)) {
    sameAtEnd++;
  }

  return { from: sameAtStart, to: before.length - sameAtEnd, insert: after.slice(sameAtStart, after.length - sameAtEnd) };
}

/**
 * Takes over what something else has written into the text area, as one step to undo.
 * @param {EditorView} view
 * @param {HTMLTextAreaElement} textarea
 */
function readField(view, textarea) {
  const shown = view.state.doc.toString();
  if (shown === textarea.value) return;

  view.dispatch({ changes: changeBetween(shown, textarea.value), annotations: isolateHistory.of("full") });
}

/** @param {HTMLTextAreaElement} textarea */
function writingTo(textarea) {
  return EditorView.updateListener.of(({ docChanged, state }) => {
    if (!docChanged) return;

    const text = state.doc.toString();
    if (text === textarea.value) return;

    textarea.value = text;
    textarea.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

/**
 * An id means nothing across a shadow root, so the editor gets the words that the text area refers to.
 * @param {HTMLTextAreaElement} textarea
 */
function attributesLike(textarea) {
  const note = document.getElementById(textarea.getAttribute("aria-describedby") ?? "");

  return EditorView.contentAttributes.of({
    tabindex: "0",
    "aria-label": textarea.labels[0]?.textContent ?? "",
    "aria-description": note?.textContent ?? "",
    ...(textarea.ariaInvalid && { "aria-invalid": textarea.ariaInvalid }),
  });
}

/** @param {HTMLTextAreaElement} textarea */
function extensionsFor(textarea) {
  const { fileName = "", language = languageOfFile(fileName, textarea.value) } = textarea.dataset;
  const isProse = language === "markdown";
  const checks = textarea.form?.querySelector(".checks ul");
  const toolbar = textarea.form?.querySelector(".toolbar");

  const forProse = [EditorView.lineWrapping, EditorView.contentAttributes.of({ spellcheck: "true" }), tellingOfScrolls];
  const forCode = [bracketMatching(), highlightSpecialChars({ addSpecialChars: ODD_SPACES })];

  return [
    checks ? problemsFrom(checks) : [],
    lineNumbers(),
    highlightActiveLine(),
    highlightActiveLineGutter(),
    history(),
    search({ top: true }),
    colours(language),
    isProse ? forProse : forCode,
    language === "shell" ? scriptCompletion(textarea.form) : [],
    keymap.of(KEYS),
    insertingItself,
    // The form's buttons stick to the bottom of the window, and must not hide the cursor.
    EditorView.scrollMargins.of(() => ({ bottom: toolbar?.clientHeight ?? 0 })),
    attributesLike(textarea),
    writingTo(textarea),
  ];
}

/**
 * Someone may have begun to type while the editor was loading.
 * @param {EditorView} view
 * @param {HTMLTextAreaElement} textarea
 */
function takePlaceOf(view, textarea) {
  if (document.activeElement === textarea) {
    view.dispatch({ selection: { anchor: textarea.selectionStart, head: textarea.selectionEnd } });
    view.focus();
  }
  textarea.hidden = true;

  for (const label of [...textarea.labels]) {
    label.removeAttribute("for");
    label.addEventListener("click", () => view.focus());
  }
}

/** @param {HTMLElement} host An empty element that follows a text area. */
async function startEditor(host) {
  const textarea = host.previousElementSibling;
  if (!(textarea instanceof HTMLTextAreaElement)) return;

  // In a shadow root, CodeMirror needs no <style>, which the content security policy forbids.
  const root = await attachStyledRoot(host, "editor.css");
  host.style.setProperty("--rows", String(textarea.rows));
  host.toggleAttribute("data-ready", true);

  const state = EditorState.create({ doc: textarea.value, extensions: extensionsFor(textarea) });
  const view = new EditorView({ state, root, parent: root });
  takePlaceOf(view, textarea);

  textarea.addEventListener("change", () => readField(view, textarea));
  // Going back to a page, a browser fills its fields in again without an event of theirs.
  addEventListener("pageshow", () => readField(view, textarea));
}

for (const host of document.querySelectorAll("div.code-editor")) {
  void startEditor(/** @type {HTMLElement} */ (host));
}
