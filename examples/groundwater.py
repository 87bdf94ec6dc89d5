"""Heads around a pumping well, from MODFLOW 6. It needs FloPy, and the program mf6 on the PATH.

    python examples/groundwater.py out

`pcgan invert --method ensemble --forward examples/groundwater.py:heads` uses the same model.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import flopy
import numpy as np

import keras_pcgan

CELL, THICKNESS, PUMPED, NOISE = 10.0, 10.0, 100.0, 0.02  # These are in metres and days.
CONDUCTIVITY = {0: 1.0, 255: 20.0}
FIXED_HEADS = 11.0, 9.0  # These are in the west and in the east.
CELLS_PER_PIEZOMETER = 144


def piezometers(shape):
    """They are scattered between the fixed heads, in the same places at every call."""
    lots = np.random.default_rng(0).random(shape)
    lots[:, [0, -1]] = 1
    return lots < np.sort(lots, None)[lots.size // CELLS_PER_PIEZOMETER]


def write_model(folder, height, width):
    """Water flows from west to east. The conductivity is in a file of its own, k.txt."""
    simulation = flopy.mf6.MFSimulation(sim_ws=folder, verbosity_level=0)
    flopy.mf6.ModflowTdis(simulation)
    flopy.mf6.ModflowIms(simulation, outer_dvclose=1e-4, inner_dvclose=1e-5, inner_maximum=500)
    flow = flopy.mf6.ModflowGwf(simulation, modelname="aquifer")
    flopy.mf6.ModflowGwfdis(
        flow, nrow=height, ncol=width, delr=CELL, delc=CELL, top=0, botm=-THICKNESS
    )
    flopy.mf6.ModflowGwfnpf(flow, k={"filename": "k.txt"})
    flopy.mf6.ModflowGwfic(flow, strt=10.0)
    sides = list(zip((0, width - 1), FIXED_HEADS, strict=True))
    fixed = [((0, row, column), head) for row in range(height) for column, head in sides]
    flopy.mf6.ModflowGwfchd(flow, stress_period_data=fixed)
    flopy.mf6.ModflowGwfwel(flow, stress_period_data=[((0, height // 2, width // 2), -PUMPED)])
    flopy.mf6.ModflowGwfoc(flow, head_filerecord="aquifer.hds", saverecord=[("HEAD", "ALL")])
    simulation.write_simulation(silent=True)


def heads(conductivity):
    """Maps aquifers [N, H, W, 1] to the heads at the piezometers. Each call has its own folder."""
    found, shape = [], conductivity.shape[1:3]
    with tempfile.TemporaryDirectory() as folder:
        write_model(folder, *shape)
        for aquifer in conductivity:
            np.savetxt(Path(folder, "k.txt"), aquifer[..., 0], "%g")
            subprocess.run(["mf6"], cwd=folder, check=True, capture_output=True)
            with flopy.utils.HeadFile(Path(folder, "aquifer.hds")) as file:
                found.append(file.get_data()[0][piezometers(shape)])
    return np.array(found)


def survey(truth, rng):
    """The facies at the piezometers, as `observed`, and the heads that are measured there."""
    observed = np.where(piezometers(truth.shape[:2])[..., None], truth, np.nan)
    exact = heads(np.where(truth[None], CONDUCTIVITY[255], CONDUCTIVITY[0]))[0]
    return observed, rng.normal(exact, NOISE)


def main(out_dir, side=60, members=500, rounds=8, **options):
    model = keras_pcgan.load("subsurface")
    truth = model.sample(np.full((side, side), np.nan), seed=1234)[0]
    observed, measured = survey(truth, np.random.default_rng(0))
    options |= {"method": "ensemble", "members": members, "rounds": rounds, "out_dir": out_dir}
    result = keras_pcgan.invert(
        model, heads, measured, NOISE, observed=observed, values=CONDUCTIVITY, **options
    )
    print(f"{np.mean(result.samples == truth):.1%} of the cells have the true facies.")
    return result


if __name__ == "__main__":
    main(sys.argv[1], jobs=2)
