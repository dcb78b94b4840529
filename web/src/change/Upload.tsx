// Takes a template from files, from a folder or as typed text.
import { useState } from "react";
import { ApiError } from "../api/client";
import type { FileInput } from "../api/generated/graphql";

const isEntry = (path: string) => /\.(ya?ml|tosca|csar|zip|tgz|tar|tar\.gz)$/i.test(path);

/** A file's path within the folder that was chosen. */
const pathOf = (file: File) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;

/** Version control's files, and others that are hidden, are not sent. */
const isSent = (file: File) => file.name !== "" && !/(^|\/)\./.test(pathOf(file));

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^data:.*?(,|$)/, ""));
    reader.onerror = () => reject(new ApiError(`${file.name} could not be read. If it has changed, choose it again.`));
    reader.readAsDataURL(file);
  });
}

/** The fields of an upload, and the function that reads them from their form. */
export function useUpload(example: string) {
  const [chosen, setChosen] = useState<File[]>([]);
  const choose = (list: FileList | null) => setChosen([...(list ?? [])].filter(isSent));
  const entries = chosen
    .map(pathOf)
    .filter(isEntry)
    .sort((a, b) => a.split("/").length - b.split("/").length || a.localeCompare(b));

  async function read(form: FormData): Promise<{ entry: string; files: FileInput[] }> {
    if (chosen.length === 0)
      return { entry: "main.yaml", files: [{ path: "main.yaml", text: String(form.get("text")) }] };
    const files = await Promise.all(chosen.map(async (file) => ({ path: pathOf(file), base64: await base64Of(file) })));
    return { entry: String(form.get("entry")), files };
  }

  const fields = (
    <>
      <div className="actions">
        <label className="button">
          Choose files
          <input className="unseen" type="file" multiple onChange={(event) => choose(event.target.files)} />
        </label>
        <label className="button">
          Choose a folder
          <input
            className="unseen"
            type="file"
            ref={(input) => void input?.setAttribute("webkitdirectory", "")}
            onChange={(event) => choose(event.target.files)}
          />
        </label>
        <span className="muted">
          {chosen.length > 0 ? `${chosen.length} chosen` : "Include the imports and artifacts."}
        </span>
      </div>
      {chosen.length > 0 ? (
        <label className="field">
          The file to start from
          <select name="entry" required>
            {entries.map((path) => (
              <option key={path}>{path}</option>
            ))}
          </select>
        </label>
      ) : (
        <label className="field">
          Or type it
          <textarea name="text" className="value" rows={12} spellCheck={false} placeholder={example} required />
        </label>
      )}
    </>
  );
  return { fields, read };
}
