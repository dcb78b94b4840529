// How a requirement was matched, or why it could not be.
import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import type { ExplanationFragment } from "../api/generated/graphql";
import { go } from "../route";
import { Dialog } from "../ui/Dialog";
import { number } from "../ui/format";
import { Answered } from "../ui/Notice";
import { Mark, type State } from "../ui/Status";
import { Section } from "../ui/Values";

graphql(`
  fragment Explanation on Explanation {
    address
    requirement
    met
    waits
    summary
    cypher
    parameters
    funnel {
      test
      fell
      left
    }
    misses {
      address
      test
      found
    }
    winners {
      address
      reason
    }
  }
`);

const Explain = graphql(`
  query Explain($service: String!, $address: String!, $requirement: String!) {
    explain(service: $service, address: $address, requirement: $requirement) {
      ...Explanation
    }
  }
`);

export function Why({ address, requirement }: { address: string; requirement: string }) {
  const query = useAnswer(Explain, { service: address.split("/")[0]!, address, requirement });
  return (
    <Dialog title={`How ${requirement} is matched`} onClose={() => go({ why: undefined })}>
      <div className="body stack">
        <Answered query={query}>
          {({ explain }) =>
            explain.length > 0 ? (
              explain.map((each, i) => <Funnel key={i} of={each} />)
            ) : (
              <p>The template names this target, so there is no search to explain.</p>
            )
          }
        </Answered>
      </div>
    </Dialog>
  );
}

function verdictOf({ met, waits }: ExplanationFragment): [State, string] {
  if (waits) return ["PENDING", "waits for a value"];
  return met ? ["SUCCEEDED", "can be met"] : ["FAILED", "cannot be met"];
}

export function Funnel({ of }: { of: ExplanationFragment }) {
  const [state, verdict] = verdictOf(of);
  const widest = Math.max(1, ...of.funnel.map((stage) => stage.left + stage.fell));
  // By the square root, three candidates of ten thousand still show.
  const width = (count: number) => ({ width: `${100 * Math.sqrt(count / widest)}%` });
  return (
    <article className="card stack" aria-label={`Match of ${of.requirement} for ${of.address}`}>
      <h2 className="title">
        <Mark state={state} /> {of.address}
        {of.requirement && `: ${of.requirement}`} {verdict}
      </h2>
      <p className="message muted">{of.summary}</p>
      <ol className="funnel" aria-label="Candidates left after each test">
        {of.funnel.map(({ test, fell, left }, i) => (
          <li key={i} className={left === 0 && (fell > 0 || i === 0) ? "bad" : "busy"}>
            <span className="value">{test}</span>
            <span className="level">
              <span className="came" style={width(left + fell)} />
              <span className="left" style={width(left)} />
            </span>
            <span className="number">
              <strong>{number(left)} left</strong> {fell > 0 && <small>{number(fell)} fell</small>}
            </span>
          </li>
        ))}
      </ol>
      <Section title="Chosen" count={of.winners.length}>
        <dl className="pairs">
          {of.winners.map(({ address, reason }) => (
            <div key={address}>
              <dt>{address}</dt>
              <dd>{reason}</dd>
            </div>
          ))}
        </dl>
      </Section>
      <Section title="Nearest misses" count={of.misses.length}>
        <dl className="pairs">
          {of.misses.map(({ address, test, found }) => (
            <div key={address}>
              <dt>{address}</dt>
              <dd className="value" title={test}>
                {found || test}
              </dd>
            </div>
          ))}
        </dl>
      </Section>
      {of.cypher && (
        <details>
          <summary className="muted">Cypher</summary>
          <pre>{`${of.cypher}\n\n${JSON.stringify(of.parameters, null, 2)}`}</pre>
        </details>
      )}
    </article>
  );
}
