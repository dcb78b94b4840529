// GraphiQL, which is loaded only when its view is opened.
import { GraphiQL, type GraphiQLProps } from "graphiql";
import "graphiql/style.css";
import { post, socket } from "../api/client";
import { useTheme } from "../ui/theme";

const example = `# Ctrl-Space completes, and Ctrl-Enter runs.
# Mutations here take effect at once.
{
  instances(where: { state: STARTED }, first: 20) {
    totalCount
    nodes {
      address
      type
      outgoing {
        nodes {
          requirement
          target {
            address
          }
        }
      }
    }
  }
}
`;

const fetcher: GraphiQLProps["fetcher"] = (request, options) => {
  const subscribes = options?.documentAST?.definitions.some(
    (definition) =>
      definition.kind === "OperationDefinition" &&
      definition.operation === "subscription" &&
      (!request.operationName || definition.name?.value === request.operationName),
  );
  // GraphiQL only prints errors, but types them as instances of a class.
  return (subscribes ? socket().iterate(request) : post(request)) as ReturnType<typeof fetcher>;
};

export default function Explorer() {
  return (
    <main className="explorer">
      {/* Variables may hold secrets, so nothing that is typed here outlives the tab. */}
      <GraphiQL
        fetcher={fetcher}
        defaultQuery={example}
        forcedTheme={useTheme()}
        isHeadersEditorEnabled={false}
        storage={sessionStorage}
      />
    </main>
  );
}
