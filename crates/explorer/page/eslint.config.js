import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig({ ignores: ["generated"] }, typescript.configs.strict, {
  rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
});
