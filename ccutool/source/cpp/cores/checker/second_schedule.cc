#include "second_schedule.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "../../host/transport.h"
#include "global_memory.h"

namespace ccutool::cores {
namespace {

constexpr int READ_AND_WRITE = PROT_READ | PROT_WRITE;

void require(bool has_worked) {
    if (!has_worked) ask(wire::NoSecondSchedule{});
}

// Replaces a shared buffer with a private copy. Pages that nothing has touched are skipped.
void make_private(const wire::GlobalBuffer& buffer) {
    const auto end = static_cast<off_t>(buffer.address + buffer.size);
    const int shared = wire::device_memory_file();
    constexpr int FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    require(mmap(global_pointer(buffer.address), std::max<size_t>(buffer.size, 1), READ_AND_WRITE,
                 FLAGS, -1, 0) != MAP_FAILED);
    off_t at = lseek(shared, static_cast<off_t>(buffer.address), SEEK_DATA);
    while (at >= 0 && at < end) {
        const off_t hole = std::min(lseek(shared, at, SEEK_HOLE), end);
        const ssize_t count = pread(shared, global_pointer(at), hole - at, at);
        require(count > 0);
        at = lseek(shared, at + count, SEEK_DATA);
    }
}

// Waits for a byte. It is 0 if the pipe closes.
char next_byte(int pipe) {
    char byte = 0;
    while (read(pipe, &byte, 1) < 0 && errno == EINTR) {
    }
    return byte;
}

void silence() {
    const int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
}

}  // namespace

SecondSchedule::SecondSchedule(const std::function<void(SecondSchedule&)>& work)
    : messages_(memfd_create("messages", MFD_CLOEXEC)) {
    int copying[2];  // it closes when the copy has its own GM
    require(messages_ >= 0 && pipe(outcome_) == 0 && pipe(copying) == 0);
    copy_ = wire::fork_with_messages_to(messages_);
    require(copy_ >= 0);
    if (copy_ == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        silence();
        for (const auto& [address, buffer] : global_memory().buffers()) make_private(buffer);
        close(copying[1]);
        work(*this);
        _exit(0);
    }
    close(copying[1]);
    next_byte(copying[0]);
    close(copying[0]);
}

void SecondSchedule::set_first_stuck(bool is_stuck) const {
    require(write(outcome_[1], &is_stuck, 1) == 1);
}

bool SecondSchedule::is_first_stuck() {
    if (!is_first_stuck_) is_first_stuck_ = next_byte(outcome_[0]) != 0;
    return *is_first_stuck_;
}

SecondSchedule::~SecondSchedule() {
    int status = 0;
    while (waitpid(copy_, &status, 0) < 0 && errno == EINTR) {
    }
    require(status == 0);
    wire::pass_on_messages(messages_);
    close(messages_);
    for (const int end : outcome_) close(end);
}

}  // namespace ccutool::cores
