"""A plugin for redis-py's tests that writes a line for each to the file `--outcomes` names."""

import pytest

outcomes = {}


def pytest_addoption(parser):
    parser.addoption("--outcomes")


@pytest.hookimpl(wrapper=True)
def pytest_sessionstart(session):
    result = yield
    # Ruddle reports an earlier version than it follows, which would skip the newest commands' tests.
    session.config.REDIS_INFO["version"] = "8.8.0"
    return result


def pytest_runtest_logreport(report):
    if hasattr(report, "wasxfail"):
        outcomes[report.nodeid] = "unreliable"
    # Set-up, the call and teardown each report, and the first that does not pass decides.
    if outcomes.get(report.nodeid, "passed") == "passed":
        outcomes[report.nodeid] = report.outcome


def pytest_sessionfinish(session):
    with open(session.config.getoption("--outcomes"), "w") as file:
        file.writelines(f"{outcome} {test}\n" for test, outcome in outcomes.items())
    # The reader judges failures. Anything else, such as an interrupted run, keeps its status.
    if session.exitstatus == pytest.ExitCode.TESTS_FAILED:
        session.exitstatus = pytest.ExitCode.OK
