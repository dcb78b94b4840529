// A real `inventory serve` and a real Chromium, for the browser tests.
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const binary = resolve(import.meta.dirname, "../../bin/inventory");

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** Starts a server on the built-in Neo4j, or on NEO4J_URI if that is set. */
export async function startServer() {
  const dir = mkdtempSync(join(tmpdir(), "inventory-console-"));
  const control = join(dir, "control");
  mkdirSync(control);
  for (const name of ["types.yaml", "platform.yaml", "shop.yaml", "step.sh"]) {
    writeFileSync(
      join(dir, name),
      readFileSync(join(import.meta.dirname, name), "utf8").replaceAll("@CONTROL@", control),
    );
  }
  const listen = `127.0.0.1:${await freePort()}`;
  const [url, token] = [`http://${listen}`, randomUUID()];
  const external = process.env.NEO4J_URI ? ["--neo4j-uri", process.env.NEO4J_URI] : [];
  const child = spawn(
    binary,
    ["serve", "--data", join(dir, "data"), "--listen", listen, "--sandbox-write", control, ...external],
    {
      env: { ...process.env, INVENTORY_ADMIN_TOKEN: token, XDG_CONFIG_HOME: dir },
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  const ended = once(child, "close");
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  while (!(await fetch(`${url}/readyz`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null) throw new Error(`the server ended:\n${log}`);
    await setTimeout(100);
  }
  return {
    url,
    token,
    dir,
    /** Runs a command in an environment. */
    async run(env: string, ...args: string[]) {
      const settings = { INVENTORY_URL: url, INVENTORY_TOKEN: token, INVENTORY_ENV: env };
      return (await promisify(execFile)(binary, args, { cwd: dir, env: { ...process.env, ...settings } })).stdout;
    },
    /** Makes every operation wait or fail, or lets them go on. */
    control: (order: "hold" | "fail", given: boolean) =>
      given ? writeFileSync(join(control, order), "") : rmSync(join(control, order), { force: true }),
    async stop() {
      child.kill();
      await ended;
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

/** Launches the browser in CHROMIUM, or the first Chromium on PATH. */
export function launchBrowser() {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((dir) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("install Chromium, or set CHROMIUM to its path");
  return chromium.launch({ executablePath });
}
