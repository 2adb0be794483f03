import socket
import threading
import time

import pytest

from tests.support.datasets import number_of, right_answer
from tests.support.server import DROP, Raw, completion, error

KEY = "sk-test-0123456789abcdef"


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "slow down"),
        error(500, "oops"),
        error(503, "busy"),
        DROP,
        Raw(200, {"choices": []}),
        Raw(200, {}),
        Raw(200, b"garbled"),
    ],
    ids=["429", "500", "503", "dropped", "empty choices", "no choices", "not JSON"],
)
def test_passing_faults_are_retried(benchmark, run, server, no_waiting, fault):
    server.script = lambda asked: fault if asked.number < 3 else right_answer(asked)
    finished = run(benchmark, "--limit", 2)
    assert finished.status == 0 and [line["score"] for line in finished.lines] == [1, 1] and len(server.asked) == 5


def test_retry_after_is_honoured(benchmark, run, server, no_waiting):
    moments = []
    server.script = lambda asked: (
        moments.append(time.monotonic()) or (error(429, "later", retry_after=1) if asked.number == 0 else "A")
    )
    run(benchmark, "--limit", 1)
    assert moments[1] - moments[0] >= 1


def test_null_content_is_unparsed_and_reasoning_and_tokens_are_recorded(benchmark, run, server):
    server.script = lambda asked: completion(None, "length", reasoning_content="The answer is B")
    (line,) = run(benchmark, "--limit", 1).lines
    assert (line["status"], line["reasoning"], line["prompt_tokens"]) == ("unparsed", "The answer is B", 10) and line[
        "seconds"
    ] > 0


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (error(401, f"Incorrect API key: {KEY}"), "OPENAI_API_KEY"),
        (error(400, "API key not valid. Please pass a valid API key."), "OPENAI_API_KEY"),
        (error(404, "The model `m` does not exist"), "--model"),
        (error(400, "Server is pinned to 'other'; requested 'm'."), "--model"),
        (error(500, "image input is not supported - hint: provide the mmproj"), "takes no images"),
        (error(400, "m is not a multimodal model"), "takes no images"),
        (error(404, "No endpoints found that support image input"), "takes no images"),
        (Raw(200, b"<html>", {"content-type": "text/html"}), "/v1"),
    ],
)
def test_a_wrong_key_model_or_address_stops_at_once_and_can_be_put_right(
    benchmark, run, server, monkeypatch, fault, advice
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.script = lambda asked: fault
    refused = run(benchmark)
    assert refused.status == 2 and advice in refused.err and KEY not in refused.err and len(server.asked) <= 8
    server.script = right_answer
    assert run(benchmark, "--model", "other").status == 0


def test_a_refusal_of_one_image_fails_that_question_alone(benchmark, run, server):
    refusal = error(400, "This model does not support images over 2048 px")
    server.script = lambda asked: right_answer(asked) if asked.number != 3 else refusal
    lines = run(benchmark).lines
    assert len(lines) > 8 and [line["status"] for line in lines].count("failed") == 1


def test_an_address_where_nothing_listens_is_refused(benchmark, run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refused = run(benchmark, "--base-url", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
    assert refused.status == 2 and "cannot be reached" in refused.err


def test_a_spent_quota_stops_resumably_and_fails_nothing(benchmark, run, server):
    server.script = lambda asked: (
        right_answer(asked) if asked.number < 10 else error(429, "Quota", "insufficient_quota")
    )
    stopped = run(benchmark)
    assert stopped.status == 1 and "quota" in stopped.err and [line["status"] for line in stopped.lines] == ["ok"] * 10
    server.script = right_answer
    assert run(benchmark).metrics["strategies"]["plain"]["mean_score"] == 1


def test_a_server_that_fails_everything_is_not_asked_everything(benchmark, run, server):
    server.script = lambda asked: error(400, "at most 0 images")
    stopped = run(benchmark, "--strategy", "cot,cogmap")
    assert stopped.status == 1 and "at most 0 images" in stopped.err and len(server.asked) < 40


def test_keys_reach_the_server_and_no_file(benchmark, run, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    server.script = lambda asked: error(400, f"echo {KEY}") if number_of(asked) == 0 else f"A {KEY}"
    finished = run(
        benchmark,
        "--api-key-env",
        "MY_KEY",
        "--base-url",
        f"{server.url}?token={KEY}",
        "--set",
        f"request.api_key={KEY}",
    )
    assert (
        server.asked[0].headers["authorization"] == f"Bearer {KEY}"
        and server.asked[0].path == f"/v1/chat/completions?token={KEY}"
    )
    assert not any(KEY.encode() in path.read_bytes() for path in finished.folder.rglob("*") if path.is_file())
    mistaken = run(benchmark, "--api-key-env", KEY, out="other")
    assert KEY not in finished.out + finished.err + mistaken.err and not mistaken.folder.exists()


def test_concurrency_is_kept_in_flight(benchmark, run, server):
    together = threading.Barrier(6)
    server.script = lambda asked: f"A{together.wait(20)}"[0]
    assert run(benchmark, "--concurrency", 6).status == 0 and server.most_in_flight == 6


def test_rpm_spaces_requests_and_max_requests_and_dry_run_limit_them(benchmark, run, server):
    dry = run(benchmark, "--strategy", "cot", "--dry-run")
    assert " 72 " in dry.out and not server.asked and not dry.folder.exists()
    started = time.monotonic()
    assert run(benchmark, "--rpm", 600, "--max-requests", 6).status == 1
    assert len(server.asked) == 6 and time.monotonic() - started >= 0.5


def test_settings_reach_the_request(benchmark, run, server):
    extra = [
        "--set",
        "request.top_p=0.5",
        "--set",
        "request.chat_template_kwargs.enable_thinking=false",
        "--set",
        "request.user=me",
    ]
    run(benchmark, "--limit", 1, "--set", "max_tokens=7", "--set", "temperature=none", *extra)
    expected = {
        "model": "m",
        "max_tokens": 7,
        "top_p": 0.5,
        "chat_template_kwargs": {"enable_thinking": False},
        "user": "me",
    }
    assert server.asked[0].body == expected | {"messages": server.asked[0].body["messages"]}


def test_a_reasoning_model_that_refuses_the_usual_fields_is_asked_its_way(benchmark, run, server):
    def script(asked):
        refused = next((name for name in ("max_tokens", "temperature") if name in asked.body), None)
        return error(400, f"Unsupported parameter: '{refused}'") if refused else right_answer(asked)

    server.script = script
    finished = run(benchmark)
    assert finished.status == 0 and server.asked[-1].body["max_completion_tokens"] == 512
    assert "temperature" in finished.err and finished.lines[0]["temperature"] == "the server's own"
