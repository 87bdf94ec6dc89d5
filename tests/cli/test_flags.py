from pathlib import Path

import pytest
import tiny

from keras_pcgan.codecs import CODECS
from keras_pcgan.data.datasets import DATASETS
from keras_pcgan.formats.kinds import KINDS
from keras_pcgan.measurements import MEASUREMENTS
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS
from keras_pcgan.objectives import OBJECTIVES
from keras_pcgan.presets import PRESETS
from keras_pcgan.training.optimizers import OPTIMIZERS
from keras_pcgan.training.selection_rules import RULES

ROOT = Path(__file__).parents[2]
TABLES = {
    "dataset": DATASETS,
    "preset": PRESETS,
    "generator": GENERATORS,
    "discriminator": DISCRIMINATORS,
    "objective": OBJECTIVES,
    "measurement": MEASUREMENTS,
    "kind": KINDS,
    "optimizer": OPTIMIZERS,
    "codec": CODECS,
    "keep": RULES,
}


@pytest.mark.parametrize("flag", TABLES)
def test_help_and_errors_list_the_valid_names(pcgan, facies_png, flag):
    described = pcgan("train --help").split(f"\n  --{flag} ")[1].split("\n  --")[0]
    assert all(name in described for name in TABLES[flag])
    printed = pcgan(f"train --{flag} nope --data", facies_png, status=2)
    assert "'nope'" in printed and ", ".join(TABLES[flag]) in printed
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tran", "train, export, sample"),
        ("train", "Give --data PATH, or --dataset"),
        ("train --lamda 1", "Did you mean: lambda"),
        ("train cifar10", "Expected a --flag before 'cifar10'"),
        ("train --data nowhere.png", "no file or folder nowhere.png"),
        ("train --dataset channels --lambda one", "--lambda takes NUMBER"),
        ("train --dataset channels --lambda -1", "0 or more"),
        ("train --dataset channels --minutes nan", "--minutes must be above 0"),
        ("train --dataset channels --minutes 1 --epochs 2", "one budget"),
        ("train --dataset texture --objective cgan --lambda 1", "--lambda has no effect"),
        ("train --dataset channels --constraint_loss l1", "no effect under the calibrated"),
        ("train --dataset channels --variable facies", "--variable has no effect"),
        ("train --dataset cifar10 --image_size 16", "--image_size has no effect"),
        ("train --dataset texture --nomirror", "--mirror has no effect"),
        ("train --dataset texture --batch_size 1", "at least --pack"),
        ("train --dataset texture --generator dcgan", "only 28 × 28"),
        ("train --dataset texture --preset rcgan --samples 1", "--samples must be at least 2"),
        ("train --dataset texture --samples 4", "no effect under the pixelwise"),
        ("train --dataset texture --preset rcgan --lambda 1", "no effect under the rcgan"),
        ("train --dataset texture --measurement box --density 0.1", "--density has no effect"),
        ("train --dataset texture --random_boxes", "without --measurement box"),
        ("train --dataset texture --coils 2", "without --measurement mri"),
        ("train --dataset channels --loss_weights l1=2", "proper_score, dense_agreement"),
        ("train --dataset channels --loss_weights proper_score=-1", "0 or more"),
        ("train --dataset channels --keep lowest_cfid", "needs scores that the calibrated"),
        ("train --dataset channels --codec picture", "takes picture data"),
        ("train --dataset channels --generator_options depth=2", "smooth, exclusive"),
        ("train --dataset texture --start_from subsurface --generator unet", "beside --start_from"),
        ("export", "--model is required"),
        ("export --model runs/none", "No model runs/none"),
        ("sample --model subsurface --grid 250", "--grid takes NX,NY"),
        ("sample --model subsurface --value_column v", "no effect without --points"),
    ],
)
def test_mistakes_exit_with_2_and_leave_nothing(pcgan, line, message):
    assert message in pcgan(line, status=2)
    assert not list(Path().iterdir())


def test_an_unreadable_picture_is_named(pcgan, facies_png):
    Path("pictures").mkdir()
    Path("pictures/cut short.png").write_bytes(facies_png.read_bytes()[:80])
    assert "cut short.png" in pcgan("train --data pictures", status=2)
    assert not Path("runs").exists()


def test_a_folder_of_other_files_is_not_made_a_run(pcgan, facies_png):
    Path("thesis.tex").touch()
    assert "thesis.tex" in pcgan("train --run_dir . --data", facies_png, status=2)
    assert list(Path().iterdir()) == [Path("thesis.tex")]


@pytest.mark.parametrize("script", ["train", "export"])
def test_the_scripts_give_help_without_loading_tensorflow(script):
    result = tiny.run_python("-X", "importtime", ROOT / f"{script}.py", "--help")
    assert result.stdout.startswith(f"pcgan {script}")
    assert "tensorflow" not in result.stderr and "numpy" not in result.stderr
