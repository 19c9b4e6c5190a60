// The full audit. It recomputes the tree with merkletreejs, and so shares no tree code with the writer.
import { hash } from "node:crypto";
import { MerkleTree } from "merkletreejs";
import { keysOfEntry } from "../index/keys.js";
import { type PostingList, sortInPlace } from "../index/postings.js";
import { encodeSegment, Segment, type SegmentInfo } from "../index/segment.js";
import { damagedTile, hashBytes, tilePath, tileWidth } from "../log/layout.js";
import { readWholeTiles } from "../log/read-ahead.js";

/** A run of whole tiles to audit, with the index segments that lie within it. */
export interface AuditJob {
  readonly logFolder: string;
  readonly indexFolder: string;
  readonly firstTile: number;
  readonly endTile: number;
  readonly seed: number;
  readonly segments: readonly SegmentInfo[];
}

export interface AuditResult {
  /** Each tile's recomputed root. */
  readonly roots: Uint8Array;
  /** Segments whose file is not what the manifest signed. */
  readonly damaged: number[];
  /** Segments that the manifest signed, but that do not list the log's entries. */
  readonly untrue: number[];
}

/**
 * Hashes every entry of the run, and compares the stored hashes and index segments with the result.
 * `postings` is room to work in. A full segment needs 32 MiB, which the collector would be slow to free.
 */
export async function auditTiles(job: AuditJob, postings: PostingList): Promise<AuditResult> {
  const result = {
    roots: Buffer.alloc((job.endTile - job.firstTile) * hashBytes),
    damaged: [] as number[],
    untrue: [] as number[],
  };
  for await (const { tile, entries, hashes: stored } of readWholeTiles(job.logFolder, job.firstTile, job.endTile)) {
    const first = tile * tileWidth;
    const leaves = entries.map(leafOf);
    if (!stored.equals(Buffer.concat(leaves))) {
      const place = leaves.findIndex((leaf, at) => !leaf.equals(stored.subarray(at * hashBytes, (at + 1) * hashBytes)));
      throw damagedTile(
        tilePath("entries", tile, tileWidth),
        `and log/${tilePath(0, tile, tileWidth)} disagree at entry ${first + place}`,
      );
    }
    rootOf(leaves).copy(result.roots, (tile - job.firstTile) * hashBytes);

    const segment = job.segments.find(({ start, count }) => first >= start && first < start + count);
    if (!segment) continue;
    if (first === segment.start) postings.clear();
    for (const [place, entry] of entries.entries()) postings.add(keysOfEntry(job.seed, entry), first + place);
    if (first + tileWidth < segment.start + segment.count) continue;
    if (encodeSegment(segment, sortInPlace(postings.postings)).info.tableHash !== segment.tableHash)
      result.untrue.push(segment.start);
    try {
      new Segment(job.indexFolder, segment).check();
    } catch {
      result.damaged.push(segment.start);
    }
  }
  return result;
}

const scratch = Buffer.alloc(1 + 0xffff);

export function leafOf(entry: Uint8Array): Buffer {
  scratch[0] = 0;
  scratch.set(entry, 1);
  return Buffer.from(hash("sha256", scratch.subarray(0, entry.length + 1), "binary"), "latin1");
}

/** The RFC 6962 root over hashes of equal subtrees, of which the last may be smaller. */
export function rootOf(hashes: Buffer[]): Buffer {
  return new MerkleTree(hashes, parentOf).getRoot();
}

const pair = Buffer.alloc(1 + 2 * hashBytes, 1);

function parentOf(children: Buffer): Buffer {
  pair.set(children, 1);
  return Buffer.from(hash("sha256", pair, "binary"), "latin1");
}
