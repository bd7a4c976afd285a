import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", "examples/", "tests/data/"] },
  js.configs.recommended,
  {
    files: ["web/**/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["web/report/*.js"], languageOptions: { sourceType: "module" } },
];
