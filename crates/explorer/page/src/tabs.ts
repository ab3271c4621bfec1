// The tabs, which the arrow keys move between.

import { byId } from "./dom";

export class Tabs {
  private readonly tabs = [...document.querySelectorAll<HTMLElement>("[role=tab]")];
  private index = 0;

  constructor(onChange: () => void) {
    const choose = (index: number): void => {
      this.index = (index + this.tabs.length) % this.tabs.length;
      this.update();
      this.tabs[this.index]?.focus();
      onChange();
    };
    this.tabs.forEach((tab, index) => {
      const targets: Record<string, number> = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 };
      tab.addEventListener("click", () => choose(index));
      tab.addEventListener("keydown", ({ key }) => {
        const target = targets[key];
        if (target !== undefined) {
          choose(target);
        }
      });
    });
    this.update();
  }

  /** The id of the panel that is shown. */
  get current(): string {
    return this.tabs[this.index]?.getAttribute("aria-controls") ?? "";
  }

  private update(): void {
    this.tabs.forEach((tab, index) => {
      const isChosen = index === this.index;
      tab.setAttribute("aria-selected", String(isChosen));
      tab.tabIndex = isChosen ? 0 : -1;
      byId(tab.getAttribute("aria-controls") ?? "").hidden = !isChosen;
    });
  }
}
