import pytest

from tracklace import InputError, Settings


def test_a_dict_gives_settings_that_survive_json():
    settings = Settings.parse({"solve": {"smooth": False}, "detect": {"classes": "person, car"}})
    assert settings.solve.smooth is False and settings.graph == Settings().graph
    assert Settings.parse(settings.model_dump(mode="json")) == settings
    assert Settings.parse(settings) == settings
    assert Settings.parse(None) == Settings()


@pytest.mark.parametrize(("given", "classes"), [("a,b", ("a", "b")), (["a", 2], ("a", "2")), (0, ("0",))])
def test_classes_may_be_a_list_or_a_comma_string(given, classes):
    assert Settings.parse({"detect": {"classes": given}}).detect.classes == classes


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"solve": {"smoth": 1}}, "^solve: unknown setting 'smoth'; choose from .*smooth"),
        ({"smooth": 1}, "unknown setting 'smooth'; choose from detect, camera"),
        ({"detect": {"fps": float("nan")}}, "^detect.fps: should be .*, not nan$"),
        ({"detect": {"fps": "0/0"}}, "^detect.fps: should be .*, not '0/0'$"),
        ({"classify": {"matcher": "sort"}}, "^classify.matcher: should be 'mpn', .*, not 'sort'$"),
    ],
)
def test_a_bad_setting_gives_one_line(values, message):
    with pytest.raises(InputError, match=message):
        Settings.parse(values)


def test_a_rate_may_be_a_ratio_as_ffprobe_prints_it():
    assert Settings.parse({"detect": {"fps": "30000/1001"}}).detect.fps == 30000 / 1001
