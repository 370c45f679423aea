import type { ReactNode } from "react";
import { webAddress } from "./address";
import { openLink } from "./host";

/** A link that the host opens. With any address but a web one, it is text. */
export function Anchor({ href, onPress, children }: { href: unknown; onPress?: () => void; children: ReactNode }) {
  if (!webAddress(href)) return <span>{children}</span>;
  return (
    <a
      className="link"
      href={href}
      title={href}
      rel="noreferrer"
      onClick={(event) => {
        event.preventDefault();
        onPress?.();
        openLink(href);
      }}
    >
      {children}
    </a>
  );
}
