// Uses the console as a person would. Each test has an environment of its own with a platform in it.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { launchBrowser, startServer } from "./server";

let server: Awaited<ReturnType<typeof startServer>>;
let browser: Browser;
let page: Page;
let env: string;
/** Script errors, breaches of the content security policy, and requests to any other server. */
let faults: string[];

beforeAll(async () => {
  browser = await launchBrowser();
  server = await startServer();
});

afterAll(() => Promise.all([browser?.close(), server?.stop()]));

beforeEach(async () => {
  env = `console-${randomUUID().slice(0, 8)}`;
  faults = [];
  page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce" });
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(server.url) || faults.push(request.url()));
  await run("deploy", "platform", "platform.yaml");
});

afterEach(async () => {
  server.control("hold", false);
  server.control("fail", false);
  await page.close();
  expect(faults).toEqual([]);
});

const run = (...args: string[]) => server.run(env, ...args);
const button = (name: string) => page.getByRole("button", { name, exact: true });
const link = (name: string) => page.getByRole("link", { name, exact: true });
const dialog = () => page.getByRole("dialog");
const panel = () => page.locator("aside.panel");
const shows = (where: Locator, text: string | RegExp) => expect.poll(() => where.innerText()).toMatch(text);

async function signIn(view: string, query = "", token: string = server.token) {
  await page.goto(`${server.url}/#/${view}?env=${env}&${query}`);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

async function apply(planned: string | RegExp) {
  await shows(dialog().getByRole("region", { name: "Plan" }), planned);
  await button("Apply").click();
}

/** Presses Apply, and waits for the run that it starts. */
async function carryOut(planned: string | RegExp, title: string) {
  await apply(planned);
  await shows(page.getByRole("status", { name: "Run" }), new RegExp(`succeeded\\s+${title}`));
}

async function openShop(query = "service=shop") {
  await run("deploy", "shop", "shop.yaml", "-i", "cpus=1");
  await signIn("topology", query);
}

test("a template is added, deployed from its form, scaled and undeployed, and the graph follows", async () => {
  await signIn("catalog");
  await button("Add a template").click();
  await page
    .getByLabel("Choose files")
    .setInputFiles(["shop.yaml", "types.yaml", "step.sh"].map((name) => join(server.dir, name)));
  await button("Add").click();
  await page.getByRole("heading", { name: "shop" }).waitFor();
  await button("Deploy").click();
  expect(await page.getByLabel("replicas").inputValue()).toBe("2");
  await page.getByLabel("cpus").fill("2");
  server.control("hold", true);
  await button("Show plan").click();
  await apply("2 to create");
  await shows(button("shop/web ×2"), "2 starting");
  server.control("hold", false);
  await shows(page.getByRole("status", { name: "Run" }), "succeeded");

  await button("Scale web").click();
  await page.getByLabel("Instances", { exact: true }).fill("5");
  await page.keyboard.press("Enter");
  await apply("3 to create");
  await button("shop/web ×5").click();
  await button("shop/web[4]").click();
  await shows(page.getByRole("complementary", { name: "Instance shop/web[4]" }), /started.*greeting\s+hello/s);

  await page.keyboard.press("Escape");
  await button("Undeploy").click();
  await apply("5 to delete");
  await page.getByText("shop has no instances").waitFor();
});

test("a service is updated and rolled back, and a node is removed", async () => {
  await openShop();
  await button("Update").click();
  await page.getByLabel("greeting").fill("welcome");
  await button("Show plan").click();
  await carryOut("2 to restart", "update shop");
  await shows(panel(), /greeting\s+welcome/);

  await button("Roll back").click();
  await carryOut("2 to restart", "rollback shop");
  await shows(panel(), /greeting\s+hello/);

  await button("Remove web").click();
  await carryOut("2 to delete", "remove shop");
  await page.getByText("shop has no instances").waitFor();
});

test("a refresh finds what is unwell, and healing mends it", async () => {
  await openShop();
  server.control("fail", true);
  await button("Refresh").click();
  await carryOut("steps to run", "refresh shop");
  await shows(button("shop/web ×2"), "2 unhealthy");

  server.control("fail", false);
  await button("shop/web ×2").click();
  await button("shop/web[1]").click();
  await button("Heal").click();
  await carryOut("1 to replace", "heal shop");
  await shows(panel().locator("header"), "started");
  await shows(button("shop/web[0]"), "unhealthy");
});

test("workflows are run, with inputs and without", async () => {
  await openShop();
  await button("Run resize").click();
  await page.getByLabel("size", { exact: true }).fill("3");
  await button("Show plan").click();
  await carryOut(/^\d+ steps to run$/, "workflow shop");
  await button("shop/web ×3").waitFor();

  await button("Run inspect").click();
  await apply("steps to run");
  await dialog().waitFor({ state: "detached" });
  await link("Steps and logs").click();
  await shows(page.getByRole("log"), "check from shop/web[2]");
});

test("a host is cordoned, uncordoned, drained and forgotten", async () => {
  await openShop("instance=platform/east[0]");
  await button("Cordon").click();
  await carryOut("1 to modify", "cordon platform");
  await shows(panel().locator("header"), "cordoned");
  await button("Uncordon").click();
  await carryOut("1 to modify", "uncordon platform");
  await shows(panel(), /started.*Dependents/is);

  await button("Drain").click();
  await carryOut("affects shop", "drain platform");
  await expect.poll(() => panel().innerText()).not.toMatch(/Dependents/i);

  await button("Forget").click();
  await carryOut("1 to forget", "forget platform");
  await shows(panel(), "There is no platform/east[0]");
  await button("platform/east[1]").waitFor();
});

test("a node that is in use is removed once another has been added for its users", async () => {
  await openShop("service=platform");
  await button("Add nodes").click();
  await page.getByLabel("Or type it").fill(`tosca_definitions_version: tosca_2_0
service_template: { node_templates: { spare: { type: Host, properties: { zone: east } } } }`);
  await button("Show plan").click();
  await carryOut("1 to create", "add platform");

  await button("Remove east").click();
  await shows(dialog().getByRole("alert"), "shop/web[0] uses platform/east[0]");
  await button("Plan to move its users").click();
  await carryOut("affects shop", "remove platform");
  await button("platform/spare[0]").click();
  await shows(panel(), /shop\/web\[0].*shop\/web\[1]/s);
});

test("a failed match is drawn as a funnel, and stores nothing", async () => {
  await run("template", "add", "shop.yaml");
  await signIn("catalog");
  await button("Deploy").click();
  await page.getByLabel("cpus").fill("64");
  await button("Show plan").click();
  const stages = page.getByRole("list", { name: "Candidates left after each test" }).first().getByRole("listitem");
  await shows(stages.first(), /Host.*3 left/s);
  await shows(stages.filter({ hasText: "zone" }), /2 left\s+1 fell/);
  await shows(stages.filter({ hasText: "cpus" }), /0 left\s+2 fell/);
  expect(await run("query", '{ service(name: "shop") { name } }')).toContain("null");
});

test("a change made elsewhere appears, with capacity, impact and history", async () => {
  await signIn("topology", "instance=platform/east[0]");
  await button("platform/east ×2").waitFor();
  await run("deploy", "shop", "shop.yaml", "-i", "cpus=3");
  await button("shop/web ×2").waitFor();
  await shows(page.getByRole("meter", { name: "compute.cpus" }), "3 of 8");

  await link("Impact").click();
  await page.getByText("1 instance affected by platform/east[0]").waitFor();
  await shows(page.locator(".box.lit", { hasText: "web" }), "1 of 2");
  await shows(page.locator(".box.dim"), "west[0]");

  await button("History").click();
  await page.locator("input[type=range]:not([max='0'])").press("Home");
  await button("shop/web ×2").waitFor({ state: "detached" });
  await button("Back to now").click();
  await button("shop/web ×2").waitFor();
});

test("a run's log is live and is text, and the run can be cancelled and resumed", async () => {
  const markup = "<b>bold</b>";
  server.control("hold", true);
  await run("deploy", "shop", "shop.yaml", "-i", "cpus=1", "-i", `greeting=${markup}`, "--no-wait");
  await signIn("runs");
  await shows(page.getByRole("log"), `${markup} from shop/web[1]`);
  await button("shop/web[0] start, running").waitFor();

  await button("Cancel run").click();
  await dialog().getByRole("button", { name: "Cancel run" }).click();
  await button("Resume").click();
  server.control("hold", false);
  await button("Apply").click();
  await button("shop/web[0] start, succeeded").waitFor();
});

test("search narrows the graph and the table, by keyboard", async () => {
  await signIn("topology");
  await button("platform/west[0]").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("WEST");
  await shows(page.getByRole("navigation", { name: "Matches" }), /1 found.*platform\/west\[0]/s);

  await link("instances").click();
  await shows(page.locator("footer"), "3 instances");
  await page.getByLabel("Node filter").fill("$equal: [ { $get_property: [ SELF, zone ] }, east ]");
  await page.keyboard.press("Enter");
  await shows(page.locator("footer"), "2 instances");
});

test("a wrong token is refused, and one that may only read is offered no change", async () => {
  await signIn("topology", "service=platform", "wrong");
  await shows(page.getByRole("alert"), "token");
  const made = await run("query", `mutation { createToken(name: "${env}", role: READ) { secret } }`);
  await signIn("topology", "service=platform", /"secret": ?"([^"]+)"/.exec(made)?.[1]);
  await shows(page.getByRole("banner"), "· read");
  await shows(page.getByRole("complementary", { name: "Service platform" }), "3 instances");
  expect(await button("Undeploy").count()).toBe(0);
});

test("the explorer is loaded when it is opened, and runs a query", async () => {
  const loaded: string[] = [];
  page.on("request", (request) => loaded.push(request.url()));
  await signIn("topology");
  await button("platform/west[0]").waitFor();
  expect(loaded.filter((url) => url.includes("Explorer"))).toEqual([]);
  await page.keyboard.press("5");
  await page.locator(".CodeMirror", { hasText: "totalCount" }).waitFor();
  await page.getByRole("button", { name: /Execute query/ }).click();
  await shows(page.getByRole("region", { name: "Result Window" }), "platform/east[0]");
});
