"""A plugin for pytest that gives $VARITUNE_FORBID_SKIPS the meaning that it has in main.cpp."""

import os

import pytest


def fail_if_forbidden(report):
    phrases = os.environ.get("VARITUNE_FORBID_SKIPS", "").split(",")
    if report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if any(phrase and phrase in reason for phrase in phrases):
            report.outcome = "failed"
            report.longrepr = f"VARITUNE_FORBID_SKIPS forbids this skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_forbidden((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_forbidden((yield))
