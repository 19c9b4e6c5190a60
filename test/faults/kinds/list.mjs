import { sites } from "../disk/sites.mjs";
import { deleteStore, rollBackStore } from "./broker-store.mjs";
import { crashThenLosePower, failOperation, fillDisk, losePower, tearJournal } from "./disk.mjs";
import { fillEdgeDisk, killEdge, partitionEdges } from "./edges.mjs";
import { promoteOverDeadLeader, wakeLeader, wakeUnawareLeader } from "./leadership.mjs";
import { partitionNode, partitionProducers, partitionServer, promoteAcrossPartition } from "./network.mjs";
import { killProcess, killServer } from "./processes.mjs";

/**
 * Each kind of fault, and how often a full campaign injects it in each place. `inject({ rig, checks, random, turn })`
 * resolves with a few words on what it did. `turn` counts the faults of its kind, so that every variant comes up.
 */
export const kinds = {
  "kill-process": { machine: 15, cluster: 8, team: 5, inject: killProcess },
  "kill-server": { machine: 0, cluster: 6, inject: killServer },
  "promote-over-dead": { machine: 0, cluster: 3, inject: promoteOverDeadLeader },
  "wake-leader": { machine: 0, cluster: 3, inject: wakeLeader },
  "wake-unaware-leader": { machine: 0, cluster: 3, inject: wakeUnawareLeader },
  "partition-producers": { machine: 4, cluster: 2, inject: partitionProducers },
  "partition-node": { machine: 0, cluster: 4, inject: partitionNode },
  "partition-server": { machine: 0, cluster: 6, inject: partitionServer },
  "promote-across-partition": { machine: 0, cluster: 3, inject: promoteAcrossPartition },
  "fill-disk": { machine: 6, cluster: 3, team: 3, inject: fillDisk },
  "fail-operation": { machine: 2 * sites.length, cluster: 12, inject: failOperation },
  "tear-journal": { machine: 8, cluster: 4, inject: tearJournal },
  "lose-power": { machine: 16, cluster: 6, team: 4, inject: losePower },
  "crash-then-lose-power": { machine: 8, cluster: 2, inject: crashThenLosePower },
  "delete-store": { machine: 4, cluster: 4, inject: deleteStore },
  "roll-back-store": { machine: 4, cluster: 4, inject: rollBackStore },
  "kill-edge": { team: 8, inject: killEdge },
  "partition-edges": { team: 8, inject: partitionEdges },
  "fill-edge-disk": { team: 9, inject: fillEdgeDisk },
};
