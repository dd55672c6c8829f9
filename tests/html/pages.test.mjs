// Opens the pages in headless Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { jobReport, processReport } from "./reports.mjs";

const { BUILD_ROOT, SOURCE_ROOT, CHROMIUM, PATH } = process.env;
const executablePath =
  CHROMIUM ?? PATH.split(":").map((folder) => join(folder, "chromium")).find(existsSync);
if (!executablePath || !existsSync(join(SOURCE_ROOT, "tests/html/node_modules"))) {
  console.log("skipped: needs chromium, and `npm ci` in tests/html");
  process.exit(77);
}
const { chromium } = await import("playwright-core");
const { default: axe } = await import("axe-core");

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
const folder = mkdtempSync(join(tmpdir(), "warpspy-html-"));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const run = (program, words, input) =>
  execFileSync(join(BUILD_ROOT, program), words, { input, cwd: tmpdir(), maxBuffer: 1 << 28 }).toString();
const render = (report) => run("tests/html_render", [], JSON.stringify(report));

// The test fails if the page has an error or asks for anything but itself.
async function open(context, html, options = {}) {
  const path = join(folder, "page.html");
  writeFileSync(path, html);
  const page = await browser.newPage(options);
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  page.on("request", (request) => request.url().endsWith(path) || trouble.push(request.url()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(trouble, []);
  });
  await page.goto(`file://${path}`);
  return page;
}

const count = (page, selector) => page.locator(selector).count();
const text = (page, selector) => page.locator(selector).first().textContent();

test("Python's own text stands in for threads that a snapshot lacks", async (context) => {
  const page = await open(context, render({ ...processReport(), threads: [] }));
  assert.match(await text(page, ".python"), /line 3 in step/);
});

test("the verdict comes first, and all of it reads without scripts", async (context) => {
  const page = await open(context, render(processReport()), { javaScriptEnabled: false });
  assert.equal(await text(page, "section h2"), "2 warps poll a flag");
  assert.equal(await count(page, ".map i"), 8);
  assert.match(await text(page, ".launches tr:nth-child(2)"), /42 s ago.*cuGraphLaunch/);
  assert.match(await text(page, ".launches tr:nth-child(3)"), /first<<<4,64>>>/);
  assert.match(await text(page, ".calls"), /cuCtxSynchronize/);
  assert.match(await text(page, ".site"), /launched from step train.py:3/);
  assert.match(await text(page, ".thread[open]"), /main thread is in.*2 library frames.*step train.py:3/);
  assert.match(await text(page, ".thread:not([open])"), /thread 8 and 1 more are sleeping/);
  assert.match(await text(page, ".devices"), /1 uncorrected.*Xid 48/);
});

test("the map and the groups answer to the mouse and the keyboard", async (context) => {
  const page = await open(context, render(processReport()));
  const cell = page.locator(".map i").last();
  await cell.hover();
  assert.equal(await text(page, ".readout"), "SM 1, slot 3: wait reduce.cu:1");
  await cell.click();
  assert.equal(await count(page, ".dimmed"), 3);
  assert.match(await text(page, "button[aria-pressed=true]"), /^2 warps/);
  await page.locator(".groups button").first().press("Enter");
  assert.equal(await count(page, ".dimmed"), 2);
  await page.keyboard.press("Escape");
  assert.equal(await count(page, ".dimmed, .chosen"), 0);
});

test("a job's page has a cell for each rank and opens the odd one", async (context) => {
  const page = await open(context, render(jobReport()));
  assert.equal(await text(page, "section h2"), "rank 1 is stuck");
  await page.locator(".ranks i").nth(1).click();
  assert.equal(await text(page, ".readout"), "Rank 1, pid 11 on node3: stuck in reduce");
  assert.equal(await count(page, ".dimmed"), 2);
  assert.match(await text(page, "main > details[open] > summary"), /^rank 1/);
  assert.equal(await count(page, "main > details[open]"), 1);
});

test("source lines are quoted from source files only", async (context) => {
  const report = processReport();
  for (const [index, name] of ["kernel.cu", "secret.txt"].entries()) {
    writeFileSync(join(folder, name), `first\r\n    while (a<b) ${name};\r\n`);
    report.groups[index].frames = [{ function: "f", file: join("/built/in", basename(folder), name), line: 2 }];
  }
  const page = await open(context, render(report));
  assert.deepEqual(await page.locator(".frames pre").allTextContents(), ["while (a<b) kernel.cu;"]);
});

test("text from the target stays text", async (context) => {
  const markup = `"'></title></pre></script><img src=x onerror=alert(1)>&amp;%s\u001b\u202e`;
  const everywhere = (report) =>
    JSON.parse(JSON.stringify(report), (_, value) => (typeof value === "string" ? markup : value));
  for (const report of [processReport(), jobReport()]) {
    const plain = await open(context, render(report));
    const page = await open(context, render(everywhere(report)));
    assert.equal(await count(page, "*"), await count(plain, "*"));
    assert.equal(await count(page, "[onerror]"), 0);
    assert.equal(await text(page, "section h2"), markup.slice(0, -2) + "\\x1b\\u202e");
  }
});

test("axe finds nothing to object to, light or dark, wide or narrow", async (context) => {
  for (const [report, colorScheme, width] of [
    [processReport(), "light", 1280],
    [processReport(), "dark", 360],
    [jobReport(), "dark", 1280],
  ]) {
    const page = await open(context, render(report), { colorScheme, viewport: { width, height: 800 } });
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate(() => globalThis.axe.run());
    assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), []);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
});

test("a job's page draws each wait below what it waits for", async (context) => {
  const page = await open(context, render(jobReport()), { javaScriptEnabled: false });
  const titles = page.locator(".drawing .title");
  assert.deepEqual(await titles.allTextContents(), ["rank 1", "rank 0", "rank 2"]);
  const tops = await titles.evaluateAll((all) => all.map((title) => title.getBoundingClientRect().top));
  assert.ok(tops[0] < tops[1] && tops[1] < tops[2]);
  assert.equal(await count(page, ".drawing path"), 2);
  assert.match(await text(page, ".tree .odd"), /step train.py:3/);
});
