import zlib

import pytest

from lens_exporter.collectors.family import Family
from lens_exporter.runtime.exposition import Exposition

FAMILY = Family("lens_example", "gauge", ("name",), "An example.")
ODD = 'a "b" 1\n\r\\'


def sample_lines(exposition):
    return exposition.snapshot().body().decode().split("\n")[2:-1]


def test_a_new_value_goes_to_its_own_series_whatever_the_labels_hold():
    exposition = Exposition([FAMILY])
    exposition.set(FAMILY, "p q", {("z",): 1, (ODD,): 2})
    exposition.set(FAMILY, "p q", {(ODD,): True, ("z",): 0.25})
    assert sample_lines(exposition) == [
        'lens_example{name="a \\"b\\" 1\\n\r\\\\",profile="p q"} 1.0',
        'lens_example{name="z",profile="p q"} 0.25',
    ]


def test_a_series_that_takes_the_place_of_another_has_its_own_labels():
    exposition = Exposition([FAMILY])
    exposition.set(FAMILY, "", {("a",): 1})
    exposition.set(FAMILY, "", {("b",): 2})
    assert sample_lines(exposition) == ['lens_example{name="b"} 2.0']


@pytest.mark.parametrize("open_metrics", [False, True])
def test_a_gzipped_scrape_is_one_member_with_the_present_text(open_metrics):
    other = Family("lens_other", "gauge", (), "Another.")
    exposition = Exposition([FAMILY, other])
    exposition.set(other, "", {(): 7})
    for value in 1, 2:
        exposition.set(FAMILY, "", {("a",): value})
        snapshot = exposition.snapshot()
        text = zlib.decompress(snapshot.body(open_metrics=open_metrics, gzipped=True), wbits=31)
        assert text == snapshot.body(open_metrics=open_metrics)
        assert f'lens_example{{name="a"}} {value}.0'.encode() in text
