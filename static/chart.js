// Reads out the point of a chart that is nearest the pointer, or that the arrow keys have reached.

/** @param {EventTarget | null} target */
function plotOf(target) {
  const plot = target instanceof Element ? target.closest(".chart > svg[tabindex]") : null;
  return plot ? { plot, points: [...plot.querySelectorAll(".point")] } : null;
}

/**
 * @param {Element} plot
 * @param {Element | undefined} point
 */
function show(plot, point) {
  const output = plot.parentElement?.querySelector("output");
  if (!point || !output) return;
  plot.querySelector(".shown")?.classList.remove("shown");
  point.classList.add("shown");
  output.textContent = point.textContent;
}

/**
 * @param {Element[]} points
 * @param {{x: number, y: number}} place
 */
function nearest(points, { x, y }) {
  const distances = points.map((point) => point.getBoundingClientRect()).map((box) => Math.hypot(box.x + box.width / 2 - x, box.y + box.height / 2 - y));
  return points[distances.indexOf(Math.min(...distances))];
}

document.addEventListener("pointermove", (event) => {
  const chart = plotOf(event.target);
  if (chart) show(chart.plot, nearest(chart.points, event));
});

document.addEventListener("focusin", ({ target }) => {
  const chart = plotOf(target);
  if (chart) show(chart.plot, chart.plot.querySelector(".shown") ?? chart.points[0]);
});

document.addEventListener("keydown", (event) => {
  const chart = plotOf(event.target);
  const shown = chart?.plot.querySelector(".shown");
  if (!chart || !shown || !event.key.startsWith("Arrow")) return;
  event.preventDefault();
  const step = ["ArrowRight", "ArrowDown"].includes(event.key) ? 1 : -1;
  if (["ArrowLeft", "ArrowRight"].includes(event.key)) return show(chart.plot, chart.points[chart.points.indexOf(shown) + step]);
  const line = step > 0 ? shown.parentElement?.nextElementSibling : shown.parentElement?.previousElementSibling;
  show(chart.plot, nearest([...(line?.querySelectorAll(".point") ?? [])], shown.getBoundingClientRect()));
});
