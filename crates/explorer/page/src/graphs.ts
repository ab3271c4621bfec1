// The control-flow graphs, before and after structuring.

import { Compiler } from "./compiler";
import { byId, element } from "./dom";
import type { Settings, Shader } from "./protocol";
import { Client } from "./workers";

class Drawing {
  private readonly layout = new Client<string, string>(
    () => new Worker(new URL("./layout.worker.ts", import.meta.url), { type: "module" }),
  );
  private url = "";

  constructor(
    private readonly pane: HTMLElement,
    private readonly description: string,
  ) {}

  async show(graph: string | undefined): Promise<void> {
    URL.revokeObjectURL(this.url);
    if (graph === undefined) {
      this.layout.cancel();
      this.pane.replaceChildren();
      return;
    }
    this.pane.replaceChildren(element("p", "Laying out the graph…"));
    const svg = await this.layout.ask(graph);
    if (svg === null) {
      return;
    }
    // As an image, nothing in the drawing can act on the page.
    this.url = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
    const image = element("img");
    image.src = this.url;
    image.alt = this.description;
    const zoom = element("button", image);
    zoom.title = "Fit to the pane, or show at full size";
    zoom.className = "fitted";
    zoom.addEventListener("click", () => zoom.classList.toggle("fitted"));
    this.pane.replaceChildren(zoom);
  }
}

export class Graphs {
  private readonly compiler = new Compiler("graphs");
  private readonly before = new Drawing(byId("graph-before"), "The graph as lifted");
  private readonly after = new Drawing(byId("graph-after"), "The structured graph");

  async show(shader: Shader, settings: Settings): Promise<void> {
    const outcome = await this.compiler.ask(shader, settings);
    if (outcome !== null) {
      await Promise.all([this.before.show(outcome.value?.before), this.after.show(outcome.value?.after)]);
    }
  }
}
