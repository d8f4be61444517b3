import numpy as np

from tracklace.geometry.warps import warps_to_first


def test_warps_lead_back_to_the_first_frame():
    unused, shift, turn = [[9, 0, 9], [0, 9, 9]], [[1, 0, 3], [0, 1, 0]], [[0, -2, 0], [2, 0, 0]]
    back = warps_to_first(np.array([unused, shift, turn, shift], np.float32))
    seen = [[1, 2, 1], [4, 2, 1], [-4, 8, 1], [-1, 8, 1]]
    np.testing.assert_allclose(np.einsum("nij,nj->ni", back, seen), [[1, 2, 1]] * 4)
