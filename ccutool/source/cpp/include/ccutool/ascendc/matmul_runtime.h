// What Matmul calls.
#pragma once
#include "runtime.h"

namespace ccutool::cores {

// An input in GM.
struct Matrix {
    Element element;
    bool is_nz = false, may_be_transposed = false;
    bool is_set = false, is_transposed = false;
    const uint8_t* address = nullptr;
};

// All that the setters have given.
struct MatmulState {
    bool is_client = false;
    Matrix a, b, bias;
    Element c;
    bool pads_c = false;  // to rows of whole blocks

    bool is_initialised = false, is_served = false;
    int64_t m = 0, n = 0, ka = 0, kb = 0;  // the whole matrices' shape
    int64_t kc = 0;                        // C's width, if it is not n
    int64_t single_m = 0, single_n = 0, single_k = 0;
    int64_t base_m = 0, base_n = 0, iterate_order = 0;

    int64_t next_block = 0;
    bool is_async = false;  // the first Iterate has started all blocks
};

// Where a product goes: to GM, to UB, or to both.
struct ProductTarget {
    bool is_global = false, is_local = false;
    uint8_t* global = nullptr;
    Local local;
    uint8_t atomic = 0;
    bool is_packed = false;
};

// A cube core calls the first, and a vector core the second for each of its objects.
void serve_clients();
void serve_matmul(MatmulState& state);
bool iterate(MatmulState& state, bool is_async, bool is_partial);
void take_block(MatmulState& state, const ProductTarget& target, bool waits);
void iterate_all(MatmulState& state, const ProductTarget& target, bool waits,
                 bool is_awaited_later);
void wait_for_product(const MatmulState& state);
void end_matmul(const MatmulState& state);
void forget_matmul(const MatmulState& state);

}  // namespace ccutool::cores
