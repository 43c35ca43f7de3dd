// The map is one tab stop. Keys move within it, and a line below it tells of the node under the pointer or the focus.
(() => {
  const cellOf = (event) => event.target.closest?.(".node-map a");

  // Rows wrap with the window, so the cell above or below is found by where it lies.
  function inNextRow(cell, step) {
    const start = cell.getBoundingClientRect();
    const sibling = step > 0 ? "nextElementSibling" : "previousElementSibling";
    let best = null;
    for (let other = cell[sibling]; other; other = other[sibling]) {
      const { top, left } = other.getBoundingClientRect();
      if (Math.abs(top - start.top) < 1) continue;
      if (best && Math.abs(top - best.top) >= 1) break;
      const distance = Math.abs(left - start.left);
      if (!best || distance < best.distance) best = { other, top, distance };
    }
    return best?.other ?? cell.closest(".group")[sibling]?.querySelector(step > 0 ? "a" : "a:last-child");
  }

  function target(cell, key) {
    const cells = [...cell.closest(".node-map").querySelectorAll("a")];
    const at = cells.indexOf(cell);
    const group = cell.closest(".group");
    const moves = {
      ArrowLeft: () => cells[at - 1],
      ArrowRight: () => cells[at + 1],
      ArrowUp: () => inNextRow(cell, -1),
      ArrowDown: () => inNextRow(cell, 1),
      Home: () => cells[0],
      End: () => cells.at(-1),
      PageUp: () => (group.previousElementSibling ?? group).querySelector("a"),
      PageDown: () => group.nextElementSibling?.querySelector("a"),
    };
    return key in moves ? (moves[key]() ?? cell) : null;
  }

  function tell(cell) {
    const line = document.getElementById("map-node");
    if (line) line.textContent = (cell ?? document.querySelector(".node-map a:focus"))?.title ?? "";
  }

  document.addEventListener("keydown", (event) => {
    const cell = event.altKey || event.ctrlKey || event.metaKey ? null : cellOf(event);
    const next = cell && target(cell, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
  document.addEventListener("focusin", (event) => {
    const cell = cellOf(event);
    if (cell) {
      document.querySelector('.node-map [tabindex="0"]').tabIndex = -1;
      cell.tabIndex = 0;
    }
    tell(cell);
  });
  document.addEventListener("mouseover", (event) => tell(cellOf(event)));
})();
