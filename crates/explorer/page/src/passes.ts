// The IR after each pass, as a difference from the pass before.

import { unifiedMergeView } from "@codemirror/merge";
import { CodeView } from "./code-view";
import { Compiler } from "./compiler";
import { byId } from "./dom";
import { assembly } from "./languages";
import type { Settings, Shader, Snapshot } from "./protocol";

/** After this long, the comparison of two large texts settles for a coarser difference. */
const DIFFERENCE_MILLISECONDS = 150;

export class Passes {
  private readonly compiler = new Compiler("passes");
  private readonly list = byId<HTMLSelectElement>("pass-list");
  private readonly view = new CodeView(byId("pass-view"), "IR", assembly);
  private snapshots: Snapshot[] = [];

  constructor() {
    this.list.addEventListener("change", () => this.showChosen());
  }

  async show(shader: Shader, settings: Settings): Promise<void> {
    const outcome = await this.compiler.ask(shader, settings);
    if (outcome === null) {
      return;
    }
    this.snapshots = outcome.value ?? [];
    this.list.replaceChildren(...this.snapshots.map(({ pass }, index) => new Option(`${index} ${pass}`)));
    this.list.selectedIndex = 0;
    this.showChosen();
  }

  private showChosen(): void {
    const text = this.snapshots[this.list.selectedIndex]?.text ?? "";
    const original = this.snapshots[this.list.selectedIndex - 1]?.text;
    if (original === undefined) {
      this.view.show(text, []);
      return;
    }
    const diffConfig = { scanLimit: 5000, timeout: DIFFERENCE_MILLISECONDS };
    this.view.show(text, unifiedMergeView({ original, mergeControls: false, collapseUnchanged: {}, diffConfig }));
  }
}
