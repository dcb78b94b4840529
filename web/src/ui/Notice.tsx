// What stands in for an answer that is missing, empty or an error. Each says what to do next.
import type { UseQueryResult } from "@tanstack/react-query";
import { LoaderCircle } from "lucide-react";
import { Component, type ReactNode } from "react";
import { ApiError } from "../api/client";

export function Loading() {
  return (
    <div className="empty" role="status">
      <LoaderCircle className="mark busy" aria-label="Loading" />
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

const advice: Record<string, string> = {
  FORBIDDEN: "Choose another environment, or sign in with a token that may do this.",
  UNAVAILABLE: "The server cannot reach its database. It recovers by itself once that is back.",
  RATE_LIMITED: "Wait a moment, then try again.",
  CURSOR_EXPIRED: "That moment is older than the history that is kept. Choose a later one.",
};

export function Failure({ error, retry }: { error: Error; retry?: () => void }) {
  const answered = error instanceof ApiError;
  const next = answered
    ? advice[error.extensions.code ?? ""]
    : "Check that `inventory serve` is running and can be reached.";
  return (
    <div className="notice bad" role="alert">
      <p className={error.message.includes("\n") ? "message value" : "message"}>
        {answered ? error.message : "The server did not answer."}
      </p>
      {next && <p>{next}</p>}
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

/** Shows an answer once there is one. The last answer stays while the server is away. */
export function Answered<Data>({
  query,
  children,
}: {
  query: Pick<UseQueryResult<Data>, "data" | "error"> & { refetch: () => void };
  children: (data: Data) => ReactNode;
}) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failure error={query.error} retry={() => query.refetch()} /> : <Loading />;
}

/** Keeps a view that breaks from blanking the page. */
export class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <Empty title="This view could not be shown">
        <p>{String(this.state.error)}</p>
        <button onClick={() => location.reload()}>Reload</button>
      </Empty>
    );
  }
}
