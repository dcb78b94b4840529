import { QueryObserver } from "@tanstack/react-query";
import { expect, test, vi } from "vitest";
import { cache } from "./cache";
import { refresh } from "./live";

test("a change is shown soon after an answer that took a minute", async () => {
  vi.useFakeTimers();
  vi.stubGlobal("document", { hidden: false });
  const queryFn = vi.fn(async () => "changed");
  queryFn.mockImplementationOnce(() => new Promise((answer) => setTimeout(answer, 60_000, "late")));
  const shown = new QueryObserver(cache, { queryKey: ["shown"], queryFn, initialData: "first", refetchOnMount: false });
  shown.subscribe(() => {});

  void refresh();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(shown.getCurrentResult().data).toBe("late");
  void refresh();
  await vi.advanceTimersByTimeAsync(5000);
  expect(shown.getCurrentResult().data).toBe("changed");
});
