"""Finding the home and its profiles, and reading their settings and every schema of their stores."""

import os
import shutil
from unittest.mock import patch

import pytest
import yaml

from lens_exporter.sources.hermes.home import NoHome, find_root
from tests.support import HOUR
from tests.support.exporter import Exporter
from tests.support.hermes import FAILED, Hermes


def profiles(scrape):
    return scrape.by("profile", "lens_profile_info").keys()


def cash(scrape):
    return scrape.by("profile", "lens_cost_usd_total")


def info(scrape):
    (series,) = scrape.series("lens_profile_info", profile="default")
    return series.labels


def make_home(folder, file="config.yaml"):
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).touch()
    return folder


class TestRoot:
    @pytest.fixture
    def default(self, private_user):
        return make_home(private_user / ".hermes")

    @pytest.mark.parametrize("value", [None, "", " ", "~/.hermes", "~/.hermes/profiles/work", "~/.hermes/any/folder"])
    def test_the_default_also_where_the_variable_points_into_it(self, default, monkeypatch, value):
        if value is not None:
            monkeypatch.setenv("HERMES_HOME", value)
        assert find_root(None) == default

    def test_hermes_can_add_a_suffix_to_the_default(self, default, private_user, monkeypatch):
        monkeypatch.setenv("HERMES_DATA_DIR_SUFFIX", "-beta")
        beta = make_home(private_user / ".hermes-beta")
        assert find_root(None) == beta
        monkeypatch.setenv("HERMES_HOME", str(default))
        assert find_root(None) == default

    def test_the_variable_beats_the_default_and_the_flag_beats_both(self, default, monkeypatch, tmp_path):
        monkeypatch.setenv("HERMES_HOME", str(make_home(tmp_path / "data")))
        assert find_root(None) == tmp_path / "data"
        assert find_root(make_home(default / "copy")) == default / "copy"

    @pytest.mark.parametrize("root_file", ["config.yaml", "nothing of its own"])
    def test_a_profiles_folder_leads_to_its_root(self, monkeypatch, home, root_file):
        make_home(home, root_file)
        monkeypatch.setenv("HERMES_HOME", f"{make_home(home / 'profiles' / 'work')}/")
        assert find_root(None) == home

    def test_also_where_that_folder_is_a_link(self, home, tmp_path):
        (make_home(home) / "profiles").mkdir()
        (home / "profiles" / "work").symlink_to(make_home(tmp_path / "other disk"))
        assert find_root(home / "profiles" / "work") == home

    @pytest.mark.parametrize("name", ["My Home", "default"])
    def test_a_home_that_could_not_be_a_profile_is_its_own_root(self, home, name):
        own = make_home(make_home(home) / "profiles" / name)
        assert find_root(own) == own

    def test_a_relative_path(self, home, monkeypatch):
        monkeypatch.chdir(make_home(home))
        assert find_root(home.relative_to(home)) == home

    @pytest.mark.parametrize("path", ["missing", "empty", "empty/file", "empty/file/below", "loop"])
    def test_what_is_no_home_is_named_with_the_remedy(self, default, tmp_path, path):
        make_home(tmp_path / "empty", "file")
        (tmp_path / "loop").symlink_to("loop")
        with pytest.raises(NoHome, match=rf"{path}.*--hermes\.home"):
            find_root(tmp_path / path)

    @pytest.mark.parametrize("name", ["a b?mode=rw#c%41&d", "дом 🦉", "new\nline", "not utf8 \udcff"], ids=ascii)
    def test_any_path(self, tmp_path, clock, name):
        hermes = Hermes(tmp_path / name, clock)
        hermes.session().turn(2)
        hermes.log_call()
        exporter = Exporter(find_root(hermes.home), tmp_path / "state", clock)
        scrape = exporter.poll()
        exporter.stop()
        assert (scrape.cash, scrape.sum("lens_api_latency_seconds_count")) == (2, 1)


class TestDiscovery:
    def test_by_name(self, hermes, exporter):
        valid = {"work", "0", "a_b-c", "x" * 64}
        for name in [*valid, "Work2", "-a", "_a", ".trash", "a.bak", "a b", "a\n", "x" * 65]:
            make_home(hermes.home / "profiles" / name)
        assert profiles(exporter.poll()) == {"default", *valid}

    def test_by_what_the_folder_holds(self, hermes, exporter):
        folder = hermes.home / "profiles"
        files = {"a": "config.yaml", "b": ".env", "c": "SOUL.md", "d": "profile.yaml", "e": "auth.json"}
        for name, file in (files | {"notes": "README.md", "leftover": "logs/agent.log"}).items():
            make_home(folder / name, file)
        (folder / "e" / "auth.json").write_text("{}")
        (hermes.profile("f").home / "config.yaml").unlink()
        (folder / "file").touch()
        (folder / "dangling").symlink_to("nowhere")
        (folder / "loop").symlink_to("loop")
        assert profiles(exporter.poll()) == {"default", *"abcdef"}

    def test_a_folder_called_default_is_not_the_root(self, hermes, exporter):
        hermes.session().turn(1)
        hermes.profile("default").session().turn(2)
        assert cash(exporter.poll()) == {"default": 1}

    def test_a_profile_appears_and_then_its_store(self, hermes, exporter):
        exporter.poll()
        make_home(hermes.home / "profiles" / "work")
        scrape = exporter.poll()
        assert (profiles(scrape), scrape.cash) == ({"default", "work"}, None)
        hermes.profile("work").session().turn(2)
        assert cash(exporter.poll()) == {"work": 2}

    @pytest.mark.parametrize("marked", [False, True], ids=["removed", "marked_deleted"])
    def test_a_profile_that_vanishes_keeps_its_money_and_is_not_down(self, hermes, exporter, marked):
        work = hermes.profile("work")
        work.session().turn(2)
        exporter.poll()
        if marked:
            make_home(hermes.home / "profiles" / ".deleted", "work")
            work.session().turn(4)
        else:
            shutil.rmtree(work.home)
        for _ in ("running", "restarted"):
            scrape = exporter.poll(after=HOUR)
            assert (profiles(scrape), cash(scrape)) == ({"default"}, {"work": 2})
            assert (scrape.cash_in("today"), scrape.cash_in("1h")) == (2, 0)
            assert scrape.series("lens_exporter_collector_up", profile="work") == []
            exporter.stop()

    def test_a_profile_that_is_made_again_adds_to_its_totals(self, hermes, exporter):
        for usd in (2, 1):
            work = hermes.profile("work")
            work.session().turn(usd)
            scrape = exporter.poll()
            shutil.rmtree(work.home)
            exporter.poll()
        assert (cash(scrape), scrape.turns) == ({"work": 3}, 2)

    def test_the_whole_home_vanishes_and_comes_back(self, hermes, exporter, tmp_path):
        session = hermes.profile("work").session()
        session.turn(2)
        exporter.poll()
        hermes.home.rename(tmp_path / "unmounted")
        assert exporter.poll(down=[("", "home"), ("default", "store"), ("work", "store")]).cash == 2
        (tmp_path / "unmounted").rename(hermes.home)
        session.turn(1)
        assert exporter.poll().cash == 3


class TestSettings:
    @pytest.mark.parametrize(
        ("config", "model"),
        [
            ("model: small", "small"),
            ("model: {default: small, provider: openrouter}", "small"),
            ("\ufeffmodel: small", "small"),
            ("model: [small]\nmcp_servers: 3", ""),
            ("", ""),
        ],
    )
    def test_the_model_as_it_changes(self, hermes, exporter, config, model):
        assert info(exporter.poll())["model"] == "large"
        (hermes.home / "config.yaml").write_text(config, encoding="utf-8")
        assert info(exporter.poll())["model"] == model

    def test_the_title(self, hermes, exporter):
        (hermes.home / "profile.yaml").write_text("ui_meta: {hermes-bots: {title: Scout}}")
        assert info(exporter.poll()) == {
            "profile": "default",
            "schema_version": "22",
            "title": "Scout",
            "model": "large",
        }

    @pytest.mark.parametrize(
        "content",
        [
            pytest.param(b"model: [small", id="syntax"),
            pytest.param(b"model: \xff\x00", id="binary"),
            pytest.param(b"since: 2026-13-45", id="date"),
            pytest.param(b"model: !!python/name:os.getcwd", id="python_tag"),
            pytest.param(b"- a list", id="list"),
            pytest.param(b"enabled: !!bool perhaps", id="bool_tag"),
            pytest.param(b"since: !!timestamp soon", id="timestamp_tag"),
            pytest.param(b"- " * 2_000, id="deep"),
            pytest.param(b"#" * (5 * 2**20), id="huge"),
        ],
    )
    def test_a_broken_config_keeps_the_last_settings_and_stops_no_counting(self, hermes, exporter, caplog, content):
        config = hermes.home / "config.yaml"
        exporter.poll()
        config.write_bytes(content)
        hermes.session().turn(2)
        scrape = exporter.poll(down=[("default", "profile")])
        assert (info(scrape)["model"], scrape.cash) == ("large", 2)
        assert str(config) in caplog.text
        config.write_text("model: mended")
        assert info(exporter.poll())["model"] == "mended"

    @pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
    @pytest.mark.parametrize("file", ["config.yaml", "profile.yaml"])
    def test_a_pipe_in_place_of_a_file_is_not_opened(self, hermes, exporter, caplog, file):
        (hermes.home / file).unlink(missing_ok=True)
        os.mkfifo(hermes.home / file)
        hermes.session().turn(2)
        assert exporter.poll(down=[("default", "profile")]).cash == 2
        assert f"{file} is not a regular file" in caplog.text

    def test_each_version_of_a_file_is_parsed_once(self, hermes, exporter):
        (hermes.home / "config.yaml").write_text(f"model: {hermes.home}")
        (hermes.home / "profile.yaml").write_text("ui_meta: [")
        with patch("yaml.safe_load", wraps=yaml.safe_load) as parse:
            for _ in range(3):
                exporter.poll(down=[("default", "profile")])
        assert parse.call_count == 2

    def test_a_broken_profile_yaml_does_not_hide_the_config(self, hermes, exporter):
        (hermes.home / "profile.yaml").write_text("ui_meta: [")
        (hermes.home / "config.yaml").write_text("model: small\nmcp_servers: {my_files: {}}")
        hermes.session().tool("mcp_my_files_read")
        scrape = exporter.poll(down=[("default", "profile")])
        assert (info(scrape)["model"], scrape.by("group", "lens_tool_calls_total")) == ("small", {"mcp:my_files": 1})


class TestSchemas:
    @pytest.mark.parametrize("journal", ["wal", "delete"])
    def test_every_schema(self, hermes, exporter, journal):
        schemas = {f"v{schema}": schema for schema in range(11, 34)}
        sessions = [hermes.profile(name, schema=schema, journal=journal).session() for name, schema in schemas.items()]
        for session in sessions:
            session.turn(2)
        exporter.poll()
        for session in sessions:
            session.tool(result=FAILED)
            session.spend(1)
        scrape = exporter.poll()
        expected = {
            "lens_cost_usd_total": 3,
            "lens_tokens_total": 2_200,
            "lens_sessions_started_total": 1,
            "lens_turns_total": 1,
            "lens_tool_failures_total": 1,
        }
        for family, total in expected.items():
            assert scrape.by("profile", family) == dict.fromkeys(schemas, total)
        for name, schema in schemas.items():
            assert scrape.sum("lens_profile_info", profile=name, schema_version=str(schema)) == 1
        assert scrape.sum("lens_exporter_skipped_rows_total") == 0

    def test_an_upgrade_through_every_schema_while_running(self, home, clock, exporter):
        hermes = Hermes(home, clock, schema=11)
        session = hermes.session()
        for turns, schema in enumerate(range(11, 34), 1):
            hermes.upgrade(schema)
            session.turn(1)
            scrape = exporter.poll()
            assert (scrape.cash, scrape.turns, info(scrape)["schema_version"]) == (turns, turns, str(schema))

    def test_a_store_is_read_by_its_columns_not_its_version(self, home, clock, exporter):
        hermes = Hermes(home, clock, schema=11)
        hermes.sql("UPDATE schema_version SET version = 99")
        for column in ("a_later_column", "cwd"):
            hermes.sql(f"ALTER TABLE sessions ADD {column} TEXT")
        hermes.session(cwd="/srv/shop").turn(2)
        assert exporter.poll().by("project", "lens_project_cost_usd_total") == {"shop": 2}
