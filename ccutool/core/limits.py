"""Limits on the size of input. docs/inputs.md lists them; all are far above real use."""

MIB = 1 << 20

LINE_BYTES = MIB
DOCUMENT_BYTES = 128 * MIB
HEX_BYTES = 64 * MIB

ARCHIVE_MEMBERS = 100_000
ARCHIVE_DEPTH = 3
FOLDER_DEPTH = 64
# Areas pack 1000 to 1 and logs about 20 to 1: the first figure is for them, the ratio for logs.
ARCHIVE_BYTES = 8192 * MIB
ARCHIVE_RATIO = 100
SPOOLED_BYTES = 4096 * MIB
PACKED_LAYERS = 3

LOG_RANKS = 65_536
PROCESSES = 100_000
LINES_OF_A_KIND = 2048  # of one process in one file
AREAS = 16_384

RANKS = 256
GROUPS = 8
BUFFERS = 1024
PROGRAM_LINES = 2_000_000
TURNS = 5_000_000
DATA_BYTES = 2048 * MIB
THREADS = 100_000
SCHEDULES = 10_000


KERNEL_INSTRUCTIONS = 65_536  # twice what a die holds, so that `verify` can say so
CCU_STEPS = 5_000_000  # instructions run, over all ranks, unless a scenario says otherwise

HOST_RANKS = 128  # of `run`: a die has as many channels
HOST_SECONDS = 30  # that its program may take, apart from the simulation
HOST_SYNCS = 1000
HOST_TASKS = 200_000  # queued over all ranks, with no moment at which all have ended
HOST_JOBS = 1024
RUN_CORES = 4096  # AI Cores, over all ranks
RUN_CORES_BYTES = 8192 * MIB  # of the process that runs and checks them
RUN_CORE_STEPS = 200_000  # instructions in the timeline
SWEEP_RUNS = 1000
HCCL_BUFFER_BYTES = 16 * MIB


DUMP_HEADER_BYTES = 4 * MIB
PICKLE_BYTES = 32 * MIB
PICKLE_OPCODES = 2_000_000  # a recorder of 2,000 calls has about a tenth of this
STACK_FILE_BYTES = 16 * MIB
COLLECTED_BYTES = 256 * MIB  # of one log; of a longer one, `collect` takes the end
