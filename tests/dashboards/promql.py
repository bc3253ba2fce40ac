"""What a query names, and which labels its result can have."""

import promql_parser as ast
import yaml

from tests.support import ROOT

_RULES = yaml.safe_load((ROOT / "alerts" / "recording.rules.yml").read_text(encoding="utf-8"))["groups"][0]["rules"]
_RECORDED = {rule["record"]: rule["expr"] for rule in _RULES}


def served(labels_by_family):
    """The labels of each name that Prometheus can have, where the exporter serves those families."""
    names = {"up": {"job", "instance", "sleeps"}}
    for family, labels in labels_by_family.items():
        labels = {*labels, "job", "instance", *(["profile"] if family.by_profile else [])}
        if family.type == "histogram":
            names |= {f"{family.name}_bucket": {*labels, "le"}, f"{family.name}_sum": labels}
            names |= {f"{family.name}_count": labels}
        else:
            names[family.name] = labels
    return names


def recorded():
    return {name: {"scope", "name", "period"} for name in _RECORDED if name.startswith("fleet:lens_budget_")}


def nodes(expression, kind):
    found = []
    ast.walk(expression, lambda node: found.append(node) if isinstance(node, kind) else None)
    return found


def selectors(expression):
    ranges = [each.vector_selector for each in nodes(expression, ast.MatrixSelector)]
    return nodes(expression, ast.VectorSelector) + ranges


def labels_of(node, names):
    """Fails if it names a metric that `names` lacks, or a label that is not there at that point."""

    def within(named, present):
        assert set(named) <= present, f"{set(named) - present} is not in {node}"
        return set(named)

    match node:
        case ast.VectorSelector():
            assert node.name in names, f"there is no {node.name}"
            within([matcher.name for matcher in node.matchers.matchers], names[node.name])
            return names[node.name]
        case ast.MatrixSelector():
            return labels_of(node.vector_selector, names)
        case ast.ParenExpr() | ast.UnaryExpr():
            return labels_of(node.expr, names)
        case ast.AggregateExpr():
            present = labels_of(node.expr, names)
            kept = within(node.modifier.labels if node.modifier else [], present)
            return present if str(node.op) in ("topk", "bottomk") else kept
        case ast.Call():
            present = set().union(*(labels_of(argument, names) for argument in node.args))
            if node.func.name == "label_join":
                within([each.val for each in node.args[3:]], present)
            if node.func.name in ("label_join", "label_replace"):
                return present | {node.args[1].val}
            return (
                set() if node.func.name == "scalar" else present - {"le"} if "quantile" in node.func.name else present
            )
        case ast.BinaryExpr():
            left, right = labels_of(node.lhs, names), labels_of(node.rhs, names)
            modifier = node.modifier
            if modifier and modifier.matching:
                within(modifier.matching.labels, left & right)
            if str(node.op) == "or":
                return left | right
            return (left or right) | within((modifier and modifier.group_labels) or [], right)
    return set()
