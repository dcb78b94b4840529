import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { cache } from "./api/cache";
import { App } from "./App";
import { takeTokenFromLink } from "./api/token";
import "@xyflow/react/dist/base.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/topology.css";
import "./styles/change.css";
import "./styles/runs.css";

takeTokenFromLink();
addEventListener("hashchange", takeTokenFromLink);

createRoot(document.getElementById("root")!).render(
  <QueryClientProvider client={cache}>
    <App />
  </QueryClientProvider>,
);
