// The pipes to ccutool. A message is one line of JSON; a reply is three numbers.
#include <ccutool/wire.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>

extern "C" char __executable_start, etext;

namespace ccutool::wire {
namespace {

constexpr int MOST_FRAMES = 48;

int descriptor(const char* name) {
    if (const char* value = std::getenv(name)) return std::atoi(value);
    std::fputs("This program runs only under `ccutool run`.\n", stderr);
    _exit(2);
}

struct Pipes {
    int out = descriptor("CCUTOOL_MESSAGES"), in = descriptor("CCUTOOL_REPLIES");
    std::mutex writing, reading;
    std::condition_variable replied;
    bool has_reader = false;
    std::map<uint64_t, Reply> replies;  // by thread
    std::recursive_mutex recording;     // one kernel at a time
    std::set<const void*> functions;
    std::atomic<uint64_t> next_handle{1};
};

// Never destroyed, as other threads may outlive main.
Pipes& pipes() {
    static Pipes* only = new Pipes;
    return *only;
}

thread_local int own_rank = -1;
struct Farewell {
    ~Farewell() { say("thread-end"); }
};

void write_all(const std::string& line) {
    for (size_t done = 0; done < line.size();) {
        const ssize_t count = write(pipes().out, line.data() + done, line.size() - done);
        if (count < 0 && errno != EINTR) _exit(2);
        done += count > 0 ? count : 0;
    }
}

void append(std::string& line, const Numbers& numbers) {
    line += ",[";
    for (size_t i = 0; i < numbers.size(); i++) line += (i ? "," : "") + std::to_string(numbers[i]);
    line += "]";
}

// Less 1 from each, so that it lies in the call and not after it. Libraries' frames are left out.
int own_frames(uint64_t* frames) {
    void* returns[MOST_FRAMES];
    int kept = 0;
    for (int i = 0, count = backtrace(returns, MOST_FRAMES); i < count; i++) {
        if (returns[i] > &__executable_start && returns[i] < &etext) frames[kept++] = word(returns[i]) - 1;
    }
    return kept;
}

// It allocates nothing, since the heap may be what is broken.
void report_crash(int number) {
    uint64_t frames[MOST_FRAMES];
    char line[MOST_FRAMES * 22 + 99];
    int length = std::sprintf(line, "\n[\"crash\",%d,%d,[],[0", gettid(), own_rank);
    for (int i = 0, count = own_frames(frames); i < count; i++) length += std::sprintf(line + length, ",%lu", frames[i]);
    length += std::sprintf(line + length, "],null]\n");
    (void)!write(pipes().out, line, length);
    signal(number, SIG_DFL);
    raise(number);
}

__attribute__((constructor(101))) void start() {
    pipes();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // a program that is stopped loses no output
    uint64_t frames[MOST_FRAMES];
    own_frames(frames);  // the first call loads a library
    for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) signal(number, report_crash);
}

}  // namespace

void say(const char* name, const Numbers& numbers, const char* text) {
    uint64_t frames[MOST_FRAMES];
    std::string line = std::string("[\"") + name + "\"," + std::to_string(gettid()) + "," + std::to_string(own_rank);
    append(line, numbers);
    append(line, Numbers(frames, frames + own_frames(frames)));
    if (text) {
        const auto* bytes = reinterpret_cast<const unsigned char*>(text);
        append(line, Numbers(bytes, bytes + std::strlen(text)));
    }
    line += text ? "]\n" : ",null]\n";
    std::lock_guard<std::mutex> lock(pipes().writing);
    write_all(line);
}

// One of the threads that wait reads the pipe, and hands each reply to its owner.
Reply ask(const char* name, const Numbers& numbers, const char* text) {
    say(name, numbers, text);
    Pipes& own = pipes();
    std::unique_lock<std::mutex> lock(own.reading);
    while (!own.replies.count(gettid())) {
        if (own.has_reader) {
            own.replied.wait(lock);
            continue;
        }
        own.has_reader = true;
        lock.unlock();
        uint64_t got[3];
        if (TEMP_FAILURE_RETRY(read(own.in, got, sizeof got)) != sizeof got) _exit(2);
        lock.lock();
        own.has_reader = false;
        own.replies[got[0]] = {got[1], got[2]};
        own.replied.notify_all();
    }
    return own.replies.extract(gettid()).mapped();
}

void set_rank(int rank) {
    thread_local Farewell farewell;
    own_rank = rank;
}

uint64_t new_handles(uint64_t count) { return pipes().next_handle.fetch_add(count); }

uint64_t new_objects(Kind kind, uint64_t count) {
    const uint64_t first = new_handles(count);
    say("new", {kind, first, count});
    return first;
}

bool first_use(const void* function) {
    std::lock_guard<std::recursive_mutex> lock(pipes().recording);
    return pipes().functions.insert(function).second;
}

Reply record(const void* kernel, uint64_t instance, const std::function<int()>& body) {
    std::lock_guard<std::recursive_mutex> lock(pipes().recording);
    pipes().functions.clear();
    ask("record", {word(kernel), instance});
    const uint32_t result = body();
    return ask("recorded", {result});
}

int launch(const void* kernel, const LaunchConfig* config, const void* words, uint64_t room,
           const std::function<int()>& body) {
    std::lock_guard<std::recursive_mutex> lock(pipes().recording);
    const LaunchConfig given = config ? *config : LaunchConfig{};
    Numbers numbers{word(kernel), config != nullptr, words != nullptr, given.num_blocks,
                    given.die_mask, given.cache_tag, given.instance, given.stream};
    Reply found = ask("cached-kernel", numbers);
    if (!found.status && !found.value) found = record(kernel, given.instance, body);
    numbers.push_back(found.value);
    const size_t fixed = numbers.size(), count = found.value ? ask("argument-count", {found.value}).value : 0;
    numbers.resize(fixed + count);
    if (count) std::memcpy(&numbers[fixed], words, sizeof(uint64_t) * std::min<uint64_t>(count, room));
    return ask("host-launch", numbers).status;
}

}  // namespace ccutool::wire
