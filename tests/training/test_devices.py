import shlex

import pytest
import tensorflow as tf

import keras_pcgan
from keras_pcgan import backend
from keras_pcgan.cli import parse
from keras_pcgan.errors import TrainingError
from keras_pcgan.training import devices


@pytest.mark.parametrize(
    ("driver", "visible", "gpus", "expected"),
    [
        (None, "0", [], ["the CPU"]),
        ("nvidia-smi", "0", [], ["the CPU", "pip install '.[gpu]'"]),
        ("nvidia-smi", "-1", [], ["the CPU"]),
        ("nvidia-smi", "0,1", ["A100", "A100"], ["2 × A100"]),
    ],
)
def test_the_device_is_named_and_an_idle_card_is_pointed_out(
    driver, visible, gpus, expected, monkeypatch
):
    monkeypatch.setattr(devices.shutil, "which", lambda name: driver)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(backend, "gpu_names", lambda: gpus)
    for words, line in zip(expected, devices.describe_devices(), strict=True):
        assert words in line


def test_running_out_of_memory_names_the_batch_size_and_other_errors_pass():
    with pytest.raises(TrainingError, match="--batch_size, which is 8"):  # noqa: SIM117
        with devices.explaining_full_memory(8):
            tf.zeros([2**24, 2**24]) + 1
    with pytest.raises(KeyError), devices.explaining_full_memory(8):
        raise KeyError


def test_sampling_graphs_run_without_tf32_and_leave_the_setting_as_it_was():
    is_on = tf.config.experimental.tensor_float_32_execution_enabled
    assert not backend.compiled(lambda: tf.py_function(is_on, [], tf.bool))()
    assert is_on()


def test_the_papers_schedule_on_a_cpu_gives_a_quick_command_before_building(
    monkeypatch, capsys, tmp_path
):
    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("keras_pcgan.training.experiment.build", stop)
    monkeypatch.setattr(backend, "gpu_names", list)
    for budget in {}, {"minutes": 5}:
        with pytest.raises(KeyboardInterrupt):
            keras_pcgan.train(dataset="texture", downscale=2, run_dir=tmp_path, **budget)
    (line,) = [x for x in capsys.readouterr().out.splitlines() if "pcgan train" in x]
    flags = parse(keras_pcgan.train, shlex.split(line)[2:])
    given = {name: value for name, value in flags.items() if value is not None}
    assert given == {"dataset": "texture", "downscale": "2", "preset": "compact"}
