// Closes menus as people expect, and shows a popover's <dialog> as a modal one.

/** @param {Element | null} kept A popover that contains this element stays open. */
function closePopovers(kept) {
  for (const popover of document.querySelectorAll(".popover[open]")) {
    if (!popover.contains(kept)) {
      popover.removeAttribute("open");
    }
  }
}

/**
 * Gives a dialog the title of its button, and a way out.
 * @param {HTMLDialogElement} dialog
 * @param {HTMLDetailsElement} popover
 */
function furnish(dialog, popover) {
  const title = document.createElement("h2");
  title.textContent = popover.querySelector("summary")?.textContent?.replace("…", "") ?? "";

  const closeButton = document.createElement("button");
  closeButton.type = "button";
  closeButton.className = "button small quiet";
  closeButton.textContent = "Close";
  closeButton.autofocus = true;
  closeButton.addEventListener("click", () => dialog.close());

  const header = document.createElement("div");
  header.className = "title-bar";
  header.append(title, closeButton);

  // An island that starts later finds its parts by their order. The style sheet moves the header up.
  dialog.append(header);
  dialog.ariaLabel = title.textContent;
  dialog.setAttribute("closedby", "any");
  dialog.addEventListener("close", () => popover.removeAttribute("open"));
}

/** @param {HTMLDetailsElement} popover */
function syncDialog(popover) {
  const dialog = popover.querySelector(":scope > dialog");
  if (!(dialog instanceof HTMLDialogElement)) return;

  if (!popover.open) {
    dialog.close();
    return;
  }
  if (dialog.matches(":modal")) return;

  if (!dialog.querySelector(".title-bar")) {
    furnish(dialog, popover);
  }

  // It is sent open, for readers without scripts.
  dialog.removeAttribute("open");
  dialog.showModal();

  // With no field, the focus stays on Close, so that a second Enter destroys nothing.
  const field = dialog.querySelector("input:not([type=hidden])");
  if (field instanceof HTMLElement) {
    field.focus();
  }
}

// The event does not bubble.
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (target instanceof HTMLDetailsElement && target.matches(".popover")) {
      syncDialog(target);
    }
  },
  { capture: true },
);

// A refused form comes back in its dialog, which was open before this script ran.
for (const popover of document.querySelectorAll("details")) {
  if (popover.matches(".popover[open]")) {
    syncDialog(popover);
  }
}

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    if (target instanceof Element) {
      closePopovers(target);
    }
  });
}

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || document.querySelector("dialog:modal")) return;

  const focusedPopover = document.activeElement?.closest(".popover");
  focusedPopover?.querySelector("summary")?.focus();
  closePopovers(null);
});

// A modal dialog that came back from the browser's history would leave the page inert.
addEventListener("pagehide", () => closePopovers(null));
