"""No request that is made up from the OpenAPI document gets a 500.

`TEST_FUZZ_EXAMPLES=200` makes it a longer search.
"""

import os
from collections import Counter

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode

from tests.support.nccl_logs import nccl_log
from tests.support.nights import night, steady_nights, step_time

EXAMPLES = int(os.environ.get("TEST_FUZZ_EXAMPLES", 5))
# These would store made-up URLs, or send to them.
LEFT_OUT = "channels|notify-test"


def fill(api):
    """Store some of everything, and return path parameters that lead to it."""
    steady_nights(api, 12)
    for number in range(12, 16):
        failing = [{"name": "ok", "status": "fail"}]
        api.results(step_time(150), checks=failing, key=f"n{number}", time=night(number))
    api.upload({"a.log": nccl_log(sizes=[8, 1024])}, run="n14")
    api.call("POST", "/evaluate")
    return {"key": "n14", "series_id": 1, "alert_id": api.items("/alerts")[0]["id"]}


def test_no_request_gets_a_500(api, dialect):
    real, statuses, faults = fill(api), Counter(), {}
    schema = schemathesis.openapi.from_dict(api.http.get("/openapi.json").json())
    operations = [each.ok() for each in schema.exclude(path_regex=LEFT_OUT).get_all_operations()]
    # What deletes comes last, and the project last of all.
    operations.sort(key=lambda each: (each.method.upper() == "DELETE", -len(each.path)))

    def send(case):
        statuses["sent"] += 1
        # Made-up names would end nearly every request at "no such project".
        known = {"project": api.project} | (real if statuses["sent"] % 2 else {})
        if statuses["sent"] % 7:
            case.path_parameters.update(
                {n: v for n, v in known.items() if n in case.path_parameters}
            )
        request = case.as_transport_kwargs(base_url="http://127.0.0.1")
        request.pop("cookies", None)
        if isinstance(request.get("data"), bytes | str):
            request["content"] = request.pop("data")
        try:
            prepared = api.http.build_request(**request)
        except (TypeError, ValueError, AttributeError):
            statuses["unsendable"] += 1
            return
        try:
            status = api.http.send(prepared).status_code
        except Exception as error:
            status = repr(error)[:300]
        statuses[status] += 1
        if status not in range(500):
            faults[case.operation.label, status] = str(request)[:1000]

    budget = settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for operation in operations:
        cases = operation.as_strategy(GenerationMode.POSITIVE)
        if operation.query or operation.body:
            cases |= operation.as_strategy(GenerationMode.NEGATIVE)
        seed(dialect)(budget(given(cases)(lambda case: send(case))))()
    print(statuses)
    assert faults == {}
    assert len(operations) > 30
    assert statuses[200] > len(operations)
    assert statuses[422] > len(operations) / 4
    assert statuses["unsendable"] < statuses["sent"] / 10
