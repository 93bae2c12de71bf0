"""Tiny data sets of our own, laid out as HLSyn, GNWSIS and AutoDSE lay out theirs."""

import enum
import json
import pickle
import sys
import types
from unittest import mock

MERLIN_KERNEL = """\
#pragma ACCEL kernel
void blur(float a[8][16]) {
#pragma ACCEL PIPELINE auto{__PIPE__L0}
  for (int i = 0; i < 8; i++) {
#pragma ACCEL PARALLEL FACTOR=auto{__PARA__L1}
    for (int j = 0; j < 16; j++) a[i][j] *= 0.5f;
  }
}
"""
VITIS_KERNEL = """\
static void unused(int *a) {
L4: for (int i = 0; i < 4; i++) a[i] = 0;
}
void smooth(int a[64]) {
/*L1:*/ int rows[8][8];
L2: fill: for (int i = 0; i < 8; i++) {
/*L3:*/ inner: for (int j = 0; j < 8; j++) rows[i][j] = a[8 * i + j];
    a[i] = rows[i][7 - i];
  }
}
"""
GNWSIS_HEADER = (
    "Version,Device,Clock_Period_nsec,Latency_msec,Synthesis_Time_sec,BRAM_Utilization_percentage,"
    "DSP_Utilization_percentage,FF_Utilization_percentage,LUT_Utilization_percentage,"
    "Array_1,Array_2,OuterLoop_1,OuterLoop_2,InnerLoop_1_1"
)


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def result(factor, perf, valid=True):
    shares = {"util-BRAM": 0.02, "util-DSP": 1.5, "util-FF": 0, "util-LUT": 0.1}
    totals = {"total-BRAM": 86.0, "total-DSP": 10260, "total-FF": 0, "total-LUT": 118224}
    return {
        "point": {"__PIPE__L0": "", "__PARA__L1": factor},
        "perf": perf,
        "valid": valid,
        "res_util": shares | totals,
    }


def hlsyn(root):
    write(root / "sources" / "blur_blur2d_kernel.c", MERLIN_KERNEL)
    older = {"too large": result(16, 70.0, valid=False), "no latency": result(2, 0.0, valid=True)}
    write(root / "designs" / "v18" / "blur.json", json.dumps(older))
    write(root / "designs" / "v20" / "blur.json", json.dumps({"fine": result(4, 90.0)}))
    return root


def gnwsis(clone, rows):
    data = clone / "data"
    write(data / "ApplicationInformation.csv", "app_name,top_level_function,file_name\nsmooth-0,smooth,smooth.c\n")
    write(data / "ApplicationDataset" / "smooth-0" / "smooth.c", VITIS_KERNEL)
    mapping = "Array_1,L1\nOuterLoop_1,L2\nInnerLoop_1_1,L3\nOuterLoop_2,L4\n"
    write(data / "ApplicationAPLMapping" / "smooth-0.txt", mapping)
    write(
        data / "CSVS" / "smooth-0.csv", "\n".join([GNWSIS_HEADER, *(f"v.c,xcu200-fsgd2104-2-e,{row}" for row in rows)])
    )
    return clone


def autodse(file, results, protocol=4, **others):
    """`results` maps keys to a return code and fields. Protocols below 4 reach the enum through `getattr`."""
    module = types.ModuleType("result")
    codes = enum.Enum("RetCode", {f"CODE{-n}": n for n in range(-5, 1)}, module="result", qualname="Result.RetCode")
    module.Result = type("Result", (), {"__module__": "result", "RetCode": codes})
    entries = {name.encode(): pickle.dumps(value) for name, value in others.items()}
    with mock.patch.dict(sys.modules, result=module):
        for key, (code, fields) in results.items():
            recorded = module.Result()
            vars(recorded).update(fields, ret_code=codes(code))
            entries[key.encode()] = pickle.dumps(recorded, protocol, fix_imports=False)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(pickle.dumps(entries))
    return file
