// SPDX-License-Identifier: GPL-3.0-or-later
"use strict";

function setUpHosts(section) {
  const body = section.querySelector("tbody");
  const headers = [...section.querySelectorAll("th")];
  const rows = [...body.rows].map((row) => ({ row, cells: [...row.cells].map((cell) => cell.textContent) }));
  const natural = new Intl.Collator("en", { numeric: true }).compare;
  const verdicts = ["error", "warning", "unchecked", "healthy"];
  const byVerdict = (a, b) => verdicts.indexOf(a) - verdicts.indexOf(b);

  headers.forEach((header, column) => {
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      const compare = header.textContent === "Verdict" ? byVerdict : natural;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
      body.replaceChildren();
      rows.forEach(({ row }) => body.append(row));
    });
  });

  section.querySelector("#filter").addEventListener("input", (event) => {
    const wanted = event.target.value.trim().toLowerCase();
    rows.forEach(({ row, cells }) => { row.hidden = !cells.join(" ").toLowerCase().includes(wanted); });
    const shown = rows.filter(({ row }) => !row.hidden).length;
    section.querySelector("#shown").textContent = wanted ? `${shown} of ${rows.length}` : "";
  });
}

function setUpFabric(section) {
  const nodes = JSON.parse(document.getElementById("cables").textContent);
  const panel = section.querySelector("#chosen");
  const lines = section.querySelector("#chosen-cables");
  const boxes = [];
  section.querySelectorAll(".node").forEach((box) => { boxes[box.dataset.node] = box; });

  function centre(index) {
    const { x, y, width, height } = boxes[index].querySelector("rect").getBBox();
    return `${x + width / 2} ${y + height / 2}`;
  }

  function clear() {
    boxes.forEach((box) => box.classList.remove("chosen", "peer"));
    lines.setAttribute("d", "");
    panel.hidden = true;
  }

  function choose(index) {
    const { name, guid, cables } = nodes[index];
    const peers = new Set(cables.map((cable) => cable[1]).filter(Number.isInteger));
    clear();
    boxes[index].classList.add("chosen");
    peers.forEach((peer) => boxes[peer].classList.add("peer"));
    lines.setAttribute("d", [...peers].map((peer) => `M${centre(index)}L${centre(peer)}`).join(""));
    panel.querySelector("h3").textContent = guid.startsWith("absent:") ? name : `${name} (${guid})`;
    const body = panel.querySelector("tbody");
    body.replaceChildren();
    for (const [port, peer, farPort, rate, mark] of cables) {
      const row = body.insertRow();
      row.className = mark;
      for (const text of [port || "", Number.isInteger(peer) ? nodes[peer].name : peer, farPort || "", rate]) {
        row.insertCell().textContent = text;
      }
    }
    panel.hidden = false;
  }

  boxes.forEach((box, index) => {
    box.addEventListener("click", () => choose(index));
    box.addEventListener("keydown", (event) => { if (event.key === "Enter") choose(index); });
  });
  panel.querySelector("button").addEventListener("click", clear);
  document.addEventListener("keydown", (event) => { if (event.key === "Escape") clear(); });
}

function setUpWork(button) {
  button.addEventListener("click", () => {
    document.body.classList.add("work-only");
    window.print();
  });
  window.addEventListener("afterprint", () => document.body.classList.remove("work-only"));
}

document.querySelectorAll("#work button").forEach(setUpWork);
document.querySelectorAll("#hosts").forEach(setUpHosts);
document.querySelectorAll("#fabric").forEach(setUpFabric);
