"""What the owner did on purpose wakes nobody."""

import pytest

from tests.support import HOUR, MINUTE
from tests.support.services import Services


@pytest.fixture
def services(hermes):
    services = Services(hermes)
    services.add_job("j", "Report", minutes=5)
    return services


def test_a_job_that_is_late_for_no_reason_is_heard_of(services, vigil):
    vigil.watch(15 * MINUTE, services.beat)
    assert vigil.first("LensCronOverdue").summary == "Profile default: cron job Report is 8m late."


def test_jobs_that_fall_late_during_a_pause_are_not(hermes, services, vigil):
    (hermes.home / "ESTOP").touch()
    hermes.touch(hermes.home / "ESTOP")
    assert vigil.watch(HOUR, services.beat).heard == []


def test_a_pause_of_over_a_day_is_an_advisory(hermes, services, vigil):
    (hermes.home / "ESTOP").touch()
    hermes.touch(hermes.home / "ESTOP")
    vigil.step = HOUR
    vigil.watch(26 * HOUR, services.beat)
    assert (vigil.names(), vigil.first("LensLongPause").after) == (set(), 24 * HOUR)


def test_a_parked_profile_with_the_files_of_its_old_gateway_is_quiet(hermes, vigil):
    parked = Services(hermes.profile("work"))
    parked.add_job("j", "Report", minutes=5)
    parked.beat()
    (parked.home / "gateway.parked").touch()
    assert vigil.watch(HOUR, Services(hermes).beat).names() == set()


def test_a_disabled_platform_is_quiet_and_a_disconnected_one_is_not(hermes, vigil):
    services = Services(hermes, platforms={"whatsapp": "disabled", "slack": "disconnected"})
    vigil.watch(10 * MINUTE, services.beat)
    assert [(each.name, each.labels["platform"]) for each in vigil.heard] == [("LensPlatformDown", "slack")]
