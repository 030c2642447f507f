// The pipes to ccutool. A message is its length, then a MessagePack array: its name, its thread,
// its call stack and its fields. A reply comes through a FIFO of the thread's own, as 64-bit
// words: the status, a count, and that many numbers.
#include <ccutool/messages.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <tuple>
#include <utility>

#include "transport.h"

// The linker sets these at the bounds of the program's own code.
extern "C" char __executable_start, etext;

namespace ccutool::wire {
namespace {

constexpr int MOST_FRAMES = 64;
constexpr size_t BLOCK_BYTES = 32768;
constexpr size_t LENGTH_BYTES = sizeof(uint32_t);
constexpr uint16_t ENVELOPE_FIELDS = 3;

// MessagePack's marks. The width of the number that follows each is in its name.
enum Mark : uint8_t { BIN_32 = 0xc6, UINT_64 = 0xcf, STR_8 = 0xd9, ARRAY_32 = 0xdd };

std::timed_mutex writing;
int file_of_a_copy = -1;  // for its messages, in a process that was forked
bool has_forked = false;
thread_local std::string* held_notices = nullptr;

long thread_id() { return syscall(SYS_gettid); }

// A string of fixed size, for a message that may not allocate.
struct FixedBytes {
    char data[MOST_FRAMES * sizeof(uint64_t) + 128];
    size_t size = 0;

    void append(const char* bytes, size_t count) {
        std::memcpy(data + size, bytes, count);
        size += count;
    }
};

template <class Bytes>
void put(Bytes& out, Mark mark, uint64_t number, size_t width) {
    char bytes[1 + sizeof number] = {static_cast<char>(mark)};
    for (size_t i = 0; i < width; i++) bytes[width - i] = static_cast<char>(number >> (8 * i));
    out.append(bytes, 1 + width);
}

template <class Bytes>
void put_bytes(Bytes& out, const void* bytes, size_t size) {
    put(out, BIN_32, size, sizeof(uint32_t));
    out.append(static_cast<const char*>(bytes), size);
}

// Collects return addresses, minus 1 to hit the call's line. Libraries' frames are left out.
template <class Bytes>
void put_stack(Bytes& out) {
    void* returns[MOST_FRAMES];
    uint64_t frames[MOST_FRAMES];
    size_t kept = 0;
    const int count = backtrace(returns, MOST_FRAMES);
    for (int i = 0; i < count; i++) {
        if (returns[i] > &__executable_start && returns[i] < &etext)
            frames[kept++] = Word(returns[i]) - 1;
    }
    put_bytes(out, frames, kept * sizeof(uint64_t));
}

template <class Bytes>
void put_envelope(Bytes& out, const char* name, uint16_t fields) {
    const char no_length_yet[LENGTH_BYTES] = {};
    out.append(no_length_yet, LENGTH_BYTES);
    put(out, ARRAY_32, ENVELOPE_FIELDS + fields, sizeof(uint32_t));
    put(out, STR_8, std::strlen(name), 1);
    out.append(name, std::strlen(name));
    put(out, UINT_64, thread_id(), sizeof(uint64_t));
    put_stack(out);
}

void put_length(char* message, size_t size) {
    const uint32_t length = size - LENGTH_BYTES;
    std::memcpy(message, &length, LENGTH_BYTES);
}

// If a pipe fails, ccutool has gone, and there is nobody to tell.
template <class Move, class Byte>
void move_all(Move move, int pipe, Byte* bytes, size_t size) {
    while (size) {
        const ssize_t count = move(pipe, bytes, size);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) _exit(2);
        bytes += count;
        size -= count;
    }
}

int descriptor_in(const char* variable) {
    return static_cast<int>(std::strtol(setting(variable), nullptr, 10));
}

void write_messages(const char* bytes, size_t size) {
    static const int pipe = descriptor_in("CCUTOOL_MESSAGES");
    if (file_of_a_copy >= 0) return move_all(write, file_of_a_copy, bytes, size);
    // The mutex does not keep a copy out. Any file that both have open will do for a lock.
    while (has_forked && lockf(device_memory_file(), F_LOCK, 0) < 0 && errno == EINTR) {
    }
    move_all(write, pipe, bytes, size);
    if (has_forked) std::ignore = lockf(device_memory_file(), F_ULOCK, 0);
}

void flush(std::string& messages) {
    const std::lock_guard<std::timed_mutex> lock(writing);
    write_messages(messages.data(), messages.size());
    messages.clear();
}

int open_reply_fifo() {
    static const char* const folder = setting("CCUTOOL_REPLIES");
    const std::string path = std::string(folder) + "/" + std::to_string(thread_id());
    int fifo = open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (fifo < 0 && mkfifo(path.c_str(), S_IRUSR | S_IWUSR) == 0)
        fifo = open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (fifo < 0) {
        std::perror("ccutool: cannot open a pipe for replies");
        _exit(2);
    }
    return fifo;
}

}  // namespace

const char* setting(const char* name) {
    if (const char* value = std::getenv(name)) return value;
    std::fputs("This program runs only under `ccutool run`.\n", stderr);
    _exit(2);
}

int device_memory_file() {
    static const int file = descriptor_in("CCUTOOL_MEMORY");
    return file;
}

pid_t fork_with_messages_to(int file) {
    const std::lock_guard<std::timed_mutex> lock(
        writing);  // the copy could not wait for its holder
    has_forked = true;
    const pid_t copy = fork();
    if (copy == 0) file_of_a_copy = file;
    return copy;
}

void pass_on_messages(int file) {
    std::string messages(lseek(file, 0, SEEK_END), '\0');
    lseek(file, 0, SEEK_SET);
    move_all(read, file, messages.data(), messages.size());
    flush(messages);
}

Frame::Frame(const char* name, uint16_t fields) { put_envelope(bytes_, name, fields); }

Frame& Frame::add(Word number) {
    put(bytes_, UINT_64, number, sizeof(uint64_t));
    return *this;
}

Frame& Frame::add(const Numbers& numbers) {
    put(bytes_, ARRAY_32, numbers.size(), sizeof(uint32_t));
    for (const uint64_t number : numbers) add(Word(number));
    return *this;
}

Frame& Frame::add(const char* text) {
    put_bytes(bytes_, text ? text : "", text ? std::strlen(text) : 0);
    return *this;
}

void Frame::tell() {
    put_length(bytes_.data(), bytes_.size());
    if (!held_notices) return flush(bytes_);
    held_notices->append(bytes_);
    if (held_notices->size() >= BLOCK_BYTES) flush(*held_notices);
}

Reply<uint64_t> Frame::exchange() {
    const int fifo = open_reply_fifo();
    tell();
    if (held_notices) flush(*held_notices);
    if (file_of_a_copy >= 0) _exit(0);
    struct {
        uint64_t status, count;
    } head{};
    move_all(read, fifo, reinterpret_cast<char*>(&head), sizeof head);
    Reply<uint64_t> reply{static_cast<int>(head.status), Numbers(head.count)};
    move_all(read, fifo, reinterpret_cast<char*>(reply.rows.data()), head.count * sizeof(uint64_t));
    close(fifo);
    return reply;
}

NoticeBuffer::NoticeBuffer() : outer_(held_notices) {
    if (outer_) flush(*outer_);
    held_notices = &held_;
}

NoticeBuffer::~NoticeBuffer() {
    flush(held_);
    held_notices = outer_;
}

DirectLine::DirectLine() : file_(std::exchange(file_of_a_copy, -1)) {}
DirectLine::~DirectLine() { file_of_a_copy = file_; }

void tell_crash() {
    FixedBytes message{};
    put_envelope(message, Crash::NAME, 0);
    put_length(message.data, message.size);
    // Another thread may be halfway through a message. If this one is, none can follow it.
    const std::unique_lock<std::timed_mutex> lock(writing, std::chrono::seconds(1));
    if (lock) write_messages(message.data, message.size);
}

}  // namespace ccutool::wire
