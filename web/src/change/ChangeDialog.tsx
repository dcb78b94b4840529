// Every change goes the same way: a form if it needs one, then its plan, and only then is it applied.
import { useMutation } from "@tanstack/react-query";
import { useEffect, type MouseEvent, type ReactNode } from "react";
import { ApiError } from "../api/client";
import type { ChangeFragment } from "../api/generated/graphql";
import { refresh } from "../api/live";
import { useMayChange } from "../api/viewer";
import { currentRoute, go } from "../route";
import { Dialog, useDialog } from "../ui/Dialog";
import { onSubmit } from "../ui/form";
import { Loading } from "../ui/Notice";
import { destroys, Plan } from "./Plan";
import { Refusal } from "./Refusal";
import { applyPlan, type Offer, type Request } from "./requests";

interface Props {
  title: string;
  about?: string;
  /** Makes the request from the form's fields. */
  request: (form: FormData) => Request | Promise<Request>;
  /** The fields. With none, the plan is made at once. */
  children?: ReactNode;
}

interface Planned {
  request: Request;
  evict: boolean;
  change: ChangeFragment;
}

export function ChangeDialog({ title, about, request: requestOf, children }: Props) {
  const dialog = useDialog();
  const planning = useMutation({
    async mutationFn({ form, evict }: { form: FormData; evict: boolean }): Promise<Planned> {
      const request = await requestOf(form);
      // Pressing Apply under the plan is the consent.
      const { change } = await request.send({ dryRun: true, options: { save: true, consent: true, evict } });
      return { request, evict, change };
    },
  });
  const applying = useMutation({
    async mutationFn({ request, evict, change: { savedPlan } }: Planned) {
      const options = { consent: true, evict, idempotencyKey: savedPlan };
      const { change } = await (savedPlan ? applyPlan(savedPlan, options) : request.send({ dryRun: false, options }));
      dialog.close();
      showRun(request.service, change.run?.id);
    },
  });
  const plan = (form: FormData, evict = false) => {
    applying.reset();
    planning.mutate({ form, evict });
  };
  useEffect(() => {
    if (!children) plan(new FormData());
  }, []);

  const { data: planned, variables: last } = planning;
  const error = planning.error ?? applying.error;
  const inUse = error instanceof ApiError && error.extensions.code === "IN_USE" && !last?.evict;
  return (
    <Dialog title={title}>
      <form
        onSubmit={onSubmit((form) =>
          planned && !error ? applying.mutate(planned) : plan(form, last?.evict && !children),
        )}
      >
        <div className="body stack">
          {about && <p className="muted">{about}</p>}
          {children && (
            <fieldset className="stack" hidden={planned !== undefined} disabled={planning.isPending}>
              {children}
            </fieldset>
          )}
          {planning.isPending && <Loading />}
          {planned && !error && <Plan change={planned.change} />}
          {error && <Refusal error={error} />}
        </div>
        <footer className="actions">
          {planned && children && (
            <button
              type="button"
              onClick={() => {
                planning.reset();
                applying.reset();
              }}
            >
              Back
            </button>
          )}
          {inUse && last && (
            <button type="button" onClick={() => plan(last.form, true)}>
              Plan to move its users
            </button>
          )}
          <button type="button" onClick={dialog.close}>
            Cancel
          </button>
          {planned && !error ? (
            <button
              key="apply"
              onClick={ignoreDoubleClick}
              className={destroys(planned.change) ? "danger" : "primary"}
              disabled={applying.isPending}
            >
              Apply
            </button>
          ) : (
            <button key="plan" className="primary" disabled={planning.isPending}>
              {error ? "Plan again" : "Show plan"}
            </button>
          )}
        </footer>
      </form>
    </Dialog>
  );
}

/** A plan can arrive between the two clicks on "Show plan", and the second must not apply it unread. */
function ignoreDoubleClick(event: MouseEvent) {
  if (event.detail > 1) event.preventDefault();
}

/** Stays on the graph, to watch it change, or in the list of runs. */
function showRun(service: string, run?: string) {
  const { view } = currentRoute();
  go(view === "topology" || view === "runs" ? { run } : { view: "topology", service, run });
  void refresh();
}

type ButtonProps = { children: string; label?: string; primary?: boolean } & (
  { change: Offer } | { dialog: ReactNode }
);

/** Opens a change's dialog. It is not shown to a token that may only read. */
export function ChangeButton(props: ButtonProps) {
  const { open } = useDialog();
  if (!useMayChange()) return null;
  const dialog =
    "change" in props ? (
      <ChangeDialog title={props.change.title} about={props.change.about} request={() => props.change} />
    ) : (
      props.dialog
    );
  return (
    <button className={props.primary ? "primary" : undefined} aria-label={props.label} onClick={() => open(dialog)}>
      {props.children}
    </button>
  );
}
