"""Building: the cache, headers, option files, and what nobody defines."""

import os
from pathlib import Path

import pytest
from support import needs_compiler

import ccutool
from ccutool.source.build.chevrons import without_chevrons
from ccutool.source.build.dependencies import listed_in
from ccutool.source.build.headers import CPP
from ccutool.source.build.option_files import sources_in
from ccutool.source.build.toolchain import Toolchain

pytestmark = needs_compiler


def status_of(*files, **options):
    """The program's own exit status, which is how these tests see what was built."""
    return ccutool.run(*files, **options).findings[0].found


@pytest.fixture
def compiled(monkeypatch):
    """The arguments of each run of the compiler."""
    calls, compile_ = [], Toolchain.compile
    monkeypatch.setattr(
        Toolchain,
        "compile",
        lambda *given, **named: calls.append(given) or compile_(*given, **named),
    )
    return calls


def test_the_cache_notices_a_header_and_a_macro(put):
    file = put("main.cc", '#include "value.h"\nint main() { return VALUE + MORE; }\n')
    for value, more in ((4, 1), (6, 1), (6, 2)):
        os.utime(put("value.h", f"#define VALUE {value}\n"), (1, 1))
        assert status_of(file, defines=[f"MORE={more}"]) == value + more


def test_the_cache_notices_a_header_that_comes_to_hide_another(put, tmp_path):
    file = put("main.cc", "#include <a/b/c/value.h>\nint main() { return VALUE; }\n")
    for folder, value in (("second $ #", 4), ("first", 5)):
        put(f"{folder}/a/b/c/value.h", f"#define VALUE {value}\n")
        assert status_of(file, includes=[tmp_path / "first", tmp_path / "second $ #"]) == value


@pytest.mark.parametrize("name", ['"tune.h"', "NAME"])
def test_the_cache_notices_a_header_that_has_include_comes_to_find(put, name):
    probe = f'#define NAME "tune.h"\n#if __has_include({name})\n+ 1\n#endif\n'
    file = put("main.cc", "int main() { return 3\n" + probe + "; }")
    assert status_of(file) == 3
    put("tune.h", "")
    assert status_of(file) == 4


@pytest.mark.slow
def test_the_cache_follows_the_folders_and_files_of_cxxflags(put, tmp_path, monkeypatch):
    file = put("main.cc", '#include "value.h"\nint main() { return VALUE; }\n')
    flags = put("flags", f"-iquote {tmp_path}/first -I{tmp_path}/second")
    monkeypatch.setenv("CXXFLAGS", f"@{flags}")
    for folder, value in (("second", 4), ("first", 5)):
        put(f"{folder}/value.h", f"#define VALUE {value}\n")
        assert status_of(file) == value


def test_a_file_gets_no_names_that_it_did_not_ask_for(put):
    assert status_of(put("main.cc", "int clock = 1, time = 2; int main() { return time; }")) == 2


def test_only_what_changed_is_compiled(put, compiled):
    files = [
        put("main.cc", "int f(); int main() { return f(); }"),
        put("f.cc", "int f() { return 3; }"),
    ]
    status_of(*files)
    compiled.clear()
    os.utime(files[0])
    assert (status_of(*files), compiled) == (3, [])
    put("f.cc", "int f() { return 4; }")
    assert status_of(*files) == 4
    assert [str(files[1]) in call for call in compiled if "-c" in call] == [True]


@pytest.mark.slow
def test_a_damaged_cache_is_rebuilt(put, tmp_path, monkeypatch):
    monkeypatch.setenv("CCUTOOL_CACHE", str(tmp_path / "cache"))
    file = put("main.cc", "#include <acl/acl.h>\nint main() { return 3; }")
    status_of(file)
    for pattern in ("*.program", "*"):
        for path in filter(Path.is_file, (tmp_path / "cache").rglob(pattern)):
            path.write_bytes(b"#error\n" + path.read_bytes()[7:])
        assert status_of(file) == 3


UNDEFINED = """
#include <cstdlib>
namespace lib { int Missing(int); }
extern "C" int weak_call() __attribute__((weak)), optional() __attribute__((weak));
extern int data[100];
extern thread_local int own; extern thread_local std::vector<int> list;
struct Shape { virtual int area(); };
int (*pointer)(int) = lib::Missing;
static struct Registers { Registers() { data[99] += 3; } } registers;
int main() {
    switch (std::atoi(std::getenv("CASE"))) {
    case 1: return lib::Missing(1);
    case 2: return weak_call();
    case 3: return pointer(1);
    case 4: return (new Shape)->area();
    }
    return data[99] + own + list.size() + (optional ? optional() : 0) + !new Shape;
}
"""


def test_what_nobody_defines_stops_the_run_only_when_it_is_called(cli, put, monkeypatch):
    file = put("main.cc", UNDEFINED)
    monkeypatch.setenv("CASE", "0")
    assert status_of(file) == 3
    names = ("lib::Missing(int)", "weak_call", "lib::Missing(int)", "vtable for Shape")
    for case, name in enumerate(names, 1):
        monkeypatch.setenv("CASE", str(case))
        assert cli("run", file).refused(f"main.cc:{11 + case}: nothing defines {name}")


OWN_DEFINITIONS = """
#include <acl/acl.h>
extern "C" void DlogRecord(int, int, const char*, ...);
aclError aclrtSetDevice(int32_t device) { return device; }
int main() {
    for (int level = 0; level < 4; level++) DlogRecord(0, level, "level %d", level);
    return aclrtSetDevice(77) + std::string("text").size();
}
"""


def test_the_users_definition_replaces_a_fake_and_only_errors_are_logged(put, capfd):
    assert status_of(put("main.cc", OWN_DEFINITIONS)) == 81
    assert capfd.readouterr().err == "[ERROR] level 3\n"


def test_the_users_folders_replace_the_hosts_headers_and_never_the_language(put, tmp_path):
    ours = (CPP / "include/ccutool/host/acl.h").read_text()
    put("sdk/acl/acl.h", ours + "constexpr int THEIRS = 5;\n")
    for name in ("ccu/ccu_primitives.hpp", "ccu_variable_dl.hpp"):
        put(f"sdk/{name}", "#error\n")
    includes = (
        "#include <acl_rt.h>\n#include <ccu/ccu_primitives.hpp>\n#include <ccu_variable_dl.hpp>\n"
    )
    main = "int main() { uint32_t n; aclrtGetDeviceCount(&n); return THEIRS + n; }"
    assert status_of(put("main.cc", includes + main), includes=[tmp_path / "sdk"]) == 7


def test_a_launch_in_a_header_is_rewritten(put):
    put(
        "launch.h",
        "#include <ccu/asc_ccu.h>\nvoid K() {}\n#define GO K<<<{3, 0, 1, 0}, 0, nullptr>>>()\n",
    )
    file = put("main.cc", '#include "launch.h"\nint main() { aclrtSetDevice(0); GO; }')
    assert "num_blocks is 3" in ccutool.run(file).findings[0].message


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["int main() { return nonesuch; }"], "0.cc:1:21: error"),
        (["int unused;"], "neither main() nor ccutool_rank"),
        (["int f() { return 0; }", "int f() { return 1; }"], "multiple definition of"),
    ],
)
def test_what_cannot_be_built(cli, put, texts, words):
    outcome = cli("run", *(put(f"{number}.cc", text) for number, text in enumerate(texts)))
    assert outcome.status == 2
    assert words in outcome.err.splitlines()[-1]


def test_no_compiler(cli, put, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert cli("run", put("main.cc", "")).refused("needs no-such-compiler")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_option_files(put, encoding):
    inner = put("inner", "b.cc -DX='1 + 2' \\\r\n -I inc\r\n".encode(encoding))
    outer = put("outer", f'"a file.cc"\t@{inner}\n-Iother\\ one -D Y'.encode(encoding))
    sources = sources_in([f"@{outer}", "c.cc"])
    assert sources[:3] == (["a file.cc", "b.cc", "c.cc"], ["inc", "other one"], ["X=1 + 2", "Y"])


def test_a_bad_option_file(cli, put, tmp_path):
    assert cli("run", f"@{tmp_path}/absent").refused("absent", "no such file")
    assert cli("run", f"@{put('self', f'@{tmp_path}/self')}").refused("names itself")
    assert cli("run", "@" + str(put("open", "'a.cc"))).refused("open", "quotation")
    assert cli("run", f"@{put('flags', 'a.cc -Wall')}").refused("-W")


def test_a_make_rule_is_read():
    assert listed_in(b"x: /a\\ b.h \\\n /c$$\\#.h /d/../e.h\n") == ["/a b.h", "/c$#.h", "/e.h"]


def test_only_launches_are_rewritten():
    plain = b'"a<<<b>>>(c)"; \'"\'; operator<< <T>(x); A<B<C<int>>>(1);'
    launch = b"K<<<f<int>(1), p, s>>>(1);"
    assert (
        without_chevrons(plain + launch) == plain + b"K * ::ccutool::chevron(f<int>(1), p, s)(1);"
    )
