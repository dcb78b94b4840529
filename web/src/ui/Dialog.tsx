import { X } from "lucide-react";
import { createContext, use, useEffect, useId, useMemo, useRef, useState, type ReactNode } from "react";

const Host = createContext({ open: (_dialog: ReactNode) => {}, close: () => {} });

/** Holds the open dialog, so that it outlives the button that opened it when the inventory changes. */
export function DialogHost({ children }: { children: ReactNode }) {
  const [dialog, open] = useState<ReactNode>(null);
  const host = useMemo(() => ({ open, close: () => open(null) }), []);
  return (
    <Host value={host}>
      {children}
      {dialog}
    </Host>
  );
}

export const useDialog = () => use(Host);

export function Dialog({ title, onClose, children }: { title: string; onClose?: () => void; children: ReactNode }) {
  const element = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const { close } = useDialog();
  useEffect(() => {
    element.current?.showModal();
    element.current?.querySelector<HTMLElement>("input, select, textarea")?.focus();
  }, []);
  return (
    <dialog ref={element} aria-labelledby={heading} onClose={onClose ?? close}>
      <header className="row">
        <h2 id={heading}>{title}</h2>
        <button className="icon" title="Close" onClick={() => element.current?.close()}>
          <X />
        </button>
      </header>
      {children}
    </dialog>
  );
}
