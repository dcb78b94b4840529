import { useMutation } from "@tanstack/react-query";
import { FileCode } from "lucide-react";
import { useState } from "react";
import { useAnswer } from "../api/cache";
import { ask } from "../api/client";
import { graphql } from "../api/generated";
import { refresh } from "../api/live";
import { ChangeButton } from "../change/ChangeDialog";
import { Refusal } from "../change/Refusal";
import { useUpload } from "../change/Upload";
import { go, linkTo, useRoute } from "../route";
import { Dialog, useDialog } from "../ui/Dialog";
import { onSubmit } from "../ui/form";
import { moment } from "../ui/format";
import { Answered, Empty } from "../ui/Notice";
import { SearchBox } from "../ui/Search";
import { Rest } from "../ui/Values";
import { TemplateDetail } from "./TemplateDetail";

const Catalog = graphql(`
  query Catalog {
    templates(first: 1000) {
      totalCount
      nodes {
        id
        name
        version
        addedAt
      }
    }
  }
`);

const UploadTemplate = graphql(`
  mutation UploadTemplate($entry: String!, $files: [FileInput!]!) {
    uploadTemplate(entry: $entry, files: $files) {
      id
    }
  }
`);

export function CatalogView() {
  const { template } = useRoute();
  const [search, setSearch] = useState("");
  const query = useAnswer(Catalog, {});
  const add = <ChangeButton dialog={<AddTemplate />}>Add a template</ChangeButton>;
  return (
    <Answered query={query}>
      {({ templates: { nodes, totalCount } }) => {
        const chosen = template ?? nodes[0]?.id;
        if (!chosen) {
          return (
            <Empty title="The catalog is empty">
              <p>
                Add a template here, or run <code>inventory template add FILE</code>.
              </p>
              {add}
            </Empty>
          );
        }
        return (
          <main className="split">
            <aside className="side">
              <search className="filters">
                <SearchBox label="Search templates" value={search} set={setSearch} />
                {add}
              </search>
              <nav className="list" aria-label="Templates">
                {nodes
                  .filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()))
                  .map(({ id, name, version, addedAt }) => (
                    <a key={id} href={linkTo({ template: id })} aria-current={id === chosen}>
                      <FileCode />{" "}
                      <span className="grow">
                        {name} <span className="muted">{version}</span>
                      </span>
                      <small>{addedAt && moment(addedAt)}</small>
                    </a>
                  ))}
                <Rest shown={nodes.length} total={totalCount} />
              </nav>
            </aside>
            <TemplateDetail id={chosen} />
          </main>
        );
      }}
    </Answered>
  );
}

function AddTemplate() {
  const dialog = useDialog();
  const upload = useUpload("tosca_definitions_version: tosca_2_0\n…");
  const adding = useMutation({
    async mutationFn(form: FormData) {
      const { uploadTemplate } = await ask(UploadTemplate, await upload.read(form));
      dialog.close();
      go({ view: "catalog", template: uploadTemplate.id });
      void refresh();
    },
  });
  return (
    <Dialog title="Add a template">
      <form onSubmit={onSubmit(adding.mutate)}>
        <div className="body stack">
          {upload.fields}
          {adding.error && <Refusal error={adding.error} />}
        </div>
        <footer className="actions">
          <button type="button" onClick={dialog.close}>
            Cancel
          </button>
          <button className="primary" disabled={adding.isPending}>
            Add
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
