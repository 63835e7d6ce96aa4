"""Small files written for the tests. The fixtures that return functions write into the test's own folder."""

import numpy as np
import pytest

from moml_lite.motion import generate

BVH = """HIERARCHY
ROOT rig:Base
{
  OFFSET 5 5 5
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Upper Link
  {
    OFFSET 0 10.5 0
    CHANNELS 3 Xrotation Yrotation Zrotation
    End Site
    {
      OFFSET 2 0 0
    }
  }
}
MOTION
Frames: 3
Frame Time: 0.033333
1.5 2 3 0 0 0 0 0 0
1.5 2 3 90 0 0 0 0 0
1.5 2 3 90 90 0 0 0 90
"""

ASF = """:version 1.10
:units
  length 0.5
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
  position 0 0 0
  orientation 0 0 0
:bonedata
  begin
    id 1
    name stem
    direction 0 1 0
    length 10.5
    axis 0 0 0 XYZ
  end
  begin
    id 2
    name tip
    direction 0 0 1
    length 2
    axis 0 0 90 XYZ
    dof rx
    limits (-90.0 90.0)
  end
:hierarchy
  begin
    root stem
    stem tip
  end
"""

AMC = """:FULLY-SPECIFIED
:DEGREES
1
root 1.5 2 3 0 0 0
tip 0
2
root 1.5 2 3 0 0 0
tip 90
3
root 1.5 2 3 90 0 90
tip 0
"""

CSV = """frame,time,base_x,base_y,base_z,tip_x,tip_y,tip_z
0,0.00,1.5,2.5,3.5,4.5,5.5,-6.5
1,0.02,2.5,2.5,3.5,4.5,5.5,-7.5
2,0.04,3.5,2.5,3.5,4.5,5.5,-8.5
"""


@pytest.fixture
def texts():
    return {"bvh": BVH, "asf": ASF, "amc": AMC, "csv": CSV}


@pytest.fixture
def write(tmp_path):
    """write("take.bvh", text or bytes) -> path. take.asf is there already, for take.amc."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    write("take.asf", ASF)
    return write


@pytest.fixture(scope="session")
def walker():
    """(frames, 17, 3) in mm with Y up, at 25 Hz."""
    return np.array(generate(2, seed=1, activities="walk").world)
