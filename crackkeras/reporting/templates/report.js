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

// Each of these buttons stands before some photos that wait as text.
const waiting = () => Array.from(document.querySelectorAll(".more"));
function unfold(button) {
  button.nextElementSibling.outerHTML = button.nextElementSibling.textContent;
  button.remove();
}
for (const button of waiting()) button.onclick = () => unfold(button);

function showLinked() {
  const number = Number(location.hash.replace("#photo-", ""));
  const button = waiting().find(({ dataset }) => Number(dataset.first) <= number && number <= Number(dataset.last));
  if (button) {
    unfold(button);
    document.getElementById(`photo-${number}`).scrollIntoView();
  }
}
addEventListener("hashchange", showLinked);
showLinked();

addEventListener("beforeprint", () => {
  waiting().forEach(unfold);
  for (const image of document.images) image.loading = "eager";
});
