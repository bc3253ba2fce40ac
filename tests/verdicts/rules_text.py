import yaml

from lens_exporter.config.file import _Loader
from lens_exporter.rules.yaml_form import parse_rules


def read_yaml(text):
    return yaml.load(text, _Loader)


def rule(definition):
    return parse_rules(read_yaml(f"mine: {{{definition}}}"))[0]
