// Runs Graphviz, which can take long on a large graph.

import { instance } from "@viz-js/viz";
import { serve } from "./workers";

const graphviz = instance();

serve(async (graph: string): Promise<string> => {
  const graphAttributes = { bgcolor: "transparent", fontname: "monospace" };
  const small = { fontsize: 10, fontname: "Courier" };
  return (await graphviz).renderString(graph, {
    format: "svg",
    graphAttributes,
    nodeAttributes: small,
    edgeAttributes: small,
  });
});
