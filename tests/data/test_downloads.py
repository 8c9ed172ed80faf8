"""Downloads, from a server that each test starts on loopback."""

import bz2
import hashlib
import json
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers.files import get_contents, get_load_error

import svmbench as sb

HEART_SCALE = b"+1 1:0.5 12:1\n-1 2:-1\n" * 135
ARFF = b"@relation r\n@attribute n real\n@attribute kind {p,q}\n@attribute a real\n@data\n7,p,1.5\n8,q,2.5\n"


class FileRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        if self.server.errors:
            status, body = self.server.errors.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)
            return
        if (body := self.server.files.get(self.path)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.missing_byte_count))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), FileRequestHandler) as server:
        server.files, server.requested_paths, server.missing_byte_count = {}, [], 0
        server.errors = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        for name, value in {"LIBSVM_URL": server.url, "OPENML_URL": server.url, "CACHE": tmp_path}.items():
            monkeypatch.setenv(f"SVMBENCH_{name}", str(value))
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("SVMBENCH_OFFLINE", raising=False)
        monkeypatch.delenv("SVMBENCH_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def list_cached_files(directory):
    return sorted(path.name for path in directory.rglob("*") if path.is_file())


def test_download_is_cached_and_padded_to_catalog_shape(server, tmp_path, monkeypatch):
    server.files["/binary/heart_scale"] = HEART_SCALE
    assert sb.load("heart_scale").X.shape == (270, 13)
    monkeypatch.setenv("SVMBENCH_OFFLINE", "1")
    assert sb.load("libsvm:heart_scale").X.shape == (270, 13)
    assert server.requested_paths == ["/binary/heart_scale"] and list_cached_files(tmp_path) == ["heart_scale"]


def test_test_set_is_downloaded(server):
    server.files = {"/binary/svmguide3": b"1 1:1\n" + b"-1 21:1\n" * 1242, "/binary/svmguide3.t": b"1 1:1\n" * 41}
    assert sb.load("svmguide3").test.X.shape == (41, 22)


def test_optional_test_part_is_downloaded_only_on_request(server):
    server.files = {"/binary/splice": b"1 1:1\n-1 60:1\n" * 500, "/binary/splice.t": b"1 1:1\n" * 2175}
    assert sb.load("splice").test is None and server.requested_paths == ["/binary/splice"]
    assert sb.load("splice", test="splice.t").test.X.shape == (2175, 60)


def test_regression_file_is_downloaded(server):
    server.files["/regression/mg"] = b"0.5 1:1\n-1.25 1:2\n"
    assert get_contents(sb.load("libsvm:regression/mg", task="regression")) == ([[1], [2]], [0.5, -1.25])


def test_server_error_is_retried(server):
    server.files["/binary/heart_scale"], server.errors = HEART_SCALE, [(503, b"")]
    assert len(sb.load("heart_scale").y) == 270


def test_server_message_is_passed_on(server):
    server.errors = [(412, b'{"error": {"code": "111", "message": "Unknown\\ndataset"}}')]
    assert "HTTP 412 Precondition Failed (Unknown dataset)" in get_load_error("openml:5")
    assert len(server.requested_paths) == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_failure_names_cause_and_alternative(server, tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    with HTTPServer(("127.0.0.1", 0), FileRequestHandler) as tls_server:
        tls_server.socket = context.wrap_socket(tls_server.socket, server_side=True)
        monkeypatch.setenv("SVMBENCH_LIBSVM_URL", f"https://127.0.0.1:{tls_server.server_port}")
        threading.Thread(target=tls_server.handle_request, daemon=True).start()
        message = get_load_error("heart_scale")
    assert "TLS certificate" in message and "self-signed" in message and "$SVMBENCH_DATA" in message


def test_libsvm_path_outside_catalog(server):
    server.files["/multiclass/some.scale.bz2"] = bz2.compress(b"1 1:1\n2 1:2\n3 1:3\n")
    assert get_contents(sb.load("libsvm:multiclass/some.scale.bz2")) == ([[1], [2], [3]], [1, 2, 3])


@pytest.mark.parametrize(
    ("body", "missing_byte_count", "cause"),
    [
        (HEART_SCALE[:-8], 0, "the shape is 269 × 12, not 270 × 13"),
        (HEART_SCALE.replace(b"12:", b"14:"), 0, "270 × 14"),
        (HEART_SCALE, 100, "truncated"),
        (b"<html>Please log in</html>", 0, "discarded"),
        (None, 0, "404"),
    ],
    ids=range(5),
)
def test_invalid_download_is_not_cached(body, missing_byte_count, cause, server, tmp_path):
    server.files["/binary/heart_scale"], server.missing_byte_count = body, missing_byte_count
    assert cause in get_load_error("heart_scale") and list_cached_files(tmp_path) == []
    server.files["/binary/heart_scale"], server.missing_byte_count = HEART_SCALE, 0
    assert len(sb.load("heart_scale").y) == 270


def test_connection_error_message(server):
    server.shutdown()
    server.server_close()
    assert "offline" in get_load_error("a9a") and "$SVMBENCH_DATA" in get_load_error("openml:61")


def test_no_request_for_invalid_name_or_local_file(server, tmp_path, monkeypatch):
    assert "did you mean 'heart_scale'" in get_load_error("hart_scale")
    assert "did you mean 'mushrooms'" in get_load_error("libsvm:mushroom")
    assert "with its directory" in get_load_error("libsvm:binary/../../x")
    assert "id or name" in get_load_error("openml:../x")
    monkeypatch.setenv("SVMBENCH_DATA", str(tmp_path))
    (tmp_path / "a1a.svm").write_bytes(HEART_SCALE)
    assert sb.load("a1a").X.shape == (270, 12)
    monkeypatch.setenv("SVMBENCH_OFFLINE", "1")
    assert "SVMBENCH_OFFLINE" in get_load_error("a9a")
    assert server.requested_paths == []


def test_progress_bar_on_terminal(server, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    server.files["/binary/heart_scale"] = HEART_SCALE
    sb.load("heart_scale")
    output = capsys.readouterr()
    assert "downloading heart_scale" in output.err and "100%" in output.err and not output.out


def serve_openml(server, **overrides):
    description = {
        "url": f"{server.url}/file.arff",
        "md5_checksum": hashlib.md5(ARFF).hexdigest(),
        "default_target_attribute": "kind",
        "row_id_attribute": "n",
    }
    versions = [{"did": 9, "version": 2}, {"did": 5, "version": 1}]
    responses = {
        "5": {"data_set_description": description | overrides},
        "list/data_name/tiny/status/active/limit/100": {"data": {"dataset": versions}},
    }
    server.files = {f"/api/v1/json/data/{path}": json.dumps(response).encode() for path, response in responses.items()}
    server.files["/file.arff"] = ARFF


@pytest.mark.parametrize("name", ["openml:5", "openml:tiny"])
def test_openml_metadata_sets_label_and_id_columns(name, server, monkeypatch):
    serve_openml(server)
    assert get_contents(sb.load(name)) == ([[1.5], [2.5]], ["p", "q"])
    monkeypatch.setenv("SVMBENCH_OFFLINE", "1")
    assert "OpenML data set 5" in sb.load(name).describe()
    assert not any("qualities" in path for path in server.requested_paths)  # OpenML answers 412 if it has none


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [({"md5_checksum": "0"}, "checksum"), ({"url": "file.arff"}, "not an http")],
)
def test_invalid_openml_file_is_rejected(overrides, cause, server, tmp_path):
    serve_openml(server, **overrides)
    assert cause in get_load_error("openml:5") and "5.arff" not in list_cached_files(tmp_path)
