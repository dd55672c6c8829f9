// Links each map to its list of groups. The page reads the same without it.
"use strict";
for (const explorer of document.querySelectorAll(".explorer")) {
  const items = [...explorer.querySelectorAll(".groups > li")];
  const cells = explorer.querySelectorAll(".map i[data-group]");
  const readout = explorer.querySelector(".readout");
  const hint = readout.textContent;
  let chosen = null;

  const choose = (group) => {
    chosen = group === chosen ? null : group;
    items.forEach((item, index) => {
      item.classList.toggle("chosen", index === chosen);
      item.querySelector("button").setAttribute("aria-pressed", index === chosen);
    });
    for (const cell of cells)
      cell.classList.toggle("dimmed", chosen !== null && Number(cell.dataset.group) !== chosen);
  };

  const describe = (cell) => {
    const { dataset, children } = cell.parentElement;
    const place = cell.dataset.name ?? `SM ${dataset.sm}, slot ${[...children].indexOf(cell)}`;
    if (cell.dataset.group === undefined) return `${place}: empty`;
    return `${place}: ${items[cell.dataset.group]?.dataset.name ?? "in a smaller group"}`;
  };

  items.forEach((item, index) =>
    item.querySelector("button").addEventListener("click", () => choose(index)));
  explorer.addEventListener("keydown", (event) => event.key === "Escape" && choose(chosen));
  for (const map of explorer.querySelectorAll(".map")) {
    map.addEventListener("mouseover", ({ target }) => {
      if (target.matches("i")) readout.textContent = describe(target);
    });
    map.addEventListener("mouseleave", () => (readout.textContent = hint));
    map.addEventListener("click", ({ target }) => {
      if (!target.matches("i[data-group]")) return;
      choose(Number(target.dataset.group));
      items[chosen]?.scrollIntoView({ block: "nearest" });
    });
  }
}
