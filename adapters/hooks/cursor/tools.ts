import { harmless, searched, stringsOf, type ToolShape, type ToolTable } from "../tools.js";

/** Its documentation gives only the input of Shell, so a file is looked for under both of the usual keys. */
const file: ToolShape["reads"] = ({ file_path: filePath, path }) => [...stringsOf(filePath), ...stringsOf(path)];

export const cursorTools: ToolTable = {
  Shell: { shell: "command", folder: ({ working_directory: folder, cwd }) => stringsOf([folder, cwd]) },
  Read: { actionClass: "read_only", reads: file },
  Grep: {
    actionClass: "read_only",
    reads: (input) => searched("folder", "glob")({ ...input, folder: input.file_path || input.path }),
  },
  Write: { actionClass: "write_low", writes: file },
  Delete: { actionClass: "write_low", writes: file },
  WebFetch: { actionClass: "network_external", urls: "url" },
  WebSearch: { actionClass: "network_external" },
  ...harmless("Task"),
};
