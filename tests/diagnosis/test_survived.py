"""Which errors of a console ended the job, and which it survived."""

import pytest
from answers import answer, exit_report, of_text, said
from jobs import Job

import ccutool

STEPS = "".join(f"iteration {step}/500 | lm loss: 6.{step}\n" for step in range(1, 6))
BANNER = "W0314 {}:00:00.000000 900 run.py:792] Setting OMP_NUM_THREADS environment variable\n"


def traceback(error, first="/job/train.py", function="<module>"):
    frame = f'  File "{first}", line 3, in {function}\n    main()\n'
    return f"Traceback (most recent call last):\n{frame}{error}\n"


def caught(error):
    return traceback(error, "/venv/site-packages/plugins.py", "load")


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(True))


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("outlived", caught("ImportError: no triton") + STEPS),
        ("outlived", "ERROR 03-14 10:00:00 [a.py:1] Failed to import triton\n" + STEPS),
        ("outlived", caught("OSError: busy") + '1.2.3.4 - "POST /v1/chat HTTP/1.1" 200 OK\n'),
        ("outlived", caught("OSError: busy") + " 10%|#   | 5/50 [00:02<00:18,  2.50it/s]\n"),
        ("ignored", STEPS + "Exception ignored in: <function __del__>\n" + caught("KeyError: 1")),
        ("ignored", STEPS + "--- Logging error ---\n" + caught("RuntimeError: reentrant")),
        ("after-stop", STEPS + "INFO:     Shutting down\n" + traceback("RuntimeError: dead")),
        ("after-stop", STEPS + traceback("KeyboardInterrupt") + caught("BrokenPipeError: 32")),
        ("after-stop", STEPS + "Training completed.\n" + caught("RuntimeError: finalised")),
        (
            "ran-on",
            STEPS + caught("OSError: no hub") + "".join(f"loaded {'x' * n}\n" for n in range(60)),
        ),
    ],
)
def test_an_error_that_was_survived(rule, text):
    diagnosis = of_text(text)
    assert answer(diagnosis) == ("unknown", "no-failure", [])
    assert {each["rule"] for each in diagnosis.record(why=True)["set_aside"]} == {rule}


@pytest.mark.parametrize(
    "line",
    ["on_error: raise", "  'ignore_error:': True,", "-" * 60, "mean squared error: 0.25", "Error"],
)
def test_a_word_is_no_error(line):
    assert answer(of_text(STEPS, line, "\n")).code == "no-failure"


def test_a_wrong_file_does_not_pass(cli, put):
    outcome = cli("diagnose", put("notes.txt", "buy milk\n"), "--fail-on", "failure")
    assert (outcome.status, "sign of a job" in outcome.text) == (1, True)


def test_a_healthy_log_gets_a_plain_answer(cli, put):
    path = put("train.log", STEPS)
    outcome = cli("diagnose", path)
    assert (outcome.status, outcome.out.startswith("NO FAILURE")) == (1, True)
    assert len(outcome.out.splitlines()) <= 3
    assert cli("diagnose", path, "--fail-on", "failure").status == 0
    assert cli("diagnose", path, "--fail-on", "never").refused("--fail-on")
    failed = put("failed.log", STEPS + traceback("ValueError: bad"))
    assert cli("diagnose", failed, "--fail-on", "failure").status == 1


def test_a_log_with_a_hole_is_still_a_log():
    assert "bad batch" in said(
        of_text(STEPS * 2, "\0" * 50_000, "\n", traceback("OSError: bad batch"))
    )


def test_the_fatal_error_is_the_last_uncaught_one():
    text = caught("ImportError: no triton") + traceback("ValueError: bad shape")
    diagnosis = of_text(text, exit_report(0, 1))
    assert (diagnosis.verdict, "bad shape" in said(diagnosis)) == ("fault", True)


def test_a_step_from_a_buffer_does_not_clear_a_death():
    assert answer(of_text(STEPS, traceback("ValueError: bad"), "step 9 loss 1.5\n"))[0] == "fault"


def test_a_crash_after_the_result_is_a_fault():
    assert answer(of_text("Training completed.\n", traceback("OSError: disk full")))[0] == "fault"


def test_an_error_line_alone_proves_nothing():
    assert of_text(STEPS, "2026-03-14 10:00:00 ERROR could not upload\n").verdict == "unknown"


def test_a_signal_from_outside_is_a_fault_of_no_rank():
    signal = traceback("SignalException: Process 900 got signal: 15")
    assert answer(of_text(STEPS, signal)) == ("fault", "stopped-from-outside", [])


def test_a_launchers_start_begins_a_run():
    failed = BANNER.format("08") + traceback("ValueError: old") + exit_report(0, 1)
    diagnosis = of_text(failed, BANNER.format("11"), STEPS)
    assert (diagnosis.findings[0].code, len(diagnosis.runs)) == ("no-failure", 2)
    assert "--run 1" in said(diagnosis)
    text = (failed + BANNER.format("11") + STEPS).encode()
    assert "old" in said(ccutool.diagnose(text, run=1))


def test_joined_consoles_of_two_nodes_are_one_run():
    failed = BANNER.format("08") + traceback("ValueError: bad") + exit_report(0, 1)
    assert answer(of_text(failed, BANNER.format("08"), "loading\n"))[0] == "fault"


def test_a_programs_first_lines_begin_a_run_after_a_death():
    launch = "plan: two models to measure\n" + "starting the next model\n"
    again = "starting the next model\n" + traceback("MemoryError: new")
    assert "new" in said(of_text(launch, traceback("ImportError: old"), again))


def test_interleaved_copies_are_one_failure():
    header = 'Traceback (most recent call last):\n  File "/job/t.py", line 1, in <module>\n'
    garbled = "ValueErrorValueError: : bad shapebad shape\n"
    assert said(of_text(header, header, garbled)).count("ValueError: bad shape") == 1


def test_a_relayed_error_is_the_workers():
    own = prefixed("(Worker_DP0_TP5 pid=7) ERROR 03-14 10:00:00 [e.py:1] ", caught("KeyError: 'q'"))
    relay = "RuntimeError: Worker failed with error ''q'', please check the stack trace above"
    message = said(of_text(own, prefixed("(EngineCore pid=5) ", traceback(relay))))
    assert message.startswith("Worker_DP0_TP5 failed: KeyError") and "please" not in message


def test_a_chain_with_blank_prefixed_lines_is_one_message():
    link = "\nDuring handling of the above exception, another exception occurred:\n\n"
    text = caught("KeyError: 'inner'") + link + traceback("ValueError: outer")
    assert "KeyError: 'inner'" in said(of_text(prefixed("[rank1]: ", text)))


def test_why_on_screen_and_in_the_report(cli, put, tmp_path):
    text = prefixed("[rank0]: ", caught("OSError: <b>busy") + STEPS)
    path = put(
        "out.log", text + "shard 7 opened\n" + prefixed("[rank1]: ", traceback("KeyError: 7"))
    )
    shown = cli("diagnose", path, "--why", "--report", tmp_path / "r.html").text
    assert "Rank 1: stopped" in shown and "outlived, on rank 0" in shown
    assert "shard 7 opened" in (report := (tmp_path / "r.html").read_text())
    assert "<b>busy" not in report and "&lt;b&gt;busy" in report
    cli("diagnose", path, "--redact", "--report", tmp_path / "r.html")
    assert "shard 7 opened" not in (tmp_path / "r.html").read_text()
    (record,) = cli("diagnose", path, "--why", "--json").records
    states = {each["state"]: each["ranks"] for each in record["states"]}
    assert states == {"stopped": [1], "elsewhere": [0]}
    assert "states" not in cli("diagnose", path, "--json").records[0]


@pytest.mark.parametrize("name", ["torch.cuda.OutOfMemoryError", "app.logging.SetupError"])
def test_an_exceptions_name_is_no_file_name(name):
    assert of_text(STEPS, traceback(f"{name}: it did not work")).verdict == "fault"


def test_a_traceback_that_is_cut_off_does_not_pass():
    assert answer(of_text(STEPS, traceback("")))[:2] == ("unknown", "own-error")


def test_a_setting_is_no_training_step():
    assert of_text(traceback("OSError: bad"), "'kl_loss_coef': 0.001,\n" * 5).verdict == "fault"


def test_an_engine_names_the_worker_that_died():
    died = "ERROR 03-14 10:00:00 [e.py:1] Worker proc VllmWorker-1 died unexpectedly, shutting\n"
    text = prefixed("(EngineCore pid=5) ", died + traceback("RuntimeError: Executor failed."))
    assert (of_text(text).verdict, "VllmWorker-1" in said(of_text(text))) == ("fault", True)


def test_a_rank_that_prints_its_error_twice_is_one_process():
    text = traceback("ValueError: bad")
    assert said(of_text(text, prefixed("[rank0]: ", text))).startswith("Rank 0 failed")


def test_a_crash_that_the_launcher_reports_is_no_teardown():
    text = STEPS + "INFO:     Shutting down\n" + traceback("OSError: disk full")
    assert "disk full" in said(of_text(text, exit_report(0, 1)))


def test_two_buffered_steps_before_an_exit_clear_nothing():
    text = caught("OSError: disk full") + "step 1 loss 2.5\nstep 2 loss 2.4\n"
    assert "disk full" in said(of_text(text, exit_report(0, 1)))


def test_a_threads_exception_is_survived_by_a_little_output():
    output = "".join(f"loaded {'x' * n}\n" for n in range(1, 15))
    text = STEPS + "Exception in thread Thread-1:\n" + caught("OSError: no hub") + output
    assert answer(of_text(text)).code == "no-failure"


def test_a_relayed_error_beats_the_death_of_its_worker():
    relay = "ERROR 03-14 10:00:00 [c.py:1] RuntimeError: Worker failed with error 'bad shape'\n"
    died = "ERROR 03-14 10:00:09 [e.py:1] Worker proc VllmWorker-3 died unexpectedly, shutting\n"
    assert "bad shape" in said(of_text(relay, died))


def test_an_aicpu_failure_in_a_warning_counts():
    warning = "[W314 10:00:00.1 a.ts:1] Warning: NPU warning\nEH9999: [PID: {}] 2026-03-14-10:00:00"
    text = warning + ".000.000 wait failed, runtime result = 507018.[FUNC:Report]\n"
    assert answer(of_text(text.format(1), text.format(2))) == ("unknown", "runtime-error", [])


def test_an_error_between_two_initialisations_was_outlived(judge):
    job = Job().hang(3)
    job.log(3, 2.5, "task submit failed, the doorbell page is unmapped")
    assert [each["rule"] for each in judge(job).record(why=True)["set_aside"]] == ["outlived"]
