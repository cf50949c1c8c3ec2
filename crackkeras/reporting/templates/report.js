// A heading sorts by its column: names from A, numbers from the largest, and blanks last either way.
for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table");
    const isName = heading.cellIndex === 0;
    const rising = heading.ariaSort ? heading.ariaSort === "descending" : isName;
    const byName = new Intl.Collator(undefined, { numeric: true }).compare;
    const rows = Array.from(table.tBodies[0].rows, (row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: isName ? cell.textContent : cell.dataset.sort };
    });
    rows.sort((a, b) => {
      if (!a.key || !b.key) return !a.key - !b.key;
      return (isName ? byName(a.key, b.key) : a.key - b.key) * (rising ? 1 : -1);
    });
    // Emptying the table first spares the browser an update for each row that moves.
    table.tBodies[0].replaceChildren();
    for (const { row } of rows) table.tBodies[0].append(row);
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = rising ? "ascending" : "descending";
  });
}

// Turn the photos that wait as text into the page, as far as the one numbered `last`.
const waiting = Array.from(document.querySelectorAll("script[data-first]"));
function unfold(last) {
  while (waiting.length && Number(waiting[0].dataset.first) <= last) {
    const block = waiting.shift();
    block.outerHTML = block.textContent;
  }
}

function showLinked() {
  const id = location.hash.slice(1);
  if (/^photo-\d+$/.test(id) && !document.getElementById(id)) {
    const number = Number(id.slice("photo-".length));
    unfold(number);
    document.getElementById(id)?.scrollIntoView();
  }
}
addEventListener("hashchange", showLinked);
showLinked();

new IntersectionObserver(
  (entries) => entries.at(-1).isIntersecting && unfold(Number(waiting[0]?.dataset.first)),
  { rootMargin: "200%" },
).observe(document.querySelector("footer"));

addEventListener("beforeprint", () => {
  unfold(Infinity);
  for (const image of document.images) image.loading = "eager";
});
