"""S3, as a moto server on loopback plays it."""

import json
import logging
import os
from pathlib import Path
from unittest.mock import Mock

import pytest
import s3fs
from moto.server import ThreadedMotoServer
from werkzeug.serving import WSGIRequestHandler

SECRET = "not-a-real-secret"


@pytest.fixture
def s3(monkeypatch, free_port):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "ACCESS_KEY_ID": "testing",
        "SECRET_ACCESS_KEY": SECRET,
        "DEFAULT_REGION": "us-east-1",
        "ENDPOINT_URL": f"http://127.0.0.1:{free_port}",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadedMotoServer("127.0.0.1", free_port, verbose=False)
    server.start()
    s3fs.S3FileSystem.clear_instance_cache()
    store = s3fs.S3FileSystem(use_listings_cache=False)
    store.mkdir("bucket")
    yield store
    store.rm("bucket", recursive=True)
    s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


def test_inputs_and_outputs_in_s3(cli, s3, video, sequence, same_tracks, stamps, monkeypatch):
    video("data/pace.mp4"), sequence("data/walk")
    options = "--detector background --matcher flow --export mot"
    cli(f"track data --out local {options}")
    s3.put("data", "bucket/data", recursive=True)

    monkeypatch.setattr(WSGIRequestHandler, "log_request", requests := Mock())
    result = cli(f"track s3://bucket/data --out s3://bucket/o {options}")
    assert 0 < requests.call_count < 800
    s3.get("bucket/o", "fetched", recursive=True)
    same_tracks("local", "fetched")
    assert Path("fetched/mot/walk.txt").read_bytes() == Path("local/mot/walk.txt").read_bytes()
    assert json.loads(cli("evaluate s3://bucket/o s3://bucket/data --json").out)["IDF1"] == 100
    assert SECRET not in str(result)
    assert not any(
        SECRET.encode() in Path("fetched", name).read_bytes() for name in stamps("fetched", "**/*")
    )

    s3.rm("bucket/data/pace.mp4")
    cli("detect s3://bucket/data --out s3://bucket/o --detector background")
    assert s3.ls("bucket/o/tracks") == ["bucket/o/tracks/walk.parquet"]


def test_a_changed_object_is_read_again_and_errors_name_its_url(cli, s3, table, rewritten):
    line = "track s3://bucket/walk[1].csv --out o --matcher flow --fps 25"
    s3.pipe_file("bucket/walk[1].csv", table("walk.csv").read_bytes())
    cli(line)
    assert not rewritten("o", lambda: cli(line))

    s3.pipe_file("bucket/walk[1].csv", table("walk.csv").read_bytes() + b"40,nan,1,2,3,0.5\n")
    [message] = cli(line, status=2).errors
    assert "s3://bucket/walk[1].csv" in message and "122" in message
    assert len(cli("track s3://bucket/absent.csv --out o", status=2).errors) == 1


def test_missing_credentials_give_one_line(cli, s3, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("AWS_ACCESS_KEY_ID"), patch.delenv("AWS_SECRET_ACCESS_KEY")
        [message] = cli("track s3://bucket/a.csv --out o", status=2).errors
    assert "s3://bucket/a.csv" in message and "credentials" in message


@pytest.mark.parametrize("url", [f"s3://key:{SECRET}@bucket/a.csv", f"s3://bucket/a.csv?signature={SECRET}"])
def test_credentials_in_a_url_are_refused_without_being_shown(cli, s3, table, url):
    for line in (f"track {url} --out o", f"track {table('a.csv')} --out {url}", f"solve --model {url}"):
        [message] = cli(line, status=2).errors
        assert "environment" in message and SECRET not in message
