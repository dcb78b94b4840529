import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useAnswer } from "../api/cache";
import { ask } from "../api/client";
import { graphql } from "../api/generated";
import type { RunDetailQuery, StepFragment } from "../api/generated/graphql";
import { refresh } from "../api/live";
import { ChangeButton } from "../change/ChangeDialog";
import { PlanDifferences } from "../change/Plan";
import { resume } from "../change/requests";
import { linkTo } from "../route";
import { Dialog, useDialog } from "../ui/Dialog";
import { duration, moment } from "../ui/format";
import { Answered, Empty, Failure } from "../ui/Notice";
import { Badge } from "../ui/Status";
import { Section, Values } from "../ui/Values";
import { Logs } from "./Logs";
import { Progress } from "./RunBanner";
import { isUnderWay, titleOf } from "./RunLink";
import { Timeline } from "./Timeline";

const Detail = graphql(`
  query RunDetail($id: ID!) {
    run(id: $id) {
      ...RunSummary
      actor
      startedAt
      finishedAt
      error
      outputs
      progress {
        total
        done
        running
        failed
      }
      steps(operationsOnly: true, first: 1000) {
        ...Step
      }
      failed: steps(state: FAILED, first: 20) {
        ...Step
      }
      plan {
        summary {
          count
        }
        differences(first: 50) {
          ...Difference
        }
      }
    }
  }
`);

const CancelRun = graphql(`
  mutation CancelRun($id: ID!) {
    cancelRun(id: $id) {
      id
    }
  }
`);

export function RunDetail({ id }: { id: string }) {
  const query = useAnswer(Detail, { id }, { every: ({ run }) => isUnderWay(run) && 1000 });
  return (
    <section className="page">
      <Answered query={query}>
        {({ run }) =>
          run ? (
            <Details run={run} />
          ) : (
            <Empty title="This environment has no such run">It may be older than the history that is kept.</Empty>
          )
        }
      </Answered>
    </section>
  );
}

function Details({ run }: { run: NonNullable<RunDetailQuery["run"]> }) {
  const [step, setStep] = useState<StepFragment>();
  const { plan, startedAt, finishedAt } = run;
  // A run that was refused when its turn came has no steps to go on with.
  const resumable = (run.state === "FAILED" || run.state === "CANCELLED") && run.progress.done < run.progress.total;
  // Of a very long run only the first steps are drawn, and those that failed.
  const steps = [
    ...run.steps,
    ...run.failed.filter((failed) => !run.steps.some(({ index }) => index === failed.index)),
  ];
  return (
    <>
      <header>
        <div className="row">
          <h1 className="grow">{titleOf(run)}</h1>
          <a className="button" href={linkTo({ view: "topology", service: run.service })}>
            Topology
          </a>
          {isUnderWay(run) && <ChangeButton dialog={<Cancel id={run.id} />}>Cancel run</ChangeButton>}
          {resumable && (
            <ChangeButton primary change={resume(run.service)}>
              Resume
            </ChangeButton>
          )}
        </div>
        <p className="muted">
          <Badge state={run.state} /> by {run.actor} at {moment(run.createdAt)}
          {startedAt && finishedAt && `, in ${duration(Date.parse(finishedAt) - Date.parse(startedAt))}`}
        </p>
        <Progress of={run.progress} />
      </header>
      {run.error && (
        <p className="notice bad message value" role="alert">
          {run.error}
        </p>
      )}
      <Values title="Outputs" of={run.outputs} />
      {steps.length > 0 ? (
        <>
          <Section title="Timeline">
            <Timeline steps={steps} underWay={isUnderWay(run)} chosen={step?.index} choose={setStep} />
            {run.steps.length === 1000 && (
              <p className="muted rest">The first 1,000 operations are drawn, and those that failed.</p>
            )}
          </Section>
          <Section title={step ? `Log of ${step.address} ${step.name}` : "Log"}>
            {step && (
              <p>
                <button onClick={() => setStep(undefined)}>Show all steps</button>
              </p>
            )}
            <Logs key={step?.index} run={run.id} step={step?.index} underWay={isUnderWay(run)} />
          </Section>
        </>
      ) : (
        <p className="muted">
          {run.state === "QUEUED" ? "It waits for the service's earlier runs." : "It has no operation to run."}
        </p>
      )}
      {plan && plan.differences.length > 0 && (
        <Section title="Plan">
          <PlanDifferences of={plan} />
        </Section>
      )}
    </>
  );
}

function Cancel({ id }: { id: string }) {
  const { close } = useDialog();
  const cancelling = useMutation({
    mutationFn: () => ask(CancelRun, { id }),
    onSuccess() {
      close();
      void refresh();
    },
  });
  return (
    <Dialog title="Cancel this run?">
      <div className="body stack">
        <p>Steps in flight are ended, and no others start. Nothing is undone, and the run can be resumed.</p>
        {cancelling.error && <Failure error={cancelling.error} />}
      </div>
      <footer className="actions">
        <button onClick={close}>Let it run</button>
        <button className="danger" disabled={cancelling.isPending} onClick={() => cancelling.mutate()}>
          Cancel run
        </button>
      </footer>
    </Dialog>
  );
}
