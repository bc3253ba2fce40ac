"""Which profiles have the observer plugin."""

import shutil

import pytest
import yaml

from tests.support.observer import PLUGIN_SOURCE

VERSION = str(yaml.safe_load((PLUGIN_SOURCE / "plugin.yaml").read_text())["version"])


def install(hermes):
    return shutil.copytree(PLUGIN_SOURCE, hermes.home / "plugins" / "lens-exporter")


def test_only_profiles_with_the_plugin_have_series(hermes, exporter):
    folder = install(hermes.profile("ops"))
    (hermes.home / "config.yaml").write_text("plugins: {enabled: [lens-exporter]}")
    scrape = exporter.poll()
    assert scrape.by("profile", "lens_plugin_info", version=VERSION) == {"ops": 1}
    assert scrape.by("profile", "lens_plugin_enabled") == {"ops": 0}
    shutil.rmtree(folder)
    scrape = exporter.poll()
    assert scrape.sum("lens_plugin_info") is scrape.sum("lens_plugin_enabled") is None


@pytest.mark.parametrize(
    ("plugins", "is_enabled"),
    [
        ("{enabled: [another, lens-exporter]}", 1),
        ("{enabled: [another]}", 0),
        ("{enabled: [lens-exporter], disabled: [lens-exporter]}", 0),
        ("{enabled: }", 0),
    ],
)
def test_enabled_follows_the_profiles_config(hermes, exporter, plugins, is_enabled):
    install(hermes)
    exporter.poll()
    (hermes.home / "config.yaml").write_text(f"plugins: {plugins}")
    assert exporter.poll().sum("lens_plugin_enabled") == is_enabled


def test_broken_manifest_keeps_the_last_version(hermes, exporter):
    folder = install(hermes)
    exporter.poll()
    (folder / "plugin.yaml").write_text("name: [")
    assert exporter.poll(down=[("default", "plugin")]).by("version", "lens_plugin_info") == {VERSION: 1}
