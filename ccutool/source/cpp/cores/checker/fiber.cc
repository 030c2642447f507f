#include "fiber.h"

#include <sys/mman.h>

#include <vector>

#include "local_memory.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace ccutool::cores {
namespace {

constexpr uint64_t FIBER_SPACING = uint64_t{1} << 32, STACK_BYTES = 1 << 20;
// The gap below a stack catches its overflow.
constexpr uint64_t STACK_OFFSET = 2 * MAPPED_LOCAL_BYTES;

ucontext_t resumer;
uint64_t next_base = LOCAL_BASE;
auto& unused_bases = *new std::vector<uint64_t>();

void map_at(uint64_t address, uint64_t bytes) {
    void* const wanted = reinterpret_cast<void*>(address);
    if (mmap(wanted, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
             0) != wanted)
        not_modelled("this machine's address space, in which the cores cannot be placed");
}

uint64_t take_base() {
    if (unused_bases.empty()) {
        map_at(next_base, MAPPED_LOCAL_BYTES);
        map_at(next_base + STACK_OFFSET, STACK_BYTES);
        unused_bases.push_back(next_base);
        next_base += FIBER_SPACING;
    }
    const uint64_t base = unused_bases.back();
    unused_bases.pop_back();
    return base;
}

}  // namespace

Fiber::Fiber(void (*body)()) : base_(take_base()) {
    getcontext(&context_);
    context_.uc_stack.ss_sp = reinterpret_cast<void*>(stack().begin);
    context_.uc_stack.ss_size = STACK_BYTES;
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(context_.uc_stack.ss_sp,
                                  STACK_BYTES);  // its last frames never returned
#endif
    makecontext(&context_, body, 0);
}

Fiber::~Fiber() { unused_bases.push_back(base_); }

void Fiber::resume() { swapcontext(&resumer, &context_); }
void Fiber::suspend() { swapcontext(&context_, &resumer); }

Range Fiber::stack() const { return {base_ + STACK_OFFSET, base_ + STACK_OFFSET + STACK_BYTES}; }
uint8_t* Fiber::local_bytes() const { return reinterpret_cast<uint8_t*>(base_); }

}  // namespace ccutool::cores
