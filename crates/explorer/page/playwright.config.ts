import { defineConfig } from "@playwright/test";

const PORT = 4179;

export default defineConfig({
  testDir: "tests",
  outputDir: "generated/results",
  workers: 1,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    baseURL: `http://127.0.0.1:${PORT}`,
    viewport: { width: 1360, height: 760 },
    launchOptions: { executablePath: process.env.RELUME_CHROMIUM },
  },
  webServer: { command: `npm run serve -- --port ${PORT} --strictPort`, port: PORT },
});
