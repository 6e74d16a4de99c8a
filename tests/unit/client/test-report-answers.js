// node test-report-answers.js TEST_ANSWERS FILE...
//
// Checks that the report's JavaScript gives the answers in these files, without a browser.
// TEST_ANSWERS is the program that writes the report of a file's profile.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

import { readProfile } from "../../../client/output/html/page/data.js";
import { regroup } from "../../../client/output/html/page/grouping.js";
import { Totals } from "../../../client/output/html/page/totals.js";
import {
  addPatterns,
  COLOURS,
  matchPatterns,
  spellCalls,
  spellPattern,
} from "../../../client/output/html/page/patterns.js";
import { findStalls } from "../../../client/output/html/page/stalls.js";
import { choicesOf, PLAIN_VIEW } from "../../../client/output/html/page/state.js";
import { bucketLoad, fillBuckets, listTracks } from "../../../client/output/html/page/tracks.js";
import { childRows } from "../../../client/output/html/page/tree-rows.js";
import { formatView } from "../../../client/output/html/page/view-file.js";
import { rankPlaces } from "../../../client/output/html/page/wait-places.js";
import { REASONS } from "../../../client/output/html/page/waits.js";

const NS_PER_MS = 1e6;
const ms = (ns) => ns / NS_PER_MS;

function readQuestions(path) {
  const text = readFileSync(path, "utf8").replace(/\{([^{\n]+?)\*(\d+)\}/g, (_, part, count) =>
    part.repeat(Number(count)),
  );
  const questions = [];
  text.split("\n").forEach((line, index) => {
    if (line.startsWith("? "))
      questions.push({ text: line.slice(2), line: index + 1, filters: [], answer: [] });
    else if (line.startsWith("with "))
      questions.at(-1).filters.push(/^with (\S+) = (.*)$/s.exec(line).slice(1));
    else if (line.startsWith("  ")) questions.at(-1).answer.push(line.slice(2));
  });
  return questions;
}

/** Gives data.js the only part of the DOM that it needs: the elements that hold the data. */
function loadReport(html) {
  const elements = html.matchAll(/<script [^ ]* id="([^"]*)"(?: data-count="(\d+)")?>([^<]*)/g);
  const byId = new Map(
    [...elements].map(([, id, count, textContent]) => [
      id,
      { textContent, dataset: { count }, remove: () => byId.delete(id) },
    ]),
  );
  globalThis.document = { getElementById: (id) => byId.get(id) };
  return readProfile();
}

/** Returns the choices that a reader makes to get these filters, or null if the page refuses. */
function choose(profile, filters) {
  const choices = { ...choicesOf(PLAIN_VIEW), by: profile.by };
  // In the page a new focus replaces the earlier ones, so they are all added together.
  const focuses = filters.filter(([key]) => key === "focus").map(([, value]) => value);
  for (const [key, value] of filters) {
    if (key === "since" || key === "until") {
      choices.range ??= [0, profile.length];
      choices.range[Number(key === "until")] = parseFloat(value) * NS_PER_MS;
    } else if (key === "by") {
      choices.by = value;
    } else if (key === "reason") {
      choices.reason = [...choices.reason, value];
    } else if (key === "no-idle") {
      choices[key] = value === "true";
    } else if (key === "pid" || key === "tid") {
      choices.tasks = { key, ids: [...choices.tasks.ids, Number(value)] };
    } else {
      const typed = key === "focus" ? focuses : [value];
      const { patterns, problem } = addPatterns(profile, choices.patterns, key, typed);
      if (problem) return null;
      choices.patterns = patterns;
    }
  }
  return choices;
}

function written({ name, module }) {
  return module && module !== "app" ? `${name}@${module}` : name;
}

function findFunction({ functions }, text) {
  const id = functions.findIndex((each) => written(each) === text);
  if (id < 0) throw new Error(`the profile has no function ${text}`);
  return id;
}

function timesLine({ functions }, { id, total, self, waiting, colour }) {
  const times = [total, self, waiting].map(ms).join(" ");
  return `${written(functions[id])} ${times} ${COLOURS[colour]}`.trimEnd();
}

function treeLines(totals, inverted, above = null) {
  return childRows(totals, above, inverted).flatMap((row) => [
    "  ".repeat(row.depth) + timesLine(totals.profile, row),
    ...treeLines(totals, inverted, row),
  ]);
}

function stallWords({ since, until, tid, isCut }) {
  return `${isCut ? ">" : ""}${ms(until - since)} at ${ms(since)} in ${tid}`;
}

function placeLine({ functions }, place) {
  const { root, id, reason, isIdle, total, summed, count, tids, longest, stall } = place;
  const names = [functions[root].name, written(functions[id]), REASONS[reason]];
  const figures = [ms(total), ms(summed), count, tids.size];
  const last = stall ? stallWords(stall) : ms(longest);
  return (isIdle ? "idle " : "") + [...names, ...figures, last].join(" ");
}

const VERBS = {
  summary: ({ samples, total, waiting, leftOut }) => [
    [samples, ...[total[0] - waiting[0], waiting[0], leftOut].map(ms)].join(" "),
  ],
  functions: (totals) => totals.rank().map((row) => timesLine(totals.profile, row)),
  tree: (totals) => treeLines(totals, false),
  inverted: (totals) => treeLines(totals, true),
  callers: (totals, _, name) =>
    totals.neighbours(findFunction(totals.profile, name)).flatMap((rows, side) =>
      rows.map(({ id, total, waiting }) => {
        const other = written(totals.profile.functions[id]);
        return `${side ? "callee" : "caller"} ${other} ${ms(total)} ${ms(waiting)}`;
      }),
    ),
  processes: (totals) =>
    totals
      .sumProcesses()
      .filter(({ cpu, waiting }) => cpu + waiting)
      .map(({ name, pid, cpu, waiting }) => `${name} ${pid} ${ms(cpu)} ${ms(waiting)}`),
  timeline: (totals, choices, count) => {
    const { profile } = totals;
    const tracks = listTracks(profile, false);
    const loads = fillBuckets(totals, choices, tracks, [0, profile.length], Number(count));
    return tracks.flatMap(({ name, threads }, index) => {
      const buckets = Array.from({ length: count }, (_, at) => bucketLoad(loads[index], at));
      for (const each of buckets) each.waiting += each.idle;
      const line = (key) => [name, key, ...buckets.map((each) => Math.round(100 * each[key]))];
      const keys = buckets.some(({ waiting }) => waiting) ? ["cpu", "waiting"] : ["cpu"];
      return threads.length ? keys.map((key) => line(key).join(" ")) : [];
    });
  },
  waits: (totals, choices) =>
    rankPlaces(totals, choices).map((place) => placeLine(totals.profile, place)),
  stalls: (totals, choices) =>
    findStalls(totals, choices).map((stall) => {
      const name = written(totals.profile.functions[stall.id]);
      return `${name} ${REASONS[stall.reason]} ${stallWords(stall)}`;
    }),
  matches: ({ profile: { tree, functions }, matches: { colour } }) =>
    [...colour.keys()]
      .filter((path) => colour[path] && !colour[tree.parent[path]])
      .map((path) => tree.steps(path).map((id) => written(functions[id])))
      .map((names) => names.join(";"))
      .sort(),
  nearest: ({ matches }) => [...matches.unmatched.values()].filter(Boolean),
  spell: ({ profile }, _, calls) =>
    spellCalls(
      profile.functions,
      calls.split(/(?<!\\);/).map((name) => findFunction(profile, name.replaceAll("\\;", ";"))),
    ),
  patterns: ({ profile }, { patterns }) => [
    ...profile.filters.map(({ name, value }) => `${name} ${value}`),
    ...patterns.map((pattern) => `${pattern.effect} ${spellPattern(pattern)}`),
  ],
  "view-file": ({ profile }, choices) =>
    formatView(profile, choices)
      .split("\n")
      .filter((line) => line && !line.startsWith("#")),
};

function ask(base, question) {
  const [, verb, argument] = /^(\S+) ?(.*)$/s.exec(question.text);
  const highlight = ["matches", "nearest"].includes(verb) ? [["highlight", argument]] : [];
  const choices = choose(base, [...question.filters, ...highlight]);
  if (!choices) return ["refused"];
  const profile = regroup(base, choices.by);
  const totals = new Totals(profile, choices, matchPatterns(profile, choices));
  return VERBS[verb](totals, choices, argument);
}

const [program, ...paths] = process.argv.slice(2);
for (const path of paths) {
  const profile = loadReport(execFileSync(program, ["--report", path], { encoding: "utf8" }));
  const questions = readQuestions(path);
  if (!questions.length) throw new Error(`${path} has no questions`);
  for (const question of questions) {
    const [expected, actual] = [question.answer, ask(profile, question)].map((lines) =>
      lines.join("\n"),
    );
    if (actual === expected) continue;
    console.error(`${path}:${question.line}: ${question.text}`);
    console.error(`expected:\n${expected.slice(0, 2000)}\ngot:\n${actual.slice(0, 2000)}\n`);
    process.exitCode = 1;
  }
}
