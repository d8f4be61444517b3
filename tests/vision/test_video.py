import threading
import tracemalloc
import wave
from fractions import Fraction
from unittest.mock import Mock

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from tests.vision.field_coded import write_field_coded

from tracklace.errors import InputError
from tracklace.formats.kinds import image_files
from tracklace.frames import Frames
from tracklace.vision.video import chunks, probe, read_frames

BITS = 9


def numbered(count, size=(144, 64)):
    """Frames whose top half spells their row in black and white stripes, over a red bottom half."""
    width, height = size
    bit = np.arange(width) * BITS // width
    images = np.zeros((count, height, width, 3), np.uint8)
    images[:, : height // 2] = ((np.arange(count)[:, None] >> bit & 1) * 255)[:, None, :, None]
    images[:, height // 2 :, :, 0] = 200
    return images


def number_in(image):
    columns = ((np.arange(BITS) + 0.5) * image.shape[1] / BITS).astype(int)
    stripes = np.atleast_3d(image)[image.shape[0] // 4, columns, 0] > 127
    return int(stripes @ (1 << np.arange(BITS)))


def numbers(path, rows=None, **options):
    frames = probe(path, 25)
    rows = range(len(frames)) if rows is None else rows
    return [number_in(image) for _, image in read_frames(path, frames, rows, **options)]


KINDS = {
    "h264.mp4": {},
    "open-gop.mp4": {"x264-params": "open-gop=1:bframes=3:b-adapt=0"},
    "fragments.mp4": {"movflags": "frag_keyframe+empty_moov"},
    "h264.mkv": {},
    "h264.ts": {},
    "h264.m2ts": {},
    "open-gop.ts": {"x264-params": "open-gop=1:bframes=3:b-adapt=0"},
    "mpeg2.ts": {"codec": "mpeg2video", "bf": "2"},
    "interlaced.ts": {"x264-params": "interlaced=1"},
    "intra-refresh.mp4": {"x264-params": "intra-refresh=1:bframes=0:scenecut=0"},
    "intra-refresh.ts": {"x264-params": "intra-refresh=1:bframes=0:scenecut=0"},
    "h264.flv": {},
    "b-frames.avi": {"x264-params": "bframes=3:b-adapt=0"},
    "raw.h264": {},
    "hevc.mov": {"codec": "libx265", "preset": "ultrafast", "x265-params": "log-level=none"},
    "av1.mp4": {"codec": "libsvtav1", "preset": "12"},
    "vp9.webm": {"codec": "libvpx-vp9", "deadline": "realtime"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "mpeg2.mpg": {"codec": "mpeg2video", "bf": "2"},
    "wmv2.wmv": {"codec": "wmv2"},
    "ten-bit.mp4": {"pix_fmt": "yuv420p10le"},
    "grey.mkv": {"codec": "ffv1", "pix_fmt": "gray"},
    "sixteen-bit.mkv": {"codec": "ffv1", "pix_fmt": "gray16le"},
}


@pytest.mark.parametrize("name", KINDS)
def test_a_row_is_the_same_frame_however_it_is_reached(tmp_path, encode, name):
    path = encode(tmp_path / name, numbered(260), g="24", **KINDS[name])
    frames = probe(path)
    assert frames.size == (144, 64)
    np.testing.assert_allclose(frames.time, np.arange(260) / 25, atol=1e-3)
    assert numbers(path) == list(range(260))
    for rows in ([259], [23], [24], [71, 72, 73], [1, 50, 238, 239], range(95, 260, 7)):
        assert numbers(path, rows) == list(rows)


@pytest.mark.parametrize("fps", [1, 240])
def test_time_comes_from_timestamps(tmp_path, encode, fps):
    frames = probe(encode(tmp_path / "clip.mp4", numbered(12), fps))
    np.testing.assert_allclose(frames.time, np.arange(12) / fps)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_variable_frame_rate_with_a_late_start(tmp_path, encode, suffix):
    times = 3 + np.cumsum(np.random.default_rng(0).choice([0.01, 0.04, 0.5], 80))
    path = encode(tmp_path / f"clip{suffix}", numbered(80), times=times, g="10")
    np.testing.assert_allclose(probe(path).time, times - times[0], atol=1e-3)
    assert numbers(path, [37, 38, 79]) == [37, 38, 79]


def test_a_clip_trimmed_without_encoding_starts_where_players_start_it(tmp_path, encode):
    whole, trimmed = encode(tmp_path / "whole.mp4", numbered(60), g="24"), tmp_path / "trimmed.mp4"
    with av.open(whole) as source, av.open(trimmed, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                shift = int(10 / (25 * packet.time_base))
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                target.mux(packet)
    assert numbers(trimmed) == list(range(10, 60))


@pytest.mark.parametrize(
    ("suffix", "picture_codec", "sound_codec"),
    [
        *((suffix, "libx264", "aac") for suffix in (".mp4", ".mkv", ".flv", ".ts", ".nut")),
        (".avi", "mpeg4", "aac"),
        (".wmv", "wmv2", "wmav2"),
    ],
)
def test_sound_that_outlasts_the_picture_is_not_truncation(tmp_path, suffix, picture_codec, sound_codec):
    path = tmp_path / f"clip{suffix}"
    with av.open(path, "w") as container:
        video = container.add_stream(picture_codec, rate=25, width=144, height=64)
        audio = container.add_stream(sound_codec, rate=48000, layout="mono", bit_rate=64000)
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 144000), np.float32), format="fltp", layout="mono")
        sound.sample_rate, sound.pts = 48000, 0
        for image in numbered(20):
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux([*video.encode(), *audio.encode(sound), *audio.encode()])
    assert numbers(path) == list(range(20))


def test_a_title_that_is_not_utf8(tmp_path):
    path = tmp_path / "clip.mkv"
    with av.open(path, "w") as container:
        container.metadata["title"] = "cafe"
        video = container.add_stream("mpeg4", rate=25, width=144, height=64)
        container.mux([*video.encode(av.VideoFrame.from_ndarray(numbered(1)[0], "rgb24")), *video.encode()])
    assert b"cafe" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert numbers(path) == [0]


@pytest.mark.parametrize("starts", [(0, 0, 0), (3600, 0, 2), (0, 3600, 7200), (50, 900, 49)])
@pytest.mark.parametrize("options", [{}, {"bf": "0"}, {"codec": "mpeg2video", "bf": "2"}], ids=str)
def test_joined_recordings_keep_their_frames_and_run_on_in_time(tmp_path, encode, caplog, starts, options):
    parts = [
        encode(tmp_path / "part.ts", part, first_tick=25 * start, g="24", **options).read_bytes()
        for start, part in zip(starts, np.split(numbered(300), 3), strict=True)
    ]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    np.testing.assert_allclose(probe(path).time, np.arange(300) / 25)
    assert "read as 3 recordings end to end" in caplog.text
    assert numbers(path) == list(range(300))
    for wanted in ([99, 100], [145], [3, 280]):
        assert numbers(path, wanted) == wanted


def test_a_short_pause_and_a_time_lapse_are_not_joins(tmp_path, encode):
    for times in (np.r_[:20, 120:140] / 25, np.arange(40) * 15.0):
        path = encode(tmp_path / f"{times[1]}.ts", numbered(40), times=times, bf="0")
        np.testing.assert_allclose(probe(path).time, times)


def with_hole(path, encode, lost):
    """An MPEG-TS that lacks `lost` of its 188-byte video packets, a quarter of the way in."""
    noise = np.random.default_rng(0).integers(0, 255, (100, 64, 64, 3), np.uint8)
    path = encode(path, noise, g="50", sc_threshold="0")
    packets = np.frombuffer(path.read_bytes(), np.uint8).reshape(-1, 188)
    of_video = np.flatnonzero((packets[:, 1] & 0x1F == 1) & (packets[:, 2] == 0))
    path.write_bytes(np.delete(packets, of_video[len(of_video) // 4 :][:lost], axis=0).tobytes())
    return path


def test_a_hole_that_the_packet_counter_hides_is_not_silent(tmp_path, encode, caplog):
    probe(with_hole(tmp_path / "clip.ts", encode, 64))  # the counter wraps at 16
    assert "skips frames near frame 2" in caplog.text


@pytest.mark.parametrize("lost", [1, 100, 160])
def test_a_transport_stream_with_a_hole_is_refused(tmp_path, encode, lost):
    path = with_hole(tmp_path / "clip.ts", encode, lost)
    with pytest.raises(
        InputError, match=r"(data is missing near|decoding fails by) frame [12]\d \([01]\.\d s\)"
    ):
        numbers(path)


@pytest.mark.parametrize("name", ["h264.ts", "open-gop.ts", "mpeg2.ts", "intra-refresh.ts"])
def test_a_recording_that_starts_between_keyframes(tmp_path, encode, name):
    path = encode(tmp_path / name, numbered(120), g="24", sc_threshold="0", **KINDS[name])
    path.write_bytes(path.read_bytes()[188 * 12 :])
    with av.open(path) as container:
        expected = [number_in(frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    assert 24 <= expected[0] <= 48
    assert numbers(path) == expected == list(range(expected[0], 120))


@pytest.mark.parametrize("suffix", [".ts", ".mkv"])
def test_two_fields_in_two_packets_are_one_frame(tmp_path, suffix):
    path = write_field_coded(tmp_path / f"clip{suffix}", numbered(40)[..., 1])
    np.testing.assert_allclose(probe(path).time, np.arange(40) / 25)
    assert numbers(path) == list(range(40))
    assert numbers(path, [33, 39]) == [33, 39]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_all_eight_orientations_come_out_upright(tmp_path, encode, turns, mirrored):
    upright = numbered(8)
    stored = np.rot90(upright[:, :, ::-1] if mirrored else upright, -turns, axes=(1, 2)).copy()
    tags = {"sample_aspect_ratio": Fraction(2)}
    path = encode(tmp_path / "clip.mp4", stored, orientation=(90 * turns, mirrored, False), tags=tags)
    frames = probe(path)
    assert (frames.size, frames.display_size) == ((144, 64), (144, 128) if turns % 2 else (288, 64))
    assert numbers(path) == numbers(path, size=(72, 32)) == list(range(8))


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    """For a 1,000-nit display, as in ITU-R BT.2100."""
    scene = nits / 1000 * (nits @ [0.2627, 0.678, 0.0593] / 1000)[..., None] ** (1 / 1.2 - 1)
    bright = 0.17883277 * np.log(12 * np.maximum(scene, 1 / 12) - 0.28466892) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize(("transfer", "code"), [(pq, 16), (hlg, 18)])
def test_hdr_looks_like_the_same_scene_in_ordinary_video(tmp_path, transfer, code):
    colours = np.array([[30] * 3, [128] * 3, [240] * 3, [200, 80, 60], [70, 160, 90], [60, 90, 200]])
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
    signal = transfer(203 * (colours / 255) ** 2.4 @ to_bt2020.T)
    image = (65535 * signal[None].repeat(32, 0).repeat(16, 1)).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(image, "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="bt2020", dst_color_range="MPEG")
    with av.open(path := tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", rate=25, width=96, height=32, options={"crf": "1"})
        codec = stream.codec_context
        codec.pix_fmt, codec.color_trc, codec.color_primaries, codec.colorspace = "yuv420p10le", code, 9, 9
        container.mux([*stream.encode(frame), *stream.encode()])
    [(_, seen)] = read_frames(path, probe(path), [0], size=(48, 16))
    np.testing.assert_allclose(seen[8, 4::8], colours, atol=10)


def test_odd_sizes_colour_order_and_scaling(tmp_path, encode):
    path = encode(tmp_path / "clip.mp4", numbered(4, (145, 63)), pix_fmt="yuv444p")
    frames = probe(path)
    [(row, image)] = read_frames(path, frames, [3, 3])
    assert (row, image.shape, number_in(image)) == (3, (63, 145, 3), 3)
    np.testing.assert_allclose(image[55, 70], [200, 0, 0], atol=6)
    [(_, small)] = read_frames(path, frames, [2], size=(73, 31))
    assert (small.shape, number_in(small)) == ((31, 73, 3), 2)


def test_one_frame_no_rows_and_an_awkward_name(tmp_path, encode):
    path = encode(tmp_path / "=concat:é 'a' %d <b>.mp4", numbered(1))
    assert numbers(path) == [0]
    assert numbers(path, []) == []


@pytest.mark.parametrize(
    ("name", "options"),
    [("clip.mp4", {"movflags": "faststart"}), ("clip.mkv", {}), ("clip.avi", {"codec": "mpeg4"})],
)
def test_a_truncated_video_says_how_far_it_got(tmp_path, encode, name, options):
    noise = np.random.default_rng(0).integers(0, 255, (50, 64, 64, 3), np.uint8)
    path = encode(tmp_path / name, noise, **options)
    assert len(probe(path)) == 50
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=rf"{name}: is cut off after [12]?\d frames, at .* of 2.0 s"):
        probe(path)


def test_files_in_which_no_frame_decodes(tmp_path, encode):
    whole = encode(tmp_path / "whole.mp4", numbered(30)).read_bytes()
    start, stop = whole.index(b"mdat") + 4, whole.index(b"moov") - 4
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    contents = {
        "empty.mp4": b"",
        "text.mp4": b"not a video\n" * 50,
        "no-index.mp4": whole[: stop - 100],
        "blanked.mp4": whole[:start] + bytes(stop - start) + whole[stop:],
        "sound.mp4": (tmp_path / "sound.wav").read_bytes(),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: 0 frames read"):
            probe(tmp_path / name)
    with pytest.raises(InputError, match="no such video"):
        probe(tmp_path / "absent.mp4")


def test_a_list_of_other_files_is_not_followed(tmp_path, encode):
    encode(tmp_path / "other.mp4", numbered(5))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="0 frames read"):
        probe(tmp_path / "list.mp4")


def test_damage_in_the_middle_names_the_frame(tmp_path, encode):
    path = encode(tmp_path / "clip.mp4", numbered(100), bf="0")
    with av.open(path) as container:
        spans = [(packet.pos, packet.size) for packet in container.demux(video=0)]
    content = bytearray(path.read_bytes())
    for start, size in spans[60:70]:
        content[start : start + size] = bytes(size)
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"decoding fails by frame (5\d|60) \(2.\d s\) of 100"):
        numbers(path)


def test_images_come_in_natural_order_without_strays(tmp_path):
    for row, image in enumerate(numbered(12)):
        PIL.Image.fromarray(image).save(tmp_path / f"{row + 1}.{'JPG' if row == 4 else 'jpg'}", "jpeg")
    for stray in ("Thumbs.db", "._1.jpg", "3.txt", "cover.png"):
        (tmp_path / stray).write_bytes(b"stray")
    frames = probe(tmp_path, 5)
    assert (frames.size, frames.fps) == ((144, 64), pytest.approx(5))
    assert numbers(tmp_path) == numbers(tmp_path, size=(72, 32)) == list(range(12))
    np.testing.assert_allclose(next(read_frames(tmp_path, frames, [0]))[1][55, 70], [200, 0, 0], atol=6)


def test_sixteen_bit_and_exif_rotated_images(tmp_path):
    images = numbered(3)
    cv2.imwrite(tmp_path / "0.png", images[0, ..., 0].astype(np.uint16) * 257)
    cv2.imwrite(tmp_path / "1.tif", images[1, ..., 0].astype(np.uint16) * 257)
    exif = PIL.Image.Exif()
    exif[PIL.Image.ExifTags.Base.Orientation] = 6
    PIL.Image.fromarray(np.rot90(images[2])).save(tmp_path / "2.jpg", exif=exif)
    assert numbers(tmp_path) == [0, 1, 2]
    assert next(read_frames(tmp_path, probe(tmp_path, 25), [1]))[1][55, 70].tolist() == [200] * 3


def test_a_folder_is_sorted_again_only_once_it_has_changed(tmp_path, monkeypatch):
    listed = Mock(wraps=image_files)
    monkeypatch.setattr("tracklace.vision.video.images.image_files", listed)
    for row, image in enumerate(numbered(2)):
        cv2.imwrite(tmp_path / f"{row}.png", image)
        assert numbers(tmp_path) == numbers(tmp_path) == list(range(row + 1))
    assert listed.call_count == 2


def test_unusable_images_are_named(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        probe(tmp_path, 25)
    for row, image in enumerate(numbered(3)):
        cv2.imwrite(tmp_path / f"{row}.jpg", image)
    (tmp_path / "1.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:-150])
    with pytest.raises(InputError, match=r"1\.jpg: image 2 of 3 does not decode"):
        numbers(tmp_path)
    cv2.imwrite(tmp_path / "1.jpg", numbered(1, (90, 40))[0])
    with pytest.raises(InputError, match=r"1\.jpg: is 90x40 but 0\.jpg is 144x64"):
        numbers(tmp_path)


def test_reading_holds_few_frames_and_leaves_no_thread(tmp_path, encode):
    images = numbered(400)
    path = encode(tmp_path / "clip.mp4", images)
    frames = probe(path)
    numbers(path, [0])
    tracemalloc.start()
    reader = read_frames(path, frames, range(400), size=(145, 65))  # padded rows, so NumPy holds a copy
    for _ in range(350):
        next(reader)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    reader.close()
    assert images[0].nbytes < peak < 40 * images[0].nbytes
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("decode")]


@pytest.mark.parametrize(
    ("count", "fps", "expected"), [(1, 30, 1), (1000, 30, 1), (9001, 30, 10), (500, 1, 5)]
)
def test_chunks_cover_every_row_once(count, fps, expected):
    parts = chunks(Frames.regular(count, fps))
    assert len(parts) == expected
    assert [row for part in parts for row in part] == list(range(count))


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("suffix", ["png", "tif", "mkv"])
def test_sixteen_bit_frames_are_scaled_by_the_bits_in_use(tmp_path, bits, suffix):
    levels = [0, 40, 200, 100, 3]
    images = [np.full((32, 48), level << bits - 8, np.uint16) for level in levels]
    path = tmp_path / "clip.mkv" if suffix == "mkv" else tmp_path
    if suffix == "mkv":
        with av.open(str(path), "w") as container:
            stream = container.add_stream("ffv1", rate=25, width=48, height=32, pix_fmt="gray16le")
            for image in images:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray16le")))
            container.mux(stream.encode())
    else:
        for row, image in enumerate(images):
            cv2.imwrite(path / f"{row}.{suffix}", image)
    frames = probe(path, 25)
    for row, level in enumerate(levels):
        assert (next(read_frames(path, frames, [row]))[1] == level).all()


@pytest.mark.parametrize(
    ("floor", "animal", "dtype"),
    [
        pytest.param(3200, 480, np.uint16, id="12 bits"),
        pytest.param(29515, 30515, np.uint16, id="centikelvin"),
        pytest.param(8000, 8100, np.uint16, id="raw thermal"),
        pytest.param(295.2, 305.2, np.float32, id="kelvin"),
        pytest.param(-12, -2, np.float32, id="frost"),
        pytest.param(0.5, -40, np.float32, id="background subtracted"),
    ],
)
def test_deep_frames_keep_their_contrast_despite_a_pedestal_and_bad_pixels(tmp_path, floor, animal, dtype):
    image = np.full((32, 48), floor, dtype)
    image[10:16, 10:20], image[5, 5], image[25, 40] = animal, 65535, 0
    cv2.imwrite(tmp_path / "0.tif", np.dstack([image] * 3))
    [(_, seen)] = read_frames(tmp_path, probe(tmp_path, 25), [0])
    assert np.sign(animal - floor) * (int(seen[12, 12, 0]) - int(seen[0, 0, 0])) >= 60


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_a_grey_tiff_of_32_bits_or_more(tmp_path, dtype):
    cv2.imwrite(tmp_path / "0.tif", np.array([[160, 3200]], dtype).repeat(4, 0).repeat(4, 1))
    [(_, seen)] = read_frames(tmp_path, probe(tmp_path, 25), [0])
    assert seen[0, [0, -1]].tolist() == [[10] * 3, [200] * 3]


@pytest.mark.parametrize(("floor", "spot", "dtype"), [(0, 0.9, np.float32), (100, 3000, np.uint16)])
def test_a_spot_of_four_pixels_is_no_hot_pixel(tmp_path, floor, spot, dtype):
    image = np.full((32, 48, 3), floor, dtype)
    image[10:12, 10:12] = spot
    cv2.imwrite(tmp_path / "0.tif", image)
    [(_, seen)] = read_frames(tmp_path, probe(tmp_path, 25), [0])
    assert seen[0, 0, 0] < 10 and 180 < seen[10, 10, 0] < 255


def test_the_users_rate_overrules_the_timestamps(tmp_path, encode):
    assert probe(encode(tmp_path / "clip.mp4", numbered(12), 30), 0.5).time[-1] == 22


@pytest.mark.parametrize(
    ("names", "is_named"), [([*range(6), 9, 10], True), (range(8), False), (range(0, 40, 5), False)]
)
def test_a_gap_in_the_numbers_of_images_is_named(tmp_path, caplog, names, is_named):
    for name, image in zip(names, numbered(8), strict=True):
        cv2.imwrite(tmp_path / f"{name}.png", image)
    assert len(probe(tmp_path, 25)) == 8
    assert ("5.png: by their numbers, images are missing after this one, and 3 in" in caplog.text) == is_named


def test_a_tiff_stack_is_not_read_as_its_first_page(tmp_path):
    cv2.imwritemulti(str(stack := tmp_path / "cells1.tif"), list(numbered(5)))
    for path in (stack, tmp_path):
        with pytest.raises(InputError, match=r"cells1\.tif: is a stack of 5 images"):
            probe(path, 25)


@pytest.mark.parametrize(
    "kinds",
    [("t{}c1.tif", "t{}c2.tif"), ("img_{}_DAPI_0.tif", "img_{}_GFP_0.tif"), ("{}.tif", "{}_masks.png")],
)
def test_channels_and_masks_are_not_read_as_further_frames(tmp_path, kinds):
    for row, image in enumerate(numbered(3)):
        cv2.imwrite(tmp_path / kinds[0].format(row), image)
    assert numbers(tmp_path) == [0, 1, 2]
    for row, image in enumerate(numbered(3)):
        cv2.imwrite(tmp_path / kinds[1].format(row), image)
    with pytest.raises(InputError, match=f"same frame number as {kinds[1].format(0)}"):
        probe(tmp_path, 25)


def test_frames_may_be_numbered_as_channels_are(tmp_path):
    for row, image in enumerate(numbered(3)):
        cv2.imwrite(tmp_path / f"day2_C000{row}.png", image)
    assert numbers(tmp_path) == [0, 1, 2]
