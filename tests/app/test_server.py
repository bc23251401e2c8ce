import asyncio
import threading

import httpx
import pytest
from fastapi.testclient import TestClient

from sidelight import SidelightError, load
from sidelight.app import guards
from sidelight.app.server import create_app, listen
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
        own.json()["text"] == f"post {n}" for n, own in enumerate(responses) if own.is_success
    )
    assert max(sizes) > 30


def test_a_port_in_use_is_named():
    with (
        listen("127.0.0.1", 0) as taken,
        pytest.raises(SidelightError, match="Choose another with --port"),
    ):
        listen(*taken.getsockname())
