// Answers are cached for the environment and token in use, and asked for again when the inventory changes.
import { keepPreviousData, QueryClient, useQuery } from "@tanstack/react-query";
import { useRoute } from "../route";
import { ApiError, ask } from "./client";
import type { TypedDocumentString } from "./generated/graphql";
import { useToken } from "./token";

export const cache = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, so the browser's idea of being offline says nothing.
    queries: {
      networkMode: "always",
      gcTime: 30_000,
      retry: (tries, error) => tries < 1 && !(error instanceof ApiError),
    },
    mutations: { networkMode: "always" },
  },
});

interface Options<Data> {
  enabled?: boolean;
  /** The answer cannot change, so it is never asked for again. */
  fixed?: boolean;
  /** Show the last answer while one for other variables is on its way. */
  keep?: boolean;
  /** Ask again after this many milliseconds, for what changes with no event. */
  every?: (data: Data) => number | false;
}

/** The start of every key in the cache. */
export function useScope() {
  return [useToken(), useRoute().env];
}

export function useAnswer<Data, Variables>(
  document: TypedDocumentString<Data, Variables>,
  variables: Variables,
  { enabled, fixed, keep, every }: Options<Data> = {},
) {
  return useQuery<Data>({
    queryKey: [...useScope(), String(document), variables],
    queryFn: ({ signal }) => ask(document, variables, signal),
    enabled,
    staleTime: fixed ? "static" : 0,
    placeholderData: keep ? keepPreviousData : undefined,
    refetchInterval: ({ state }) => (every && state.data ? every(state.data) : false),
  });
}
