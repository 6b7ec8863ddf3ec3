"""Checks monitoring/ against a Prometheus server that scrapes a running job and has the rules.

Usage: check_monitoring.py PROMETHEUS_URL
"""

import json
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import urlopen

DASHBOARD_PATH = Path(__file__).resolve().parent.parent / "monitoring/grafana-dashboard.json"
VARIABLES = {"$job_name": ".+", "$operator_name": ".+", "$__rate_interval": "1m"}


def call_api(path: str, **parameters: str) -> Any:
    with urlopen(f"{sys.argv[1]}/api/v1/{path}?{urlencode(parameters)}") as response:
        return json.load(response)["data"]


def find_errors(expression: str, label_names: list[str]) -> list[str]:
    """Requires a series of `expression`, and each of `label_names` in each series."""
    query = re.sub(r"\$\w+", lambda match: VARIABLES[match[0]], expression)
    results = call_api("query", query=query)["result"]
    if not results:
        return [f"no series: {expression}"]
    return [
        f"no label {name}: {expression}"
        for name in label_names
        if any(name not in result["metric"] for result in results)
    ]


def check_dashboard() -> list[str]:
    dashboard = json.loads(DASHBOARD_PATH.read_text())
    errors = []
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            selector, label_name = variable["query"].removeprefix("label_values(").rsplit(", ", 1)
            errors += find_errors(selector, [label_name.removesuffix(")")])
    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            label_names = re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))
            errors += find_errors(target["expr"], label_names)
    return errors


def check_rules() -> list[str]:
    """A rule has no series while the job is healthy, so this checks each metric in it."""
    rules = [rule for group in call_api("rules")["groups"] for rule in group["rules"]]
    errors = [] if rules else ["Prometheus has no rules"]
    for rule in rules:
        if (rule["health"], rule["state"]) != ("ok", "inactive"):
            errors.append(f"{rule['name']} has health {rule['health']} and state {rule['state']}")
        label_lists = re.findall(r"\b(?:by|on) ?\((.*?)\)", rule["query"])
        label_names = re.findall(r"\w+", " ".join(label_lists))
        for metric_name in sorted(set(re.findall(r"\bflink_\w+", rule["query"]))):
            errors += find_errors(metric_name, label_names)
    return errors


if __name__ == "__main__":
    sys.exit("\n".join(check_dashboard() + check_rules()) or None)
