"""The config file. It is strict: a key that we do not know is an error, never ignored."""

from lens_exporter.config.file import load_config
from lens_exporter.config.keys import Config, LabelLimits

__all__ = ["Config", "LabelLimits", "load_config"]
