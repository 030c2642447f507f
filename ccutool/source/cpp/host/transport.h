// The parts of the pipe to ccutool that only the runtime uses.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>

namespace ccutool::wire {

// Returns an environment variable that ccutool sets, or ends the program if it is missing.
const char* setting(const char* name);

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

// Tells ccutool where this thread crashed. It allocates nothing: the heap may be what is broken.
void tell_crash();

}  // namespace ccutool::wire
