// Comforts for reading docs. Each page reads without them.

/** Shows the tabs and unfolds the call-outs that hold the address's anchor. */
function revealTarget() {
  const target = document.querySelector(":target");
  let isHidden = false;

  for (let holder = target?.parentElement; holder; holder = holder.parentElement) {
    const tabSwitch = holder.matches(".tab") ? holder.previousElementSibling?.querySelector("input") : null;

    if (tabSwitch && !tabSwitch.checked) {
      tabSwitch.checked = true;
      isHidden = true;
    }
    if (holder instanceof HTMLDetailsElement && !holder.open) {
      holder.open = true;
      isHidden = true;
    }
  }

  if (isHidden) {
    target?.scrollIntoView();
  }
}

/**
 * A reader who picks "Windows" in one group of tabs wants it in the others too.
 * @param {Element} chosen
 */
function followInOtherTabs(chosen) {
  const top = chosen.getBoundingClientRect().top;

  for (const label of document.querySelectorAll(".tabbed > label")) {
    const tabSwitch = label.querySelector("input");
    if (tabSwitch && label.textContent === chosen.textContent) {
      tabSwitch.checked = true;
    }
  }

  // The groups above it may have changed their height.
  scrollBy(0, chosen.getBoundingClientRect().top - top);
}

function centreMenu() {
  const menu = document.querySelector(".tree");
  const current = menu?.querySelector("[aria-current]");
  if (!menu || !current) return;

  menu.scrollTop = current.getBoundingClientRect().top - menu.getBoundingClientRect().top - menu.clientHeight / 2;
}

document.addEventListener("change", ({ target }) => {
  const label = target instanceof Element ? target.closest(".tabbed > label") : null;
  if (label) {
    followInOtherTabs(label);
  }
});

addEventListener("hashchange", revealTarget);
addEventListener("load", revealTarget);
centreMenu();
