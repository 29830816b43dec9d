// A table marked `data-sortable` sorts by its headings, and a long one gets a filter.
// It must hold its whole list: one that has pages is sorted by the server.

const MIN_ROWS_TO_FILTER = 8;
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

/** @param {HTMLTableCellElement | undefined} cell */
function sortKey(cell) {
  const time = cell?.querySelector("local-time")?.getAttribute("datetime");
  const text = time ?? cell?.textContent?.trim() ?? "";

  // The collator would end a number at its first comma.
  return text.replace(/(?<=\d),(?=\d{3})/g, "");
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.ariaSort = direction > 0 ? "ascending" : "descending";

  const [body] = table.tBodies;
  const keyed = [...body.rows].map((row) => ({ row, key: sortKey(row.cells[heading.cellIndex]) }));
  keyed.sort((left, right) => direction * collator.compare(left.key, right.key));
  body.append(...keyed.map(({ row }) => row));
}

/** @param {HTMLTableElement} table */
function addSortButtons(table) {
  for (const heading of table.tHead?.rows[0].cells ?? []) {
    if ("unsortable" in heading.dataset) continue;

    const button = document.createElement("button");
    button.type = "button";
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}

/**
 * @param {HTMLTableRowElement[]} rows
 * @param {string} typed
 * @returns {number} How many rows have every word.
 */
function showMatching(rows, typed) {
  const words = typed.toLowerCase().split(/\s+/);

  for (const row of rows) {
    const text = row.textContent?.toLowerCase() ?? "";
    row.hidden = !words.every((word) => text.includes(word));
  }
  return rows.filter((row) => !row.hidden).length;
}

/** @param {HTMLTableElement} table */
function addFilter(table) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length < MIN_ROWS_TO_FILTER) return;

  const count = document.createElement("output");
  count.className = "hint";

  const input = document.createElement("input");
  input.type = "search";
  input.placeholder = "Filter the rows";
  input.ariaLabel = input.placeholder;

  const apply = () => {
    const shown = showMatching(rows, input.value);
    count.textContent = shown === rows.length ? `${shown} rows` : `${shown} of ${rows.length} rows`;
  };

  // The browser's history keeps the filter through a reload, and for the way back.
  input.value = history.state?.tableFilter ?? "";
  apply();
  input.addEventListener("input", () => {
    history.replaceState({ tableFilter: input.value }, "");
    apply();
  });

  const bar = document.createElement("div");
  bar.className = "field table-filter";
  bar.append(input, count);
  table.before(bar);
}

for (const table of document.querySelectorAll("table")) {
  if ("sortable" in table.dataset) {
    addSortButtons(table);
    addFilter(table);
  }
}
