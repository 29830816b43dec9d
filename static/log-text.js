// Finds places in a log. Its elements may belong to an island, so nothing here changes them.

/**
 * The ranges of the page that show these parts of an element's text.
 * @param {Element} element
 * @param {{from: number, to: number}[]} parts In order, and not overlapping.
 */
export function rangesOf(element, parts) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let node = walker.nextNode();
  let nodeStart = 0;

  /**
   * @param {number} offset
   * @returns {[Node, number]}
   */
  function placeOf(offset) {
    while (node instanceof Text && nodeStart + node.length < offset) {
      nodeStart += node.length;
      node = walker.nextNode();
    }
    return node ? [node, offset - nodeStart] : [element, 0];
  }

  return parts.map(({ from, to }) => {
    const [startContainer, startOffset] = placeOf(from);
    const [endContainer, endOffset] = placeOf(to);
    return new StaticRange({ startContainer, startOffset, endContainer, endOffset });
  });
}

/**
 * The first places where a text has these words, in either case.
 * @param {string} text
 * @param {string} words
 * @param {number} limit
 */
export function findAll(text, words, limit) {
  if (words === "") return [];

  const pattern = new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  const parts = [];
  for (const { index, 0: found } of text.matchAll(pattern)) {
    if (parts.length === limit) break;
    parts.push({ from: index, to: index + found.length });
  }
  return parts;
}

/**
 * The number of the line that an offset is in, from 1.
 * @param {string} text
 * @param {number} offset
 */
export function lineAt(text, offset) {
  return text.slice(0, offset).split("\n").length;
}
