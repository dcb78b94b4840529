import { ApiError, type Diagnostic } from "../api/client";
import { Failure } from "../ui/Notice";
import { Rest } from "../ui/Values";
import { Funnel } from "./Funnel";

const maxShown = 20;

/** Why the server refused: the funnels of a failed match, the mistakes in a template, or else its message. */
export function Refusal({ error }: { error: Error }) {
  const { explanations = [], diagnostics = [] } = error instanceof ApiError ? error.extensions : {};
  const parts = [
    ...explanations.map((explanation, i) => <Funnel key={`funnel ${i}`} of={explanation} />),
    ...diagnostics.map((diagnostic, i) => <Mistake key={`mistake ${i}`} of={diagnostic} />),
  ];
  if (parts.length === 0) return <Failure error={error} />;
  return (
    <div className="stack" role="alert" ref={scrollTo}>
      {parts.slice(0, maxShown)}
      <Rest shown={maxShown} total={parts.length} />
    </div>
  );
}

const scrollTo = (element: HTMLElement | null) => void element?.scrollIntoView({ block: "nearest" });

function Mistake({ of: { severity, file, line, column, message, suggestion, source } }: { of: Diagnostic }) {
  return (
    <div className={`notice ${severity === "warning" ? "warn" : "bad"}`}>
      {file && <strong className="value">{[file, line, column].filter(Boolean).join(":")}</strong>}
      <p className="message">
        {message}
        {suggestion && `; did you mean “${suggestion}”?`}
      </p>
      {source && <pre>{`${source}\n${column && column <= source.length ? "^".padStart(column) : ""}`}</pre>}
    </div>
  );
}
