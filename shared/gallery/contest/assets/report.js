"use strict";
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const { contestants, tasks } = JSON.parse(byId("data").textContent);
let matching = [];

// Children that are strings become text nodes, so nothing from a run is ever read as markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function folded(summary, fill) {
  const details = make("details", "", make("summary", "", ...summary));
  details.addEventListener("toggle", () => details.append(...fill().filter(Boolean)), { once: true });
  return details;
}

function listed(rows) {
  const parts = rows.flatMap(([name, ...texts]) => [
    make("dt", "", name),
    ...texts.filter(Boolean).map((text) => make("dd", "", text)),
  ]);
  return make("dl", "", ...parts);
}

function section(title, rows) {
  return rows.length ? make("section", "", make("h4", "", title), listed(rows)) : null;
}

function runView(run, contestant) {
  const said = run.answer || run.reason;
  const brief = said.length > 140 ? `${said.slice(0, 140)}…` : said;
  const outcome = make("span", `outcome ${run.outcome}`, run.outcome);
  return folded([outcome, " ", make("b", "", contestant), ": ", brief], () => [
    run.reason && make("p", "reason", run.reason),
    make("p", "costs", run.costs),
    section("Answer", brief === said ? [] : [["in full", said]]),
    section("Messages", run.messages),
    section("Decisions", run.decisions),
    run.calls.length && folded(["Every model call: its last message, and the reply"], () => [listed(run.calls)]),
  ]);
}

function taskView(task, shown) {
  const expected = task.expected && (task.expected.join(" or ") || "no answer");
  const runs = shown.map((n) => task.runs[n] && runView(task.runs[n], contestants[n]));
  const heading = make("h3", "", `${task.id}. ${task.question}`);
  return make("article", "", heading, expected && make("p", "", `Expected: ${expected}`), ...runs);
}

function showMore() {
  const pair = [...new Set([byId("first").selectedIndex, byId("second").selectedIndex])];
  const shown = byId("show").value === "differ" ? pair : [...contestants.keys()];
  const done = byId("tasks").childElementCount;
  const added = matching.slice(done, done + PAGE).map((task) => taskView(task, shown));
  byId("tasks").append(...added);
  byId("more").hidden = done + PAGE >= matching.length;
  return added;
}

function filter() {
  const [first, second] = [byId("first").selectedIndex, byId("second").selectedIndex];
  const isRight = (run) => run?.outcome === "right";
  const fits = {
    all: () => true,
    differ: (runs) => runs[first] && runs[second] && isRight(runs[first]) !== isRight(runs[second]),
    missed: (runs) => runs[first] && !isRight(runs[first]),
    nobody: (runs) => !runs.some(isRight),
  }[byId("show").value];
  const words = byId("words").value.toLowerCase();
  const texts = (task) => [task.id, task.question, ...task.runs.flatMap((run) => [run?.answer, run?.reason])];
  const holds = (task) => !words || texts(task).some((text) => text?.toLowerCase().includes(words));
  matching = tasks.filter((task) => fits(task.runs) && holds(task));
  byId("count").textContent = `${matching.length} of ${tasks.length} tasks`;
  byId("tasks").replaceChildren();
  showMore();
}

for (const id of ["first", "second"]) byId(id).append(...contestants.map((name) => new Option(name)));
byId("second").selectedIndex = Math.min(1, contestants.length - 1);
document.forms[0].addEventListener("input", filter);
document.forms[0].addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", () => showMore()[0].querySelector("summary").focus());
filter();
