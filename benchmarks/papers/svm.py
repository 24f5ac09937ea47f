"""The papers' baselines: a descriptor, then scikit-learn's SVM. None is tuned or augmented."""

from functools import cache

import cv2
import numpy as np
from scipy import fft
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from headpose_edge.kernels.constants import OPERATORS, UNIFORM_CODES
from headpose_edge.kernels.loader import kernels
from headpose_edge.model.mblbp import plane_spans
from headpose_edge.sources.pictures import read_picture
from headpose_edge.vision.sampling import crop
from headpose_trainer.papers.augment import place_of

_RANKS = np.searchsorted(UNIFORM_CODES, np.arange(256))
_PLAIN_LBP = np.array([[0, 1]], np.int32)
_MBLBP = np.array([[0, 1], [0, 4], [0, 12], [1, 1], [1, 4], [1, 12], [2, 1], [2, 4]], np.int32)


def describe(photos, descriptor, alter=None):
    side, extract = DESCRIPTORS[descriptor]
    rows = []
    for photo in photos:
        picture = read_picture(photo.path, grey=True)
        face = crop(alter(photo, picture) if alter else picture, *place_of(photo), side)
        rows.append(extract(face).ravel())
    return np.array(rows, np.float32)


def fit(features, labels, reduction):
    """A function from features to labels. `reduction` is "PCA", "LDA" (after PCA) or None."""
    steps = [PCA(100, random_state=0)] if reduction else [FunctionTransformer()]
    if reduction == "LDA":
        steps.append(LinearDiscriminantAnalysis())
    reducer = make_pipeline(*steps)
    known = reducer.fit_transform(features, labels)
    # The same as SVC's own RBF kernel, but with BLAS, which long descriptors need.
    gamma = 1 / (known.shape[1] * float(known.var()))
    machine = SVC(C=10, kernel="precomputed").fit(rbf_kernel(known, gamma=gamma), labels)
    return lambda new: machine.predict(rbf_kernel(reducer.transform(new), known, gamma=gamma))


def _cell_histograms(bins, n_bins, grid, weights=None):
    steps = np.arange(len(bins)) * grid // len(bins)
    cells = steps[:, None] * grid + steps
    counts = np.bincount((cells * n_bins + bins).ravel(), weights, grid * grid * n_bins)
    return counts.reshape(grid, grid, n_bins)


def _hog(face):
    """Nine unsigned directions in 8×8 cells, normalised over blocks of 2×2."""
    down, across = np.gradient(face.astype(np.float32))
    directions = (np.arctan2(down, across) % np.pi * 9 / np.pi).astype(int) % 9
    cells = _cell_histograms(directions, 9, 8, np.hypot(down, across).ravel())
    blocks = np.dstack([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]])
    return blocks / (np.linalg.norm(blocks, axis=2, keepdims=True) + 1)


def _code_histograms(face, planes):
    spans = plane_spans(len(face), planes)
    ranks = np.split(_RANKS[kernels.uniform_planes(face, planes)[1:]], np.cumsum(spans**2)[:-1])
    return np.sqrt(
        [
            _cell_histograms(plane.reshape(span, span), len(UNIFORM_CODES), 4) / span**2
            for plane, span in zip(ranks, spans, strict=True)
        ]
    )


@cache
def _gabor_bank(side):
    """Three wavelengths in four directions, as Gaussians in the frequency plane."""
    down, across = np.meshgrid(fft.fftfreq(side), fft.fftfreq(side), indexing="ij")
    peaks = [np.exp(1j * np.pi * turn / 4) / length for length in (4, 8, 16) for turn in range(4)]
    return np.float32([np.exp(-4 * abs((across + 1j * down) / peak - 1) ** 2) for peak in peaks])


def _gabor_lbp(face):
    spectrum = fft.fft2(np.float32(face - face.mean()))
    magnitudes = abs(fft.ifft2(spectrum * _gabor_bank(len(face))))
    pictures = (cv2.convertScaleAbs(each, alpha=255 / (each.max() + 1e-6)) for each in magnitudes)
    return np.array([_code_histograms(picture, _PLAIN_LBP) for picture in pictures])


DESCRIPTORS = {
    "raw": (32, lambda face: face),
    **{
        name: (32, lambda face, plane=plane: kernels.pattern_planes(face)[plane])
        for plane, name in enumerate(OPERATORS)
    },
    "HoG": (64, _hog),
    "Gabor-LBP": (48, _gabor_lbp),
    "MB-LBP": (108, lambda face: _code_histograms(face, _MBLBP)),
}
