import { useAnswer } from "./cache";
import { graphql } from "./generated";

export const Viewer = graphql(`
  query Viewer {
    viewer {
      name
      role
      version
    }
  }
`);

export function useViewer() {
  return useAnswer(Viewer, {}, { fixed: true }).data?.viewer;
}

/** Whether to offer changes. The server has the last word. */
export function useMayChange(): boolean {
  const role = useViewer()?.role;
  return role === "OPERATE" || role === "ADMIN";
}
