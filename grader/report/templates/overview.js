"use strict";
// Only the rows in view become elements, so a class of 10,000 sorts and filters at once.
const PAGE = 100;
const $ = (selector) => document.querySelector(selector);
const headers = [...document.querySelectorAll("thead th")];
const filters = [...document.querySelectorAll("[aria-pressed]")];
const exercises = headers.map((header) => header.dataset.exercise).filter(Boolean);
const compareText = new Intl.Collator(undefined, { numeric: true }).compare;
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

const students = JSON.parse($("#data").textContent);
for (const student of students) {
  student.student = student.name || student.id;
  student.notes = [...student.tags, student.look].join(" ").trim();
  student.text = fold([student.id, student.name, student.notes].join(" "));
}
let filter = null;
let limit = PAGE;

// A student's words only ever become text nodes.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function pointsCell([status, points] = ["", ""]) {
  const shown = status === "error" && !points ? "?" : points;
  return Object.assign(element("td", `number ${status}`, shown), { title: status });
}

function row(student) {
  const link = Object.assign(element("a", "", student.student), { href: student.link });
  const id = student.student === student.id ? "" : student.id;
  const tags = student.tags.map((tag) => element("span", "tag", tag));
  return element(
    "tr", "",
    element("td", "", link, " ", element("span", "quiet", id)),
    element("td", "number", element("b", "", student.score ?? "?")),
    ...exercises.map((name) => pointsCell(student.points[name])),
    element("td", "notes", ...tags, student.look),
  );
}

function passesFilter(student) {
  if (!filter) return true;
  if ("look" in filter.dataset) return student.look;
  return student.mistakes.includes(Number(filter.dataset.mistake));
}

function show(rows = PAGE) {
  limit = rows;
  const words = fold($("#search").value).split(/\s+/);
  const found = students.filter((s) => passesFilter(s) && words.every((w) => s.text.includes(w)));
  $("tbody").replaceChildren(...found.slice(0, limit).map(row));
  $("#count").textContent = `${found.length.toLocaleString()} of ${students.length.toLocaleString()}`;
  $("#more").hidden = found.length <= limit;
}

function choose(button) {
  filter = button === filter ? null : button;
  for (const each of filters) each.setAttribute("aria-pressed", each === filter);
  $("#clear").hidden = !filter;
  $("#clear").textContent = `${filter?.querySelector(".label")?.textContent ?? "Needs a look"} ✕`;
  show();
  if (filter) $("#students").scrollIntoView();
}

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const each of headers) each.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const { sort, exercise } = header.dataset;
  const value = (student) => (exercise ? student.points[exercise]?.[1] : student[sort]) ?? -1;
  const compare = header.matches(".number") ? (a, b) => a - b : compareText;
  students.sort((a, b) => sign * compare(value(a), value(b)));
  show();
}

for (const header of headers) header.onclick = () => sortBy(header);
for (const button of filters) button.onclick = () => choose(button);
$("#clear").onclick = () => choose(null);
$("#search").oninput = () => show();
$("#more").onclick = () => show(limit * 2);
sortBy(headers[0]);
