"""Every finding code, with what it means and the usual next step. To add one, add it here."""

from enum import Flag, auto

from ccutool.core.word import Word


class Trait(Flag):
    """What logic may ask about a code."""

    NONE = 0
    MISMATCH = auto()  # ranks have different calls in one slot
    NOTHING_SENT = auto()  # the slot at fault holds no message of this launch
    QUALIFIES = auto()  # it limits the whole answer, so it is always shown
    RETIRED = auto()  # only in stored records, for which `explain` still knows it
    ABOUT_A_FILE = auto()  # it means nothing without its place


class Code(Word):
    meaning: str
    advice: str
    traits: Trait

    def __new__(
        cls, code: str, meaning: str = "", advice: str = "", traits: Trait = Trait.NONE
    ) -> "Code":
        member = str.__new__(cls, code)
        member._value_ = code
        member.meaning, member.advice, member.traits = meaning, advice, traits
        return member

    def has(self, trait: Trait) -> bool:
        return bool(self.traits & trait)

    # CCU kernels
    UNKNOWN_OPCODE = (
        "unknown-opcode",
        "An instruction's header is none of the 29 of CCU v1.",
        "Check that the bytes start at an instruction, and that the kernel is for Ascend 950.",
    )
    BAD_OPERAND = (
        "bad-operand",
        "An instruction names a register, flag, buffer, channel or type that the machine lacks.",
        "Correct that field; `ccutool decode` shows the instruction.",
    )
    BAD_JUMP = (
        "bad-jump",
        "A jump leaves the kernel or its task, or lands on a Loop.",
        "Jump targets are absolute ids: check the target, and the id at which the kernel starts.",
    )
    BAD_LOOP = (
        "bad-loop",
        "A loop's body is outside the kernel or holds a jump or a loop, or a Loop lacks its group.",
        "Keep bodies straight, and jump over the Loops that follow a LoopGroup.",
    )
    TOO_MANY_RESOURCES = (
        "too-many-resources",
        "A kernel needs more than an instance or a die has, so registering it gives CCU_E_UNAVAIL.",
        "Reuse variables, run fewer loops at once, or split the kernel.",
    )
    TOO_MANY_ARGUMENTS = (
        "too-many-arguments",
        "A kernel loads over 13 arguments. HCCL splits such a launch into tasks; the host launch "
        "call refuses it.",
        "To launch it directly, pass the rest through memory.",
    )
    ARGUMENT_COUNT = (
        "argument-count",
        "The arguments that are given are not those that the kernel loads.",
        "Load each id from 0 up, with no gap, and give one word for each.",
    )
    INCOMPLETE_LISTING = (
        "incomplete-listing",
        "Some of a kernel's instructions are not in the log. The `microcode` lines never hold the "
        "prologue or the last one.",
        "Log at ASCEND_GLOBAL_LOG_LEVEL=1 for the whole listing, or fill in the `.missing` lines.",
    )
    ASSUMED_START = (
        "assumed-start",
        "Bare instructions state no ids, and jumps are absolute.",
        "Pass --start, or `start` in a scenario.",
    )
    UNMAPPED_MEMORY = (
        "unmapped-memory",
        "A transfer, or a copy by the host, touches memory that is in no buffer of that rank.",
        "Check its address and length. In a CCU kernel, wait for an address that a peer sends.",
    )
    ODD_TRANSFER = (
        "odd-transfer",
        "A transfer moves 0 bytes, or over 256 MiB to or from a peer. The vendor's checker "
        "refuses both.",
        "Jump over an empty transfer, and split a large one.",
    )
    ENDLESS_LOOP = (
        "endless-loop",
        "A CCU mission or an AI Core goes round without end, or for longer than the limit.",
        "Check the register that its jump compares. If the run is only long, raise the scenario's "
        "`max_steps`.",
    )
    FLAG_RACE = (
        "flag-race",
        "Two uses of one flag bit can come in either order, and the order changes what happens.",
        "Wait for the first before the second, or give each use a bit of its own.",
    )
    UNFINISHED_TRANSFER = (
        "unfinished-transfer",
        "A kernel can end before one of its transfers has landed: its end drains nothing.",
        "Give the transfer a bit to set, and wait for that bit.",
    )
    ACCESS_AFTER_END = (
        "access-after-end",
        "A peer can read or write a rank's buffer after that rank's kernel has ended.",
        "End with a barrier, which each rank joins once its transfers have landed.",
    )
    ACCESS_BEFORE_START = (
        "access-before-start",
        "A peer can read or write a rank's buffer before that rank's kernel has begun.",
        "Begin with a barrier, on a flag of its own; or list the buffer under `scratch` if no "
        "other work uses it.",
    )
    STALE_REGISTER = (
        "stale-register",
        "A register is read before it is written, so it is 0 only in the first launch.",
        "Load it before its first use.",
    )
    UNSAFE_RELAUNCH = (
        "unsafe-relaunch",
        "One launch is safe, but a second can overlap its end or meet what it left, and then "
        "fails or gives other data.",
        "Begin with a barrier on a flag that the last one does not use, take each bit that is "
        "set, and load each register before its use.",
    )
    CONCURRENT_REDUCE = (
        "concurrent-reduce",
        "Two transfers reduce into one range at once. One of the vendor's examples relies on "
        "that, and no document promises it.",
        "Wait for one before the other, or confirm it on a device.",
    )
    OWN_ADDRESS = (
        "own-address",
        "A transfer uses an address on a peer that did not come from that peer.",
        'Set layout = "distinct" and get it by `send` or the arg `out@ch1`; or state symmetric '
        'memory with layout = "same".',
    )
    V2_ONLY = (
        "v2-only",
        "A kernel records an operation that only the chip after Ascend 950 has.",
        "Compute it on the host, and pass it as an argument: this chip can only add, and "
        "compare with a number.",
    )
    NOT_IN_BODY = (
        "not-in-body",
        "A loop's body or a function holds a statement that the vendor refuses there.",
        "Move it out: a loop's body only moves data and waits, and nothing nests.",
    )
    ORPHAN_ELSE = (
        "orphan-else",
        "A CCU_ELSE follows no open CCU_IF, and the vendor silently drops its body.",
        "Put no statement between the two; for an else-if, nest the CCU_IF in braces.",
    )
    OPEN_BLOCK = (
        "open-block",
        "A control macro's body is left early, or a CCU_DO has no test.",
        "Let the body run to its end: return and break act when the kernel is recorded, not "
        "when it runs.",
    )
    OUTSIDE_KERNEL = (
        "outside-kernel",
        "An object of the kernel language is made or used outside the kernel that records it.",
        "Make it inside the kernel. Only a Func may be global.",
    )
    KERNEL_RETURNED = (
        "kernel-returned",
        "A kernel returned a failure while it was recorded, so it is not registered.",
        "Look at the kernel's own checks, and at what the program printed.",
    )
    BAD_CHANNEL = (
        "bad-channel",
        "A channel is to no peer, is not this rank's, or is of another die or engine.",
        "Check the index: a rank has no channel to itself. Give each die a kernel of its own.",
    )
    ONE_SIDED_CHANNEL = (
        "one-sided-channel",
        "One rank acquires a channel, and its peer acquires none back.",
        "Acquire as many on both sides: on a device the call waits for the peer.",
    )
    BAD_SLOT = (
        "bad-slot",
        "A channel's variable or notify slot is past the four that it starts with.",
        "Use slots 0 to 3; each notify slot has 16 bits.",
    )
    BAD_REDUCE = (
        "bad-reduce",
        "A reduction has a count, a type or an op that the machine lacks.",
        "Fold 2 to 8 buffers with sum, max or min; an 8-bit sum must widen to a float.",
    )
    PARAMETER_COUNT = (
        "parameter-count",
        "A function or a loop's body gets another number of Variables than it takes.",
        "Match the lambda's parameters; a loop's body has none.",
    )
    STALE_ZERO = (
        "stale-zero",
        "A move adds a register that should hold 0, and a LoopGroup has left another value in it.",
        "Move it before the group, or put a CCU_IF between the two, or add a Variable of your "
        "own that holds 0.",
        Trait.QUALIFIES,
    )
    LAUNCH_FAILED = (
        "launch-failed",
        "A launch through <<<>>> or asccomm_ccu_host_kernel_launch returns an error.",
        "`ccutool launch` shows each step.",
    )
    BAD_HOST_CALL = (
        "bad-host-call",
        "The host program calls ACL or HCCL with something that they would refuse.",
        "Mend the call at that line. To see such a refusal on a device, check each call's status.",
    )
    HOST_RACE = (
        "host-race",
        "The host reads, writes or frees memory that a task may be using at the same time.",
        "Synchronise the task's stream first, or join that stream to one that you synchronise: "
        "aclrtMemcpy, aclrtMemset and aclrtFree wait for no stream.",
    )
    BAD_TOKEN = (
        "bad-token",
        "One end of a transfer lacks the token of the device that owns its memory.",
        "Set `.token` from HcommCcuGetMemToken. A peer's memory needs the token that the peer got.",
    )
    ROUNDS_OVERLAP = (
        "rounds-overlap",
        "Kernels of two registration rounds can run at once, and on a device they share registers.",
        "Register both between one RegisterStart and its RegisterEnd, or order the two launches.",
        Trait.QUALIFIES,
    )
    SEND_OVERWRITTEN = (
        "send-overwritten",
        "A collective changes its input buffer.",
        "Stage the data in the result or the scratch buffer, unless callers expect to lose it.",
        Trait.QUALIFIES,
    )
    SCATTERED_BUFFERS = (
        "scattered-buffers",
        "A LocalReduce folds buffers that are not consecutive, which the vendor's manual forbids.",
        "Take them, in order, from one Array<CcuBuffer>.",
        Trait.QUALIFIES,
    )
    NOTHING_LAUNCHED = (
        "nothing-launched",
        "The host program ended without launching a kernel or copying on a stream.",
        "Look at what it printed: it may have given up early.",
    )
    HOST_FAILED = (
        "host-failed",
        "The program exited with a nonzero status or was killed, or a kernel failed an assertion.",
        "Look at what it printed. If it checks the data, --expect or --steps shows which "
        "statement wrote it.",
    )
    HOST_TIMEOUT = (
        "host-timeout",
        "The host program did not end in time.",
        "Look for a loop or a lock in the host's code, or raise --timeout.",
    )
    WRONG_RESULT = (
        "wrong-result",
        "A kernel's output is not what the collective in `expect` gives.",
        "Check the offset and length of the transfer that writes that element; --steps shows them.",
    )
    NOT_CHECKED = (
        "not-checked",
        "Part of a scenario could not be checked, so `ok` says nothing about it.",
        "The message says what it lacks.",
    )

    # MoE dispatch and combine
    NO_RECORDS = (
        "no-records",
        "The window holds no core's record: the kernels are older, run over the CCU or "
        "hierarchically, or another collective of the group overwrote it.",
        "Diagnose the logs of every node instead.",
    )
    RANK_ID_MISMATCH = (
        "rank-id-mismatch",
        "The epRankId that a rank passes is not its rank in the communicator.",
        "Pass the rank within the expert-parallel group.",
    )
    WORLD_SIZE_MISMATCH = (
        "world-size-mismatch",
        "The epWorldSize that a rank passes is not its group's size, or not its peers'.",
        "Pass the size of the expert-parallel group on every rank.",
    )
    EXPERT_NUM_MISMATCH = (
        "expert-num-mismatch",
        "Ranks pass different values of moeExpertNum.",
        "Pass the number of experts over all ranks, the same on each.",
    )
    GLOBAL_BS_MISMATCH = (
        "global-bs-mismatch",
        "Ranks use different values of globalBs, as when batches are uneven and it is passed as 0.",
        "Pass the largest batch times epWorldSize on every rank.",
    )
    BAD_EXPERT_ID = (
        "bad-expert-id",
        "A rank's expert_ids lie outside 0 to moeExpertNum - 1.",
        "Check the router's output on that rank, NaN scores and padding included.",
    )
    FLAGS_MISSING = (
        "flags-missing",
        "A rank made the call, and its flags did not reach its peers.",
        "It stopped before sending, had wrong combine inputs (ep_send_counts, assist_info), or "
        "the link lost the write: read its log.",
    )
    RANK_BEHIND = (
        "rank-behind",
        "A rank is still in a call that the others have left, and lacks no particular peer's flag.",
        "See whether it expects tokens that it never sent, as with a mask given to dispatch alone.",
    )
    ALL_STUCK = (
        "all-stuck",
        "Every rank is in one call, and no flag is provably missing.",
        "Add the logs of every node, and check the links.",
    )
    PARTIAL = (
        "partial",
        "The ranks that left dumps had finished, but others left none.",
        "Collect extra-info/data-dump from every host, and the logs.",
    )
    MOE_DOUBT = (
        "moe-doubt",
        "A limit of what MoE dumps can show.",
        "Weigh it against what you know of the model.",
        Trait.QUALIFIES,
    )
    MOE_DUMPS = (
        "moe-dumps",
        "An MoE kernel stopped. At the AI core timeout each rank saves its window, which shows "
        "whom it waited for.",
        "Give `diagnose` the folder extra-info/data-dump from every host.",
        Trait.QUALIFIES,
    )

    UNUSED_ALLOWANCE = (
        "unused-allowance",
        "An `--allow`, or a `ccutool: allow` comment, has allowed nothing.",
        "Remove it, or check its code and that it stands on one of the finding's lines.",
    )

    # Outputs
    NOT_LISTED = (
        "not-listed",
        "A check found more than its output lists.",
        "Run it with --json to see them all.",
    )
    REDACTED = (
        "redacted",
        "Addresses, hosts, users and paths were replaced by stand-ins, as far as they can be "
        "known.",
        "Read the output before you post it.",
        Trait.QUALIFIES,
    )

    # Messages and structs
    CORRUPT_MESSAGE = (
        "corrupt-message",
        "A message's valid word or checksum is wrong, so the server retries it for ever.",
        "Look for a write past a buffer into the workspace; one flipped bit points at hardware.",
    )
    TORN_MESSAGE = (
        "torn-message",
        "A message was caught in mid-write: valid is 0, or it is marked read with a bad checksum.",
        "Dump again. If it stays torn, the core stopped while writing or something overwrote it.",
    )
    NO_MESSAGE = (
        "no-message",
        "The input holds no message at all.",
        "Check the address that was dumped, or search it with `ccutool scan`.",
    )
    UNKNOWN_TYPE = (
        "unknown-type",
        "A sealed message has a command type that is not known.",
        "Check that the kernel and the server are of one release.",
    )
    UNKNOWN_DTYPE = (
        "unknown-dtype",
        "A sealed message has a data type that is not known.",
        "Check the HcclDataType that the kernel passes.",
    )
    UNKNOWN_VERSION = (
        "unknown-version",
        "A message's version is 4 (not initialised) or above.",
        "Call Init before the first prepare.",
    )
    NULL_BUFFER = (
        "null-buffer",
        "A send or receive address is 0.",
        "Pass the buffer's global-memory address.",
    )
    ZERO_COUNT = (
        "zero-count",
        "A collective moves no elements.",
        "Skip the call on every rank, or give it a count.",
    )
    ZERO_REPEAT = (
        "zero-repeat",
        "A message has repeat 0, so it never runs.",
        "Pass a repeat of at least 1.",
    )
    RESERVED_OP = (
        "reserved-op",
        "A reduction has no reduce op.",
        "Pass sum, prod, max or min.",
    )
    BAD_HANDLE = (
        "bad-handle",
        "A message's handle is outside 0-62.",
        "Prepare at most 63 calls in a launch.",
    )
    NULL_TILING = (
        "null-tiling",
        "A message of version 1 or above has tiling 0.",
        "Call SetCcTiling or SetCcTilingV2 for this collective before its prepare.",
    )
    SHORT_STRIDE = (
        "short-stride",
        "The stride is below the count, so ranks' blocks overlap.",
        "Use a stride of at least count, or 0.",
    )
    OVERLAPPING_RECEIVE = (
        "overlapping-receive",
        "Two ranks' data land on the same elements of an alltoallv's receive buffer.",
        "Make recv_offsets the running sum of recv_counts.",
    )
    DAMAGED_COUNTER = (
        "damaged-counter",
        "Something other than a counter lies among an area's counters.",
        "Look for a write past a buffer into the workspace, and check that the dump is whole.",
    )
    CHECKSUM_RETRY = (
        "checksum-retry",
        "The server logged a bad checksum. It retries, so this may have been a harmless torn read.",
        "If the job hung, run `ccutool diagnose` on the queue dump.",
    )
    RESEALED = (
        "resealed",
        "Sealing replaced a valid or xor value that was given.",
        "Pass --raw to keep them.",
    )
    BAD_TASK = (
        "bad-task",
        "The runtime would refuse the task in this SQE.",
        "Check instCnt, instStartId and dieId.",
    )
    ODD_CREDIT = (
        "odd-credit",
        "An SQE's credit is not the one that its timeout gives with the default tick.",
        "A driver may use another tick; otherwise the entry is damaged.",
    )
    ODD_STRUCT = (
        "odd-struct",
        "A field of a tiling struct or context is out of range.",
        "Check --as and --offset: these structs carry no signature.",
    )
    CCU_SIZE_MISMATCH = (
        "ccu-size-mismatch",
        "A CCU message's go words do not add up to its byte count.",
        "The registers are damaged or shifted; dump them again.",
    )
    CCU_ELEMENT_SIZE = (
        "ccu-element-size",
        "The CCU client's size table is wrong for this data type.",
        "Send the data as another type of the same width, such as int16 for uint16.",
    )

    # Launches
    TAG_REUSED = (
        "tag-reused",
        "One cache tag is used for two kernels, dies or instances; the first is launched silently.",
        "Put the kernel's name, the die and the instance in the tag.",
    )
    TAG_ARG_COUNT = (
        "tag-arg-count",
        "A cached tag keeps the argument count that it was registered with.",
        "Use a new tag when the number of arguments changes.",
    )
    TAG_OTHER_DEVICE = (
        "tag-other-device",
        "A cached handle belongs to the device that registered it.",
        "Put the device in the tag.",
    )
    TAG_SPOILED = (
        "tag-spoiled",
        "The tag is cached with handle 0 or too many arguments, and entries are never evicted.",
        "Fix the cause, then use another tag or restart the process.",
    )
    TAG_KEPT = (
        "tag-kept",
        "The launch failed after its handle was cached.",
        "The next launch with this tag skips registration; use another tag if the kernel changes.",
    )
    TAG_ZERO = (
        "tag-zero",
        "Tag 0 turns the cache off: each launch registers again, and nothing is released.",
        "Pass a tag from `ccutool hash`.",
    )
    FIELD_CUT = (
        "field-cut",
        "A 32-bit instruction field is cut to 16 bits unchecked.",
        "Use smaller kernels, and cache them. Such a kernel now fails to register.",
        Trait.RETIRED,
    )

    # Queues
    SERVER_STALLED = (
        "server-stalled",
        "A good message is still unread, although the server takes messages at once.",
        "Read that rank's device log: its AICPU server has died, never started, or waits at "
        "another slot.",
    )
    MISSING_MESSAGE = (
        "missing-message",
        "Some ranks wait in a collective that others never prepared.",
        "Look for a branch or early return that skips the call on those ranks.",
        Trait.NOTHING_SENT,
    )
    MISSING_COMMIT = (
        "missing-commit",
        "A collective is prepared, but one of its turns is never committed.",
        "Look for a path that skips Commit: it is needed once for each repeat, and before any "
        "Wait for a later call.",
    )
    MISSING_FINALIZE = (
        "missing-finalize",
        "The kernel never sent finalize, so its server waits for another message.",
        "Call Finalize on every path out of the kernel.",
        Trait.NOTHING_SENT,
    )
    TYPE_MISMATCH = (
        "type-mismatch",
        "Ranks have different collectives in one slot.",
        "Make every rank prepare the same calls in the same order; one may have skipped a call.",
        Trait.MISMATCH,
    )
    COUNT_MISMATCH = (
        "count-mismatch",
        "Ranks give one collective different counts.",
        "Compare the shapes and tiling of those ranks; tail tiles are the usual cause.",
        Trait.MISMATCH,
    )
    DTYPE_MISMATCH = (
        "dtype-mismatch",
        "Ranks give one collective different data types.",
        "Compare the tensors' types on those ranks.",
        Trait.MISMATCH,
    )
    OP_MISMATCH = (
        "op-mismatch",
        "Ranks give one collective different reduce ops.",
        "Pass the same op on every rank.",
        Trait.MISMATCH,
    )
    REPEAT_MISMATCH = (
        "repeat-mismatch",
        "Ranks give one collective different repeats.",
        "Compare the number of tiles on those ranks.",
        Trait.MISMATCH,
    )
    STEP_MISMATCH = (
        "step-mismatch",
        "Some ranks run an alltoallv in steps and others do not.",
        "Use one step size on every rank.",
        Trait.MISMATCH,
    )
    ALLTOALLV_MISMATCH = (
        "alltoallv-mismatch",
        "One rank's send count is not its peer's receive count.",
        "Exchange the counts first, so that send_counts[j] on rank i is recv_counts[i] on rank j.",
        Trait.MISMATCH,
    )
    TRANSPORT_STALL = (
        "transport-stall",
        "Every rank started the same turn, and it never finished.",
        "Look at the links: port state, error counters, and heartbeat lines in the run log.",
    )
    SYNC_STALL = (
        "sync-stall",
        "A queue waits behind an inter-group sync.",
        "Find why that handle of the other group does not finish.",
    )
    MISSING_RANK = (
        "missing-rank",
        "A rank of the group has no usable input. Often that process died or never got there.",
        "Collect that rank's logs, and check whether its process is alive.",
    )
    INCOMPLETE_DUMP = (
        "incomplete-dump",
        "Part of an area or queue dump is missing.",
        "Copy the whole log or dump; device logs need two seconds to reach the host at exit.",
    )
    INSUFFICIENT_EVIDENCE = (
        "insufficient-evidence",
        "The input is too thin for a verdict.",
        "Collect ascend/log, both debug and run, from every node. Queue dumps are in "
        "debug/device-N after a timeout, or with SetDebugMode(2).",
    )
    CLEAN_FINISH = (
        "clean-finish",
        "The last launch finished on every rank.",
        "If the job is hung all the same, add its logs: a timeout in them settles the doubt.",
    )
    ASSUMED_RANK = (
        "assumed-rank",
        "No input states a rank, so one was assumed.",
        "Add the run/plog logs, name files rankN, or pass --rank FILE=N.",
        Trait.QUALIFIES,
    )
    ASSUMED_GROUP = (
        "assumed-group",
        "Areas with no group name were paired by their order.",
        "Add the lines with commName, or put each group in a group-NAME folder.",
        Trait.QUALIFIES,
    )
    INEXACT_REPLAY = (
        "inexact-replay",
        "Simulating the replay does not give the finding that was diagnosed.",
        "Take it as a start, and compare its lines with the kernel's.",
    )
    SKIPPED_LINE = (
        "skipped-line",
        "A log line was cut or damaged, and none of its doubtful values was used.",
        "Use the original log file. Lines are cut near 1024 bytes, so wide lists need a memory "
        "dump.",
        Trait.QUALIFIES | Trait.ABOUT_A_FILE,
    )
    UNRECOGNISED_FILE = (
        "unrecognised-file",
        "A file holds no area and no log line.",
        "Nothing, unless it was meant to: then check it with `ccutool scan`.",
        Trait.ABOUT_A_FILE,
    )

    # Logs
    OTHER_RUNS = (
        "other-runs",
        "The input holds runs or incidents that were not judged.",
        "Pick another with --run, --since or --until.",
        Trait.QUALIFIES,
    )
    ASSUMED_CLOCK = (
        "assumed-clock",
        "Hosts' clocks differ, and were aligned by the lines that end a group's initialisation.",
        "Nothing; synchronised clocks make logs easier to compare.",
        Trait.QUALIFIES,
    )
    OWN_ERROR = (
        "own-error",
        "A process stopped at an error of its own. The finding quotes it.",
        "Start at the quoted line, in that rank's log.",
    )
    NO_FAILURE = (
        "no-failure",
        "A job ran, and its logs hold no error that stopped it.",
        "Nothing. Logs cannot show that a job finished, so the verdict is `unknown`.",
    )
    STOPPED_FROM_OUTSIDE = (
        "stopped-from-outside",
        "A signal from outside the job ended its launcher in mid-work.",
        "Find who sent it: a scheduler's limit, a pod's eviction or a user. SIGHUP is a terminal "
        "that closed: use setsid or tmux, as torchrun undoes nohup.",
    )
    PROCESS_DIED = (
        "process-died",
        "The launcher saw this process end first.",
        "Read the end of that process's output, and `dmesg` on its host.",
    )
    CORE_EXCEPTION = (
        "core-exception",
        "An AI core or vector core raised an exception.",
        "Look at that kernel's addresses and tiling; ASCEND_DUMP_SCENE=aic_err_brief_dump saves "
        "its memory.",
    )
    BAD_SETTING = (
        "bad-setting",
        "An environment variable is refused, or does not fit the host.",
        "Correct it where that process is started.",
    )
    BAD_RANK_TABLE = (
        "bad-rank-table",
        "The rank table, or what ranks say of themselves, is wrong.",
        "Correct the table; every rank reads the same one.",
    )
    PORT_IN_USE = (
        "port-in-use",
        "A port that HCCL listens on is already bound.",
        "End the process that holds it, or give HCCL another range of ports.",
    )
    PORT_DOWN = ("port-down", "A device's network port is down.", "Check its cable and switch.")
    RENDEZVOUS_FAILURE = (
        "rendezvous-failure",
        "PyTorch's store failed, before HCCL started.",
        "Check MASTER_ADDR, MASTER_PORT and the firewall.",
    )
    START_TIMEOUT = (
        "start-timeout",
        "A rank timed out while a group was being made.",
        "Collect the root's plog, which lists who connected, and the run logs of the ranks that "
        "did not.",
    )
    NEVER_CONNECTED = (
        "never-connected",
        "Some ranks never reached the root while a group was being made.",
        "Check that those processes started and are alive, then HCCL_SOCKET_IFNAME on their "
        "hosts. If they are only slow, raise HCCL_CONNECT_TIMEOUT.",
    )
    LATE_RANK = (
        "late-rank",
        "A rank made a call later than the others' timeout allows.",
        "Find what held it up, or raise the timeout.",
    )
    TLS_MISMATCH = (
        "tls-mismatch",
        "TLS is on for some devices and off for others.",
        "Make the switch and the certificates alike on every device; `hccn_tool -i N -tls -g` "
        "shows them.",
    )
    PARAMETER_MISMATCH = (
        "parameter-mismatch",
        "HCCL's own check found that two ranks' calls, settings or versions differ.",
        "Compare those ranks' tensor shapes, the order of their calls, and their HCCL_ variables.",
    )
    CALL_REFUSED = (
        "call-refused",
        "HCCL refused an argument of a rank's call.",
        "Correct that argument.",
    )
    COPY_ERROR = (
        "copy-error",
        "An SDMA copy failed.",
        "Check the buffers of that call, and whether a peer had already exited.",
    )
    ERROR_CQE = (
        "error-cqe",
        "Packets between two devices went unanswered.",
        "See whether the peer exited first; then check the link with `hccn_tool -i N -link_stat "
        "-g`; then raise HCCL_RDMA_TIMEOUT and HCCL_RDMA_RETRY_CNT.",
    )
    RETRY_FAILED = (
        "retry-failed",
        "An operator could not be retried after a fault.",
        "Find the fault that began the retry.",
    )
    OPERATOR_MISSING = (
        "operator-missing",
        "An operator is not installed, or not built for this chip.",
        "Install the operator package for this chip and release.",
    )
    HOST_OUT_OF_MEMORY = (
        "host-out-of-memory",
        "A worker was killed because its host ran out of memory.",
        "Lower the job's host memory use.",
    )
    PEER_GONE = (
        "peer-gone",
        "A process lost its connection to a peer.",
        "Find the rank that ended first, and read its output.",
    )
    TWO_STREAMS = (
        "two-streams",
        "One group's calls were issued on several streams, where they can overlap.",
        "Keep a group's calls on one stream, or order the streams with events.",
    )
    CALL_MISMATCH = (
        "call-mismatch",
        "Waiting ranks are in different calls.",
        "Find why that rank skipped, added or changed a collective; HCCL_ENTRY_LOG_ENABLE=1 logs "
        "each call.",
    )
    CALLS_DIFFER = (
        "calls-differ",
        "Waiting ranks are in different calls, with no majority to say which is right.",
        "Compare the ranks' calls; HCCL_ENTRY_LOG_ENABLE=1 logs each one.",
    )
    WAIT_CHAIN = (
        "wait-chain",
        "Following who waits for whom ends at this rank.",
        "Look at that rank's log and stack. The ranks that timed out are victims.",
    )
    WAIT_CYCLE = (
        "wait-cycle",
        "Ranks wait for each other in a loop.",
        "Compare the order of their calls and streams, then check the links between them.",
    )
    SUSPECT_DEVICE = (
        "suspect-device",
        "HCCL's heartbeat named a device as lost, stuck or unreachable.",
        "Read that process's log and stack from the time given.",
    )
    LINK_FAILURE = (
        "link-failure",
        "A link between two devices did not come up.",
        "Check the peer's log, then reachability and TLS settings between the two device ports.",
    )
    BUFFER_TOO_SMALL = (
        "buffer-too-small",
        "A fused operator needs more than HCCL_BUFFSIZE gives.",
        "Raise it on every rank.",
    )
    RESOURCE_FAILURE = (
        "resource-failure",
        "HCCL could not set up a fused operator's resources.",
        "Read the first HCCL error before it.",
    )
    NOT_COMMUNICATION = (
        "not-communication",
        "The fault lies in a computation or in memory, not in communication.",
        "Debug that operator on that device.",
    )
    VECTOR_CORE_CONFLICT = (
        "vector-core-conflict",
        "AIV collectives and fused kernels both hold vector cores while they wait, and can starve "
        "each other.",
        "Try again with HCCL_OP_EXPANSION_MODE=AI_CPU.",
    )
    DATA_LOADING = (
        "data-loading",
        "A rank is in its data loader while the others wait for it.",
        "Check what that rank reads from.",
    )
    LOCK_WAIT = (
        "lock-wait",
        "A rank waits for a lock while the others wait for it.",
        "Find what holds the lock.",
    )
    STORE_WAIT = (
        "store-wait",
        "A rank waits at PyTorch's store, making a group.",
        "Make every rank create the same groups, in order.",
    )
    BLOCKED_IO = (
        "blocked-io",
        "A rank is blocked on a file, a pipe, a socket or the kernel.",
        "Check that file, mount or connection.",
    )
    COMPILING = (
        "compiling",
        "A rank compiles while the others wait for it.",
        "Wait, or warm the cache before the job.",
    )
    BUSY = (
        "busy",
        "A rank computes, or spins, while the others wait for it.",
        "Look for a loop that does not end.",
    )
    SLOW_RANK = (
        "slow-rank",
        "A rank still reads or writes while the others wait for it.",
        "Wait, and collect again.",
    )
    EXITING = (
        "exiting",
        "A rank is exiting, and its threads keep it alive.",
        "Find why it left its loop.",
    )
    STOPPED = (
        "stopped",
        "A rank is stopped by a signal or a debugger.",
        "`kill -CONT` lets it go on.",
    )
    SIZE_MISMATCH = (
        "size-mismatch",
        "Ranks gave one call inputs of different shapes or types.",
        "Find why that rank's tensor differs: often its last batch is shorter.",
    )
    JOB_MOVING = (
        "job-moving",
        "Stacks show that the job is not hung.",
        "Nothing. If it seems stuck, collect again with a longer --interval.",
    )
    NOT_COLLECTED = (
        "not-collected",
        "`collect` could not take something.",
        "The archive's manifest.json says what to change.",
        Trait.QUALIFIES,
    )
    KERNEL_MESSAGE = (
        "kernel-message",
        "The host's kernel killed a process, or saw one hang.",
        "Compare its pid with the job's.",
    )
    SERVERS_IDLE = (
        "servers-idle",
        "A fused kernel stopped while every rank's CCU polled for its next message.",
        "Look at the kernel's AI cores: one is stuck in its compute part, or a path skips the next "
        "Commit or Finalize.",
    )
    VERSION_UNKNOWN = (
        "version-unknown",
        "Bare instructions that read as CCU v1 and as v2 alike, and make no sense as v1.",
        "Give the whole kernel, whose end tells the version, or the log that lists it.",
    )
    KERNEL_STOPPED = (
        "kernel-stopped",
        "A communicating kernel stopped, probably while it waited for a peer.",
        "Collect plog from every node, and look for a rank that failed earlier or never got there.",
    )
    COLLECTIVE_TIMEOUT = (
        "collective-timeout",
        "A rank timed out in a collective.",
        "Collect plog from every node; the rank that did not time out is the one to look at.",
    )
    SERVER_TIMEOUT = (
        "server-timeout",
        "An AICPU server timed out waiting for its kernel.",
        "Give the device logs of every rank: a queue dump follows this line.",
    )
    SERVER_PROGRESS = (
        "server-progress",
        "How far a server had come when it timed out.",
        "Compare it across ranks.",
    )
    CCU_FAILURE = (
        "ccu-failure",
        "A CCU task failed or was killed.",
        "Read the instructions printed after it in the plog.",
    )
    CCU_WAIT = (
        "ccu-wait",
        "A CCU waits on a semaphore that a peer should set.",
        "Read that peer's logs.",
    )
    CCU_PROGRESS = (
        "ccu-progress",
        "How far a CCU had come when it stopped.",
        "`ccutool decode` on the plog shows its messages.",
    )
    NOT_COLLECTIVE_CCU = (
        "not-collective-ccu",
        "The AI core's scalar unit is also called CCU.",
        "Debug the kernel itself.",
    )
    RUNTIME_ERROR = (
        "runtime-error",
        "A process reported an error code.",
        "`ccutool explain CODE` describes the codes that are known.",
    )
    EARLIEST_ERROR = (
        "earliest-error",
        "The first error in the logs, by each host's own clock.",
        "Start reading there.",
    )
    SILENT_RANK = (
        "silent-rank",
        "Some processes logged no error while others failed.",
        "Check whether that process is alive, and take its stack with py-spy; the ranks that "
        "timed out are victims.",
    )

    # Simulation
    BLOCKED = (
        "blocked",
        "An actor waits for something that can no longer come.",
        "Start with the one that should have supplied it.",
    )
    REFUSED_CALL = (
        "refused-call",
        "The client refuses a call. Kernels usually ignore that and go on.",
        "Fix the call on that line.",
    )
    EITHER_SETTER = (
        "either-setter",
        "Either of two unordered sets can satisfy one wait, so the wait does not say which has "
        "happened.",
        "Give each setter a flag, slot or notify of its own.",
    )
    FLAG_ON_OTHER_PIPE = (
        "flag-on-other-pipe",
        "A flag announces a write that is on another pipe, so it can land before the write does.",
        "Set the flag on the write's pipe, or join the two with set_flag and wait_flag.",
    )
    WAIT_AFTER_FINALIZE = (
        "wait-after-finalize",
        "A wait is not ordered before the finalize that zeroes its counter, and hangs when it "
        "comes second.",
        "Put a barrier of all the cores that wait before the working core's finalize.",
    )
    WORKING_CORE = (
        "working-core",
        "One core of a rank writes to the queue: by default any with block index 0.",
        "Configure the core in the kernel, and give it as the scenario's `working_core`.",
    )
    SEND_RECV_OVERLAP = (
        "send-recv-overlap",
        "A collective's send and receive ranges overlap, so peers can overwrite what is yet to be "
        "sent.",
        "Use two buffers. In place works only for an allreduce with send = recv, an allgather "
        "from its own block, and a reduce_scatter into its own.",
    )
    MISSING_SIGNAL = (
        "missing-signal",
        "A core polls a word of its window that its peer never stores.",
        "Look for a path on which that peer skips the signal, as when it has nothing to send.",
    )
    SIGNAL_OVERWRITTEN = (
        "signal-overwritten",
        "A signalled word can change before its peer has seen it, and the peer then waits for "
        "ever.",
        "Wait for an answer before signalling again, or alternate between two words.",
    )
    VENDOR_QUIRK = (
        "vendor-quirk",
        "The vendor's code does something unexpected here, which ccutool does not copy.",
        "The message says what a device, or the vendor's simulator, would do.",
    )
    TURN_OVERLAP = (
        "turn-overlap",
        "Two turns, ranks or collectives write the same bytes.",
        "Check each call's receive offset. Use a stride of at least count times repeat, and leave "
        "room for each repeat of an alltoallv.",
    )
    BUFFER_OVERRUN = (
        "buffer-overrun",
        "An access ends past its buffer.",
        "Check the offset and length, and whether they count bytes or elements.",
    )
    BUFFER_UNDERRUN = (
        "buffer-underrun",
        "An access starts before its buffer.",
        "Check the offset's sign and the pointer it is added to.",
    )
    USE_AFTER_FREE = (
        "use-after-free",
        "A buffer is used after it was freed.",
        "Free it after its last use.",
    )
    BAD_FREE = (
        "bad-free",
        "A free of something that is not the start of a live buffer.",
        "Free each buffer once, by the pointer that alloc returned.",
    )
    BAD_ALLOC = (
        "bad-alloc",
        "A buffer's size is negative or too large to map.",
        "Check the size's arithmetic for overflow.",
    )
    UNKNOWN_BUFFER = (
        "unknown-buffer",
        "A name or address belongs to no live buffer or argument.",
        "Allocate or name it first.",
    )
    UNINITIALISED_READ = (
        "uninitialised-read",
        "Bytes are read before anything wrote them. They are zeros here, but need not be on a "
        "device.",
        "Write them first, or give the buffer an init value.",
    )
    LEAK = (
        "leak",
        "A buffer or thread is still live at the end.",
        "Free it.",
    )
    LAUNCH_LIMIT = (
        "launch-limit",
        "A launch has too many or too few blocks, or too many arguments.",
        "Stay within the limit that the message gives.",
    )
    BAD_ARGUMENT = (
        "bad-argument",
        "A call's argument breaks one of its rules.",
        "The message gives the range that is allowed.",
    )
    COUNTER_OVERFLOW = (
        "counter-overflow",
        "A cross-core flag's counter passed 15, which faults the device.",
        "Make the producer wait for a return flag, so that it cannot run far ahead.",
    )
    FLAG_MISUSE = (
        "flag-misuse",
        "A flag between cores or pipes is used in a way that is undefined or unconfirmed.",
        "Use ids 0-10, one mode an id, and wait for every set.",
    )
    SYNC_MISUSE = (
        "sync-misuse",
        "A barrier or workspace is used in a way that differs on a device.",
        "The message says what differs.",
    )
    DROPPED_CALL = (
        "dropped-call",
        "On arch 3510, a flag call on a pipe that the core lacks does nothing.",
        "Name a pipe of this core.",
    )
    WATCH_HIT = (
        "watch-hit",
        "An access touched a range of local memory that CheckLocalMemoryIA watches.",
        "Check that access's address.",
    )
    DEVICE_HANG = (
        "device-hang",
        "The kernel runs here, but would hang on the device described.",
        "Use a MIX kernel type, and no more blocks than physical cores.",
    )
    RACE_COMMIT_BEFORE_WRITE = (
        "race-commit-before-write",
        "A turn is committed with nothing to make sure that a core has written its part of the "
        "send buffer.",
        "Put a barrier or flag between that write and the commit.",
    )
    RACE_READ_BEFORE_WAIT = (
        "race-read-before-wait",
        "A core reads the receive buffer with nothing to make sure that the turn has finished.",
        "Wait for the turn first, on that core or before a barrier with it.",
    )
    RACE_SEND_REWRITTEN = (
        "race-send-rewritten",
        "A core writes the send buffer while a committed turn may still be reading it.",
        "Wait for the turn before reusing its buffer.",
    )
    RACE_WRITE_WRITE = (
        "race-write-write",
        "Two writes to one range are not ordered.",
        "Give each its own range, or put a barrier, flag or wait between them.",
    )
    RACE_READ_WRITE = (
        "race-read-write",
        "A read and a write of one range are not ordered.",
        "Put a barrier, flag or wait between them.",
    )
    NEEDS_AUTO_SYNC = (
        "needs-auto-sync",
        "Two accesses of one core are ordered only if the compiler adds the sync between them.",
        "Add that sync, or give --auto-sync if the kernel is built with --cce-auto-sync.",
    )
    QUEUE_MISUSE = (
        "queue-misuse",
        "A TQue has no free buffer, nothing to give, or no room.",
        "Give each AllocTensor a FreeTensor, and each EnQue a DeQue.",
    )
    STALE_CACHE = (
        "stale-cache",
        "A read of GM misses a write, because one of them is in a core's scalar cache.",
        "Call DataCacheCleanAndInvalid after the store, and before the read.",
    )
    SHARED_CACHE_LINE = (
        "shared-cache-line",
        "A core writes back a 64-byte line of its scalar cache, of which another writes a part.",
        "Give each core's scalar stores a line of their own, or write them with DataCopyPad.",
    )
    MISALIGNED = (
        "misaligned",
        "An operand in UB does not start at a multiple of 32 bytes.",
        "Start it at a whole block, and use a mask or DataCopyPad for the rest.",
    )
    THREAD_CALL_FAILED = (
        "thread-call-failed",
        "A thread call returned an error.",
        "`ccutool explain` describes the result that the message names.",
    )
    THREAD_MISUSE = (
        "thread-misuse",
        "A thread call works here, but is undocumented or has a trap.",
        "The message says which.",
    )
    NOTIFY_MERGED = (
        "notify-merged",
        "A notify is recorded twice before it is awaited. It is one bit, so one record is lost.",
        "Wait for an answer before recording again, or use another notify.",
    )
    NOTIFY_LEFT_SET = (
        "notify-left-set",
        "A notify is still set at the end, and will release a later wait early.",
        "Match each record with a wait.",
    )
    UNUSED_FAULT = (
        "unused-fault",
        "A scenario's fault names a slot that the run never reached.",
        "Check its slot and launch; both count from 0.",
    )
