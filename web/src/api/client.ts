// Requests to the GraphQL API of the environment in the route.
import { createClient, type Client } from "graphql-ws";
import { currentRoute } from "../route";
import type { ExplanationFragment, TypedDocumentString } from "./generated/graphql";
import { signOut, storedToken } from "./token";

/** One mistake in a template. */
export interface Diagnostic {
  severity: string;
  message: string;
  file?: string;
  line?: number;
  column?: number;
  source?: string;
  suggestion?: string;
}

interface Extensions {
  code?: string;
  diagnostics?: Diagnostic[];
  explanations?: ExplanationFragment[];
}

/** An error that the server answered with. Any other means that it did not answer. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly extensions: Extensions = {},
  ) {
    super(message);
  }
}

interface Answer<Data> {
  data?: Data | null;
  errors?: readonly { message: string; extensions?: Extensions }[];
}

function endpoint(): URL {
  return new URL(`graphql/${encodeURIComponent(currentRoute().env)}`, document.baseURI);
}

/** Sends a request and returns its answer as it is. A token that the server no longer takes signs out. */
export async function post<Data>(request: object, token = storedToken(), signal?: AbortSignal): Promise<Answer<Data>> {
  const reply = await fetch(endpoint(), {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${token}` },
    body: JSON.stringify(request),
    signal,
  });
  if (reply.status === 401) signOut();
  if (!reply.headers.get("Content-Type")?.includes("json")) {
    throw new ApiError(`The server answered ${reply.status}: ${(await reply.text()).slice(0, 300)}`);
  }
  return reply.json();
}

export function dataOf<Data>({ data, errors }: Answer<Data>): Data {
  const [error] = errors ?? [];
  if (error || !data) throw new ApiError(error?.message ?? "The server's answer is empty.", error?.extensions);
  return data;
}

export async function ask<Data, Variables>(
  document: TypedDocumentString<Data, Variables>,
  variables: Variables,
  signal?: AbortSignal,
): Promise<Data> {
  return dataOf(await post<Data>({ query: String(document), variables }, storedToken(), signal));
}

/** A socket that opens when something subscribes, and closes after the last. */
export function socket(): Client {
  return createClient({
    url: endpoint().href.replace(/^http/, "ws"),
    connectionParams: { Authorization: `Bearer ${storedToken()}` },
    retryAttempts: 0,
  });
}

/** Hands on each item of a subscription until it ends or is aborted. */
export function follow<Data, Variables extends Record<string, unknown>>(
  document: TypedDocumentString<Data, Variables>,
  variables: Variables,
  signal: AbortSignal,
  next: (data: Data) => void,
): Promise<void> {
  return new Promise((complete, error) => {
    signal.throwIfAborted();
    const stop = socket().subscribe<Data>(
      { query: String(document), variables },
      { next: (answer) => (answer.errors || !answer.data ? error(answer.errors) : next(answer.data)), error, complete },
    );
    signal.addEventListener("abort", stop, { once: true });
  });
}
