// What S reads and writes by a call of the API.
#include <cstring>

#include "instruction.h"
#include "values.h"

namespace ccutool::cores {
namespace {

uint8_t* bytes_of(uint64_t& bits) { return reinterpret_cast<uint8_t*>(&bits); }

uint64_t updated(Atomic op, Element type, uint64_t old, uint64_t given) {
    if (op == Atomic::EXCHANGE || op == Atomic::COMPARE_AND_SWAP) return given;
    const Op choice = op == Atomic::MAX ? Op::MAX : Op::MIN;
    accumulate(op == Atomic::ADD ? Op::ADD : choice, type, bytes_of(old), bytes_of(given),
               type.bytes);
    return old;
}

}  // namespace

uint8_t* local_element(const Local& at) {
    Core& core = running_core();
    const Accessor by(core.here("operator()"), core.pipes.waited(Pipe::S), &core);
    return core.ub.bounded(by, {at.address, uint64_t{at.address} + at.element.bytes}, at.region,
                           false);
}

uint64_t read_local(const Local& at) {
    if (is_cube_core()) return 0;
    uint64_t bits = 0;
    std::memcpy(&bits, Instruction::scalar("GetValue", false).reads(at, 0, at.element.bytes),
                at.element.bytes);
    return bits;
}

void write_local(const Local& at, uint64_t bits) {
    if (is_cube_core()) return;
    std::memcpy(Instruction::scalar("SetValue", true).writes(at, 0, at.element.bytes), &bits,
                at.element.bytes);
}

uint64_t read_global(const void* at, uint32_t bytes, Path path) {
    uint64_t bits = 0;
    const Instruction instruction =
        Instruction::scalar(path == Path::CACHE ? "GetValue" : "ReadGmByPassDCache", false);
    if (path == Path::CACHE) {
        instruction.core().cache.load(instruction, range_at(at, bytes), bytes_of(bits));
    } else {
        read_rows(instruction, {reinterpret_cast<uint64_t>(at), bytes}, Reading::PLAIN,
                  bytes_of(bits));
    }
    return bits;
}

void write_global(void* at, uint32_t bytes, uint64_t bits, Path path) {
    const Instruction instruction =
        Instruction::scalar(path == Path::CACHE ? "SetValue" : "WriteGmByPassDCache", true, true);
    if (path == Path::CACHE) {
        instruction.core().cache.store(instruction, range_at(at, bytes), bytes_of(bits));
    } else {
        instruction.write_row(instruction.begin_write(), range_at(at, bytes), bytes_of(bits));
    }
}

// It reads as a poll does, so it acquires what the atomics before it carry.
uint64_t update_global(const char* call, Atomic op, void* at, Element element, uint64_t bits,
                       uint64_t expected) {
    const Instruction read = Instruction::scalar(call, false);
    uint64_t old = 0;
    read_rows(read, {reinterpret_cast<uint64_t>(at), element.bytes}, Reading::POLL, bytes_of(old));
    uint64_t next = updated(op, element, old, bits);
    // One that changes nothing is only a read, so that cores which spin on it wake nobody.
    if (next == old || (op == Atomic::COMPARE_AND_SWAP && old != expected)) return old;
    // No other core has become ready since the read, so none runs before the write.
    const Instruction write = read.next(Lane::SCALAR_WRITE);
    write.write_row(write.begin_write(true), range_at(at, element.bytes), bytes_of(next));
    return old;
}

void clean_cache(const void* at, bool is_entire) {
    Core& core = running_core();
    scheduler().yield();
    core.cache.clean(core, is_entire ? Range{0, LOCAL_BASE} : range_at(at, 1));
}

void* copy_tiling(const void* from, uint32_t bytes) {
    const Instruction instruction = Instruction::scalar("GET_TILING_DATA", false);
    std::vector<uint8_t>& copy = instruction.core().tilings.emplace_back(bytes);
    read_rows(instruction, {reinterpret_cast<uint64_t>(from), bytes}, Reading::RAW, copy.data());
    return copy.data();
}

}  // namespace ccutool::cores
