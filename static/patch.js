// Makes what is shown equal to new HTML, and changes only what differs. So the focus, ticks,
// typed text, open dialogs and a half-made click all survive.

/** What the server has added to a form that it refused. No later drawing has it. */
const OF_A_REFUSAL = ".refusal, input[name=_page]";

/** @param {Node} node */
function isOfARefusal(node) {
  return node instanceof Element && node.matches(OF_A_REFUSAL);
}

/**
 * This node or the first after it that drawings have.
 * @param {ChildNode | null} node
 * @returns {ChildNode | null}
 */
function drawnFrom(node) {
  return node && isOfARefusal(node) ? drawnFrom(node.nextSibling) : node;
}

/**
 * A node is only ever made into one with the same key. A row that can move names its own.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;

  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0] ?? ""}`;
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function copyAttributes(shown, fresh) {
  // Whether something is unfolded or ticked is the reader's choice.
  for (const name of ["open", "checked"]) {
    fresh.toggleAttribute(name, shown.hasAttribute(name));
  }

  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
function patchNode(shown, fresh) {
  if (shown instanceof Element && fresh instanceof Element) {
    if (shown.matches(".popover[open]")) return;

    copyAttributes(shown, fresh);
    patchChildren(shown, fresh);
  } else if (shown.nodeValue !== fresh.nodeValue) {
    shown.nodeValue = fresh.nodeValue;
  }
}

/**
 * Puts the children in this order. The one with the focus stays where it is, since a move would end that.
 * @param {Node} parent
 * @param {ChildNode[]} children
 */
function arrange(parent, children) {
  let next = drawnFrom(parent.firstChild);

  for (const child of children) {
    while (next && next !== child && child.contains(document.activeElement)) {
      const passed = next;
      next = drawnFrom(next.nextSibling);
      passed.remove();
    }

    if (child === next) {
      next = drawnFrom(next.nextSibling);
    } else {
      parent.insertBefore(child, next);
    }
  }
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
export function patchChildren(shown, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const child of [...shown.childNodes].reverse()) {
    if (isOfARefusal(child)) continue;

    const namesakes = unused.get(keyOf(child)) ?? [];
    namesakes.push(child);
    unused.set(keyOf(child), namesakes);
  }

  const children = [...fresh.childNodes].map((child) => {
    const old = unused.get(keyOf(child))?.pop();
    if (old) patchNode(old, child);
    return old ?? child;
  });

  for (const surplus of [...unused.values()].flat()) {
    surplus.remove();
  }
  arrange(shown, children);
}
