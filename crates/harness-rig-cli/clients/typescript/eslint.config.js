// For all the JavaScript and TypeScript in the repository. It runs from the root.

import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["**/dist", "**/target"] },
  js.configs.recommended,
  { ignores: ["**/inbox/**"], languageOptions: { globals: globals.node } },
  { files: ["**/inbox/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
);
