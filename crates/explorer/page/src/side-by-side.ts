// The listing beside the GLSL. The cursor's line in one marks its lines in the other.

import { CodeView } from "./code-view";
import { byId } from "./dom";
import { assembly, glsl } from "./languages";
import type { Code, Link } from "./protocol";

export class SideBySide {
  private links: Link[] = [];
  private readonly views: Record<keyof Link, CodeView> = {
    listing: new CodeView(byId("listing-view"), "Listing", assembly, (line) => this.follow("listing", line, "glsl")),
    glsl: new CodeView(byId("glsl-view"), "GLSL", glsl, (line) => this.follow("glsl", line, "listing")),
  };

  show(code: Code): void {
    this.links = code.glsl.value?.links ?? [];
    this.views.listing.show(code.listing.value ?? "");
    this.views.glsl.show(code.glsl.value?.text ?? "");
    const failedLine = (code.spirv.failure ?? code.glsl.failure)?.line;
    if (typeof failedLine === "number") {
      this.views.listing.mark([failedLine], "failed");
    }
  }

  private follow(from: keyof Link, line: number, to: keyof Link): void {
    // Without GLSL there is nothing to follow, and the mark of the error stays.
    if (this.links.length === 0) {
      return;
    }
    const partners = this.links.filter((link) => link[from] === line).map((link) => link[to]);
    this.views[from].mark([], "linked");
    this.views[to].mark([...new Set(partners)], "linked");
  }
}
