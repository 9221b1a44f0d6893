"""The API as a test uses it."""

from datetime import UTC, datetime, timedelta

PROJECT = "test"
START = datetime(2026, 3, 1, tzinfo=UTC)


class FakeClock:
    """Stands still until it is moved."""

    def __init__(self):
        self.now = START

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


class Api:
    """One project, over any httpx client. Calls assert their status, and return the JSON."""

    def __init__(self, http, project=PROJECT):
        self.http = http
        self.project = project
        self.prefix = f"/api/v1/projects/{project}"

    def call(self, method, path, status=None, **request):
        response = self.http.request(method, self.prefix + path, **request)
        assert response.status_code == status if status else response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path, status=200, **query):
        return self.call("GET", path, status, params=query)

    def items(self, path, **query):
        return self.get(path, **query)["items"]

    def upload(self, files, status=201, **query):
        """Send a mapping of names to text or bytes, or a folder's files."""
        if not isinstance(files, dict):
            inside = (path for path in sorted(files.rglob("*")) if path.is_file())
            files = {path.relative_to(files).as_posix(): path.read_bytes() for path in inside}
        parts = [("file", (name, content)) for name, content in files.items()]
        return self.call("POST", "/uploads", status, params=query, files=parts)

    def results(self, measurements=(), status=201, *, checks=(), params=None, notify=True, **run):
        """Send `{"step_time": 1.5}` or a list of measurements; `run` holds the run's facts."""
        if isinstance(measurements, dict):
            measurements = [{"metric": name, "value": each} for name, each in measurements.items()]
        run = {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in run.items()
        }
        body = {"run": run, "params": params, "notify": notify}
        body |= {"measurements": list(measurements), "checks": list(checks)}
        return self.call("POST", "/results", status, json=body)

    def values(self, **query):
        return [point["value"] for point in self.items("/points", **query)]
