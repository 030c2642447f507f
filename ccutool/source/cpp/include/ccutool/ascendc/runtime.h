// What the templates of the API call. All of it is compiled once, in cpp/cores.
//
// `call` is always the API's name for the instruction, which findings show.
#pragma once
#include <cstdint>

#include "keywords.h"
#include "numbers.h"

namespace ccutool::cores {

constexpr uint32_t BLOCK_BYTES = 32, REPEAT_BYTES = 256;

constexpr uint64_t whole_blocks(uint64_t bytes) {
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

// The part of UB that a tensor came from, and the call that made it. With no call, it is all of UB.
struct Region {
    uint32_t begin = 0, end = 0, site = 0;
};

// That of a TBuf which has had no InitBuffer.
constexpr Region NEVER_ALLOCATED{0, 0, UINT32_MAX};

// Where a tensor starts in UB.
struct Local {
    uint32_t address = 0;
    Region region;
    Element element = ELEMENT<uint8_t>;
};

// The low half of a pointer into UB is its address there.
inline Local local_at(const void* pointer) {
    return {static_cast<uint32_t>(reinterpret_cast<uint64_t>(pointer))};
}

// ---- The core

// How many cores of each kind a block has.
struct BlockCores {
    constexpr BlockCores(int cubes = 0, int vectors = 1) : cubes(cubes), vectors(vectors) {}
    constexpr BlockCores(KernelMetaType type)
        : cubes(type != KERNEL_TYPE_AIV_ONLY && type != KERNEL_TYPE_MIX_AIV_1_0),
          vectors(type == KERNEL_TYPE_MIX_AIC_1_2 ? 2 : !cubes || type == KERNEL_TYPE_MIX_AIC_1_1) {
    }

    int cubes, vectors;
};

// Returns true if the kernel is only being asked for its cores, and must return at once.
bool answers_launch(BlockCores cores);

// The memory that the framework would give a kernel. It is made only if the program asks for it.
struct ProgramNeeds {
    bool groups[2], workspace;
};
ProgramNeeds& program_needs();

// To name one of these anywhere is to set it before main().
template <uint32_t group>
inline const bool NEEDS_CONTEXT = program_needs().groups[group] = true;
template <class>
inline const bool NEEDS_WORKSPACE = program_needs().workspace = true;
template <uint32_t group>
bool need_context() {
    return NEEDS_CONTEXT<group>;
}

// What GetBlockIdx gives, and how many cores of its kind a block has.
int64_t core_number();
int64_t cores_per_block();
[[noreturn]] void not_modelled(const char* what);
[[noreturn]] void fail_assertion(const char* call, const char* condition);
void reset_state();
int64_t system_cycle();
uint8_t*& hccl_context(uint32_t group);
uint8_t*& system_workspace();
int64_t control_bits(int low, int high);
void set_control_bits(int low, int high, int64_t value);
void reset_control_bits(int low, int high);
// Returns the bits of a number in another type. One that is too large for an integer saturates.
uint64_t converted(double value, Element to, Rounding rounding);
// Returns a copy of GM that lasts until the kernel ends.
void* copy_tiling(const void* from, uint32_t bytes);
uint8_t* local_pointer(uint32_t address);
Region make_region(const char* call, uint32_t address, uint64_t bytes);
// Prints elements, which are in UB if `global` is null. That is no access.
void dump_tensor(const Local& local, const void* global, uint32_t label, uint32_t count);

// ---- Pipes and cores

// A HardEvent: `to` waits for `from`.
struct Event {
    pipe_t from, to;
};

void set_flag(Event event, int32_t id);
void wait_flag(Event event, int32_t id);
void barrier(pipe_t pipe);
int8_t free_event_id(Event event, bool reserves);
void release_event_id(Event event, int32_t id);
uint8_t reserve_mutex();
void release_mutex(uint8_t id);
void lock_mutex(pipe_t pipe, uint8_t id);
void unlock_mutex(pipe_t pipe, uint8_t id);

void set_cross_flag(const char* call, int mode, pipe_t pipe, uint32_t id);
void wait_for_cross_flag(const char* call, int mode, pipe_t pipe, uint32_t id);
// It waits for the first pipe, and holds the second.
void sync_all(bool is_vector_only, Event pipes);
void soft_sync_all(int32_t* slots, const Local& work, int32_t used_cores);
// Waits until a slot holds `1 - value`, and then writes `value`: IBSet is 1 and IBWait 0.
void hand_over(int32_t* slots, const Local& work, int32_t block, int32_t event, int32_t blocks,
               int32_t value);
// The cores take turns, in the order of their blocks.
void begin_turns(int32_t* slots, const Local& work);
void wait_for_turn(int32_t* slots, const Local& work);
void end_turn(int32_t* slots, const Local& work);

// ---- Buffers and queues

struct Slot;
struct Queue;

// The part of UB from which a TPipe or a TBufPool allocates.
struct Pool {
    uint32_t begin = 0, next = 0, end = UINT32_MAX;
    Queue* newest_queue = nullptr;
};

// A buffer that a queue has handed out.
struct Held {
    Slot* slot;
    Region region;
};

// How many buffers a queue has in each state.
struct QueueCounts {
    uint32_t free, queued;
};

// Makes a TPipe the core's own, with all event ids free.
void begin_pipe(void* pipe, const Pool& pool);
void* current_pipe();
uint32_t allocated_bytes();
Region allocate(const char* call, Pool& pool, uint32_t bytes);
Queue* make_queue(Pool& pool, int32_t depth, Event filled);
void add_slot(Queue* queue, Region region);
// Waits for the frees of the pool's queues, and empties the pool.
void reset_pool(Pool& pool);
Held alloc_tensor(Queue* queue);
// With no `event`, the queue's own is used.
void enqueue(Queue* queue, Slot* slot, const Event* event);
// With no `slot`, the oldest is taken.
Held dequeue(Queue* queue, Slot* slot);
void free_tensor(Queue* queue, Slot* slot);
void wait_for_frees(Queue* queue);
QueueCounts counts_of(Queue* queue);

// ---- Scalar accesses

enum class Path : uint8_t { CACHE, BYPASS };
enum class Atomic : uint8_t { NONE, ADD, MAX, MIN, EXCHANGE, COMPARE_AND_SWAP };

// Checks the bounds of an element, and returns where it is.
uint8_t* local_element(const Local& at);
uint64_t read_local(const Local& at);
void write_local(const Local& at, uint64_t bits);
uint64_t read_global(const void* at, uint32_t bytes, Path path);
void write_global(void* at, uint32_t bytes, uint64_t bits, Path path);
// Returns the old value.
uint64_t update_global(const char* call, Atomic op, void* at, Element element, uint64_t bits,
                       uint64_t expected = 0);
// Writes back and drops one line, or all of them.
void clean_cache(const void* at, bool is_entire);

// ---- Copies

// `count` rows of `bytes` each. A pitch is the distance from one row's start to the next's.
struct Rows {
    uint32_t count;
    uint64_t bytes;
    int64_t source_pitch, target_pitch;
};

// What DataCopyPad puts around each row in UB, up to a whole block.
struct Padding {
    uint32_t left = 0, right = 0;  // bytes
    bool has_value = false;
    uint64_t bits = 0;
    bool is_compact = false;  // the rows are padded as one
};

// A loop around a copy. Its strides are in bytes.
struct CopyLoop {
    uint32_t count = 1;
    uint64_t source_stride = 0, target_stride = 0;
};

void copy_in(const char* call, const Local& to, const void* from, const Rows& rows,
             const Padding* padding = nullptr);
void copy_out(const char* call, void* to, const Local& from, const Rows& rows);
void copy_within(const Local& to, const Local& from, const Rows& rows);
void fill_global(void* to, Element element, uint64_t bits, uint32_t count);
void set_atomic_op(Atomic op);
void set_atomic_type(Element element);
void set_pad_value(uint64_t bits);
void set_copy_loops(bool is_inward, CopyLoop inner, CopyLoop outer);

// ---- Vector instructions

// A mask parameter: a number of elements, or a pointer to one bit for each.
struct Mask {
    template <class T, class = std::enable_if_t<std::is_convertible_v<T, uint64_t>>>
    Mask(T count) : low(count) {}
    Mask(const uint64_t* bits) : low(bits[0]), high(bits[1]), has_bits(true) {}

    uint64_t low, high = 0;
    bool has_bits = false;
};

// Which elements an instruction works on.
struct Extent {
    enum Form : uint8_t {
        COUNT,     // the first `mask.low` elements; strides do not apply
        MASK,      // it sets the mask register
        REGISTER,  // it uses the mask register as it is
        WHOLE      // every element of each repeat
    };

    Extent(int64_t count) : form(COUNT), mask(static_cast<uint32_t>(count)) {}
    Extent(Form form, Mask mask, int32_t repeats) : form(form), mask(mask), repeats(repeats) {}
    Extent(bool sets_mask, Mask mask, int32_t repeats)
        : Extent(sets_mask ? MASK : REGISTER, mask, repeats) {}

    Form form;
    Mask mask;
    int32_t repeats = 0;
};

// A tensor with its strides in blocks, or one value for every element.
struct Operand {
    enum Form : uint8_t { ABSENT, TENSOR, SCALAR, FIRST_ELEMENT };

    Form form = ABSENT;
    Local tensor;
    uint32_t block_stride = 1, repeat_stride = REPEAT_BYTES / BLOCK_BYTES;
    uint64_t bits = 0;
};

// clang-format off
enum class Op : uint8_t {
    MOVE, CONVERT, ABS, NEG, RELU, EXP, LN, SQRT, RSQRT, RECIPROCAL, NOT,
    ADD, SUB, MUL, DIV, MAX, MIN, AND, OR, SHIFT_LEFT, SHIFT_RIGHT,
    LEAKY_RELU, ADD_RELU, SUB_RELU, ABS_SUB, EXP_SUB,
    MUL_ADD_TARGET, TARGET_MUL_ADD, TARGET_MUL_ADD_RELU  // these read the target too
};
// clang-format on

// In the orders of AscendC's CMPMODE, SELMODE and ReduceOrder.
enum class Comparison : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class Selection : uint8_t { SAME_BITS, TENSOR_OR_SCALAR, TENSOR_OR_TENSOR };
enum class Layout : uint8_t { VALUE_INDEX, INDEX_VALUE, VALUE, INDEX };

// What a partial reduction makes one result of.
enum class Group : uint8_t { PAIR, BLOCK, REPEAT };

void count_with_mask(bool is_counter);
void set_mask(Mask mask);
void set_dequantising_scale(float scale);

void elementwise(const char* call, Op op, const Extent& extent, const Operand& to, const Operand& a,
                 const Operand& b = {}, Rounding rounding = Rounding::NONE);
void copy_repeats(const Extent& extent, const Operand& to, const Operand& from);
void make_indices(const Extent& extent, const Operand& to, double first);
// A null `bits` is the comparison register.
void compare(const char* call, Comparison mode, const Extent& extent, const Local* bits,
             const Operand& a, const Operand& b);
void select(Selection mode, const Extent& extent, const Operand& to, const Local* bits,
            const Operand& a, const Operand& b);
void store_comparison_register(const Local& to);
void load_comparison_register(const Local& from);

// The target's `repeat_stride` counts one repeat's results.
void reduce_groups(const char* call, Op op, Group group, const Extent& extent, const Operand& to,
                   const Operand& from, Layout layout = Layout::VALUE);
void reduce_all(const char* call, Op op, const Extent& extent, const Local& to, const Operand& from,
                const Local& work, bool with_index);
void sum_row(const Local& to, const Local& from, uint32_t count);
// Returns the total of the latest sum.
uint64_t reduction_register();

// Returns how many elements were kept. `bits` is used if `pattern` is 0.
uint64_t gather_mask(const Local& to, const Operand& from, const Operand& bits, uint8_t pattern,
                     uint32_t count, uint32_t repeats);
void gather(const Extent& extent, const Operand& to, const Local& from, const Local& offsets,
            uint32_t base);
void scatter(const Extent& extent, const Local& to, const Operand& from, const Local& offsets,
             uint32_t base);
void gather_blocks(const Operand& to, const Local& from, const Local& offsets, uint32_t repeats);
void broadcast_blocks(const Operand& to, const Local& from, uint32_t repeats);
// Swaps the last two of three dimensions.
void transpose(const Local& to, const Local& from, uint32_t matrices, uint32_t rows,
               uint32_t columns);
// Transposes 16 blocks, `repeats` times. The strides are in blocks.
void transpose_blocks(const Local* to, const Local* from, uint32_t repeats, uint32_t target_stride,
                      uint32_t source_stride);
// Each side is two tensors of `count` elements, taken as one.
void interleave(bool is_undone, const Local (&to)[2], const Local (&from)[2], uint32_t count);
void sort_32(const Local& to, const Local& scores, const Local& indices, uint32_t repeats);
void merge_sorted(const Local& to, const Local* lists, const uint16_t* lengths, uint32_t count,
                  uint32_t repeats);

}  // namespace ccutool::cores
