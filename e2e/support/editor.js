// The code editor, which takes a text area's place once it has loaded.

/** The editor of exactly this name. Unlike a label, this never finds the text area that is about to be hidden. */
export function editor(page, name) {
  return page.locator(`.cm-content[aria-label="${name}"]`);
}
