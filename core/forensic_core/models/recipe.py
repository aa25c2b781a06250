"""A recipe: a choice of features, projection and classifier, with their parameters."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from forensic_core.errors import EarmarkError
from forensic_core.features.registry import EXTRACTORS

FRAME_FEATURES = ("mean-mfcc", "gsv", "ivector")
"""The features that are computed from MFCC frames."""
_MFCC_PARAMETERS = ("frame_ms", "hop_ms", "filters", "coefficients")
_UNLABELED_FRAMES_PER_COMPONENT = 4000  # 2.5 times as many as the UBM samples


@dataclass(frozen=True)
class Parameter:
    """What the window and the command line need to show and validate one field of a recipe."""

    title: str
    help: str
    minimum: float = 0
    maximum: float = 0
    choices: tuple[str, ...] = ()


def _define_parameter(
    default: Any, title: str, help: str, minimum: float = 0, maximum: float = 0, *, choices: tuple[str, ...] = ()
) -> Any:
    return field(default=default, metadata={"parameter": Parameter(title, help, minimum, maximum, choices)})


@dataclass(frozen=True)
class Recipe:
    """Every setting that training depends on. The defaults are the papers' where they give one."""

    feature: str = _define_parameter(
        "auto", "Feature", "What describes a recording.", choices=("auto", *FRAME_FEATURES, "neural")
    )
    projection: str = _define_parameter(
        "none", "Projection", "RFDA reduces the scatter within each candidate.", choices=("none", "rfda")
    )
    classifier: str = _define_parameter("svm", "Classifier", "What scores the candidates.", choices=("svm", "plda"))
    piece_seconds: float = _define_parameter(
        5.0, "Segment length, s", "A recording is divided evenly into segments of about this length.", 1, 60
    )
    frame_ms: float = _define_parameter(
        50.0, "Frame length, ms", "Longer frames resolve finer spectral detail.", 10, 250
    )
    hop_ms: float = _define_parameter(10.0, "Frame step, ms", "The time from one frame to the next.", 2, 100)
    filters: int = _define_parameter(
        48, "Mel filters", "The number of bands into which the spectrum is summed.", 8, 128
    )
    coefficients: int = _define_parameter(24, "Coefficients", "MFCCs kept, not counting the energy term.", 2, 64)
    components: int = _define_parameter(
        32, "UBM components", "The number of Gaussians in the background model.", 1, 128
    )
    ubm_iterations: int = _define_parameter(
        10, "UBM iterations", "EM passes after each doubling of the components.", 1, 50
    )
    relevance: float = _define_parameter(
        10.0, "Relevance factor", "Higher values keep a supervector nearer to the background model.", 0.1, 1000
    )
    ivector_size: int = _define_parameter(0, "i-vector size", "Its dimensions; 0 is half the supervector's.", 0, 800)
    ivector_iterations: int = _define_parameter(5, "i-vector iterations", "EM passes that train the i-vectors.", 1, 50)
    alpha: float = _define_parameter(
        200.0, "Alpha", "Higher values favour tight candidates over well-separated ones.", 0, 100_000
    )
    kernel: str = _define_parameter(
        "linear", "Kernel", "The Gaussian kernel can follow curved boundaries.", choices=("linear", "gaussian")
    )
    rho: float = _define_parameter(
        5.0, "Rho", "The Gaussian kernel's width, in median squared distances between references.", 0.01, 1000
    )
    rho_absolute: float = _define_parameter(0.0, "Absolute rho", "The kernel's absolute width; 0 uses Rho.", 0, 1e12)
    directions: int = _define_parameter(0, "Directions", "RFDA directions kept; 0 keeps them all.", 0, 2500)
    plda_iterations: int = _define_parameter(
        1, "PLDA iterations", "EM passes; many tend to fit the references' noise.", 0, 100
    )
    svm_cost: float = _define_parameter(1.0, "SVM cost", "The penalty for a margin violation.", 1e-4, 1e4)
    seed: int = _define_parameter(0, "Seed", "Seeds the folds and every random initialization.", 0, 2**31 - 1)

    def __post_init__(self) -> None:
        for name, parameter in PARAMETERS.items():
            value = getattr(self, name)
            choices = (*parameter.choices, *_list_vector_features()) if name == "feature" else parameter.choices
            if choices and value not in choices:
                raise EarmarkError(f"{name} cannot be {value!r}. Choose from {', '.join(dict.fromkeys(choices))}.")
            if not choices and not parameter.minimum <= value <= parameter.maximum:
                raise EarmarkError(
                    f"{name} must be from {parameter.minimum:g} to {parameter.maximum:g}, got {value:g}."
                )
        if self.coefficients >= self.filters:
            raise EarmarkError(f"coefficients ({self.coefficients}) must be fewer than filters ({self.filters}).")
        if self.feature == "ivector" and self.ivector_rank > (limit := PARAMETERS["ivector_size"].maximum):
            raise EarmarkError(
                f"Half of the supervector's size is {self.ivector_rank}. Set ivector_size to at most {limit:g}."
            )

    @property
    def is_auto(self) -> bool:
        """Whether it is the pairwise `auto` recipe, which has no projection or classifier."""
        return self.feature == "auto"

    @property
    def name(self) -> str:
        """The preset's name, such as `gsv-rfda-svm`."""
        stages = (self.feature, self.projection, self.classifier)
        return "auto" if self.is_auto else "-".join(stage for stage in stages if stage != "none")

    @property
    def ivector_rank(self) -> int:
        """The i-vector's dimension."""
        return self.ivector_size or self.components * self.coefficients // 2

    def get_max_unlabeled_count(self, segment_duration: float) -> int | None:
        """Return how many segments of unlabelled background the recipe can use, or None if more always help."""
        if self.feature not in ("mean-mfcc", "gsv"):
            return None
        frame_count = _UNLABELED_FRAMES_PER_COMPONENT * max(self.components, Recipe.components)
        return math.ceil(frame_count * self.hop_ms / 1000 / segment_duration)

    def get_used_parameters(self) -> list[str]:
        """Return the numeric and kernel parameters that have an effect in this recipe."""
        has_rfda = not self.is_auto and self.projection == "rfda"
        is_used = {
            ("piece_seconds",): True,
            _MFCC_PARAMETERS: self.feature in FRAME_FEATURES,
            ("components", "ubm_iterations"): self.feature in ("gsv", "ivector"),
            ("relevance",): self.feature == "gsv",
            ("ivector_size", "ivector_iterations"): self.feature == "ivector",
            ("alpha", "kernel", "directions"): has_rfda,
            ("rho", "rho_absolute"): has_rfda and self.kernel == "gaussian",
            ("plda_iterations",): not self.is_auto and self.classifier == "plda",
            ("svm_cost",): not self.is_auto and self.classifier == "svm",
            ("seed",): True,
        }
        return [*names for names, used in is_used.items() if used]

    def get_changed_parameters(self) -> list[str]:
        """Return the used parameters that differ from their defaults."""
        return [name for name in self.get_used_parameters() if getattr(self, name) != getattr(Recipe, name)]

    def describe(self, parameters: Iterable[str]) -> str:
        """Return the name, followed by NAME=VALUE for each of `parameters`."""
        values = {name: getattr(self, name) for name in parameters}
        settings = (f"{name}={value if isinstance(value, str) else f'{value:.10g}'}" for name, value in values.items())
        return " ".join([self.name, *settings])

    def __str__(self) -> str:
        return self.describe(self.get_changed_parameters())

    def with_settings(self, settings: Mapping[str, object]) -> Self:
        """Return a copy with `settings` applied. A value may be a string."""
        return replace(self, **{name: _parse_value(name, value) for name, value in settings.items()})


def _list_vector_features() -> list[str]:
    return [name for name, extractor in EXTRACTORS.items() if extractor.title]


def _build_presets(features: Iterable[str]) -> dict[str, Recipe]:
    recipes = (
        Recipe(feature=feature, projection=projection, classifier=classifier)
        for feature in features
        for classifier in ("svm", "plda")
        for projection in ("none", "rfda")
    )
    return {recipe.name: recipe for recipe in recipes}


PARAMETERS: dict[str, Parameter] = {item.name: item.metadata["parameter"] for item in fields(Recipe)}

RECIPES: dict[str, Recipe] = {"auto": Recipe()} | _build_presets((*FRAME_FEATURES, "neural"))
"""`auto`, then each built-in feature with each of the papers' back ends."""


def get_recipe(name: str) -> Recipe:
    """Return the preset `name`: one of `RECIPES`, or a registered extractor with one of the papers' back ends."""
    recipes = RECIPES | _build_presets(_list_vector_features())
    if name not in recipes:
        raise EarmarkError(f"There is no recipe called {name!r}. Choose from {', '.join(recipes)}.")
    return recipes[name]


def _parse_value(name: str, value: Any) -> Any:
    if name not in PARAMETERS:
        raise EarmarkError(f"There is no parameter called {name!r}. Choose from {', '.join(PARAMETERS)}.")
    value_type = type(getattr(Recipe, name))
    if value_type is str:
        return value
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (value_type is int and not number.is_integer()):
        raise EarmarkError(f"{name} must be {'an integer' if value_type is int else 'a number'}, got {value!r}.")
    return value_type(number)
