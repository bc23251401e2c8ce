import asyncio
import http.client
import json
import threading
import time
from dataclasses import replace
from urllib.parse import urlsplit

import httpx
import pytest
import uvicorn
from fastapi.testclient import TestClient

from sidelight import Post, SidelightError, load
from sidelight.app.server import guards
from sidelight.app.server.queue import Abandoned
from sidelight.app.server.routes import create_app, listen
from tests.tiny import SAMPLE

PICTURE = SAMPLE / "pictures/01.jpg"


@pytest.fixture(scope="module")
def model(trained):
    return load(trained("both") / "artifacts/model")


@pytest.fixture
def client(model):
    with TestClient(create_app(model), "http://localhost") as client:
        yield client


def test_health_spec_and_what_the_model_saw(client):
    assert "ANIMAL" in client.get("/health").json()["entities"]
    body = client.get("/openapi.json").json()["paths"]["/extract"]["post"]["requestBody"]
    assert (
        body["content"]["multipart/form-data"]["schema"]["properties"]["image"]["format"]
        == "binary"
    )
    assert client.post("/extract", json={"text": ""}).json() == {
        "text": "",
        "entities": [],
        "relations": [],
        "seen": None,
        "descriptions": [],
    }
    assert client.post("/extract", data={"text": ""}).json()["entities"] == []
    seen = client.post(
        "/extract", data={"text": "a"}, files={"image": PICTURE.read_bytes()}
    ).json()["seen"]
    assert len(seen["boxes"]) == 3


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ({"json": {"text": "a", "image": str(PICTURE)}}, 422, "Paths and URLs are not read"),
        (
            {"data": {"text": "a", "image": "http://localhost/a.jpg"}},
            422,
            "Paths and URLs are not read",
        ),
        ({"data": {"text": "a"}, "files": {"image": b"<svg/>"}}, 422, "none of JPEG"),
        ({"json": {"txt": "a"}}, 422, "text: Field required"),
        ({"json": []}, 422, "body: Input should be"),
        ({"content": b"{", "headers": {"content-type": "application/json"}}, 422, "not JSON"),
        ({"json": {"text": "a", "entities": [{"start": 0, "end": 5}]}}, 422, "outside the text"),
        ({"json": {"text": "a" * (guards.MAX_CHARACTERS + 1)}}, 413, "200,000 characters"),
        (
            {"data": {"text": "a"}, "files": {"image": bytes(guards.MAX_PICTURE_BYTES + 1)}},
            413,
            "20 MiB",
        ),
        ({"content": bytes(guards.MAX_BODY_BYTES + 1)}, 413, "20 MiB"),
        (
            {"content": iter([bytes(2**20)] * 30), "headers": {"content-type": "application/json"}},
            413,
            "20 MiB",
        ),
        ({"json": {"text": "a"}, "headers": {"sec-fetch-site": "cross-site"}}, 403, "other sites"),
        ({"json": {"text": "a"}, "headers": {"host": "other.example"}}, 400, "Invalid host"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_are_clear(client, options, status, message):
    response = client.post("/extract", **options)
    assert (response.status_code, message in response.text) == (status, True), response.text


def test_waiting_requests_are_batched_and_the_overflow_is_refused(model, monkeypatch):
    release, sizes, original = threading.Event(), [], model.run

    def run(requests):
        release.wait(30)
        sizes.append(len(requests))
        if any(request.post.text == "post 5" for request in requests):
            raise SidelightError("this one fails")
        return original(requests)

    async def crowd():
        transport = httpx.ASGITransport(create_app(model))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            tasks = [
                asyncio.create_task(client.post("/extract", json={"text": f"post {n}"}))
                for n in range(70)
            ]
            while sum(task.done() for task in tasks) < 6:
                await asyncio.wait(
                    [task for task in tasks if not task.done()], return_when="FIRST_COMPLETED"
                )
            release.set()
            return await asyncio.gather(*tasks)

    monkeypatch.setattr(model, "run", run)
    responses = asyncio.run(crowd())
    assert [response.status_code for response in responses] == [200] * 5 + [422] + [200] * 58 + [
        503
    ] * 6
    assert all(
        item.json()["text"] == f"post {n}" for n, item in enumerate(responses) if item.is_success
    )
    assert max(sizes) > 30


def test_a_port_in_use_is_named():
    with (
        listen("127.0.0.1", 0) as taken,
        pytest.raises(SidelightError, match="Choose another with --port"),
    ):
        listen(*taken.getsockname())


@pytest.fixture
def address(model):
    with listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(model), log_level="warning"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield "http://{}:{}/extract".format(*listener.getsockname())
        server.should_exit = True
        thread.join()


def test_a_short_request_passes_a_long_one_which_stops_when_its_client_goes(
    model, address, monkeypatch
):
    started, stopped, original, seen = threading.Event(), threading.Event(), model.run, []

    def run(requests):
        seen.extend(request.post.text[0] for request in requests)
        if requests[0].post.text[0] != "a":
            return original(requests)
        started.set()
        try:
            for _ in range(2000):  # Stands for minutes of a large encoder.
                original([replace(requests[0], post=Post("a"))])
                time.sleep(0.01)
        except Abandoned:
            stopped.set()
            raise

    def send(text):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request(
            "POST", "/extract", json.dumps({"text": text}), {"content-type": "application/json"}
        )
        return connection

    monkeypatch.setattr(model, "run", run)
    running = send("a " * 100_000)
    assert started.wait(20)
    waiting = send("b " * 100_000)
    for text in ("hello Leeds", "hello Leeds " * 100):
        assert (
            httpx.post(address, json={"text": text}, trust_env=False, timeout=20).json()["text"]
            == text
        )
    assert not stopped.is_set()
    waiting.close()
    httpx.get(address.replace("extract", "health"), trust_env=False)
    running.close()
    assert stopped.wait(20)
    assert httpx.post(address, json={"text": "c " * 20_000}, trust_env=False, timeout=60).is_success
    assert seen == ["a", "h", "h", "c"]
