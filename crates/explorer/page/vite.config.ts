import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  // The page's policy lets it fetch only files of its own, so nothing becomes a data URL.
  build: { outDir: "generated/site", assetsInlineLimit: 0, chunkSizeWarningLimit: 2000 },
  worker: { format: "es" },
  preview: { host: "127.0.0.1", port: 4173 },
});
