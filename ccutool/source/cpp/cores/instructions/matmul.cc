// Matmul: its result and its ordering, but not L1 or L0.
//
// On a cube core it reads on MTE2, multiplies on M and writes on FIX. A vector core is a client:
// all its work is done in order by "its cube", for which its FIX stands.
#include <cstring>

#include "../checker/launch.h"
#include "../checker/timeline.h"
#include "copies.h"
#include "matrices.h"
#include "values.h"

namespace ccutool::cores {

// A part of C, which has been computed and waits to be taken.
struct ProductBlock {
    Window window;
    Floats sums;
    Clock done;
};

struct CoreMatmuls {
    struct Work {
        std::deque<ProductBlock> blocks;
        std::deque<Clock> unawaited;  // of each IterateAll that WaitIterateAll is to follow
    };
    std::map<const MatmulState*, Work> by_object;
};

namespace {

constexpr int64_t MOST_ELEMENTS = 1 << 28;
// In the order of enAtomic.
constexpr std::array MATMUL_ATOMICS{Atomic::NONE, Atomic::ADD, Atomic::MAX, Atomic::MIN};

CoreMatmuls::Work& work_of(const MatmulState& state) {
    Core& core = running_core();
    if (!core.matmuls) core.matmuls = std::make_shared<CoreMatmuls>();
    return core.matmuls->by_object[&state];
}

[[noreturn]] void block_for_ever(wire::WaitKind kind, const char* call) {
    running_core().wait = {kind, running_core().here(call)};
    scheduler().block();
    std::abort();  // nothing unblocks it
}

// One call of a Matmul object.
class MatmulCall {
public:
    MatmulCall(const char* name, const MatmulState& state)
        : name_(name), state_(state), core_(running_core()) {
        if (!state.is_initialised) lacks("Init with a tiling");
        if (!state.is_client || core_.kind() != CoreKind::AIV) return;
        while (!state.is_served || !core_.launch.serving_blocks.count(core_.block())) {
            core_.wait = {wire::WaitKind::CUBE, core_.here(name)};
            scheduler().block();
        }
    }

    // Each kind of core skips the other's form.
    bool is_skipped() const { return state_.is_client != (core_.kind() == CoreKind::AIV); }
    Window whole() const { return {0, 0, state_.single_m, state_.single_n}; }

    [[noreturn]] void lacks(const char* call) const {
        report_and_stop({FaultKind::MATMUL_MISUSE, core_.here(name_), {}, {}, {}, call});
    }
    void require(const char* field, int64_t value, int64_t least,
                 int64_t most = MOST_ELEMENTS) const {
        if (value < least || value > most)
            report_and_stop({FaultKind::BAD_TILING,
                             core_.here(name_),
                             {},
                             {},
                             {static_cast<uint64_t>(value)},
                             field});
    }

    int64_t block_count() const {
        require("baseM", state_.base_m, 1);
        require("baseN", state_.base_n, 1);
        return blocks_down() * blocks_across();
    }
    Window base_block(int64_t index) const {
        const bool goes_down = state_.iterate_order != 1;
        const int64_t row =
            (goes_down ? index % blocks_down() : index / blocks_across()) * state_.base_m;
        const int64_t column =
            (goes_down ? index / blocks_down() : index % blocks_across()) * state_.base_n;
        return {row, column, std::min(state_.base_m, state_.single_m - row),
                std::min(state_.base_n, state_.single_n - column)};
    }

    // A client's message is sent by MTE3.
    void request() const {
        if (!state_.is_client) return;
        core_.pipes.order(Pipe::S, Pipe::FIX);
        core_.pipes.order(Pipe::MTE3, Pipe::FIX);
    }

    // With `partial`, the product is added to that, and has no bias.
    ProductBlock compute(Window window, const Floats* partial = nullptr) const {
        check_inputs(window);
        const bool continues =
            partial && partial->rows == window.rows && partial->columns == window.columns;
        if (partial && !continues) not_modelled("enPartialSum with blocks of different shapes");
        Floats sums = partial ? *partial : Floats(window.rows, window.columns);
        scheduler().yield();
        if (state_.is_client) core_.pipes.order(Pipe::FIX, Pipe::FIX);
        const Instruction load(name_, state_.is_client ? Pipe::FIX : Pipe::MTE2);
        const int64_t depth = state_.single_k;
        const Floats a =
            read_matrix(load, state_.a, state_.m, state_.ka, {window.row, 0, window.rows, depth});
        const Floats b = read_matrix(load, state_.b, state_.kb, state_.n,
                                     {0, window.column, depth, window.columns});
        if (state_.bias.is_set && !partial) {
            const Floats bias =
                read_matrix(load, state_.bias, 1, state_.n, {0, window.column, 1, window.columns});
            for (int64_t row = 0; row < sums.rows; row++)
                std::copy_n(bias.row(0), bias.columns, sums.row(row));
        }
        add_product(a, b, sums);
        if (state_.is_client) return {window, std::move(sums), core_.pipes.release(Pipe::FIX)};
        core_.pipes.order(Pipe::MTE2, Pipe::M);
        add_step(load.access(), Pipe::M, core_.pipes.occupy(Pipe::M));
        return {window, std::move(sums)};
    }

    // Returns what is known once it has been written.
    Clock write_global(const ProductBlock& block, const ProductTarget& target) const {
        require("enAtomic", target.atomic, 0, MATMUL_ATOMICS.size() - 1);
        Atomic atomic = MATMUL_ATOMICS[target.atomic];
        // On a cube core SetAtomicAdd holds too, until a call with enAtomic turns it off at its
        // end.
        if (!state_.is_client && !target.atomic) atomic = core_.registers.atomic_op;
        if (!state_.is_client && target.atomic) core_.registers.atomic_op = Atomic::NONE;
        if (!state_.is_client) core_.pipes.order(Pipe::M, Pipe::FIX);
        core_.pipes.order(Pipe::FIX, Pipe::FIX);
        const Instruction store(name_, Pipe::FIX);
        const std::shared_ptr<Write> write = store.begin_write(atomic != Atomic::NONE);
        for (int64_t row = 0; row < block.window.rows && block.window.columns; row++) {
            const std::vector<uint8_t> bytes = rounded_row(block.sums, row, state_.c);
            const uint8_t* const to =
                target.global + offset_of(block, row, target.is_packed, state_.n);
            write_folded_row(store, write, range_at(to, bytes.size()), bytes.data(), atomic,
                             state_.c);
        }
        return core_.pipes.release(Pipe::FIX);
    }

    void write_local(const ProductBlock& block, const ProductTarget& target, bool is_packed) const {
        if (!state_.is_client) not_modelled("a cube core's Matmul with C in UB");
        if (target.atomic) not_modelled("enAtomic with C in UB");
        core_.pipes.wait(settings().arch == 2201 ? Pipe::S : Pipe::V, block.done);
        const Instruction load(name_, Pipe::MTE2);
        load.require_aligned(target.local);
        for (int64_t row = 0; row < block.window.rows && block.window.columns; row++) {
            const std::vector<uint8_t> bytes = rounded_row(block.sums, row, state_.c);
            const int64_t offset = offset_of(block, row, is_packed, state_.single_n);
            std::memcpy(load.writes(target.local, offset, bytes.size()), bytes.data(),
                        bytes.size());
        }
        core_.pipes.order(Pipe::MTE2, Pipe::V);
    }

    // On a cube core no call waits, whatever its `sync` says.
    void wait(const Clock& done) const {
        if (state_.is_client)
            core_.pipes.wait(settings().arch == 2201 ? Pipe::S : Pipe::MTE2, done);
    }

private:
    int64_t blocks_down() const { return (state_.single_m + state_.base_m - 1) / state_.base_m; }
    int64_t blocks_across() const { return (state_.single_n + state_.base_n - 1) / state_.base_n; }

    void check_inputs(Window window) const {
        if (!state_.a.is_set) lacks("SetTensorA");
        if (!state_.b.is_set) lacks("SetTensorB");
        for (const Matrix& input : {state_.a, state_.b}) {
            if (input.is_transposed && !input.may_be_transposed)
                report({FaultKind::UNDECLARED_TRANSPOSE, core_.here(name_)});
        }
        const Element bias = state_.bias.is_set ? state_.bias.element : state_.c;
        for (const Element type : {state_.a.element, state_.b.element, state_.c, bias}) {
            if (!is_float(type))
                not_modelled("a Matmul of a type other than half, bfloat16_t and float");
        }
        require("singleCoreM", window.rows, 0);
        require("singleCoreN", window.columns, 0,
                MOST_ELEMENTS / std::max<int64_t>(window.rows, 1));
        require("singleCoreK", state_.single_k, window.rows && window.columns,
                MOST_ELEMENTS / std::max<int64_t>({window.rows, window.columns, 1}));
        require("M", state_.m, 0, INT32_MAX);
        require("N", state_.n, window.columns > 0, INT32_MAX);
        require("Ka", state_.ka, state_.single_k > 0, INT32_MAX);
        require("Kb", state_.kb, state_.single_k > 0, INT32_MAX);
    }

    // Returns where a block's row starts, in a C that has so many columns unless Kc says otherwise.
    int64_t offset_of(const ProductBlock& block, int64_t row, bool is_packed,
                      int64_t columns) const {
        const Window& window = block.window;
        const int64_t size = state_.c.bytes;
        if (state_.kc) columns = state_.kc;
        int64_t pitch = (is_packed ? window.columns : columns) * size;
        if (state_.pads_c) pitch = static_cast<int64_t>(whole_blocks(pitch));
        return is_packed ? row * pitch : (window.row + row) * pitch + window.column * size;
    }

    const char* name_;
    const MatmulState& state_;
    Core& core_;
};

}  // namespace

void serve_clients() {
    Core& core = running_core();
    Launch& launch = core.launch;
    if (!launch.shape.vectors) block_for_ever(wire::WaitKind::CLIENTS, "REGIST_MATMUL_OBJ");
    launch.serving_blocks.insert(core.block());
    const CoreRange aivs = launch.shape.in_block(core.block(), CoreKind::AIV);
    for (uint32_t i = 0; i < aivs.count; i++) {
        Core& client = *launch.cores[aivs.first + i];
        if (client.wait.kind == wire::WaitKind::CUBE) scheduler().unblock(client);
    }
}

void serve_matmul(MatmulState& state) {
    state.is_served = true;
    running_core().matmul_clients += state.is_client;
}

bool iterate(MatmulState& state, bool is_async, bool is_partial) {
    const MatmulCall call("Iterate", state);
    const int64_t index = state.next_block, count = call.block_count();
    if (index >= count) return false;
    state.next_block++;
    state.is_async = is_async && state.is_client;
    if (call.is_skipped() || (state.is_async && index > 0)) return true;
    std::deque<ProductBlock>& blocks = work_of(state).blocks;
    if (is_partial && blocks.empty()) call.lacks("an Iterate without enPartialSum");
    call.request();
    ProductBlock first =
        call.compute(call.base_block(index), is_partial ? &blocks.back().sums : nullptr);
    blocks.clear();
    blocks.push_back(std::move(first));
    for (int64_t later = 1; state.is_async && later < count; later++)
        blocks.push_back(call.compute(call.base_block(later)));
    return true;
}

void take_block(MatmulState& state, const ProductTarget& target, bool waits) {
    const MatmulCall call("GetTensorC", state);
    if (call.is_skipped()) return;
    std::deque<ProductBlock>& blocks = work_of(state).blocks;
    if (blocks.empty()) call.lacks("Iterate");
    if (target.is_global || !state.is_async) call.request();
    if (target.is_global) {
        const Clock done = call.write_global(blocks.front(), target);
        if (waits) call.wait(done);
    }
    if (target.is_local)
        call.write_local(blocks.front(), target, target.is_packed || state.is_async);
    if (state.is_async) blocks.pop_front();
}

void iterate_all(MatmulState& state, const ProductTarget& target, bool waits,
                 bool is_awaited_later) {
    const MatmulCall call("IterateAll", state);
    if (call.is_skipped()) return;
    if (target.is_packed && call.block_count() > 1)
        not_modelled("IterateAll of several base blocks with enSequentialWrite");
    call.request();
    const ProductBlock product = call.compute(call.whole());
    state.next_block = INT64_MAX;
    if (target.is_local) return call.write_local(product, target, false);
    const Clock done = call.write_global(product, target);
    if (waits) {
        call.wait(done);
    } else if (is_awaited_later) {
        work_of(state).unawaited.push_back(done);
    }
}

void wait_for_product(const MatmulState& state) {
    const MatmulCall call("WaitIterateAll", state);
    if (call.is_skipped() || !state.is_client) return;
    std::deque<Clock>& unawaited = work_of(state).unawaited;
    if (unawaited.empty()) block_for_ever(wire::WaitKind::PRODUCT, "WaitIterateAll");
    call.wait(unawaited.front());
    unawaited.pop_front();
}

void end_matmul(const MatmulState& state) {
    if (!state.is_client && is_cube_core()) running_core().pipes.order(Pipe::FIX, Pipe::M);
}

void forget_matmul(const MatmulState& state) {
    if (core_on_this_thread && core_on_this_thread->matmuls)
        core_on_this_thread->matmuls->by_object.erase(&state);
}

}  // namespace ccutool::cores
