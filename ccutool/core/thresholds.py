"""The times, counts and shares by which a diagnosis decides, each with its reason.

Times are in seconds. What input may not exceed is in limits.py.
"""

MINUTE, HOUR, DAY = 60, 3600, 86400

# One process's lines this close together tell of one failure: unwinding takes a few seconds.
SAME_FAILURE = 10
# Errors with no longer pause between them are one failure and the teardown after it.
SAME_EPISODE = 5 * MINUTE
# Ranks of one hang time out, and are reported by the heartbeat, within this time of each other.
SAME_WAVE = MINUTE
# Ranks leave an initialisation together. Lines further apart are of other starts, or other clocks.
SAME_START = 5
# One rank's failed copy stops its peers' copies a moment later; only these failed with it.
SAME_COPY = 0.001
# A peer's death is the reason for a transfer error only if it came this much earlier...
ECHO_DELAY = 1
# ...and, where the peer is not known, no earlier than this: resends give up well before.
ECHO_REACH = 10 * MINUTE
# An error that this share of the processes logged long before the hang stopped nobody.
NOISE_SHARE = 0.8
# If this many ranks name one rank, and no chain leads to them, it is not just a link in a chain.
DIRECT_WAITERS = 3
# A remedy speaks of a failure if its line is this many lines from it, or in the same message.
REMEDY_LINES = 30
# CANN and HCCL take a few GiB beside a framework's pool. More than this share is another process's.
MEMORY_OF_OTHERS = 1 / 3
# HCCL's own defaults, for logs that do not state them.
DEFAULT_TIMEOUTS = {"hccl_exec_timeout": 1836, "hccl_connect_timeout": 120}

# Consoles.
# A dying job still prints a step or two from buffers and other workers. More shows that it lives.
WORK_AFTER_A_DEATH = 3
# Lines of other output after which an error was survived: for a logger's line, for a traceback.
OUTPUT_AFTER_A_LINE, OUTPUT_AFTER_A_TRACEBACK = 10, 40

# Frozen jobs.
# A rank that reads and writes more bytes than this each second is slow, and not stuck.
SLOW_RANK_BYTES = 64_000
# A main thread that uses more than this share of a processor computes, or spins.
BUSY_SHARE = 0.2

# Runs and incidents.
# Failures further apart than this, and than twice the timeout, are separate incidents.
INCIDENT_GAP = 2 * HOUR
# All ranks of a job resume within this time of each other.
SAME_RECOVERY = 10 * MINUTE
# Calls that a rank may get through, or fail, behind a hang. A larger jump is a recovery.
CALL_DRIFT = 16
# A process that joined no group belongs to a run that is this near on the same host.
NEAR_A_RUN = 10 * MINUTE
# Hosts' clocks may be in any time zone, but no further apart.
CLOCK_REACH = DAY
# A debug file can begin this much before the run file of its process.
EARLY_DEBUG_FILE = 2
# How long before its first pasted line a process may have begun: with a pid, and without.
PASTE_MARGIN, NAMELESS_PASTE_MARGIN = 30, HOUR
# MoE dumps of one host that are further apart are of different runs.
SAME_DUMPING = HOUR
