import { Braces, Keyboard, LibraryBig, List, LogOut, Moon, Network, Play, Sun, type LucideIcon } from "lucide-react";
import { useAnswer } from "./api/cache";
import { graphql } from "./api/generated";
import { useLive } from "./api/live";
import { signOut } from "./api/token";
import { useViewer } from "./api/viewer";
import logo from "./logo.svg";
import { go, linkTo, useRoute, views, type View } from "./route";
import { Dialog, useDialog } from "./ui/Dialog";
import { useKeys } from "./ui/keys";
import { setTheme, useTheme } from "./ui/theme";

const Environments = graphql(`
  query Environments {
    environments
  }
`);

const icons: Record<View, LucideIcon> = {
  topology: Network,
  instances: List,
  runs: Play,
  catalog: LibraryBig,
  explorer: Braces,
};

export function Header() {
  const route = useRoute();
  const live = useLive();
  const viewer = useViewer();
  const dialog = useDialog();
  const other = useTheme() === "dark" ? "light" : "dark";
  const environments = useAnswer(Environments, {}).data?.environments ?? [];
  const showKeys = () => dialog.open(<Keys />);
  useKeys({
    ...Object.fromEntries(views.map((view, i) => [i + 1, () => go({ view })])),
    "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
    "?": showKeys,
  });
  return (
    <header className="top">
      <a className="brand" href={linkTo({ view: "topology" })}>
        <img src={logo} alt="" /> inventory
      </a>
      <select
        aria-label="Environment"
        value={route.env}
        onChange={(event) => go({ view: route.view, env: event.target.value })}
      >
        {[...new Set([...environments, route.env])].sort().map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <nav>
        {views.map((view) => {
          const Icon = icons[view];
          return (
            <a key={view} href={linkTo({ view })} aria-current={view === route.view ? "page" : undefined}>
              <Icon /> {view}
            </a>
          );
        })}
      </nav>
      <span className={`live ${live ? "good" : "warn"}`} role="status">
        {live ? "Live" : "Reconnecting…"}
      </span>
      {viewer && (
        <span className="muted who" title={`Server ${viewer.version}`}>
          {[...new Set([viewer.name, viewer.role.toLowerCase()])].join(" · ")}
        </span>
      )}
      <button className="icon" title="Keyboard shortcuts" onClick={showKeys}>
        <Keyboard />
      </button>
      <button className="icon" title={`Use the ${other} theme`} onClick={() => setTheme(other)}>
        {other === "dark" ? <Moon /> : <Sun />}
      </button>
      <button className="icon" title="Sign out" onClick={signOut}>
        <LogOut />
      </button>
    </header>
  );
}

function Keys() {
  const keys = [
    ["1 … 5", "Topology, instances, runs, catalog, explorer"],
    ["/", "Search"],
    ["Tab, Enter", "Move among the boxes of the graph, and open one"],
    ["F", "Fit the graph to the window"],
    ["H", "Show or leave history; the arrow keys then step through it"],
    ["Esc", "Close a dialog or the selected instance"],
  ];
  return (
    <Dialog title="Keyboard shortcuts">
      <dl className="pairs">
        {keys.map(([key, meaning]) => (
          <div key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
