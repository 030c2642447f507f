// Accesses through plain pointers. A kernel's file is compiled for ThreadSanitizer, which calls
// these before each load and store. Its own library is not linked.
#include <cstring>

#include "instruction.h"

namespace ccutool::cores {
namespace {

void touch_global(Range range, bool writes, bool is_volatile) {
    Core& core = running_core();
    const bool is_cubes_store = writes && RECORDS_ACCESSES && core.kind() == CoreKind::AIC;
    const char* const name = is_cubes_store ? "a cube core's store" : "a pointer's access";
    const Instruction instruction = Instruction::scalar(name, writes, true);
    // The access cannot be skipped, so one outside its buffer stops the core.
    if (global_memory().bounded(instruction, range, writes).size() < range.size())
        scheduler().stop_core();
    core.cache.clean(core, range);  // a pointer sees GM itself
    if (is_cubes_store) {
        core.raw_store.begin(instruction.begin_write(), range);
    } else if (writes) {
        global_memory().write(instruction, range, instruction.begin_write(), nullptr);
    } else {
        read_rows(instruction, {range.begin, range.size()},
                  is_volatile ? Reading::POLL : Reading::RAW, nullptr);
    }
}

void touch_local(const void* pointer, uint64_t bytes, bool writes) {
    if (is_cube_core()) return;
    const Instruction instruction = Instruction::scalar("a pointer's access", writes);
    if (writes) {
        instruction.writes(local_at(pointer), 0, bytes);
    } else {
        instruction.reads(local_at(pointer), 0, bytes);
    }
}

// Most accesses are to a stack or to the host's memory, and must be quick to pass over.
[[gnu::always_inline]] inline void touch(const void* pointer, uint64_t bytes, bool writes,
                                         bool is_volatile = false) {
    const auto address = reinterpret_cast<uint64_t>(pointer);
    const bool is_global = address >= GLOBAL_BASE && address < LOCAL_BASE;
    const bool is_local = address >= LOCAL_BASE && address < LOCAL_END &&
                          local_at(pointer).address < MAPPED_LOCAL_BYTES;
    if (!(is_global || is_local) || !core_on_this_thread || !bytes) return;
    if (is_global) return touch_global(range_at(pointer, bytes), writes, is_volatile);
    touch_local(pointer, bytes, writes);
}

}  // namespace
}  // namespace ccutool::cores

using ccutool::cores::touch;

#define ACCESS_HOOKS_OF(kind, BYTES, IS_VOLATILE)                                       \
    void __tsan_##kind##read##BYTES(void* at) { touch(at, BYTES, false, IS_VOLATILE); } \
    void __tsan_##kind##write##BYTES(void* at) { touch(at, BYTES, true, IS_VOLATILE); }
#define ACCESS_HOOKS(BYTES)                   \
    ACCESS_HOOKS_OF(, BYTES, false)           \
    ACCESS_HOOKS_OF(volatile_, BYTES, true)   \
    ACCESS_HOOKS_OF(unaligned_, BYTES, false) \
    ACCESS_HOOKS_OF(unaligned_volatile_, BYTES, true)

// The host's code in the same file uses these, as for a shared_ptr.
#define UPDATE_HOOK(BITS, name, builtin)                                                           \
    uint##BITS##_t __tsan_atomic##BITS##_##name(volatile uint##BITS##_t* at, uint##BITS##_t value, \
                                                int) {                                             \
        return builtin(at, value, __ATOMIC_SEQ_CST);                                               \
    }
#define EXCHANGE_HOOK(BITS, name)                                                           \
    int __tsan_atomic##BITS##_##name(volatile uint##BITS##_t* at, uint##BITS##_t* expected, \
                                     uint##BITS##_t value, int, int) {                      \
        return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST,    \
                                           __ATOMIC_SEQ_CST);                               \
    }
#define ATOMIC_HOOKS(BITS)                                                                     \
    uint##BITS##_t __tsan_atomic##BITS##_load(const volatile uint##BITS##_t* at, int) {        \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                          \
    }                                                                                          \
    void __tsan_atomic##BITS##_store(volatile uint##BITS##_t* at, uint##BITS##_t value, int) { \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                         \
    }                                                                                          \
    UPDATE_HOOK(BITS, exchange, __atomic_exchange_n)                                           \
    UPDATE_HOOK(BITS, fetch_add, __atomic_fetch_add)                                           \
    UPDATE_HOOK(BITS, fetch_sub, __atomic_fetch_sub)                                           \
    UPDATE_HOOK(BITS, fetch_and, __atomic_fetch_and)                                           \
    UPDATE_HOOK(BITS, fetch_or, __atomic_fetch_or)                                             \
    UPDATE_HOOK(BITS, fetch_xor, __atomic_fetch_xor)                                           \
    EXCHANGE_HOOK(BITS, compare_exchange_strong)                                               \
    EXCHANGE_HOOK(BITS, compare_exchange_weak)

extern "C" {

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)
ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

void __tsan_read_range(void* at, size_t bytes) { touch(at, bytes, false); }
void __tsan_write_range(void* at, size_t bytes) { touch(at, bytes, true); }

// clang calls these in place of the C library's.
void* __tsan_memmove(void* to, const void* from, size_t bytes) {
    touch(from, bytes, false);
    touch(to, bytes, true);
    return std::memmove(to, from, bytes);
}
void* __tsan_memcpy(void* to, const void* from, size_t bytes) {
    return __tsan_memmove(to, from, bytes);
}
void* __tsan_memset(void* to, int value, size_t bytes) {
    touch(to, bytes, true);
    return std::memset(to, value, bytes);
}

void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void*) {}
void __tsan_vptr_update(void*, void*) {}

}  // extern "C"
