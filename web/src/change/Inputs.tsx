// A form made from a template's inputs. What is typed goes as text, which the server reads by its declared type.
import { useId } from "react";
import { graphql } from "../api/generated";
import type { ParameterFragment as Parameter, TextInput } from "../api/generated/graphql";
import { entries, valueText } from "../ui/format";

graphql(`
  fragment Parameter on Parameter {
    name
    description
    type
    kind
    entryType
    required
    secret
    default
    choices
    units
    validation
  }
`);

const fieldName = (parameter: Parameter) => `input ${parameter.name}`;

/** What a field starts with: the service's value, or else the default. A secret is never shown. */
function initialText(parameter: Parameter, current: unknown): string {
  const value = new Map(entries(current)).get(parameter.name) ?? parameter.default;
  return parameter.secret || value == null ? "" : valueText(value);
}

/** The inputs that the user changed. The rest keep their defaults, or the service's values. */
export function changedInputs(form: FormData, parameters: Parameter[], current?: unknown): TextInput[] {
  return parameters.flatMap((parameter) => {
    const text = String(form.get(fieldName(parameter)) ?? "").replaceAll("\r\n", "\n");
    const unset = text === "" && parameter.kind !== "string";
    return unset || text === initialText(parameter, current) ? [] : [{ name: parameter.name, text }];
  });
}

export function Inputs({ of, current }: { of: Parameter[]; current?: unknown }) {
  return of.map((parameter) => <Field key={parameter.name} parameter={parameter} current={current} />);
}

function Field({ parameter, current }: { parameter: Parameter; current: unknown }) {
  const id = useId();
  const { name, kind, secret, units } = parameter;
  const kept = new Map(entries(current)).has(name);
  const defaultValue = initialText(parameter, current);
  const required = parameter.required && parameter.default == null && !kept;
  const control = { id, name: fieldName(parameter), defaultValue, required, "aria-describedby": `${id}-about` };
  const choices = parameter.choices?.map(valueText) ?? (kind === "boolean" ? ["true", "false"] : undefined);
  const structured = kind === "list" || kind === "map" || /^[[{]|\n/.test(defaultValue);
  const hints = [
    parameter.description,
    units && `Units: ${units.join(", ")}.`,
    structured && "YAML or JSON.",
    ...(choices ? [] : parameter.validation),
  ];
  return (
    <div className="field">
      <span className="row">
        <label htmlFor={id}>{name}</label>
        <small>
          {parameter.type}
          {parameter.entryType && ` of ${parameter.entryType}`}
          {required && ", required"}
        </small>
      </span>
      {secret ? (
        <input {...control} type="password" autoComplete="new-password" placeholder={kept ? "unchanged" : undefined} />
      ) : choices ? (
        <select {...control}>
          {[...new Set([defaultValue, ...choices])].map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : structured ? (
        <textarea {...control} className="value" rows={3} spellCheck={false} />
      ) : (
        <input {...control} type={kind === "integer" ? "number" : "text"} autoComplete="off" spellCheck={false} />
      )}
      <small id={`${id}-about`}>{hints.filter(Boolean).join(" ")}</small>
    </div>
  );
}
