import { lazy, Suspense, type ReactNode } from "react";
import { useToken } from "./api/token";
import { CatalogView } from "./catalog/CatalogView";
import { Header } from "./Header";
import { InstancesView } from "./instances/InstancesView";
import { useRoute, type View } from "./route";
import { RunsView } from "./runs/RunsView";
import { SignIn } from "./SignIn";
import { TopologyView } from "./topology/TopologyView";
import { DialogHost } from "./ui/Dialog";
import { Boundary, Loading } from "./ui/Notice";

const Explorer = lazy(() => import("./explorer/Explorer"));

const pages: Record<View, ReactNode> = {
  topology: <TopologyView />,
  instances: <InstancesView />,
  runs: <RunsView />,
  catalog: <CatalogView />,
  explorer: <Explorer />,
};

export function App() {
  const token = useToken();
  const { view, env } = useRoute();
  if (!token) return <SignIn />;
  return (
    <DialogHost key={`${token} ${env}`}>
      <title>{`${view} · ${env} · inventory`}</title>
      <Header />
      <Boundary key={view}>
        <Suspense fallback={<Loading />}>{pages[view]}</Suspense>
      </Boundary>
    </DialogHost>
  );
}
