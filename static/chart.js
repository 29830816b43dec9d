// Reads out the point of a chart that is nearest the pointer, or that the arrow keys have reached.

/** @param {EventTarget | null} target */
function enclosingPlot(target) {
  if (!(target instanceof Element)) return null;

  return target.closest(".chart > svg[tabindex]");
}

/** @param {Element} plotOrLine */
function pointsOf(plotOrLine) {
  return [...plotOrLine.querySelectorAll(".point")];
}

/**
 * @param {Element} plot
 * @param {Element | undefined} point
 */
function showPoint(plot, point) {
  const output = plot.parentElement?.querySelector("output");
  if (!point || !output) return;

  plot.querySelector(".shown")?.classList.remove("shown");
  point.classList.add("shown");
  output.textContent = point.textContent;
}

/**
 * @param {Element[]} points
 * @param {{x: number, y: number}} position
 */
function nearestPoint(points, position) {
  const distances = points.map((point) => {
    const box = point.getBoundingClientRect();
    return Math.hypot(box.x + box.width / 2 - position.x, box.y + box.height / 2 - position.y);
  });

  return points[distances.indexOf(Math.min(...distances))];
}

/**
 * Left and right go from point to point. Up and down go from line to line.
 * @param {Element} plot
 * @param {Element} shown
 * @param {string} key
 */
function pointAfterKey(plot, shown, key) {
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const points = pointsOf(plot);
    const step = key === "ArrowRight" ? 1 : -1;
    return points[points.indexOf(shown) + step];
  }

  const line = shown.parentElement;
  const otherLine = key === "ArrowDown" ? line?.nextElementSibling : line?.previousElementSibling;
  if (!otherLine) return undefined;

  return nearestPoint(pointsOf(otherLine), shown.getBoundingClientRect());
}

document.addEventListener("pointermove", (event) => {
  const plot = enclosingPlot(event.target);
  if (!plot) return;

  showPoint(plot, nearestPoint(pointsOf(plot), event));
});

document.addEventListener("focusin", (event) => {
  const plot = enclosingPlot(event.target);
  if (!plot) return;

  showPoint(plot, plot.querySelector(".shown") ?? pointsOf(plot)[0]);
});

document.addEventListener("keydown", (event) => {
  const plot = enclosingPlot(event.target);
  const shown = plot?.querySelector(".shown");
  if (!plot || !shown || !event.key.startsWith("Arrow")) return;

  event.preventDefault();
  showPoint(plot, pointAfterKey(plot, shown, event.key));
});
