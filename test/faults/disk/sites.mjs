// A site is one operation on one kind of file, such as "rename tile".

const fileKinds = [
  [/^journal$/, "journal-folder"],
  [/^journal\/.*\.tmp$/, "journal-draft"],
  [/^journal\//, "journal"],
  [/^keys\/checkpoint$/, "keys/checkpoint"],
  [/^log\/checkpoint/, "log/checkpoint"],
  [/^log$/, "log-folder"],
  [/^log\/tile(\/[^/]+(\/x\d+)*(\/\d+\.p)?)?$/, "tile-folder"],
  [/^log\//, "tile"],
  [/^index$/, "index-folder"],
  [/^index\/manifest/, "manifest"],
  [/^index\//, "segment"],
];

/** The kind of a path within the home, if it is one of the writer's files. */
export function fileKindOf(path) {
  return fileKinds.find(([pattern]) => pattern.test(path))?.[1];
}

const replacing = (file) => ["open", "write", "sync", "close", "rename"].map((operation) => `${operation} ${file}`);

/** Every site, by what brings the writer to it. A round fails if the writer passes one that is not here. */
export const sitesBy = {
  load: [
    ...["write journal", "sync journal", "write keys/checkpoint", "sync keys/checkpoint"],
    ...[...replacing("tile"), "remove tile", "mkdir tile-folder", "sync tile-folder", "remove-all tile-folder"],
    ...[...replacing("log/checkpoint"), "sync log-folder"],
  ],
  restart: [
    ...["open journal", "remove journal", "sync journal-folder", "open keys/checkpoint"],
    ...["journal", "tile", "keys/checkpoint", "log/checkpoint", "manifest"].map((file) => `read ${file}`),
  ],
  unsignedTail: replacing("journal-draft"),
  lostIndex: [...replacing("manifest"), ...replacing("segment"), "sync index-folder"],
  stop: ["close journal", "close keys/checkpoint", "remove segment"],
};

export const sites = Object.values(sitesBy).flat();
