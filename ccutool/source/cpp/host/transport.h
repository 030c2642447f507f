// The parts of the pipe to ccutool that only the runtime uses.
#pragma once
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace ccutool::wire {

// Returns an environment variable that ccutool sets, or ends the program if it is missing.
const char* setting(const char* name);

// Returns the file that holds device memory. It is sparse, and an address is its own offset in it.
int device_memory_file();

// Forks. The copy's messages go to a file, and it ends at its first request.
pid_t fork_with_messages_to(int file);
void pass_on_messages(int file);

// While one exists, its thread's notices are sent in blocks.
class NoticeBuffer {
public:
    NoticeBuffer();
    ~NoticeBuffer();
    NoticeBuffer(const NoticeBuffer&) = delete;
    NoticeBuffer& operator=(const NoticeBuffer&) = delete;

private:
    std::string held_;
    std::string* outer_;
};

// While one exists, a copy's messages go straight to ccutool, which answers its requests.
class DirectLine {
public:
    DirectLine();
    ~DirectLine();
    DirectLine(const DirectLine&) = delete;
    DirectLine& operator=(const DirectLine&) = delete;

private:
    int file_;
};

// Tells ccutool where this thread crashed. It allocates nothing: the heap may be what is broken.
void tell_crash();

}  // namespace ccutool::wire
